//! Commands run one after another on one tree. The checkout is made only when the first needs it.

use anyhow::Result;

use super::memory::{Memory, Purpose};
use super::task::Bounds;
use super::{Bench, Finished, Task, Verifier};
use crate::repo::Oid;

pub struct Session<'a> {
    verifier: &'a Verifier<'a>,
    tree: &'a Oid,
    /// The commit that has `tree`, or that `tree` is a variant of.
    commit: &'a Oid,
    bounds: Bounds,
    pub memory: Memory<'a>,
    bench: Option<Bench<'a>>,
    setup_failure: Option<Finished>,
}

impl<'a> Session<'a> {
    pub fn new(verifier: &'a Verifier, commit: &'a Oid, tree: &'a Oid, purpose: Purpose) -> Self {
        let memory = Memory::of(verifier.store, tree, verifier.settings, purpose, verifier.recall);
        let bounds = Bounds::of(verifier.settings);
        Self { verifier, tree, commit, bounds, memory, bench: None, setup_failure: None }
    }

    pub fn within(self, bounds: Bounds) -> Self {
        Self { bounds, ..self }
    }

    /// The task's result, or the setup command's if that fails.
    pub fn run(&mut self, task: &Task) -> Result<Finished> {
        let Verifier { repo, store, settings, reporter, ticket, deadline, .. } = *self.verifier;
        if let Some(failure) = deadline.out_of_time() {
            return Err(failure.into());
        }
        let mut is_pristine = self.bench.is_none();
        let bench = match &mut self.bench {
            Some(bench) => bench,
            empty => {
                let commit = match repo.tree_of(self.commit)? == *self.tree {
                    true => self.commit.clone(),
                    false => {
                        repo.private_commit(self.tree, &[self.commit], "A variant for git tf to test")?
                    }
                };
                let bench = empty.insert(Bench::holding(&commit, repo, store, settings, reporter)?);
                if let Some(setup) = Task::setup(settings) {
                    let finished =
                        setup.run_as_agent(ticket, &bench.site(), Bounds::of(settings), reporter)?;
                    (self.setup_failure, is_pristine) = ((!finished.ran.passed()).then_some(finished), false);
                }
                bench
            }
        };
        if let Some(failure) = &self.setup_failure {
            return Ok(failure.clone());
        }
        // What the last command built stays; what it did to tracked files must not help this one.
        if !is_pristine {
            bench.restore_tracked_files()?;
        }
        task.run_as_agent(ticket, &bench.site(), self.bounds, reporter)
    }

    /// Runs `tasks` in order up to the first failure that `counts`, and remembers the outcome.
    pub fn first_failure(
        &mut self,
        tasks: &[Task],
        counts: impl Fn(&Finished) -> bool,
    ) -> Result<Option<Finished>> {
        let key = tasks.iter().map(|task| task.command.as_str()).collect::<Vec<_>>().join("\n");
        if let Some(known) = self.memory.recall(&key)? {
            return Ok(known);
        }
        let mut failure = None;
        for task in tasks {
            let finished = self.run(task)?;
            // Setup depends on the network, and says nothing lasting about the code.
            if finished.task.is_setup() {
                return Ok(Some(finished));
            } else if !finished.ran.passed() && counts(&finished) {
                failure = Some(finished);
                break;
            }
        }
        self.memory.keep(&key, &failure)?;
        Ok(failure)
    }
}
