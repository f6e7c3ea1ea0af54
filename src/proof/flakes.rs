//! Telling a flake from a failure, and finding out whose the flake is.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use super::cache::Purpose;
use super::embedded::Embedded;
use super::layout::Kind;
use super::result::CommandResult;
use super::session::Session;
use super::verifier::{Change, Verifier};
use crate::exec::{self, Role, Task};
use crate::ledger::{Flake, FlakeCause};
use crate::repo::{self, Edit, FileChange, Oid};
use crate::store::FlakeSighting;
use crate::text;
use crate::ticket::TicketId;

/// A command's result once a failure has had its second chance.
pub struct Settled {
    pub result: CommandResult,
    /// How it failed first, if `result` is a pass all the same.
    pub flaked: Option<CommandResult>,
}

/// Runs `task`. After a failure, which may be an `earlier` one, it must pass twice, alone, to count as passing.
pub fn settle(session: &mut Session, task: &Task, earlier: Option<CommandResult>) -> Result<Settled> {
    let host = session.verifier.host();
    let first = match earlier {
        Some(failure) => failure,
        None => session.run(task)?,
    };
    if first.passed() {
        return Ok(Settled { result: first, flaked: None });
    }
    host.reporter.done(format!("{}; running it again, alone", text::capitalized(&first.summary())));
    // One of the two runs starts as a fresh clone does, since a failed run can leave what the next one needs.
    // For a check that means running the recipe first, so it waits until the cheap run has passed.
    let is_recipe = task.role == Role::Recipe;
    if is_recipe {
        session.start_over()?;
    }
    let second = session.run_alone(task)?;
    if !second.passed() {
        return Ok(Settled { result: second, flaked: None });
    }
    if !is_recipe {
        session.start_over()?;
        session.run_alone(&Task::recipe(host.settings)?)?;
    }
    let third = session.run_alone(task)?;
    if third.passed() && first.has_overlapped && exec::take_turns_from_now_on() {
        host.reporter.done("Verifications disturb each other, so they take turns from here on");
    }
    Ok(Settled { flaked: third.passed().then_some(first), result: third })
}

/// Works out whose the flaky `failure` on a ticket's `change` is, and keeps that with its work.
pub fn record(verifier: Verifier, failure: &CommandResult, change: &Change) -> Result<()> {
    let ticket = verifier.runner.ticket;
    let cause = if let Some(cause) = cause_in_the_machine(failure) {
        cause
    } else if is_in_a_new_test(verifier, failure, change)? {
        FlakeCause::OwnTest
    } else {
        let is_known = was_seen_without(verifier, failure, ticket)?;
        note(verifier, failure, Some(ticket))?;
        if is_known { FlakeCause::SeenWithoutChange } else { FlakeCause::Unexplained }
    };
    let flake = flake(failure, cause);
    verifier.host().reporter.done(text::capitalized(&flake.to_string()));
    verifier.cache(&change.work, Purpose::Flakes).add_flake(flake)
}

/// The same for a flaky `failure` on trunk, which holds every change that has landed.
pub fn record_on_trunk(verifier: Verifier, failure: &CommandResult, trunk: &Oid) -> Result<()> {
    let host = verifier.host();
    let cause = cause_in_the_machine(failure);
    if cause.is_none() {
        note(verifier, failure, None)?;
    }
    host.reporter.done(format!("{} is flaky: it passes now", text::capitalized(&failure.task.label)));
    let flake = flake(failure, cause.unwrap_or(FlakeCause::Unexplained));
    verifier.cache(&host.repo.tree_of(trunk)?, Purpose::Flakes).add_flake(flake)
}

fn flake(failure: &CommandResult, cause: FlakeCause) -> Flake {
    let Task { label, command, .. } = failure.task.clone();
    Flake { label, command, tests: failure.failures.iter().map(|test| test.name.clone()).collect(), cause }
}

fn cause_in_the_machine(failure: &CommandResult) -> Option<FlakeCause> {
    if failure.has_overlapped {
        Some(FlakeCause::Overlap)
    } else if failure.ran.was_killed() {
        Some(FlakeCause::Killed)
    } else {
        None
    }
}

