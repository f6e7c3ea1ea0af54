//! Bringing the branch up to date with the remote's trunk.

use anyhow::{Result, bail};

use super::stage_call::work_on;
use super::state::issue_state;
use crate::agent::{Stage, StageAnswer};
use crate::error::Failure;
use crate::lifecycle::{Event, Position, Step};
use crate::pipeline::Options;
use crate::project::message::Message;
use crate::project::{LockedTicket, TicketView};
use crate::proof::HandBack;
use crate::pull::branch::remote_tip;
use crate::pull::state::{base_on, pull_state, upstream};
use crate::repo::{Checkout, Oid};
use crate::workspace::branch::observe_branch;
use crate::workspace::rewrite::{git_on_branch, sign_new_commits, try_git_on_branch};

/// None if the stage has to be taken again.
pub fn integrate(ticket: &mut LockedTicket, options: &Options) -> Result<Option<StageAnswer>> {
    let trunk = upstream(ticket)?.fetch_trunk()?;
    // An agent that left the worktree half way through has to finish first.
    if issue_state(ticket)?.lent_at.is_none() {
        remote_tip(ticket)?;
        if holds(ticket, &trunk)? {
            let document =
                format!("The branch is up to date with {} at {}.", ticket.target().name, trunk.short());
            base_on(ticket, &trunk)?;
            return Ok(Some(StageAnswer {
                next: Some(Position::Gate.name().into()),
                ..StageAnswer::saying(document)
            }));
        } else if let Some(hand_back) = catch_up(ticket, &trunk)? {
            ticket.record(Event::HandedBack { fault: hand_back })?;
        } else {
            base_on(ticket, &trunk)?;
        }
    }
    if ticket.state.next == Step::Escalate {
        return Ok(None);
    }
    let answer = work_on(ticket, options, Stage::Integrate)?;
    if !holds(ticket, &trunk)? {
        return Ok(None);
    }
    base_on(ticket, &trunk)?;
    Ok(answer)
}

/// Whether the branch has `trunk`, and nothing that a rewrite of trunk has dropped.
pub fn holds(ticket: &TicketView, trunk: &Oid) -> Result<bool> {
    let (tip, base) = (ticket.tip()?, &pull_state(ticket)?.trunk);
    let has_dropped = !ticket.repo.contains(trunk, base)? && ticket.repo.contains(&tip, base)?;
    Ok(!has_dropped && ticket.repo.contains(&tip, trunk)?)
}

/// Rebases; or merges, where that would rewrite another person's commits or drop what a merge resolved.
fn catch_up(ticket: &TicketView, trunk: &Oid) -> Result<Option<HandBack>> {
    let state = pull_state(ticket)?;
    let name = &state.trunk_name;
    let (tip, base) = (ticket.tip()?, std::slice::from_ref(&state.trunk));
    let has_merges =
        !ticket.repo.rev_list(std::slice::from_ref(&tip), base).arg("--merges").oids()?.is_empty();
    let title = format!("merge {name}");
    let subject = Message { plain: issue_state(ticket)?.subject(&title), ..Message::chore(title) }
        .compose(ticket)?
        .edited;
    let rebase = ["rebase", "--no-autosquash", "--no-update-refs", "--no-fork-point"];
    let (verb, command) = if !ticket.repo.contains(trunk, &state.trunk)? {
        ("Rebased the branch onto", [&rebase[..], &["--onto", trunk.as_str(), state.trunk.as_str()]].concat())
    } else if state.is_shared || has_merges {
        ("Merged", vec!["merge", "--no-ff", "--no-verify", "--message", &subject, trunk.as_str()])
    } else {
        ("Rebased the branch onto", [&rebase[..], &[trunk.as_str()]].concat())
    };
    let checkout = Checkout::new(&ticket.claim()?.workspace.worktree);
    // A failure to sign stops a rebase just as a conflict does.
    ticket.repo.check_signing()?;
    let complaint = try_git_on_branch(ticket, &command)?;
    if let Some(operation) = checkout.operation()? {
        let files = checkout.git(["diff", "--name-only", "--diff-filter=U", "-z"]).paths()?;
        git_on_branch(ticket, &[operation, "--abort"])?;
        let files = files.iter().map(|file| file.display().to_string()).collect();
        return Ok(Some(HandBack::conflict(files, name, &format!("git {}", shell_words::join(command)))));
    }
    if let Some(complaint) = complaint {
        bail!(Failure::error(format!("git {} failed", command[0])).details(complaint));
    }
    sign_new_commits(ticket)?;
    observe_branch(ticket)?;
    ticket.reporter.done(format!("{verb} {name}"));
    Ok(None)
}
