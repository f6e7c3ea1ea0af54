//! What the `pre-push` hook decides. Git tells it the refs, so the spelling of a push makes no difference.

use anyhow::{Context, Result, bail};

use super::finding::{Finding, Kind};
use super::remote::{self, without_login};
use super::scan::{Gap, Scanner, Tip};
use super::{Publisher, Visibility, check, side};
use crate::error::{Failure, Hint};
use crate::process::Actor;
use crate::repo::{Git, Oid};
use crate::text;

const OVERRIDE: &str = "TICKET_FLOW_VISIBILITY_OK";
/// A refusal stays within one screen.
const MOST_FINDINGS: usize = 7;
const MOST_PLACES: usize = 2;

/// One ref that a push sets.
#[derive(Clone)]
pub(super) struct Update {
    /// As the user named it.
    pub source: String,
    pub target: Tip,
    /// What the remote has there now, if that is known.
    pub old: Option<Oid>,
}

pub(super) struct Push<'a> {
    /// Its name, or else its URL.
    pub remote: &'a str,
    pub url: &'a str,
    pub updates: Vec<Update>,
    /// What refs that the push deletes hold.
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

impl<'a> Push<'a> {
    /// Each line is `LOCAL-REF LOCAL-OID REMOTE-REF REMOTE-OID`, and only the first field can hold a space.
    fn parse(remote: &'a str, url: &'a str, input: &[u8]) -> Result<Self> {
        let mut push = Self { remote, url, updates: Vec::new(), deleted: Vec::new() };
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
    /// Fails to refuse the push. The arguments are those of the hook.
    pub fn gate(&self, remote: &str, url: &str, input: &[u8]) -> Result<()> {
        // `git push . A:B` moves a branch within the repository.
        if url == "." {
            return Ok(());
        }
        self.judge(&Push::parse(remote, url, input)?)
    }

    pub(super) fn judge(&self, push: &Push) -> Result<()> {
        if self.is_overridden() {
            self.reporter.warn(format!("{OVERRIDE} is set, so this push is not checked"));
            return Ok(());
        }
        let visibility = Visibility::toward(self.repo, push.url)?;
        match visibility {
            Visibility::Local => bail!(
                Failure::refused("nothing is pushed from a local repository until you publish it")
                    .hint("to see how", ["publish"])
            ),
            Visibility::Private => return Ok(()),
            Visibility::Public | Visibility::Unknown if push.updates.is_empty() => return Ok(()),
            Visibility::Public | Visibility::Unknown => {}
        }
        let scanner = self.scanner(None)?;
        let mut published = Published::told(&scanner, push);
        // Asking costs a connection, and can only excuse: an update that is clean without it need not wait.
        if push.updates.iter().all(|update| update.old.as_ref().is_some_and(|old| scanner.has(old))) {
            let (findings, gaps) = self.examine(&scanner, push, &published)?;
            if findings.is_empty() && gaps.is_empty() {
                return Ok(());
            }
        }
        published.ask(&scanner, self.git_in_place()?, push);
        let (findings, gaps) = self.examine(&scanner, push, &published)?;
        if findings.is_empty() && gaps.is_empty() {
            return Ok(());
        }
        bail!(refusal(push, visibility, &published, &findings, &gaps))
    }

    pub(super) fn is_overridden(&self) -> bool {
        std::env::var_os(OVERRIDE).is_some_and(|value| value == "1")
            && Actor::in_repository(&self.repo.common_dir).is_person()
    }

    /// A URL that is a relative path is relative to where the push runs.
    pub(super) fn git_in_place(&self) -> Result<Git> {
        let dir = self
            .repo
            .here
            .clone()
            .map_or_else(std::env::current_dir, Ok)
            .context("the current folder is gone")?;
        Ok(Git::new(&dir, [""; 0]).env("GIT_DIR", &self.repo.common_dir))
    }

    fn examine(
        &self,
        scanner: &Scanner,
        push: &Push,
        published: &Published,
    ) -> Result<(Vec<Finding>, Vec<Gap>)> {
        let tips: Vec<_> = push.updates.iter().map(|update| update.target.clone()).collect();
        let scan = scanner.scan(&tips, &published.all)?;
        // Pushing a remote-tracking ref to a branch is ordinary.
        let is_side = |name: &&str| {
            name.starts_with("refs/") && !name.starts_with("refs/remotes/") && !name.starts_with("refs/pull/")
        };
        let sources = push.updates.iter().map(|update| update.source.as_str()).filter(is_side);
        let pushed_branches = tips.iter().filter(|tip| side::is_branch(&tip.name)).map(|tip| &tip.oid);
        let branches: Vec<_> = pushed_branches.chain(&published.branches).cloned().collect();
        let mut findings = scan.findings;
        findings.extend(side::of_refs(scanner, tips.iter().map(|tip| tip.name.as_str()).chain(sources))?);
        findings.extend(side::stray_tags(scanner, &tips, &branches)?);
        for finding in self.side_commits(scanner, &tips, &published.all)? {
            if findings.iter().all(|known| known.id != finding.id) {
                findings.push(finding);
            }
        }
        self.sift(&mut findings)?;
        Ok((findings, scan.gaps))
    }
}

impl Published {
    fn told(scanner: &Scanner, push: &Push) -> Self {
        let mut published = Self::default();
        published.all.extend(push.deleted.iter().filter(|oid| scanner.has(oid)).cloned());
        for Update { target, old, .. } in &push.updates {
            old.iter().for_each(|old| published.add(scanner, &target.name, old));
        }
        published
    }

    /// If the remote does not answer, more is scanned.
    fn ask(&mut self, scanner: &Scanner, git: Git, push: &Push) {
        match remote::advertised(git, push.url, true) {
            Ok(tips) => tips.iter().for_each(|tip| self.add(scanner, &tip.name, &tip.oid)),
            Err(_) => self.could_not_ask = true,
        }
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
    findings: &[Finding],
    gaps: &[Gap],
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
    if let Some(more @ 1..) = findings.len().checked_sub(MOST_FINDINGS) {
        failure =
            failure.details([format!("and {more} more")]).hint("to list them all", ["publish", "check"]);
    }
    failure.details.extend(gaps.iter().map(|gap| text::capitalized(&gap.describe())));
    failure.hints.extend(gaps.iter().map(|gap| gap.hint()));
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
    failure.hints.extend(check::remedies(findings));
    failure
}
