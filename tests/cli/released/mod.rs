//! What release 0.1.0 stored and installed, with today's binary. `tests/fixtures/release-0.1/README.md`
//! says what state each ticket is in.

mod carrying_on;
mod hooks;
mod opening;

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::SystemTime;

use crate::lab::Lab;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/release-0.1");

/// Does any ticket of the fixture, in any role.
const AGENT: &str = r#"cat > /dev/null
case $GIT_TF_ROLE in
implement | execute)
    echo more >> $GIT_TF_TICKET
    echo '{"status": "complete", "document": "Done.", "criteria": [{"id": "AC1", "check": "test -f '$GIT_TF_TICKET'"}]}';;
*) echo '{"approve": true, "document": "Notes."}';;
esac"#;

/// A file of the fixture, with its placeholders filled in.
fn fixture(lab: &Lab, name: &str) -> String {
    let root = lab.root.to_str().unwrap();
    // The release stored a person's consent to publish under this hash of the remote's URL.
    let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha256);
    hasher.update(format!("unlanded-ticket\0{root}/forge/octo/demo.git").as_bytes());
    let remote_id = hasher.try_finalize().unwrap().to_hex_with_len(12).to_string();
    let text = fs::read_to_string(format!("{FIXTURE}/{name}")).unwrap();
    text.replace("@LAB@", root).replace("@REMOTE_ID@", &remote_id)
}

fn released_project() -> Lab {
    let lab = Lab::folder("drip");
    restore(&lab);
    lab
}

/// Fills an empty lab. It runs neither `git tf` nor a hook, so the test's first command meets the release's files.
fn restore(lab: &Lab) {
    lab.write("../tmp/history", fixture(lab, "history.fast-export"));
    lab.ok("git init -q; git init -q --bare ../forge/octo/demo.git
        for repo in .git ../forge/octo/demo.git; do
            git -C $repo fast-import --quiet --force < ../tmp/history; git -C $repo update-ref -d refs/import
        done");

    let files = format!("\n{}", fixture(lab, "files.txt"));
    for entry in files.strip_suffix('\n').unwrap().split("\n==> ").skip(1) {
        let (header, content) = entry.split_once(" <==\n").unwrap();
        let executable = header.strip_suffix(" (executable)");
        let path = executable.unwrap_or(header);
        lab.write(&format!("../{path}"), content);
        if executable.is_some() {
            fs::set_permissions(lab.root.join(path), Permissions::from_mode(0o755)).unwrap();
        }
    }
    lab.ok("for checkout in . ../drip.worktrees/*; do git -C $checkout read-tree --reset -u HEAD; done");

    let store = rusqlite::Connection::open(lab.repo.join(".git/tf/tf.sqlite")).unwrap();
    store.execute_batch(&fixture(lab, "store.sql")).unwrap();
    // The release wrote this last. Were it older than the config, the hooks would have themselves reinstalled.
    File::open(lab.repo.join(".git/tf/hooks.state")).unwrap().set_modified(SystemTime::now()).unwrap();
    lab.script("../bin/agent", AGENT);
}
