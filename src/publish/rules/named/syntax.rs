//! Reading from a name to its value, in any language.
//!
//! No language is parsed. What stands between a name and its value is everywhere much the same: punctuation, and a few
//! words such as `str`, `default` and `value`. The reader steps over those, and takes the first other thing.

use std::ops::Range;

use super::name::is_name_byte;

/// Types, wrappers and verbs that may stand before a value, in lower case.
const FILLERS: [&str; 30] = [
    "str",
    "string",
    "bytes",
    "byte",
    "char",
    "text",
    "const",
    "static",
    "final",
    "optional",
    "option",
    "none",
    "null",
    "undefined",
    "as",
    "is",
    "or",
    "new",
    "some",
    "from",
    "of",
    "set",
    "field",
    "to",
    "unwrap_or",
    "orelse",
    "key",
    "name",
    "cdata",
    "ok",
];
/// Words that introduce the value of a pair, also on the next line: `name: PASSWORD`, and then `value: …`.
const VALUE_WORDS: [&str; 6] = ["value", "default", "defaultvalue", "default_value", "content", "string"];
/// The first word of an `Authorization` header. What follows `Basic` is base64, and is judged once it is decoded.
const SCHEMES: [&str; 8] = ["bearer", "token", "key", "bot", "apikey", "api-key", "oauth", "ssws"];
const STRING_PREFIXES: [&str; 7] = ["b", "r", "f", "u", "l", "n", "br"];

const LONGEST_NAME: usize = 48;
const LONGEST_INDENT: usize = 80;
const LONGEST_VALUE: usize = 2048;
const MOST_STEPS: usize = 16;

pub struct Value {
    pub span: Range<usize>,
    /// An operator such as `=` or `:` gives it to the name. Otherwise it only follows the name.
    pub is_assigned: bool,
    pub is_quoted: bool,
    /// It is quoted and follows a colon, as in JSON and the records of most languages.
    pub is_field: bool,
    /// It ends its line or its XML element, as a setting does and a variable in code seldom does.
    pub stands_alone: bool,
}

pub struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    /// It looked past the end of the text, so more text could change its answer.
    pub reached_end: bool,
}

/// What the reader has stepped over so far.
#[derive(Default)]
struct Passed {
    /// The last byte of punctuation, or none after a word.
    punctuation: Option<u8>,
    assignment: bool,
    /// The `|` or `>` that puts a YAML value on the next line.
    block_marker: bool,
    needs: Next,
}

