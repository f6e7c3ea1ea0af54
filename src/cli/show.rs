use anyhow::Result;
use serde::Serialize;

use super::args::Format;
use crate::flow::Project;
use crate::ledger::Evidence;
use crate::repo::Oid;
use crate::ticket::{Note, TicketId};
use crate::ui::{self, tickets::Listed};

/// Show a ticket, with its evidence and notes
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    ticket: Listed<'a>,
    waits_for: &'a [TicketId],
    notes: &'a [Note],
    merge: Option<&'a Oid>,
    evidence: Option<&'a Evidence>,
    dollars: Option<f64>,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let ticket = project.ticket(args.id.as_deref())?;
    let (progress, notes) = (project.progress(&ticket.id)?, project.tracker.notes(&ticket.id)?);
    let blockers = project.tracker.blockers(&ticket)?;
    if !args.format.json {
        return ui::answer(ui::tickets::detail(&ticket, &blockers, &progress, &notes)?);
    }
    let green = progress.evidence_for(&ticket);
    ui::answer_json(&Shown {
        ticket: Listed::new(&ticket, progress.claim.as_ref().map(|claim| &claim.workspace)),
        waits_for: &blockers,
        notes: &notes,
        merge: green.filter(|_| ticket.state.has_landed()).map(|green| &green.candidate.merge),
        evidence: green.map(|green| &green.evidence),
        dollars: progress.dollars(),
    })
}
