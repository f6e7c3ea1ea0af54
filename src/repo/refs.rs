//! Object ids and refs.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Repo;
use crate::error::Hint;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Oid(String);

impl Oid {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        self.0.get(..9).unwrap_or(&self.0)
    }

    pub(super) fn binary(&self) -> Result<gix::ObjectId> {
        Ok(gix::ObjectId::from_hex(self.0.as_bytes())?)
    }
}

impl FromStr for Oid {
    type Err = anyhow::Error;

    fn from_str(hex: &str) -> Result<Self> {
        ensure!(
            matches!(hex.len(), 40 | 64) && hex.bytes().all(|b| b.is_ascii_hexdigit()),
            "'{hex}' is no object id"
        );
        Ok(Self(hex.to_owned()))
    }
}

impl From<gix::Id<'_>> for Oid {
    fn from(id: gix::Id<'_>) -> Self {
        Self(id.to_string())
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl AsRef<OsStr> for Oid {
    fn as_ref(&self) -> &OsStr {
        self.0.as_ref()
    }
}

pub fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

impl Repo {
    /// What the ref with this full name points to.
    pub fn resolve(&self, name: &str) -> Result<Option<Oid>> {
        if gix::refs::FullName::try_from(name).is_err() {
            return Ok(None);
        }
        if self.uses_reftable {
            return self
                .git(["rev-parse", "--quiet", "--verify", name])
                .optional()?
                .map(|hex| hex.parse())
                .transpose();
        }
        let Some(mut reference) = self.objects.try_find_reference(name)? else { return Ok(None) };
        Ok(Some(reference.follow_to_object()?.into()))
    }

    /// As [`Self::resolve`], and with at most one git command.
    pub fn resolve_all(&self, names: &[String]) -> Result<Vec<Option<Oid>>> {
        if !self.uses_reftable || names.len() < 2 {
            return names.iter().map(|name| self.resolve(name)).collect();
        }
        let all: HashMap<_, _> = self.refs(&[])?.into_iter().collect();
        Ok(names.iter().map(|name| all.get(name).cloned()).collect())
    }

    pub fn tip(&self, branch: &str) -> Result<Option<Oid>> {
        self.resolve(&branch_ref(branch))
    }

    /// The full names and values of the refs that match a `for-each-ref` pattern.
    pub fn refs(&self, patterns: &[&str]) -> Result<Vec<(String, Oid)>> {
        let listing =
            self.git(["for-each-ref", "--format=%(objectname) %(refname)"]).args(patterns).text()?;
        let parse = |line: &str| {
            let (oid, name) = line.split_once(' ').context("git for-each-ref gave an odd line")?;
            Ok((name.to_owned(), oid.parse()?))
        };
        listing.lines().map(parse).collect()
    }

    /// The full names and tips of all local and remote-tracking branches.
    pub fn all_branches(&self) -> Result<Vec<(String, Oid)>> {
        if self.uses_reftable {
            return self.refs(&["refs/heads", "refs/remotes"]);
        }
        let references = self.objects.references()?;
        let branches = references.local_branches()?.chain(references.remote_branches()?).flatten();
        Ok(branches
            .filter_map(|branch| Some((branch.name().as_bstr().to_string(), branch.try_id()?.into())))
            .collect())
    }

    /// The remote-tracking branch that `branch` follows, such as `origin/main`, and its tip.
    pub fn upstream_of(&self, branch: &str) -> Result<Option<(String, Oid)>> {
        let Ok(name) = gix::refs::FullName::try_from(branch_ref(branch)) else { return Ok(None) };
        let tracking =
            self.objects.branch_remote_tracking_ref_name(name.as_ref(), gix::remote::Direction::Fetch);
        let Some(Ok(tracking)) = tracking else { return Ok(None) };
        Ok(self.resolve(&tracking.as_bstr().to_string())?.map(|tip| (tracking.shorten().to_string(), tip)))
    }

    /// The `git pull` that works on `branch`. By default git refuses to pull into a branch with commits of its own.
    pub fn pull_hint(&self, purpose: &str, branch: &str) -> Result<Hint> {
        let has_own_commits = match (self.upstream_of(branch)?, self.tip(branch)?) {
            (Some((_, upstream)), Some(tip)) => !self.contains(&upstream, &tip)?,
            _ => false,
        };
        let rebase = has_own_commits.then_some("--rebase");
        Ok(Hint::git(format!("{purpose}, on {branch}"), ["pull"].into_iter().chain(rebase)))
    }

    /// The tips of the branches called `branch` on any remote, and of its upstream, as they were last fetched.
    pub fn remote_tips_of(&self, branch: &str) -> Result<Vec<Oid>> {
        let mut tips = Vec::from_iter(self.upstream_of(branch)?.map(|(_, tip)| tip));
        for remote in self.objects.remote_names() {
            tips.extend(self.resolve(&format!("refs/remotes/{remote}/{branch}"))?);
        }
        Ok(tips)
    }

    /// Points a ref at `oid`. Its reflog keeps what it held before.
    pub fn set_ref(&self, name: &str, oid: &Oid, why: &str) -> Result<()> {
        self.git(["update-ref", "--create-reflog", "-m", why, name, oid.as_str()]).run()
    }

    /// Removes the lock of a git command that was killed. Only for when nothing else writes the branch.
    pub fn break_branch_lock(&self, branch: &str) -> Result<()> {
        super::break_lock(&self.common_dir, &branch_ref(branch))
    }

    /// Deletes a branch only if it is still at `tip`.
    pub fn delete_branch(&self, branch: &str, tip: &Oid) -> Result<()> {
        self.git(["update-ref", "-d", &branch_ref(branch), tip.as_str()]).run()
    }

    /// Where a branch has been since the Unix time `since`, newest first.
    pub fn former_tips(&self, branch: &str, since: i64) -> Result<Vec<Oid>> {
        let since = format!("--max-age={since}");
        self.git(["rev-list", "--walk-reflogs", &since, &branch_ref(branch), "--"]).oids()
    }
}
