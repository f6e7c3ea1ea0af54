//! What the built-in rules find, and what they leave alone.

use super::samples::{engine, filled, rules_matching, samples};
use crate::publish::rules::anchor::{self, Anchor};
use crate::publish::rules::dialect::Dialect;
use crate::publish::rules::pattern::Pattern;
use crate::publish::rules::providers::{prefixed, unprefixed};
use crate::publish::rules::rule::{Matcher, Rule};
use crate::publish::rules::set::Rules;
use crate::publish::search::Engine;

#[test]
fn each_rule_finds_its_sample() {
    let (engine, samples) = (engine(), samples());
    for (rule, sample) in &samples {
        for text in [sample.clone(), format!("one\n  {sample}\ntwo\n")] {
            let hits = engine.searcher().search(text.as_bytes()).unwrap();
            assert!(hits.iter().any(|hit| engine.rules.all[hit.secret.rule].id == *rule), "{rule}: {text}");
            assert!(hits.iter().all(|hit| hit.secret.id == hits[0].secret.id), "two findings in {text}");
        }
    }
    let in_tables = prefixed().chain(unprefixed()).count();
    for rule in &engine.rules.all[in_tables..] {
        assert!(samples.iter().any(|(id, _)| *id == rule.id), "{} has no sample", rule.id);
    }
}

/// Otherwise a rule would miss matches that lack its keywords, and be slow where they are common.
#[test]
fn each_rule_is_anchored_at_its_keywords() {
    for rule in Rules::built_in().unwrap().all {
        if let Some(pattern) = rule.regex() {
            assert!(Anchor::at(&pattern.parse().unwrap(), &rule.keywords).is_some(), "{}", rule.id);
        }
    }
}

