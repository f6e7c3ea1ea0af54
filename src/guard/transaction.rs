//! What git tells the `reference-transaction` hook, and working out what that really changes.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};

use super::changes::{Changes, Move, Requester};
use super::recovery;
use crate::process::Actor;
use crate::repo::{Checkout, Oid, Repo, branch_ref};

/// No refusal names it, since agents follow hints.
const OVERRIDE: &str = "TICKET_FLOW_MERGE_OK";
const PER_WORKTREE_FOLDERS: [&str; 3] = ["refs/bisect/", "refs/rewritten/", "refs/worktree/"];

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

impl Update {
    fn parse(line: &str) -> Result<Self> {
        let (old, rest) = line.split_once(' ').context("git gave the hook an odd line")?;
        let (new, name) = rest.split_once(' ').context("git gave the hook an odd line")?;
        Ok(Self { old: Value::parse(old)?, new: Value::parse(new)?, name: name.into() })
    }

    fn is_per_worktree(&self) -> bool {
        !self.name.contains('/') || PER_WORKTREE_FOLDERS.iter().any(|folder| self.name.starts_with(folder))
    }
}

pub struct Transaction {
    updates: Vec<Update>,
    /// Ties together the transactions of one git command.
    pub git_pid: u32,
}

impl Transaction {
    pub fn parse(input: &[u8], git_pid: u32) -> Result<Self> {
        let updates = String::from_utf8_lossy(input).lines().map(Update::parse).collect::<Result<_>>()?;
        Ok(Self { updates, git_pid })
    }

    /// Gives each ref that is one of `names` in another letter case that name.
    pub(super) fn respell(&mut self, names: &[String]) {
        for update in &mut self.updates {
            if let Some(name) = names.iter().find(|name| name.eq_ignore_ascii_case(&update.name)) {
                update.name.clone_from(name);
            }
        }
    }

    pub(super) fn names(&self, branch: &str) -> bool {
        let name = branch_ref(branch);
        self.updates.iter().any(|update| update.name == name)
    }

    pub(super) fn new_tip_of(&self, branch: &str) -> Option<&Oid> {
        let name = branch_ref(branch);
        self.updates.iter().find_map(|update| match &update.new {
            Value::Object(tip) if update.name == name => Some(tip),
            _ => None,
        })
    }

    pub(super) fn changes(&self, repo: &Repo, trunk: &str) -> Result<Changes> {
        let requester = requester(repo);
        let is_agent = matches!(requester, Requester::Agent { .. });
        let mut shared: Vec<_> = self.updates.iter().filter(|update| !update.is_per_worktree()).collect();
        shared.retain(|update| is_agent || update.name.starts_with("refs/heads/"));
        let moves = moves(repo, &shared)?;
        let deletes = moves.iter().any(|change| change.to.is_none());
        Ok(Changes {
            requester,
            moves,
            worktree: repo.here.clone().filter(|_| self.updates.iter().any(Update::is_per_worktree)),
            merging: self.merging_into(repo, trunk)?,
            renaming: if deletes { recovery::being_renamed(repo) } else { None },
        })
    }

    /// `git merge` first writes ORIG_HEAD, with a `GITHEAD_<commit>` variable for each commit that it merges.
    /// That is undocumented, and the only sign of a merge that comes before git changes the files.
    fn merging_into(&self, repo: &Repo, trunk: &str) -> Result<Vec<Oid>> {
        let Some(here) = &repo.here else { return Ok(Vec::new()) };
        if !self.updates.iter().any(|update| update.name == "ORIG_HEAD") {
            return Ok(Vec::new());
        }
        let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let heads: Vec<_> = names.filter_map(|name| name.strip_prefix("GITHEAD_")?.parse().ok()).collect();
        let is_trunk =
            |branch: String| branch == trunk || repo.ignores_case() && branch.eq_ignore_ascii_case(trunk);
        let is_into_trunk = !heads.is_empty() && Checkout::new(here).branch()?.is_some_and(is_trunk);
        Ok(if is_into_trunk { heads } else { Vec::new() })
    }
}

fn requester(repo: &Repo) -> Requester {
    match Actor::in_repository(&repo.common_dir) {
        Actor::Person => {
            Requester::Person { overrides: env::var_os(OVERRIDE).is_some_and(|value| value == "1") }
        }
        Actor::Agent(ticket) => Requester::Agent {
            ticket,
            is_in_commit_hook: env::var_os("GIT_INDEX_FILE").is_some()
                && env::var_os("GIT_AUTHOR_DATE").is_some(),
        },
    }
}

/// The updates that change a ref's value. That leaves out both steps by which `git gc` packs a ref.
fn moves(repo: &Repo, updates: &[&Update]) -> Result<Vec<Move>> {
    let packed = LazyCell::new(|| lines_of(&repo.common_dir.join("packed-refs")));
    let being_packed = LazyCell::new(|| lines_of(&repo.common_dir.join("packed-refs.new")));
    let names: Vec<_> = updates.iter().map(|update| update.name.clone()).collect();
    let mut moves = Vec::new();
    for (Update { old, new, name }, from) in updates.iter().zip(repo.resolve_all(&names)?) {
        let to = match (old, new) {
            // The first step copies the value that the ref had a moment ago. A real update has it in the ref's lock.
            (Value::None, Value::Object(oid))
                if being_packed.contains(&format!("{oid} {name}"))
                    && !lines_of(&repo.common_dir.join(format!("{name}.lock"))).contains(oid.as_str()) =>
            {
                continue;
            }
            // The second deletes the loose file. A real deletion of a packed ref also comes with no old value.
            (Value::Object(oid), Value::None) if packed.contains(&format!("{oid} {name}")) => continue,
            (_, Value::None) => None,
            (_, Value::Object(oid)) => Some(oid.clone()),
            (_, Value::Symbolic(target)) => repo.resolve(target)?,
        };
        if from != to {
            moves.push(Move { name: name.clone(), from, to });
        }
    }
    Ok(moves)
}

/// A missing file has none.
fn lines_of(file: &Path) -> HashSet<String> {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).lines().map(str::to_owned).collect()
}
