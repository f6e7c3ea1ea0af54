//! No agent is paid until the recipe has been seen green on trunk, nor while trunk is known to be red.

use anyhow::{Result, bail};

use super::options::{Agents, Options};
use crate::error::{Failure, Hint};
use crate::exec::{Host, Runner};
use crate::guard::audit::Scope;
use crate::project::{LockedTicket, TicketView};
use crate::proof::{self, CachePolicy, Deadline, Health, TrunkReport};
use crate::repo::{Key, Oid};
use crate::store::TrunkStanding;
use crate::text;

/// Returns once an agent may start on the ticket. It tests trunk if that has not been seen green.
pub fn wait_for(ticket: &mut LockedTicket, options: &Options) -> Result<()> {
    if options.verifying.repair && !is_another_copy_tested(ticket)? {
        return Ok(());
    }
    require_fit_trunk(ticket, &options.agents)
}

/// Nothing lands while the recipe is known to test some other copy of the project.
pub fn refuse_if_another_copy_is_tested(ticket: &mut LockedTicket, agents: &Agents) -> Result<()> {
    if is_another_copy_tested(ticket)? { require_fit_trunk(ticket, agents) } else { Ok(()) }
}

fn standing(view: &TicketView) -> Result<Option<TrunkStanding>> {
    view.project.store.trunk_standing(&view.target().branch)
}

/// Notes that setup or the recipe fails on `commit` of the ticket's base, so that the next ticket tests that first.
pub fn note_red(view: &TicketView, commit: &Oid) -> Result<()> {
    view.project
        .store
        .set_trunk_standing(&view.target().branch, &TrunkStanding::Red { commit: commit.to_string() })
}

fn is_another_copy_tested(view: &TicketView) -> Result<bool> {
    Ok(standing(view)? == Some(TrunkStanding::TestsAnotherCopy))
}

/// Whether the recipe fails on the ticket's trunk only because there is no test yet.
pub fn has_no_tests_yet(view: &TicketView) -> Result<bool> {
    let commit = view.target_tip()?.as_str().to_owned();
    Ok(standing(view)? == Some(TrunkStanding::NoTestsYet { commit }))
}

fn is_known_fit(view: &TicketView) -> Result<bool> {
    Ok(standing(view)? == Some(green(view.host())?) || has_no_tests_yet(view)?)
}

fn green(Host { settings, .. }: Host) -> Result<TrunkStanding> {
    Ok(TrunkStanding::Green {
        recipe: settings.recipe()?.into(),
        setup: settings.setup.clone(),
        sandbox: settings.sandbox.fingerprint(),
    })
}

fn require_fit_trunk(ticket: &mut LockedTicket, agents: &Agents) -> Result<()> {
    if is_known_fit(ticket)? {
        return Ok(());
    }
    let _lock = ticket.project.store.lock_trunk_check(ticket.reporter)?;
    if is_known_fit(ticket)? {
        return Ok(());
    }
    let branch = ticket.target().branch;
    if let Some((_, refusal)) = agents.trunk_refusal.get().filter(|(refused, _)| *refused == branch) {
        bail!(refusal.clone());
    }
    let trunk = ticket.target_tip()?;
    let report = ticket.watched(Scope::Repository, "the first run of the recipe", |_, runner| {
        check(runner, &*agents.budget, &branch, &trunk)
    })?;
    let Some(mut refusal) = refusal(&report, &ticket.target().name) else {
        for warning in warnings(&report) {
            ticket.reporter.warn(warning);
        }
        return Ok(());
    };
    if ticket.target().name == ticket.settings.trunk {
        refusal = refusal.then(Hint::tf("to try trunk again", ["verify", "--trunk"]));
    }
    if matches!(report.health, Health::Red(_) | Health::SetupFails(_)) {
        refusal = refusal.with(repair_hint(ticket));
    }
    agents.trunk_refusal.get_or_init(|| (branch, refusal.clone()));
    bail!(refusal)
}

pub fn repair_hint(view: &TicketView) -> Hint {
    let purpose = format!("if {} is meant to repair it", view.id);
    match &view.state.issue {
        Some(issue) => issue.hint(&purpose, &["--repair"]),
        None => Hint::tf(purpose, ["flow", view.id.as_str(), "--repair"]),
    }
}

/// Tests the commit `trunk` of `branch`, and keeps the outcome for the next ticket.
pub fn check(runner: &Runner, deadline: &dyn Deadline, branch: &str, trunk: &Oid) -> Result<TrunkReport> {
    let host = runner.host;
    let report = proof::with_verifier(runner, CachePolicy::Normal, deadline, |verifier| {
        proof::check_trunk(verifier, trunk)
    })?;
    let standing = match &report.health {
        Health::Green(recipe) => {
            host.reporter.done(text::capitalized(&recipe.summary()));
            green(host)?
        }
        Health::NoTestsYet(_) => TrunkStanding::NoTestsYet { commit: trunk.as_str().into() },
        Health::Red(_) | Health::SetupFails(_) => TrunkStanding::Red { commit: trunk.as_str().into() },
        Health::TestsAnotherCopy(..) => TrunkStanding::TestsAnotherCopy,
    };
    host.store.set_trunk_standing(branch, &standing)?;
    Ok(report)
}

/// Why no agent can start on `trunk`, with each cause that was found and its cure. None if one can.
pub fn refusal(report: &TrunkReport, trunk: &str) -> Option<Failure> {
    let (mut failure, fallback) = match &report.health {
        Health::Green(_) | Health::NoTestsYet(_) => return None,
        Health::Red(recipe) => {
            let subject = if report.causes.is_empty() {
                format!("{trunk} itself")
            } else {
                format!("a fresh clone of {trunk}")
            };
            let message = format!("{subject} is red: the recipe {}, so no agent starts", recipe.ran);
            (Failure::refused(message).details(recipe.evidence()), Key::Verify)
        }
        Health::SetupFails(setup) => {
            let message =
                format!("{} in a fresh clone of {trunk}, so nothing could be tested", setup.summary());
            (Failure::error(message).details(setup.evidence()), Key::Setup)
        }
        Health::TestsAnotherCopy(_, files) => {
            let names: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
            let message = format!(
                "the recipe tests some other copy of the project, so nothing lands: it passes with {} broken on purpose",
                text::shorten(&names.join(", "), 200)
            );
            (Failure::refused(message), Key::Verify)
        }
    };
    for cause in &report.causes {
        failure = failure.details([format!("Cause: {}", cause.what)]).with(cause.cure.clone());
    }
    if report.causes.is_empty() {
        failure = failure.with(fallback.hint("if the command is wrong", "COMMAND"));
    }
    Some(failure.general())
}

/// What a green trunk leaves untested.
pub fn warnings(report: &TrunkReport) -> Vec<String> {
    let Health::Green(recipe) = &report.health else { return Vec::new() };
    let mut warnings = Vec::new();
    if recipe.ran.ran_no_tests {
        warnings.push(format!("the recipe ran no tests; {}", Key::Verify.hint("to change it", "COMMAND")));
    } else if let Some(counts) = recipe.ran.tests.filter(|counts| counts.skipped > 0) {
        let all = counts.passed + counts.failed + counts.skipped;
        warnings.push(format!("the recipe skipped {} of {all} tests in a fresh clone", counts.skipped));
    }
    warnings.extend(report.causes.iter().map(|cause| format!("{}; {}", cause.what, cause.cure)));
    warnings
}
