//! The plan commit, which puts the spec on the branch before any work.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::branch::observe_branch;
use crate::lifecycle::PinnedSpec;
use crate::project::TicketView;
use crate::project::message::Message;
use crate::repo::{Checkout, Presence};
use crate::specs::find;
use crate::text;

/// Commits the spec on the branch, and takes it out of the checkout in which it was written.
pub fn commit_spec(view: &TicketView, spec: &PinnedSpec) -> Result<()> {
    let PinnedSpec { path, text, source } = spec;
    let worktree = view.claim()?.workspace.worktree.clone();
    let checkout = Checkout::new(&worktree);
    let is_ignored = checkout.git(["check-ignore", "--quiet", "--", path]).optional()?.is_some();
    if !is_ignored && view.repo.read_text(&view.tip()?, path)? != *text {
        find::write(view, &worktree, path, text)?;
        let title = format!("Plan {}: {}", view.id, view.in_tracker()?.title);
        commit_files(view, &[path], title)?;
        view.reporter.done(format!("Committed {path} on the branch"));
    }
    // Left where it was, it would be in the way of the landing.
    if let Some((dir, fingerprint)) = source.as_ref().filter(|(dir, _)| !is_ignored && *dir != worktree)
        && let origin = Checkout::new(dir)
        && origin.fingerprint(Path::new(path))? == *fingerprint
    {
        view.project.store.vouch_for_file(path)?;
        match origin.presence(path)? {
            None => {}
            Some(Presence::Untracked) => fs::remove_file(dir.join(path))?,
            Some(_) => origin
                .git_as_user(["restore", "--source=HEAD", "--staged", "--worktree", "--"])
                .arg(format!(":(literal){path}"))
                .without_hooks()
                .run()?,
        }
    }
    observe_branch(view)
}

/// Commits just these files of the worktree, which are git tf's own writing.
fn commit_files(view: &TicketView, paths: &[impl AsRef<Path>], title: String) -> Result<()> {
    let checkout = Checkout::new(&view.claim()?.workspace.worktree);
    let git = |args: &[&str]| {
        let git = checkout.git_as_user(args).args(["--pathspec-from-file=-", "--pathspec-file-nul"]);
        git.input_paths(paths).env("GIT_LITERAL_PATHSPECS", "1")
    };
    let message = Message::chore(title).compose(view)?.edited;
    git(&["add", "--force"]).run()?;
    let commit = git(&["commit", "--quiet", "--no-verify", "--allow-empty", "--only", "--message", &message])
        .without_hooks();
    if view.repo.signs_commits()? { view.repo.sign(commit.at_terminal()).map(drop) } else { commit.run() }
}

/// Asks whether to start from the spec's reference fork at `url`. With nobody to ask, the answer is no.
pub fn offer_fork(view: &TicketView, url: &str) -> Result<()> {
    let options = ["No".into(), "Yes: add its files that the branch lacks, as the first commit".into()];
    if view.reporter.choose(&format!("Start from {url}?"), &options, 0)? != Some(1) {
        view.reporter.done(format!("The spec's reference fork is not cloned: {url}"));
        return Ok(());
    }
    let scratch = tempfile::tempdir()?;
    let worktree = &view.claim()?.workspace.worktree;
    let clone =
        view.repo.git(["clone", "--quiet", "--depth=1", "--", url]).arg(scratch.path()).without_hooks();
    clone.at_terminal().run()?;
    let mut files = Checkout::new(scratch.path()).git(["ls-files", "-z"]).paths()?;
    files.retain(|file| {
        worktree.join(file).symlink_metadata().is_err() && !scratch.path().join(file).is_dir()
    });
    if !files.is_empty() {
        let mut prefix = std::ffi::OsString::from("--prefix=");
        prefix.push(worktree.join(""));
        Checkout::new(scratch.path())
            .git(["checkout-index", "-z", "--stdin"])
            .arg(prefix)
            .input_paths(&files)
            .run()?;
        let committed = commit_files(view, &files, format!("Start {} from {url}", view.id));
        if committed.is_err() {
            // Left there, they would not be taken at the next try.
            let remove =
                Checkout::new(worktree).git_as_user(["rm", "--quiet", "--force", "--ignore-unmatch"]);
            let remove = remove.args(["--pathspec-from-file=-", "--pathspec-file-nul"]);
            remove.input_paths(&files).env("GIT_LITERAL_PATHSPECS", "1").run()?;
        }
        committed?;
    }
    view.reporter.done(format!("Took {} from {url}", text::count(files.len(), "file")));
    Ok(())
}
