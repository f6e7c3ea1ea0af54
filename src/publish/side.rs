//! Side history: refs and commits that live in a repository without being part of the project's history.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Publisher;
use super::finding::{Finding, FindingId, Kind};
use super::remote::without_login;
use super::scan::{Scanner, Tip};
use crate::ledger::Ledger;
use crate::repo::Oid;
use crate::ticket::TicketId;

pub const OWN_REFS: [&str; 2] = ["refs/tf/*", "refs/notes/tf"];

/// The refs that a push or a publication would show.
#[derive(Default)]
pub struct Exposure<'a> {
    pub tips: &'a [Tip],
    /// The refs that count against it if they are neither branch nor tag.
    pub names: Vec<&'a str>,
    /// Branches beside those among `tips`, on which a tag may lie.
    pub other_branches: &'a [Oid],
    /// Where it goes. Without that, nothing is asked of what the branches carry.
    pub url: Option<&'a str>,
    /// What is there already.
    pub published: &'a [Oid],
}

/// Whether a ref is a branch. Gerrit's `refs/for/*` counts as one.
pub fn is_branch(name: &str) -> bool {
    name.starts_with("refs/heads/") || name.starts_with("refs/for/")
}

pub fn is_tag(name: &str) -> bool {
    name.starts_with("refs/tags/")
}

/// For a ref that is neither branch nor tag, what it is reported under, such as `refs/pull/*`.
pub fn family(name: &str) -> Option<String> {
    if is_branch(name) || is_tag(name) {
        return None;
    }
    Some(match name.strip_prefix("refs/").and_then(|rest| rest.split_once('/')) {
        Some((folder, _)) if folder != "notes" => format!("refs/{folder}/*"),
        _ => name.to_owned(),
    })
}

fn finding(rule: &str, description: &str, name: &str, subject: String) -> Finding {
    let id = FindingId::of(rule, name.as_bytes());
    Finding {
        id,
        kind: Kind::SideHistory,
        rule: rule.into(),
        description: description.into(),
        subject,
        places: Vec::new(),
    }
}

/// How the ids of a ticket's findings start.
pub fn id_prefix(ticket: &TicketId) -> String {
    format!("{ticket}@").to_lowercase()
}

/// The finding for a ticket's unlanded commits. Its id depends on `url`, so that a yes for one remote is none for another.
pub fn of_ticket(ticket: &TicketId, url: &str) -> Finding {
    let url = without_login(url);
    let found = finding("unlanded-ticket", "Work that has not landed", &url, format!("{ticket} for {url}"));
    Finding { id: FindingId::stored(format!("{}{}", id_prefix(ticket), found.id)), ..found }
}

/// The finding for a ticket's change to CI. Its id depends on `content`, so that a yes is for that change alone.
pub fn of_ci_change(ticket: &TicketId, files: &[String], content: &str) -> Finding {
    let found = finding("ci-change", "A change to CI", content, format!("{} of {ticket}", files.join(", ")));
    Finding { id: FindingId::stored(format!("{}{}", id_prefix(ticket), found.id)), ..found }
}

/// One finding for each family among `names`.
fn of_refs<'n>(scanner: &Scanner, names: impl IntoIterator<Item = &'n str>) -> Result<Vec<Finding>> {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (family, name) in names.into_iter().filter_map(|name| Some((family(name)?, name))) {
        families.entry(family).or_default().push(name);
    }
    let report = |(family, mut names): (String, Vec<&str>)| {
        names.sort_unstable();
        names.dedup();
        let first = scanner.masked(names[0])?;
        let subject = if names.len() == 1 {
            first
        } else {
            format!("{first} and {} more in {family}", names.len() - 1)
        };
        Ok(finding("extra-ref", "Neither branch nor tag", &family, subject))
    };
    families.into_iter().map(report).collect()
}

