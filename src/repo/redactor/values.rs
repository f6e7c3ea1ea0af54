//! Which values in a local file are private.
//!
//! The file may be dotenv, shell, JSON, YAML, TOML, XML or source code, so it is read as names and values wherever
//! they stand. A plain setting such as `development` is left out, since it is also an everyday word.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::text;

const SHORTEST_SECRET: usize = 6;
const SHORTEST_OTHER_VALUE: usize = 12;

/// Parts of a name that mark its value as a secret.
const SECRET_WORDS: [&str; 11] =
    ["pass", "pwd", "secret", "token", "key", "credential", "auth", "salt", "pepper", "private", "cookie"];
/// Last words of a name that is only about a secret, such as `TOKEN_HEADER` or `AUTH_PROVIDER`.
const SETTING_WORDS: [&str; 16] = [
    "algorithm",
    "backend",
    "dir",
    "driver",
    "enabled",
    "file",
    "header",
    "host",
    "method",
    "mode",
    "name",
    "path",
    "provider",
    "type",
    "url",
    "user",
];
/// Defaults from manuals, which protect nothing and are everyday words.
const WELL_KNOWN: [&str; 12] = [
    "changeme",
    "default",
    "development",
    "disabled",
    "enabled",
    "example",
    "localhost",
    "password",
    "postgres",
    "required",
    "secret",
    "testing",
];

/// `NAME=`, `NAME:`, `"NAME":`, `NAME =>`, `define('NAME',`, `<NAME>` and netrc's `password`, each with its value.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r#"(?x-u)
        (?: (?<name>[\w.-]+) (?: ["']?\]?[\ \t]* (?:=>|:=|[:=]) | ["'], ) | <(?<tag>[\w.-]+)> | \b(?<word>password)[\ \t] )
        [\ \t]*"#,
    )
});
static URL_PASSWORD: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"://[^ \t\r\n:/@]*:([^ \t\r\n/]+)@"));
/// A key that stands alone, or a line of a PEM file.
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"[A-Za-z0-9+/_-]{20,}=*"));

pub fn private_values(file: &str) -> Vec<String> {
    let mut values = Vec::new();
    if file.contains('\0') {
        return values;
    }
    for assignment in ASSIGNMENT.captures_iter(file) {
        let name = ["name", "tag", "word"].iter().find_map(|group| assignment.name(group));
        let name = name.map_or("", |name| name.as_str());
        let rest = &file[assignment.get_match().end()..];
        values.extend(readings(rest).into_iter().filter(|value| is_private(name, value)));
    }
    for url in URL_PASSWORD.captures_iter(file) {
        let decoded = percent_decode_str(&url[1]).decode_utf8_lossy().into_owned();
        values.extend([url[1].to_owned(), decoded].into_iter().filter(|value| is_private("password", value)));
    }
    for word in LONG_WORD.find_iter(&file.replace("\\n", "\n")) {
        if looks_random(word.as_str()) {
            values.push(word.as_str().to_owned());
        }
    }
    values
}

/// The ways in which a program may read the value that `rest` starts with.
fn readings(rest: &str) -> Vec<String> {
    const LONGEST: usize = 4096;
    let line = rest[..rest.floor_char_boundary(LONGEST)].lines().next().unwrap_or_default();
    if let Some(quote) = line.chars().next().filter(|c| matches!(c, '"' | '\'' | '`')) {
        return quoted_readings(&line[1..], quote);
    }
    if line.starts_with(['{', '[']) {
        return Vec::new();
    }
    let before = |ends: &[&str]| {
        let end = ends.iter().filter_map(|end| line.find(end)).min().unwrap_or(line.len());
        line[..end].trim().to_owned()
    };
    // A shell and dotenv end it at a comment; a connection string, a URL and XML end it sooner.
    vec![before(&[" #", "\t#"]), before(&["#", ";", "&", ",", "\"", "'", "</", " ", "\t"])]
}

/// As it is written, and with its backslashes taken for escapes.
fn quoted_readings(line: &str, quote: char) -> Vec<String> {
    let mut unescaped = String::new();
    let mut chars = line.char_indices();
    while let Some((position, c)) = chars.next() {
        match c {
            '\\' => {
                unescaped.extend(chars.next().map(|(_, escaped)| if escaped == 'n' { '\n' } else { escaped }))
            }
            _ if c == quote => return vec![line[..position].to_owned(), unescaped],
            _ => unescaped.push(c),
        }
    }
    vec![line.trim_end().trim_end_matches(quote).to_owned()]
}

