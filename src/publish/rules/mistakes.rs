//! Private patterns that are valid, and yet cannot match what their author means.
//!
//! Such a pattern would let a private name out in silence, so it is an error. No message quotes the pattern.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};

/// What is wrong with a line as it was typed, and how to write it instead.
pub fn in_line(line: &str) -> Option<String> {
    if let Some(invisible) = line.chars().find(|&c| is_invisible(c)) {
        let code = u32::from(invisible);
        return Some(format!(
            r"it has the invisible character U+{code:04X}; remove it, or write \x{{{code:X}}}"
        ));
    }
    let why = if has_comment(line) {
        "it seems to end in a comment; put that on a line of its own, or write [#] or [/] to match the sign"
    } else if is_quoted(line) {
        "its quotes would have to be in the text too; remove them, or put each in [ ]"
    } else if line.starts_with('/') && line.ends_with("/i") {
        "its slashes and flag would have to be in the text too; remove them, since case is always ignored"
    } else if line.starts_with("- ") {
        "it seems to be an item of a list; remove the dash, or write [-] to match it"
    } else if line.ends_with([',', ';']) {
        "its last sign would have to be in the text too; remove it, or put it in [ ]"
    } else if line.contains(" | ") {
        "the spaces around | would have to be in the text too; remove them, or write [ ] to match one"
    } else if has_doubled_backslash(line) {
        r"\\. matches a backslash and any character; write \. for a dot, or [\]. for those two"
    } else if has_class_outside_brackets(line) {
        "a class needs two pairs of brackets, as in [[:digit:]]"
    } else {
        return None;
    };
    Some(why.into())
}

/// Why the parsed pattern, or one of its alternatives, can never match.
pub fn in_pattern(pattern: &Hir) -> Option<&'static str> {
    match pattern.kind() {
        HirKind::Capture(group) => in_pattern(&group.sub),
        HirKind::Repetition(repeated) => in_pattern(&repeated.sub),
        HirKind::Alternation(parts) => parts.iter().find_map(in_pattern),
        HirKind::Concat(parts) => (0..parts.len()).find_map(|position| match parts[position].kind() {
            HirKind::Look(look) => {
                let before = parts[..position].last().and_then(|part| edge(part, Side::Last));
                let after = parts.get(position + 1).and_then(|part| edge(part, Side::First));
                impossible_assertion(*look, before, after)
            }
            _ => in_pattern(&parts[position]),
        }),
        HirKind::Class(class) if class.is_empty() => Some("it has a class with no character in it"),
        HirKind::Literal(literal)
            if literal.0.iter().any(|byte| byte.is_ascii_control() && *byte != b'\t') =>
        {
            Some(
                r"a backslash and a letter stand for a control character here; write \\ to match a backslash",
            )
        }
        _ => None,
    }
}

/// `before` and `after` are what the neighbouring characters can be, where that is known.
fn impossible_assertion(
    look: Look,
    before: Option<ClassUnicode>,
    after: Option<ClassUnicode>,
) -> Option<&'static str> {
    let is_never = |side: &Option<ClassUnicode>, test: fn(char) -> bool| {
        side.as_ref()
            .is_some_and(|class| !class.iter().flat_map(|range| range.start()..=range.end()).any(test))
    };
    let is_line_break = |c| c == '\n' || c == '\r';
    let is_word = |side| is_never(side, |c| !regex_syntax::is_word_character(c));
    match look {
        Look::Start | Look::StartLF | Look::StartCRLF if is_never(&before, is_line_break) => {
            Some(r"^ matches only at the start of a line, so it can never match; write \^ to match the sign")
        }
        Look::End | Look::EndLF | Look::EndCRLF if is_never(&after, is_line_break) => {
            Some(r"$ matches only at the end of a line, so it can never match; write \$ to match the sign")
        }
        Look::WordUnicode if is_word(&before) && is_word(&after) => {
            Some(r"\b can never match inside a word; write \\ to match a backslash")
        }
        Look::WordStartUnicode if is_word(&before) => {
            Some(r"\< can never match after a letter; write < alone")
        }
        Look::WordEndUnicode if is_word(&after) => Some(r"\> can never match before a letter; write > alone"),
        _ => None,
    }
}

#[derive(Clone, Copy)]
enum Side {
    First,
    Last,
}

/// The characters that a match of `part` can have on one side. None if that is not simple to tell.
fn edge(part: &Hir, side: Side) -> Option<ClassUnicode> {
    match (part.kind(), side) {
        (HirKind::Class(Class::Unicode(class)), _) => Some(class.clone()),
        (HirKind::Literal(literal), _) => {
            let mut chars = std::str::from_utf8(&literal.0).ok()?.chars();
            let c = if matches!(side, Side::First) { chars.next() } else { chars.next_back() }?;
            Some(ClassUnicode::new([ClassUnicodeRange::new(c, c)]))
        }
        (HirKind::Capture(group), _) => edge(&group.sub, side),
        (HirKind::Repetition(repeated), _) if repeated.min > 0 => edge(&repeated.sub, side),
        (HirKind::Concat(parts), Side::First) => edge(parts.first()?, side),
        (HirKind::Concat(parts), Side::Last) => edge(parts.last()?, side),
        _ => None,
    }
}

/// What a paste from a web page or a word processor brings along. The joiners are left out: some scripts need them.
fn is_invisible(c: char) -> bool {
    (c.is_whitespace() && !matches!(c, ' ' | '\t' | '\u{3000}'))
        || matches!(
            c,
            '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'
                ..='\u{202e}' | '\u{2060}' | '\u{feff}'
        )
}

/// `issue #[0-9]+` and `room #12` are no comments.
fn has_comment(line: &str) -> bool {
    line.split([' ', '\t']).skip(1).any(|word| {
        let rest = word.strip_prefix('#').or(word.strip_prefix("//"));
        rest.is_some_and(|rest| rest.chars().next().is_none_or(|c| c.is_alphabetic() || c == '#'))
    })
}

fn is_quoted(line: &str) -> bool {
    let is_quote = |c| matches!(c, '"' | '\'' | '`' | '“' | '”' | '„' | '‘' | '’' | '«' | '»');
    line.starts_with(is_quote) && line.ends_with(is_quote)
}

/// As in `host\\.lan`, copied from a string in some program.
fn has_doubled_backslash(line: &str) -> bool {
    line.match_indices(r"\\.").any(|(at, found)| {
        !line[..at].ends_with('\\') && line[at + found.len()..].starts_with(char::is_alphanumeric)
    })
}

fn has_class_outside_brackets(line: &str) -> bool {
    line.match_indices("[:").any(|(at, _)| {
        let is_in_brackets = line[..at].matches('[').count() > line[..at].matches(']').count();
        let name = line[at + 2..].split_once(":]").map(|(name, _)| name);
        !is_in_brackets
            && name.is_some_and(|name| name.len() > 3 && name.bytes().all(|b| b.is_ascii_lowercase()))
    })
}
