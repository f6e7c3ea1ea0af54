//! Following trunk through the hooks' log, to find the moves that are missing from it.
//!
//! A line is `OLD NEW NAME` once git has made a move, and `OLD NEW` when the guard has allowed one.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::slice::from_ref;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Audit, Finding};
use crate::ledger::TicketCommit;
use crate::repo::Oid;
use crate::store::Store;

const CURSOR: &str = "audited_trunk";

fn log_file(common_dir: &Path) -> PathBuf {
    Store::dir_in(common_dir).join("trunk.log")
}

/// Logs that the guard saw trunk at `from`, and let it go to `to`. With no `from`, git has moved it.
pub fn log_trunk_move(common_dir: &Path, from: Option<&Oid>, to: Option<&Oid>) -> Result<()> {
    let line = match (from, to) {
        _ if !Store::exists(common_dir) => return Ok(()),
        (Some(from), to) => format!("{from} {}\n", to.unwrap_or(from)),
        (None, Some(to)) => format!("0 {to} trunk\n"),
        (None, None) => return Ok(()),
    };
    Ok(File::options().append(true).create(true).open(log_file(common_dir))?.write_all(line.as_bytes())?)
}

/// How far the log has been read, and where trunk should be by then.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Cursor {
    branch: String,
    offset: u64,
    tip: Option<Oid>,
    /// An allowed move that git may have made without having said so yet.
    allowed: Option<Oid>,
}

impl Cursor {
    /// Returns the move that must have happened unseen for trunk to be at `tip`.
    fn sees(&mut self, tip: &Oid) -> Option<(Oid, Oid)> {
        let expected = self.tip.replace(tip.clone())?;
        (expected != *tip && self.allowed.as_ref() != Some(tip)).then(|| (expected, tip.clone()))
    }

    fn read_on(&mut self, log: &Path) -> Result<Vec<(Oid, Oid)>> {
        let Ok(mut file) = File::open(log) else { return Ok(Vec::new()) };
        self.offset = file.seek(SeekFrom::Start(self.offset.min(file.metadata()?.len())))?;
        let mut unseen = Vec::new();
        for line in BufReader::new(file).lines() {
            let line = line?;
            self.offset += line.len() as u64 + 1;
            let oid = |word: &str| word.parse::<Oid>().ok().filter(|_| word.contains(|digit| digit != '0'));
            match line.split(' ').collect::<Vec<_>>()[..] {
                [from, to] => {
                    unseen.extend(oid(from).and_then(|from| self.sees(&from)));
                    self.allowed = oid(to);
                }
                [_, to, _] => self.tip = oid(to).or(self.tip.take()),
                _ => {}
            }
        }
        Ok(unseen)
    }
}

impl Audit<'_> {
    /// Keeps and returns a finding for each unseen move since the last call that brought a ticket's
    /// commits, or that came while a ticket's code was running. Any other is a person's, by a tool that
    /// runs no hooks.
    pub(super) fn follow_trunk(&self) -> Result<Vec<Finding>> {
        let ledger = &self.0;
        let log = log_file(&ledger.repo.common_dir);
        ledger.store.atomically(|| {
            let stored =
                ledger.store.meta(CURSOR)?.map(|json| serde_json::from_str::<Cursor>(&json)).transpose()?;
            let fresh = || Cursor {
                branch: ledger.trunk.into(),
                offset: log.metadata().map_or(0, |metadata| metadata.len()),
                ..Cursor::default()
            };
            let mut cursor =
                stored.clone().filter(|cursor| cursor.branch == ledger.trunk).unwrap_or_else(fresh);
            let mut unseen = Vec::new();
            loop {
                let tip = ledger.repo.tip(ledger.trunk)?;
                unseen.extend(cursor.read_on(&log)?);
                if tip == ledger.repo.tip(ledger.trunk)? {
                    unseen.extend(tip.and_then(|tip| cursor.sees(&tip)));
                    break;
                }
            }
            let mut findings = Vec::new();
            for (from, to) in unseen {
                findings.extend(self.judge_unseen(from, to)?);
            }
            self.keep(&findings)?;
            if Some(&cursor) != stored.as_ref() {
                ledger.store.set_meta(CURSOR, &serde_json::to_string(&cursor)?)?;
            }
            Ok(findings)
        })
    }

    fn judge_unseen(&self, from: Oid, to: Oid) -> Result<Option<Finding>> {
        let ledger = &self.0;
        if !ledger.repo.has(&to)? || ledger.is_attested(&from, &to)? {
            return Ok(None);
        }
        ledger.record_all(Some(&from))?;
        let mut commits = ledger.unverified(from_ref(&to), from_ref(&from))?;
        commits.retain(|commit| !commit.is_excused);
        let is_watched = ledger.store.watch_folder()?.read_dir()?.next().is_some();
        let tickets = TicketCommit::tickets(&commits);
        Ok((is_watched || !tickets.is_empty()).then(|| Finding::Trunk {
            branch: ledger.trunk.into(),
            from,
            to,
            tickets,
        }))
    }
}
