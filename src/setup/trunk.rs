//! Finding the branch that tickets land on.

use anyhow::{Result, bail};

use crate::error::{Failure, Hint};
use crate::repo::{Checkout, Config, Key, Repo};

const USUAL_NAMES: [&str; 4] = ["main", "master", "trunk", "develop"];

/// The branch, and why it was chosen.
pub fn find(repo: &Repo, config: &Config) -> Result<(String, &'static str)> {
    let remote_head = repo.git(["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"]).optional()?;
    let remote_default =
        remote_head.as_deref().and_then(|name| name.strip_prefix("refs/remotes/origin/")).map(str::to_owned);
    let current = match &repo.here {
        Some(dir) => Checkout::new(dir).branch()?,
        None => repo.git(["branch", "--show-current"]).optional()?,
    };
    let usual: Vec<_> =
        config.get("init.defaultBranch").into_iter().chain(USUAL_NAMES.map(String::from)).collect();
    let mut candidates = Vec::new();
    if let Some(name) = &remote_default {
        candidates.push((name, "origin's default branch"));
    }
    if let Some(name) = current.as_ref().filter(|name| usual.contains(name) && *name != "develop") {
        candidates.push((name, "the current branch"));
    }
    for name in &usual {
        candidates.push((name, "by its name"));
    }
    if let Some(name) = &current {
        candidates.push((name, "the current branch"));
    }
    for (name, why) in candidates {
        if repo.tip(name)?.is_some() {
            return Ok((name.clone(), why));
        }
    }
    if repo.refs(&["refs/heads"])?.is_empty() {
        bail!(
            Failure::error("this repository has no commits on any branch, so there is no trunk to land on")
                .with(Hint::shell(
                    "to make the first",
                    "git add -A && git commit -m 'First commit' && git tf init"
                ))
        );
    }
    bail!(
        Failure::error("cannot tell which branch is trunk")
            .with(Key::Trunk.hint("name it, then run init again", "BRANCH"))
    )
}
