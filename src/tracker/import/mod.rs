//! Reading another tool's backlog. Each format becomes beads records; from there the way is the same.

mod backlog_md;
mod handover;
mod jsonl;
pub mod kanban;
mod merge;
mod remarks;
mod spec_kit;
mod ticker;

use std::collections::HashMap;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use jiff::{SignedDuration, Timestamp};

pub use merge::Outcome;
use remarks::Remarks;

use super::Entry;
use super::record::{Edge, Record};
use crate::error::Failure;
use crate::text;
use crate::ticket::{self, DoneBy, Knowledge, LONGEST_TITLE, MOST_CRITERIA, State, Ticket, TicketId};

const LARGEST_FILE: u64 = 256 << 20;

/// Tickets that have been read whole and found sound, and are in no tracker yet.
#[derive(Default)]
pub struct Backlog {
    entries: Vec<Entry>,
    knowledge: Vec<Knowledge>,
    /// Ids are mere numbers or names, as on a board, and get the tracker's prefix.
    is_from_board: bool,
    /// Tickets that bd does not let block others.
    pinned: Vec<TicketId>,
    remarks: Remarks,
}

/// What a reader has found so far.
#[derive(Default)]
struct Parsed {
    records: Vec<(Location, Record)>,
    knowledge: Vec<Knowledge>,
    remarks: Remarks,
    times_seen: HashMap<String, usize>,
}

/// Where a record was read, for error messages.
#[derive(Clone)]
struct Location {
    file: std::rc::Rc<Path>,
    line: Option<usize>,
}

impl Location {
    fn of(file: &Path) -> Self {
        Self { file: file.into(), line: None }
    }

    fn at(&self, line: usize) -> Self {
        Self { file: self.file.clone(), line: Some(line) }
    }

    fn broken(&self, why: anyhow::Error) -> anyhow::Error {
        anyhow!("{self}: {why:#}")
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}", self.file.display()),
            None => write!(f, "{}", self.file.display()),
        }
    }
}

/// Reads a text file, and gives it Unix line ends. Text in another encoding is refused rather than stored with holes in it.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let unreadable = |error| anyhow!("cannot read {}: {error}", path.display());
    let file = std::fs::File::open(path).map_err(unreadable)?;
    if file.metadata()?.len() > LARGEST_FILE
        || file.take(LARGEST_FILE + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > LARGEST_FILE
    {
        bail!("{} is larger than {} MB; split it", path.display(), LARGEST_FILE >> 20);
    }
    let (content, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let line = content.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        bail!("{}: it is not UTF-8; save the file in that encoding", Location::of(path).at(line));
    }
    Ok(if content.contains('\r') {
        content.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        content.into_owned()
    })
}

impl Backlog {
    /// Reads a backlog in any of the formats, which the content tells apart.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_any(path).map_err(|error| {
            Failure::error(format!("nothing was imported: {error:#}"))
                .hint("when that is put right", ["import", &path.to_string_lossy()])
                .into()
        })
    }

    fn read_any(path: &Path) -> Result<Self> {
        let mut parsed = Parsed::default();
        let mut is_from_board = true;
        match source(path)? {
            Source::BacklogMd(folder) => parsed.backlog_md(&folder)?,
            Source::Ticker(folder) => {
                is_from_board = false;
                parsed.ticker(&folder)?;
            }
            Source::File(file) => {
                let content = read_text(&file)?;
                let is_markdown = file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
                let may_be_markdown = is_markdown || !jsonl::is_json(&content);
                let is_named_tasks =
                    file.file_name().is_some_and(|name| name.eq_ignore_ascii_case(spec_kit::FILE));
                if may_be_markdown
                    && (is_named_tasks || !kanban::has_columns(&content))
                    && spec_kit::has_tasks(&content)
                {
                    parsed.spec_kit(&file, &content)?;
                } else if is_named_tasks && !kanban::has_columns(&content) {
                    bail!(
                        "{} has no task such as `- [ ] T001 Read the gauge`, and no column of a board",
                        file.display()
                    );
                } else if is_markdown || may_be_markdown && kanban::has_columns(&content) {
                    parsed.board(&file, &content)?;
                } else {
                    is_from_board = false;
                    parsed.jsonl(&file, &content)?;
                }
            }
        }
        Ok(Self { is_from_board, ..parsed.into_backlog()? })
    }

    pub fn tickets(&self) -> impl Iterator<Item = &Ticket> {
        self.entries.iter().map(|entry| &entry.ticket)
    }
}

