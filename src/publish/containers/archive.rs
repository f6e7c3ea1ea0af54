//! The members of gzip, tar and zip files, as streams. Nothing is written under a member's name.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Result};
use flate2::bufread::GzDecoder;
use flate2::read::DeflateDecoder;
use rawzip::{CompressionMethod, MAX_CENTRAL_DIRECTORY_RECORD_SIZE, ZipArchive};

use super::limits::{Budget, Unread};

/// A zip file is read from its end, so a larger one goes to a temporary file first.
const LARGEST_ZIP_IN_MEMORY: usize = 4 << 20;
/// What each member of a zip file costs besides its size, so that a great many empty ones reach the limit too.
const BYTES_A_MEMBER: usize = 1 << 10;

/// Gets each member's name and contents. The name is empty for an archive's own text, such as its comment.
pub type Visitor<'a> = &'a mut dyn FnMut(&[u8], &mut dyn Read) -> Result<()>;

pub fn read_gzip(source: &mut dyn Read, budget: &Budget, visit: Visitor) -> Result<()> {
    let first = GzDecoder::new(BufReader::new(source));
    visit(b"", &mut budget.limit(GzipStreams(Some(first))))
}

/// Gzip streams one after another, as `cat a.gz b.gz` gives. Unlike flate2's `MultiGzDecoder`, this accepts the zeros
/// with which `tar` on macOS pads its output.
struct GzipStreams<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipStreams<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.0 {
            let count = decoder.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let has_more = skip_zeros(decoder.get_mut())?;
            self.0 = self.0.take().filter(|_| has_more).map(|ended| GzDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}

/// Whether anything follows them.
fn skip_zeros(source: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let available = source.fill_buf()?;
        let zeros = available.iter().take_while(|byte| **byte == 0).count();
        if zeros == 0 {
            return Ok(!available.is_empty());
        }
        source.consume(zeros);
    }
}

pub fn read_tar(source: &mut dyn Read, budget: &Budget, visit: Visitor) -> Result<()> {
    let mut archive = tar::Archive::new(source);
    archive.set_ignore_zeros(true);
    // Raw, so that long names and attributes come as members: they are searched, and never held in memory whole.
    for entry in archive.entries()?.raw(true) {
        let Ok(mut entry) = entry else {
            budget.skip(Unread::Damaged);
            break;
        };
        if let Some(target) = entry.link_name_bytes() {
            visit(b"", &mut &target[..])?;
        }
        let name = entry.path_bytes().into_owned();
        visit(&name, &mut entry)?;
    }
    Ok(())
}

pub fn read_zip(source: &mut dyn Read, budget: &Budget, visit: Visitor) -> Result<()> {
    let mut copy = tempfile::spooled_tempfile(LARGEST_ZIP_IN_MEMORY);
    io::copy(&mut budget.limit(source), &mut copy)
        .context("cannot write a zip file to the temporary folder")?;
    let mut buffer = vec![0; MAX_CENTRAL_DIRECTORY_RECORD_SIZE];
    let Ok(archive) = ZipArchive::from_seekable(copy, &mut buffer) else {
        budget.skip(Unread::Damaged);
        return Ok(());
    };
    visit(b"", &mut archive.comment())?;
    let mut entries = archive.entries(&mut buffer);
    while budget.spend(BYTES_A_MEMBER) {
        let entry = match entries.next_entry() {
            Ok(Some(entry)) => entry,
            Ok(None) => break,
            Err(_) => {
                budget.skip(Unread::Damaged);
                break;
            }
        };
        let Ok(member) = archive.get_entry(entry.wayfinder()) else {
            budget.skip(Unread::Damaged);
            continue;
        };
        let name = entry.file_path().as_bytes();
        match entry.compression_method() {
            _ if entry.flags().is_encrypted() => budget.skip(Unread::Encrypted),
            _ if entry.compressed_size_hint() == 0 => visit(name, &mut io::empty())?,
            CompressionMethod::STORE => visit(name, &mut budget.limit(member.reader()))?,
            CompressionMethod::DEFLATE => {
                visit(name, &mut budget.limit(DeflateDecoder::new(member.reader())))?
            }
            _ => budget.skip(Unread::Unsupported("zip (other than deflate)")),
        }
    }
    Ok(())
}
