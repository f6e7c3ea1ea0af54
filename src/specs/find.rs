//! Finding a ticket's spec, and reading and writing its file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::error::{Failure, Hint};
use crate::ledger::Trailers;
use crate::lifecycle::{Event, PinnedSpec};
use crate::project::{Action, TicketView};
use crate::repo::{Checkout, Presence};
use crate::text;
use crate::ticket::Ticket;
use crate::ticket::spec::{self, Flaw, Spec};
use crate::tracker::Backend;

const LONGEST_SLUG: usize = 50;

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
    let folder = &view.settings.spec_dir;
    let mut files = view.repo.names_in(&view.target_tip()?, folder)?;
    for place in places(view)? {
        let entries = place.join(folder).read_dir().into_iter().flatten().flatten();
        files.extend(entries.filter_map(|entry| entry.file_name().into_string().ok()));
    }
    files.retain(|file| file != spec::TEMPLATE_NAME);
    if files.is_empty() {
        return Ok(None);
    }
    files.sort();
    let is_named = |file: &str, name: &str| {
        let file = file.to_lowercase();
        let rest = file.strip_suffix(".md").and_then(|stem| stem.strip_prefix(name));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    };
    files.dedup();
    for name in names() {
        for path in files.iter().filter(|file| is_named(file, &name)).map(|file| format!("{folder}/{file}")) {
            if !is_another_clones(view, &path)? {
                return Ok(Some(path));
            }
        }
    }
    Ok(None)
}

/// Two clones that each number their own tickets can give the same id to two of them. A spec on trunk is the other
/// one's if git tf committed it for a ticket that has not pinned it here, or if someone else wrote it under another title.
fn is_another_clones(view: &TicketView, path: &str) -> Result<bool> {
    let (repo, trunk, id) = (view.repo, view.target_tip()?, view.id.as_str());
    let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    let has_own_ids = Backend::of(&view.project.store)? == Backend::Builtin;
    if !has_own_ids
        || !name.starts_with(&format!("{}-", id.to_lowercase()))
        || !repo.has_file(&trunk, path.as_ref())?
    {
        return Ok(false);
    }
    let is_pinned = |event: &Event| matches!(event, Event::Planned { spec } if spec.path == path);
    let ticket = view.in_tracker()?;
    if view.project.store.journal(&view.id)?.iter().any(|entry| is_pinned(&entry.event))
        || path == path_for(view, &ticket)
    {
        return Ok(false);
    }
    let added =
        repo.git(["rev-list", "--reverse", trunk.as_str(), "--", &format!(":(literal){path}")]).oids()?;
    let Some(added) = added.first() else { return Ok(false) };
    let headline = repo.headline(added)?;
    let is_by_git_tf = Trailers::read(&repo.message_of(added)?).ticket.is_some()
        || headline.subject.to_lowercase().contains(&format!("plan {}:", id.to_lowercase()));
    let is_by_user = repo
        .git(["var", "GIT_AUTHOR_IDENT"])
        .text()
        .is_ok_and(|own| own.contains(&format!("<{}>", headline.author_email)));
    if !is_by_git_tf && is_by_user {
        return Ok(false);
    }
    let take = Hint::tf("if it is this one's", ["note", id, &format!("[Spec]({path})")]);
    view.reporter.warn(format!("{path} seems to be for another clone's {id}, so it is not used; {take}"));
    Ok(true)
}

/// Where a new spec of the ticket goes.
pub fn path_for(view: &TicketView, ticket: &Ticket) -> String {
    let stem = format!("{}-{}", view.id, text::slug(&ticket.title, LONGEST_SLUG));
    format!("{}/{}.md", view.settings.spec_dir, stem.trim_end_matches('-'))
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
