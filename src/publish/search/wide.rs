//! UTF-16 text as UTF-8, so that the same rules find what it holds.

use encoding_rs::{Encoding, UTF_8};

/// Shorter runs are mostly the small numbers of a binary file.
const SHORTEST_RUN: usize = 4;

/// None if `bytes` hold no UTF-16.
pub fn narrowed(bytes: &[u8]) -> Option<Vec<u8>> {
    memchr::memchr(0, bytes)?;
    if let Some((encoding, _)) = Encoding::for_bom(bytes).filter(|(encoding, _)| *encoding != UTF_8)
        && let (text, _, false) = encoding.decode(bytes)
    {
        return Some(text.into_owned().into_bytes());
    }
    let mut text = Vec::new();
    add_latin_runs(bytes, &mut text);
    (!text.is_empty()).then_some(text)
}

/// In either byte order and at any offset, Latin letters alternate with zeros.
fn add_latin_runs(bytes: &[u8], text: &mut Vec<u8>) {
    let is_text = |byte: u8| matches!(byte, b'\t' | b'\n' | b'\r' | b' '..=b'~' | 0xa0..=0xfd);
    let mut done = 0;
    while let Some(zero) = bytes.get(done + 1..).and_then(|rest| memchr::memchr(0, rest)) {
        let start = done + zero;
        let pairs = bytes[start..].chunks(2);
        let mut length =
            pairs.take_while(|pair| is_text(pair[0]) && pair.get(1).is_none_or(|high| *high == 0)).count();
        // In big-endian order, no zero need follow the last letter.
        let is_big_endian = start > 0 && bytes[start - 1] == 0;
        if is_big_endian && length > 0 && bytes.get(start + 2 * length).copied().is_some_and(is_text) {
            length += 1;
        }
        if length >= SHORTEST_RUN {
            if text.last().is_some_and(|last| *last != b'\n') {
                text.push(b' ');
            }
            for &byte in bytes[start..].iter().step_by(2).take(length) {
                text.extend(char::from(byte).encode_utf8(&mut [0; 4]).bytes());
            }
        }
        let zeros = bytes[start + 1..].iter().take_while(|byte| **byte == 0).count();
        done = start + (2 * length).saturating_sub(1).max(1 + zeros);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_byte_order_is_read_at_any_offset() {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            for (before, after) in [(&b""[..], &b""[..]), (b"\x01", b"\x02\x03"), (b"\x01\0\0\0", b"\0\0")] {
                let wide: Vec<_> = "Müller\nkey=1".encode_utf16().flat_map(order).collect();
                assert_eq!(narrowed(&[before, &wide, after].concat()).unwrap(), "Müller\nkey=1".as_bytes());
            }
        }
        assert_eq!(narrowed(b"plain text"), None);
    }
}
