//! Finding base64 in a text.
//!
//! Most runs of base64's characters are names, paths or hashes. A run is decoded only if some of it stands for
//! text, or if it starts like an archive; a few table look-ups tell.

use std::ops::Range;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};

use super::format::Format;

/// Four groups of four characters, which stand for 12 bytes.
pub const SHORTEST_RUN: usize = 16;
/// Encoders wrap their lines at 60, 64 or 76 characters.
const SHORTEST_WRAPPED_LINE: usize = 60;
const DECODER: GeneralPurpose = GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));

const NO_DIGIT: u8 = 0xff;
/// Each character's value, in the standard and the URL-safe alphabet.
const VALUES: [u8; 256] = {
    let digits = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut values = [NO_DIGIT; 256];
    let mut value = 0;
    while value < digits.len() {
        values[digits[value] as usize] = value as u8;
        value += 1;
    }
    values[b'-' as usize] = 62;
    values[b'_' as usize] = 63;
    values
};

/// Base64 that is worth decoding. It may be wrapped over several lines.
pub struct Run {
    /// Where it is in the text, with its padding.
    pub span: Range<usize>,
    lines: Vec<Range<usize>>,
    /// For 0 to 3, whether to decode it without that many first characters. A name or a path may lead into base64.
    offsets: [bool; 4],
}

impl Run {
    pub fn decodings(&self, text: &[u8]) -> impl Iterator<Item = Vec<u8>> {
        let mut digits = Vec::with_capacity(self.span.len());
        for line in &self.lines {
            digits.extend(text[line.clone()].iter().map(|&digit| match digit {
                b'-' => b'+',
                b'_' => b'/',
                standard => standard,
            }));
        }
        (0..4).filter(|&offset| self.offsets[offset]).map(move |offset| {
            let digits = &digits[offset..];
            // One character by itself stands for no whole byte.
            let usable = digits.len() - usize::from(digits.len() % 4 == 1);
            DECODER.decode(&digits[..usable]).expect("a run has only base64's characters")
        })
    }
}

/// Whether [`runs`] may find any in a text of which `part` is a part. The answer depends on no more than
/// `SHORTEST_RUN + 2` bytes in a row.
pub fn may_hold_run(part: &[u8]) -> bool {
    let mut from = 0;
    while let Some(line) = next_digits(part, from) {
        from = line.end;
        if starts_like_archive(&part[line.clone()])
            || (0..4).any(|offset| has_text(&part[line.clone()], offset))
        {
            return true;
        }
    }
    false
}

pub fn runs(text: &[u8]) -> impl Iterator<Item = Run> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let first = next_digits(text, from)?;
            let mut lines = vec![first.clone()];
            while let Some(next) = lines.last().and_then(|last| wrapped_line(text, last)) {
                lines.push(next);
            }
            from = lines.last().map_or(first.end, |last| last.end);
            let mut offsets =
                [0, 1, 2, 3].map(|offset| lines.iter().any(|line| has_text(&text[line.clone()], offset)));
            offsets[0] |= starts_like_archive(&text[first.clone()]);
            if offsets.contains(&true) {
                let padding = text[from..].iter().take(2).take_while(|byte| **byte == b'=').count();
                return Some(Run { span: first.start..from + padding, lines, offsets });
            }
        }
    })
}

fn is_digit(byte: u8) -> bool {
    VALUES[usize::from(byte)] != NO_DIGIT
}

fn end_of_digits(text: &[u8], from: usize) -> usize {
    from + text[from..].iter().take_while(|byte| is_digit(**byte)).count()
}

/// The next `SHORTEST_RUN` or more of base64's characters in a row.
fn next_digits(text: &[u8], mut start: usize) -> Option<Range<usize>> {
    loop {
        // From the back, so that most of the text is never looked at.
        let window = text.get(start..start + SHORTEST_RUN)?;
        if let Some(other) = window.iter().rposition(|byte| !is_digit(*byte)) {
            start += other + 1;
        } else if start > 0 && matches!(&text[start - 1..=start], b"\\n" | b"\\r" | b"\\t") {
            start += 1;
        } else {
            return Some(start..end_of_digits(text, start + SHORTEST_RUN));
        }
    }
}

