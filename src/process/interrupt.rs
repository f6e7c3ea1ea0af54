//! Ctrl-C as a flag, so that a run ends its children and stops between two steps.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::error::Failure;

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

thread_local! {
    static CANCELLATION: RefCell<Cancellation> = RefCell::default();
    static STOP_FILE: RefCell<Option<PathBuf>> = RefCell::default();
}

pub fn catch() -> Result<()> {
    static IS_CAUGHT: AtomicBool = AtomicBool::new(false);
    if !IS_CAUGHT.swap(true, Ordering::Relaxed) {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, Arc::clone(&REQUESTED))?;
        }
    }
    Ok(())
}

/// As if the user had pressed Ctrl-C.
pub fn request() {
    REQUESTED.store(true, Ordering::Relaxed);
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
        || CANCELLATION.with_borrow(|own| own.0.load(Ordering::Relaxed))
        || STOP_FILE.with_borrow(|file| file.as_ref().is_some_and(|file| file.exists()))
}

/// While this lives, another process can interrupt this thread by creating a file.
pub struct StopFile {
    path: PathBuf,
    outer: Option<PathBuf>,
}

impl StopFile {
    pub fn watch(path: PathBuf) -> Self {
        // One that is there was meant for an earlier command.
        let _ = std::fs::remove_file(&path);
        Self { outer: STOP_FILE.replace(Some(path.clone())), path }
    }

    /// Whether the file has been created. It interrupts nothing from here on.
    pub fn take_request(&self) -> bool {
        std::fs::remove_file(&self.path).is_ok()
    }
}

impl Drop for StopFile {
    fn drop(&mut self) {
        STOP_FILE.set(self.outer.take());
    }
}

/// Like Ctrl-C, for one piece of work on one thread.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Runs `work`, which this cancellation and no other can interrupt.
    pub fn around<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = CANCELLATION.replace(self.clone());
        let value = work();
        CANCELLATION.set(outer);
        value
    }
}

pub fn check() -> Result<()> {
    if requested() {
        bail!(Failure::interrupted());
    }
    Ok(())
}

/// Waits, unless Ctrl-C comes first.
pub fn sleep(time: Duration) -> Result<()> {
    let end = Instant::now() + time;
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        check()?;
        std::thread::sleep(left.min(Duration::from_millis(100)));
    }
    Ok(())
}
