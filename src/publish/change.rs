//! Changing the visibility: first on GitHub, then in the record.

use std::time::Instant;

use anyhow::{Result, bail};

use super::remote::Remote;
use super::server::Server;
use super::side::Exposure;
use super::{Check, Publisher, Visibility};
use crate::error::{Failure, Kind};
use crate::forge::{Audience, RepoName, Repository};

/// Shows a person what a change of visibility would expose, and asks for their yes.
pub trait Consent {
    fn show(&self, check: &Check) -> Result<()>;

    /// Fails unless the answer is yes.
    fn ask(&self, question: &str) -> Result<()>;
}

impl Publisher<'_> {
    pub fn make_local(&self) -> Result<()> {
        self.must_be_person("change the visibility")?;
        Visibility::Local.record(self.repo, None)?;
        self.reporter.done("This repository is local: every push is refused");
        if let Some(remote) = Remote::of_trunk(self.repo)? {
            self.reporter.warn(format!("what {} has already stays there", remote.shown()));
        }
        Ok(())
    }

    pub fn make_private(&self, consent: &dyn Consent) -> Result<()> {
        self.must_be_person("change the visibility")?;
        let remote = Remote::required(self.repo)?;
        let shown = remote.shown();
        match self.audience_of(&remote)? {
            Some((name, Audience::Public | Audience::Internal)) => {
                consent.ask(&format!("Make {shown} private on GitHub, and push to it without a scan?"))?;
                Repository::set_audience(name, Audience::Private)?;
                self.reporter.warn("copies that others made while it was visible stay with them");
            }
            _ if Visibility::toward(self.repo, remote.url())? == Visibility::Private => {}
            Some(_) => consent.ask(&format!("{shown} is private on GitHub. Push to it without a scan?"))?,
            None => consent.ask(&format!(
                "Only you can tell who sees {shown}. Is it private, so that pushes need no scan?"
            ))?,
        }
        Visibility::Private.record(self.repo, Some(&remote))?;
        self.report_change(&remote, Visibility::Private, "pushes to it pass, and any others are scanned");
        Ok(())
    }

    pub fn make_public(&self, consent: &dyn Consent) -> Result<()> {
        self.must_be_person("change the visibility")?;
        let remote = Remote::required(self.repo)?;
        let shown = remote.shown();
        let github = self.audience_of(&remote)?;
        let check = self.check_remote(&remote)?;
        require_clean(&check, consent, &format!("{shown} is left as it was"))?;
        match github {
            Some((name, Audience::Private | Audience::Internal)) => {
                consent.ask(&format!(
                    "Make {shown} public on GitHub? Anyone can then copy all of its history."
                ))?;
                self.make_public_on_github(name, &remote)?;
            }
            _ if Visibility::of(self.repo)? == Visibility::Public => {}
            _ => consent.ask(&format!("Treat {shown} as public, and let scanned pushes through?"))?,
        }
        Visibility::Public.record(self.repo, None)?;
        self.report_change(&remote, Visibility::Public, "every push is scanned");
        Ok(())
    }

    fn report_change(&self, remote: &Remote, visibility: Visibility, effect: &str) {
        let shown = remote.shown();
        self.reporter.done(match remote.on_github {
            Some(_) => format!("{shown} is {visibility}: {effect}"),
            None => format!(
                "{shown} counts as {visibility}: {effect}. Only the record changed: who can see it is set on its server"
            ),
        });
    }

    /// Takes `private` off the record first, so that neither a kill nor a lost reply leaves it on a public repository.
    fn make_public_on_github(&self, name: &RepoName, remote: &Remote) -> Result<()> {
        let was_private = Visibility::toward(self.repo, remote.url())? == Visibility::Private;
        if was_private {
            Visibility::Unknown.record(self.repo, None)?;
        }
        let Err(error) = Repository::set_audience(name, Audience::Public) else { return Ok(()) };
        match Repository::view(name).map(|repository| repository.visibility) {
            Ok(Audience::Public) => return Ok(()),
            Ok(Audience::Private) if was_private => Visibility::Private.record(self.repo, Some(remote))?,
            Ok(_) => {}
            Err(_) => self.reporter.warn(format!("{name} may or may not be public now")),
        }
        bail!(Failure::from(error).hint("to try again", ["publish", "public"]))
    }

    /// Scans every ref that the remote has, those of pull requests too, and trunk, which goes there next.
    fn check_remote(&self, remote: &Remote) -> Result<Check> {
        let (start, scanner) = (Instant::now(), self.scanner(None)?);
        let unseen = |error: anyhow::Error| {
            let failure = Failure::from(error).hint("when it can be reached, run", ["publish", "public"]);
            Failure {
                message: format!("cannot see what {} holds: {}", remote.shown(), failure.message),
                ..failure
            }
        };
        let server = Server::at(self.repo, remote.url());
        let mut theirs = server.refs().map_err(unseen)?;
        let absent = scanner.absent(&theirs);
        if !absent.is_empty() {
            let fetch = || self.fetch_objects(&server, absent);
            self.reporter
                .while_busy(&format!("Fetching what only {} has", remote.shown()), fetch)
                .map_err(unseen)?;
        }
        let trunk = self.trunk()?;
        theirs.retain(|tip| *tip != trunk);
        theirs.insert(0, trunk);
        // A forge keeps these itself, and they cannot be deleted.
        let is_removable =
            |name: &str| !name.starts_with("refs/pull/") && !name.starts_with("refs/merge-requests/");
        let names = theirs.iter().map(|tip| tip.name.as_str()).filter(|name| is_removable(name)).collect();
        let exposure = Exposure { tips: &theirs, names, url: Some(remote.url()), ..Exposure::default() };
        let side = self.side_history(&scanner, exposure)?;
        self.preflight(&scanner, &theirs, side, start)
    }
}

/// Shows the check, and refuses unless it passes. No yes gets past this.
pub(super) fn require_clean(check: &Check, consent: &dyn Consent, outcome: &str) -> Result<()> {
    consent.show(check)?;
    let Some(objection) = check.objection() else { return Ok(()) };
    bail!(Failure { kind: Kind::Refused, message: format!("{outcome}: {}", objection.message), ..objection })
}
