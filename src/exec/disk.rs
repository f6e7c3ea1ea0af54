//! Telling a full disk from a fault in the work.

use std::path::Path;

/// Whether `dir` or the temp folder is nearly full. A failed build may have deleted what it wrote.
pub fn is_full(dir: &Path) -> bool {
    const NEARLY_NOTHING: u64 = 256 << 20;
    [dir, &std::env::temp_dir()]
        .into_iter()
        .filter_map(|dir| rustix::fs::statvfs(dir).ok())
        .any(|disk| disk.f_bavail * disk.f_frsize < NEARLY_NOTHING)
}
