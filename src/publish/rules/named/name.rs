//! Which names mark their value as a secret.

use crate::publish::rules::random;

/// The words that a telling name has, in lower case. The search starts from these.
pub const PASSWORD_KEYWORDS: [&str; 4] = ["pass", "pw", "pswd", "psk"];
pub const OTHER_KEYWORDS: [&str; 9] =
    ["secret", "token", "key", "auth", "cred", "bearer", "api", "pat", "pepper"];

/// Before `key`, these make it a credential: `api_key`, `accessKey`.
const SECRET_KEYS: [&str; 11] = [
    "api",
    "access",
    "private",
    "secret",
    "auth",
    "master",
    "license",
    "encryption",
    "signing",
    "admin",
    "shared",
];
/// Before `key` or `token`, these make it something that is random but not secret.
const NOT_SECRET: [&str; 27] = [
    "public",
    "pub",
    "publickey",
    "publishable",
    "anon",
    "site",
    "host",
    "gpg",
    "pgp",
    "recv",
    "websocket",
    "cache",
    "idempotency",
    "dedup",
    "partition",
    "row",
    "object",
    "foreign",
    "sort",
    "storage",
    "csrf",
    "xsrf",
    "authenticity",
    "page",
    "next",
    "continuation",
    "sync",
];
/// Before `pass`, these make another word or meaning of it.
const NOT_PASSWORD: [&str; 9] = ["by", "com", "sur", "over", "under", "multi", "render", "should", "must"];
/// After the telling word, these name a fact about the secret: `token_url`, `passwordHash`.
const ABOUT: [&str; 27] = [
    "id",
    "sid",
    "uuid",
    "guid",
    "url",
    "uri",
    "endpoint",
    "path",
    "file",
    "dir",
    "name",
    "type",
    "hash",
    "sha",
    "digest",
    "checksum",
    "fingerprint",
    "address",
    "arn",
    "version",
    "ref",
    "commit",
    "label",
    "pattern",
    "regex",
    "public",
    "pub",
];
/// After a weak word, these only tell one secret from another.
const VARIANTS: [&str; 10] =
    ["prod", "production", "live", "staging", "dev", "test", "old", "new", "value", "v"];
/// Beside a provider's name, these name whose the key is, or what it is for.
const OWNERS: [&str; 10] =
    ["account", "org", "organization", "project", "team", "tenant", "zone", "workspace", "user", "integrity"];
const LONGEST_HEAD: usize = 64;

/// How strongly a name suggests a secret, and so how much its value must look like one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// `password`: a person may have chosen it.
    Password,
    /// `secret`, `token`, `api_key`.
    Secret,
    /// `key`, `auth`: mostly used for other things.
    Possible,
}

