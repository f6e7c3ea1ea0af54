//! The steps of a pickup: claim, check out, plan and set up.

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::exec::{ResourceLimits, Task};
use crate::guard::audit::Scope;
use crate::lifecycle::{Claim, Event, Fingerprints};
use crate::pipeline::first_green;
use crate::pipeline::options::Extension;
use crate::project::{Action, LockedTicket};
use crate::repo::{Key, local_files};
use crate::specs::{Decisions, find, readiness};
use crate::text;
use crate::workspace::origin::{edits_in, fingerprints};
use crate::workspace::placement::{self, Place, Placement};
use crate::workspace::{create, plan};

/// Puts the ticket in progress, and names its branch and worktree before either exists.
pub fn claim(
    ticket: &mut LockedTicket,
    placement: &Placement,
    decisions: &Decisions,
    extension: &dyn Extension,
) -> Result<()> {
    let in_tracker = ticket.in_tracker()?;
    readiness::check_ready(ticket, &in_tracker)?;
    let spec = readiness::ready_spec(ticket, &in_tracker, decisions)?;
    let trunk = ticket.target_tip()?;
    let Place { workspace, base } = match extension.begun_elsewhere(ticket, &in_tracker, &trunk)? {
        Some(place) => place,
        None => placement::choose(ticket, &in_tracker, &trunk, placement)?,
    };
    let is_adopted = workspace.adopted;
    let mut predating = Fingerprints::new();
    if is_adopted {
        let spec_path = spec.as_ref().map(|spec| spec.path.as_str());
        predating = create::set_aside_edits(ticket, &workspace.worktree, spec_path)?;
    }
    let verb = if is_adopted { "Adopted this worktree for" } else { "Claimed" };
    let mut message = format!("{verb} {} on {}", ticket.id, workspace.branch);
    if let Some(head) = ticket.repo.tip(&workspace.branch)?.filter(|head| is_adopted && *head != base) {
        let commits = text::count(ticket.repo.rev_list(&[head], &[trunk]).oids()?.len(), "commit");
        message += &format!(", with {commits} that will land too");
    }
    let target = ticket.target();
    let is_on_trunk = target.branch == ticket.settings.trunk;
    ticket.record_with(|view| {
        if let Some(spec) = &spec {
            readiness::merge_criteria(view, spec)?;
        }
        if view.invocation.base.as_ref() == Some(&target.branch) {
            view.project.tracker.update(&view.id, &mut |ticket| {
                ticket.set_base(&target.branch);
                Ok(())
            })?;
        }
        let criteria = view.project.tracker.claim(&view.id, &workspace)?.criteria;
        view.project.store.set_workspace(&view.id, &workspace)?;
        view.project.store.set_base(&view.id, &target.branch)?;
        if is_adopted {
            view.ledger().mark_brought(&view.id)?;
        }
        Ok(Event::Claimed(Claim { workspace, base, criteria, predating, spec, target: Some(target) }))
    })?;
    if is_adopted || !is_on_trunk {
        // The hooks must learn the branch's name.
        ticket.host().repair_hooks()?;
    }
    ticket.reporter.done(message);
    Ok(())
}

pub fn check_out(ticket: &mut LockedTicket) -> Result<()> {
    let copied = create::check_out(ticket)?;
    ticket.record(Event::CheckedOut { copied })
}

pub fn plan(ticket: &mut LockedTicket) -> Result<()> {
    let Some(spec) = ticket.claim()?.spec.clone() else { return Ok(()) };
    if let Some(url) = find::parse(ticket, &spec)?.reference_fork {
        plan::offer_fork(ticket, &url)?;
    }
    plan::commit_spec(ticket, &spec)?;
    ticket.record(Event::Planned { spec })
}

/// Runs the setup command in the worktree, and notes which files are its work and not the agent's.
/// A ticket that is meant to `repair` trunk goes on if setup fails.
pub fn set_up(ticket: &mut LockedTicket, repair: bool) -> Result<()> {
    let workspace = ticket.claim()?.workspace.clone();
    let worktree = workspace.worktree.clone();
    let mut left = Fingerprints::new();
    if let Some(setup) = Task::setup(ticket.settings) {
        let before = fingerprints(&worktree, &edits_in(&worktree)?)?;
        let limits = ResourceLimits::of(ticket.settings);
        let execution = create::generating(&workspace, || {
            let execution = ticket.watched(Scope::Repository, "its setup", |_, runner| {
                let first = runner.run(&setup, &worktree, limits)?;
                if first.ran.passed() {
                    return Ok(first);
                }
                runner.host.reporter.done("The setup command failed; trying it again");
                runner.run(&setup, &worktree, limits)
            })?;
            local_files::ignore_litter(&worktree)?;
            Ok(execution)
        })?;
        if !execution.ran.passed() && repair {
            ticket.reporter.warn(format!("{}; the agent is to repair that", execution.summary()));
        } else if !execution.ran.passed() {
            first_green::note_red(ticket, &ticket.target_tip()?)?;
            bail!(
                Failure::error(format!("{} in {}", execution.summary(), worktree.display()))
                    .details(execution.evidence())
                    .hint("to see whether it fails on trunk, and why", ["verify", "--trunk"])
                    .with(Key::Setup.hint("to change it", "COMMAND"))
                    .with(first_green::repair_hint(ticket))
                    .with(ticket.hint("to try again", Action::Pickup))
            );
        }
        left = fingerprints(&worktree, &edits_in(&worktree)?)?;
        left.retain(|name, _| !before.contains_key(name));
    }
    let ignored = local_files::ignored(&worktree)?.iter().map(|path| path.display().to_string()).collect();
    ticket.record(Event::SetUp { left, ignored })
}
