//! A first publication: a new repository on GitHub, origin, and trunk pushed there.
//!
//! Each step looks whether it was taken already, so running it again completes what a failure left.

use std::time::Instant;

use anyhow::{Context, Result, bail};

use super::change::require_clean;
use super::remote::{Remote, without_login};
use super::{Consent, Publisher, Visibility};
use crate::error::{Failure, Hint};
use crate::forge::{Audience, RepoName, Repository};
use crate::repo::{Config, branch_ref};

/// The store's note of the repository that was last asked for.
const CREATING_KEY: &str = "publish_begun";

impl Publisher<'_> {
    pub fn create(&self, name: &RepoName, audience: Audience, consent: &dyn Consent) -> Result<()> {
        self.must_be_person("create a repository on GitHub")?;
        let (trunk, origin) = (self.trunk()?, Remote::named(self.repo, "origin")?);
        if let Some(origin) =
            origin.as_ref().filter(|origin| !origin.on_github.as_ref().is_some_and(|known| known.is(name)))
        {
            bail!(
                Failure::error(format!("origin is {} already, so {name} was not created", origin.shown()))
                    .hint("to see how that one stands", ["publish"])
                    .with(Hint::git("to make room for a new origin", ["remote", "rename", "origin", "old"]))
            );
        }
        let (branch, config) = (self.trunk_name()?, Config::read(self.repo)?);
        let diverting =
            Remote::diverting_keys(&branch).into_iter().find_map(|key| Some((config.get(&key)?, key)));
        if let Some((other, key)) = diverting.filter(|(remote, _)| remote != "origin") {
            let other = without_login(&other);
            bail!(
                Failure::error(format!("{key} sends {branch} to {other}, so it would not go to {name}"))
                    .with(Hint::git("to send it to origin", ["config", &key, "origin"]))
            );
        }
        let url = Repository::git_url(name)?;
        let existing = Repository::view(name).ok().map(|repository| repository.visibility);
        if let Some(existing) = existing {
            let is_ours = origin.is_some() || self.store()?.meta(CREATING_KEY)? == Some(name.in_full());
            if !is_ours || existing != audience {
                bail!(name_is_taken(name, existing, audience, origin.is_none().then_some(&url)));
            }
        }
        if audience != Audience::Private {
            let check = self.preflight(
                &self.scanner(None)?,
                std::slice::from_ref(&trunk),
                Vec::new(),
                Instant::now(),
            )?;
            require_clean(&check, consent, "nothing was published")?;
        }
        consent.ask(&match existing {
            Some(_) => format!("{name} exists, and is {audience}. Push {branch} to it?"),
            None => format!("Create {name} on GitHub as {audience}, and push {branch} to it?"),
        })?;

        let complete = || -> Result<()> {
            if existing.is_none() {
                self.store()?.set_meta(CREATING_KEY, &name.in_full())?;
                Repository::create(name, audience)?;
                self.reporter.done(format!("Created {name} as {audience}"));
            }
            if origin.is_none() {
                // Set by hand, `private` would hold for whatever origin becomes.
                if Visibility::of(self.repo)? == Visibility::Private {
                    Visibility::Unknown.record(self.repo, None)?;
                }
                self.repo.git(["remote", "add", "origin", &url]).run()?;
            }
            let origin = Remote::named(self.repo, "origin")?.context("origin is gone")?;
            // Later commands act on trunk's upstream, which may still be a former origin.
            let there = branch_ref(&origin.name_for(&branch, &config));
            for (key, value) in [("merge", there.as_str()), ("remote", "origin")] {
                let key = format!("branch.{branch}.{key}");
                self.repo.git(["config", "--local", "--replace-all", "--", &key, value]).run()?;
            }
            Visibility::from(audience).record(self.repo, Some(&origin))?;
            self.send(&origin, &trunk)
        };
        complete().map_err(|error| {
            let mut failure = Failure::from(error);
            failure.hints.retain(|hint| hint.command != "git tf push");
            failure.hint("to carry on", ["publish", &name.to_string(), &audience.to_string()]).into()
        })
    }
}

/// `url` is given where origin has yet to be added.
fn name_is_taken(name: &RepoName, existing: Audience, wanted: Audience, url: Option<&String>) -> Failure {
    let mut failure = Failure::error(format!("{name} exists already, and is {existing}"));
    failure
        .hints
        .extend(url.map(|url| Hint::git("if it is this project's", ["remote", "add", "origin", url])));
    if existing == wanted || wanted == Audience::Internal {
        failure.hint("to push to it as it is", ["publish", &name.to_string(), &existing.to_string()])
    } else {
        failure.hint(format!("to make it {wanted}"), ["publish", &wanted.to_string()])
    }
}
