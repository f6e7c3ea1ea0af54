//! Writing and removing files that git may be reading or running.

use std::fs::{self, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub const PLAIN: u32 = 0o644;
pub const EXECUTABLE: u32 = 0o755;

/// Replaces the file in one step.
pub fn write(file: &Path, contents: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    let dir = file.parent().context("a file has a folder")?;
    fs::create_dir_all(dir)?;
    let mut draft =
        tempfile::NamedTempFile::new_in(dir).with_context(|| format!("cannot write in {}", dir.display()))?;
    draft.write_all(contents.as_ref())?;
    draft.as_file().set_permissions(Permissions::from_mode(mode))?;
    Ok(draft.into_temp_path().persist(file)?)
}

pub fn write_if_changed(file: &Path, contents: &str, mode: u32) -> Result<()> {
    let has_mode = file.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o777 == mode);
    if has_mode && fs::read(file).is_ok_and(|old| old == contents.as_bytes()) {
        return Ok(());
    }
    write(file, contents, mode)
}

/// Removes the file, if there is one.
pub fn remove(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => Ok(result?),
    }
}

/// Whether anything has this name, even a link that leads nowhere.
pub fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The paths in a folder. A missing folder has none.
pub fn entries(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
