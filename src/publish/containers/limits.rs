//! How much is unpacked from one file, and the reasons for which some of it stays unread.

use std::cell::Cell;
use std::fmt;
use std::io::{self, Read};

use serde::Serialize;

/// Each gzip, zip, tar or base64 around the text is one layer.
pub const MOST_LAYERS: usize = 8;
/// All that one file unpacks to, over all its layers.
pub const MOST_UNPACKED_BYTES: u64 = 512 << 20;

/// Why not all of a file was read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case", tag = "why", content = "format")]
pub enum Unread {
    TooLarge,
    TooDeep,
    Encrypted,
    Damaged,
    /// With the format's name.
    Unsupported(&'static str),
    LfsObjectMissing,
}

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge => write!(f, "it unpacks to more than {} MiB", MOST_UNPACKED_BYTES >> 20),
            Self::TooDeep => write!(f, "it is packed more than {MOST_LAYERS} layers deep"),
            Self::Encrypted => write!(f, "it holds encrypted files"),
            Self::Damaged => write!(f, "it holds a damaged or incomplete archive"),
            Self::Unsupported(format) => write!(f, "it holds {format} data, which the scan cannot unpack"),
            Self::LfsObjectMissing => write!(f, "Git LFS has no copy of it here"),
        }
    }
}

/// What one file may still unpack to, and the first reason for which some of it was skipped.
///
/// The readers of all its layers share this, hence the cells.
pub struct Budget {
    bytes_left: Cell<u64>,
    pub unread: Cell<Option<Unread>>,
}

impl Budget {
    pub fn of(bytes: u64) -> Self {
        Self { bytes_left: Cell::new(bytes), unread: Cell::new(None) }
    }

    pub fn skip(&self, reason: Unread) {
        if self.unread.get().is_none() {
            self.unread.set(Some(reason));
        }
    }

    /// False if the budget does not cover `bytes`; then nothing more is unpacked.
    pub fn spend(&self, bytes: usize) -> bool {
        let left = self.bytes_left.get().checked_sub(bytes as u64);
        self.bytes_left.set(left.unwrap_or(0));
        if left.is_none() {
            self.skip(Unread::TooLarge);
        }
        left.is_some()
    }

    /// Charges for all that `decoder` gives. It ends where the budget or the intact data does, so that what came
    /// before is still searched.
    pub fn limit<R: Read>(&self, decoder: R) -> Limited<'_, R> {
        Limited { decoder, budget: self, has_ended: false }
    }
}

pub struct Limited<'a, R> {
    decoder: R,
    budget: &'a Budget,
    has_ended: bool,
}

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_ended {
            return Ok(0);
        }
        match self.decoder.read(buffer) {
            Ok(count) if self.budget.spend(count) => return Ok(count),
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Err(error),
            Err(_) => self.budget.skip(Unread::Damaged),
        }
        self.has_ended = true;
        Ok(0)
    }
}
