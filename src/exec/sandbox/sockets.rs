//! Unix sockets between the two sides of the sandbox, and the signal that ends the threads which serve them.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

pub fn listen(path: &Path) -> io::Result<UnixListener> {
    by_short_name(path, UnixListener::bind)
}

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    by_short_name(path, UnixStream::connect)
}

/// A socket's path may have only 107 bytes, so it is named through an open folder.
fn by_short_name<T>(path: &Path, open: fn(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let folder = File::open(folder)?;
    open(Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name))
}

/// Tells threads that the sandboxed command has ended.
pub struct Stop(PipeReader);

impl Stop {
    /// It is given by dropping the second value.
    pub fn new() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self(reader), writer))
    }

    /// Waits until one of `sources` can be read, and returns its index. None if the stop comes first.
    pub fn wait_for(&self, sources: &[impl AsFd]) -> Option<usize> {
        let mut watched: Vec<_> = sources.iter().map(|source| PollFd::new(source, PollFlags::IN)).collect();
        watched.push(PollFd::new(&self.0, PollFlags::IN));
        rustix::io::retry_on_intr(|| poll(&mut watched, None)).ok()?;
        watched.iter().rposition(|entry| !entry.revents().is_empty()).filter(|index| *index < sources.len())
    }

    pub fn comes_within(&self, time: Duration) -> bool {
        let mut watched = [PollFd::new(&self.0, PollFlags::IN)];
        poll(&mut watched, Timespec::try_from(time).ok().as_ref()).is_ok_and(|ready| ready > 0)
    }
}
