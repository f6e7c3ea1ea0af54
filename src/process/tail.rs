//! Keeping the end of a long output.

use super::{Stream, Watcher};
use crate::text;

/// The end of a stream, in bounded memory.
pub struct Tail {
    bytes: Vec<u8>,
    keep: usize,
}

impl Tail {
    pub fn keeping(keep: usize) -> Self {
        Self { bytes: Vec::new(), keep }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        self.bytes.extend_from_slice(chunk);
        if self.bytes.len() > 2 * self.keep {
            self.bytes.drain(..self.bytes.len() - self.keep);
        }
    }

    pub fn text(&self) -> String {
        text::from_output(&self.bytes)
    }
}

impl Watcher for Tail {
    fn output(&mut self, _: Stream, chunk: &[u8]) -> anyhow::Result<()> {
        self.push(chunk);
        Ok(())
    }

    fn last_words(&self) -> Vec<String> {
        text::last_lines(&self.text(), 8)
    }
}
