//! What git tells the `reference-transaction` hook, and what that really changes.

use std::env;

use anyhow::{Context, Result};

use crate::process::Actor;
use crate::repo::{Checkout, Oid, Repo, branch_ref};

enum Value {
    None,
    Object(Oid),
    Symbolic(String),
}

impl Value {
    fn parse(word: &str) -> Result<Self> {
        Ok(match word.strip_prefix("ref:") {
            Some(target) => Self::Symbolic(target.into()),
            None if word.bytes().all(|digit| digit == b'0') => Self::None,
            None => Self::Object(word.parse()?),
        })
    }
}

struct Update {
    /// Often `None` although the ref exists.
    old: Value,
    new: Value,
    name: String,
}

pub struct Transaction {
    updates: Vec<Update>,
    /// Ties together the transactions of one git command.
    pub git_pid: u32,
}

/// A ref that gets another value.
pub struct Move {
    pub name: String,
    pub from: Option<Oid>,
    /// None deletes it.
    pub to: Option<Oid>,
}

pub struct Changes {
    pub actor: Actor,
    /// Branches for a person; for an agent, every ref that the worktrees share.
    pub moves: Vec<Move>,
    /// It writes HEAD, ORIG_HEAD or another ref of the worktree that git runs in.
    pub touches_worktree: bool,
    /// What `git merge` is about to merge into trunk. It has not touched any file yet.
    pub merging: Vec<Oid>,
}

impl Transaction {
    pub fn parse(input: &[u8], git_pid: u32) -> Result<Self> {
        let update = |line: &str| {
            let (old, rest) = line.split_once(' ').context("git gave the hook an odd line")?;
            let (new, name) = rest.split_once(' ').context("git gave the hook an odd line")?;
            Ok(Update { old: Value::parse(old)?, new: Value::parse(new)?, name: name.into() })
        };
        Ok(Self {
            updates: String::from_utf8_lossy(input).lines().map(update).collect::<Result<_>>()?,
            git_pid,
        })
    }

    pub(super) fn new_tip_of(&self, branch: &str) -> Option<&Oid> {
        let name = branch_ref(branch);
        self.updates.iter().find_map(|update| match &update.new {
            Value::Object(tip) if update.name == name => Some(tip),
            _ => None,
        })
    }

    pub(super) fn changes(&self, repo: &Repo, trunk: &str) -> Result<Changes> {
        let actor = Actor::in_repository(&repo.common_dir);
        let (own, mut shared): (Vec<_>, Vec<_>) =
            self.updates.iter().partition(|update| update.is_per_worktree());
        shared.retain(|update| !actor.is_person() || update.name.starts_with("refs/heads/"));
        let names: Vec<_> = shared.iter().map(|update| update.name.clone()).collect();
        let (mut moves, trunk_ref) = (Vec::new(), branch_ref(trunk));
        for (update, from) in shared.into_iter().zip(repo.resolve_all(&names)?) {
            let to = match &update.new {
                Value::None if update.is_pruning(repo) => from.clone(),
                Value::None => None,
                Value::Object(oid) => Some(oid.clone()),
                Value::Symbolic(target) => repo.resolve(target)?,
            };
            if update.name == trunk_ref && from == to {
                super::audit::log_trunk_move(&repo.common_dir, from.as_ref(), None)?;
            }
            moves.extend((from != to).then(|| Move { name: update.name.clone(), from, to }));
        }
        let mut merging = Vec::new();
        if own.iter().any(|update| update.name == "ORIG_HEAD") {
            // Undocumented, and the only sign of a merge that comes before git changes the files.
            let heads =
                env::vars_os().filter_map(|(name, _)| name.to_str()?.strip_prefix("GITHEAD_")?.parse().ok());
            merging.extend(heads);
        }
        let is_on_trunk =
            |dir| Ok::<_, anyhow::Error>(Checkout::new(dir).branch()?.as_deref() == Some(trunk));
        if !merging.is_empty() && !repo.here.as_deref().map_or(Ok(false), is_on_trunk)? {
            merging.clear();
        }
        Ok(Changes { actor, moves, touches_worktree: !own.is_empty(), merging })
    }
}

impl Update {
    fn is_per_worktree(&self) -> bool {
        let is_pseudo = !self.name.contains('/');
        is_pseudo
            || ["refs/bisect/", "refs/rewritten/", "refs/worktree/"]
                .iter()
                .any(|dir| self.name.starts_with(dir))
    }

    /// `git gc` deletes the loose copy of a ref that it has packed. A real deletion locks `packed-refs`.
    fn is_pruning(&self, repo: &Repo) -> bool {
        let Value::Object(old) = &self.old else { return false };
        let is_packed =
            |packed: Vec<u8>| String::from_utf8_lossy(&packed).contains(&format!("{old} {}\n", self.name));
        !repo.common_dir.join("packed-refs.lock").exists()
            && std::fs::read(repo.common_dir.join("packed-refs")).is_ok_and(is_packed)
    }
}
