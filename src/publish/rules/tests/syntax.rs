//! A value under a telling name, in the syntax of many languages. `§` stands for the value.

use super::samples::{engine, filled};

const FORMS: &[&str] = &[
    // Typed assignments
    r#"api_key: str = "§""#,
    r#"api_key: Optional[str] = '§'"#,
    r#"token: str | None = "§""#,
    r#"password: SecretStr = SecretStr("§")"#,
    r#"const apiKey: string = "§";"#,
    "private readonly secret?: string = `§`;",
    r#"const API_KEY: &str = "§";"#,
    r##"static TOKEN: &'static str = r#"§"#;"##,
    r#"let token = String::from("§");"#,
    r#"var apiKey string = "§""#,
    r#"jwtSecret := []byte("§")"#,
    r#"val token: String? = "§""#,
    r#"Dim apiKey As String = "§""#,
    r#"char api_key[] = "§";"#,
    r#"NSString *const kApiKey = @"§";"#,
    r#"#define API_KEY "§""#,
    r#"api_key <- "§""#,
    "const accessToken =\n    '§';",
    "secret = \"\"\"§\"\"\"",
    // Subscripts, calls and defaults
    r#"os.environ["SERVICE_API_KEY"] = "§""#,
    "$config['db']['password'] = '§';",
    "config[:secret] ||= '§'",
    r#"key = os.getenv("API_KEY", "§")"#,
    r#"env("SECRET_KEY", default="§")"#,
    "getenv(\n    \"API_KEY\",\n    \"§\",\n)",
    r#"const key = process.env.API_KEY || "§";"#,
    r#"const key = process.env.API_KEY ?? '§';"#,
    r#"os.environ.get("TOKEN") or "§""#,
    r#"env::var("TOKEN").unwrap_or("§".into())"#,
    "define('DB_PASSWORD', '§');",
    r#"client.setApiKey("§");"#,
    r#"curl_easy_setopt(curl, CURLOPT_PASSWORD, "§");"#,
    r#"env.put(Context.SECURITY_CREDENTIALS, "§");"#,
    r#"def connect(host, password="§"):"#,
    r#"if token == "§":"#,
    "API_TOKEN ?= §",
    "TOKEN=${TOKEN:-§}",
    "password: ${DB_PASSWORD:§}",
    "variable \"api_key\" {\n  default = \"§\"\n}",
    r#"buildConfigField "String", "API_KEY", '"§"'"#,
    // Headers, URLs and commands
    r#"curl -H "Authorization: Bearer §" https://host/"#,
    "Authorization: SSWS §",
    r#"headers = {"Authorization": "Token §"}"#,
    r#"req.Header.Set("X-Api-Key", "§")"#,
    "curl -H 'X-Auth-Token: §' https://host/",
    "https://host/v1/rain?city=Oslo&apikey=§&units=metric",
    "deploy --token § --yes",
    "deploy --license-key=§ --yes",
    "ENV API_KEY §",
    "//registry.invalid/:_auth=§",
    // Names and values in pairs
    r#"<add key="ApiKey" value="§" />"#,
    r#"<string name="maps_key">§</string>"#,
    "<property name=\"password\">\n  <value>§</value>",
    "<name>db.password</name>\r\n<value>§</value>",
    "<key>API_KEY</key>\n\t<string>§</string>",
    "<accessToken>§</accessToken>",
    "<password><![CDATA[§]]></password>",
    "- name: DB_PASSWORD\n  value: §",
    "- name: \"DB_PASSWORD\"\r\n  value: \"§\"",
    r#"{"name": "API_TOKEN", "value": "§"}"#,
    "{\n  \"key\": \"apiToken\",\n  \"value\": \"§\"\n}",
    "\"adminPassword\": {\n  \"value\": \"§\"\n}",
    "secret: >-\n  §",
    // Other names, and prose
    r#"ACCESS_KEY = "§""#,
    "WEATHER_KEY=§",
    r#""mapsKeyProd": "§""#,
    "key = '§'",
    "psk=§",
    "DB_PSWD=§",
    "ado_pat = '§'",
    "spring.datasource.password=§",
    "**API key**: `§`",
    "The token is §.",
];

