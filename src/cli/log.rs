use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;

use super::args::Format;
use crate::agent::Transcript;
use crate::flow::shift::{Record, Route};
use crate::flow::tally::Summary;
use crate::flow::{Event, Project};
use crate::store::Entry;
use crate::{text, ui};

const RECENT_ENTRIES: u32 = 200;
const TRANSCRIPT_LINES: usize = 60;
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

#[derive(Serialize)]
struct Logged {
    #[serde(flatten)]
    entry: Entry<Event>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    transcript: Option<String>,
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
    let mut out = String::new();
    let mut block = |heading: Option<String>, body: &str| -> Result<()> {
        heading.iter().try_for_each(|heading| writeln!(out, "{heading}"))?;
        let is_cut = !args.full && body.trim_end().lines().count() > TRANSCRIPT_LINES;
        let body = if is_cut {
            format!("[--full shows earlier lines]\n{}", text::last_lines(body, TRANSCRIPT_LINES).join("\n"))
        } else {
            body.into()
        };
        Ok(body.trim_end().lines().try_for_each(|line| writeln!(out, "    | {line}"))?)
    };
    for Logged { entry, prompt, transcript } in &logged {
        let Some((line, evidence)) = ui::journal::describe(&entry.event) else { continue };
        let time = text::local_time(entry.at);
        match id {
            Some(_) => block(Some(format!("{time}  {line}")), &evidence.join("\n"))?,
            None => block(Some(format!("{time}  {}  {line}", entry.ticket)), "")?,
        }
        prompt.iter().try_for_each(|prompt| block(Some("    Prompt:".into()), prompt))?;
        transcript
            .iter()
            .try_for_each(|transcript| block(args.full.then(|| "    Transcript:".into()), transcript))?;
    }
    let last_queue = Record::all(&project.store)?
        .into_iter()
        .find(|record| !matches!(record.route, Route::Ticket(_) | Route::Issue(_)));
    if let (None, Some(record)) = (id, last_queue) {
        write!(out, "\n{}", ui::morning::report(&Summary::of(project, &record)?)?)?;
    }
    ui::answer(out)
}
