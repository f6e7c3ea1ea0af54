use anyhow::Result;

use super::args::Format;
use crate::agent::Transcript;
use crate::lifecycle::Event;
use crate::project::Project;
use crate::runs::Summary;
use crate::ui;
use crate::ui::log::Logged;

const RECENT_ENTRIES: u32 = 200;
const TRANSCRIPT_BYTES: u64 = 64 << 10;

/// Show what happened to a ticket, with the agent's transcripts
///
/// With no ticket, shows the latest events of all tickets, and the report of the last queue.
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    /// Show each prompt, and all of each transcript rather than its end
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let id = match &args.id {
        Some(typed) => Some(project.tracker.find(typed)?.id),
        None => project.ticket_here()?,
    };
    let entries = match &id {
        Some(id) => project.store.journal(id)?,
        None => project.store.journal_tail(RECENT_ENTRIES)?,
    };
    let mut logged = Vec::new();
    for entry in entries {
        let (mut prompt, mut transcript) = (None, None);
        if let (Event::AgentStarted { call, .. } | Event::Consulting { call, .. }, Some(id)) =
            (&entry.event, &id)
        {
            let files = Transcript::of(project.store.dir(), id, *call);
            prompt = args.full.then(|| files.prompt()).transpose()?;
            transcript = Some(files.text((!args.full).then_some(TRANSCRIPT_BYTES))?);
        }
        logged.push(Logged { entry, prompt, transcript });
    }
    if args.format.json {
        return ui::answer_json(&logged);
    } else if logged.is_empty() {
        ui::say("Nothing has happened yet");
        return Ok(());
    }
    let mut out = ui::log::render(&logged, id.is_some(), args.full)?;
    if id.is_none()
        && let Some(summary) = Summary::of_last_queue(project)?
    {
        out += &format!("\n{}", ui::run_report::report(&summary)?);
    }
    ui::answer(out)
}