#[test]
fn placeholders_and_ordinary_code_are_no_findings() {
    let engine = engine();
    let repeated = |prefix: &str, filler: &str, count| format!("{prefix}{}", filler.repeat(count));
    for text in [
        "AKIAIOSFODNN7EXAMPLE",
        "aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
        &repeated("ghp_", "x", 36),
        &repeated("sk-ant-api03-", "0", 95),
        &filled("STRIPE_SECRET=sk_test_{a24}"),
        "gatewayToken = \"tkr_0123456789abcdef\"",
        "API_KEY=your-api-key-goes-here",
        "export GITHUB_TOKEN=<your personal token>",
        "DB_PASSWORD=${DB_PASSWORD_2:-}",
        "token: ${{ secrets.NPM_TOKEN_V2 }}",
        "let token = parse_base64_token2(input);",
        "password = config.database2.password",
        "password: your-password-2 # change it",
        "password: password123",
        "password = 'test1234'",
        "password: required",
        "Server=db;User Id=sa;Password=myPassword123;",
        "Server=db;Password=${DB_PASSWORD_2};Pwd={0};",
        "connect(user=name, password=hash2bytes, pwd=self.pwd2);",
        "PWD=/srv/drip2/current",
        "<password>${env.NEXUS_PASSWORD2}</password> <password>password1</password>",
        "machine example.com login me password PASSWORD_HERE",
        "machine learning password cracking101",
        "SHOULD_PASS=every_single_time",
        &filled("eyJ{a30}.eyJzdWIiOiIxMjM0NTY3ODkw{a40}.{a43}"),
        "tokenizer = \"Qwen2Tokenizer4bit\"",
        "secret_name: prod-db-credentials-v2",
        "https://user:password@example.com/",
        "postgres://postgres:postgres@localhost/test",
        "https://x-access-token:${TOKEN}@github.com/o/r",
        "http://localhost:8080/@scope/name",
        "-----BEGIN RSA PRIVATE KEY-----\n...\n-----END RSA PRIVATE KEY-----",
        "starts_with(\"-----BEGIN PRIVATE KEY-----\")",
        "/home/user/project and /Users/you/src and /home/runner/work/",
        "https://example.org/home/garden/tools",
        r#""@acme/design-tokens": "3.0.0-beta.12a","#,
        &filled(r#""jsonwebtoken": "github:acme/jsonwebtoken#{h40}","#),
        &filled("Culture=neutral, PublicKeyToken={h16}"),
        &filled("public_key = '{a32}'; cacheKey = '{h32}'; csrf_token = '{a32}'"),
        &filled("api_key_id: {h32}\npassword_hash: {h64}\ntoken_url = '/{a20}'"),
        &filled("gpg --recv-key {h40}"),
        &filled("Rotate the key {h40}"),
        &filled("assert_eq!(key, \"{h32}\");"),
        &filled("token:\n  commit: {h40}"),
        &filled("- name: API_TOKEN\n- name: BUILD\n  value: {h32}"),
        &filled("uses: codecov/codecov-action@{h40}\nuses: datadog/action@{h40}"),
        &filled("ALGOLIA_APP_ID = '{h32}'"),
        &filled("token = \"0x{h40}\""),
        "sk-proj-put-the-key-of-this-project-here-before-running-it",
        &filled("{ key: \"{h32}\", keyThumbprint: \"{a32}\" }"),
        &filled("![Coverage](https://codecov.io/gh/o/r/badge.svg?token={a20})"),
        "pass: 't0ps3cret2'",
        "password: 's00pers3cret'",
        &filled("Fix the token refresh: {h40}"),
        &filled("CLOUDFLARE_ACCOUNT_ID={h32}\nheroku project: '{h32}'"),
        &filled("csrf_token for the form: '{a32}'"),
        &filled("import netlify from './assets/{a24}.js'"),
        "newClient('ProjectsLocationsKMSKeyRingsV2')",
        "tokenChars: tokenChars$2",
        "token = f'x7Kq2-{id}-9fZ3-{n2}'",
        "token = /[a-zA-Z0-9]{8}-[a-fA-F0-9]{32}/",
        "token = sha256(x1)+b64(y2)+h3(z4)",
        "sign(body, key=sha256(x1)+b64(y2)+h3(z4), fast=True)",
        &filled("password = lookup(\"{h32}\")"),
        &filled("password: $2b$12${a53}"),
        &filled("password: ENC[AES256_GCM,data:{a20},iv:{a43}=,tag:{a22}==,type:str]"),
        &filled(r#""token": "{\"id\": \"{h32}\"}""#),
        &filled("secret: /run/secrets/{h32}"),
        &filled("log(password, \"{h32}\")"),
        &filled(r#"{"kty": "RSA", "kid": "{a43}", "n": "{a342}", "e": "AQAB"}"#),
        &filled("MIIBIjANBgkqhkiG9w0BAQEFAAOCAQ8AMIIBCgKCAQEA{a200}"),
        "Each user is identified by their4digits number",
        "password = 'mylongpassword1234'",
        "key: django.contrib.auth.backends.ModelBackend",
        "const apiKey: string = readKeyFromDisk2(path);",
    ] {
        assert_eq!(rules_matching(&engine, text), [""; 0], "{text}");
    }
}

/// The keywords, the probes and the skipping are only shortcuts.
#[test]
fn a_search_finds_just_what_the_bare_expression_does() {
    let mut random = fastrand::Rng::with_seed(3);
    for source in [
        r"(?i)[a-c]{0,3}key[ab]{2,}",
        r"\bkey\w*=|keya{2}",
        r"a+key(?s:.){0,60}?=",
        r"(?:ab|c)\s*KEY$",
        r"[ab]{3}=",
        r"(?i)ä?keyb\b",
        r"\b[abÄ]{2}\b",
        r"key[ab]{26,40}=",
    ] {
        let pattern = || Pattern::new(source, Dialect::Go);
        let keywords = anchor::keywords(&pattern().parse().unwrap());
        let rule = Rule { pattern: Some(Matcher::Regex(pattern())), keywords, ..Rule::default() };
        let (engine, bare) = (Engine::new(Rules { all: vec![rule], ..Rules::default() }), pattern());
        let (mut searcher, mut matches) = (engine.searcher(), 0);
        for _ in 0..300 {
            let pieces = ["a", "b", "c", "key", "KEY", "=", " ", "\n", "Ä", "aaaaaaaaaaaaaaaaaaaaaaaaa"];
            let text: String = (0..random.usize(..60)).map(|_| random.choice(pieces).unwrap()).collect();
            let expected: Vec<_> =
                bare.regex().unwrap().find_iter(&text).map(|found| found.range()).collect();
            let found: Vec<_> =
                searcher.search(text.as_bytes()).unwrap().into_iter().map(|hit| hit.span).collect();
            assert_eq!(found, expected, "{source} in {text:?}");
            matches += found.len();
        }
        assert!(matches > 0, "{source}");
    }
}

#[test]
fn no_two_rules_have_one_id() {
    let mut ids = std::collections::HashSet::new();
    for rule in Rules::built_in().unwrap().all {
        assert!(ids.insert(rule.id.clone()), "{}", rule.id);
    }
}
