//! The user's yes to publishing the branch, and what it does not cover.

use std::slice::from_ref;

use anyhow::{Result, bail};

use super::state::{pull_state, record_pull, upstream};
use crate::agent::Stage;
use crate::error::{Failure, Hint};
use crate::landing::inspect::local_files_in;
use crate::landing::rebase::picked_up_at;
use crate::lifecycle::PullEvent;
use crate::project::{Action, LockedTicket, TicketView};
use crate::publish::Upstream;
use crate::repo::{self, Oid, branch_ref};
use crate::workspace::branch::observe_branch;

/// What the paths of the settings of CI systems start with.
const CI_SETTINGS: &str = ".github/workflows/ .github/actions/ .gitea/workflows/ .gitea/actions/ .forgejo/workflows/
    .forgejo/actions/ .woodpecker .drone. .circleci/ .buildkite/ .gitlab-ci.yml .travis.yml .cirrus. azure-pipelines.
    jenkinsfile";

/// A yes is for one URL, and can be revoked. For an issue it covers the documents too, so `publish allow` is not enough.
fn is_agreed(ticket: &TicketView, upstream: &Upstream) -> Result<bool> {
    Ok((ticket.state.issue.is_none() || pull_state(ticket)?.is_agreed) && upstream.has_consent(&ticket.id)?)
}

/// Returns once a person has agreed that the ticket's branch is pushed, now and as the work goes on. `retry` is
/// the command that is running.
pub fn ask_to_publish(ticket: &mut LockedTicket, retry: Action) -> Result<()> {
    let upstream = upstream(ticket)?;
    if is_agreed(ticket, &upstream)? {
        return Ok(());
    }
    if !ticket.invocation.may_publish {
        let branch = ticket.state.claim.as_ref().map(|claim| claim.workspace.branch.clone());
        let branch = branch.unwrap_or(format!("the branch of {}", ticket.id));
        let what = format!("{branch} to {}", upstream.destination());
        let documents =
            ticket.target().documents().map(|folder| format!(", and {folder}/")).unwrap_or_default();
        let options = ["No".into(), format!("Yes: its commits, now and later{documents}")];
        if ticket.reporter.choose(&format!("Push {what}?"), &options, 0)? != Some(1) {
            let agree = ticket.hint("to agree", retry);
            bail!(
                Failure::needs_person(format!("the pull request needs your consent to push {what}"))
                    .details([format!("That publishes its commits, now and later{documents}")])
                    .with(Hint { command: agree.command + " --yes", ..agree })
            );
        }
    }
    upstream.record_consent(&ticket.id)?;
    record_pull(ticket, PullEvent::Agreed)
}

/// CI runs with the repository's secrets, so a change to it needs a yes of its own.
pub fn ask_about_ci(ticket: &TicketView, upstream: &Upstream, tip: &Oid) -> Result<()> {
    let trunk = &pull_state(ticket)?.trunk;
    let base = ticket.repo.merge_bases(tip, from_ref(trunk))?.pop().unwrap_or_else(|| trunk.clone());
    let (mut files, mut contents) = (Vec::new(), Vec::new());
    for change in ticket.repo.changes(&base, tip)? {
        let name = change.path.to_string_lossy().into_owned();
        if CI_SETTINGS.split_whitespace().any(|start| name.to_lowercase().starts_with(start)) {
            contents.push((name.clone(), ticket.repo.read(tip, &change.path)?));
            files.push(name);
        }
    }
    if files.is_empty() {
        return Ok(());
    }
    upstream.ask_about_ci(&ticket.id, &files, &repo::digest(&serde_json::to_vec(&contents)?)?)
}

/// The user agreed to publish this work, and neither their local files nor their other branches.
pub fn refuse_what_is_not_the_work(ticket: &TicketView, tip: &Oid) -> Result<()> {
    if let Some(hand_back) = local_files_in(ticket, tip, &pull_state(ticket)?.trunk)? {
        bail!(
            Failure::refused(format!("{}, so it is not pushed", hand_back.summary))
                .details(hand_back.for_people())
                .then(ticket.hint("then carry on with", Action::Flow))
        );
    }
    let Some(branch) = unpushed_branch_in(ticket, tip)? else { return Ok(()) };
    let purpose = "take them out of the branch, or publish them with";
    let push = match branch == ticket.settings.trunk {
        true => Hint::tf(purpose, ["push"]),
        false => Hint::git(purpose, ["push", upstream(ticket)?.remote(), &branch]),
    };
    bail!(
        Failure::needs_person(format!("the branch holds commits of your {branch} that you have not pushed"))
            .with(push)
            .then(ticket.hint("then carry on with", Action::Flow))
    )
}

/// A local branch from which `tip` has taken commits that the remote lacks.
fn unpushed_branch_in(ticket: &TicketView, tip: &Oid) -> Result<Option<String>> {
    let state = pull_state(ticket)?;
    let own = branch_ref(&ticket.claim()?.workspace.branch);
    let new = ticket.repo.rev_list(from_ref(tip), from_ref(&state.trunk)).oids()?;
    observe_branch(ticket)?;
    let mut taken = Vec::new();
    for (name, other) in ticket.repo.refs(&["refs/heads"])?.into_iter().filter(|(name, _)| *name != own) {
        for shared in ticket.repo.merge_bases(tip, &[other])? {
            if new.contains(&shared) && !is_own_commit(ticket, &shared)? {
                taken.push((name.clone(), shared));
            }
        }
    }
    if taken.is_empty() {
        return Ok(None);
    }
    let unpushed = ticket.repo.rev_list(from_ref(tip), &upstream(ticket)?.fetch_tips()?).oids()?;
    let first = taken.iter().find(|(_, shared)| unpushed.contains(shared));
    Ok(first.and_then(|(name, _)| name.strip_prefix("refs/heads/")).map(str::to_owned))
}

/// Tells a copy of the ticket's branch from a branch that it was merged with. The ledger also credits the
/// ticket with commits that it was rebased onto, but those lack an issue's first document, or are older than the pickup.
fn is_own_commit(ticket: &TicketView, commit: &Oid) -> Result<bool> {
    if ticket.ledger().owner(commit)?.as_ref() != Some(&ticket.id) {
        return Ok(false);
    }
    match &ticket.state.issue {
        Some(issue) => ticket.repo.has_file(commit, issue.document(Stage::Setup).as_ref()),
        None => Ok(ticket.repo.headline(commit)?.authored_at > picked_up_at(ticket)?),
    }
}
