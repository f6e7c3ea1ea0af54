//! The hooks' log of trunk, and reading it to find the moves that are missing from it.
//!
//! A line is `OLD NEW` when the guard has allowed a move, and `OLD NEW NAME` once git has made one.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::repo::Oid;
use crate::store::Store;

fn file(common_dir: &Path) -> PathBuf {
    Store::dir_in(common_dir).join("trunk.log")
}

fn append(common_dir: &Path, line: &str) -> Result<()> {
    Ok(File::options().append(true).create(true).open(file(common_dir))?.write_all(line.as_bytes())?)
}

/// Logs that the guard saw trunk at `from`, and let it go to `to`.
pub fn allowed(common_dir: &Path, from: &Oid, to: &Oid) -> Result<()> {
    append(common_dir, &format!("{from} {to}\n"))
}

/// Logs that git has moved trunk.
pub fn moved(common_dir: &Path, to: &Oid) -> Result<()> {
    append(common_dir, &format!("0 {to} trunk\n"))
}

/// A move of trunk that no hook saw.
pub struct UnseenMove {
    pub from: Oid,
    pub to: Oid,
}

/// How far the log has been read, and where trunk should be by then. This is a stored format.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub branch: String,
    offset: u64,
    tip: Option<Oid>,
    /// An allowed move that git may have made without having said so yet.
    allowed: Option<Oid>,
}

impl Cursor {
    pub fn at_end(common_dir: &Path, branch: &str) -> Self {
        let offset = file(common_dir).metadata().map_or(0, |metadata| metadata.len());
        Self { branch: branch.into(), offset, tip: None, allowed: None }
    }

    /// Takes note that trunk is at `tip`, and returns the unseen move that must have brought it there.
    pub fn arrive_at(&mut self, tip: &Oid) -> Option<UnseenMove> {
        let expected = self.tip.replace(tip.clone())?;
        let is_accounted_for = expected == *tip || self.allowed.as_ref() == Some(tip);
        (!is_accounted_for).then(|| UnseenMove { from: expected, to: tip.clone() })
    }

    /// Reads the rest of the log.
    pub fn read_on(&mut self, common_dir: &Path) -> Result<Vec<UnseenMove>> {
        let Ok(mut log) = File::open(file(common_dir)) else { return Ok(Vec::new()) };
        self.offset = log.seek(SeekFrom::Start(self.offset.min(log.metadata()?.len())))?;
        let mut unseen = Vec::new();
        for line in BufReader::new(log).split(b'\n') {
            let line = line?;
            self.offset += line.len() as u64 + 1;
            match String::from_utf8_lossy(&line).split(' ').collect::<Vec<_>>()[..] {
                [from, to] => {
                    if let Some(from) = commit(from) {
                        unseen.extend(self.arrive_at(&from));
                    }
                    self.allowed = commit(to);
                }
                [_, to, _] => self.tip = commit(to).or(self.tip.take()),
                _ => {}
            }
        }
        Ok(unseen)
    }
}

/// None for git's row of zeros.
fn commit(word: &str) -> Option<Oid> {
    word.parse().ok().filter(|_| word.contains(|digit| digit != '0'))
}
