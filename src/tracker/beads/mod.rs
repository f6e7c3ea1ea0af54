//! Tickets in beads, through the real `bd`.

mod bd;
mod claim;
mod edit_lock;
mod queue;
mod release;
mod tables;
mod trust;
mod write;

use std::cell::{Cell, OnceCell};
use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use serde_json::Value;

pub use bd::{Bd, FOLDER, is_set_up};

use self::bd::Cause;
use self::claim::is_closed_unlanded;
use super::record::{Fields, LONGEST_TEXT, Purpose, Record, jsonl};
use super::{Choose, Entry, Tracker, no_such_ticket};
use crate::error::{Failure, Hint};
use crate::repo::{Config, Git, Key, Redactor, Repo};
use crate::store::{Store, Workspace};
use crate::ticket::{ALIAS_PREFIX, Author, Draft, Knowledge, State, Ticket, TicketId};

/// In bd's own config, which all clones share: `inbox` or `backlog`.
const UNLABELLED_KEY: &str = "git-tf.unlabelled";
const IDS_PER_CALL: usize = 1000;

pub struct Beads {
    store: Rc<Store>,
    /// Where bd runs. A ticket's worktree has its own copy of `.beads`, which a branch could change.
    checkout: PathBuf,
    /// The state of an open ticket with no column label, once it is known.
    unlabelled: Cell<Option<State>>,
    /// The ids of the tickets that have a number from a board.
    by_alias: OnceCell<HashMap<String, TicketId>>,
    flags: release::Flags,
}

/// What the ids of the beads project in `checkout` start with.
pub fn prefix(checkout: &Path) -> Result<String> {
    setting(ensure_set_up(checkout)?, "issue_prefix")?.context(
        Failure::error(format!("{FOLDER} is here, but bd has no database for it"))
            .with(Hint::shell("to have bd look for the cause", "bd doctor")),
    )
}

fn ensure_set_up(checkout: &Path) -> Result<&Path> {
    if !is_set_up(checkout) {
        let folder = checkout.join(FOLDER);
        bail!(
            Failure::error(format!("this project's tickets are in beads, but {} is gone", folder.display()))
                .hint(
                    "to use the built-in tracker instead, without those tickets",
                    ["init", "--tracker", "builtin"]
                )
                .with(Hint::git("or see where it went", ["log", "--all", "--oneline", "--", FOLDER]))
        );
    }
    Ok(checkout)
}

fn setting(checkout: &Path, key: &str) -> Result<Option<String>> {
    let answer = Bd::new(checkout, "config get").operands([key]).json()?;
    Ok(answer["value"].as_str().filter(|value| !value.is_empty()).map(str::to_owned))
}

fn record(value: Value) -> Result<Record> {
    Ok(Fields::of(value).and_then(Record::read).map_err(bd::unreadable)?)
}

fn records(answer: Value) -> Result<Vec<Record>> {
    let Value::Array(values) = answer else {
        bail!(bd::unreadable(anyhow::anyhow!("it is no list of tickets")))
    };
    values.into_iter().map(record).collect()
}

impl Beads {
    pub fn open(repo: &Repo, store: Rc<Store>) -> Result<Self> {
        let checkout = match &repo.main_checkout {
            Some(main) => Some(main.clone()),
            None => repo.checkout_of(&Config::read(repo)?.get(Key::Trunk).unwrap_or_default())?,
        };
        Ok(Self {
            store,
            checkout: checkout.unwrap_or_else(|| repo.home().into()),
            unlabelled: Cell::new(None),
            by_alias: OnceCell::new(),
            flags: release::Flags::default(),
        })
    }

    fn checkout(&self) -> Result<&Path> {
        ensure_set_up(&self.checkout)
    }

    fn bd(&self, subcommand: &'static str) -> Result<Bd> {
        Ok(Bd::new(self.checkout()?, subcommand))
    }

    fn has_flag(&self, subcommand: &'static str, flag: &str) -> Result<bool> {
        self.flags.has(self.checkout()?, subcommand, flag)
    }

