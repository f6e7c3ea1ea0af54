//! The logs by which the audit learns of changes that a person or git tf made while a ticket's code ran.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::Store;

impl Store {
    /// Where the audit keeps a log for each ticket whose code is running. The hooks write to them.
    pub fn watch_folder(&self) -> Result<PathBuf> {
        self.folder("watch")
    }

    /// Tells the audit of each running ticket that a person is about to change a setting.
    pub fn vouch_for_setting(&self, key: &str) -> Result<()> {
        self.vouch(&key.to_lowercase())
    }

    /// The same for a file in the user's checkout that git tf is about to write or remove.
    pub fn vouch_for_file(&self, name: &str) -> Result<()> {
        self.vouch(&format!("file {name} ."))
    }

    fn vouch(&self, line: &str) -> Result<()> {
        for log in self.watch_folder()?.read_dir()? {
            let log = log?.path();
            if log.extension().is_some_and(|extension| extension == "log")
                && let Ok(mut file) = std::fs::File::options().append(true).open(log)
            {
                file.write_all(format!("{line}\n").as_bytes())?;
            }
        }
        Ok(())
    }
}
