//! One thread's search of blobs.

use std::fs::File;
use std::io::{self, Read};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use gix::ObjectId;
use gix::hashtable::HashMap;
use gix::objs::Kind;

use super::delta::Version;
use super::objects::{Objects, unreadable};
use crate::process;
use crate::publish::containers::{Contents, LfsStorage, Occurrence, Pointer, Unpacker, Unread};
use crate::publish::search::Engine;

/// A larger blob is searched in pieces, as git streams it.
pub const LARGEST_IN_MEMORY: usize = 16 << 20;

#[derive(Default)]
pub struct Searched {
    /// Only blobs that have any.
    pub occurrences: HashMap<ObjectId, Vec<Occurrence>>,
    pub unread: HashMap<ObjectId, Unread>,
    pub missing: Vec<ObjectId>,
    pub blobs: usize,
    pub bytes: u64,
}

impl Searched {
    pub fn merge(&mut self, other: Self) {
        self.occurrences.extend(other.occurrences);
        self.unread.extend(other.unread);
        self.missing.extend(other.missing);
        self.blobs += other.blobs;
        self.bytes += other.bytes;
    }

    fn record(&mut self, id: ObjectId, bytes: u64, contents: Contents) {
        self.blobs += 1;
        self.bytes += bytes;
        if !contents.occurrences.is_empty() {
            self.occurrences.insert(id, contents.occurrences);
        }
        if let Some(reason) = contents.unread {
            self.unread.insert(id, reason);
        }
    }
}

pub struct Reader<'a> {
    objects: Objects,
    lfs: &'a LfsStorage,
    pub unpacker: Unpacker<'a>,
    pub inflate: gix::zlib::Inflate,
    pub searched: Searched,
}

impl<'a> Reader<'a> {
    pub fn new(objects: &Objects, lfs: &'a LfsStorage, engine: &'a Engine) -> Self {
        Self {
            objects: objects.clone(),
            lfs,
            unpacker: Unpacker::new(engine),
            inflate: Default::default(),
            searched: Searched::default(),
        }
    }

    pub fn search_version(&mut self, id: ObjectId, version: &Version) -> Result<()> {
        let hits = self.unpacker.searcher.hits(&version.text, &version.candidates)?;
        let mut contents = self.unpacker.search_file(&version.text, hits, version.may_hold_base64)?;
        let mut bytes = version.text.len() as u64;
        if let Some(pointer) = Pointer::parse(&version.text) {
            let stored = self.search_lfs_object(&pointer)?;
            if stored.unread.is_none() {
                bytes = pointer.size;
            }
            contents.occurrences.extend(stored.occurrences);
            contents.unread = stored.unread;
        }
        self.searched.record(id, bytes, contents);
        Ok(())
    }

    /// For a blob that is not read by its delta.
    pub fn read_alone(&mut self, id: &ObjectId) -> Result<()> {
        let Some(header) = self.objects.header(id)? else {
            self.searched.missing.push(*id);
            return Ok(());
        };
        if header.size > LARGEST_IN_MEMORY as u64 {
            return self.stream(id, header.size);
        }
        let mut text = Vec::new();
        let length = self.objects.read(id, Kind::Blob, &mut text)?.with_context(|| unreadable(id))?.len();
        text.truncate(length);
        let version = Version::whole(text, &mut self.unpacker.searcher)?;
        self.search_version(*id, &version)
    }

    fn search_lfs_object(&mut self, pointer: &Pointer) -> Result<Contents> {
        let Some(path) = self.lfs.find(pointer) else {
            return Ok(Contents { occurrences: Vec::new(), unread: Some(Unread::LfsObjectMissing) });
        };
        let cannot_read = || format!("cannot read {}", path.display());
        let mut file = File::open(&path).with_context(cannot_read)?;
        self.unpacker.search_stream(&mut file).with_context(cannot_read)
    }

    fn stream(&mut self, id: &ObjectId, size: u64) -> Result<()> {
        let mut git = process::command("git");
        git.env("GIT_DIR", &self.objects.git_dir);
        git.args(["--no-replace-objects", "cat-file", "blob", &id.to_string()]);
        git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn().context("cannot run git")?;
        let mut blob = child.stdout.take().context("git has no output")?.take(size);
        let searched = self.unpacker.search_stream(&mut blob);
        // Only at the end does git tell whether the blob was intact.
        let drained = io::copy(&mut blob, &mut io::sink());
        let is_whole = drained.is_ok() && blob.limit() == 0;
        drop(blob);
        ensure!(child.wait()?.success() && is_whole, unreadable(id));
        self.searched.record(*id, size, searched?);
        Ok(())
    }
}
