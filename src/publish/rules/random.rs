//! Whether a text was drawn at random, or is made of words.
//!
//! Entropy cannot tell: `parse_base64_token` has as much as a key of its length. Neighbouring characters can. In words
//! and identifiers most pairs of them are common in English, and in a key about half are not.

/// For each letter from `a` to `z`, the letters that commonly follow it in English and in code.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy", "aeijlorsuy", "acehiklortu", "abdegilorsuy", "abcdefgilmnopqrstvwxy", "aefilortu",
    "aehilnorsu", "aeiortu", "abcdefglmnoprstvxz", "aeosu", "eis", "adefilostuy", "abeilmopsu",
    "acdefgiklnopstuvy", "abcdefgiklmnoprstuvwx", "aehiloprstuy", "u", "acdefgiklmnoprstuvy",
    "acehiklopstuwy", "acehiloprstuwy", "abcdefgilmnprst", "aeio", "aehinors", "aceipt", "eopst", "aei",
];
/// A version number or an acronym gives a name up to three odd pairs.
const FEWEST_ODD_PAIRS: usize = 4;
/// As long as the digits from 1 to 9. People put shorter runs in real passwords.
const LONG_RUN: usize = 9;

/// Sure enough to report a value that only its name marks as a secret.
pub fn is_random(text: &[u8]) -> bool {
    if is_hexadecimal(text) {
        return true;
    }
    let pairs = Pairs::of(text);
    pairs.odd >= FEWEST_ODD_PAIRS && pairs.odd * 3 >= pairs.odd + pairs.usual && !has_many_short_parts(text)
}

/// Sure enough to pass over a text that has the shape of a provider's token.
pub fn is_words(text: &[u8]) -> bool {
    let pairs = Pairs::of(text);
    pairs.odd * 5 < pairs.odd + pairs.usual
}

/// Whether it has a long run and three quarters of it count upwards, as in the placeholder `0123456789abcdef`.
pub fn is_mostly_counting(text: &[u8]) -> bool {
    let counts_on = |first: &u8, second: &u8| first.wrapping_add(1) == *second || [*first, *second] == *b"90";
    let runs = || text.chunk_by(counts_on).map(<[u8]>::len);
    let counted: usize = runs().filter(|length| *length >= 3).sum();
    runs().any(|length| length >= LONG_RUN) && counted * 4 >= text.len() * 3
}

/// As a name made of acronyms has, such as that of a cipher suite.
fn has_many_short_parts(text: &[u8]) -> bool {
    let separators = text.iter().filter(|byte| b"_-./:".contains(byte)).count();
    separators >= 4 && separators * 6 > text.len()
}

/// A hash or a UUID.
fn is_hexadecimal(text: &[u8]) -> bool {
    text.len() >= 16
        && text.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
        && text.iter().any(u8::is_ascii_digit)
        && text.iter().any(u8::is_ascii_alphabetic)
}

/// Counts of neighbouring characters. Two digits, and a pair with punctuation, count as neither.
#[derive(Default)]
struct Pairs {
    usual: usize,
    odd: usize,
}

impl Pairs {
    fn of(text: &[u8]) -> Self {
        let mut pairs = Self::default();
        for at in 1..text.len() {
            let (first, second) = (text[at - 1], text[at]);
            let are_digits = first.is_ascii_digit() && second.is_ascii_digit();
            if are_digits || !first.is_ascii_alphanumeric() || !second.is_ascii_alphanumeric() {
                continue;
            }
            let is_usual = if first.is_ascii_digit() || second.is_ascii_digit() {
                false
            } else if first.is_ascii_lowercase() && second.is_ascii_uppercase() {
                starts_word(&text[at..])
            } else {
                commonly_follows(first, second)
            };
            if is_usual {
                pairs.usual += 1;
            } else {
                pairs.odd += 1;
            }
        }
        pairs
    }
}

/// Whether a capital is followed by two small letters, as in camel case.
fn starts_word(text: &[u8]) -> bool {
    text.get(1..3).is_some_and(|letters| letters.iter().all(u8::is_ascii_lowercase))
}

fn commonly_follows(first: u8, second: u8) -> bool {
    let followers = FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
    followers.as_bytes().contains(&second.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearly_every_key_is_random() {
        let mut random = fastrand::Rng::with_seed(1);
        let digits: Vec<_> = (b'0'..=b'9').collect();
        let small: Vec<_> = (b'a'..=b'z').collect();
        let capitals = small.to_ascii_uppercase();
        for (alphabet, length) in [
            ([&digits[..], &small[..6]].concat(), 32),
            ([&digits[..], &small].concat(), 24),
            ([&digits[..], &capitals].concat(), 24),
            ([&digits[..], &small, &capitals].concat(), 20),
            ([&small[..], &capitals].concat(), 32),
        ] {
            let keys: Vec<Vec<u8>> = (0..2000)
                .map(|_| (0..length).map(|_| *random.choice(&alphabet).unwrap()).collect())
                .collect();
            let missed = keys.iter().filter(|key| !is_random(key)).count();
            assert!(missed <= 6, "{missed} of 2000 keys like {}", keys[0].escape_ascii());
            assert!(!keys.iter().any(|key| is_words(key)));
        }
    }

    #[test]
    fn identifiers_are_not() {
        for name in [
            "parse_base64_token2",
            "Qwen2Tokenizer4bit",
            "X25519PrivateKeyBytes",
            "getElementsByTagNameNS",
            "django.contrib.auth.backends.ModelBackend",
            "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
            "2024-05-17T09:30:00Z",
            "3.0.0-beta.12a",
        ] {
            assert!(!is_random(name.as_bytes()), "{name}");
        }
    }
}
