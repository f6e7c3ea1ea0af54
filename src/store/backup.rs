//! Rolling backups of the store, and noticing that it has lost something.
//!
//! Backups are numbered, and the store records the number of its last one. So a store that has gone
//! back in time, as a copy without its write-ahead log has, can be told from one that has not.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use rusqlite::Connection;

use super::{FILE, LOG_FILE, Store, permissions};
use crate::error::Failure;
use crate::text;

/// Beside the store's folder, so that deleting that one leaves the backups.
const FOLDER: &str = "tf-backup";
const EXTENSION: &str = ".sqlite";
pub(super) const LAST_BACKUP_KEY: &str = "last-backup";
/// So many of the newest backups are kept, and also the last one of each of so many days.
const NEWEST_KEPT: usize = 2;
const DAYS_KEPT: usize = 7;
/// The least time between backups, for each whole MiB of the store. It bounds the share of a
/// script's time that copying takes.
const PAUSE_PER_MIB: Duration = Duration::from_secs(10);
/// How long a command that has finished waits for other users of the store. They back it up in turn.
const CLOSING_TIMEOUT: Duration = Duration::from_secs(1);

/// A file named `NUMBER-DAY.sqlite`.
pub struct Backup {
    pub file: PathBuf,
    pub(super) number: u64,
    day: String,
}

impl Backup {
    pub(super) fn folder(common_dir: &Path) -> PathBuf {
        common_dir.join(FOLDER)
    }

    /// Newest first.
    pub fn list(common_dir: &Path) -> Result<Vec<Self>> {
        let folder = Self::folder(common_dir);
        let mut backups = Vec::new();
        if folder.is_dir() {
            for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
                backups.extend(Self::from_file(entry?.path()));
            }
        }
        backups.sort_by_key(|backup| std::cmp::Reverse(backup.number));
        Ok(backups)
    }

    fn from_file(file: PathBuf) -> Option<Self> {
        let (number, day) = file.file_name()?.to_str()?.strip_suffix(EXTENSION)?.split_once('-')?;
        Some(Self { number: number.parse().ok()?, day: day.to_owned(), file })
    }

    pub fn made_at(&self) -> Result<SystemTime> {
        Ok(self.file.metadata()?.modified()?)
    }
}

impl Store {
    pub fn backups_in(common_dir: &Path) -> PathBuf {
        common_dir.join(FOLDER)
    }

    /// For a command that works on tickets: fails if the store has lost something, makes its files
    /// private, and has it backed up when it is closed. Git's hooks do without, to stay fast.
    pub fn safeguard(&self) -> Result<()> {
        self.check_against_backups()?;
        permissions::make_private(&self.dir);
        self.backs_up_on_close.set(true);
        Ok(())
    }

    pub(super) fn check_against_backups(&self) -> Result<()> {
        // In this order: a backup that is being made is recorded before its file appears.
        let newest = Backup::list(self.common_dir())?.first().map_or(0, |backup| backup.number);
        let recorded = last_backup(&self.db, "main")?;
        let file = self.dir.join(FILE);
        if recorded < newest {
            bail!(
                Failure::store_lost(format!("{} is older than its last backup", file.display()))
                    .hint("if you put it there, and want it as it is", ["restore", &file.to_string_lossy()])
            );
        }
        // The last backup was begun and not finished, and damage is one reason for that.
        if recorded > newest {
            check_pages(&self.db)?;
        }
        Ok(())
    }

    /// Moves all changes from the write-ahead log into the file, and makes a backup if one is due.
    pub fn checkpoint_and_back_up(&self) -> Result<()> {
        self.backs_up_on_close.set(false);
        let folder = Backup::folder(self.common_dir());
        if !self.has_log() && !self.is_backup_due()? {
            return Ok(());
        }
        self.db.busy_timeout(CLOSING_TIMEOUT)?;
        let lock = permissions::create_private_folder(&folder)
            .and_then(|()| File::create(folder.join("lock")))
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        lock.lock()?;
        let result = if self.is_backup_due()? { self.back_up(&folder) } else { self.checkpoint() };
        // Closing is not enough while another thread's child holds a copy, between fork and exec.
        lock.unlock()?;
        match result {
            // Another process is writing, and will back up when it ends.
            Err(error) if is_busy(&error) => Ok(()),
            result => result,
        }
    }

