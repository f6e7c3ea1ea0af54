//! Replacing a store that is lost or damaged. What is replaced is moved aside, and never deleted.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rusqlite::{Connection, OpenFlags};

use super::backup::{self, Backup, LAST_BACKUP_KEY};
use super::{DATABASE_FILES, FILE, Store, lock, migrate, permissions};
use crate::error::Failure;
use crate::text;

/// What the new store is made from.
pub enum RestoreFrom<'a> {
    /// The newest sound backup, and whatever newer can still be read from the store.
    Newest,
    /// This backup, or other copy of the store, and nothing else.
    File(&'a Path),
    Nothing,
}

pub struct Restored {
    pub store: Store,
    /// The copy that it was made from.
    pub source: Option<PathBuf>,
    /// What became of the old store's tables, if its file could be opened.
    pub salvage: Option<Salvage>,
    /// The folder that holds the old store's files, if there were any.
    pub replaced: Option<PathBuf>,
}

pub struct Salvage {
    /// The tables that are as the backup has them. All others were taken from the old store.
    pub unreadable: Vec<String>,
}

impl Store {
    pub fn restore(common_dir: &Path, from: RestoreFrom) -> Result<Restored> {
        let dir = Self::dir_in(common_dir);
        if let Some(pid) = lock::any_holder(&dir) {
            bail!(Failure::refused(format!("git tf is running here (process {pid}); end it first")));
        }
        let backups = Backup::list(common_dir)?;
        if !matches!(from, RestoreFrom::File(_)) {
            refuse_unless_lost(common_dir, &backups)?;
        }
        fs::create_dir_all(&dir)?;
        let scratch = tempfile::tempdir_in(&dir)?;
        let draft_file = scratch.path().join(FILE);
        let source = match from {
            RestoreFrom::File(file) => {
                copy_store(file, &draft_file).with_context(|| format!("cannot use {}", file.display()))?;
                Some(file)
            }
            RestoreFrom::Newest => {
                let mut files = backups.iter().map(|backup| backup.file.as_path());
                files.find(|file| copy_store(file, &draft_file).is_ok())
            }
            RestoreFrom::Nothing => None,
        };
        if source.is_none() {
            permissions::create_private_file(&draft_file)?;
        }

        let draft = Connection::open(&draft_file)?;
        let mut salvage = None;
        if matches!(from, RestoreFrom::Newest) {
            salvage = salvage_tables(&dir.join(FILE), &draft)?;
            let has_tickets = |salvage: &Salvage| !salvage.unreadable.iter().any(|table| table == "tickets");
            if source.is_none() && !salvage.as_ref().is_some_and(has_tickets) {
                bail!(
                    Failure::error("the tickets cannot be read, and there is no sound backup of them")
                        .hint("if you have a copy of tf.sqlite", ["restore", "FILE"])
                        .hint("to start again with no tickets", ["restore", "--empty"])
                );
            }
        }
        migrate::to_latest(&draft)?;
        let newest = backups.first().map_or(0, |backup| backup.number);
        draft.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [LAST_BACKUP_KEY, &newest.to_string()])?;
        draft.pragma_update(None, "journal_mode", "WAL")?;
        drop(draft);

        let replaced = move_aside(common_dir)?;
        fs::rename(draft_file, dir.join(FILE))?;
        let store = Self::open(common_dir)?;
        store.safeguard()?;
        Ok(Restored { store, source: source.map(Path::to_owned), salvage, replaced })
    }
}

/// A sound store is replaced only by a file that the user has named.
fn refuse_unless_lost(common_dir: &Path, backups: &[Backup]) -> Result<()> {
    let checked = Store::open(common_dir).and_then(|store| {
        store.check_against_backups()?;
        backup::check_pages(&store.db)
    });
    if let Err(error) = checked {
        let failure = Failure::from(error);
        if failure.is_store_lost {
            return Ok(());
        }
        bail!(failure);
    }
    let mut listing = Vec::new();
    for backup in backups {
        let time = text::local_time(backup.made_at()?.try_into()?);
        listing.push(format!("{time}  {}", backup.file.display()));
    }
    bail!(
        Failure::refused("the store is sound, so it stays as it is")
            .details(listing)
            .hint("to go back to a backup all the same", ["restore", "FILE"])
    )
}

/// Fails unless `source` is a sound store that this release can read.
fn copy_store(source: &Path, target: &Path) -> Result<()> {
    let copy = || -> Result<()> {
        if source.metadata()?.len() == 0 {
            bail!("it is empty");
        }
        let db = Connection::open_with_flags(source, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        if migrate::version(&db)? == 0 || backup::last_backup(&db, "main").is_err() {
            bail!("it is no store of git tf");
        }
        backup::copy_database(&db, target)
    };
    // Only the words: damage to this file must not be reported as damage to the store.
    copy().map_err(|error| anyhow::anyhow!("{error}"))
}

/// Replaces each table of `draft` with the old store's, where that can be read to its end.
/// None if the old store cannot be opened, or is older than the draft.
fn salvage_tables(old_store: &Path, draft: &Connection) -> Result<Option<Salvage>> {
    let is_present = old_store.metadata().is_ok_and(|file| file.len() > 0);
    if !is_present
        || draft.execute("ATTACH CAST(? AS TEXT) AS old", [old_store.as_os_str().as_bytes()]).is_err()
    {
        return Ok(None);
    }
    let version = draft.query_row("PRAGMA old.user_version", [], |row| row.get::<_, u32>(0))? as usize;
    let drafts_number = backup::last_backup(draft, "main").unwrap_or(0);
    let is_older = version < migrate::version(draft)?.max(1)
        || backup::last_backup(draft, "old").is_ok_and(|number| number < drafts_number);
    if is_older {
        draft.execute_batch("DETACH old")?;
        return Ok(None);
    }
    migrate::to_version(draft, version)?;
    let tables: Vec<String> = draft
        .prepare("SELECT name FROM main.sqlite_schema WHERE type = 'table' ORDER BY name")?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    let mut unreadable = Vec::new();
    for table in tables {
        let transaction = draft.unchecked_transaction()?;
        // The WHERE makes SQLite build the indexes anew. Without it, it copies the old ones.
        let copy = format!(
            "DELETE FROM main.{table}; INSERT INTO main.{table} SELECT * FROM old.{table} NOT INDEXED WHERE 1"
        );
        match draft.execute_batch(&copy) {
            Ok(()) => transaction.commit()?,
            Err(_) => unreadable.push(table),
        }
    }
    draft.execute_batch("DETACH old")?;
    Ok(Some(Salvage { unreadable }))
}

/// Moves the store's files into a new folder among the backups, and returns that.
fn move_aside(common_dir: &Path) -> Result<Option<PathBuf>> {
    let dir = Store::dir_in(common_dir);
    let names: Vec<_> = DATABASE_FILES.into_iter().filter(|name| dir.join(name).exists()).collect();
    if names.is_empty() {
        return Ok(None);
    }
    let backups = Backup::folder(common_dir);
    permissions::create_private_folder(&backups)?;
    let folder =
        tempfile::Builder::new().prefix(&format!("replaced-{}-", text::today())).tempdir_in(backups)?.keep();
    for name in names {
        fs::rename(dir.join(name), folder.join(name))?;
    }
    Ok(Some(folder))
}
