//! `push`: sending trunk to its remote, once the tickets in it are known to hold.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::options;
use super::sweep::checks_of;
use super::verify::on_trunk;
use crate::error::{Failure, Hint};
use crate::exec::{Role, Task};
use crate::pipeline::{Options, earlier_checks};
use crate::project::{DroppedLanding, Project};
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
        None => ledger.unaccounted_for(&pushed)?,
    };
    let Some(newest) = newest else { return Ok(()) };

    let tickets = project.tracker.all()?;
    let retired = earlier_checks::retired(project, &tickets)?;
    let unpushed: BTreeSet<_> = landings.into_iter().map(|landing| landing.ticket).collect();
    let (mut checks, mut owners) = (Vec::new(), Vec::new());
    for ticket in tickets.iter().filter(|ticket| unpushed.contains(&ticket.id) && ticket.state.has_landed()) {
        for (_, task) in checks_of(project, ticket, &retired)? {
            checks.push(Task { label: format!("{} of {}", task.label, ticket.id), ..task });
            owners.push(&ticket.id);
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
    let mut failure = Failure::refused(format!("{trunk} is red, so nothing was pushed: {}", red.summary()))
        .details(red.evidence());
    if red.task.role == Role::Check {
        let id = owners[index - 1].as_str();
        bail!(
            failure
                .with(Hint::git("if only the check is out of date, push as it is", ["push"]))
                .hint("if the work no longer fits, reopen it", ["reject", id, "Its check fails on trunk"])
                .hint("and have the agent mend it", ["flow", id])
        );
    }
    project.store.set_trunk_standing(trunk, &TrunkStanding::Red { commit: tip.to_string() })?;
    if !unpushed.is_empty() {
        let ids: Vec<_> = unpushed.into_iter().collect();
        failure = failure.details([format!("It holds the unpushed work of {}", TicketId::join(&ids, ", "))]);
    }
    if let Some(dropped) = DroppedLanding::among(project, &options.settings, &tickets)?.first() {
        bail!(failure.details([dropped.message()]).with(dropped.to_reopen()).with(dropped.to_get_back()));
    }
    bail!(
        failure
            .hint(
                format!("if {newest} no longer fits, reopen it"),
                ["reject", newest.as_str(), "Trunk is red"]
            )
            .hint("and have the agent mend trunk", ["flow", newest.as_str(), "--repair"])
    )
}