enum Source {
    File(PathBuf),
    Ticker(PathBuf),
    BacklogMd(PathBuf),
}

impl Source {
    fn path(&self) -> &Path {
        let (Self::File(path) | Self::Ticker(path) | Self::BacklogMd(path)) = self;
        path
    }
}

fn source(path: &Path) -> Result<Source> {
    if !path.is_dir() {
        return Ok(Source::File(path.into()));
    }
    let mut found = Vec::new();
    for folder in [".tick/issues", "issues"].map(|folder| path.join(folder)) {
        if folder.is_dir() && !ticker::files(&folder)?.is_empty() {
            found.push(Source::Ticker(folder));
        }
    }
    let files = ["issues.jsonl", ".beads/issues.jsonl", kanban::FILE].map(|file| path.join(file));
    found.extend(files.into_iter().filter(|file| file.is_file()).map(Source::File));
    found.extend(backlog_md::folder_at(path)?.map(Source::BacklogMd));
    if let [first, second, ..] = &found[..] {
        bail!("there are both {} and {}; name one", first.path().display(), second.path().display());
    }
    match found.pop() {
        Some(source) => Ok(source),
        None if path.join(spec_kit::FILE).is_file() => Ok(Source::File(path.join(spec_kit::FILE))),
        None if !ticker::files(path)?.is_empty() => Ok(Source::Ticker(path.into())),
        None => bail!(
            "{} holds no beads JSONL, {} or {}, and no tasks of Backlog.md or Ticker",
            path.display(),
            kanban::FILE,
            spec_kit::FILE
        ),
    }
}

impl Parsed {
    /// `id`, with a number added if it has been given before. For the tools that let two tasks share one.
    fn unused_id(&mut self, id: String, place: &Location) -> String {
        let times = self.times_seen.entry(id.clone()).and_modify(|times| *times += 1).or_insert(1);
        if *times == 1 {
            return id;
        }
        self.remarks.add("a ticket of its own, though an earlier one has the same id or words", place);
        format!("{id}-{times}")
    }

    /// For a source that has an order and no dates, since tickets are listed by age.
    fn rank_in_order(&mut self) {
        let (now, count) = (Timestamp::now(), self.records.len());
        for (rank, (_, record)) in (0..).zip(&mut self.records) {
            record.ours.rank = Some(rank);
            record.created_at = Some(now - SignedDuration::from_micros(count as i64 - i64::from(rank)));
        }
    }

    fn into_backlog(self) -> Result<Backlog> {
        let Self { mut records, knowledge, mut remarks, .. } = self;
        records.retain(|(_, record)| {
            let is_deleted = record.status == "tombstone";
            if is_deleted {
                remarks.add("left out, as they are deleted", &record.id);
            }
            !is_deleted
        });
        let mut records = without_repeats(records)?;
        add_marked_edges(&mut records, &mut remarks);
        let unlabelled =
            if records.iter().any(Record::shows_columns) { State::Inbox } else { State::Backlog };
        let pinned = records.iter().filter(|record| record.status == "pinned");
        let pinned = pinned.map(|record| TicketId::new(&record.id)).collect();
        let mut entries: Vec<_> =
            records.into_iter().map(|record| entry(record, unlabelled, &mut remarks)).collect();
        entries.sort_by_key(|entry| entry.ticket.created_at);
        Ok(Backlog { entries, knowledge, pinned, remarks, is_from_board: false })
    }
}

/// Checks what every ticket needs. A merge in git can repeat a line, which is harmless.
fn without_repeats(records: Vec<(Location, Record)>) -> Result<Vec<Record>> {
    let mut firsts = HashMap::new();
    let mut sound: Vec<Record> = Vec::new();
    for (place, record) in records {
        if record.id.is_empty() {
            bail!("{place}: the ticket has no id");
        }
        TicketId::checked(&record.id).map_err(|why| place.broken(why))?;
        if record.title.trim().is_empty() {
            bail!("{place}: {} has no title", record.id);
        }
        check_limits(&record).map_err(|why| place.broken(why))?;
        match firsts.get(&record.id.to_lowercase()) {
            Some(&(position, _)) if sound[position] == record => {}
            Some((_, first)) => bail!("{place}: the id {} is already taken by {first}", record.id),
            None => {
                firsts.insert(record.id.to_lowercase(), (sound.len(), place));
                sound.push(record);
            }
        }
    }
    Ok(sound)
}

