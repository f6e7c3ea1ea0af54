//! `diff`: the two commits between which a ticket's change lies.

use anyhow::Result;

use super::options;
use crate::landing::rebase::dropped_base;
use crate::ledger::VerifiedMerge;
use crate::pipeline;
use crate::project::{Invocation, Project, TicketView};
use crate::repo::Oid;
use crate::ticket::TicketId;
use crate::workspace::branch::snapshot;

/// Its work so far, or else its landing.
pub fn range(project: &Project, id: &TicketId) -> Result<(Oid, Oid)> {
    let options = options::plain(project)?;
    pipeline::find_moved_worktrees(project, &options)?;
    let view = TicketView::read(project, &options.settings, id, Invocation::default())?;
    if let Some(VerifiedMerge { candidate, .. }) = &view.state.landed
        && (view.state.claim.is_none() || view.state.next.is_after_landing())
    {
        return Ok((candidate.trunk.clone(), candidate.merge.clone()));
    }
    let tip = snapshot(&view)?;
    let trunk = view.target_tip()?;
    let base = match dropped_base(&view, &tip, &trunk)? {
        Some(base) => Some(base),
        None => project.repo.merge_bases(&tip, &[trunk])?.pop(),
    };
    Ok((base.unwrap_or(view.claim()?.base.clone()), tip))
}
