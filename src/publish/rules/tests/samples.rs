//! Sample secrets. They are put together at run time, so that this file passes the scan.

use crate::publish::rules::set::Rules;
use crate::publish::search::Engine;

pub fn engine() -> Engine {
    Engine::new(Rules::built_in().unwrap())
}

/// Fills `{a36}` with 36 letters and digits; `u` is upper case, `l` lower, `h` hex and `d` digits. `{}` is dropped.
pub fn filled(template: &str) -> String {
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

/// A text for each rule outside the tables of providers, and for the best-known ones in them.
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
        ("private-key-body", "String key = \"MIIEvQIBADANBgkqhkiG9w0BAQEF{}AASC{a200}\";"),
        ("private-key-body", "key: MIIEpAIBAAKC{a52}\n  {a64}"),
        (
            "private-key-body",
            "12:36:01 -----BEGIN EC PRIVATE KEY-----\n12:36:01 MHcCAQEEI{a55}\n12:36:01 {a64}",
        ),
        ("private-key-body", "MIGkAgEBBD{a200}"),
        (
            "private-key-body",
            "b3BlbnNzaC1rZXktdjEAAAAA{}BG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\n{a70}\n{a70}",
        ),
        ("private-key-body", "MC4CAQAwBQYDK2VwBCIEI{a43}"),
        ("json-web-key", r#"{"kty": "EC", "crv": "P-256", "x": "{a43}", "y": "{a43}", "d": "{a43}"}"#),
        ("json-web-key", "{\n  \"kty\": \"oct\",\n  \"k\": \"{a43}\"\n}"),
        ("json-web-key-sorted", r#"{"crv":"Ed25519","d":"{a43}","kty":"OKP","x":"{a43}"}"#),
        ("github-app-token", "ghs_{d7}_eyJ{a33}.eyJ{a200}.{a86}"),
        ("password-in-url", "smtps://drip@mail.internal:{a14}@smtp.internal:465"),
        ("generic-sql-password", "CREATE USER drip IDENTIFIED BY {a11}4;"),
        ("generic-command-password", "$p = ConvertTo-SecureString '{a16}' -AsPlainText -Force"),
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
        ("firebase-server-key", "AAAA{a7}:APA91b{a134}"),
        ("azure-api-key", "'{a52}JQQJ99{a26}'"),
        (
            "azure-signed-url",
            "https://a.blob.core.windows.net/b?sp=r&se=2031-01-01T00:00:00Z&sr=b&sig={a43}%3D",
        ),
        ("new-relic-license-key", "{h36}NRAL"),
        ("maxmind-license-key", "{a6}_{a29}_mmk"),
        ("deepl-api-key", "Translator('{h8}-{h4}-{h4}-{h4}-{h12}:fx')"),
        ("discord-bot-token", "client.run('M{a25}.G{a5}.{a38}')"),
        ("microsoft-teams-webhook", "/IncomingWebhook/{h32}/{h8}-{h4}-{h4}-{h4}-{h12}"),
        ("zapier-webhook-url", "https://hooks.zapier.com/hooks/catch/{d7}/{l7}/"),
        ("mailchimp-api-key", "Mailchimp('{h32}-us14')"),
        ("generic-prefixed-token", "Client('drip_live_{a32}')"),
        ("generic-token-in-url", "git clone https://{h40}@github.com/o/r"),
        ("generic-command-password", "curl -s -u drip:{a16} https://host/"),
        ("generic-command-password", "mysql -h db -u drip -p{a16} drip"),
        ("generic-login-password", "get(url, auth=('drip', '{a16}'))"),
        ("generic-sql-password", "CREATE USER drip IDENTIFIED BY '{a11}4';"),
        ("azure-devops-token", "{a76}AZDO{a4}"),
        ("slack-webhook-url", "https://hooks.slack.com/triggers/T{u10}/{d13}/{h32}"),
        ("github-pat", "ghp_{a13}1234{}56789{a14}"),
        ("generic-api-key", "password = 'Plumtree{}123456789!'"),
        ("generic-api-key", "{'Authorization': 'Key {a32}'}"),
        ("generic-nearby-key", "The token for staging is {a31}4."),
        ("generic-nearby-key", "vonage.connect(region, '{a31}4')"),
        ("generic-nearby-key", "PUSHOVER_APP={l29}4"),
        ("generic-secret-key", "connect('sk-{a40}')"),
        ("generic-webhook-url", "https://chat.internal/hooks/{l26}"),
        ("generic-key-in-path", "https://mainnet.infura.io/v3/{h32}"),
        ("generic-client-key", "RainClient('4{a30}7')"),
        ("generic-key-as-user", "curl https://host/ -u {a32}:"),
        (
            "wallet-recovery-phrase",
            "MNEMONIC={}'plum fog whisk barn jump video quick oxygen drip cable zone myth'",
        ),
        ("vault-approle-secret-id", "secret_id={h8}-{h4}-{h4}-{h4}-{h12}"),
        ("telegram-api-hash", "api_hash = '{h32}'"),
        ("password-in-url", "https://drip:{a24}@example.com/"),
        ("password-hash", "root:$6${a16}${a86}:19000:0:::"),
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

pub fn rules_matching(engine: &Engine, text: &str) -> Vec<String> {
    let hits = engine.searcher().search(text.as_bytes()).unwrap();
    hits.iter().map(|hit| engine.rules.all[hit.secret.rule].id.clone()).collect()
}
