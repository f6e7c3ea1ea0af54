//! The habits of teams: squashes, rebases, several clones and pull requests. Every agent here is a script.

mod clones;
mod gitea;
mod github;
mod landing;
mod replay;
mod rewriting;
mod week;

use crate::lab::{CLAIM, Lab};

/// Does any ticket whose check is `test -f` and its id.
const WORK: &str = "echo $CALL >> $GIT_TF_TICKET";

/// A project with a bare `origin`, and the ticket drip-1.
fn with_origin() -> Lab {
    let lab = Lab::project().initialized();
    lab.agent(&format!("{WORK}; {CLAIM}"));
    lab.ok("git init -q --bare ../origin.git; git remote add origin $LAB/origin.git
        git config ticket-flow.visibility private; git push -qu origin main
        git tf new 'Skip rain' --check 'test -f drip-1'");
    lab
}

/// Runs `script` in a teammate's clone of `origin`, and pushes what it changes.
fn teammate(lab: &Lab, script: &str) {
    lab.ok(&format!(
        "url=$(git remote get-url origin); cd ..; rm -rf teammate; git clone -q $url teammate; cd teammate
        git config user.email teammate@example.invalid
        {script}; git add -A; git diff --cached --quiet || git commit -qm 'chore: do other work'; git push -q"
    ));
}

fn team_tools() -> String {
    std::env::var("TEST_TEAM")
        .expect("TEST_TEAM names a folder with gitea, tea and commitlint; .ci/run installs one")
}
