//! The space that checkouts and caches take, and telling a full disk from a fault in the work.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;

/// `status` is to be quick, however many files there are.
const TIME_TO_COUNT: Duration = Duration::from_secs(2);

#[derive(Serialize)]
pub struct Usage {
    pub bytes: u64,
    /// False if there was no time to count all the files.
    pub is_complete: bool,
}

/// What the `folders` take together. A file with several names counts once.
pub fn usage(mut folders: Vec<PathBuf>) -> Usage {
    let (started, mut seen, mut bytes) = (Instant::now(), HashSet::new(), 0);
    while let Some(folder) = folders.pop() {
        if started.elapsed() > TIME_TO_COUNT {
            return Usage { bytes, is_complete: false };
        }
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            if metadata.is_dir() {
                folders.push(entry.path());
            }
            if metadata.nlink() == 1 || seen.insert((metadata.dev(), metadata.ino())) {
                bytes += metadata.blocks() * 512;
            }
        }
    }
    Usage { bytes, is_complete: true }
}

/// Whether `dir` or the temp folder is nearly full. A failed build may have deleted what it wrote.
pub fn is_full(dir: &Path) -> bool {
    const NEARLY_NOTHING: u64 = 256 << 20;
    [dir, &std::env::temp_dir()]
        .into_iter()
        .filter_map(|dir| rustix::fs::statvfs(dir).ok())
        .any(|disk| disk.f_bavail * disk.f_frsize < NEARLY_NOTHING)
}
