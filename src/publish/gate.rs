//! What the `pre-push` hook decides. Git tells it the refs, so the spelling of a push makes no difference.

use anyhow::{Context, Result, bail};

use super::finding::{Finding, Kind};
use super::gap::{self, Gap};
use super::remote::without_login;
use super::scan::{Scan, Scanner, Tip};
use super::server::Server;
use super::side::Exposure;
use super::trusted_rules::TrustedRules;
use super::{Publisher, Visibility, check, side};
use crate::error::{Failure, Hint};
use crate::ledger::Ledger;
use crate::process::Actor;
use crate::repo::Oid;
use crate::text;
use crate::ticket::TicketId;

const OVERRIDE: &str = "TICKET_FLOW_VISIBILITY_OK";
/// A refusal stays within one screen.
const MOST_FINDINGS: usize = 7;
const MOST_PLACES: usize = 2;

/// One ref that a push sets.
#[derive(Clone)]
pub(super) struct Update {
    /// The local ref or commit, as the user named it.
    pub source: String,
    pub target: Tip,
    /// What the remote has there now, if that is known.
    pub old: Option<Oid>,
}

pub(super) struct Push<'a> {
    /// The remote's name, or else its URL.
    pub remote: &'a str,
    pub server: Server<'a>,
    pub updates: Vec<Update>,
    /// The old values of the refs that the push deletes.
    pub deleted: Vec<Oid>,
}

/// What the remote is known to have, and this repository too.
#[derive(Default)]
struct Published {
    all: Vec<Oid>,
    branches: Vec<Oid>,
    /// The remote has branches that lead to commits which are not here.
    is_ahead: bool,
    could_not_ask: bool,
}

struct Problems {
    findings: Vec<Finding>,
    gaps: Vec<Gap>,
}

impl<'a> Push<'a> {
    /// Each line is `LOCAL-REF LOCAL-OID REMOTE-REF REMOTE-OID`, and only the first field can hold a space.
    fn parse(remote: &'a str, server: Server<'a>, input: &[u8]) -> Result<Self> {
        let mut push = Self { remote, server, updates: Vec::new(), deleted: Vec::new() };
        let oid = |hex: &str| {
            Ok::<_, anyhow::Error>(
                Some(hex.parse::<Oid>()?).filter(|_| hex.bytes().any(|digit| digit != b'0')),
            )
        };
        for line in String::from_utf8_lossy(input).lines() {
            let [old, name, new, source] = line.rsplitn(4, ' ').collect::<Vec<_>>()[..] else {
                bail!("git gave the pre-push hook an odd line");
            };
            match (oid(new)?, oid(old)?) {
                (Some(oid), old) => push.updates.push(Update {
                    source: source.into(),
                    target: Tip { name: name.into(), oid },
                    old,
                }),
                (None, old) => push.deleted.extend(old),
            }
        }
        Ok(push)
    }
}

