//! What lies in a verification checkout besides its commit's files: listing it, removing it, and noticing changes in it.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::repo::Checkout;

/// Folders in which a compiler keeps its work, and notices a changed or deleted source file.
const COMPILER_CACHES: [&str; 6] =
    [".gradle", ".build", "_build", ".zig-cache", "dist-newstyle", ".stack-work"];
/// The same within cargo's `target`. The rest of it, such as the programs, is output that a test could lean on.
const CARGO_CACHES: [&str; 4] = [".fingerprint", "build", "deps", "incremental"];
/// Where tools keep their own caches among installed packages.
const CACHES_AMONG_PACKAGES: [&str; 4] = [".cache", ".vite", ".vite-temp", ".tmp"];

/// All that git does not track, ignored or not. A folder stands for everything in it.
pub fn list(checkout: &Path) -> Result<Vec<PathBuf>> {
    let paths = Checkout::new(checkout).git(["ls-files", "-z", "--others", "--directory"]).paths()?;
    // Without the slash that git puts after a folder.
    Ok(paths.iter().map(|path| path.components().collect()).collect())
}

pub fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            unlock_folders(path);
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

/// Tests leave read-only folders behind, and so does Go's module cache.
fn unlock_folders(top: &Path) {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            }
        }
    }
}

fn is_named(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|name| names.iter().any(|wanted| name == *wanted))
}

fn is_cargo_target(path: &Path) -> bool {
    is_named(path, &["target"]) && path.join("CACHEDIR.TAG").exists()
}

/// Whether the folder may stay from one ticket to the next, once it is [`trim`]med.
pub fn is_compiler_cache(path: &Path) -> bool {
    !path.is_symlink() && (is_named(path, &COMPILER_CACHES) || is_cargo_target(path))
}

/// Takes out of a folder that stays what a run may have left there for a later one to find.
pub fn trim(path: &Path) -> Result<()> {
    if is_cargo_target(path) {
        trim_cargo_folder(path)
    } else if is_named(path, &["node_modules"]) {
        CACHES_AMONG_PACKAGES.iter().try_for_each(|name| remove(&path.join(name)))
    } else {
        Ok(())
    }
}

fn trim_cargo_folder(folder: &Path) -> Result<()> {
    let is_profile = |folder: &Path| folder.join(".fingerprint").is_dir();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let holds_profile =
            || fs::read_dir(&path).into_iter().flatten().flatten().any(|inner| is_profile(&inner.path()));
        if is_named(&path, &["CACHEDIR.TAG", ".rustc_info.json"])
            || (is_profile(folder) && is_named(&path, &CARGO_CACHES))
        {
            continue;
        } else if !path.is_symlink() && (is_profile(&path) || holds_profile()) {
            trim_cargo_folder(&path)?;
        } else {
            remove(&path)?;
        }
    }
    Ok(())
}

/// A number that changes when any file in `paths` is added, removed or written. Caches that tools check are left out.
pub fn fingerprint(checkout: &Path, paths: &[PathBuf]) -> u64 {
    let mut sum: u64 = 0;
    let mut unread: Vec<_> = paths.iter().map(|path| checkout.join(path)).collect();
    while let Some(path) = unread.pop() {
        let is_among_packages = path.parent().is_some_and(|folder| is_named(folder, &["node_modules"]));
        if is_named(&path, &["__pycache__"]) || (is_among_packages && is_named(&path, &CACHES_AMONG_PACKAGES))
        {
            continue;
        }
        let Ok(metadata) = path.symlink_metadata() else { continue };
        let mut hasher = DefaultHasher::new();
        (&path, metadata.mode()).hash(&mut hasher);
        if metadata.is_dir() {
            unread.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        } else {
            (metadata.len(), metadata.mtime(), metadata.mtime_nsec()).hash(&mut hasher);
        }
        // A sum, so that the order of the entries does not matter.
        sum = sum.wrapping_add(hasher.finish());
    }
    sum
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

    use super::*;

    #[test]
    fn a_read_only_folder_is_removed() {
        // Root would not notice. Capabilities belong to this thread alone.
        let mut sets = capabilities(None).unwrap();
        sets.effective = CapabilitySet::empty();
        set_capabilities(None, sets).unwrap();
        let temp = tempfile::tempdir().unwrap();
        let (top, inner) = (temp.path().join("out"), temp.path().join("out/locked"));
        fs::create_dir_all(&inner).unwrap();
        fs::write(inner.join("file"), "").unwrap();
        fs::set_permissions(&inner, fs::Permissions::from_mode(0o000)).unwrap();
        assert!(fs::remove_dir_all(&top).is_err());
        remove(&top).unwrap();
        assert!(!top.exists());
    }
}
