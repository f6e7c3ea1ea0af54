//! `report`: what needs the person, and all that has happened since they last looked, across runs.

mod timeline;

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use timeline::{Activity, Span};

use super::open_runs::open_runs;
use crate::error::Hint;
use crate::exec::is_manifest;
use crate::landing::trunk::present_commit;
use crate::ledger::{Evidence, VerifiedMerge};
use crate::lifecycle::Event;
use crate::project::{Invocation, Project, TicketView, UndoneLanding};
use crate::proof::outputs::{self, CheckOutput};
use crate::repo::{Oid, Redactor, Settings};
use crate::runs::waiting::{self, Waiting};
use crate::runs::{Ending, Fate, Line, Spend, Summary, Tally};
use crate::store::Entry;
use crate::text;
use crate::ticket::{State, Ticket, TicketId};

/// A key among the store's metadata: the part of the journal that the last report covered.
const LAST_READ: &str = "report_read";
/// In bytes, for each ticket.
const LONGEST_DIFF: usize = 40_000;

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub project: String,
    /// The times of its first and last events. None if it has none.
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    /// Nothing has happened since it was last read.
    pub is_repeat: bool,
    /// As things stand now, however long they have waited.
    pub needs_you: Vec<Waiting>,
    pub unfinished_runs: Vec<UnfinishedRun>,
    pub landed: Vec<Landed>,
    /// The manifests and lockfiles that landings on trunk have changed.
    pub changed_manifests: Vec<String>,
    /// The command that installs dependencies.
    pub setup: Option<String>,
    pub calls: u32,
    pub dollars: f64,
    pub unpriced_calls: u32,
    pub tokens: u64,
    pub timeline: Vec<Span>,
}

#[derive(Serialize, Deserialize)]
pub struct UnfinishedRun {
    pub run: i64,
    /// Such as "was cut off".
    pub how: String,
    /// Those that it has begun and not finished.
    pub tickets: Vec<TicketId>,
    pub next: Hint,
}

#[derive(Serialize, Deserialize)]
pub struct Landed {
    pub ticket: TicketId,
    pub title: String,
    pub state: State,
    pub base: String,
    pub commit: Option<Oid>,
    /// None if it was merged on the server without git tf having seen it pass.
    pub evidence: Option<Evidence>,
    pub dollars: Option<f64>,
    pub tokens: u64,
    /// These two are only for the page.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<CheckOutput>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
}

/// A stretch of the journal, by its positions.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Period {
    after: i64,
    up_to: i64,
    #[serde(skip)]
    is_repeat: bool,
}

impl Period {
    /// From `since`, or else from the last report. If nothing has happened since that, it is the same again.
    pub fn of(project: &Project, since: Option<Timestamp>) -> Result<Self> {
        let store = &project.store;
        let up_to = store.journal_position(None)?;
        if since.is_some() {
            return Ok(Self { after: store.journal_position(since)?, up_to, is_repeat: false });
        }
        let last: Self =
            store.meta(LAST_READ)?.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default();
        // A person's own answers to a report are no news.
        let is_news = |entry: &Entry<Event>| {
            entry.run.is_some() || matches!(entry.event, Event::Closed { .. } | Event::Swept { .. })
        };
        if last.up_to > 0 && !store.journal_between(last.up_to, up_to)?.iter().any(is_news) {
            return Ok(Self { is_repeat: true, ..last });
        }
        Ok(Self { after: last.up_to, up_to, is_repeat: false })
    }

    pub fn mark_read(&self, project: &Project) -> Result<()> {
        project.store.set_meta(LAST_READ, &serde_json::to_string(self)?)
    }
}

impl Report {
    pub fn of(project: &Project, period: Period) -> Result<Self> {
        let (settings, tickets) = (project.settings()?, project.tracker.all()?);
        let entries: Vec<Entry<Event>> = project.store.journal_between(period.after, period.up_to)?;
        let mut tally = Tally::default();
        entries.iter().for_each(|entry| tally.add(&entry.ticket, &entry.event));
        let has_landed = |entry: &&Entry<Event>| {
            matches!(entry.event, Event::Closed { .. } | Event::Swept { evidence: Some(_), .. })
        };
        let closed: HashSet<_> = entries.iter().filter(has_landed).map(|entry| &entry.ticket).collect();

        let (mut landed, mut manifests) = (Vec::new(), BTreeSet::new());
        for ticket in tickets.iter().filter(|ticket| closed.contains(&ticket.id) && ticket.state.has_landed())
        {
            let view = TicketView::read(project, &settings, &ticket.id, Invocation::default())?;
            manifests.extend(changed_manifests(&view, &settings)?);
            landed.push(Landed::of(&view, ticket, tally.line_of(&ticket.id))?);
        }
        let Spend { calls, dollars, unpriced_calls, tokens, .. } = tally.spend;
        let report = Self {
            project: project.repo.name(),
            from: entries.first().map(|entry| entry.at),
            to: entries.last().map(|entry| entry.at),
            is_repeat: period.is_repeat,
            needs_you: needs_you(project, &settings, &tickets)?,
            unfinished_runs: unfinished_runs(project)?,
            landed,
            changed_manifests: manifests.into_iter().collect(),
            setup: settings.setup.clone(),
            calls,
            dollars,
            unpriced_calls,
            tokens,
            timeline: timeline::spans(&entries),
        };
        report.redacted(project)
    }

