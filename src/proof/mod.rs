//! Running the recipe and the checks on the exact tree that would land, and judging what they show.

mod before;
mod bench;
mod commands;
mod embedded;
mod garbled;
mod layout;
mod memory;
mod runners;
mod session;
mod task;
mod trial;
mod yardstick;

use std::path::Path;

use anyhow::Result;

pub use bench::Bench;
pub use memory::Recall;
pub use task::{Bounds, Finished, Task};
pub use trial::{Opinion, Trial};

use crate::agent::Verdict;
use crate::error::Failure;
use crate::ledger::Candidate;
use crate::repo::{FileChange, Oid, Repo, Settings};
use crate::report::Reporter;
use crate::store::Store;
use crate::text;
use crate::ticket::{Criterion, TicketId};
use embedded::{Embedded, Part};
use layout::{Kind, Layout};
use memory::{Memory, Purpose};
use session::Session;
use trial::Tried;
use yardstick::Yardstick;

pub enum Judgement {
    Green(Box<Trial>),
    Red(Finished),
    /// Trunk fails as well, so the ticket is not to blame.
    TrunkRed(Finished),
    /// Trunk's versions of the tests that it `edits` fail, and the agent did not say so.
    Undeclared {
        edits: Vec<String>,
        failure: Finished,
    },
    /// The spec's testable surfaces that have no test.
    Untested(Vec<String>),
}

/// What is put forward.
pub struct Submission<'a> {
    pub candidate: &'a Candidate,
    /// Stands for the merge's files, apart from any that git tf writes. Failures are remembered for it.
    pub code: &'a Oid,
    /// What differs between trunk and the merge, apart from the spec.
    pub files: Vec<FileChange>,
    pub criteria: &'a [Criterion],
    pub surfaces: &'a [String],
    /// None for a person's own work.
    pub verdict: Option<&'a Verdict>,
}

/// Two commits, and the files that differ.
struct Change<'a> {
    from: &'a Oid,
    to: &'a Oid,
    files: Vec<FileChange>,
    layout: Layout,
}

#[derive(Clone, Copy)]
pub struct Verifier<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    pub settings: &'a Settings,
    pub reporter: &'a dyn Reporter,
    pub ticket: &'a TicketId,
    pub recall: Recall,
    pub deadline: &'a dyn Deadline,
}

/// No command starts after it.
pub trait Deadline {
    fn out_of_time(&self) -> Option<Failure>;
}

/// The person's check, or else the agent's.
fn check_of(criterion: &Criterion, verdict: Option<&Verdict>) -> Option<Task> {
    let command = criterion.check.clone().or_else(|| verdict?.claim_about(criterion)?.check.clone());
    Some(Task::check(criterion, command.filter(|command| !command.trim().is_empty())?))
}

