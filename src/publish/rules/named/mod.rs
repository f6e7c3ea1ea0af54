//! Secrets that no shape gives away, found by the name that they are given: `api_key = "…"`.
//!
//! The weaker the name and the looser its link to the value, the more the value must look like a key.

mod generated;
mod name;
mod nearby;
mod syntax;

use std::ops::Range;

use super::random::{is_mostly_counting, is_random};
use name::{Meaning, Name};
use syntax::{Reader, Value};

const SHORTEST_PASSWORD: usize = 8;
const SHORTEST_SECRET: usize = 12;
/// For a value that must convince by its looks.
const SHORTEST_KEY: usize = 16;
/// Anything longer under a weak name is mostly a certificate or other data.
const LONGEST_KEY: usize = 200;

/// The rules that read names. They are apart so that a project can switch a noisier one off.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NamedValue {
    /// 12 characters or more.
    Secret,
    /// 8 to 11 characters.
    ShortPassword,
    /// A random value a few words after the name.
    Nearby,
}

pub struct Pair {
    /// From the start of the name to the end of the value.
    pub whole: Range<usize>,
    pub value: Range<usize>,
}

impl NamedValue {
    pub fn keywords(self) -> Vec<Vec<u8>> {
        let words: Vec<&str> = match self {
            Self::Secret => [&name::PASSWORD_KEYWORDS[..], &name::OTHER_KEYWORDS].concat(),
            Self::ShortPassword => name::PASSWORD_KEYWORDS.into(),
            Self::Nearby => nearby::keywords().collect(),
        };
        words.iter().map(|word| word.as_bytes().to_vec()).collect()
    }

    /// False only if no text that starts like `start`, which starts with a keyword, can be a pair.
    pub fn may_start(self, start: &[u8]) -> bool {
        if self == Self::Nearby {
            return nearby::may_start(start);
        }
        let mut reader = Reader::new(start, 0);
        let tail = reader.rest_of_name();
        if reader.reached_end {
            return true;
        }
        // Most names have no value at all, and that is the cheaper test.
        let may_have_value = reader.value().is_some_and(|value| self.has_length(value.span.len()))
            || reader.reached_end
            || (self == Self::Secret && generated::may_follow(&start[tail.len()..]));
        may_have_value && name::meaning_of_tail(tail).is_some()
    }

    /// The name with a keyword at `at` and its value, if that looks like a secret.
    pub fn read(self, text: &[u8], at: usize) -> Option<Pair> {
        if self == Self::Nearby {
            let value = nearby::read(text, at)?;
            // What `Secret` finds is left to it, so that a project's adjustments of that rule hold.
            let is_found_from = |at| Self::Secret.read(text, at).is_some_and(|pair| pair.value == value);
            return (!(at..value.start).any(is_found_from)).then_some(Pair { whole: at..value.end, value });
        }
        let mut reader = Reader::new(text, at);
        let name_end = at + reader.rest_of_name().len();
        let name = Name::read(text, at, name_end)?;
        let is_a_secret = |value: &Value| {
            self.has_length(value.span.len()) && is_secret(&name, value, &text[value.span.clone()])
        };
        let mut value = reader.value().filter(is_a_secret);
        if value.is_none() && self == Self::Secret {
            value = generated::read(text, name.start..name_end).filter(is_a_secret);
        }
        value.map(|value| Pair { whole: name.start..value.span.end, value: value.span })
    }

    fn has_length(self, length: usize) -> bool {
        match self {
            Self::Secret | Self::Nearby => length >= SHORTEST_SECRET,
            Self::ShortPassword => (SHORTEST_PASSWORD..SHORTEST_SECRET).contains(&length),
        }
    }
}

fn is_secret(name: &Name, value: &Value, text: &[u8]) -> bool {
    if is_mostly_counting(text) {
        return false;
    }
    // A name in capitals is a setting wherever it stands, as in `getenv("API_TOKEN", "…")`.
    let is_setting = value.stands_alone && (value.is_assigned || (value.is_quoted && name.is_upper_case));
    match name.meaning {
        Meaning::Password if is_setting || value.is_quoted || name.is_flag => {
            is_random(text) || looks_chosen(text) || (value.is_quoted && has_sign_for_letter(text))
        }
        Meaning::Password if value.is_assigned => is_random(text),
        Meaning::Secret if is_setting => {
            text.len() >= SHORTEST_SECRET && (is_random(text) || looks_chosen(text))
        }
        Meaning::Password | Meaning::Secret => text.len() >= SHORTEST_KEY && is_random(text),
        Meaning::Possible => {
            // Any record can have a field that is called just `key`.
            (name.is_compound || (value.is_assigned && !value.is_field))
                && (SHORTEST_KEY..=LONGEST_KEY).contains(&text.len())
                && is_random(text)
        }
    }
}

/// Letters, with a `$` or an `@` put in for one of them.
fn has_sign_for_letter(text: &[u8]) -> bool {
    let is_sign = |byte: &u8| matches!(byte, b'$' | b'@');
    text.iter().any(is_sign) && text.iter().all(|byte| byte.is_ascii_alphabetic() || is_sign(byte))
}

/// Like a password that a person thought up: letters and a digit, and not joined as an identifier, a path or code is.
fn looks_chosen(text: &[u8]) -> bool {
    let has_any = |bytes: &[u8]| text.iter().any(|byte| bytes.contains(byte));
    let is_joined = has_any(b"_.:/-") && !has_any(b"!$%&*?@^");
    text.iter().any(u8::is_ascii_digit)
        && text.iter().any(u8::is_ascii_alphabetic)
        && !is_joined
        && !has_any(b"(){}[]<>")
}
