//! What a ticket brings with it from another tool: work in flight, an open decision, checks.

use anyhow::{Result, bail};

use crate::error::{Failure, Hint};
use crate::project::TicketView;
use crate::repo::Oid;
use crate::store::Workspace;
use crate::text;
use crate::ticket::{State, Ticket};
use crate::workspace::placement::Place;

/// What ticket-flow's branches start with. It removes those after a landing, and so does git tf.
const BRANCH_PREFIX: &str = "worktree-";

/// The branch on which the ticket was begun, and its base, if it is to go on there.
pub fn inherit(view: &TicketView, ticket: &Ticket, trunk: &Oid) -> Result<Option<Place>> {
    let id = ticket.id.as_str();
    let markers = view.project.tracker.markers(ticket)?;
    // A spec's decisions are the spec's to settle.
    if markers.has_open_decision && markers.spec.is_none() {
        bail!(
            Failure::needs_person(format!("{id} is marked 'decision: open'"))
                .hint("to read it", ["show", id])
                .hint("to say what is decided", ["note", id, "decision: TEXT"])
        );
    }
    if !ticket.untrusted_checks.is_empty() {
        let checks = text::count(ticket.untrusted_checks.len(), "check");
        let trust = Hint::tf("to read and allow that", ["trust", id]);
        view.reporter.warn(format!("{id} has {checks} from elsewhere, which will not be run; {trust}"));
    }
    if ticket.state != State::InProgress || view.invocation.here {
        return Ok(None);
    }
    let Some((branch, tip)) = begun_on(view, ticket, markers.branch)? else { return Ok(None) };
    let Some(base) = view.repo.merge_bases(&tip, std::slice::from_ref(trunk))?.pop() else {
        return Ok(None);
    };
    let checkout = view.repo.checkout_of(&branch)?;
    let is_disposable = branch.starts_with(BRANCH_PREFIX) || branch.starts_with(&format!("tf/{id}"));
    let adopted =
        markers.is_external || !is_disposable || checkout.is_some() && checkout == view.repo.main_checkout;
    let worktree = match checkout {
        Some(worktree) => worktree,
        None => {
            let worktree = view.repo.worktree_root(view.settings)?.join(text::slug(&branch, 100));
            if adopted {
                bail!(
                    Failure::needs_person(format!(
                        "{id} was begun on {branch}, which is checked out nowhere"
                    ))
                    .hint("to start afresh, and leave that branch alone", ["move", id, "backlog"])
                    .with(Hint::git(
                        "to carry on there",
                        ["worktree", "add", &worktree.to_string_lossy(), &branch]
                    ))
                );
            }
            worktree
        }
    };
    view.reporter.done(format!("{id} was begun on {branch}, and carries on there"));
    Ok(Some(Place { workspace: Workspace { branch, worktree, adopted }, base }))
}

/// ticket-flow's `--parallel` leaves no marker, so the branch's name is the only link.
fn begun_on(view: &TicketView, ticket: &Ticket, marked: Option<String>) -> Result<Option<(String, Oid)>> {
    let mut branches = Vec::from_iter(marked);
    if branches.is_empty() {
        let names = ticket.alias().into_iter().chain([ticket.id.as_str()]);
        let starts: Vec<_> = names.map(|name| format!("{BRANCH_PREFIX}{name}-")).collect();
        for (name, _) in view.repo.refs(&[&format!("refs/heads/{BRANCH_PREFIX}*")])? {
            let branch = name.trim_start_matches("refs/heads/");
            branches.extend(starts.iter().any(|start| branch.starts_with(start)).then(|| branch.to_owned()));
        }
    }
    let held = view.project.store.workspaces()?;
    branches.retain(|branch| {
        *branch != view.settings.trunk && held.iter().all(|(_, held)| held.branch != *branch)
    });
    match &branches[..] {
        [] => Ok(None),
        [branch] => Ok(view.repo.tip(branch)?.map(|tip| (branch.clone(), tip))),
        [first, ..] => bail!(
            Failure::needs_person(format!("{} was begun on one of several branches", ticket.id))
                .details(&branches)
                .hint("to say which", ["note", ticket.id.as_str(), &format!("branch: {first}")])
        ),
    }
}
