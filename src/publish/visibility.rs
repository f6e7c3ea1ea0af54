//! Who can see what is pushed, as it is recorded in git config.

use anyhow::Result;
use gix::config::Source;
use gix::config::file::Metadata;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use strum::{Display, EnumString};

use super::remote::{Remote, without_login};
use crate::error::Failure;
use crate::forge::{Audience, Repository};
use crate::repo::{Key, Repo};
use crate::store::Store;

/// The store's note of when a URL was last known to be private, as `TIME URL`.
const CONFIRMED_KEY: &str = "private_confirmed";
const CONFIRMATION_LASTS: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[serde(rename_all = "lowercase")]
pub enum Visibility {
    Local,
    Private,
    #[strum(to_string = "public", serialize = "internal")]
    Public,
    Unknown,
}

impl From<Audience> for Visibility {
    fn from(audience: Audience) -> Self {
        if audience == Audience::Private { Self::Private } else { Self::Public }
    }
}

impl Visibility {
    /// The recorded visibility. `private` turns the scan off, so it counts only in the repository's own config.
    pub fn of(repo: &Repo) -> Result<Self> {
        match Self::read(repo.setting(Key::Visibility))? {
            Self::Private => Self::read(own_setting(repo, Key::Visibility)),
            stricter => Ok(stricter),
        }
    }

    fn read(value: Option<String>) -> Result<Self> {
        let Some(value) = value.filter(|value| !value.trim().is_empty()) else {
            return Ok(Self::Unknown);
        };
        Ok(value.trim().parse().map_err(|_| {
            Failure::error(format!(
                "{} is '{value}', which is none of local, private and public",
                Key::Visibility
            ))
            .with(Key::Visibility.hint("to have every push scanned", "public"))
        })?)
    }

    /// Writes this visibility to git config. `private` is recorded for the URL of `remote` only.
    pub(super) fn record(self, repo: &Repo, remote: Option<&Remote>) -> Result<()> {
        let store = Store::open(&repo.common_dir)?;
        for key in [Key::Visibility, Key::PrivateUrl] {
            store.vouch_for_setting(&key.to_string())?;
        }
        let set = |key: Key, value: &str| {
            repo.git(["config", "--local", "--replace-all", "--", &key.to_string(), value]).run()
        };
        // In this order, no moment has `private` stand for a URL that it was not set for.
        if let Some(remote) = remote.filter(|_| self == Self::Private) {
            set(Key::PrivateUrl, &without_login(remote.url()))?;
            confirm_private(&store, remote.url())?;
        }
        set(Key::Visibility, &self.to_string())?;
        if self != Self::Private {
            // It fails if there is none.
            repo.git(["config", "--local", "--unset-all", &Key::PrivateUrl.to_string()]).output()?;
        }
        Ok(())
    }

    /// What holds for a push to `url`.
    pub(super) fn toward(repo: &Repo, url: &str) -> Result<Self> {
        let recorded = Self::of(repo)?;
        if recorded != Self::Private {
            return Ok(recorded);
        }
        let private = match own_setting(repo, Key::PrivateUrl) {
            Some(private) => Some(private),
            None => Remote::origin_url(repo)?,
        };
        let is_it = private.is_some_and(|private| without_login(&private) == without_login(url));
        Ok(if is_it { Self::Private } else { Self::Unknown })
    }
}

pub(super) fn confirm_private(store: &Store, url: &str) -> Result<()> {
    store.set_meta(CONFIRMED_KEY, &format!("{} {}", Timestamp::now(), without_login(url)))
}

/// False also for a time in the future, which a wrong clock has left.
pub(super) fn is_recently_confirmed(store: &Store, url: &str) -> Result<bool> {
    let note = store.meta(CONFIRMED_KEY)?.unwrap_or_default();
    let Some((time, confirmed_url)) = note.split_once(' ') else { return Ok(false) };
    let age = Timestamp::now().duration_since(time.parse()?);
    Ok(confirmed_url == without_login(url) && !age.is_negative() && age < CONFIRMATION_LASTS)
}

/// A setting from the repository's own config, and not from the user's or from `git -c`.
fn own_setting(repo: &Repo, key: Key) -> Option<String> {
    let is_own = |file: &Metadata| matches!(file.source, Source::Local | Source::Worktree);
    repo.gix()
        .config_snapshot()
        .string_filter(key.to_string().as_str(), is_own)
        .map(|value| value.to_string())
}

/// The visibility that `init` finds, and why.
#[derive(Serialize)]
pub struct Detected {
    pub value: Visibility,
    pub because: String,
    #[serde(skip)]
    needs_recording: bool,
    #[serde(skip)]
    remote: Option<Remote>,
}

impl Detected {
    pub fn in_repository(repo: &Repo) -> Result<Self> {
        let found = |value, because: &str, remote| Self {
            value,
            because: because.into(),
            needs_recording: value != Visibility::Unknown,
            remote,
        };
        let recorded = Visibility::of(repo)?;
        if recorded != Visibility::Unknown {
            return Ok(Self { needs_recording: false, ..found(recorded, "already set", None) });
        }
        if Remote::names(repo)?.is_empty() {
            return Ok(found(Visibility::Local, "there is no remote", None));
        }
        let remote = Remote::of_trunk(repo)?;
        let Some(name) = remote.as_ref().and_then(|remote| remote.on_github.clone()) else {
            return Ok(found(
                Visibility::Unknown,
                "the remote is not on GitHub, so every push is scanned",
                None,
            ));
        };
        Ok(match Repository::view(&name) {
            Ok(Repository { visibility }) => {
                found(visibility.into(), &format!("{name} is {visibility} on GitHub"), remote)
            }
            Err(error) => found(Visibility::Unknown, &format!("{error}, so every push is scanned"), None),
        })
    }

    pub fn record(&self, repo: &Repo) -> Result<()> {
        if self.needs_recording { self.value.record(repo, self.remote.as_ref()) } else { Ok(()) }
    }
}