/// What alone may come next.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Next {
    #[default]
    Anything,
    /// A quoted value, or one of `VALUE_WORDS`.
    Quoted,
    /// One of `VALUE_WORDS`.
    ValueWord,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a [u8], at: usize) -> Self {
        Self { text, at, reached_end: false }
    }

    /// Reads to the end of the name, and gives what it read.
    pub fn rest_of_name(&mut self) -> &'a [u8] {
        let name = self.run(self.at, LONGEST_NAME, is_name_byte);
        self.at += name.len();
        name
    }

    /// Reads on from the end of a name.
    pub fn value(&mut self) -> Option<Value> {
        let mut passed = Passed::default();
        for step in 0..MOST_STEPS {
            let spaces = self.run(self.at, LONGEST_INDENT, is_blank).len();
            self.at += spaces;
            let touches_word = spaces == 0 && passed.punctuation.is_none();
            let byte = self.byte(self.at)?;
            if is_quote(byte) && !touches_word {
                let value = self.quoted(byte, &passed)?;
                if !is_among(&self.text[value.span.clone()], &VALUE_WORDS) {
                    return (passed.needs != Next::ValueWord).then_some(value);
                }
                self.at = value.span.end + 1;
                passed = Passed { punctuation: Some(byte), ..Passed::default() };
            } else if self.step_over_word(&mut passed) {
                continue;
            } else if step == 0 && spaces == 0 && !b"=:\"'`])<>(.[?*!,\r\n".contains(&byte) {
                return None;
            } else if !self.step_over_punctuation(byte, spaces > 0, &mut passed) {
                return if passed.needs == Next::Anything { self.bare(&passed) } else { None };
            }
        }
        None
    }

    /// False if no word is next that may stand before a value.
    fn step_over_word(&mut self, passed: &mut Passed) -> bool {
        let word = self.run(self.at, LONGEST_NAME, is_name_byte);
        let end = self.at + word.len();
        let next = self.byte(end);
        if word.is_empty() || matches!(next, Some(b'+' | b'/')) {
            return false;
        }
        if is_among(word, &STRING_PREFIXES) && matches!(next, Some(b'"' | b'\'' | b'#')) {
            self.at = end + self.run(end, 2, |byte| byte == b'#').len();
            passed.punctuation = Some(b'#');
            return self.byte(self.at).is_some_and(is_quote);
        }
        let is_type = passed.punctuation == Some(b':') && self.has(end, b" = ");
        let is_number = word.len() <= 2 && word.iter().all(u8::is_ascii_digit) && !passed.assignment;
        let is_filler = is_number
            || is_type
            || is_among(word, &FILLERS)
            || (is_among(word, &SCHEMES) && next == Some(b' '));
        if is_among(word, &VALUE_WORDS) {
            passed.needs = Next::Anything;
        } else if !is_filler || passed.needs == Next::ValueWord {
            return false;
        }
        self.at = end;
        passed.punctuation = None;
        true
    }

    /// False if `byte` is no punctuation that may stand before a value.
    fn step_over_punctuation(&mut self, byte: u8, is_after_space: bool, passed: &mut Passed) -> bool {
        let previous = passed.punctuation;
        let next = self.byte(self.at + 1);
        let is_before_space = next.is_some_and(|next| next.is_ascii_whitespace());
        match byte {
            b'=' | b':' => passed.assignment = true,
            b'|' | b'>' if previous == Some(b':') => passed.block_marker = true,
            b'>' => passed.assignment = true,
            b'|' | b'?' => passed.assignment |= previous == Some(byte),
            // `${TOKEN:-…}`, R's `<-` and YAML's `|-`.
            b'-' if !is_after_space && matches!(previous, Some(b':' | b'<' | b'|' | b'>')) => {
                passed.assignment = true;
            }
            b'!' | b'+' if matches!(next, Some(b'=' | b'[')) => {}
            b'*' if is_before_space || next == Some(b'*') || previous == Some(b'*') => {}
            b'@' if next == Some(b'"') => {}
            b'&' if self.has(self.at, b"&'static") => self.at += 1,
            b'&' if is_after_space => {}
            b'/' if previous == Some(b'<') => {}
            b'.' if !is_after_space && !is_before_space => passed.needs = Next::Quoted,
            b'(' | b'{' => passed.needs = if byte == b'(' { Next::Quoted } else { Next::ValueWord },
            b'[' | b']' | b')' | b'<' | b'"' | b'\'' | b'`' => {}
            // A comma leads to the value only after a quoted name or a constant: `getenv("TOKEN", "…")`.
            b',' if !passed.assignment && previous.map_or(self.is_after_capitals(), is_quote) => {
                passed.needs = Next::Quoted;
            }
            b'\r' | b'\n' => {
                let is_wrapped =
                    matches!(previous, Some(b'=' | b':' | b'(' | b'[' | b'|' | b'?' | b',' | b'\r'));
                if !passed.block_marker && passed.needs != Next::ValueWord {
                    passed.needs = if is_wrapped { Next::Quoted } else { Next::ValueWord };
                }
            }
            _ => return false,
        }
        self.at += 1;
        passed.punctuation = Some(byte);
        true
    }

    /// The text between the quote that is next and its partner. None if it has a space or an escape.
    fn quoted(&mut self, quote: u8, passed: &Passed) -> Option<Value> {
        // Python's triple quotes, and one kind of quote within another.
        let quotes = self.run(self.at, 3, is_quote);
        if quotes == [quote, quote] {
            return None;
        }
        let mut start = self.at + quotes.len();
        let scheme = self.run(start, LONGEST_NAME, is_name_byte);
        if is_among(scheme, &SCHEMES) && self.byte(start + scheme.len()) == Some(b' ') {
            start += scheme.len() + 1;
        }
        let is_inside = |byte: u8| byte > b' ' && byte != b'\\' && Some(&byte) != quotes.last();
        let end = start + self.run(start, LONGEST_VALUE, is_inside).len();
        if self.byte(end) != quotes.last().copied() {
            return None;
        }
        let is_next_name = passed.needs == Next::Quoted
            && self.byte(end + 1) == Some(b':')
            && !is_among(&self.text[start..end], &VALUE_WORDS);
        let value = Value {
            span: start..end,
            is_assigned: passed.assignment,
            is_quoted: true,
            is_field: passed.punctuation == Some(b':'),
            stands_alone: true,
        };
        (!is_next_name).then_some(value)
    }

    fn bare(&mut self, passed: &Passed) -> Option<Value> {
        let is_inside = |byte: u8| byte.is_ascii_graphic() && !b"\"'`\\,;&|<>(){}[]".contains(&byte);
        let run = self.run(self.at, LONGEST_VALUE, is_inside);
        let after = self.at + run.len();
        let is_code = matches!(self.byte(after), Some(b'(' | b'[' | b'{'));
        let is_next_name = run.ends_with(b":") || (!passed.assignment && has_inner_equals_sign(run));
        if is_code || is_next_name {
            return None;
        }
        let rest = after + self.run(after, LONGEST_INDENT, is_blank).len();
        let stands_alone = match self.byte(rest) {
            None | Some(b'\r' | b'\n' | b'#') => true,
            Some(_) => self.has(after, b"</"),
        };
        // A full stop ends the sentence that holds the value.
        let end = after - usize::from(run.ends_with(b"."));
        Some(Value {
            span: self.at..end,
            is_assigned: passed.assignment,
            is_quoted: false,
            is_field: false,
            stands_alone,
        })
    }

    fn is_after_capitals(&self) -> bool {
        self.text[..self.at].last().is_some_and(u8::is_ascii_uppercase)
    }

    fn byte(&mut self, at: usize) -> Option<u8> {
        self.reached_end |= at >= self.text.len();
        self.text.get(at).copied()
    }

    fn has(&mut self, at: usize, expected: &[u8]) -> bool {
        (at..).zip(expected).all(|(at, &byte)| self.byte(at) == Some(byte))
    }

    /// Up to `most` bytes from `from` on, for which `belongs` holds.
    fn run(&mut self, from: usize, most: usize, belongs: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.text.get(from..).unwrap_or_default();
        let length = rest.iter().take(most).take_while(|&&byte| belongs(byte)).count();
        self.reached_end |= length == rest.len();
        &rest[..length]
    }
}

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

pub fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

fn is_among(word: &[u8], list: &[&str]) -> bool {
    list.iter().any(|listed| word.eq_ignore_ascii_case(listed.as_bytes()))
}

/// Base64 has `=` only at its end.
fn has_inner_equals_sign(text: &[u8]) -> bool {
    text.iter().rev().skip_while(|&&byte| byte == b'=' || byte == b'.').any(|&byte| byte == b'=')
}
