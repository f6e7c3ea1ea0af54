//! Keeping the store readable by its owner only: tickets, output and transcripts can hold secrets.
//!
//! The store's folder itself stays open. Git reads config from it, also when another user runs git.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use super::DATABASE_FILES;

const GROUP_AND_OTHERS: u32 = 0o077;
const PRIVATE_FOLDERS: [&str; 3] = ["transcripts", "archive", "edit"];

/// Creates the folder and any that are missing above it.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates the file, or empties it.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(true).mode(0o600).open(path)
}

/// Closes what is open to others in the store's folder, as it is in an older store or after a copy.
pub(super) fn make_private(store_dir: &Path) {
    for name in DATABASE_FILES.into_iter().chain(PRIVATE_FOLDERS) {
        // A file may be absent, or on a file system without modes. Neither should stop a command.
        let _ = close_to_others(&store_dir.join(name));
    }
}

/// A private folder is not entered: what is in it is out of others' reach.
fn close_to_others(path: &Path) -> io::Result<()> {
    let metadata = path.symlink_metadata()?;
    let mode = metadata.permissions().mode();
    if metadata.is_symlink() || mode & GROUP_AND_OTHERS == 0 {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(mode & !GROUP_AND_OTHERS))?;
    let took_effect = path.metadata()?.permissions().mode() & GROUP_AND_OTHERS == 0;
    if metadata.is_dir() && took_effect {
        for entry in path.read_dir()? {
            close_to_others(&entry?.path())?;
        }
    }
    Ok(())
}
