//! Shaping text that others wrote, so that it stays text and stays short.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::Duration;

/// Spells out every character that could drive a terminal, reorder a line, or carry words that only a model sees.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(|c| is_never_safe(c) || is_modifier(c)) {
        return Cow::Borrowed(text);
    }
    let chars: Vec<_> = text.replace("\r\n", "\n").chars().collect();
    let can_be_modified =
        |c: Option<&char>| c.is_some_and(|&c| !c.is_ascii() && !is_never_safe(c) && !is_modifier(c));
    let mut shown = String::new();
    for (index, &c) in chars.iter().enumerate() {
        let (before, after) = (chars[..index].last(), chars.get(index + 1));
        // Emoji and scripts need one at a time, or a joiner after a selector. A run of them can spell anything.
        let is_alone =
            before.is_none_or(|&before| !is_modifier(before) || (before, c) == ('\u{fe0f}', '\u{200d}'));
        if is_never_safe(c)
            || is_modifier(c) && !(is_alone && (can_be_modified(before) || can_be_modified(after)))
        {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// Controls, overrides of direction, tags, and blanks of no width that no script needs.
fn is_never_safe(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{e0000}'..='\u{e00ff}')
        || matches!(c, '\u{3164}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{1d173}'..='\u{1d17a}')
        || matches!(c, '\u{1bca0}'..='\u{1bca3}' | '\u{e01f0}'..='\u{e0fff}')
}

/// Invisible, but with a bearing on their neighbours: joiners, breaks, marks of direction and variation selectors.
fn is_modifier(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}')
        || matches!(c, '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}')
        || matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

/// A program's output as text, without its colours.
pub fn from_output(bytes: &[u8]) -> String {
    console::strip_ansi_codes(&String::from_utf8_lossy(bytes)).into_owned()
}

/// A file as a person saved it; a byte-order mark picks the encoding.
pub fn from_file(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Compiles a regex that is written in this program, and so is known to be valid.
pub fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the pattern is a constant that parses")
}

pub fn today() -> String {
    jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d").to_string()
}

pub fn one_line(text: &str) -> String {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

pub fn shorten(text: &str, most_chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// The last `count` lines, each cut to a readable length.
pub fn last_lines(text: &str, count: usize) -> Vec<String> {
    let mut lines: Vec<_> =
        text.trim_end().lines().rev().take(count).map(|line| shorten(line, 400).into_owned()).collect();
    lines.reverse();
    lines
}

/// At most about `most` of a command's `lines`: the first, the earliest that tell of a failure, and the last.
/// A count stands for each stretch that is left out.
pub fn excerpt(lines: &[&str], most: usize) -> Vec<String> {
    let failure = pattern(r"\b(FAIL(ED|URE)?|ERROR|not ok|panicked)\b|[✗✘✕]|Error:|^error\b");
    let mut kept = BTreeSet::from([0]);
    kept.extend((0..lines.len()).filter(|&index| failure.is_match(lines[index])).take(most / 4));
    for index in (0..lines.len()).rev() {
        if kept.len() < most {
            kept.insert(index);
        }
    }
    let (mut excerpt, mut next) = (Vec::new(), 0);
    for index in kept.into_iter().filter(|&index| index < lines.len()) {
        match index - next {
            0 => {}
            1 => excerpt.push(lines[next].to_owned()),
            left_out => excerpt.push(format!("[{left_out} more]")),
        }
        excerpt.push(lines[index].to_owned());
        next = index + 1;
    }
    excerpt
}

/// A Markdown quote. No line of it can pass for a heading, or for an agent's answer.
pub fn quoted(text: &str) -> String {
    printable(text.trim_end()).lines().map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}

pub fn indented(text: &str, columns: usize) -> String {
    text.trim_end().lines().map(|line| format!("{:columns$}{line}", "")).collect::<Vec<_>>().join("\n")
}

/// Lower-case ASCII words joined by `-`, cut at a word within `most` characters.
pub fn slug(text: &str, most: usize) -> String {
    let ascii = deunicode::deunicode_with_tofu(&console::strip_ansi_codes(text), " ").to_lowercase();
    let mut slug = String::new();
    for word in ascii.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        if slug.is_empty() {
            slug.extend(word.chars().take(most));
        } else if slug.len() + 1 + word.len() <= most {
            slug = format!("{slug}-{word}");
        } else {
            break;
        }
    }
    slug
}

/// `text` with a backslash before each character that is in `special`.
pub fn escaped(text: &str, special: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if special.contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// `text` as the start of a sentence. A name that it starts with, such as an id, a path or a URL, stays as it is.
pub fn capitalized(text: &str) -> String {
    let first_word = text.split(' ').next().unwrap_or_default().trim_end_matches([',', ':', '.']);
    if !first_word.chars().all(|c| c.is_alphabetic() || c == '\'') {
        return text.to_owned();
    }
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn duration(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        0..10 => format!("{:.1}s", elapsed.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn local_time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.01 { format!("${amount:.4}") } else { format!("${amount:.2}") }
}

/// Dollars, or tokens for an agent that reports no dollars.
pub fn cost(amount: Option<f64>, tokens: Option<u64>) -> Option<String> {
    let in_tokens = || {
        tokens.filter(|tokens| *tokens > 0).map(|tokens| format!("{} tokens", indicatif::HumanCount(tokens)))
    };
    amount.map(dollars).or_else(in_tokens)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_gets_a_capital_unless_it_starts_with_a_name() {
        assert_eq!(capitalized("it has landed"), "It has landed");
        assert_eq!(capitalized("trunk's tests fail"), "Trunk's tests fail");
        for text in ["drip-3 cannot go on", "https://example.com/pulls/9 is ready", "src/lib.rs changed", ""]
        {
            assert_eq!(capitalized(text), text);
        }
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2Jb\rc\r\n\u{202e}雨"), "a\\u{1b}[2Jb\\rc\n\\u{202e}雨");
    }

    #[test]
    fn invisible_characters_are_spelled_out_unless_a_script_needs_them() {
        assert_eq!(printable("a\u{e0041}\u{200b}b\u{feff}"), r"a\u{e0041}\u{200b}b\u{feff}");
        assert_eq!(printable("雨\u{fe01}\u{fe02}\u{200d}雨"), "雨\u{fe01}\\u{fe02}\\u{200d}雨");
        for text in
            ["👩\u{200d}🌾", "❤\u{fe0f}\u{200d}🔥", "1\u{fe0f}\u{20e3}", "می\u{200c}خواهم", "ฝน\u{200b}ตก"]
        {
            assert_eq!(printable(text), text);
        }
    }

    #[test]
    fn slugs_are_safe_in_branch_names() {
        assert_eq!(slug("Größe: $(rm -rf ..) \"x\"", 30), "grosse-rm-rf-x");
        assert_eq!(slug("Skip the next watering after heavy rain", 30), "skip-the-next-watering-after");
        assert_eq!(slug("Полив", 30), "poliv");
        assert_eq!(slug("?!", 30), "");
    }

    #[test]
    fn an_excerpt_keeps_the_command_the_failure_and_the_end() {
        let lines =
            [vec!["$ npm test"], vec!["."; 5], vec!["FAIL no tidy"], vec!["."; 5], vec!["a", "b"]].concat();
        assert_eq!(excerpt(&lines, 4), ["$ npm test", "[5 more]", "FAIL no tidy", "[5 more]", "a", "b"]);
        assert_eq!(excerpt(&lines, 14), lines);
        assert!(excerpt(&[], 4).is_empty());
    }
}