    /// The subcommand with a switch that only later releases have, and need.
    fn bd_with(&self, subcommand: &'static str, switch: &str) -> Result<Bd> {
        let bd = self.bd(subcommand)?;
        Ok(if self.has_flag(subcommand, switch)? { bd.switch(switch) } else { bd })
    }

    /// Others read the tickets in beads, so no value from a local file is written there.
    fn redactor(&self) -> Result<Redactor> {
        Redactor::for_checkout(self.checkout()?)
    }

    fn git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Git {
        Git::new(&self.checkout, args)
    }

    /// Runs `work` as the only writer in this clone, since bd loses concurrent writes.
    ///
    /// `work` must not write to the store: a holder of the store's lock may be waiting here.
    fn with_write_lock<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let lock = File::create(self.store.folder("locks")?.join("beads"))?;
        lock.lock().context("cannot take the lock for writing to beads")?;
        work()
    }

    /// Those of `ids` that exist, in that order.
    fn fetch(&self, ids: &[TicketId]) -> Result<Vec<Record>> {
        let mut found = HashMap::new();
        for chunk in ids.chunks(IDS_PER_CALL) {
            match self
                .bd_with("show", "include-comments")?
                .operands(chunk.iter().map(TicketId::as_str))
                .attempt()?
            {
                Ok(answer) => found.extend(
                    records(bd::parse(&answer)?)?.into_iter().map(|record| (record.id.clone(), record)),
                ),
                Err(complaint) if complaint.cause == Cause::NoSuchTicket => {}
                Err(complaint) => bail!(Failure::from(complaint)),
            }
        }
        // A note can hold a landing, so none may go missing in silence.
        if let Some(record) =
            found.values().find(|record| record.comment_count > 0 && record.comments.is_empty())
        {
            bail!(bd::unreadable(anyhow::anyhow!("it leaves out the comments of {}", record.id)));
        }
        // bd also answers with tickets whose ids merely contain what was asked for.
        Ok(ids.iter().filter_map(|id| found.remove(id.as_str())).collect())
    }

    fn fetch_one(&self, id: &TicketId) -> Result<Record> {
        Ok(self.fetch(std::slice::from_ref(id))?.pop().ok_or_else(|| no_such_ticket(id.as_str()))?)
    }

    fn labelled(&self, any_of: &str) -> Result<Vec<Record>> {
        records(
            self.bd("list")?.switch("all").flag("limit", 0).flag("label-any", any_of).operands([]).json()?,
        )
    }

    /// Every ticket, oldest first, with only the fields that a `Ticket` needs.
    fn all_records(&self) -> Result<Vec<Record>> {
        self.read_tables()?.map_or_else(|| self.exported_records(), |tickets| self.sort_and_index(tickets))
    }

    /// Every ticket, oldest first, with all its fields but no comments.
    fn exported_records(&self) -> Result<Vec<Record>> {
        let lines = self.bd("export")?.switch("all").text()?;
        let values = lines.lines().filter(|line| !line.trim().is_empty()).map(bd::parse);
        let mut values = values.collect::<Result<Vec<_>>>()?;
        values.retain(|value| value.get("_type").is_none_or(|kind| kind == "issue"));
        self.sort_and_index(values)
    }

    /// Orders all the tickets, and notes what only all of them together can show.
    fn sort_and_index(&self, tickets: Vec<Value>) -> Result<Vec<Record>> {
        let mut records = records(tickets.into())?;
        records.sort_by_cached_key(|record| {
            (record.ours.created_at.or(record.created_at), record.id.len(), record.id.clone())
        });
        let aliased = |record: &Record| Some((record.alias()?, TicketId::new(&record.id)));
        self.by_alias.get_or_init(|| records.iter().filter_map(aliased).collect());
        if records.iter().any(|record| record.state().is_none()) {
            self.unlabelled(|| Ok(records.iter().any(Record::shows_columns)))?;
        }
        Ok(records)
    }

    fn unlabelled(&self, has_columns: impl FnOnce() -> Result<bool>) -> Result<State> {
        if let Some(known) = self.unlabelled.get() {
            return Ok(known);
        }
        let state = match setting(self.checkout()?, UNLABELLED_KEY)?.as_deref() {
            Some("backlog") => State::Backlog,
            None if !has_columns()? => State::Backlog,
            _ => State::Inbox,
        };
        self.unlabelled.set(Some(state));
        Ok(state)
    }

    /// Records in bd's config that the project has columns. Once git tf has moved every labelled
    /// ticket, nothing else would show it.
    fn remember_columns(&self) -> Result<()> {
        if setting(self.checkout()?, UNLABELLED_KEY)?.is_none() {
            self.bd("config set")?.operands([UNLABELLED_KEY, State::Inbox.into()]).run()?;
        }
        Ok(())
    }

    fn ticket(&self, record: &Record) -> Result<Ticket> {
        let has_columns =
            || Ok(self.labelled("inbox,backlog,in-progress,testing")?.iter().any(Record::shows_columns));
        let mut ticket = record.ticket(record.state().map_or_else(|| self.unlabelled(has_columns), Ok)?);
        if is_closed_unlanded(record)
            && (self.store.has_workspace(&ticket.id)? || self.is_assigned_to_other_clone(record)?)
        {
            ticket.move_to(State::InProgress);
        }
        for name in record.marked_blockers() {
            if self.by_alias.get().is_none() {
                self.all_records()?;
            }
            let blocker = self.by_alias.get().and_then(|ids| ids.get(&name));
            let blocker = blocker.filter(|&id| *id != ticket.id && !ticket.needs.contains(id));
            ticket.needs.extend(blocker.cloned());
        }
        self.apply_trust(&mut ticket)?;
        Ok(ticket)
    }

    fn tickets(&self, records: &[Record]) -> Result<Vec<Ticket>> {
        records.iter().map(|record| self.ticket(record)).collect()
    }

    fn entry(&self, record: Record) -> Result<Entry> {
        let ticket = self.ticket(&record)?;
        Ok(record.into_entry(ticket))
    }

    fn import(&self, lines: impl Iterator<Item = Value>) -> Result<()> {
        let content: String = lines.map(|line| format!("{line}\n")).collect();
        if content.is_empty() {
            return Ok(());
        }
        let mut bd = self.bd("import")?;
        let file = bd.file(&content)?;
        bd.operands([file.as_str()]).run()
    }

    fn search(&self, name: &str) -> Result<Option<Record>> {
        let by_alias = || -> Result<_> {
            Ok(self
                .labelled(&format!("{ALIAS_PREFIX}{}", name.trim_start_matches(ALIAS_PREFIX).to_lowercase()))?
                .pop())
        };
        let is_number = name.starts_with(|c: char| c.is_ascii_digit());
        if is_number && let Some(record) = by_alias()? {
            return Ok(Some(record));
        }
        let mut ids = vec![TicketId::new(name), TicketId::new(name.to_lowercase())];
        ids.dedup();
        if !name.contains('-') {
            ids.push(TicketId::new(format!("{}-{}", self.id_prefix()?, name.to_lowercase())));
        }
        match self.fetch(&ids)?.into_iter().next() {
            None if !is_number => by_alias(),
            found => Ok(found),
        }
    }
}

