//! Passes an agent's output to its backend, the transcript and the user.

use std::time::Duration;

use anyhow::Result;

use super::transcript::Recorder;
use super::{Conversation, Meter};
use crate::process::{Input, Stream, Tail, Watcher};
use crate::report::{Report, Reporter};
use crate::text;

/// Cuts a stream into lines, in bounded memory.
#[derive(Default)]
struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    const LONGEST: usize = 8 << 20;

    fn push(&mut self, chunk: &[u8]) -> Vec<Vec<u8>> {
        let mut lines = Vec::new();
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            let room = Self::LONGEST.saturating_sub(self.unfinished.len());
            self.unfinished.extend(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                lines.push(std::mem::take(&mut self.unfinished));
            }
        }
        lines
    }
}

pub struct Listener<'a> {
    pub conversation: Box<dyn Conversation>,
    recorder: Recorder,
    reporter: &'a dyn Reporter,
    meter: &'a mut dyn Meter,
    stdout: Lines,
    stderr: Lines,
    last_words: Tail,
}

impl<'a> Listener<'a> {
    pub fn new(
        conversation: Box<dyn Conversation>,
        recorder: Recorder,
        reporter: &'a dyn Reporter,
        meter: &'a mut dyn Meter,
    ) -> Self {
        let (stdout, stderr) = Default::default();
        Self { conversation, recorder, reporter, meter, stdout, stderr, last_words: Tail::keeping(4096) }
    }

    /// Ends the last line of each stream.
    pub fn flush(&mut self) -> Result<()> {
        if !self.stdout.unfinished.is_empty() {
            self.output(Stream::Stdout, b"\n")?;
        }
        if !self.stderr.unfinished.is_empty() {
            self.output(Stream::Stderr, b"\n")?;
        }
        Ok(())
    }
}

impl Watcher for Listener<'_> {
    fn started(&mut self, input: Input, _: rustix::process::Pid) {
        self.conversation.open(input);
    }

    fn output(&mut self, stream: Stream, chunk: &[u8]) -> Result<()> {
        let spent = self.conversation.dollars();
        let shown: Vec<String> = match stream {
            Stream::Stdout => {
                self.recorder.raw(chunk)?;
                self.stdout.push(chunk).iter().flat_map(|line| self.conversation.line(line)).collect()
            }
            Stream::Stderr => {
                self.stderr.push(chunk).iter().map(|line| text::from_output(line.trim_ascii_end())).collect()
            }
        };
        self.recorder.readable(&shown)?;
        for line in shown.iter().filter(|line| !line.trim().is_empty()) {
            self.last_words.push(format!("{}\n", text::shorten(line, 400)).as_bytes());
            self.reporter.report(Report::Activity(line));
        }
        match self.conversation.dollars() {
            Some(dollars) if Some(dollars) != spent => self.meter.spent(dollars),
            _ => Ok(()),
        }
    }

    fn tick(&mut self, quiet_for: Duration) {
        self.conversation.quiet(quiet_for);
    }

    fn last_words(&self) -> Vec<String> {
        self.last_words.last_words()
    }

    fn wants_to_stop(&self) -> bool {
        self.meter.is_exhausted() && !self.has_answered()
    }

    fn has_answered(&self) -> bool {
        self.conversation.is_over(&self.stdout.unfinished)
    }
}
