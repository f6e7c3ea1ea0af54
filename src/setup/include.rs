//! Seeding `.worktreeinclude` with the ignored local config files that exist.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::Result;

use crate::repo::local_files::{self, INCLUDE_FILE};

const HEADER: &str = "# Ignored files to copy into each new worktree, in gitignore syntax.\n";

/// The lines that the file lacks. A path that it rules out with `!` is left so.
pub fn missing_lines(checkout: &Path) -> Result<Vec<String>> {
    let local_config = local_files::local_config_patterns()?;
    let listed = local_files::include_patterns(checkout)?;
    let mut paths = local_files::ignored(checkout)?;
    paths.retain(|path| {
        checkout.join(path).is_file()
            && local_config.matched(path, false).is_ignore()
            && listed.matched_path_or_any_parents(path, false).is_none()
    });
    Ok(paths
        .iter()
        .filter_map(|path| path.to_str())
        .filter(|name| !name.contains('\n'))
        .map(literal_pattern)
        .collect())
}

fn literal_pattern(name: &str) -> String {
    crate::text::escaped(name, "\\*?[]{}!#")
}

/// Adds `lines` at the end; what is there is never reordered or dropped.
pub fn append(checkout: &Path, lines: &[String]) -> Result<()> {
    let path = checkout.join(INCLUDE_FILE);
    let mut file = File::options().append(true).create(true).open(&path)?;
    let before = std::fs::read(&path)?;
    let lead = match before.last() {
        None => HEADER,
        Some(b'\n') => "",
        Some(_) => "\n",
    };
    Ok(writeln!(file, "{lead}{}", lines.join("\n"))?)
}
