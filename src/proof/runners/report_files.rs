//! Finding the report files that a run wrote, and none that an earlier run left.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::invocations::Invocation;
use super::jvm;

const MAX_REPORT_BYTES: u64 = 64 << 20;

/// The files that may be reports, each with the time at which it was last written.
pub struct ReportFiles(BTreeMap<PathBuf, SystemTime>);

impl ReportFiles {
    /// Looks in `scratch`, at each XML file that the command names, and in the folders of Maven and Gradle.
    pub fn list(dir: &Path, scratch: &Path, invocations: &[Invocation]) -> Self {
        let mut paths = files_in(scratch);
        for invocation in invocations {
            for word in invocation.arguments.iter().filter(|word| word.ends_with(".xml")) {
                paths.push(invocation.folder.join(word.rsplit('=').next().unwrap_or(word)));
            }
        }
        for folder in jvm::report_folders(dir, invocations) {
            paths.extend(files_in(&folder).into_iter().filter(|path| jvm::is_report(path)));
        }
        let mut files = BTreeMap::new();
        for path in paths {
            if let Ok(metadata) = fs::metadata(&path)
                && metadata.is_file()
                && metadata.len() <= MAX_REPORT_BYTES
                && let (Ok(path), Ok(written)) = (path.canonicalize(), metadata.modified())
            {
                files.insert(path, written);
            }
        }
        Self(files)
    }

    /// The path and text of each file that is not as it was in `earlier`.
    pub fn written_since(self, earlier: &Self) -> Vec<(PathBuf, String)> {
        let mut reports = Vec::new();
        for (path, written) in self.0 {
            if earlier.0.get(&path) != Some(&written)
                && let Ok(bytes) = fs::read(&path)
            {
                reports.push((path, crate::text::from_file(&bytes).into_owned()));
            }
        }
        reports
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    entries.flatten().map(|entry| entry.path()).collect()
}
