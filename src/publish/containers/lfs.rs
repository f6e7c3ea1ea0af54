//! Git LFS: the commit holds a pointer, and a push uploads the file that it names.

use std::path::{Path, PathBuf};

use crate::repo::Repo;

const LARGEST_POINTER: usize = 1024;
const VERSIONS: [&str; 2] =
    ["version https://git-lfs.github.com/spec/v1", "version https://hawser.github.com/spec/v1"];

/// The folders in which Git LFS looks for an object.
pub struct LfsStorage(Vec<PathBuf>);

impl LfsStorage {
    pub fn of(repo: &Repo) -> Self {
        let configured = repo.gix().config_snapshot().string("lfs.storage").map(|path| path.to_string());
        let mut folders = vec![repo.common_dir.join(configured.as_deref().unwrap_or("lfs"))];
        // A clone made with `--reference` borrows these too. Without them, an object is reported as missing.
        let alternates = repo.gix().objects.store_ref().alternate_db_paths().unwrap_or_default();
        folders.extend(alternates.iter().map(|objects| objects.with_file_name("lfs")));
        Self(folders)
    }

    /// None if the object has not been fetched, or was pruned.
    pub fn find(&self, pointer: &Pointer) -> Option<PathBuf> {
        let oid = pointer.oid;
        let path = Path::new("objects").join(&oid[..2]).join(&oid[2..4]).join(oid);
        let is_whole = |file: &PathBuf| file.metadata().is_ok_and(|metadata| metadata.len() == pointer.size);
        self.0.iter().map(|folder| folder.join(&path)).find(is_whole)
    }
}

pub struct Pointer<'a> {
    /// 64 hex digits.
    oid: &'a str,
    pub size: u64,
}

impl<'a> Pointer<'a> {
    /// None for any other file, and for the pointer to an empty one.
    pub fn parse(blob: &'a [u8]) -> Option<Self> {
        if blob.len() > LARGEST_POINTER {
            return None;
        }
        let text = str::from_utf8(blob).ok()?.trim();
        if !VERSIONS.contains(&text.lines().next()?) {
            return None;
        }
        let field = |key: &str| text.lines().find_map(|line| line.strip_prefix(key));
        let oid = field("oid sha256:")?;
        let size = field("size ")?.parse().ok()?;
        let is_hash = oid.len() == 64 && oid.bytes().all(|digit| digit.is_ascii_hexdigit());
        (is_hash && size > 0).then_some(Self { oid, size })
    }
}
