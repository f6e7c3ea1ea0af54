//! Keeping a record of `private` true. It turns the scan off, and a repository can be made public on the web.

use anyhow::Result;

use super::remote::Remote;
use super::visibility::{confirm_private, is_recently_confirmed};
use super::{Publisher, Visibility};
use crate::forge::{Audience, RepoName, Repository};
use crate::process::interrupt;

impl Publisher<'_> {
    /// What holds for a push to `url`. A record of `private` that is a day old holds only if the forge confirms it.
    pub(super) fn confirmed_visibility(&self, url: &str) -> Result<Visibility> {
        let recorded = Visibility::toward(self.repo, url)?;
        if recorded != Visibility::Private || self.is_recently_confirmed(url) {
            return Ok(recorded);
        }
        let remote = Remote::with_url(self.repo, url)?;
        match self.audience_of(&remote) {
            Ok(Some((_, audience))) => Ok(audience.into()),
            // There is no forge to ask, so the user's word stands.
            Ok(None) => {
                self.note_confirmation(url);
                Ok(Visibility::Private)
            }
            Err(error) => {
                interrupt::check()?;
                let shown = remote.shown();
                self.reporter.warn(format!(
                    "{error}; {shown} may no longer be private, so what goes there is scanned"
                ));
                Ok(Visibility::Unknown)
            }
        }
    }

    /// Asks the forge before git tf itself sends something, although the record is recent. Without an answer it stands.
    pub(super) fn recheck_recent_record(&self, remote: &Remote) -> Result<()> {
        if Visibility::toward(&self.reopened()?, remote.url())? == Visibility::Private
            && self.is_recently_confirmed(remote.url())
            && let Err(error) = self.audience_of(remote)
        {
            self.reporter.warn(format!("{error}; going by the record, it is private"));
        }
        Ok(())
    }

    /// What GitHub says, which also renews or corrects a record of `private`. None for a remote that is elsewhere.
    pub(super) fn audience_of<'r>(&self, remote: &'r Remote) -> Result<Option<(&'r RepoName, Audience)>> {
        let Some(name) = &remote.on_github else { return Ok(None) };
        let audience = Repository::view(name)?.visibility;
        if Visibility::toward(self.repo, remote.url())? == Visibility::Private {
            if audience == Audience::Private {
                self.note_confirmation(remote.url());
            } else {
                Visibility::Public.record(self.repo, None)?;
                self.reporter.warn(format!(
                    "{name} was recorded as private, but is {audience} on GitHub; pushes are scanned from now on"
                ));
            }
        }
        Ok(Some((name, audience)))
    }

    /// A store that cannot be read confirms nothing.
    fn is_recently_confirmed(&self, url: &str) -> bool {
        self.store().and_then(|store| is_recently_confirmed(store, url)).unwrap_or(false)
    }

    /// If the store cannot be written, the next push only asks again.
    fn note_confirmation(&self, url: &str) {
        let _ = self.store().and_then(|store| confirm_private(store, url));
    }
}
