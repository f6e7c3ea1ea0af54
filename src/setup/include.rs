//! Seeding `.worktreeinclude` with the ignored local config files that exist.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::Result;

use crate::repo::local_files::{self, INCLUDE_FILE};
use crate::text;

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
    text::escaped(name, "\\*?[]{}!#")
}

/// Adds `lines` at the end; what is there is never reordered or dropped.
pub fn append(checkout: &Path, lines: &[String]) -> Result<()> {
    let path = checkout.join(INCLUDE_FILE);
    let before = if path.exists() { fs::read(&path)? } else { Vec::new() };
    let lead = match text::from_file(&before).chars().last() {
        None => HEADER,
        Some('\n' | '\r') => "",
        Some(_) => "\n",
    };
    let added = format!("{lead}{}\n", lines.join("\n"));
    // In the encoding that the file has.
    let bytes: Vec<u8> = match before[..] {
        [0xff, 0xfe, ..] => added.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => added.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => added.into_bytes(),
    };
    Ok(File::options().append(true).create(true).open(&path)?.write_all(&bytes)?)
}
