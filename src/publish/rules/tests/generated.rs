//! Secrets as password managers and frameworks generate them, with signs that mean something in code.

use super::samples::engine;

const LETTERS_AND_DIGITS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
const BARE: [&str; 7] = [
    r#"- "SECRET_KEY=§""#,
    "ENV SECRET_KEY=§ \\",
    "docker run -e DB_PASSWORD=§ drip",
    "DB_PASSWORD=§",
    "export APP_KEY=§ # prod",
    "  password: §\r",
    "app.jwt.secret = §",
];
const QUOTED: [&str; 3] = ["SECRET_KEY = §", r#"{"password": §}"#, "define('AUTH_KEY',   §);"];

fn values(alphabet: &str, length: usize) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(1);
    let alphabet: Vec<_> = alphabet.chars().collect();
    (0..200).map(|_| (0..length).map(|_| random.choice(&alphabet).unwrap()).collect()).collect()
}

#[track_caller]
fn assert_misses_at_most(percent: usize, forms: &[&str], values: &[String]) {
    let engine = engine();
    let mut searcher = engine.searcher();
    for form in forms {
        let mut missed: Vec<_> = values.iter().map(|value| form.replace('§', value)).collect();
        missed.retain(|text| searcher.search(text.as_bytes()).unwrap().is_empty());
        assert!(
            missed.len() * 100 <= values.len() * percent,
            "{} missed:\n{}",
            missed.len(),
            missed.join("\n")
        );
    }
}

fn in_quotes(values: &[String]) -> Vec<String> {
    values.iter().map(|value| serde_json::to_string(value).unwrap()).collect()
}

#[test]
fn djangos_key_is_found_with_and_without_quotes() {
    let keys = values("abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)", 50);
    assert_misses_at_most(1, &BARE, &keys);
    assert_misses_at_most(1, &QUOTED, &in_quotes(&keys));
}

#[test]
fn a_password_with_brackets_is_found_with_and_without_quotes() {
    let passwords = values(&format!("{LETTERS_AND_DIGITS}!@#$%&*()-_=+[]{{}}<>:?"), 24);
    assert_misses_at_most(5, &BARE, &passwords);
    assert_misses_at_most(5, &QUOTED, &in_quotes(&passwords));
}

#[test]
fn a_quoted_key_may_hold_spaces_quotes_and_backslashes() {
    let printable: String = (' '..='~').collect();
    assert_misses_at_most(5, &QUOTED, &in_quotes(&values(&printable, 64)));
}

#[test]
fn base64_that_starts_with_a_slash_is_no_path() {
    let keys = values(&format!("{LETTERS_AND_DIGITS}+/"), 39);
    let keys: Vec<_> = keys.iter().map(|key| format!("/{key}")).collect();
    assert_misses_at_most(5, &BARE, &keys);
}