impl Publisher<'_> {
    /// Checks a push; an error refuses it. The arguments are those of the hook.
    pub fn gate(&self, remote: &str, url: &str, input: &[u8]) -> Result<()> {
        // `git push . A:B` moves a branch within the repository.
        if url == "." {
            return Ok(());
        }
        let here = self.repo.here.clone().map_or_else(std::env::current_dir, Ok);
        let here = here.context("the current folder is gone")?;
        let push = Push::parse(remote, Server { repo: self.repo, url, from: Some(&here) }, input)?;
        self.check_push(&push)?;
        // It is only advice, so a damaged store must not stop the push for it.
        let _ = self.warn_of_rewritten_landings(&push);
        Ok(())
    }

    /// One line, if trunk is pushed with landings that a rebase has replaced and nobody has verified since.
    fn warn_of_rewritten_landings(&self, push: &Push) -> Result<()> {
        let (trunk, name) = (self.trunk()?, self.trunk_name()?);
        let Some(update) = push.updates.iter().find(|update| update.target.oid == trunk.oid) else {
            return Ok(());
        };
        let ledger = Ledger { repo: self.repo, store: self.store()?, trunk: &name };
        let hidden: Vec<_> = update.old.iter().cloned().chain(ledger.verified_again()?).collect();
        let landings = ledger.landings_in(&trunk.oid, &hidden)?.into_iter();
        let tickets: Vec<_> =
            landings.filter(|landing| landing.is_rewritten).map(|landing| landing.ticket).collect();
        if !tickets.is_empty() {
            self.reporter.warn(format!(
                "the work of {} was rebased after git tf verified it; `git tf push` would verify {name} first",
                text::shorten(&TicketId::join(&tickets, ", "), 100)
            ));
        }
        Ok(())
    }

    pub(super) fn check_push(&self, push: &Push) -> Result<()> {
        if self.is_overridden() {
            self.reporter.warn(format!("{OVERRIDE} is set, so this push is not checked"));
            return Ok(());
        }
        let visibility = self.confirmed_visibility(push.server.url)?;
        match visibility {
            Visibility::Local => bail!(
                Failure::refused("nothing is pushed from a local repository until you publish it")
                    .hint("to see how", ["publish"])
            ),
            Visibility::Private => return Ok(()),
            Visibility::Public | Visibility::Unknown if push.updates.is_empty() => return Ok(()),
            Visibility::Public | Visibility::Unknown => {}
        }
        let pushed: Vec<_> = push.updates.iter().map(|update| update.target.oid.clone()).collect();
        let TrustedRules { rules, distrust } = self.trusted_rules(None, &pushed)?;
        let scanner = self.scanner_with(rules);
        let known = Published::of(&scanner, push, &[]);
        // Asking the remote what it has costs a connection and can only remove findings, so try without first.
        if push.updates.iter().all(|update| update.old.as_ref().is_some_and(|old| scanner.has(old)))
            && self.examine(&scanner, push, &known)?.is_none()
        {
            return Ok(());
        }
        // If the remote does not answer, more is scanned.
        let answer = push.server.branches_and_tags();
        let theirs = answer.as_deref().unwrap_or_default();
        let mut published = Published::of(&scanner, push, theirs);
        let mut problems = self.examine(&scanner, push, &published)?;
        // A finding may be in history that the remote has already, behind a tip that is not here yet.
        let absent = scanner.absent(theirs);
        if problems.is_some() && !absent.is_empty() {
            let fetch = || self.fetch_objects(&push.server, absent);
            if self.reporter.while_busy("Fetching what only the remote has", fetch).is_ok() {
                published = Published::of(&scanner, push, theirs);
                problems = self.examine(&scanner, push, &published)?;
            }
        }
        let Some(problems) = problems else { return Ok(()) };
        published.could_not_ask = answer.is_err();
        let mut failure = refusal(push, visibility, &published, &problems);
        if let Some(distrust) = distrust {
            failure.details.push(format!("Note: {}", distrust.describe()));
            failure.hints.extend(distrust.hint());
        }
        let elsewhere = |branch: &str| {
            self.repo.checkout_of(branch).ok()?.filter(|dir| Some(dir) != self.repo.here.as_ref())
        };
        failure.hints.extend(check::remedies(&problems.findings, elsewhere));
        bail!(failure)
    }

    pub(super) fn is_overridden(&self) -> bool {
        std::env::var_os(OVERRIDE).is_some_and(|value| value == "1")
            && Actor::in_repository(&self.repo.common_dir).is_person()
    }

    fn examine(&self, scanner: &Scanner, push: &Push, published: &Published) -> Result<Option<Problems>> {
        let tips: Vec<_> = push.updates.iter().map(|update| update.target.clone()).collect();
        let Scan { mut findings, mut gaps, .. } = scanner.scan(&tips, &published.all)?;
        // Pushing a remote-tracking ref to a branch is ordinary.
        let is_side = |name: &&str| {
            name.starts_with("refs/") && !name.starts_with("refs/remotes/") && !name.starts_with("refs/pull/")
        };
        let sources = push.updates.iter().map(|update| update.source.as_str()).filter(is_side);
        let exposure = Exposure {
            tips: &tips,
            names: tips.iter().map(|tip| tip.name.as_str()).chain(sources).collect(),
            other_branches: &published.branches,
            url: Some(push.server.url),
            published: &published.all,
        };
        findings.extend(self.side_history(scanner, exposure)?);
        self.drop_allowed(&mut findings)?;
        self.drop_allowed_gaps(&mut gaps)?;
        Ok((!findings.is_empty() || !gaps.is_empty()).then_some(Problems { findings, gaps }))
    }
}

impl Published {
    /// From what git known the hook, and the tips that the remote has named as `theirs`.
    fn of(scanner: &Scanner, push: &Push, theirs: &[Tip]) -> Self {
        let mut published = Self::default();
        published.all.extend(push.deleted.iter().filter(|oid| scanner.has(oid)).cloned());
        for Update { target, old, .. } in &push.updates {
            old.iter().for_each(|old| published.add(scanner, &target.name, old));
        }
        theirs.iter().for_each(|tip| published.add(scanner, &tip.name, &tip.oid));
        published
    }

    fn add(&mut self, scanner: &Scanner, name: &str, oid: &Oid) {
        if !scanner.has(oid) {
            self.is_ahead |= side::is_branch(name);
            return;
        }
        self.all.push(oid.clone());
        self.branches.extend(side::is_branch(name).then(|| oid.clone()));
    }
}

fn refusal(
    push: &Push,
    visibility: Visibility,
    published: &Published,
    Problems { findings, gaps }: &Problems,
) -> Failure {
    let remote = without_login(push.remote);
    let audience = if visibility == Visibility::Public { "is public" } else { "is not known to be private" };
    let mut failure = Failure::refused(match findings.len() {
        0 => format!("{remote} {audience}, and not all of this push could be scanned"),
        count => format!(
            "{remote} {audience}, and this push has {}; nothing was sent",
            text::count(count, "finding")
        ),
    });
    failure
        .details
        .extend(findings.iter().take(MOST_FINDINGS).flat_map(|finding| finding.lines(MOST_PLACES)));
    if findings.len() > MOST_FINDINGS {
        failure.details.push(format!("and {} more", findings.len() - MOST_FINDINGS));
    }
    failure.details.extend(gap::describe(gaps).iter().map(|clause| text::capitalized(clause)));
    let unread = gap::unread_files(gaps);
    failure.details.extend(unread.iter().take(MOST_FINDINGS).map(|file| file.line()));
    if findings.len().max(unread.len()) > MOST_FINDINGS {
        failure = failure.hint("to list them all", ["publish", "check"]);
    }
    failure.hints.extend(gap::hints(gaps));
    if published.could_not_ask {
        failure
            .details
            .push("The remote did not say what it has, so some of this may be there already".into());
    } else if published.is_ahead {
        failure.hints.push(Hint::git("to leave out what the remote has already", ["fetch", &remote]));
    }
    if findings.iter().any(|finding| finding.kind == Kind::SideHistory) {
        failure = failure.hint("to push trunk alone", ["push"]);
    }
    failure
}
