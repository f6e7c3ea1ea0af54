//! Searching many blobs, each once, on all cores.

use std::io::Read;
use std::process::Stdio;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, ensure};
use gix::ObjectId;
use gix::hashtable::HashMap;
use gix::objs::Kind;

use super::delta::Version;
use super::objects::{Objects, unreadable};
use super::pack::Forest;
use super::workers::Stage;
use crate::process;
use crate::publish::search::{Engine, Hit, Searcher};
use crate::report::Reporter;

/// A larger blob is searched in pieces, as git streams it.
pub const LARGEST_IN_MEMORY: usize = 16 << 20;
const PIECE: usize = 4 << 20;
/// What each piece shares with the next: more than any secret is long.
const OVERLAP: usize = 128 << 10;
/// Fewer blobs than this are not worth a thread, nor a look into every pack.
const BATCH: usize = 16;

#[derive(Default)]
pub struct Searched {
    /// Only blobs that have any.
    pub hits: HashMap<ObjectId, Vec<Hit>>,
    pub missing: Vec<ObjectId>,
    pub blobs: usize,
    pub bytes: u64,
}

pub struct Reader<'a> {
    objects: Objects,
    pub searcher: Searcher<'a>,
    pub inflate: gix::zlib::Inflate,
    searched: Searched,
}

enum Job<'a> {
    Family(&'a Forest, usize),
    Loose(&'a [ObjectId]),
}

pub fn search(
    objects: &Objects,
    engine: &Engine,
    mut wanted: Vec<ObjectId>,
    reporter: &dyn Reporter,
) -> Result<Searched> {
    wanted.sort_unstable();
    wanted.dedup();
    let stage = Stage { reporter, label: "Searching files", total: wanted.len() };
    let mut forests = Vec::new();
    if wanted.len() > BATCH {
        for index in objects.pack_indexes()? {
            forests.extend(Forest::take(&index, objects.hash, &mut wanted)?);
        }
    }
    let families =
        forests.iter().flat_map(|forest| forest.roots.iter().map(move |&root| Job::Family(forest, root)));
    let jobs: Vec<_> = families.chain(wanted.chunks(BATCH).map(Job::Loose)).collect();
    let new_reader = || Reader {
        objects: objects.clone(),
        searcher: engine.searcher(),
        inflate: Default::default(),
        searched: Searched::default(),
    };
    let readers = stage.run(&jobs, new_reader, |reader, job, done| {
        let mut count = || _ = done.fetch_add(1, Relaxed);
        match job {
            Job::Family(forest, root) => forest.read_family(*root, reader, &mut count),
            Job::Loose(ids) => ids.iter().try_for_each(|id| reader.read_alone(id).map(|()| count())),
        }
    })?;
    let mut all = Searched::default();
    for Reader { searched, .. } in readers {
        all.hits.extend(searched.hits);
        all.missing.extend(searched.missing);
        all.blobs += searched.blobs;
        all.bytes += searched.bytes;
    }
    Ok(all)
}

impl Reader<'_> {
    pub fn finish(&mut self, id: ObjectId, version: &Version) -> Result<()> {
        let hits = self.searcher.hits(&version.text, &version.candidates)?;
        self.record(id, version.text.len() as u64, hits);
        Ok(())
    }

    fn record(&mut self, id: ObjectId, bytes: u64, mut hits: Vec<Hit>) {
        self.searched.blobs += 1;
        self.searched.bytes += bytes;
        // Of each secret, the first occurrence for each way of being excused.
        let mut seen = std::collections::HashSet::new();
        hits.retain(|Hit { secret, .. }| {
            seen.insert((secret.id.clone(), secret.rule, secret.excused_by.clone()))
        });
        if !hits.is_empty() {
            self.searched.hits.insert(id, hits);
        }
    }

    pub fn read_alone(&mut self, id: &ObjectId) -> Result<()> {
        let Some(header) = self.objects.header(id)? else {
            self.searched.missing.push(*id);
            return Ok(());
        };
        if header.size > LARGEST_IN_MEMORY as u64 {
            return self.stream(id, header.size);
        }
        let mut buffer = Vec::new();
        let text = self.objects.read(id, Kind::Blob, &mut buffer)?.with_context(|| unreadable(id))?;
        let hits = self.searcher.search(text)?;
        self.record(*id, header.size, hits);
        Ok(())
    }

    fn stream(&mut self, id: &ObjectId, size: u64) -> Result<()> {
        let mut git = process::command("git");
        git.env("GIT_DIR", &self.objects.git_dir).args([
            "--no-replace-objects",
            "cat-file",
            "blob",
            &id.to_string(),
        ]);
        let mut child = git
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run git")?;
        let searched = self.search_pieces(child.stdout.take().context("git has no output")?);
        let status = child.wait()?;
        let (bytes, hits) = searched?;
        ensure!(status.success() && bytes == size, unreadable(id));
        self.record(*id, size, hits);
        Ok(())
    }

    fn search_pieces(&mut self, mut source: impl Read) -> Result<(u64, Vec<Hit>)> {
        let (mut piece, mut all) = (Vec::with_capacity(PIECE + OVERLAP), Vec::new());
        let (mut bytes, mut lines_before) = (0, 0);
        loop {
            let is_first = bytes == 0;
            let read = source.by_ref().take(PIECE as u64).read_to_end(&mut piece)?;
            bytes += read as u64;
            // A match at the edge may be cut short; the neighbouring piece has it whole.
            let from = if is_first { 0 } else { OVERLAP / 2 };
            let to = if read < PIECE { piece.len() } else { piece.len() - OVERLAP / 2 };
            let hits = self.searcher.search(&piece)?.into_iter();
            let inside = hits.filter(|hit| hit.is_wide || (from..to).contains(&hit.span.start));
            all.extend(inside.map(|hit| Hit { line: hit.line + lines_before, ..hit }));
            if read < PIECE {
                return Ok((bytes, all));
            }
            let passed = piece.len() - OVERLAP;
            lines_before += memchr::memchr_iter(b'\n', &piece[..passed]).count();
            piece.drain(..passed);
        }
    }
}