/// As a JSON string holds it, with `/` and `=` escaped as PHP and Gson do.
fn escaped(text: &str) -> String {
    serde_json::to_string(text).unwrap().replace('/', r"\/").replace('=', r"\u003d")
}

#[test]
fn each_form_gives_just_its_value_also_within_json() {
    let engine = engine();
    let mut missed = Vec::new();
    for value in ["{a32}", "{h40}", "{h8}-{h4}-{h4}-{h4}-{h12}", "{a20}+{a9}/{a12}="].map(filled) {
        for form in FORMS {
            let plain = form.replace('§', &value);
            let in_json = escaped(&plain);
            for (text, levels) in [(escaped(&in_json), 2), (in_json, 1), (plain, 0)] {
                let mut expected = value.clone();
                for _ in 0..levels {
                    expected = escaped(&expected).trim_matches('"').into();
                }
                let text = format!("first line\n{text}\nlast line\n");
                let hits = engine.searcher().search(text.as_bytes()).unwrap();
                if hits.is_empty() || hits.iter().any(|hit| text[hit.span.clone()] != expected) {
                    missed.push(text);
                }
            }
        }
    }
    assert!(missed.is_empty(), "{}", missed.concat().replace("first line\n", "").replace("last line\n", ""));
}

#[test]
fn no_form_takes_a_placeholder_or_a_variable_for_a_secret() {
    let engine = engine();
    for value in [
        "your-api-key-goes-here",
        "${SERVICE_API_KEY_2}",
        "settings.service2.credential",
        "<key2-from-console>",
    ] {
        for text in FORMS.iter().map(|form| form.replace('§', value)) {
            assert!(engine.searcher().search(text.as_bytes()).unwrap().is_empty(), "{text}");
        }
    }
}

#[test]
fn a_password_that_a_person_chose_is_found_where_it_is_a_setting() {
    let engine = engine();
    for form in ["password: str = '§'", "getenv('DB_PASSWORD', '§')", "- name: DB_PASS\n  value: §"] {
        for value in ["Plumtree{}2031", "plum{}tree7!", "Plum-{}tree-2031!"].map(filled) {
            let text = form.replace('§', &value);
            let hits = engine.searcher().search(text.as_bytes()).unwrap();
            assert_eq!(hits.first().map(|hit| &text[hit.span.clone()]), Some(value.as_str()), "{text}");
        }
    }
}

#[test]
fn a_key_of_any_signs_is_found_in_quotes() {
    let text = filled("SECRET_KEY = 'django-insecure-{l6}({l9}$*{l8})#{l7}&^{l12}'");
    assert_eq!(engine().searcher().search(text.as_bytes()).unwrap().len(), 1);
}

#[test]
fn colours_percent_signs_and_entities_hide_nothing() {
    let engine = engine();
    for (before, secret, after) in [
        ("created \x1b[1;93m", "sk-ant-api03-{a93}AA", "\x1b[0m"),
        (r#""text": "created \u001b[93m"#, "npm_{a36}", r#"\u001b[0m\n""#),
        ("\x1b[34m\"token\"\x1b[0m: \x1b[32m\"", "{a32}", "\"\x1b[0m"),
        ("\x1b[01;31m\x1b[KTOKEN\x1b[m\x1b[K=", "{a32}", ""),
        ("\x1b[1mAPI_TOKEN:\x1b(B\x1b[m ", "{a32}", ""),
        ("next=%2Frain%3Fapi_key%3D", "{a32}", "%26units%3Dmetric"),
        ("header=Bearer%20", "npm_{a36}", ""),
        ("<body>{&quot;password&quot;:&quot;", "{a20}", "&quot;}</body>"),
    ] {
        let secret = filled(secret);
        let text = format!("{before}{secret}{after}");
        let hits = engine.searcher().search(text.as_bytes()).unwrap();
        let alone = engine.searcher().search(format!("token={secret}").as_bytes()).unwrap();
        assert!(!hits.is_empty() && hits.iter().all(|hit| hit.secret.id == alone[0].secret.id), "{text}");
        assert!(text[hits[0].span.clone()].ends_with(&secret), "{text}");
    }
}
