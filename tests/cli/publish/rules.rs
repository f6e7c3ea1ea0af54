//! Private patterns, and rules in gitleaks' format.

use super::token;
use crate::lab::Lab;

const PATTERNS: &str = ".ticket-flow-private-patterns";

#[test]
fn a_patterns_file_works_however_it_was_saved() {
    let lab = Lab::project();
    lab.commit_file("hosts", "first\nGreenhouse12.LAN\nFrau MÜLLER\n555-0199\n");
    let text =
        "\u{feff}greenhouse[[:digit:]]+\\.lan\r\n\r\n# (not a pattern\r\n  müller \r\n[0-9]{3}-[0-9]{4}";
    for saved in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        lab.write(PATTERNS, saved);
        assert_eq!(lab.places(""), [2, 3, 4].map(|line| format!("private-pattern hosts:{line}")));
    }
    lab.exits(1, "git tf publish check").says("on line 4 of").never_says("reenhouse").never_says("LLER");
    lab.write("../other", "^first$\n");
    assert_eq!(lab.places("--patterns ../other"), ["private-pattern hosts:1"]);
}

#[test]
fn a_bad_patterns_file_is_an_error_that_names_the_line() {
    let lab = Lab::with_remote("public");
    for (text, why) in [
        (&b"# hosts\nfine\n(open"[..], "unclosed group"),
        (b"\n\nx*", "matches the empty text"),
        (b"a\nb\nM\xfcller", "not UTF-8"),
    ] {
        lab.write(PATTERNS, text);
        lab.exits(4, "git tf publish check").says("line 3").says(why);
    }
    lab.commit_file("a", "a");
    lab.refuses("git push").says("line 3");
    lab.exits(4, "git tf publish check --patterns missing").says("cannot read missing");
}

#[test]
fn the_patterns_file_stays_out_of_commits_and_holds_in_every_worktree() {
    let lab = Lab::with_remote("public");
    lab.write(PATTERNS, "greenhouse\\.lan\n");
    assert_eq!(lab.out("git add -A; git status --porcelain"), "");
    lab.ok("git worktree add -q ../other; cd ../other; echo greenhouse.lan > hosts; git add hosts; git commit -qm Hosts");
    lab.refuses("git -C ../other push origin other").says("hosts:1");
    lab.ok(&format!("git add -f {PATTERNS}; git commit -qm Oops"));
    lab.refuses("git push").says("private-patterns-file");
}

#[test]
fn a_projects_own_rules_add_to_the_built_in_ones() {
    let lab = Lab::project();
    lab.write("base.toml", "[[rules]]\nid = 'keystore'\npath = '\\.jks$'\n");
    lab.write(
        ".gitleaks.toml",
        r#"
        [extend]
        path = "base.toml"
        [[rules]]
        id = "valve"
        regex = '''(valve)_{([a-z0-9]{8})}'''
        secretGroup = 2
        entropy = 2
        [[rules]]
        id = "pin"
        regex = '''\b\d{6}\b'''
        keywords = ["Gauge"]
        path = '\.ini$'
        "#,
    );
    lab.write("a.ini", format!("valve_{{aaaaaaaa}}\nvalve_{{k3j9x0qz}}\n123456\n{}\ngauge", token(1)));
    lab.write("no-keyword.ini", "654321");
    lab.write("wrong-path.txt", "gauge 654321");
    lab.write("app.jks", "x");
    lab.ok("git add -A; git commit -qm Files");
    assert_eq!(lab.places(""), ["github-pat a.ini:4", "keystore app.jks", "pin a.ini:3", "valve a.ini:2"]);
    lab.exits(1, "git tf publish check").says("3 rules and 0 allowlists from .gitleaks.toml");
}

#[test]
fn allowlists_excuse_just_what_they_name() {
    let lab = Lab::project();
    let excused = lab.commit_file("old", token(1));
    lab.write("fixtures/a", token(2));
    lab.write("src/same-blob", token(2));
    lab.write("docs/a", format!("demo {}\nreal {}\n", token(3), token(4)));
    lab.write("src/a", format!("demo {}\n{} # gitleaks:allow\n{}\n", token(5), token(6), token(7)));
    lab.ok("git add -A; git commit -qm Files");
    assert_eq!(lab.places("").len(), 8, "without a .gitleaks.toml, a comment excuses nothing");
    let rules = format!(
        r#"
        [allowlist]
        paths = ['^fixtures/']
        commits = ["{excused}"]
        stopwords = ["{}"]
        [[rules]]
        id = "github-pat"
        [[rules.allowlists]]
        condition = "AND"
        paths = ['^docs/']
        regexTarget = "line"
        regexes = ['^demo ']
        "#,
        &token(7)[10..20]
    );
    lab.write(".gitleaks.toml", rules);
    assert_eq!(
        lab.places(""),
        ["docs/a:2", "src/a:1", "src/same-blob:1"].map(|place| format!("github-pat {place}"))
    );

    lab.write(".gitleaks.toml", "[extend]\ndisabledRules = ['github-pat']\n[allowlist]\npaths = ['.']\n");
    lab.ok("git tf publish check");
    lab.write(PATTERNS, "real");
    assert_eq!(lab.places(""), ["private-pattern docs/a:2"]);
}

