//! Running the recipe and the checks on the exact tree that would land, and judging what they show.

mod bench;
mod memory;
mod task;
mod test_changes;
mod test_count;

use anyhow::Result;

pub use bench::Bench;
pub use memory::Recall;
pub use task::{Finished, Task};

use crate::agent::Verdict;
use crate::ledger::{Candidate, Evidence, Judged, Ran};
use crate::repo::{Oid, Repo, Settings};
use crate::report::Reporter;
use crate::store::Store;
use crate::text;
use crate::ticket::{Criterion, Standing, TicketId};
use memory::Memory;

pub enum Judgement {
    Green(Evidence),
    Red(Finished),
    /// Trunk fails as well, so the ticket is not to blame.
    TrunkRed(Finished),
}

pub struct Verifier<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    pub settings: &'a Settings,
    pub reporter: &'a dyn Reporter,
    pub ticket: &'a TicketId,
    pub recall: Recall,
}

impl Verifier<'_> {
    pub fn judge(
        &self,
        candidate: &Candidate,
        criteria: &[Criterion],
        verdict: Option<&Verdict>,
    ) -> Result<Judgement> {
        let claim =
            |criterion: &Criterion| verdict?.criteria.iter().find(|claim| criterion.is_called(&claim.id));
        let check = |criterion: &Criterion| {
            criterion
                .check
                .clone()
                .or_else(|| claim(criterion)?.check.clone())
                .filter(|check| !check.trim().is_empty())
        };
        // The agent's checks run last, so that they cannot prepare the ground for a person's.
        let (persons, agents): (Vec<_>, Vec<_>) =
            criteria.iter().partition(|criterion| criterion.check.is_some());
        let checks = persons
            .into_iter()
            .chain(agents)
            .filter_map(|criterion| Some(Task::check(criterion, check(criterion)?)));
        let tasks: Vec<_> = [Task::recipe(self.settings)?].into_iter().chain(checks).collect();

        let memory = Memory::of(self.store, &candidate.tree, self.settings, self.recall);
        let earlier_failure = memory.failure(&tasks)?;
        let results = match (&earlier_failure, memory.passes(&tasks)?) {
            (Some(failure), _) if self.recall != Recall::Rerun => return Ok(Judgement::Red(failure.clone())),
            (None, Some(passes)) if self.recall != Recall::Rerun => {
                self.reporter.done("The recipe and checks have already passed on this very tree");
                passes
            }
            _ => match self.run(&candidate.merge, &tasks, &memory)? {
                Ok(results) => results,
                Err(failure) => return self.blame(failure, candidate, &memory),
            },
        };

        let mut doubts = test_changes::find(self.repo, self.settings, candidate, criteria)?;
        doubts.extend(
            earlier_failure.map(|failure| format!("{} failed earlier on this same tree", failure.task.label)),
        );
        let judged = criteria.iter().map(|criterion| {
            let ran =
                check(criterion).and_then(|check| results.iter().find(|ran| ran.command == check).cloned());
            let reason = why_residual(criterion, ran.as_ref(), &doubts).map(str::to_owned);
            let status = if reason.is_some() { Standing::Residual } else { Standing::Proven };
            let manual = claim(criterion).and_then(|claim| claim.manual.clone());
            Judged { criterion: Criterion { status, ..criterion.clone() }, ran, reason, manual }
        });
        let size = self.repo.diff_size(&candidate.trunk, &candidate.merge)?;
        Ok(Judgement::Green(Evidence {
            recipe: results[0].clone(),
            criteria: judged.collect(),
            doubts,
            size,
        }))
    }

    /// How the recipe fails on `commit`, if it does. The result is not remembered.
    pub fn recipe_failure(&self, commit: &Oid, label: &str) -> Result<Option<Finished>> {
        let task = Task { label: label.into(), ..Task::recipe(self.settings)? };
        let tree = self.repo.tree_of(commit)?;
        Ok(self.run(commit, &[task], &Memory::of(self.store, &tree, self.settings, Recall::ReadOnly))?.err())
    }

    /// Runs `tasks` in order, up to the first that fails.
    fn run(&self, commit: &Oid, tasks: &[Task], memory: &Memory) -> Result<Result<Vec<Ran>, Finished>> {
        let bench = Bench::holding(commit, self.repo, self.store, self.settings, self.reporter)?;
        let mut results: Vec<Ran> = Vec::new();
        let mut is_pristine = true;
        for task in Task::setup(self.settings).iter().chain(tasks) {
            if results.iter().any(|ran| ran.command == task.command) {
                continue;
            }
            // What the last command built stays; what it did to tracked files must not help this one.
            if !std::mem::take(&mut is_pristine) {
                bench.restore_tracked_files()?;
            }
            let finished = task.run_as_agent(self.ticket, &bench.site(), self.settings, self.reporter)?;
            if !finished.ran.passed() {
                return Ok(Err(finished));
            }
            if !task.is_setup() {
                self.reporter.done(format!("{} {}", text::capitalized(&task.label), finished.ran));
                memory.remember(&finished)?;
                results.push(finished.ran);
            }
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

fn why_residual(criterion: &Criterion, ran: Option<&Ran>, doubts: &[String]) -> Option<&'static str> {
    match ran {
        None => Some("no check decides it"),
        Some(ran) if ran.ran_no_tests => Some("its check ran no tests"),
        Some(_) if criterion.check.is_none() => {
            Some("the agent's own check passed, but nobody has confirmed that it shows this")
        }
        Some(_) if !doubts.is_empty() => Some("its check passed, but the result is in doubt"),
        Some(_) => None,
    }
}
