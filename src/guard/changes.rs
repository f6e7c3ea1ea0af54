//! What a transaction really changes, and which parts of that a ticket can have a stake in. Pure.

use std::path::PathBuf;

use crate::repo::{Oid, branch_ref};
use crate::ticket::TicketId;

/// Who asks for the change.
#[derive(Clone, Debug, PartialEq)]
pub enum Requester {
    Person {
        /// They have set the variable that overrides the guard.
        overrides: bool,
    },
    Agent {
        ticket: TicketId,
        /// The command was started by a hook of `git commit`.
        is_in_commit_hook: bool,
    },
}

/// A ref that gets another value.
#[derive(Clone, Debug, PartialEq)]
pub struct Move {
    pub name: String,
    pub from: Option<Oid>,
    /// None deletes it.
    pub to: Option<Oid>,
}

#[derive(Clone, Debug)]
pub struct Changes {
    pub requester: Requester,
    /// Branches for a person; for an agent, every ref that the worktrees share.
    pub moves: Vec<Move>,
    /// The worktree whose HEAD, ORIG_HEAD or other own ref is written.
    pub worktree: Option<PathBuf>,
    /// What `git merge` is about to merge into trunk. It has not touched any file yet.
    pub merging: Vec<Oid>,
    /// The tip of the branch that git is in the middle of renaming.
    pub renaming: Option<Oid>,
}

/// A change that can put a ticket's commits on trunk, or lose them.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Trunk gets all that these commits reach.
    OntoTrunk(Vec<Oid>),
    DeleteTrunk,
    DeleteBranch {
        name: String,
        tip: Oid,
    },
}

impl Changes {
    /// Without the moves of any other ref than `branch`.
    pub fn limited_to(mut self, branch: &str) -> Self {
        self.moves.retain(|change| change.name == branch_ref(branch));
        self
    }

    pub fn effects(&self, trunk: &str) -> Vec<Effect> {
        if !self.merging.is_empty() {
            return vec![Effect::OntoTrunk(self.merging.clone())];
        }
        let trunk_ref = branch_ref(trunk);
        let mut effects = Vec::new();
        for Move { name, from, to } in &self.moves {
            if *name == trunk_ref {
                // `git branch -M SOURCE trunk` shows the hook two deletions, and never trunk's new value.
                effects.push(match to.as_ref().or(self.renaming.as_ref()) {
                    Some(tip) => Effect::OntoTrunk(vec![tip.clone()]),
                    None => Effect::DeleteTrunk,
                });
            } else if let (Some(tip), None) = (from, to) {
                effects.push(Effect::DeleteBranch { name: name.clone(), tip: tip.clone() });
            }
        }
        effects
    }
}
