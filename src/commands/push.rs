//! `push`: sending trunk to its remote, once the tickets in it are known to hold.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::options;
use super::sweep::checks_of;
use super::verify::on_trunk;
use crate::error::{Failure, Hint};
use crate::exec::{Role, Task};
use crate::pipeline::{Options, earlier_checks};
use crate::project::{Project, UndoneLanding};
use crate::proof::{self, CachePolicy};
use crate::publish::Publisher;
use crate::repo::Oid;
use crate::store::TrunkStanding;
use crate::ticket::TicketId;

pub fn push(project: &Project) -> Result<()> {
    Publisher::new(&project.repo, project.reporter)
        .push(|tip| verify(project, &options::plain(project)?, tip))
}

/// Runs the recipe, and the checks of the unpushed landings, unless trunk is as its last landing left it.
fn verify(project: &Project, options: &Options, tip: &Oid) -> Result<()> {
    let trunk = &options.settings.trunk;
    let ledger = project.ledger(&options.settings);
    let pushed = project.repo.remote_tips_of(trunk)?;
    let landings = ledger.landings_in(tip, &pushed)?;
    let is_as_landed = landings.iter().all(|landing| !landing.is_rewritten)
        && landings.iter().any(|landing| landing.commit == *tip);
    if is_as_landed || pushed.contains(tip) {
        return Ok(());
    }
    let newest = match landings.first() {
        Some(landing) => Some(landing.ticket.clone()),
        None => ledger.maybe_unpushed(&pushed)?,
    };
    let Some(newest) = newest else { return Ok(()) };

    let tickets = project.tracker.all()?;
    let retired = earlier_checks::retired(project, &tickets)?;
    let unpushed: BTreeSet<_> = landings.into_iter().map(|landing| landing.ticket).collect();
    let (mut checks, mut ticket_of_check) = (Vec::new(), Vec::new());
    for ticket in tickets.iter().filter(|ticket| unpushed.contains(&ticket.id) && ticket.state.has_landed()) {
        for (_, task) in checks_of(project, ticket, &retired)? {
            checks.push(Task { label: format!("{} of {}", task.label, ticket.id), ..task });
            ticket_of_check.push(&ticket.id);
        }
    }
    project
        .reporter
        .done(format!("{trunk} has changed since its last landing was verified; verifying it again"));
    let results = on_trunk(project, options, |runner| {
        proof::with_verifier(runner, CachePolicy::Normal, &*options.agents.budget, |verifier| {
            Ok(proof::run_on_trunk(verifier, tip, &checks)?.results)
        })
    })?;
    // The recipe's result comes first, and then one for each check.
    let Some(index) = results.iter().position(|result| !result.passed()) else {
        return ledger.note_verified_again(tip);
    };
    let red = &results[index];
    let mut refusal = Failure::refused(format!("{trunk} is red, so nothing was pushed: {}", red.summary()))
        .details(red.evidence());
    if red.task.role == Role::Check {
        bail!(with_hints_for_check(refusal, ticket_of_check[index - 1]));
    }
    project.store.set_trunk_standing(trunk, &TrunkStanding::Red { commit: tip.to_string() })?;
    if !unpushed.is_empty() {
        let ids: Vec<_> = unpushed.into_iter().collect();
        refusal = refusal.details([format!("It holds the unpushed work of {}", TicketId::join(&ids, ", "))]);
    }
    let undone = UndoneLanding::among(project, &options.settings, &tickets)?;
    bail!(with_hints_for_recipe(refusal, undone.first(), &newest))
}

fn with_hints_for_check(refusal: Failure, ticket: &TicketId) -> Failure {
    let id = ticket.as_str();
    refusal
        .with(Hint::git("if only the check is out of date, push as it is", ["push"]))
        .hint("if the work no longer fits, reopen it", ["reject", id, "Its check fails on trunk"])
        .hint("and have the agent mend it", ["flow", id])
}

/// A red recipe names no ticket, so the hints go to the likeliest cause: an undone landing, or else the newest one.
fn with_hints_for_recipe(refusal: Failure, undone: Option<&UndoneLanding>, newest: &TicketId) -> Failure {
    if let Some(undone) = undone {
        return refusal.details([undone.message()]).with(undone.to_reopen()).with(undone.to_get_back());
    }
    let id = newest.as_str();
    refusal
        .hint(format!("if {id} no longer fits, reopen it"), ["reject", id, "Trunk is red"])
        .hint("and have the agent mend trunk", ["flow", id, "--repair"])
}
