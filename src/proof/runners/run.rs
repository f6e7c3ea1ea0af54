//! A command before and after it runs, as each runner's file sees it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::invocations::Invocation;

/// A command that is about to run. A runner's file may add to its environment.
pub struct Plan<'a> {
    pub dir: &'a Path,
    pub invocations: &'a [Invocation],
    /// An empty folder for this run's reports.
    pub scratch: &'a Path,
    pub variables: Vec<(&'static str, OsString)>,
}

impl<'a> Plan<'a> {
    pub fn calls(&self, name: &str) -> Vec<&'a Invocation> {
        self.invocations.iter().filter(|invocation| invocation.is(name)).collect()
    }
}

/// A command that has run.
#[derive(Default)]
pub struct Run<'a> {
    /// With paths into the checkout made relative, so that a test has one name in every checkout.
    pub output: &'a str,
    pub invocations: &'a [Invocation],
    /// The report files that this very run wrote, with their text.
    pub reports: &'a [(PathBuf, String)],
}

impl Run<'_> {
    /// Whether some call of the runner `name` has one of `options`.
    pub fn ever_has(&self, name: &str, options: &[&str]) -> bool {
        self.invocations.iter().any(|invocation| invocation.is(name) && invocation.has(options))
    }

    /// Whether the runner `name` is called, and each time with one of `options`.
    pub fn always_has(&self, name: &str, options: &[&str]) -> bool {
        let mut calls = self.invocations.iter().filter(|invocation| invocation.is(name)).peekable();
        calls.peek().is_some() && calls.all(|call| call.has(options))
    }

    pub fn report_named(&self, file_name: &str) -> Option<&str> {
        self.reports.iter().find(|(path, _)| path.ends_with(file_name)).map(|(_, text)| text.as_str())
    }
}
