//! Secrets in base64, in archives and in Git LFS, and files that the scan cannot read.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{offered_id, token};
use crate::lab::Lab;

const XZ: &[u8] = b"\xfd7zXZ\0\0\x04\xe6\xd6\xb4\x46\x02\0\x21\x01";

/// Gives the path at which Git LFS keeps the file.
fn commit_lfs_pointer(lab: &Lab, path: &str, size: usize) -> String {
    let oid = "5a".repeat(32);
    lab.commit_file(
        path,
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n"),
    );
    format!("objects/5a/5a/{oid}")
}

#[test]
fn a_token_in_a_kubernetes_secret_or_a_docker_config_is_refused() {
    let lab = Lab::with_remote("public");
    let [first, second, third] =
        [token(1), format!("dev:{}", token(2)), token(3)].map(|plain| BASE64_STANDARD.encode(plain));
    lab.commit_file("map.yaml", format!("greeting: {}\n", BASE64_STANDARD.encode("Good morning to all")));
    lab.ok("git push -q");
    let config = BASE64_STANDARD.encode(format!(r#"{{"auths":{{"ghcr.io":{{"auth":"{second}"}}}}}}"#));
    lab.commit_file("secret.yaml", format!("data:\n  github: {first}\n  .dockerconfigjson: {config}\n"));
    lab.ok(&format!("git commit -q --allow-empty -m 'Use {third}'"));
    let refusal = lab.refuses("git push");
    refusal
        .says("secret.yaml:2 (base64)")
        .says("secret.yaml:3 (base64)")
        .says("line 1 of the message (base64)");
    refusal.never_says(&first).never_says(&token(1));
}

#[test]
fn base64_that_a_delta_adds_or_keeps_is_found() {
    let lab = Lab::project();
    let mut lines: Vec<_> =
        (0..100).map(|line| format!("line {line} of a file that changes little")).collect();
    for version in 0..24 {
        // One version has the base64 in short parts, and the next joins them.
        let encoded = BASE64_STANDARD.encode(token(version / 3));
        let parts: Vec<_> = encoded.as_bytes().chunks(14).map(String::from_utf8_lossy).collect();
        lines[version as usize / 3 * 11] = match version % 3 {
            0 => parts.join(" "),
            1 => encoded.clone(),
            _ => "gone ".repeat(20),
        };
        lab.write(&format!("../versions/{version:02}"), lines.join("\n"));
    }
    lab.ok("for version in ../versions/*; do cp $version file; git add file; git commit -qm Next; done");
    let loose = lab.findings("");
    assert_eq!(loose.len(), 8);
    lab.ok("git repack -adfq");
    assert_eq!(lab.findings(""), loose);
}

#[test]
fn a_token_in_an_archive_is_refused_with_its_member() {
    for format in ["tar", "tgz", "zip"] {
        let lab = Lab::with_remote("public");
        let pack = format!(
            "git archive -o backup.{format} $(git write-tree); git reset -q; git add backup.*; git commit -qm Backup"
        );
        lab.ok(&format!("{pack}; git push -q"));
        lab.write("conf/deploy.sh", format!("{}login {}\n", "# settings\n".repeat(50), token(1)));
        lab.ok(&format!("git add conf; {pack}"));
        lab.refuses("git push")
            .says("1 finding")
            .says(&format!("backup.{format}!conf/deploy.sh:51 in commit"));
        assert_eq!(lab.findings("")[0]["places"][0]["member"], "conf/deploy.sh");
        lab.write(".gitleaks.toml", "[[allowlists]]\npaths = ['/conf/']\n");
        lab.ok("git push -q");
    }
}

#[test]
fn a_file_that_cannot_be_read_stops_the_push_until_it_is_allowed() {
    let lab = Lab::with_remote("public");
    let commit = lab.commit_file("dump.xz", XZ);
    let refusal = lab.refuses("git push");
    refusal.says("not all of this push could be scanned").says("dump.xz in commit").says("xz data");
    let id = offered_id(&refusal);
    lab.exits(1, "git tf publish check").says("1 file could not be read").says(id).never_says("No findings");
    let report = lab.json("git tf publish check --json || true");
    let gap = json!({"reason": "unread", "id": id, "path": "dump.xz", "commit": commit, "why": "unsupported", "format": "xz"});
    assert_eq!((&report["complete"], &report["gaps"]), (&json!(false), &json!([gap])));

    lab.ok(&format!("git tf publish allow {id}; git push -q"));
    lab.ok("git tf publish check").says("Not read, and allowed earlier: 1 file").never_says("No findings");
    lab.ok(&format!(
        "git tf publish allow --revoke {id}; git mv dump.xz moved.xz; git commit -qm Move; git push -q"
    ));
    lab.commit_file("moved.xz", [XZ, b"more"].concat());
    lab.refuses("git push").says("moved.xz");
    lab.write(".gitleaks.toml", "[[allowlists]]\npaths = ['\\.xz$']\n");
    lab.ok("git push -q");
}

#[test]
fn an_encrypted_zip_file_is_a_gap() {
    let lab = Lab::project();
    lab.ok("git archive -o ../plain.zip HEAD README");
    let mut zip = std::fs::read(lab.root.join("plain.zip")).unwrap();
    let directory = zip.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    // The lowest bit of the member's flags.
    zip[directory + 8] |= 1;
    lab.commit_file("keys.zip", zip);
    lab.exits(1, "git tf publish check").says("keys.zip").says("encrypted");
}

#[test]
fn what_an_lfs_pointer_names_is_scanned_or_reported_missing() {
    let lab = Lab::with_remote("public");
    let contents = format!("\n{}\n", token(1));
    let object = commit_lfs_pointer(&lab, "dump.sql", contents.len());
    lab.refuses("git push").says("Git LFS has no copy").says("git lfs fetch --all");
    lab.write(&format!(".git/lfs/{object}"), &contents);
    lab.refuses("git push").says("dump.sql:2").says("github-pat");
    lab.write(&format!("../store/{object}"), ".".repeat(contents.len()));
    lab.ok("git config lfs.storage \"$LAB/store\"; git push -q");
}

#[test]
#[ignore = "needs git-lfs in TEST_HOOK_MANAGERS"]
fn git_lfs_uploads_no_file_with_a_token() {
    let lab = Lab::project();
    let managers = std::path::PathBuf::from(std::env::var_os("TEST_HOOK_MANAGERS").unwrap());
    lab.install("git-lfs", &managers.join("bin/git-lfs"));
    lab.ok("git init -q --bare ../remote.git; git remote add origin \"file://$LAB/remote.git\"
        git lfs install --local; git lfs track '*.gz'; git add -A; git commit -qm Track; git push -qu origin main");
    let lab = lab.initialized();
    let uploads = || lab.out("find ../remote.git -path '*/lfs/objects/*' -type f | wc -l");
    let commit =
        |text: &str| lab.ok(&format!("echo {text} | gzip > dump.gz; git add dump.gz; git commit -qm Dump"));
    commit("harmless");
    lab.ok("git config ticket-flow.visibility public; git push -q");
    assert_eq!(uploads(), "1");
    commit(&token(1));
    lab.refuses("git push").says("dump.gz:1").says("github-pat");
    assert_eq!(uploads(), "1");
}