/// One for each test that failed, or one without a name.
fn sightings(failure: &CommandResult, ticket: Option<&TicketId>) -> Result<Vec<FlakeSighting>> {
    // Times, ports and process ids differ from run to run.
    let output = failure.output.join("\n").replace(|c: char| c.is_ascii_digit(), "");
    let output_digest = repo::digest(output.as_bytes())?;
    let sighting = |test| FlakeSighting {
        command: failure.task.command.clone(),
        test,
        output_digest: output_digest.clone(),
        ticket: ticket.cloned(),
        at: Timestamp::now(),
    };
    if failure.failures.is_empty() {
        return Ok(vec![sighting(None)]);
    }
    Ok(failure.failures.iter().map(|test| sighting(Some(test.name.clone()))).collect())
}

fn note(verifier: Verifier, failure: &CommandResult, ticket: Option<&TicketId>) -> Result<()> {
    if !verifier.policy.keeps_results() {
        return Ok(());
    }
    verifier.host().store.add_flake_sightings(sightings(failure, ticket)?)
}

fn was_seen_without(verifier: Verifier, failure: &CommandResult, ticket: &TicketId) -> Result<bool> {
    let mut known = verifier.host().store.flake_sightings()?;
    known.retain(|sighting| sighting.ticket.as_ref() != Some(ticket));
    let is_known = |new: &FlakeSighting| {
        known.iter().any(|old| match new.test {
            Some(_) => old.test == new.test,
            None => old.command == new.command && old.output_digest == new.output_digest,
        })
    };
    Ok(sightings(failure, None)?.iter().all(is_known))
}

fn is_in_a_new_test(verifier: Verifier, failure: &CommandResult, change: &Change) -> Result<bool> {
    let repo = verifier.host().repo;
    let holds_tests =
        |path: &Path| change.layout.kind(path) == Kind::Test || Embedded::of(path) == Some(Embedded::Rust);
    for FileChange { path, edit } in change.files.iter().filter(|file| holds_tests(&file.path)) {
        if failure.failures.is_empty() {
            let name = path.to_string_lossy();
            let last_words = failure.output.iter().rev().take(5);
            if *edit == Edit::Added
                && last_words.chain([&failure.task.command]).any(|line| line.contains(&*name))
            {
                return Ok(true);
            }
            continue;
        }
        let (old, new) = (repo.read_text(change.from, path)?, repo.read_text(change.to, path)?);
        let is_new = |name: &str| defines(&new, name) && !defines(&old, name);
        if failure.failures.iter().any(|test| is_new(name_in_source(&test.name))) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A test's name without the file, groups and parameters that its runner adds.
fn name_in_source(reported: &str) -> &str {
    let name = reported.split('[').next().unwrap_or(reported);
    let name = ["::", " > "].iter().fold(name, |name, mark| name.rsplit(mark).next().unwrap_or(name)).trim();
    if let Some((exunit_name, _module)) = name.strip_prefix("test ").and_then(|rest| rest.rsplit_once(" (")) {
        return exunit_name;
    }
    if name.contains(' ') {
        return name;
    }
    // Go writes a subtest's spaces as underscores, so its function stands in.
    let function = name.split_once(".Test").map_or(name, |(package, _)| &name[package.len() + 1..]);
    let function = function.split('/').next().unwrap_or(function);
    function.rsplit(['.', '#']).next().unwrap_or(function)
}

/// Whether `source` has a test called `name`. Mocha and RSpec put the names of its groups in front.
fn defines(source: &str, name: &str) -> bool {
    let mut endings = name.match_indices(' ').map(|(at, _)| &name[at + 1..]);
    let is_quoted =
        |words: &str| ['"', '\'', '`'].iter().any(|quote| source.contains(&format!("{quote}{words}{quote}")));
    !name.is_empty() && (source.contains(name) || endings.any(is_quoted))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_reported_name_is_cut_down_to_the_one_in_the_source() {
        for (reported, in_source) in [
            ("tests/test_rain.py::Rain::test_skip[1.5-mm]", "test_skip"),
            ("rain::tests::skips", "skips"),
            ("rain.test.js > after rain > waits 1.5 days", "waits 1.5 days"),
            ("drip.RainTest.skips", "skips"),
            ("RainTest#test_skip", "test_skip"),
            ("example.com/drip.TestWet/light_rain", "TestWet"),
            ("test_drip.TestRain.test_wet", "test_wet"),
            ("drip_test.exs > test skips rain (WaterTest)", "skips rain"),
        ] {
            assert_eq!(super::name_in_source(reported), in_source);
        }
    }

    #[test]
    fn a_name_is_found_without_those_of_its_groups() {
        assert!(super::defines("describe('water', () => it('skips rain'))", "water skips rain"));
        assert!(!super::defines("describe('water', () => it('counts rain'))", "water skips rain"));
    }
}
