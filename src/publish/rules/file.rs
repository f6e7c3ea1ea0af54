//! Finding and reading the files of rules in a checkout.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::error::Hint;
use crate::repo::Repo;
use crate::text;

pub const PROJECT_FILE: &str = ".gitleaks.toml";
const LARGEST_BYTES: u64 = 1 << 20;

/// The copies of a file in this worktree and in the main checkout, in that order. An untracked file is often only
/// in the main checkout.
pub fn copies_of(repo: &Repo, name: &str) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        repo.here.as_deref().into_iter().chain([repo.home()]).map(|dir| dir.join(name)).collect();
    files.dedup();
    // A broken link stays, so that it fails when read rather than pass for no rules.
    files.retain(|file| file.symlink_metadata().is_ok());
    files
}

pub fn read_text(file: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(file)
        .and_then(|file| file.take(LARGEST_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(
        bytes.len() as u64 <= LARGEST_BYTES,
        "{} is larger than 1 MiB, the limit for a file of rules",
        file.display()
    );
    Ok(text::from_file(&bytes).into_owned())
}

pub fn edit_hint(file: &Path) -> Hint {
    let command = format!("${{EDITOR:-vi}} {}", shell_words::quote(&file.to_string_lossy()));
    Hint::shell("to correct it", command)
}
