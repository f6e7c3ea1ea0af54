//! The commits of a replay, and what they claim.

use std::collections::HashSet;
use std::slice::from_ref;

use anyhow::{Context, Result, bail};

use crate::error::{Failure, Hint};
use crate::ledger::Trailers;
use crate::repo::{Git, Headline, Oid, Repo};

const MOST_COMMITS: usize = 1_000;

pub struct Range {
    pub base: Oid,
    pub tip: Oid,
}

/// A commit with the checks that it claims, if any.
pub struct Claiming {
    pub commit: Headline,
    pub checks: Vec<String>,
}

impl Range {
    /// `A..B`, or one commit. The default is what HEAD has and its upstream lacks, or else HEAD alone.
    pub fn parse(repo: &Repo, typed: Option<&str>) -> Result<Self> {
        let find = |name: &str| -> Result<Option<Oid>> {
            let args =
                ["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{name}^{{commit}}")];
            let git = repo.here.as_deref().map_or_else(|| repo.git(args), |here| Git::new(here, args));
            Ok(git.text().ok().and_then(|hex| hex.parse().ok()))
        };
        let need = |name: &str| {
            let name = if name.is_empty() { "HEAD" } else { name };
            find(name)?.with_context(|| {
                Failure::usage(format!("'{name}' is no commit here"))
                    .with(Hint::git("if this clone is shallow, as in CI", ["fetch", "--unshallow"]))
                    .hint("for example", ["replay", "origin/main..HEAD"])
            })
        };
        if let Some((base, tip)) = typed.and_then(|typed| typed.split_once("...").or(typed.split_once("..")))
        {
            return Ok(Self { base: need(base)?, tip: need(tip)? });
        }
        let tip = need(typed.unwrap_or_default())?;
        let upstream = if typed.is_none() { find("@{upstream}")?.or(find("origin/HEAD")?) } else { None };
        let base = match upstream.filter(|upstream| *upstream != tip) {
            Some(upstream) => upstream,
            None => need(&format!("{}^", typed.unwrap_or("HEAD")))?,
        };
        Ok(Self { base, tip })
    }

    /// Oldest first. It leaves out the merges that claim nothing, and what claims nothing behind a merge that does.
    pub fn commits(&self, repo: &Repo) -> Result<Vec<Claiming>> {
        let list = repo.rev_list(from_ref(&self.tip), from_ref(&self.base)).args(["--topo-order"]);
        let oids = list.arg(format!("--max-count={}", MOST_COMMITS + 1)).oids()?;
        if oids.len() > MOST_COMMITS {
            bail!(
                Failure::usage(format!("a replay takes at most {MOST_COMMITS} commits"))
                    .hint("for the last twenty", ["replay", "HEAD~20..HEAD"])
            );
        }
        let (mut commits, mut covered) = (Vec::new(), HashSet::new());
        for oid in oids {
            let (commit, checks) = (repo.headline(&oid)?, Trailers::read(&repo.message_of(&oid)?).checks);
            if commit.is_merge && !checks.is_empty() {
                covered.extend(repo.rev_list(from_ref(&oid), &repo.parents(&oid)?[..1]).oids()?);
            }
            if !checks.is_empty() || !commit.is_merge && !covered.contains(&oid) {
                commits.push(Claiming { commit, checks });
            }
        }
        commits.reverse();
        Ok(commits)
    }
}
