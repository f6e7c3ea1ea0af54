//! What the installed bd can do. From 1.0 on, it needs flags for things that 0.62 does unasked.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::bd::Bd;

/// The newest release whose source has been read, as its major and minor number.
const NEWEST_KNOWN: (u32, u32) = (1, 3);

/// Each subcommand's help, once it has been needed. It is asked, and not the version, since builds of bd's main
/// branch have flags that their version number lacks.
#[derive(Default)]
pub struct Flags(RefCell<HashMap<&'static str, String>>);

impl Flags {
    pub fn has(&self, checkout: &Path, subcommand: &'static str, flag: &str) -> Result<bool> {
        let mut helps = self.0.borrow_mut();
        if !helps.contains_key(subcommand) {
            helps.insert(subcommand, Bd::new(checkout, subcommand).switch("help").text()?);
        }
        // A flag's own line starts with it. The lines of others may mention it too.
        let declares = |line: &str| line.split_whitespace().next() == Some(&format!("--{flag}"));
        Ok(helps[subcommand].lines().any(declares))
    }
}

/// A sentence for the user if the installed bd is newer than any that git tf knows.
pub fn warning(checkout: &Path) -> Result<Option<String>> {
    let answer = Bd::new(checkout, "version").switch("json").json()?;
    let version = answer["version"].as_str().unwrap_or("of an unknown version");
    let mut numbers = version.trim_start_matches('v').split('.').map(|number| number.parse::<u32>().ok());
    let release = numbers.next().flatten().zip(numbers.next().flatten());
    let (major, minor) = NEWEST_KNOWN;
    Ok(release.is_none_or(|release| release > NEWEST_KNOWN).then(|| {
        format!("bd is {version}, and git tf knows it only up to {major}.{minor}; if bd refuses a command, update git tf")
    }))
}
