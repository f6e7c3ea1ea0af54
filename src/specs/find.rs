//! Finding a ticket's spec, and reading and writing its file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::lifecycle::PinnedSpec;
use crate::project::{Action, TicketView};
use crate::repo::{Checkout, Presence};
use crate::text;
use crate::ticket::Ticket;
use crate::ticket::spec::{self, Flaw, Spec};

/// The checkouts in which a person may have written a spec, the nearest first.
pub fn places(view: &TicketView) -> Result<Vec<PathBuf>> {
    let workspaces = view.project.store.workspaces()?;
    let is_another_tickets =
        |dir: &PathBuf| workspaces.iter().any(|(id, workspace)| workspace.worktree == *dir && *id != view.id);
    let mut places: Vec<_> = view.repo.here.clone().into_iter().chain(view.user_checkout()?).collect();
    places.retain(|dir| !is_another_tickets(dir));
    places.dedup();
    Ok(places)
}

/// What the name of the ticket's spec file may start with.
pub fn names(view: &TicketView, ticket: &Ticket) -> Vec<String> {
    let id = ticket.id.as_str();
    // A bare number means an alias first, so another ticket may have the better right to it.
    let is_own = |number: &&str| view.project.tracker.find(number).is_ok_and(|found| found.id == ticket.id);
    let number = || id.rsplit_once('-').map(|(_, number)| number).filter(is_own);
    [id].into_iter().chain(ticket.alias().or_else(number)).map(str::to_lowercase).collect()
}

/// The first file in the specs' folder that is named after one of `names`.
pub fn named(view: &TicketView, names: impl FnOnce() -> Vec<String>) -> Result<Option<String>> {
    let mut files = view.repo.names_in(&view.target_tip()?, spec::FOLDER)?;
    for place in places(view)? {
        let entries = place.join(spec::FOLDER).read_dir().into_iter().flatten().flatten();
        files.extend(entries.filter_map(|entry| entry.file_name().into_string().ok()));
    }
    files.retain(|file| !spec::TEMPLATE_FILE.ends_with(&format!("/{file}")));
    if files.is_empty() {
        return Ok(None);
    }
    files.sort();
    let is_named = |file: &str, name: &str| {
        let file = file.to_lowercase();
        let rest = file.strip_suffix(".md").and_then(|stem| stem.strip_prefix(name));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    };
    let found = names().iter().find_map(|name| files.iter().find(|file| is_named(file, name)));
    Ok(found.map(|file| format!("{}/{file}", spec::FOLDER)))
}

/// The spec that a `[Spec](path)` line names, else the one that is named after the ticket.
pub fn spec_of(view: &TicketView, ticket: &Ticket) -> Result<Option<PinnedSpec>> {
    // Whoever wrote the ticket must not get just any file sent to a model, or committed.
    if let Some(path) = view.project.tracker.markers(ticket)?.spec
        && path.to_lowercase().ends_with(".md")
        && !path.starts_with(".git/")
        && let Some(spec) = read(view, &path)?
    {
        return Ok(Some(spec));
    }
    match named(view, || names(view, ticket))? {
        Some(path) => read(view, &path),
        None => Ok(None),
    }
}

/// The spec as pinned if the ticket is picked up, and else as it lies now.
pub fn current(view: &TicketView, ticket: &Ticket) -> Result<Option<PinnedSpec>> {
    match &view.state.claim {
        Some(claim) => Ok(claim.spec.clone()),
        None => spec_of(view, ticket),
    }
}

/// An uncommitted version of the file, else trunk's, else one that is committed on another branch.
pub fn read(view: &TicketView, path: &str) -> Result<Option<PinnedSpec>> {
    let pinned = |bytes: Vec<u8>, source| {
        if bytes.len() > spec::LARGEST {
            let message = format!("{path} is larger than {} KiB, the limit for a spec", spec::LARGEST >> 10);
            bail!(Failure::refused(message).with(view.hint("to shorten it", Action::Spec)));
        }
        Ok(Some(PinnedSpec { path: path.into(), text: text::from_file(&bytes).into_owned(), source }))
    };
    let mut on_another_branch = None;
    for place in places(view)? {
        if !place.join(path).symlink_metadata().is_ok_and(|file| file.is_file()) {
            continue;
        }
        let checkout = Checkout::new(&place);
        let bytes = fs::read(place.join(path))?;
        match checkout.presence(path)? {
            Some(Presence::Ignored) => return pinned(bytes, None),
            Some(_) => return pinned(bytes, Some((place.clone(), checkout.fingerprint(Path::new(path))?))),
            None => on_another_branch = Some(bytes),
        }
    }
    match view.repo.read(&view.target_tip()?, path)?.or(on_another_branch) {
        Some(bytes) => pinned(bytes, None),
        None => Ok(None),
    }
}

/// Writes a spec in a checkout that an audit may be watching.
pub fn write(view: &TicketView, dir: &Path, path: &str, text: &str) -> Result<()> {
    view.project.store.vouch_for_file(path)?;
    let file = dir.join(path);
    if let Some(folder) = file.parent() {
        fs::create_dir_all(folder)?;
    }
    Ok(fs::write(file, text)?)
}

pub fn parse(view: &TicketView, spec: &PinnedSpec) -> Result<Spec> {
    Ok(Spec::parse(&spec.text).map_err(|flaw| flawed(view, &spec.path, flaw))?)
}

pub fn flawed(view: &TicketView, path: &str, Flaw { line, why }: Flaw) -> Failure {
    Failure::refused(format!("{path}, line {line}: {why}")).with(view.hint("to edit it", Action::Spec))
}