/// The tags among `tips` that name something which none of `branches` reaches.
fn stray_tags(scanner: &Scanner, tips: &[Tip], branches: &[Oid]) -> Result<Vec<Finding>> {
    let tags: Vec<_> = tips.iter().filter(|tip| is_tag(&tip.name)).cloned().collect();
    if tags.is_empty() {
        return Ok(Vec::new());
    }
    let off: std::collections::HashSet<_> =
        scanner.commits(&tags, branches)?.into_iter().map(|reached| reached.commit).collect();
    let mut findings = Vec::new();
    for tag in tags {
        if scanner.commit_of(&tag.oid)?.is_none_or(|commit| off.contains(&commit)) {
            let name = format!("{} {}", tag.name, tag.oid);
            findings.push(finding(
                "stray-tag",
                "Tag on no published branch",
                &name,
                scanner.masked(&tag.name)?,
            ));
        }
    }
    Ok(findings)
}

/// For a commit of the stash or of notes, told by the subject that git gives it, the ref that it belongs to.
fn ref_of_special_commit(subject: &str) -> Option<&'static str> {
    let rest = subject.strip_prefix("index on ").and_then(|rest| rest.split_once(": "));
    let base = rest.and_then(|(_, rest)| rest.split(' ').next());
    if base.is_some_and(|base| base.len() >= 4 && base.bytes().all(|byte| byte.is_ascii_hexdigit())) {
        return Some("refs/stash");
    }
    (subject.starts_with("Notes ") && subject.contains(" by 'git notes ")).then_some("refs/notes/commits")
}

impl Publisher<'_> {
    pub(super) fn side_history(&self, scanner: &Scanner, exposure: Exposure) -> Result<Vec<Finding>> {
        let Exposure { tips, names, other_branches, url, published } = exposure;
        let branches = tips.iter().filter(|tip| is_branch(&tip.name)).map(|tip| &tip.oid);
        let mut findings = of_refs(scanner, names)?;
        findings.extend(stray_tags(
            scanner,
            tips,
            &branches.chain(other_branches).cloned().collect::<Vec<_>>(),
        )?);
        if let Some(url) = url {
            let mut carried = self.side_commits(scanner, tips, url, published)?;
            carried.retain(|finding| findings.iter().all(|known| known.id != finding.id));
            findings.extend(carried);
        }
        Ok(findings)
    }

    /// Side history that branches or tags among `tips` carry under another name, beyond `published` and trunk.
    fn side_commits(
        &self,
        scanner: &Scanner,
        tips: &[Tip],
        url: &str,
        published: &[Oid],
    ) -> Result<Vec<Finding>> {
        let trunk = self.trunk().ok();
        let is_beside_trunk = |tip: &&Tip| {
            family(&tip.name).is_none() && trunk.as_ref().is_none_or(|trunk| trunk.oid != tip.oid)
        };
        let tips: Vec<_> = tips.iter().filter(is_beside_trunk).cloned().collect();
        if tips.is_empty() {
            return Ok(Vec::new());
        }
        let hidden: Vec<_> =
            published.iter().chain(trunk.as_ref().map(|trunk| &trunk.oid)).cloned().collect();
        let commits = scanner.commits(&tips, &hidden)?;
        let mut findings = BTreeMap::new();
        let mut add = |finding: Finding, tip: usize| -> Result<()> {
            let subject = format!("{}, in {}", finding.subject, scanner.masked(&tips[tip].name)?);
            findings.entry(finding.id.clone()).or_insert(Finding { subject, ..finding });
            Ok(())
        };
        for (name, tip) in
            commits.iter().filter_map(|reached| Some((ref_of_special_commit(&reached.subject)?, reached.tip)))
        {
            add(finding("extra-ref", "Commits of a stash or of notes", name, name.into()), tip)?;
        }
        if let Some(store) = self.store_if_any()?.filter(|_| trunk.is_some()) {
            let ledger = Ledger { repo: self.repo, store, trunk: &self.trunk_name()? };
            ledger.record_all(None)?;
            for reached in &commits {
                for commit in ledger.unlanded_among(std::slice::from_ref(&reached.commit))? {
                    add(of_ticket(&commit.ticket, url), reached.tip)?;
                }
            }
        }
        Ok(findings.into_values().collect())
    }
}
