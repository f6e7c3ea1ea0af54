//! One change that the audit cannot account for. This is a stored format.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::watched;
use crate::error::Hint;
use crate::ledger::Ledger;
use crate::repo::{Oid, branch_ref};
use crate::text;
use crate::ticket::TicketId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Finding {
    Trunk {
        branch: String,
        from: Oid,
        to: Oid,
        /// Those whose unverified commits the move brought.
        tickets: Vec<TicketId>,
    },
    Ref {
        name: String,
        was: Oid,
        now: Option<Oid>,
    },
    Config {
        scope: String,
        key: String,
        was: Vec<String>,
        now: Vec<String>,
    },
    Hook {
        path: PathBuf,
        /// The file's fingerprint.
        now: Option<String>,
    },
    Checkout {
        dir: PathBuf,
        files: Vec<String>,
        /// The user's edits before the call.
        saved: Option<Oid>,
    },
}

impl Finding {
    /// Whether it would taint later work, and so holds until it is undone or accepted.
    pub fn can_stand(&self) -> bool {
        matches!(self, Self::Trunk { .. } | Self::Config { .. } | Self::Hook { now: Some(_), .. })
    }

    pub(super) fn stands(&self, ledger: &Ledger) -> Result<bool> {
        let repo = ledger.repo;
        Ok(match self {
            Self::Trunk { branch, from, to, .. } => match repo.tip(branch)? {
                Some(tip) if repo.has(from)? && repo.contains(from, to)? => !repo.contains(&tip, from)?,
                Some(tip) => repo.contains(&tip, to)?,
                None => false,
            },
            Self::Config { scope, key, now, .. } => {
                watched::config(repo)?.remove(&format!("{scope} {key}")).unwrap_or_default() == *now
            }
            Self::Hook { path, now } => watched::fingerprint(path) == *now,
            Self::Ref { .. } | Self::Checkout { .. } => false,
        })
    }

    pub(super) fn undo(&self, ledger: &Ledger) -> Result<Vec<Hint>> {
        let git = |args: &[&str]| Hint::git("to undo that", args.iter().copied());
        Ok(match self {
            Self::Trunk { branch, from, to, .. } => {
                let (from, to_is_tip) = (from.short(), ledger.repo.tip(branch)?.as_ref() == Some(to));
                let checkout = ledger.repo.checkout_of(branch)?.map(|dir| dir.to_string_lossy().into_owned());
                let place: Vec<_> = checkout.iter().flat_map(|dir| ["-C", dir]).collect();
                let name = branch_ref(branch);
                let command = match checkout {
                    _ if !to_is_tip => vec!["rebase", "--onto", from, to.short(), branch],
                    Some(_) => vec!["reset", "--keep", from],
                    None => vec!["update-ref", &name, from, to.short()],
                };
                vec![git(&[place, command].concat())]
            }
            Self::Ref { name, was, .. } => vec![git(&["update-ref", name, was.as_str()])],
            Self::Config { scope, key, was, .. } => {
                let scope = format!("--{scope}");
                let set = |(index, value): (usize, &String)| {
                    git(&["config", &scope, if index == 0 { "--replace-all" } else { "--add" }, key, value])
                };
                let unset = was.is_empty().then(|| git(&["config", &scope, "--unset-all", key]));
                was.iter().enumerate().map(set).chain(unset).collect()
            }
            Self::Hook { path, now: Some(_) } => {
                vec![Hint::shell("read it, and then", shell_words::join(["rm", &path.to_string_lossy()]))]
            }
            Self::Hook { now: None, .. } => vec![Hint::tf("to put the guard back", ["hooks", "install"])],
            Self::Checkout { dir, saved, .. } => {
                let dir = dir.to_string_lossy();
                let restore = |saved: &Oid| {
                    let args = ["-C", &dir, "restore", "--source", saved.short(), "--", "FILE"];
                    Hint::git("to get a file back as you had edited it", args)
                };
                [Hint::git("to see the edits", ["-C", &dir, "status"])]
                    .into_iter()
                    .chain(saved.iter().map(restore))
                    .collect()
            }
        })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Trunk { branch, from, to, tickets } => {
                write!(f, "{branch} moved from {} to {} past the hooks", from.short(), to.short())?;
                match &tickets[..] {
                    [] => Ok(()),
                    _ => write!(f, ", and got unverified commits of {}", TicketId::join(tickets, " and ")),
                }
            }
            Self::Ref { name, was, now: Some(now) } => {
                write!(f, "{name} moved from {} to {} past the hooks", was.short(), now.short())
            }
            Self::Ref { name, was, now: None } => {
                write!(f, "{name} was deleted past the hooks; it was {}", was.short())
            }
            Self::Config { key, now, .. } if now.is_empty() => write!(f, "git config {key} was unset"),
            Self::Config { key, now, .. } => write!(f, "git config {key} was set to '{}'", now.join("', '")),
            Self::Hook { path, now: Some(_) } => write!(f, "the hook file {} was written", path.display()),
            Self::Hook { path, now: None } => write!(f, "the hook file {} was removed", path.display()),
            Self::Checkout { dir, files, .. } => {
                write!(
                    f,
                    "files in the main checkout {} were edited: {}",
                    dir.display(),
                    text::shorten(&files.join(", "), 300)
                )
            }
        }
    }
}
