//! Looking at what would land, however it got there. No recipe reads every file.

use std::collections::BTreeSet;
use std::path::Path;
use std::slice::from_ref;

use anyhow::Result;

use crate::ledger::Candidate;
use crate::project::TicketView;
use crate::proof::{FileKind, HandBack, HandBackKind, Layout};
use crate::publish::{self, Publisher};
use crate::repo::{Checkout, Edit, FileChange, Oid, TeamSettings, conflict_markers};
use crate::workspace::origin::is_local;

/// The first thing that must not land, if there is one. `files` differ between trunk and the merge.
pub fn junk_in(view: &TicketView, candidate: &Candidate, files: &[FileChange]) -> Result<Option<HandBack>> {
    if let Some(secrets) = secrets_in(view, candidate)? {
        return Ok(Some(secrets));
    }
    if let Some(gitlinks) = broken_gitlinks_in(view, candidate, files)? {
        return Ok(Some(gitlinks));
    }
    // Last, since a person may overrule it.
    conflict_markers_in(view, candidate, files)
}

/// A clause for each changed file that holds rules by which tickets are judged. Only a person accepts those.
pub fn rule_changes(view: &TicketView, candidate: &Candidate, files: &[FileChange]) -> Result<Vec<String>> {
    let mut doubts = Vec::new();
    for FileChange { path, edit } in files {
        if path == Path::new(TeamSettings::FILE) {
            doubts.push(format!("it {edit} {}, which holds the team's settings", TeamSettings::FILE));
        } else if publish::is_scan_rule_file(&path.to_string_lossy()) {
            doubts.push(format!("it {edit} {}, which holds rules of the scan for secrets", path.display()));
        }
    }
    if doubts.is_empty() && publish::scan_rules_differ(view.repo, &candidate.trunk, &candidate.merge)? {
        doubts.push("it changed a file that the rules of the scan for secrets extend".into());
    }
    let publisher = Publisher::new(view.repo, view.reporter);
    if doubts.is_empty() && publisher.has_unaccepted_rule_change(&view.id, &candidate.trunk)? {
        doubts.push("its earlier landing changed the rules of the scan for secrets".into());
    }
    Ok(doubts)
}

/// A copied or ignored file in any of the branch's commits, which would be in trunk's history for good.
pub fn local_files_in(view: &TicketView, tip: &Oid, trunk: &Oid) -> Result<Option<HandBack>> {
    if view.state.copied.is_empty() && view.state.ignored.is_empty() {
        return Ok(None);
    }
    let written: BTreeSet<_> = view.repo.paths_written(tip, from_ref(trunk))?.into_iter().collect();
    let mut names = Vec::new();
    for file in written {
        if is_local(view, &file, trunk)? {
            names.push(file.display().to_string());
        }
    }
    let remedy = format!(
        "Rewrite the branch so that no commit holds them: {}, `git rm --cached` each, and commit.",
        reset(view)
    );
    Ok(hand_back(
        HandBackKind::Untidy,
        "the branch commits local files, which may hold secrets",
        &remedy,
        names,
    ))
}

fn secrets_in(view: &TicketView, candidate: &Candidate) -> Result<Option<HandBack>> {
    let secrets = publish::secrets_in_commits(view.repo, &candidate.trunk, &candidate.merge)?;
    let remedy = format!(
        "Removing it in a new commit leaves it in the history. Rewrite the branch: {}, take the secret out, and \
         commit. If a test needs such a value, build it when the test runs.",
        reset(view)
    );
    Ok(hand_back(HandBackKind::Untidy, "a commit of the branch holds a secret", &remedy, secrets))
}

/// The command that undoes the branch's commits and keeps their changes.
fn reset(view: &TicketView) -> String {
    format!("`git reset --soft $(git merge-base HEAD {})`", view.target().name)
}

fn conflict_markers_in(
    view: &TicketView,
    candidate: &Candidate,
    files: &[FileChange],
) -> Result<Option<HandBack>> {
    let layout = Layout::of(view.settings)?;
    let markers = |commit: &Oid, path: &Path| -> Result<usize> {
        Ok(conflict_markers(&view.repo.read(commit, path)?.unwrap_or_default()))
    };
    let mut names = Vec::new();
    for FileChange { path, edit } in files {
        // A new file cannot have been in conflict with trunk, and among the tests it is most likely a fixture.
        let is_new_fixture = *edit == Edit::Added && layout.kind(path) == FileKind::Test;
        if *edit == Edit::Removed || is_new_fixture {
            continue;
        }
        let now = markers(&candidate.merge, path)?;
        if now > 0 && now > markers(&candidate.trunk, path)? {
            names.push(path.display().to_string());
        }
    }
    Ok(hand_back(
        HandBackKind::Markers,
        "conflict markers are committed",
        "Resolve those conflicts, and commit.",
        names,
    ))
}

fn broken_gitlinks_in(
    view: &TicketView,
    candidate: &Candidate,
    files: &[FileChange],
) -> Result<Option<HandBack>> {
    let mut problems = Vec::new();
    let touches_gitmodules = files.iter().any(|file| file.path == Path::new(".gitmodules"));
    let mut paths: BTreeSet<_> = files.iter().map(|file| file.path.clone()).collect();
    if touches_gitmodules {
        paths.extend(view.repo.submodule_paths(&candidate.trunk)?);
    }
    for path in paths {
        let Some(commit) = view.repo.gitlink(&candidate.merge, &path)? else { continue };
        let is_as_on_trunk = view.repo.gitlink(&candidate.trunk, &path)?.as_ref() == Some(&commit);
        if !view.repo.submodule_paths(&candidate.merge)?.contains(&path) {
            problems.push(format!("{} is a repository that .gitmodules does not name", path.display()));
        } else if !is_as_on_trunk && !is_obtainable(view, &path, &commit)? {
            problems.push(format!(
                "{} is at {}, which no remote of that submodule has",
                path.display(),
                commit.short()
            ));
        }
    }
    let remedy = "Point each submodule at a commit that a branch of its remote has, and fetch that. Remove any other \
        repository with `git rm --cached`. If the ticket needs a change inside a submodule, answer `blocked`.";
    Ok(hand_back(
        HandBackKind::Untidy,
        "the branch links to a commit that a clone could not get",
        remedy,
        problems,
    ))
}

/// Whether `commit` of the submodule at `path` will outlive the ticket's worktree.
fn is_obtainable(view: &TicketView, path: &Path, commit: &Oid) -> Result<bool> {
    let users =
        view.user_checkout()?.map(|checkout| checkout.join(path)).filter(|dir| Checkout::new(dir).exists());
    if let Some(dir) = &users
        && Checkout::new(dir).reaches(commit, "--all")?
    {
        return Ok(true);
    }
    let own = view.claim()?.workspace.worktree.join(path);
    if !Checkout::new(&own).exists() || !Checkout::new(&own).reaches(commit, "--remotes")? {
        return Ok(false);
    }
    // The verification checkout fills its submodules from the user's.
    if let Some(dir) = &users {
        let fetch =
            Checkout::new(dir).git_as_user(["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"]);
        fetch.arg(&own).arg(commit).config("protocol.file.allow", "always").without_hooks().run()?;
    }
    Ok(true)
}

/// None if there is no `evidence`.
fn hand_back(kind: HandBackKind, summary: &str, remedy: &str, evidence: Vec<String>) -> Option<HandBack> {
    if evidence.is_empty() { None } else { Some(HandBack::new(kind, summary, remedy).showing(evidence)) }
}