/// The limits that hold for a ticket that is typed.
fn check_limits(record: &Record) -> Result<()> {
    let ticket = record.ticket(State::Backlog);
    ticket::check_length("a description", &ticket.description)?;
    let notes = record.comments.iter().chain(&record.ours.notes).map(|note| note.text.as_str());
    for note in notes.chain([record.text("notes"), record.text("design")]) {
        ticket::check_length("a note", note)?;
    }
    if ticket.criteria.len() > MOST_CRITERIA {
        bail!(
            "{} has {} criteria, and a ticket has at most {MOST_CRITERIA}",
            record.id,
            ticket.criteria.len()
        );
    }
    Ok(())
}

/// Turns `blocked by: #6` into a dependency, where tickets have numbers from a board.
fn add_marked_edges(records: &mut [Record], remarks: &mut Remarks) {
    let by_alias: HashMap<_, _> =
        records.iter().zip(0..).filter_map(|(record, at)| Some((record.alias()?, at))).collect();
    if by_alias.is_empty() {
        return;
    }
    let mut pairs: Vec<(usize, usize)> = Vec::new();
    for (at, record) in records.iter().enumerate() {
        // A ticket from `export` has its edges already, less those that a person has removed.
        let blocks = if record.ours.state.is_none() { record.markers().blocks } else { Vec::new() };
        let blocked_by = record.marked_blockers();
        let named = blocked_by.iter().map(|name| (name, true)).chain(blocks.iter().map(|name| (name, false)));
        for (name, waits) in named {
            match by_alias.get(name) {
                Some(&other) => pairs.push(if waits { (at, other) } else { (other, at) }),
                None if waits => remarks.add(merge::DANGLING, format!("{} needs #{name}", record.id)),
                None => remarks.add(merge::DANGLING, format!("#{name} needs {}", record.id)),
            }
        }
    }
    for (waiting, blocker) in pairs {
        let to = TicketId::new(&records[blocker].id);
        records[waiting].edges.push(Edge { to, kind: "blocks".into() });
    }
}

fn entry(record: Record, unlabelled: State, remarks: &mut Remarks) -> Entry {
    let id = &record.id;
    let mut ticket = record.ticket(unlabelled);
    // Whatever the file claims, git tf has not seen it pass here.
    ticket.done_by = ticket.done_by.and(Some(DoneBy::Imported));
    if ticket.title.chars().count() > LONGEST_TITLE {
        ticket.description = format!("{}\n\n{}", ticket.title, ticket.description).trim_end().into();
        ticket.title = text::shorten(&ticket.title, LONGEST_TITLE - 1).into();
        remarks.add("their long titles are cut, and stand whole in their descriptions", id);
    }
    match record.why_parked() {
        Some(why) => remarks.add(format!("put in the inbox, as they are {why}"), id),
        None if record.state().is_none() && unlabelled == State::Inbox => {
            remarks.add("put in the inbox, as they have no column label where others have one", id)
        }
        None => {}
    }
    if record.kind().is_none() {
        remarks.add(format!("the type {} is taken as {}", record.issue_type, ticket.kind), id);
    }
    if record.priority.is_none() {
        remarks.add(format!("given priority {}, as they have none", ticket.priority), id);
    }
    if record.comment_count > record.comments.len().max(record.ours.notes.len()) {
        remarks.add("their comments are not in the file, as bd export leaves them out", id);
    }
    for Edge { to, kind } in record.links() {
        let kind = if kind == super::record::PARENT_EDGE { "second parent" } else { kind };
        remarks.add(
            format!("a link of the kind '{kind}' holds nothing up, and is kept only for export"),
            format!("{id} to {to}"),
        );
    }
    remarks.add_fields(&record);
    record.into_entry(ticket)
}
