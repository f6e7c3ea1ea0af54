//! `push`: sending trunk to its remote, once the tickets in it are known to hold.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::options;
use super::sweep::checks_of;
use super::verify::on_trunk;
use crate::error::Failure;
use crate::exec::{Role, Task};
use crate::pipeline::{Options, earlier_checks};
use crate::project::Project;
use crate::proof::{self, CachePolicy};
use crate::publish::Publisher;
use crate::repo::Oid;
use crate::store::TrunkStanding;
use crate::ticket::TicketId;

pub fn push(project: &Project) -> Result<()> {
    Publisher::new(&project.repo, project.reporter)
        .push(|tip| verify(project, &options::plain(project)?, tip))
}

/// Runs the recipe on a trunk that holds unpushed landings and was never seen green, and the checks of each
/// landing that a rebase has replaced.
fn verify(project: &Project, options: &Options, tip: &Oid) -> Result<()> {
    let trunk = &options.settings.trunk;
    let ledger = project.ledger(&options.settings);
    let landings = ledger.landings_in(tip, &project.repo.remote_tips_of(trunk)?)?;
    let is_as_landed = landings.iter().all(|landing| !landing.is_rewritten);
    if landings.is_empty() || is_as_landed && landings.iter().any(|landing| landing.commit == *tip) {
        return Ok(());
    }
    let tickets = project.tracker.all()?;
    let retired = earlier_checks::retired(project, &tickets)?;
    let rewritten: BTreeSet<_> =
        landings.iter().filter(|landing| landing.is_rewritten).map(|landing| &landing.ticket).collect();
    let mut checks = Vec::new();
    for ticket in tickets.iter().filter(|ticket| rewritten.contains(&ticket.id) && ticket.state.has_landed())
    {
        for (_, task) in checks_of(project, ticket, &retired)? {
            checks.push(Task { label: format!("{} of {}", task.label, ticket.id), ..task });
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
    if let Some(red) = results.iter().find(|result| !result.passed()) {
        if red.task.role == Role::Recipe {
            project.store.set_trunk_standing(trunk, &TrunkStanding::Red { commit: tip.to_string() })?;
        }
        let ids: Vec<_> = landings.iter().map(|landing| landing.ticket.clone()).collect();
        bail!(
            Failure::refused(format!("{trunk} is red, so nothing was pushed: {}", red.summary()))
                .details(red.evidence())
                .details([format!("It holds the unpushed work of {}", TicketId::join(&ids, ", "))])
                .hint(
                    "if that no longer fits, reopen it",
                    ["reject", ids[0].as_str(), "It fails after the pull"]
                )
                .hint("and have the agent mend trunk", ["flow", ids[0].as_str(), "--repair"])
        );
    }
    ledger.note_verified_again(tip)
}
