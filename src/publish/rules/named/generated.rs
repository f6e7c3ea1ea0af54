//! A setting whose value was generated with signs, as Django's key and many passwords are.
//!
//! `syntax` ends a value at a bracket, an `&` or a backslash, since in code that is where it ends. Here the value is
//! the whole word, or the whole string, and only its randomness tells it from code.

use std::ops::{Range, RangeInclusive};

use gix::bstr::ByteSlice;

use super::syntax::{Value, is_quote};
use crate::publish::rules::random::is_random;

const LENGTHS: RangeInclusive<usize> = 12..=128;
/// The most bytes from a name to its value. Some files line their values up.
const LONGEST_GAP: usize = 24;
/// Signs that are common in generated passwords, and rare in text, paths and JSON.
const RARE_SIGNS: &[u8] = b"!#$%&*;<>?@^`|~";
const FEWEST_RARE_SIGNS: usize = 3;

/// False only if no text that starts like `after_name` gives such a value.
pub fn may_follow(after_name: &[u8]) -> bool {
    let Some(start) = value_start(after_name) else { return false };
    let is_quoted = after_name.get(start).is_some_and(|&byte| is_quote(byte));
    let may_be_inside = |byte: &u8| byte.is_ascii_graphic() || (is_quoted && *byte == b' ');
    after_name[start..].iter().take(*LENGTHS.start()).all(may_be_inside)
}

/// The value after the name at `name`.
pub fn read(text: &[u8], name: Range<usize>) -> Option<Value> {
    let start = name.end + value_start(&text[name.end..])?;
    let is_quoted = is_quote(*text.get(start)?);
    let span = if is_quoted { string(text, start)? } else { word(text, &name, start)? };
    let value = &text[span.clone()];
    let is_generated =
        LENGTHS.contains(&value.len()) && is_random(value) && !is_regex(value) && !is_call(value);
    is_generated.then_some(Value { span, is_assigned: true, is_quoted, is_field: false, stands_alone: true })
}

/// The offset after the operator that gives a name its value, and after the blanks around that.
fn value_start(after_name: &[u8]) -> Option<usize> {
    let run = |from: usize, set: &[u8]| {
        from + after_name[from..].iter().take(LONGEST_GAP).take_while(|byte| set.contains(byte)).count()
    };
    let operator = run(0, b"\"'] \t");
    match &after_name[operator..] {
        [] => Some(operator),
        [b'=', b'>', b' ', ..] => Some(run(operator + 2, b" \t")),
        [b'=' | b':', ..] => Some(run(operator + 1, b" \t")),
        [b',', ..] if is_quote(after_name[0]) => Some(run(operator + 1, b" \t")),
        _ => None,
    }
}

/// What stands between the quote at `start` and its partner.
fn string(text: &[u8], start: usize) -> Option<Range<usize>> {
    let mut end = start + 1;
    while *text.get(end)? != text[start] {
        if end > start + LENGTHS.end() || !(b' '..=b'~').contains(&text[end]) {
            return None;
        }
        end += if text[end] == b'\\' { 2 } else { 1 };
    }
    let inside = start + 1..end;
    let rare_signs = RARE_SIGNS.iter().filter(|sign| text[inside.clone()].contains(sign)).count();
    (rare_signs >= FEWEST_RARE_SIGNS).then_some(inside)
}

/// The word at `start`, if it and the name make a setting: a line of its own, or `NAME=VALUE` as one word or one string.
fn word(text: &[u8], name: &Range<usize>, start: usize) -> Option<Range<usize>> {
    let is_inside = |byte: &&u8| byte.is_ascii_graphic() && !is_quote(**byte);
    let end = start + text[start..].iter().take(LENGTHS.end() + 1).take_while(is_inside).count();
    let before = text[..name.start].last().copied().unwrap_or(b'\n');
    let after = text.get(end).copied().unwrap_or(b'\n');
    let next_sign = text[end..].iter().find(|byte| !b" \t".contains(byte));
    let ends_line = matches!(next_sign, None | Some(b'\r' | b'\n' | b'#'));
    let is_variable = text[name.end..start] == *b"=";
    let is_setting = if is_quote(before) {
        is_variable && after == before
    } else {
        before.is_ascii_whitespace() && (ends_line || is_variable && after.is_ascii_whitespace())
    };
    is_setting.then_some(start..end)
}

/// The ranges in a character class look random.
fn is_regex(text: &[u8]) -> bool {
    ["a-z", "A-Z", "0-9"].iter().any(|range| text.contains_str(range))
}

/// It starts with a name and a bracket, and ends with one: `hash(x1)+b64(y2);`.
fn is_call(text: &[u8]) -> bool {
    let after_name = text.iter().find(|byte| !byte.is_ascii_alphanumeric() && !b"_.:".contains(byte));
    let last = text.iter().rfind(|byte| !b",;".contains(byte));
    matches!((after_name, last), (Some(b'(' | b'['), Some(b')' | b']')))
        && text.find_byteset(b"#@^").is_none()
}