impl Verifier<'_> {
    pub fn judge(
        &self,
        Submission { candidate, code, files, criteria, surfaces, verdict }: Submission,
    ) -> Result<Judgement> {
        let change = Change {
            from: &candidate.trunk,
            to: &candidate.merge,
            files,
            layout: Layout::of(self.settings)?,
        };
        if !surfaces.is_empty() {
            let untested = change.layout.untested(self.repo, &candidate.tree, surfaces)?;
            if !untested.is_empty() {
                return Ok(Judgement::Untested(untested));
            }
        }
        let recipe = Task::recipe(self.settings)?;
        let persons: Vec<_> = criteria.iter().filter_map(|criterion| check_of(criterion, None)).collect();
        // The agent's checks run last, so that they cannot prepare the ground for a person's.
        let agents = criteria.iter().filter(|criterion| criterion.check.is_none());
        let agents = agents.filter_map(|criterion| check_of(criterion, verdict));
        let tasks: Vec<_> = [recipe].into_iter().chain(persons.clone()).chain(agents).collect();

        let memory = Memory::of(self.store, &candidate.tree, self.settings, Purpose::After, self.recall);
        let failures = Memory::of(self.store, code, self.settings, Purpose::After, self.recall);
        let earlier_failure = failures.failure(&tasks)?;
        let results = match (&earlier_failure, memory.passes(&tasks)?) {
            (Some(failure), _) if self.recall != Recall::Rerun => return Ok(Judgement::Red(failure.clone())),
            (None, Some(passes)) if self.recall != Recall::Rerun => {
                self.reporter.done("The recipe and checks have already passed on this very tree");
                passes
            }
            _ => match self.run_after(candidate, &tasks, 1 + persons.len())? {
                Ok(results) => results,
                Err(failure) => return self.blame(failure, candidate, &failures),
            },
        };

        let mut doubts = Vec::from_iter(
            earlier_failure.map(|failure| format!("{} failed earlier on this same tree", failure.task.label)),
        );
        let yardstick = self.run_yardstick(&change, &results[0], &persons)?;
        if let Some(failure) = yardstick.failure.as_ref().filter(|_| yardstick.is_broken()) {
            let is_changed = |path: &str| {
                let path = Path::new(path.split("::").next().unwrap_or(path).trim_start_matches("./"));
                yardstick.changed.iter().any(|file| path.ends_with(&file.path))
            };
            let declared =
                verdict.map(|verdict| verdict.changed_tests.iter().find(|test| is_changed(&test.path)));
            let why = match declared {
                Some(None) => {
                    return Ok(Judgement::Undeclared { edits: yardstick.edits(), failure: failure.clone() });
                }
                Some(Some(test)) => {
                    format!(" (the agent says: {})", text::shorten(&text::one_line(&test.why), 300))
                }
                None => String::new(),
            };
            doubts.push(format!(
                "it {}, and trunk's tests fail with the new code{why}",
                yardstick.edits().join(", ")
            ));
        }
        let trial = self.weigh(&change, &change.files, criteria, verdict, &results)?;
        Ok(Judgement::Green(Box::new(Trial { yardstick, doubts, ..trial })))
    }

    /// Tries the criteria of a past `landing` on today's `trunk`. None if a command fails there.
    pub fn retry(
        &self,
        landing: &Candidate,
        trunk: &Oid,
        criteria: &[Criterion],
        verdict: &Verdict,
    ) -> Result<Option<Trial>> {
        let checks: Vec<_> =
            criteria.iter().filter_map(|criterion| check_of(criterion, Some(verdict))).collect();
        let results = self.run_on_trunk(trunk, &checks)?;
        if !results.iter().all(|finished| finished.ran.passed()) {
            return Ok(None);
        }
        let files = self.repo.changes(&landing.trunk, trunk)?;
        let change = Change { from: &landing.trunk, to: trunk, files, layout: Layout::of(self.settings)? };
        let own = self.repo.changes(&landing.trunk, &landing.merge)?;
        let trial = self.weigh(&change, &own, criteria, Some(verdict), &results)?;
        Ok(Some(Trial { size: self.repo.diff_size(&landing.trunk, &landing.merge)?, ..trial }))
    }

    /// The results of the recipe and then of each of `checks`, whether or not they pass.
    pub fn run_on_trunk(&self, trunk: &Oid, checks: &[Task]) -> Result<Vec<Finished>> {
        let tree = self.repo.tree_of(trunk)?;
        let mut session = Session::new(self, trunk, &tree, Purpose::Sweep);
        let tasks = [&[Task::recipe(self.settings)?], checks].concat();
        if let Some(passes) = session.memory.passes(&tasks)? {
            return Ok(passes);
        }
        let mut results: Vec<Finished> = Vec::new();
        for task in &tasks {
            let known = results.iter().find(|finished| finished.task.command == task.command).cloned();
            // Red is not retried into green here either.
            let finished = known
                .or(session.memory.failure(std::slice::from_ref(task))?)
                .map_or_else(|| session.run(task), Ok)?;
            if !finished.task.is_setup() {
                session.memory.remember(&finished)?;
            }
            results.push(finished);
        }
        Ok(results)
    }

    /// Whether any test code differs between two commits.
    pub fn tests_differ(&self, from: &Oid, to: &Oid) -> Result<bool> {
        let layout = Layout::of(self.settings)?;
        for FileChange { path, .. } in self.repo.changes(from, to)? {
            let inline_tests_differ = || -> Result<bool> {
                let (old, new) = (self.repo.read_text(from, &path)?, self.repo.read_text(to, &path)?);
                Ok(Embedded::Rust.graft(Part::TestCode, &old, &new).is_some())
            };
            if layout.kind(&path) == Kind::Test
                || Embedded::of(&path) == Some(Embedded::Rust) && inline_tests_differ()?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Sets the `results`, of which the first is the recipe's, against the code without the change.
    /// `own` are the files that the ticket changed.
    fn weigh(
        &self,
        change: &Change,
        own: &[FileChange],
        criteria: &[Criterion],
        verdict: Option<&Verdict>,
        results: &[Finished],
    ) -> Result<Trial> {
        let tried = |criterion: &Criterion| Tried {
            criterion: criterion.clone(),
            after: check_of(criterion, verdict).and_then(|task| {
                let mut finished =
                    results.iter().find(|finished| finished.task.command == task.command)?.clone();
                finished.task = task;
                Some(finished)
            }),
            before: None,
            manual: verdict.and_then(|verdict| verdict.claim_about(criterion)?.manual.clone()),
        };
        let mut criteria: Vec<_> = criteria.iter().map(tried).collect();
        let has_test_code = self.run_before(change, &results[0], &mut criteria)?;
        let needs_canary = criteria.iter().any(|tried| tried.shortfall().is_none())
            && !criteria.iter().any(Tried::went_from_failing_to_passing);
        Ok(Trial {
            recipe: results[0].clone(),
            is_blind: needs_canary && self.is_blind(change, own, &results.iter().collect::<Vec<_>>())?,
            criteria,
            has_test_code,
            yardstick: Yardstick::default(),
            doubts: Vec::new(),
            size: self.repo.diff_size(change.from, change.to)?,
        })
    }

    /// How the recipe fails on `commit`, if it does. The result is not remembered.
    pub fn recipe_failure(&self, commit: &Oid, label: &str) -> Result<Option<Finished>> {
        let task = Task { label: label.into(), ..Task::recipe(self.settings)? };
        let finished = Session::new(self, commit, &self.repo.tree_of(commit)?, Purpose::After).run(&task)?;
        Ok((!finished.ran.passed()).then_some(finished))
    }

    /// Runs `tasks` in order, up to the first that fails. Those from `first_of_agent` on must pass twice.
    fn run_after(
        &self,
        candidate: &Candidate,
        tasks: &[Task],
        first_of_agent: usize,
    ) -> Result<Result<Vec<Finished>, Finished>> {
        let mut session = Session::new(self, &candidate.merge, &candidate.tree, Purpose::After);
        let mut results: Vec<Finished> = Vec::new();
        for (index, task) in tasks.iter().enumerate() {
            if results.iter().any(|finished| finished.task.command == task.command) {
                continue;
            }
            let mut finished = session.run(task)?;
            if finished.ran.passed() && index >= first_of_agent && finished.is_quick() {
                let again = session.run(&task.called("on its second run"))?;
                finished = if again.ran.passed() { finished } else { again };
            }
            if !finished.ran.passed() {
                return Ok(Err(finished));
            }
            self.reporter.done(format!("{} {}", text::capitalized(&task.label), finished.ran));
            session.memory.remember(&finished)?;
            results.push(finished);
        }
        Ok(Ok(results))
    }

    /// A failure that trunk shares may be the machine's, so only the ticket's own is remembered.
    fn blame(&self, failure: Finished, candidate: &Candidate, memory: &Memory) -> Result<Judgement> {
        if failure.task.is_expected_to_pass_on_trunk() {
            self.reporter.done(format!(
                "{} {} on the merge; trying trunk alone",
                text::capitalized(&failure.task.label),
                failure.ran
            ));
            if let Some(on_trunk) = self.recipe_failure(&candidate.trunk, "the recipe on trunk")? {
                return Ok(Judgement::TrunkRed(on_trunk));
            }
        }
        // Setup depends on the network, and says nothing about the code.
        if !failure.task.is_setup() {
            memory.remember(&failure)?;
        }
        Ok(Judgement::Red(failure))
    }
}