    fn has_log(&self) -> bool {
        self.dir.join(LOG_FILE).metadata().is_ok_and(|log| log.len() > 0)
    }

    fn is_backup_due(&self) -> Result<bool> {
        let backups = Backup::list(self.common_dir())?;
        let Some(newest) = backups.first() else { return Ok(true) };
        let made_at = newest.made_at()?;
        let store = self.dir.join(FILE).metadata()?;
        let has_changed =
            self.has_log() || store.modified()? > made_at || last_backup(&self.db, "main")? > newest.number;
        let pause = PAUSE_PER_MIB * u32::try_from(store.len() >> 20)?;
        // A backup from the future means that the clock was set back.
        Ok(has_changed && made_at.elapsed().ok().is_none_or(|age| age >= pause))
    }

    fn checkpoint(&self) -> Result<()> {
        Ok(self.db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
    }

    fn back_up(&self, folder: &Path) -> Result<()> {
        let number = last_backup(&self.db, "main")? + 1;
        self.set_meta(LAST_BACKUP_KEY, &number.to_string())?;
        self.checkpoint()?;
        let draft = folder.join("draft");
        copy_database(&self.db, &draft)?;
        fs::rename(draft, folder.join(format!("{number}-{}{EXTENSION}", text::today())))?;
        for backup in outdated(&Backup::list(self.common_dir())?) {
            fs::remove_file(&backup.file)?;
        }
        Ok(())
    }
}

fn is_busy(error: &anyhow::Error) -> bool {
    error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code)
        == Some(rusqlite::ErrorCode::DatabaseBusy)
}

/// The number of the last backup that was begun of the database attached as `schema`, or 0.
pub(super) fn last_backup(db: &Connection, schema: &str) -> Result<u64> {
    let query = format!("SELECT coalesce(max(value), '0') FROM {schema}.meta WHERE key = ?");
    Ok(db.query_row(&query, [LAST_BACKUP_KEY], |row| row.get::<_, String>(0))?.parse()?)
}

/// Writes one state of `db` to `target`, replacing it. It fails on damage, so damage is never copied.
///
/// SQLite does the reading: to close the file in any other way would drop this process's locks on it.
pub(super) fn copy_database(db: &Connection, target: &Path) -> Result<()> {
    permissions::create_private_file(target)?;
    db.execute("VACUUM INTO CAST(? AS TEXT)", [target.as_os_str().as_bytes()])?;
    Ok(())
}

/// Reads the whole database, and fails if any of it is damaged.
pub(super) fn check_pages(db: &Connection) -> Result<()> {
    let finding: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if finding != "ok" {
        bail!(Failure::store_lost("tf.sqlite is damaged").details(finding.lines()));
    }
    Ok(())
}

/// Those of `backups`, which are newest first, that are no longer kept.
fn outdated(backups: &[Backup]) -> Vec<&Backup> {
    let mut days = Vec::new();
    let mut outdated = Vec::new();
    for (index, backup) in backups.iter().enumerate() {
        if !days.contains(&&backup.day) && days.len() < DAYS_KEPT {
            days.push(&backup.day);
        } else if index >= NEWEST_KEPT {
            outdated.push(backup);
        }
    }
    outdated
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_newest_backups_are_kept_and_the_last_of_each_of_seven_days() {
        let days = [20, 20, 20, 19, 19, 12, 11, 10, 9, 8, 7];
        let backups: Vec<_> = (1..=days.len())
            .rev()
            .zip(days)
            .filter_map(|(number, day)| Backup::from_file(format!("{number}-2026-03-{day:02}.sqlite").into()))
            .collect();
        let removed: Vec<_> = outdated(&backups).iter().map(|backup| backup.number).collect();
        assert_eq!(removed, [9, 7, 1]);
    }
}
