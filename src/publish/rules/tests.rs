//! A sample for each built-in rule. They are put together at run time, so that this file passes the scan.

use super::anchor::Anchor;
use super::*;
use crate::publish::search::Engine;

pub fn engine() -> Engine {
    Engine::new(Rules::built_in().unwrap())
}

/// Fills `{a36}` with 36 letters and digits; `u` is upper case, `l` lower, `h` hex and `d` digits. `{}` is dropped.
fn filled(template: &str) -> String {
    let mut random = fastrand::Rng::with_seed(template.len() as u64);
    let fill = |blank: &regex::Captures| -> String {
        let mut next = || match &blank[1] {
            "a" => random.alphanumeric(),
            "u" => random.digit(36).to_ascii_uppercase(),
            "l" => random.digit(36),
            "h" => random.digit(16),
            _ => random.digit(10),
        };
        (0..blank[2].parse().unwrap()).map(|_| next()).collect()
    };
    regex::Regex::new(r"\{([aulhd])(\d+)\}").unwrap().replace_all(template, fill).replace("{}", "")
}

pub fn samples() -> Vec<(&'static str, String)> {
    let templates = [
        ("aws-access-token", "id = AKIA{u16}"),
        ("aws-secret-access-key", "aws_secret_access_key = {a40}"),
        ("gcp-api-key", "?key=AIza{a35}&q"),
        ("gcp-oauth-client-secret", "GOCSPX-{a28}"),
        ("azure-storage-key", "AccountName=x;AccountKey={a86}==;"),
        ("azure-ad-client-secret", "'{a3}8Q~{a34}'"),
        ("digitalocean-pat", "dop_v1_{h64}"),
        ("vault-service-token", "hvs.{a95}"),
        ("hashicorp-tf-api-token", "{a14}.atlasv1.{a67}"),
        ("databricks-api-token", "dapi{h32}"),
        ("tailscale-key", "tskey-auth-{a12}-{a32}"),
        ("github-pat", "GITHUB_TOKEN=ghp_{a36}"),
        ("github-fine-grained-pat", "github_pat_{a22}_{a59}"),
        ("github-oauth", "gho_{a36}"),
        ("github-app-token", "ghs_{a36}"),
        ("gitlab-pat", "glpat-{a20}"),
        ("atlassian-api-token", "ATATT3{a177}={u8}"),
        ("npm-access-token", "//registry.invalid/:_authToken=npm_{a36}"),
        ("pypi-upload-token", "pypi-AgEIcHlwaS5vcmc{a120}"),
        ("rubygems-api-token", "rubygems_{h48}"),
        ("crates-io-token", "token = \"cio{a32}\""),
        ("nuget-api-key", "oy2{l43}"),
        ("docker-hub-token", "dckr_pat_{a27}"),
        ("anthropic-api-key", "sk-ant-api03-{a93}AA"),
        ("openai-api-key", "sk-proj-{a74}T3BlbkFJ{a74}"),
        ("openai-api-key", "sk-{a20}T3BlbkFJ{a20}"),
        ("openrouter-api-key", "sk-or-v1-{h64}"),
        ("huggingface-access-token", "hf_{a34}"),
        ("groq-api-key", "gsk_{a52}"),
        ("xai-api-key", "xai-{a80}"),
        ("perplexity-api-key", "pplx-{a48}"),
        ("replicate-api-token", "r8_{a37}"),
        ("stripe-access-token", "sk_live_{a24}"),
        ("stripe-webhook-secret", "whsec_{a32}"),
        ("square-access-token", "sq0atp-{a22}"),
        ("shopify-access-token", "shpat_{h32}"),
        ("slack-bot-token", "xoxb-{d12}-{d13}-{a24}"),
        ("slack-app-token", "xapp-1-A{u10}-{d13}-{h64}"),
        ("slack-webhook-url", "https://hooks.slack.com/services/T{u10}/B{u10}/{a24}"),
        ("discord-webhook-url", "https://discord.com/api/webhooks/{d18}/{a68}"),
        ("telegram-bot-api-token", "/bot{d10}:AA{a33}/getMe"),
        ("sendgrid-api-token", "SG.{a22}.{a43}"),
        (
            "private-key",
            "-----BEGIN OPENSSH PRIVATE KEY-----\r\n{a70}\r\n{a70}\r\n-----END OPENSSH PRIVATE KEY-----",
        ),
        (
            "private-key",
            r#""private_key": "-----BEGIN PRIVATE KEY-----\n{a64}\n{a64}\n-----END PRIVATE KEY-----\n""#,
        ),
        (
            "private-key",
            "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{h32}\n\n{a64}\n-",
        ),
        ("putty-private-key", "Private-Lines: 1\n{a48}"),
        ("age-secret-key", "AGE-SECRET-KEY-1{u58}"),
        ("password-in-url", "postgres://drip:{a14}@db.internal:5432/drip"),
        ("password-in-url", "redis://:{a20}@cache/0"),
        ("home-folder", "cd /Users/{}mhoffmann/src"),
        ("home-folder", "\"/home/{}k.tanaka/.cache\""),
        ("generic-api-key", "\"clientSecret\": \"{a20}7\","),
        ("generic-api-key", "db_password: {a15}4"),
        ("generic-api-key", "password: {a15}4 # prod"),
        ("generic-api-key", "db_pass = '{a15}4'"),
        ("generic-short-password", "password: q{a8}4 # prod"),
        ("generic-short-password", "\"dbPassword\": \"q{a6}4\","),
        ("jwt", "Bearer eyJ{a30}.eyJ{a60}.{a43}"),
        ("generic-connection-password", "\"Server=db;User Id=sa;Password={a11}4;Encrypt=true\""),
        ("generic-connection-password", "'Driver=x; Uid=sa; Pwd={a9}4!'"),
        ("generic-xml-password", "<password>{a11}4</password>"),
        ("generic-netrc-password", "machine api.internal login drip password {a11}4"),
        ("generic-netrc-password", "machine cache\n  login drip\n  password {a11}4"),
        ("generic-environment-secret", "DB_PASS={}plumtreewhisker"),
        ("generic-environment-secret", "export DB_PASSWORD={}plumtreewhisker"),
    ];
    templates.into_iter().map(|(rule, template)| (rule, filled(template))).collect()
}

fn rules_matching(engine: &Engine, text: &str) -> Vec<String> {
    let hits = engine.searcher().search(text.as_bytes()).unwrap();
    hits.iter().map(|hit| engine.rules.all[hit.secret.rule].id.clone()).collect()
}

#[test]
fn each_rule_alone_finds_its_sample() {
    let (engine, samples) = (engine(), samples());
    for (rule, sample) in &samples {
        for text in [sample.clone(), format!("one\n  {sample}\ntwo\n")] {
            assert_eq!(rules_matching(&engine, &text), [*rule], "{text}");
        }
    }
    for rule in &engine.rules.all {
        assert!(samples.iter().any(|(id, _)| *id == rule.id), "{} has no sample", rule.id);
    }
}

/// Otherwise a rule would miss matches that lack its keywords, and be slow where they are common.
#[test]
fn each_rule_is_anchored_at_its_keywords() {
    for rule in Rules::built_in().unwrap().all {
        let pattern = rule.pattern.unwrap().parse().unwrap();
        assert!(Anchor::at(&pattern, &rule.keywords).is_some(), "{}", rule.id);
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
        let pattern = || Pattern::new(source, dialect::Dialect::Go);
        let keywords = anchor::keywords(&pattern().parse().unwrap());
        let rule = Rule { pattern: Some(pattern()), keywords, ..Rule::default() };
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
