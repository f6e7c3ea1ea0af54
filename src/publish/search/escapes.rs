//! Text with escapes, as in notebooks, logs, recorded requests and the strings of most languages.

use std::collections::BTreeMap;
use std::ops::Range;

const ESC: u8 = 0x1b;
const QUOTE_ENTITY: &[u8] = b"&quot;";
/// The signs that stand around a name and its value in a URL. Any other `%` is mostly a format or an operator.
const PERCENT_ENCODED: &[u8] = b" \"&'+,/:=?@";
/// The numbers of `38;2;255;255;255`, and a few more.
const LONGEST_COLOUR: usize = 24;

/// A way to write escapes. They are undone one at a time, since a token in JSON can have a `%2B` of its own.
#[derive(Clone, Copy)]
pub enum Notation {
    Json,
    /// A terminal's colour codes, which stand for nothing.
    Colours,
    Xml,
    Url,
}

struct Escape {
    stands_for: Option<char>,
    length: usize,
}

/// The lines of `text` that have an escape, without their line breaks.
pub fn lines_with_escapes(text: &[u8]) -> Vec<Range<usize>> {
    let entities = memchr::memmem::Finder::new(QUOTE_ENTITY);
    let mut lines = lines_found_by(text, |rest| memchr::memchr3(b'\\', ESC, b'%', rest));
    lines.extend(lines_found_by(text, |rest| entities.find(rest)));
    lines.sort_by_key(|line| line.start);
    lines.dedup();
    lines
}

/// `find` gives the next place at which an escape may start.
fn lines_found_by(text: &[u8], find: impl Fn(&[u8]) -> Option<usize>) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut from = 0;
    while let Some(offset) = find(&text[from..]) {
        let at = from + offset;
        from = at + 1;
        if Notation::OUTERMOST_FIRST.iter().any(|notation| notation.escape(&text[at..]).is_some()) {
            let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1);
            from = memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |newline| at + newline);
            lines.push(start..from);
        }
    }
    lines
}

impl Notation {
    const OUTERMOST_FIRST: [Self; 4] = [Self::Json, Self::Colours, Self::Xml, Self::Url];

    /// The one to undo first in `line`.
    pub fn outermost(line: &[u8]) -> Option<Self> {
        Self::OUTERMOST_FIRST.into_iter().find(|notation| {
            memchr::memchr_iter(notation.first_byte(), line).any(|at| notation.escape(&line[at..]).is_some())
        })
    }

    pub fn unescaped(self, mut line: &[u8]) -> Vec<u8> {
        let mut plain = Vec::with_capacity(line.len());
        while let Some(at) = memchr::memchr(self.first_byte(), line) {
            let itself = Escape { stands_for: Some(char::from(line[at])), length: 1 };
            let Escape { stands_for, length } = self.escape(&line[at..]).unwrap_or(itself);
            plain.extend_from_slice(&line[..at]);
            if let Some(c) = stands_for {
                plain.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
            }
            line = &line[at + length..];
        }
        plain.extend_from_slice(line);
        plain
    }

    /// For each of some offsets in `unescaped(line)`, the offset in `line` that it came from.
    pub fn original_offsets(
        self,
        line: &[u8],
        offsets: impl Iterator<Item = usize>,
    ) -> BTreeMap<usize, usize> {
        let mut originals: BTreeMap<_, _> = offsets.map(|offset| (offset, 0)).collect();
        let mut in_line = 0;
        let mut in_plain = 0;
        for (&offset, original) in &mut originals {
            while in_plain < offset {
                let (written, read) = match self.escape(&line[in_line..]) {
                    Some(Escape { stands_for, length }) => (stands_for.map_or(0, char::len_utf8), length),
                    None => (1, 1),
                };
                in_plain += written;
                in_line += read;
            }
            *original = in_line;
        }
        originals
    }

    fn first_byte(self) -> u8 {
        match self {
            Self::Json => b'\\',
            Self::Colours => ESC,
            Self::Xml => b'&',
            Self::Url => b'%',
        }
    }

    /// The escape at the start of `text`.
    fn escape(self, text: &[u8]) -> Option<Escape> {
        let (c, length) = match self {
            Self::Json => json_escape(text)?,
            Self::Colours => return Some(Escape { stands_for: None, length: colour_code_length(text)? }),
            Self::Xml => text.starts_with(QUOTE_ENTITY).then_some(('"', QUOTE_ENTITY.len()))?,
            Self::Url => (percent_encoded(text)?, "%3D".len()),
        };
        Some(Escape { stands_for: Some(c), length })
    }
}

/// The character that an escape at the start of `text` stands for, and the escape's length.
fn json_escape(text: &[u8]) -> Option<(char, usize)> {
    match text {
        [b'\\', b'n', ..] => Some(('\n', 2)),
        [b'\\', b'r', ..] => Some(('\r', 2)),
        [b'\\', b't', ..] => Some(('\t', 2)),
        [b'\\', sign @ (b'"' | b'\'' | b'/' | b'\\'), ..] => Some((char::from(*sign), 2)),
        _ => {
            let first = code_unit(text)?;
            let units = [first].into_iter().chain(code_unit(&text[6..]));
            let c = char::decode_utf16(units).next()?.ok()?;
            Some((c, 6 * c.len_utf16()))
        }
    }
}

/// The length of the terminal code at the start of `text`: a colour such as `ESC[31m`, or the `ESC[K` and `ESC(B`
/// that programs print beside one.
fn colour_code_length(text: &[u8]) -> Option<usize> {
    let [ESC, b'[' | b'(', rest @ ..] = text else { return None };
    let numbers =
        rest.iter().take(LONGEST_COLOUR).take_while(|byte| matches!(byte, b'0'..=b'9' | b';')).count();
    rest.get(numbers)?.is_ascii_alphabetic().then_some(numbers + "\x1b[m".len())
}

/// The sign in `%3D`.
fn percent_encoded(text: &[u8]) -> Option<char> {
    let digits = text.strip_prefix(b"%")?.get(..2)?;
    let byte = u8::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()?;
    PERCENT_ENCODED.contains(&byte).then_some(char::from(byte))
}

/// The number in `\u00fc`.
fn code_unit(text: &[u8]) -> Option<u16> {
    let digits = text.strip_prefix(br"\u")?.get(..4)?;
    u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_in_the_plain_text_leads_back_to_its_escape() {
        let line = br#"\"M\u00fcller\" \ud83c\udf3e \d\\n\/x \ud83c"#;
        let plain = String::from_utf8(Notation::Json.unescaped(line)).unwrap();
        assert_eq!(plain, r#""Müller" 🌾 \d\n/x \ud83c"#);
        let offsets = ['M', 'l', 'x'].map(|c| plain.find(c).unwrap());
        let originals = Notation::Json.original_offsets(line, offsets.into_iter());
        assert_eq!(offsets.map(|offset| line[originals[&offset]]), *b"Mlx");
        assert_eq!(lines_with_escapes(b"a\\d\nb\\n\\t\nc\n\\\"\\"), [4..9, 12..15]);
    }
}
