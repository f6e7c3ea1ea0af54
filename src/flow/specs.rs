//! Finding a ticket's spec, and reading it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::event::PinnedSpec;
use super::run::Work;
use crate::error::Failure;
use crate::repo::{Checkout, Presence};
use crate::text;
use crate::ticket::Ticket;
use crate::ticket::spec::{self, Flaw, Spec};

impl Work<'_> {
    /// The checkouts in which a person may have written a spec, the nearest first.
    pub fn spec_places(&self) -> Result<Vec<PathBuf>> {
        let others = self.project.store.workspaces()?;
        let is_anothers =
            |dir: &PathBuf| others.iter().any(|(id, workspace)| workspace.worktree == *dir && *id != self.id);
        let mut places: Vec<_> = self
            .repo
            .here
            .clone()
            .into_iter()
            .chain(self.user_checkout()?)
            .filter(|dir| !is_anothers(dir))
            .collect();
        places.dedup();
        Ok(places)
    }

    /// What a spec's file name may start with.
    pub fn spec_names(&self, ticket: &Ticket) -> Vec<String> {
        let id = ticket.id.as_str();
        // A bare number means an alias first, so another ticket may have the better right to it.
        let is_own =
            |number: &&str| self.project.tracker.find(number).is_ok_and(|found| found.id == ticket.id);
        let number = || id.rsplit_once('-').map(|(_, number)| number).filter(is_own);
        [id].into_iter().chain(ticket.alias().or_else(number)).map(str::to_lowercase).collect()
    }

    /// The first file in the specs' folder that is named after one of `names`.
    pub fn spec_named(&self, names: impl FnOnce() -> Vec<String>) -> Result<Option<String>> {
        let mut files = self.repo.names_in(&self.trunk_tip()?, spec::FOLDER)?;
        for place in self.spec_places()? {
            let entries = place.join(spec::FOLDER).read_dir().into_iter().flatten().flatten();
            files.extend(entries.filter_map(|entry| entry.file_name().into_string().ok()));
        }
        files.retain(|file| !spec::TEMPLATE_FILE.ends_with(&format!("/{file}")));
        files.sort();
        let is_named = |file: &str, name: &str| {
            let file = file.to_lowercase();
            let rest = file.strip_suffix(".md").and_then(|stem| stem.strip_prefix(name));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        };
        let names = if files.is_empty() { Vec::new() } else { names() };
        let found = names.iter().find_map(|name| files.iter().find(|file| is_named(file, name)));
        Ok(found.map(|file| format!("{}/{file}", spec::FOLDER)))
    }

    /// The one that a `[Spec](path)` line names, else the one that is named after the ticket.
    pub fn find_spec(&self, ticket: &Ticket) -> Result<Option<PinnedSpec>> {
        // Whoever wrote the ticket must not get just any file sent to a model, or committed.
        let linked = self
            .project
            .tracker
            .markers(ticket)?
            .spec
            .filter(|path| path.to_lowercase().ends_with(".md") && !path.starts_with(".git/"));
        if let Some(spec) = linked.as_deref().map(|path| self.read_spec(path)).transpose()?.flatten() {
            return Ok(Some(spec));
        }
        Ok(self
            .spec_named(|| self.spec_names(ticket))?
            .map(|path| self.read_spec(&path))
            .transpose()?
            .flatten())
    }

    /// An uncommitted version, else trunk's, else one that is committed on another branch.
    pub fn read_spec(&self, path: &str) -> Result<Option<PinnedSpec>> {
        let pinned = |bytes: Vec<u8>, source| {
            if bytes.len() > spec::LARGEST {
                bail!(
                    Failure::refused(format!(
                        "{path} is larger than {} KiB, the limit for a spec",
                        spec::LARGEST >> 10
                    ))
                    .with(self.hint("to shorten it", "spec"))
                );
            }
            Ok(Some(PinnedSpec { path: path.into(), text: text::from_file(&bytes).into_owned(), source }))
        };
        let mut elsewhere = None;
        for place in self
            .spec_places()?
            .into_iter()
            .filter(|place| place.join(path).symlink_metadata().is_ok_and(|file| file.is_file()))
        {
            let (checkout, bytes) = (Checkout::new(&place), std::fs::read(place.join(path))?);
            match checkout.presence(path)? {
                Some(Presence::Ignored) => return pinned(bytes, None),
                Some(_) => {
                    return pinned(bytes, Some((place.clone(), checkout.fingerprint(Path::new(path))?)));
                }
                None => elsewhere = Some(bytes),
            }
        }
        self.repo.read(&self.trunk_tip()?, path)?.or(elsewhere).map_or(Ok(None), |bytes| pinned(bytes, None))
    }

    pub fn flawed(&self, path: &str, Flaw { line, why }: Flaw) -> Failure {
        Failure::refused(format!("{path}, line {line}: {why}")).with(self.hint("to edit it", "spec"))
    }

    pub fn parse_spec(&self, spec: &PinnedSpec) -> Result<Spec> {
        Ok(Spec::parse(&spec.text).map_err(|flaw| self.flawed(&spec.path, flaw))?)
    }

    /// Empty if the ticket has none.
    pub fn pinned_spec(&self) -> Result<Spec> {
        self.claim()?.spec.as_ref().map_or_else(|| Ok(Spec::default()), |spec| self.parse_spec(spec))
    }
}
