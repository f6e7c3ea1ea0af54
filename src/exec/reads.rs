//! Seeing which of a checkout's files a command opens.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::repo::{Edit, FileChange};

/// Paths from the top of the checkout.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reads {
    pub files: BTreeSet<PathBuf>,
    /// The folders that were listed.
    pub folders: BTreeSet<PathBuf>,
}

impl Reads {
    /// Whether the command could have done something else after `change`. A new file counts if the command
    /// listed a folder above it and read others of its kind there, as one does for `*.proto`.
    pub fn depend_on(&self, FileChange { path, edit }: &FileChange) -> bool {
        if self.files.contains(path) {
            return true;
        }
        let Some(folder) = path.ancestors().skip(1).find(|folder| self.folders.contains(*folder)) else {
            return false;
        };
        let is_of_its_kind =
            |file: &PathBuf| file.extension() == path.extension() && file.starts_with(folder);
        // Nearly every tool lists the top folder, so there only the files beside it count.
        let is_near = |file: &PathBuf| folder != Path::new("") || file.parent() == path.parent();
        *edit == Edit::Added && self.files.iter().any(|file| is_of_its_kind(file) && is_near(file))
    }

    pub fn extend(&mut self, other: Self) {
        self.files.extend(other.files);
        self.folders.extend(other.folders);
    }
}

/// Runs `work`, and returns what was opened meanwhile in the folders of `files`, which lie in the checkout `dir`.
/// None where the system cannot tell, which means that anything may have been.
#[cfg(target_os = "linux")]
pub fn during<T>(dir: &Path, files: &[PathBuf], work: impl FnOnce() -> T) -> (T, Option<Reads>) {
    let Ok(watch) = inotify::Watch::on(dir, files) else { return (work(), None) };
    let is_over = std::sync::atomic::AtomicBool::new(false);
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| watch.read_until(&is_over));
        let value = work();
        is_over.store(true, std::sync::atomic::Ordering::Release);
        (value, reader.join().ok().flatten())
    })
}

#[cfg(not(target_os = "linux"))]
pub fn during<T>(_dir: &Path, _files: &[PathBuf], work: impl FnOnce() -> T) -> (T, Option<Reads>) {
    (work(), None)
}

#[cfg(target_os = "linux")]
mod inotify {
    use std::collections::{BTreeSet, HashMap};
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::{Path, PathBuf};
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::time::Duration;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
    use rustix::io::Errno;

    use super::Reads;

    const POLL: Duration = Duration::from_millis(5);

    pub struct Watch {
        events: OwnedFd,
        folders: HashMap<i32, PathBuf>,
    }

    impl Watch {
        pub fn on(dir: &Path, files: &[PathBuf]) -> rustix::io::Result<Self> {
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
            let wanted: BTreeSet<_> = files.iter().flat_map(|file| file.ancestors().skip(1)).collect();
            let mut folders = HashMap::new();
            for folder in wanted {
                folders
                    .insert(inotify::add_watch(&events, dir.join(folder), WatchFlags::OPEN)?, folder.into());
            }
            Ok(Self { events, folders })
        }

        /// None if events were lost, or a name is not text.
        pub fn read_until(&self, is_over: &AtomicBool) -> Option<Reads> {
            let mut buffer = vec![MaybeUninit::uninit(); 64 << 10];
            let mut reader = Reader::new(&self.events, &mut buffer);
            let mut reads = Reads::default();
            loop {
                let was_over = is_over.load(Ordering::Acquire);
                let event = match reader.next() {
                    Ok(event) if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => return None,
                    Ok(event) => event,
                    Err(Errno::AGAIN) if was_over => return Some(reads),
                    Err(Errno::AGAIN | Errno::INTR) => {
                        std::thread::sleep(POLL);
                        continue;
                    }
                    Err(_) => return None,
                };
                let folder = self.folders.get(&event.wd())?;
                match (event.file_name(), event.events().contains(ReadFlags::ISDIR)) {
                    (None, true) => reads.folders.insert(folder.to_str()?.into()),
                    // Git opens this, and the sandbox its draft, whatever the command depends on.
                    (Some(name), false)
                        if name.to_bytes() == b".git" || name.to_bytes().starts_with(b".git.") =>
                    {
                        false
                    }
                    (Some(name), false) => {
                        reads.files.insert(Path::new(folder.to_str()?).join(name.to_str().ok()?))
                    }
                    _ => false,
                };
            }
        }
    }
}
