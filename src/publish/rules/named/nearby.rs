//! A key that stands a few words after a provider's name or a word for a secret, whatever the syntax between them:
//! `pusher.connect(cluster, "…")`, or "the token for staging is …".

use std::ops::Range;

use super::name::{self, Name};
use crate::publish::rules::random;

const SECRET_WORDS: [&str; 4] = ["token", "secret", "apikey", "api_key"];
/// The most bytes from the keyword to the key.
const REACH: usize = 32;
const LENGTHS: std::ops::RangeInclusive<usize> = 20..=200;

pub fn keywords() -> impl Iterator<Item = &'static str> {
    let lines = include_str!("providers.txt").lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_ascii_whitespace).chain(SECRET_WORDS)
}

/// False only if no text that starts like `start` has a key within reach.
pub fn may_start(start: &[u8]) -> bool {
    match next_long_word(start, 0) {
        Ahead::Word(word) => word.end == start.len() || start[word].iter().any(u8::is_ascii_digit),
        Ahead::EndOfText => true,
        Ahead::Nothing => false,
    }
}

/// The key after the keyword at `at`.
pub fn read(text: &[u8], at: usize) -> Option<Range<usize>> {
    let Ahead::Word(word) = next_long_word(text, at) else { return None };
    let padding = text[word.end..].iter().take(2).take_while(|&&byte| byte == b'=').count();
    let span = word.start..word.end + padding;
    let (between, key) = (&text[at..span.start], &text[span.clone()]);
    let is_whole = match &text[span.end..] {
        [b'.', next, ..] => next.is_ascii_whitespace(),
        [next, ..] => next.is_ascii_whitespace() || b"\"'`,;)]}<&.".contains(next),
        [] => true,
    };
    let is_key = is_whole && LENGTHS.contains(&key.len()) && looks_like_key(key);
    (is_key && is_telling(text, at) && introduces_value(between) && !name::mentions_no_secret(between))
        .then_some(span)
}

enum Ahead {
    Word(Range<usize>),
    Nothing,
    EndOfText,
}

/// The first word that is as long as a key, after the one at `at`. A link or the end of the line ends the search.
fn next_long_word(text: &[u8], at: usize) -> Ahead {
    let run = |from: usize, belongs: fn(u8) -> bool| {
        from + text[from..].iter().take(LENGTHS.end() + 1).take_while(|&&byte| belongs(byte)).count()
    };
    let mut start = run(at, name::is_name_byte);
    while start <= at + REACH {
        let Some(byte) = text.get(start) else { return Ahead::EndOfText };
        if b" \t.:=,'\"`()[]{>*".contains(byte) {
            start += 1;
            continue;
        }
        let end = run(start, |byte| name::is_name_byte(byte) || byte == b'+' || byte == b'/');
        if end - start >= *LENGTHS.start() {
            return Ahead::Word(start..end);
        }
        if end == text.len() {
            return Ahead::EndOfText;
        }
        if end == start || text[start..end].contains(&b'/') {
            break;
        }
        start = end;
    }
    Ahead::Nothing
}

/// With so loose a link to its name, a commit's id, a path or a file's name with a hash in it must not count.
fn looks_like_key(text: &[u8]) -> bool {
    let is_commit = text.len() == 40 && text.iter().all(u8::is_ascii_hexdigit);
    let is_path = text.contains(&b'/') && !text.ends_with(b"=");
    !is_commit
        && !is_path
        && !text.starts_with(b"-")
        && text.iter().any(u8::is_ascii_digit)
        && random::is_random(text)
        && !random::is_mostly_counting(text)
}

/// Whether the keyword is a provider's name at the start of a word, or belongs to a telling name.
fn is_telling(text: &[u8], at: usize) -> bool {
    let end = at + text[at..].iter().take(REACH).take_while(|&&byte| name::is_name_byte(byte)).count();
    let word = text[at..end].to_ascii_lowercase();
    if word.starts_with(b"token") || word.starts_with(b"secret") {
        return Name::read(text, at, end).is_some();
    }
    at == 0 || !text[at - 1].is_ascii_alphabetic() || text[at].is_ascii_uppercase()
}

fn introduces_value(between: &[u8]) -> bool {
    let between = between.trim_ascii_end();
    between.ends_with(b" is") || between.last().is_some_and(|last| b"=:\"'`>".contains(last))
}