fn is_private(name: &str, value: &str) -> bool {
    let length = value.chars().count();
    let is_reference = value.starts_with("${") || value.starts_with("$(");
    if is_reference || WELL_KNOWN.iter().any(|known| value.eq_ignore_ascii_case(known)) {
        return false;
    }
    if names_secret(name) {
        length >= SHORTEST_SECRET
    } else {
        length >= SHORTEST_OTHER_VALUE && !is_plain(value)
    }
}

fn names_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace("author", "");
    SECRET_WORDS.iter().any(|word| name.contains(word))
        && !SETTING_WORDS.iter().any(|word| name.ends_with(word))
}

/// Words, a number, a version, a path, or an address on this machine.
fn is_plain(value: &str) -> bool {
    let is_words = value.chars().all(|c| c.is_alphabetic() || " _-/,".contains(c)) && !looks_random(value);
    let is_version = value.starts_with(|c: char| c.is_ascii_digit())
        && value.len() < 20
        && value.chars().all(|c| c.is_ascii_digit() || c == '-' || c == ':');
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start));
    let address = value.split_once("://").map_or(value, |(_, address)| address);
    let is_local =
        ["localhost", "127.0.0.1", "0.0.0.0", "[::1]"].iter().any(|host| address.starts_with(host));
    is_words || is_version || is_path || is_local
}

/// Whether the kind of character changes as often as in a generated key, and not as in a name.
fn looks_random(word: &str) -> bool {
    let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let kinds: Vec<_> = word.bytes().filter(u8::is_ascii_alphanumeric).map(kind).collect();
    let changes = kinds.windows(2).filter(|pair| pair[0] != pair[1]).count();
    let has_key_length_part = word.split(['_', '-', '/', ' ', ',']).any(|part| part.len() >= 10);
    has_key_length_part && changes * 4 >= kinds.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `@@` stands for the value, so that this file passes the scan.
    #[test]
    fn a_secret_is_found_in_every_common_syntax() {
        for line in [
            "DB_PASS=@@",
            "export DB_PASS=@@ # mine",
            "DB_PASS = '@@'\r\n",
            "\u{feff}DB_PASS=\"@@\" # mine",
            "# OLD_TOKEN=@@",
            "A=1 DB_PASS=@@ run",
            "{\"db\":{\"port\":1,\"password\":\"@@\"}}",
            "db:\n  password: @@\n",
            "'secret' => '@@',",
            "define('DB_PASSWORD', '@@');",
            "<password>@@</password>",
            "machine db login me password @@",
            "//registry.invalid:4873/:_authToken=@@",
            "DATABASE_URL=postgres://me:@@@localhost/db",
            "CONNECTION=\"Server=db;Password=@@;Port=1\"",
            "HOOK=http://localhost/run?key=@@&x=1",
        ] {
            for value in ["tulip7", "correct-horse-battery"] {
                assert!(private_values(&line.replace("@@", value)).contains(&value.to_owned()), "{line}");
            }
        }
    }

    #[test]
    fn a_value_is_found_as_written_and_as_a_program_reads_it() {
        let has = |file: &str, value: &str| private_values(file).contains(&value.to_owned());
        assert!(has(r#"PASS="two \"big\" words""#, r#"two "big" words"#));
        assert!(has(r"PASS='ends\with\'", r"ends\with\"));
        assert!(has("PASS=tulip7#rose&x", "tulip7#rose&x"));
        assert!(has(&["URL=https://me", "tulip%2F7@db"].join(":"), "tulip/7"));
        assert!(has("BILLING_HOST=db7.corp.internal", "db7.corp.internal"));
        let mut random = fastrand::Rng::with_seed(1);
        let [first, second]: [String; 2] = [(); 2].map(|()| (0..64).map(|_| random.alphanumeric()).collect());
        for file in [format!("{first}\n{second}\n"), format!("PEM=\"{first}\\n{second}\"")] {
            assert!(has(&file, &first) && has(&file, &second));
        }
    }

    #[test]
    fn plain_settings_are_not_private() {
        let file = "NODE_ENV=development\nDEBUG=true\nPORT=3000\nAPP_NAME=\"Garden Planner\"\nQUEUE=garden-planner-jobs
            API_URL=http://localhost:3000/api\nREGION=us-east-1\nDB_PASSWORD=postgres\nAUTH_PROVIDER=github\nAUTHOR=Maria Klein
            DATA=./var/data/2024\nTZ=Europe/Berlin\nSECRET=${OTHER_SECRET}\nAPI_KEY=\nNEXT_PUBLIC_ENABLE_WATERING_V2=1\n";
        assert_eq!(private_values(file), [""; 0]);
    }
}