/// The line on which the base64 of `line` goes on, if it is wrapped.
fn wrapped_line(text: &[u8], line: &Range<usize>) -> Option<Range<usize>> {
    const LINE_BREAKS: [&[u8]; 4] = [b"\n", b"\r\n", b"\\n", b"\\r\\n"];
    if line.len() < SHORTEST_WRAPPED_LINE || !line.len().is_multiple_of(4) {
        return None;
    }
    let line_break = LINE_BREAKS.iter().find(|line_break| text[line.end..].starts_with(line_break))?;
    let after_break = line.end + line_break.len();
    let indentation = text[after_break..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let start = after_break + indentation;
    let end = end_of_digits(text, start);
    // The next key of a YAML or `.env` file is made of the same characters.
    let after_padding = text[end..].iter().take(3).find(|byte| **byte != b'=');
    let stands_alone = after_padding.is_none_or(|byte| b"\r\n\"'`<\\".contains(byte));
    (end > start && stands_alone).then_some(start..end)
}

/// The three bytes that four characters stand for.
fn decode_group(group: &[u8]) -> [u8; 3] {
    let bits = group.iter().fold(0, |bits, &digit| bits << 6 | u32::from(VALUES[usize::from(digit)]));
    let [_, first, second, third] = bits.to_be_bytes();
    [first, second, third]
}

fn starts_like_archive(digits: &[u8]) -> bool {
    let head = [0, 4, 8, 12].map(|start| decode_group(&digits[start..start + 4]));
    Format::of(head.as_flattened()).is_some()
}

/// Whether four groups in a row stand for text, when the first group starts at `offset`.
fn has_text(digits: &[u8], offset: usize) -> bool {
    let mut start = offset;
    while let Some(window) = digits.get(start..start + SHORTEST_RUN) {
        match window.chunks_exact(4).rposition(|group| !is_text(decode_group(group))) {
            Some(other) => start += 4 * (other + 1),
            None => return true,
        }
    }
    false
}

/// ASCII, or ASCII in UTF-16, where every other byte is zero.
fn is_text(bytes: [u8; 3]) -> bool {
    let is_ascii = |byte: u8| matches!(byte, b'\t' | b'\n' | b'\r' | b' '..=b'~');
    match bytes {
        [0, middle, 0] => is_ascii(middle),
        [first, 0, last] => is_ascii(first) && is_ascii(last),
        _ => bytes.into_iter().all(is_ascii),
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};

    use super::*;

    const PLAIN: &str =
        "Is it raining??? Then >>> skip the watering of every bed, and write that down for tomorrow.";

    fn decoded(text: &str) -> Vec<String> {
        let mut all = Vec::new();
        for run in runs(text.as_bytes()) {
            all.extend(
                run.decodings(text.as_bytes()).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
            );
        }
        assert!(all.is_empty() || may_hold_run(text.as_bytes()));
        all
    }

    #[test]
    fn both_alphabets_are_decoded_at_every_length() {
        for length in 12..PLAIN.len() {
            for engine in [BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD] {
                let text = format!("key={}\n", engine.encode(&PLAIN[..length]));
                assert!(decoded(&text).contains(&PLAIN[..length].to_owned()), "{text}");
            }
        }
    }

    #[test]
    fn wrapped_lines_are_joined_and_the_next_key_is_not() {
        let encoded = BASE64_STANDARD.encode(PLAIN);
        for line_break in ["\n", "\r\n    ", "\\n"] {
            for width in [60, 64, 76] {
                let lines: Vec<_> = encoded.as_bytes().chunks(width).map(String::from_utf8_lossy).collect();
                assert_eq!(
                    decoded(&format!("key: |{line_break}{}\nnext: 1", lines.join(line_break))),
                    [PLAIN]
                );
            }
        }
        for next in ["  next: 1", "NEXT=1"] {
            assert_eq!(decoded(&format!("key: {}\n{next}", &encoded[..60])), [&PLAIN[..45]]);
        }
    }

    #[test]
    fn base64_is_found_after_a_path_of_any_length() {
        for path in ["/a/", "/ab/", "/abc/", "/abcd/"] {
            let text = format!("{path}{}", BASE64_URL_SAFE_NO_PAD.encode(PLAIN));
            assert!(decoded(&text).iter().any(|text| text.ends_with(PLAIN)), "{text}");
        }
    }

    #[test]
    fn names_and_hashes_are_not_decoded() {
        let text =
            "AbstractSingletonProxyFactoryBean src/publish/containers/format 622793b0109988aa42e9d9f8901f";
        assert_eq!(decoded(text), [""; 0]);
        assert!(!may_hold_run(text.as_bytes()));
    }
}