impl Tracker for Beads {
    fn warning(&self) -> Result<Option<String>> {
        self.store.outside_transaction(|| release::warning(self.checkout()?))
    }

    fn id_prefix(&self) -> Result<String> {
        prefix(&self.checkout)
    }

    fn find(&self, typed: &str) -> Result<Ticket> {
        let name =
            TicketId::checked(typed.trim().trim_start_matches('#')).map_err(|_| no_such_ticket(typed))?;
        let record = self
            .store
            .outside_transaction(|| self.search(name.as_str()))?
            .ok_or_else(|| no_such_ticket(typed))?;
        TicketId::checked(&record.id)?;
        self.ticket(&record)
    }

    fn get(&self, id: &TicketId) -> Result<Ticket> {
        self.store.outside_transaction(|| self.ticket(&self.fetch_one(id)?))
    }

    fn entries(&self, ids: &[TicketId]) -> Result<Vec<Entry>> {
        self.store
            .outside_transaction(|| self.fetch(ids)?.into_iter().map(|record| self.entry(record)).collect())
    }

    fn create(&self, draft: Draft) -> Result<TicketId> {
        self.store.outside_transaction(|| {
            let ticket = self.with_write_lock(|| self.insert(draft))?;
            self.trust_checks_of([&ticket])?;
            Ok(ticket.id)
        })
    }

