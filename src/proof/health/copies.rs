//! Finding the files of the user's checkout that trunk lacks and its tests need, by trying copies of them.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::report::Cause;
use crate::error::Hint;
use crate::exec::{LocalFiles, Reuse, Task};
use crate::proof::result::CommandResult;
use crate::proof::session::{Opened, Session};
use crate::proof::verifier::Verifier;
use crate::repo::local_files::INCLUDE_FILE;
use crate::repo::{Change, Checkout, Key, Oid, Presence, disposable};
use crate::text;

/// After this long no further run starts, and what is known by then is reported.
pub const TIME_LIMIT: Duration = Duration::from_secs(300);
/// A larger file or folder is not tried.
const MOST_BYTES: u64 = 200 << 20;

pub fn needed_to_pass(verifier: Verifier, trunk: &Oid, user_checkout: &Path) -> Result<Vec<Cause>> {
    let needed = fewest_that_help(verifier, trunk, user_checkout, &CommandResult::passed)?;
    Ok(causes(user_checkout, &needed, "it passes"))
}

pub fn needed_to_skip_less(
    verifier: Verifier,
    trunk: &Oid,
    user_checkout: &Path,
    pass: &CommandResult,
) -> Result<Vec<Cause>> {
    let skipped = |result: &CommandResult| result.ran.tests.map_or(u32::MAX, |counts| counts.skipped);
    let skips_less = |result: &CommandResult| skipped(result) < skipped(pass);
    let needed = fewest_that_help(verifier, trunk, user_checkout, &skips_less)?;
    Ok(causes(user_checkout, &needed, "fewer tests are skipped"))
}

/// Empty if even all of the user's files together do not make the recipe's result `is_better`.
fn fewest_that_help(
    verifier: Verifier,
    trunk: &Oid,
    user_checkout: &Path,
    is_better: &dyn Fn(&CommandResult) -> bool,
) -> Result<Vec<Change>> {
    let recipe = Task::recipe(verifier.host().settings)?.labelled("with copies of your local files");
    let helps = |files: &[Change]| -> Result<bool> {
        let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        match Session::try_open(verifier, trunk, Reuse::IfUntouched, &paths)? {
            Opened::Ready(mut session) => Ok(is_better(&session.run(&recipe)?)),
            Opened::SetupFails(_) => Ok(false),
        }
    };
    let started = Instant::now();
    let mut needed = candidates(verifier, user_checkout)?;
    if needed.is_empty() || !helps(&needed)? {
        return Ok(Vec::new());
    }
    // Leave out ever smaller parts, and keep each omission that does no harm.
    let mut part = needed.len();
    while part > 1 {
        part = part.div_ceil(2);
        let mut start = 0;
        while start < needed.len() && part < needed.len() && started.elapsed() < TIME_LIMIT {
            let rest = [&needed[..start], &needed[needed.len().min(start + part)..]].concat();
            if helps(&rest)? {
                needed = rest;
            } else {
                start += part;
            }
        }
    }
    Ok(needed)
}

/// What git does not track in the user's checkout, and a verification does not get.
fn candidates(verifier: Verifier, user_checkout: &Path) -> Result<Vec<Change>> {
    let copied = LocalFiles::of(verifier.host(), user_checkout)?;
    let mut files = Checkout::new(user_checkout).status()?;
    files.retain(|file| {
        let full = user_checkout.join(&file.path);
        let is_copied = copied.settings.contains(&file.path) || copied.dependencies.contains(&file.path);
        let is_tools_own = disposable::is_cache(&full) && !disposable::is_dependency_folder(&full)
            || disposable::is_litter(user_checkout, &file.path) && !disposable::is_dependency_folder(&full);
        matches!(file.presence, Presence::Ignored | Presence::Untracked)
            && !is_copied
            && !is_tools_own
            && !full.join(".git").exists()
            && is_small(&full)
    });
    Ok(files)
}

fn is_small(path: &Path) -> bool {
    let mut bytes = 0;
    let mut unread = vec![path.to_owned()];
    while let Some(path) = unread.pop().filter(|_| bytes <= MOST_BYTES) {
        let Ok(metadata) = path.symlink_metadata() else { continue };
        bytes += metadata.len();
        if metadata.is_dir() {
            // One that cannot be read, such as a container's volume, cannot be copied.
            let Ok(entries) = std::fs::read_dir(&path) else { return false };
            unread.extend(entries.flatten().map(|entry| entry.path()));
        }
    }
    bytes <= MOST_BYTES
}

/// `effect` is a clause that says what the copies achieve.
fn causes(user_checkout: &Path, needed: &[Change], effect: &str) -> Vec<Cause> {
    let (mut untracked, mut built, mut local) = (Vec::new(), Vec::new(), Vec::new());
    for Change { path, presence } in needed {
        let group = match presence {
            Presence::Untracked => &mut untracked,
            _ if disposable::is_build_output(user_checkout, path) => &mut built,
            _ => &mut local,
        };
        group.push(path.components().collect::<PathBuf>().to_string_lossy().into_owned());
    }
    let mut causes = Vec::new();
    let mut add = |names: &[String], kind: &str, cure: Hint| {
        if !names.is_empty() {
            let names = text::shorten(&names.join(", "), 300).into_owned();
            causes.push(Cause { what: format!("{effect} with a copy of your {names}, which {kind}"), cure });
        }
    };
    let git_add =
        shell_words::join(["git", "add", "--"].into_iter().chain(untracked.iter().map(String::as_str)));
    add(&untracked, "git does not track", Hint::shell("to commit it", format!("{git_add} && git commit")));
    add(&built, "a tool has made", Key::Setup.hint("to name the command that makes it", "COMMAND"));
    let lines = shell_words::join(local.iter().map(|name| format!("/{name}")));
    let append = format!("printf '\\n%s' {lines} >>{INCLUDE_FILE}");
    add(&local, "git ignores", Hint::shell("to have it copied", append));
    causes
}
