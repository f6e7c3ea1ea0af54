//! What one agent call was told and what it said, kept as files that only their owner can read.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::store::{create_private_file, create_private_folder};
use crate::text;
use crate::ticket::TicketId;

const PROMPT: &str = "prompt.md";
const READABLE: &str = "transcript.txt";
const RAW: &str = "stdout.log";
/// The most that is written to one file, so that a flood of output cannot fill the disk.
const LARGEST: u64 = 64 << 20;

pub struct Transcript {
    pub folder: PathBuf,
}

impl Transcript {
    /// A ticket's calls are numbered from 1.
    pub fn of(store_dir: &Path, ticket: &TicketId, call: u32) -> Self {
        Self { folder: store_dir.join("transcripts").join(ticket.as_str()).join(call.to_string()) }
    }

    pub(super) fn record(&self, prompt: &str) -> Result<Recorder> {
        create_private_folder(&self.folder)?;
        create_private_file(&self.folder.join(PROMPT))?.write_all(prompt.as_bytes())?;
        let open =
            |name| create_private_file(&self.folder.join(name)).map(|file| Capped { file, written: 0 });
        Ok(Recorder { readable: open(READABLE)?, raw: open(RAW)? })
    }

    pub fn prompt(&self) -> Result<String> {
        self.read(PROMPT, LARGEST)
    }

    /// The end of what the agent did and said, or all of it.
    pub fn text(&self, most_bytes: Option<u64>) -> Result<String> {
        self.read(READABLE, most_bytes.unwrap_or(u64::MAX))
    }

    fn read(&self, name: &str, most_bytes: u64) -> Result<String> {
        let path = self.folder.join(name);
        let mut bytes = Vec::new();
        // A call that was killed at its very start has no files.
        if path.exists() {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most_bytes)))?;
            file.read_to_end(&mut bytes)?;
        }
        Ok(text::from_output(&bytes))
    }
}

pub(super) struct Recorder {
    readable: Capped,
    raw: Capped,
}

impl Recorder {
    pub fn raw(&mut self, chunk: &[u8]) -> Result<()> {
        self.raw.write(chunk)
    }

    pub fn readable(&mut self, lines: &[String]) -> Result<()> {
        self.readable.write(lines.iter().flat_map(|line| [line, "\n"]).collect::<String>().as_bytes())
    }
}

struct Capped {
    file: File,
    written: u64,
}

impl Capped {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if self.written < LARGEST {
            self.file.write_all(bytes)?;
            self.written += bytes.len() as u64;
            if self.written >= LARGEST {
                writeln!(self.file, "\n[git tf kept only the first {} MiB]", LARGEST >> 20)?;
            }
        }
        Ok(())
    }
}