pub struct Name {
    pub start: usize,
    pub meaning: Meaning,
    /// It has several words, as `license_key` does and the word `key` in a sentence does not.
    pub is_compound: bool,
    pub is_upper_case: bool,
    /// It is an option of a command, such as `--password`.
    pub is_flag: bool,
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// What a name means, judged by the part from its keyword on. None if it is no telling name.
pub fn meaning_of_tail(tail: &[u8]) -> Option<Meaning> {
    let mut words = words(tail);
    let word = words.next()?.to_ascii_lowercase();
    let mut later_words = words.peekable();
    let is_last = later_words.peek().is_none();
    let meaning = match word.as_slice() {
        b"pass" | b"pwd" | b"pswd" | b"pw" | b"psk" if is_last => Meaning::Password,
        b"passphrase" | b"passcode" => Meaning::Password,
        b"bearer" | b"authorization" => Meaning::Secret,
        b"key" | b"keys" | b"auth" | b"credential" | b"credentials" | b"creds" => Meaning::Possible,
        b"api" | b"pat" | b"pepper" if is_last => Meaning::Possible,
        // In one case throughout, the next word has no border: `passwordprod`, but also `tokenizer`.
        _ => {
            let stems = [
                (&b"password"[..], Meaning::Password),
                (b"passwd", Meaning::Password),
                (b"secret", Meaning::Secret),
                (b"token", Meaning::Secret),
            ];
            let (stem, meaning) = stems.into_iter().find(|(stem, _)| word.starts_with(stem))?;
            let rest = &word[stem.len()..];
            if rest.starts_with(b"iz") || rest.starts_with(b"is") || rest.starts_with(b"ar") || is_about(rest)
            {
                return None;
            }
            meaning
        }
    };
    (!later_words.last().is_some_and(is_about)).then_some(meaning)
}

impl Name {
    /// The name whose keyword is at `at` and which ends at `end`, if it is a telling one.
    pub fn read(text: &[u8], at: usize, end: usize) -> Option<Self> {
        let before = text[..at].iter().rev().take(LONGEST_HEAD);
        let start = at - before.take_while(|&&byte| is_name_byte(byte) || byte == b'.').count();
        let (head, tail, whole) = (&text[start..at], &text[at..end], &text[start..end]);
        // The keyword is part of some encoded data.
        if words(whole).count() > 6 && random::is_random(whole) {
            return None;
        }
        let mut meaning = meaning_of_tail(tail)?;
        let keyword = words(tail).next()?.to_ascii_lowercase();
        let previous = previous_word(text, start, at).to_ascii_lowercase();
        let follows = |list: &[&str]| list.iter().any(|word| previous == word.as_bytes());
        let is_inside_word = head.last().is_some_and(|last| {
            last.is_ascii_alphabetic() && (last.is_ascii_uppercase() || text[at].is_ascii_lowercase())
        });
        let is_public_key_token = head.to_ascii_lowercase().ends_with(b"publickey");
        match keyword.as_slice() {
            b"key" | b"keys" | b"token" | b"tokens" if follows(&NOT_SECRET) || is_public_key_token => {
                return None;
            }
            b"pass" if follows(&NOT_PASSWORD) => return None,
            b"api" | b"pat" | b"pw" | b"psk" if is_inside_word => return None,
            b"key" | b"keys" if SECRET_KEYS.iter().any(|word| previous.ends_with(word.as_bytes())) => {
                meaning = Meaning::Secret;
            }
            _ => {}
        }
        // `key_thumbprint` is about a key, but `maps_key_prod` is one.
        if meaning == Meaning::Possible && !words(tail).skip(1).all(is_variant) {
            return None;
        }
        Some(Self {
            start,
            meaning,
            is_compound: words(whole).count() > 1 && !whole.ends_with(b"_"),
            is_flag: whole.starts_with(b"-"),
            is_upper_case: !whole.iter().any(u8::is_ascii_lowercase),
        })
    }
}

/// The word before the keyword: in the name, or before it in a sentence, as in "API key".
fn previous_word(text: &[u8], start: usize, at: usize) -> &[u8] {
    if start == at && text[..at].ends_with(b" ") {
        let letters =
            text[..at - 1].iter().rev().take(LONGEST_HEAD).take_while(|byte| byte.is_ascii_alphabetic());
        return &text[at - 1 - letters.count()..at - 1];
    }
    words(&text[start..at]).last().unwrap_or_default()
}

/// Whether a word of `text` makes what follows an id, a hash or something public.
pub fn mentions_no_secret(text: &[u8]) -> bool {
    let is_listed = |word: &[u8]| {
        NOT_SECRET.iter().chain(&OWNERS).any(|listed| word.eq_ignore_ascii_case(listed.as_bytes()))
    };
    words(text).any(|word| is_about(word) || is_listed(word))
}

fn is_variant(word: &[u8]) -> bool {
    VARIANTS.iter().any(|variant| word.eq_ignore_ascii_case(variant.as_bytes()))
}

fn is_about(word: &[u8]) -> bool {
    let singular = word.strip_suffix(b"s").or(word.strip_suffix(b"S")).unwrap_or(word);
    ABOUT.iter().any(|about| [word, singular].iter().any(|form| form.eq_ignore_ascii_case(about.as_bytes())))
}

/// The runs of letters in a name, split also where a capital follows a small letter.
fn words(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_one_word = |first: &u8, second: &u8| {
        first.is_ascii_alphabetic()
            && second.is_ascii_alphabetic()
            && !(first.is_ascii_lowercase() && second.is_ascii_uppercase())
    };
    name.chunk_by(is_one_word).filter(|word| word[0].is_ascii_alphabetic())
}
