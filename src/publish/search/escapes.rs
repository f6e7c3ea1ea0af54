//! Text with JSON's escapes, as in notebooks, recorded requests and the strings of most languages.

use std::collections::BTreeMap;
use std::ops::Range;

/// The lines of `text` that have an escape, without their line breaks.
pub fn lines_with_escapes(text: &[u8]) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut from = 0;
    while let Some(offset) = memchr::memchr(b'\\', &text[from..]) {
        let backslash = from + offset;
        from = backslash + 1;
        if escape(&text[backslash..]).is_some() {
            let start = memchr::memrchr(b'\n', &text[..backslash]).map_or(0, |at| at + 1);
            from = memchr::memchr(b'\n', &text[backslash..]).map_or(text.len(), |at| backslash + at);
            lines.push(start..from);
        }
    }
    lines
}

pub fn unescaped(mut line: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(line.len());
    while let Some(backslash) = memchr::memchr(b'\\', line) {
        let (c, length) = escape(&line[backslash..]).unwrap_or(('\\', 1));
        plain.extend_from_slice(&line[..backslash]);
        plain.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
        line = &line[backslash + length..];
    }
    plain.extend_from_slice(line);
    plain
}

/// For each of some offsets in `unescaped(line)`, the offset in `line` that it came from.
pub fn original_offsets(line: &[u8], offsets: impl Iterator<Item = usize>) -> BTreeMap<usize, usize> {
    let mut originals: BTreeMap<_, _> = offsets.map(|offset| (offset, 0)).collect();
    let mut in_line = 0;
    let mut in_plain = 0;
    for (&offset, original) in &mut originals {
        while in_plain < offset {
            let (written, read) =
                escape(&line[in_line..]).map_or((1, 1), |(c, length)| (c.len_utf8(), length));
            in_plain += written;
            in_line += read;
        }
        *original = in_line;
    }
    originals
}

/// The character that an escape at the start of `text` stands for, and the escape's length.
fn escape(text: &[u8]) -> Option<(char, usize)> {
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
        let plain = String::from_utf8(unescaped(line)).unwrap();
        assert_eq!(plain, r#""Müller" 🌾 \d\n/x \ud83c"#);
        let offsets = ['M', 'l', 'x'].map(|c| plain.find(c).unwrap());
        let originals = original_offsets(line, offsets.into_iter());
        assert_eq!(offsets.map(|offset| line[originals[&offset]]), *b"Mlx");
        assert_eq!(lines_with_escapes(b"a\\d\nb\\n\\t\nc\n\\\"\\"), [4..9, 12..15]);
    }
}
