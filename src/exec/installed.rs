//! The record of what setup has installed in a verification checkout, and whether that still holds.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::host::Host;
use super::manifests::is_manifest;
use super::reads::Reads;
use super::untracked;
use crate::repo::{Edit, Oid};

/// In the checkout's git dir.
const FILE: &str = "installed.json";

/// When each of the user's local files and folders was last changed.
pub type Stamps = BTreeMap<String, Option<SystemTime>>;

/// How much of what is installed a run may use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    Nothing,
    /// All of it, if it is exactly what setup would install for this tree.
    IfUntouched,
    /// Also what this verification's own commands have changed, since the merge has passed without that.
    WithinVerification,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    Current,
    /// The dependencies hold, and setup must run for the rest.
    NeedsSetup,
    Stale,
}

#[derive(Serialize, Deserialize)]
pub struct Installed {
    pub setup: Option<String>,
    /// The sandbox that it ran in, whose caches its work may point to.
    pub sandbox: String,
    /// The commit that setup ran on.
    pub commit: Oid,
    /// What setup read. None if it may have been anything.
    pub reads: Option<Reads>,
    /// Those of the user's files that were copied in, or that setup read.
    pub stamps: Stamps,
    /// What setup made, and the copies of the user's dependency folders.
    pub products: Vec<PathBuf>,
    /// Of the products, as setup left them. None if a ticket's commands had changed them before.
    pub fingerprint: Option<u64>,
    /// Part of setup's work does not outlast a verification: teardown undid it, or it lies in a compiler's
    /// cache or a tracked file.
    pub lapses: bool,
    /// An agent's own `verify` made it, with whatever environment the agent chose.
    pub is_agents: bool,
}

impl Installed {
    /// None if there is no record that can be trusted.
    pub fn read(git_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(git_dir.join(FILE)).ok()?).ok()
    }

    /// A path that is not text cannot be saved, and then setup simply runs again.
    pub fn save(&self, git_dir: &Path) -> Result<()> {
        if let Ok(json) = serde_json::to_vec(self) {
            fs::write(git_dir.join(FILE), json)?;
        }
        Ok(())
    }

    pub fn forget(git_dir: &Path) -> Result<()> {
        untracked::remove(&git_dir.join(FILE))
    }

    pub fn is_untouched(&self, checkout: &Path) -> bool {
        self.fingerprint.is_some_and(|saved| saved == untracked::fingerprint(checkout, &self.products))
    }

    /// How it stands for `commit` in `checkout`. `stamps` are those of all local files now, and `copied` the
    /// dependency folders among them.
    pub fn freshness(
        &self,
        host: Host,
        checkout: &Path,
        commit: &Oid,
        stamps: &Stamps,
        copied: &[PathBuf],
        reuse: Reuse,
    ) -> Result<Freshness> {
        let has_same_sources = self.setup == host.settings.setup
            && self.sandbox == host.settings.sandbox.fingerprint()
            && self.stamps.iter().all(|(name, stamp)| stamps.get(name) == Some(stamp))
            && copied.iter().all(|folder| self.stamps.contains_key(&*folder.to_string_lossy()));
        if reuse == Reuse::Nothing || !has_same_sources || !host.repo.has(&self.commit)? {
            return Ok(Freshness::Stale);
        }
        let is_trusted = !self.is_agents || host.is_agents();
        if !is_trusted || (reuse == Reuse::IfUntouched && !self.is_untouched(checkout)) {
            return Ok(Freshness::Stale);
        }
        let changes =
            if self.commit == *commit { Vec::new() } else { host.repo.changes(&self.commit, commit)? };
        if self.setup.is_some() && changes.iter().any(|change| is_manifest(&change.path)) {
            return Ok(Freshness::Stale);
        }
        let input_differs = match &self.reads {
            Some(reads) => changes.iter().any(|change| reads.depend_on(change)),
            None => !changes.is_empty(),
        };
        // Asking whether a file exists opens nothing, so it is not seen.
        let has_lost_files =
            self.setup.is_some() && changes.iter().any(|change| change.edit == Edit::Removed);
        Ok(match reuse {
            // A file that setup reads may be a manifest by any name.
            Reuse::IfUntouched if input_differs && self.reads.is_some() => Freshness::Stale,
            Reuse::IfUntouched if self.lapses || has_lost_files => Freshness::NeedsSetup,
            _ if input_differs => Freshness::NeedsSetup,
            _ => Freshness::Current,
        })
    }
}

/// When a file was last written, or an entry of a folder last added, replaced or removed.
pub fn last_change(path: &Path) -> Option<SystemTime> {
    let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.metadata());
    entries.chain([path.metadata()]).filter_map(|metadata| metadata.ok()?.modified().ok()).max()
}
