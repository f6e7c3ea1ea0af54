//! The SQLite file and the folder around it, shared by all worktrees of a repository.

mod backup;
mod findings;
mod flakes;
mod journal;
mod landings;
mod lock;
mod migrate;
mod permissions;
mod restore;
mod results;
mod runs;
mod scan_findings;
mod ticket_commits;
mod tickets;
mod trunk_standing;
mod trusted_checks;
mod watch;
mod workspaces;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Transaction, TransactionBehavior};

pub use flakes::FlakeSighting;
pub use journal::Entry;
pub use lock::{Lock, LockAttempt};
pub use permissions::{create_private_file, create_private_folder};
pub use restore::{RestoreFrom, Salvage};
pub use results::ResultKey;
pub use runs::{RunRow, Runs};
pub use scan_findings::ScanFinding;
pub use ticket_commits::SeenBranch;
pub use tickets::TicketKey;
pub use trunk_standing::TrunkStanding;
pub use workspaces::Workspace;

use self::backup::Backup;
use crate::error::Failure;
use crate::ticket::TicketId;

const FILE: &str = "tf.sqlite";
/// SQLite's write-ahead log. It holds the changes that are not in the file yet.
const LOG_FILE: &str = "tf.sqlite-wal";
const DATABASE_FILES: [&str; 3] = [FILE, LOG_FILE, "tf.sqlite-shm"];
/// The size in bytes up to which a hook leaves the log as it is. Whoever opens the store reads the log.
const LONGEST_LOG: u64 = 256 << 10;
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Store {
    db: Connection,
    dir: PathBuf,
    shift: std::cell::Cell<Option<i64>>,
    /// SQLite's count of changed rows when the open transaction began.
    changes_before: Cell<u64>,
    backs_up_on_close: Cell<bool>,
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.backs_up_on_close.get() {
            // The command's own work is saved. The next command tries again, and reports any damage.
            let _ = self.checkpoint_and_back_up();
        }
        // A checkpoint waits for the disk, so a hook leaves a short log for the next command.
        let log = self.dir.join(LOG_FILE).metadata();
        if log.is_ok_and(|log| log.len() < LONGEST_LOG) {
            let _ = self.db.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        }
    }
}

impl Store {
    pub fn dir_in(common_dir: &Path) -> PathBuf {
        common_dir.join("tf")
    }

    pub fn exists(common_dir: &Path) -> bool {
        Self::dir_in(common_dir).join(FILE).exists()
    }

    pub fn open(common_dir: &Path) -> Result<Self> {
        let dir = Self::dir_in(common_dir);
        let file = dir.join(FILE);
        if !Self::exists(common_dir) {
            refuse_if_missing(common_dir)?;
            bail!(Failure::error("git tf is not set up in this repository").hint("to set it up", ["init"]));
        }
        // SQLite would take an empty file for a new database, and delete its log.
        if file.metadata()?.len() == 0 {
            bail!(Failure::store_lost(format!("{} is empty", file.display())));
        }
        let open = || -> Result<Connection> {
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let db = Connection::open_with_flags(&file, flags)?;
            db.busy_timeout(BUSY_TIMEOUT)?;
            if migrate::version(&db)? == 0 {
                bail!(Failure::store_lost("it holds none of git tf's tables"));
            }
            migrate::to_latest(&db)?;
            // With a write-ahead log this is safe against any crash of the process.
            db.pragma_update(None, "synchronous", "NORMAL")?;
            // `ready` reads every ticket, and copying the pages would take a third of its time.
            db.pragma_update(None, "mmap_size", 256 << 20)?;
            Ok(db)
        };
        let db = open().with_context(|| format!("cannot open {}", file.display()))?;
        Ok(Self { db, dir, shift: None.into(), changes_before: 0.into(), backs_up_on_close: false.into() })
    }

    /// Opens the store, making it first if there is none. It appears whole or not at all.
    pub fn create(common_dir: &Path) -> Result<Self> {
        if !Self::exists(common_dir) {
            refuse_if_missing(common_dir)?;
            let dir = Self::dir_in(common_dir);
            std::fs::create_dir_all(&dir)?;
            let scratch = tempfile::tempdir_in(&dir)?;
            let draft = scratch.path().join(FILE);
            create_private_file(&draft)?;
            let db = Connection::open(&draft)?;
            migrate::to_latest(&db)?;
            db.pragma_update(None, "journal_mode", "WAL")?;
            drop(db);
            if let Err(error) = tempfile::TempPath::try_from_path(draft)?.persist_noclobber(dir.join(FILE))
                && !Self::exists(common_dir)
            {
                return Err(error.into());
            }
        }
        Self::open(common_dir)
    }

    fn db(&self) -> &Connection {
        &self.db
    }

    /// A folder of the store's, made on demand and readable by its owner only.
    pub fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.dir.join(name);
        create_private_folder(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    fn common_dir(&self) -> &Path {
        self.dir.parent().unwrap_or(&self.dir)
    }

    /// Runs `work` as the only writer; all of it is kept or none. A nested call joins the outer one.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return work();
        }
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        self.changes_before.set(self.db.total_changes());
        let value = work()?;
        transaction.commit()?;
        Ok(value)
    }

    /// Runs several reads on one state of the store.
    pub fn consistently<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_in_transaction() {
            return read();
        }
        let _snapshot = self.db.unchecked_transaction()?;
        read()
    }

    pub fn is_in_transaction(&self) -> bool {
        !self.db.is_autocommit()
    }

    /// Runs slow `work` that no transaction could undo. An `atomically` around it that has written
    /// nothing yet lets other writers in meanwhile.
    pub fn outside_transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.db.is_autocommit() || self.db.total_changes() != self.changes_before.get() {
            return work();
        }
        self.db.execute_batch("COMMIT")?;
        let result = work();
        self.db.execute_batch("BEGIN IMMEDIATE")?;
        self.changes_before.set(self.db.total_changes());
        result
    }

    pub fn meta(&self, key: &str) -> Result<Option<String>> {
        Ok(self.db.query_row("SELECT value FROM meta WHERE key = ?", [key], |row| row.get(0)).optional()?)
    }

    pub fn set_meta(&self, key: &str, value: &str) -> Result<()> {
        self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [key, value])?;
        Ok(())
    }
}

/// Fails if there is no store although there has been one, which its backups or its log show.
fn refuse_if_missing(common_dir: &Path) -> Result<()> {
    let dir = Store::dir_in(common_dir);
    let has_existed = !Backup::list(common_dir)?.is_empty() || dir.join(LOG_FILE).exists();
    if has_existed && !Store::exists(common_dir) {
        bail!(
            Failure::store_lost(format!("{} is missing", dir.join(FILE).display()))
                .hint("to start again with no tickets", ["restore", "--empty"])
        );
    }
    Ok(())
}

/// Holds a ticket's last landing, which a later `pull --rebase` would drop from trunk.
pub fn landed_ref(ticket: &TicketId) -> String {
    format!("refs/tf/landed/{ticket}")
}
