//! The spec as it was at pickup, and holding the branch to it.

use std::path::Path;
use std::slice::from_ref;

use anyhow::Result;

use super::find;
use crate::ledger::Candidate;
use crate::lifecycle::PinnedSpec;
use crate::project::TicketView;
use crate::proof::{HandBack, HandBackKind};
use crate::repo::Checkout;
use crate::ticket::spec::Spec;

/// The pinned spec, which is empty if the ticket has none.
pub fn parsed(view: &TicketView) -> Result<Spec> {
    match &view.claim()?.spec {
        Some(spec) => find::parse(view, spec),
        None => Ok(Spec::default()),
    }
}

/// Objects if the branch changes what the spec asks for. Ticking a box or adding a remark is no such change.
pub fn edit_in(view: &TicketView, candidate: &Candidate) -> Result<Option<HandBack>> {
    let Some(PinnedSpec { path, .. }) = &view.claim()?.spec else { return Ok(None) };
    let now = view.repo.read_text(&candidate.merge, path)?;
    let was_deleted = now.is_empty()
        && view
            .repo
            .paths_written(&candidate.tip, from_ref(&candidate.trunk))?
            .iter()
            .any(|file| file == Path::new(path));
    let is_as_on_trunk = !was_deleted && now == view.repo.read_text(&candidate.trunk, path)?;
    if is_as_on_trunk || Spec::parse(&now) == Ok(parsed(view)?) {
        return Ok(None);
    }
    let remedy =
        "Put the file back as the plan commit has it. If the spec is wrong, answer `blocked` and say why.";
    let hand_back = HandBack::new(HandBackKind::Untidy, "the branch changes what its spec asks for", remedy);
    Ok(Some(hand_back.showing(vec![path.clone()])))
}

/// Returns a spec that pickup took from the user's checkout, since the branch is about to go.
pub fn give_back(view: &TicketView) -> Result<()> {
    if let Some(PinnedSpec { path, text, source: Some((dir, _)) }) = &view.claim()?.spec
        && Checkout::new(dir).exists()
        && Checkout::new(dir).presence(path)?.is_none()
        && *dir != view.claim()?.workspace.worktree
    {
        find::write(view, dir, path, text)?;
        view.reporter.done(format!("The spec is back in {}", dir.join(path).display()));
    }
    Ok(())
}