#[test]
fn a_bad_rules_file_is_an_error_that_names_the_cause() {
    let lab = Lab::project();
    for (text, why) in [
        ("[[rules]]\nid = 'a'\nregex = '(?<=x)y'\n", "line 3: bad regular expression"),
        ("[[rules]]\nid = \n", "line 2"),
        ("[[rules]]\nid = 'a'\n", "neither a regex nor a path"),
        ("[[rules]]\nid = 'a'\nregex = 'abc'\nsecretGroup = 1\n", "no such group"),
        ("[extend]\npath = '.gitleaks.toml'\n", "too deep"),
        ("[extend]\npath = 'gone.toml'\n", "gone.toml"),
    ] {
        lab.write(".gitleaks.toml", text);
        lab.exits(4, "git tf publish check").says(why).says("hint:");
    }
}

#[test]
fn a_private_pattern_that_could_not_match_as_typed_is_an_error() {
    let lab = Lab::project();
    for (line, why) in [
        (r"greenhouse\.lan # at home", "comment"),
        ("greenhouse\t#home", "comment"),
        ("greenhouse // at home", "comment"),
        (r#""greenhouse""#, "quotes"),
        ("“greenhouse”", "quotes"),
        ("/greenhouse/i", "slashes"),
        ("- greenhouse", "item of a list"),
        ("greenhouse,", "last sign"),
        ("greenhouse | shed", "spaces around |"),
        (r"greenhouse\\.lan", "for a dot"),
        ("greenhouse[:digit:]", "two pairs of brackets"),
        ("green\u{a0}house", "U+00A0"),
        ("\u{200b}greenhouse", "U+200B"),
        ("shed|green$house", "end of a line"),
        ("green^house", "start of a line"),
        (r"GREENHOUSE\bob", "inside a word"),
        (r"GREENHOUSE\nina", "control character"),
    ] {
        lab.write(PATTERNS, format!("# Hosts\n{line}\n"));
        lab.exits(4, "git tf publish check").says("line 2").says(why).never_says("house");
    }
}

#[test]
fn a_private_pattern_matches_each_way_to_write_the_same_text() {
    let lab = Lab::project();
    let lines =
        ["Müller", "Mu\u{308}ller", r#""M\u00fcller""#, r#""a\nshed""#, "me+farm@host", "issue #12", "$pump"];
    lab.commit_file("notes", lines.join("\n"));
    lab.write(PATTERNS, "Mu\u{308}ller\n\\<shed\\>\nme+farm@host\nissue #[0-9]+$\n^\\$pump\n");
    // The third line has the same name as the first, and a file is listed once for each.
    assert_eq!(lab.places(""), [1, 2, 4, 5, 6, 7].map(|line| format!("private-pattern notes:{line}")));
    lab.ok("git switch -q --orphan escaped; git branch -qD main");
    lab.commit_file("notes", lines[2]);
    assert_eq!(lab.places(""), ["private-pattern notes:1"]);
}

#[test]
fn a_rules_file_is_told_what_in_it_has_no_effect() {
    let lab = Lab::with_remote("public");
    let rules = r#"
        title = "Ours"
        [extend]
        useDefault = true
        disabledRules = ["no-such-rule", "jwt"]
        [[rules]]
        id = "valve"
        regex = 'valve_\d{8}'
        [[rules.required]]
        id = "jwt"
        "#;
    lab.commit_file(".gitleaks.toml", rules);
    lab.write(".gitleaksignore", "");
    for command in ["git tf publish check", "git tf publish", "git tf publish check --json"] {
        let ran = lab.ok(command);
        ran.says("useDefault").says("no-such-rule").says("`required`").says(".gitleaksignore");
        ran.never_says("title").never_says("jwt");
    }
    lab.ok("git push").never_says("useDefault");

    lab.commit_file(".gitleaks.toml", "[[rule]]\nid = 'valve'\n[allowlist]\npath = ['^docs/']\n");
    lab.ok("git push").says(r#"the key "rule" in .gitleaks.toml"#).says(r#"the key "path""#);
}

#[test]
fn a_lockfiles_checksums_are_no_secrets_but_its_tokens_are() {
    let lab = Lab::project();
    let checksum = lab.out("git rev-parse HEAD");
    let pods = format!("  AppAuth: {checksum}\n  JSONWebToken: {checksum}\n  Datadog: {checksum}\n");
    lab.commit_file("ios/Podfile.lock", &pods);
    lab.ok("git tf publish check");

    let resolved = format!("resolved \"https://host/a.tgz?token={}\"\n{}\n", &token(1)[4..], token(2));
    lab.commit_file("yarn.lock", resolved);
    lab.commit_file("settings.yml", &pods);
    assert_eq!(
        lab.places(""),
        ["generic-api-key settings.yml:1", "generic-api-key yarn.lock:1", "github-pat yarn.lock:2"]
    );
}

#[test]
fn a_key_in_a_notebook_stops_a_push_and_can_be_waived_in_its_line() {
    let lab = Lab::with_remote("public");
    let cell = format!("import os\nos.environ[\"WEATHER_API_KEY\"] = \"{}\"\n", &token(1)[4..]);
    let notebook = serde_json::json!({ "cells": [{ "source": [cell] }] });
    lab.commit_file("rain.ipynb", format!("{notebook:#}"));
    lab.refuses("git push").says("rain.ipynb:5");

    lab.ok("git reset -q --hard origin/main");
    lab.write(".gitleaks.toml", "");
    lab.commit_file("rain.py", format!("{} # gitleaks:allow\n", serde_json::json!(cell)));
    lab.ok("git tf publish check");
}