    fn update(&self, id: &TicketId, change: &mut dyn FnMut(&mut Ticket) -> Result<()>) -> Result<Ticket> {
        self.store.outside_transaction(|| {
            let ticket = self.with_write_lock(|| self.rewrite(id, change, None))?;
            self.trust_checks_of([&ticket])?;
            Ok(ticket)
        })
    }

    fn trust(&self, allowed: &Ticket) -> Result<()> {
        self.trust_checks_of([allowed])
    }

    fn claim(&self, id: &TicketId, workspace: &Workspace) -> Result<Ticket> {
        self.store.outside_transaction(|| {
            self.with_write_lock(|| self.rewrite(id, &mut super::start, Some(workspace)))
        })
    }

    fn refuse_if_taken(&self, id: &TicketId) -> Result<()> {
        self.store.outside_transaction(|| self.refuse_if_held_elsewhere(&self.fetch_one(id)?))
    }

    fn all(&self) -> Result<Vec<Ticket>> {
        self.store.outside_transaction(|| self.tickets(&self.all_records()?))
    }

    fn all_entries(&self) -> Result<Vec<Entry>> {
        let records = self.exported_records()?;
        let with_comments = records.iter().filter(|record| record.comment_count > record.comments.len());
        let whole = self.fetch(&with_comments.map(|record| TicketId::new(&record.id)).collect::<Vec<_>>())?;
        let mut comments: HashMap<_, _> =
            whole.into_iter().map(|record| (record.id, record.comments)).collect();
        let entry = |mut record: Record| {
            record.comments = comments.remove(&record.id).unwrap_or(record.comments);
            self.entry(record)
        };
        records.into_iter().map(entry).collect()
    }

    fn add(&self, choose: Choose) -> Result<()> {
        let added = self.with_write_lock(|| {
            let added = choose(&self.all()?)?;
            self.import(jsonl(&added, &[], Purpose::Tracker)).map(|()| added)
        })?;
        self.trust_checks_of(added.iter().map(|entry| &entry.ticket))
    }

    fn ready(&self) -> Result<Vec<Ticket>> {
        self.store.outside_transaction(|| self.queue())
    }

    fn blockers(&self, ticket: &Ticket) -> Result<Vec<TicketId>> {
        self.store.outside_transaction(|| self.find_blockers(&ticket.id))
    }

    fn add_note(&self, id: &TicketId, by: Author, text: &str) -> Result<()> {
        let text = &self.redactor()?.text(text)[..];
        // A step that was killed before its transaction ended is taken again.
        let may_be_repeat = self.store.is_in_transaction();
        self.store.outside_transaction(|| {
            if may_be_repeat
                && self.fetch_one(id)?.comments.last().is_some_and(|last| last.by == by && last.text == text)
            {
                return Ok(());
            }
            let author = format!("{} [{by}]", self.user()?);
            let mut rest = text;
            while !rest.is_empty() {
                let part;
                (part, rest) = rest.split_at(rest.floor_char_boundary(LONGEST_TEXT));
                let mut bd = self.bd("comments add")?;
                let file = bd.file(part)?;
                bd.flag("author", &author).flag("file", file).operands([id.as_str()]).run()?;
            }
            Ok(())
        })
    }

    fn knowledge(&self) -> Result<Vec<Knowledge>> {
        let memories = self.store.outside_transaction(|| self.bd("memories")?.operands([]).json())?;
        let entry = |(key, value): (&String, &Value)| Some(Knowledge::parse(key.clone(), value.as_str()?));
        let mut entries: Vec<_> = memories.as_object().into_iter().flatten().filter_map(entry).collect();
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(entries)
    }

    fn remember(&self, entries: &[Knowledge]) -> Result<()> {
        self.store.outside_transaction(|| self.import(jsonl(&[], entries, Purpose::Tracker)))
    }

    fn forget(&self, key: &str) -> Result<()> {
        self.bd("forget")?.operands([key]).run()
    }
}