    /// With each ticket's diff and the output of its checks.
    pub fn for_page(mut self, project: &Project) -> Result<Self> {
        for landed in &mut self.landed {
            let Some(VerifiedMerge { candidate, .. }) = project.state(&landed.ticket)?.landed else {
                continue;
            };
            landed.outputs = outputs::of(&project.store, &candidate.tree)?;
            if project.repo.has(&candidate.merge)? {
                let mut patches = project.repo.patches(&candidate.trunk, &candidate.merge)?;
                patches.sort_by_key(|patch| is_manifest(&patch.file.path));
                let diff: String = patches.into_iter().map(|patch| patch.text).collect();
                landed.diff = text::shorten(&diff, LONGEST_DIFF).into();
            }
        }
        self.redacted(project)
    }

    /// A report gets passed on, so it holds no value from a local file.
    fn redacted(self, project: &Project) -> Result<Self> {
        let mut json = serde_json::to_value(self)?;
        Redactor::for_repo(&project.repo)?.json(&mut json);
        Ok(serde_json::from_value(json)?)
    }

    pub fn spend(&self) -> Spend {
        Spend {
            calls: self.calls,
            dollars: self.dollars,
            unpriced_calls: self.unpriced_calls,
            tokens: self.tokens,
            seconds: 0.0,
        }
    }
}

impl Landed {
    fn of(view: &TicketView, ticket: &Ticket, line: &Line) -> Result<Self> {
        Ok(Self {
            ticket: ticket.id.clone(),
            title: ticket.title.clone(),
            state: ticket.state,
            base: view.target().branch,
            commit: present_commit(view)?,
            evidence: view.state.landed.as_ref().map(|landed| landed.evidence.clone()),
            dollars: view.state.dollars(),
            tokens: line.tokens,
            outputs: Vec::new(),
            diff: String::new(),
        })
    }
}

/// What is stuck comes before what only needs a look.
fn needs_you(project: &Project, settings: &Settings, tickets: &[Ticket]) -> Result<Vec<Waiting>> {
    let mut all = Vec::new();
    for undone in UndoneLanding::among(project, settings, tickets)? {
        let (why, next) = (undone.message(), undone.to_get_back());
        let Ticket { id, title, .. } = undone.ticket;
        all.push(Waiting { ticket: id, title, why, details: Vec::new(), next });
    }
    let with_history = project.store.tickets_in_journal()?;
    let workspaces = project.store.workspaces()?;
    let may_wait = |ticket: &&Ticket| match ticket.state {
        State::Done => workspaces.iter().any(|(id, _)| *id == ticket.id),
        State::Testing => true,
        _ => with_history.contains(&ticket.id),
    };
    let mut tickets: Vec<_> = tickets.iter().filter(may_wait).collect();
    tickets.sort_by_key(|ticket| ticket.state == State::Testing);
    for ticket in tickets {
        if all.iter().all(|waiting| waiting.ticket != ticket.id) {
            all.extend(waiting::of(project, ticket)?);
        }
    }
    Ok(all)
}

fn unfinished_runs(project: &Project) -> Result<Vec<UnfinishedRun>> {
    let mut runs = Vec::new();
    for record in open_runs(project)? {
        let (how, next) = match (record.holder(&project.store), &record.ending) {
            (Some(_), _) => ("is still going".into(), Hint::tf("to see how far it is", ["status"])),
            (None, Some(Ending::Stopped { why })) => {
                (format!("stopped: {}", why.message), record.resume_hint())
            }
            (None, _) => ("was cut off".into(), record.resume_hint()),
        };
        let mut lines = Summary::of(project, &record)?.tally.tickets;
        lines.retain(|line| matches!(line.fate, Fate::Unfinished));
        let tickets = lines.into_iter().map(|line| line.id).collect();
        runs.push(UnfinishedRun { run: record.number, how, tickets, next });
    }
    Ok(runs)
}

fn changed_manifests(view: &TicketView, settings: &Settings) -> Result<Vec<String>> {
    let Some(VerifiedMerge { candidate, .. }) = &view.state.landed else { return Ok(Vec::new()) };
    if view.target().branch != settings.trunk || !view.repo.has(&candidate.merge)? {
        return Ok(Vec::new());
    }
    let paths = view.repo.changes(&candidate.trunk, &candidate.merge)?.into_iter().map(|change| change.path);
    Ok(paths.filter(|path| is_manifest(path)).map(|path| path.display().to_string()).collect())
}
