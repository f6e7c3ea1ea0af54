//! Hits gathered into findings: one for each secret, with the first commit at each of its places.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::{BStr, ByteSlice};

use super::objects::hex;
use crate::publish::finding::{Age, Finding, FindingId, Kind, Place, Within};
use crate::publish::rules::{Origin, Rule, private};
use crate::publish::search::{Engine, Hit, Searcher};

#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub within: Within,
    pub commit: Option<ObjectId>,
    pub age: Option<Age>,
    pub path: Option<&'a BStr>,
    pub reference: Option<&'a str>,
}

pub struct Tally<'a> {
    engine: &'a Engine,
    pub searcher: Searcher<'a>,
    findings: Vec<Finding>,
    positions: HashMap<FindingId, usize>,
    /// By the finding's position.
    places: HashSet<(usize, Within, Option<&'a BStr>, Option<ObjectId>)>,
}

impl<'a> Tally<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        let (findings, positions, places) = Default::default();
        Self { engine, searcher: engine.searcher(), findings, positions, places }
    }

    pub fn add_text(&mut self, text: &[u8], spot: Spot<'a>) -> Result<()> {
        let hits = self.searcher.search(text)?;
        self.add_hits(&hits, spot)
    }

    pub fn add_hits(&mut self, hits: &[Hit], spot: Spot<'a>) -> Result<()> {
        for Hit { secret, line, .. } in hits {
            let rule = &self.engine.rules.all[secret.rule];
            if self.is_known(&secret.id, spot) || !self.applies(rule, &secret.excused_by, spot)? {
                continue;
            }
            let kind =
                if rule.origin == Origin::Private || rule.is_personal { Kind::Private } else { Kind::Secret };
            let line = Some(*line).filter(|_| !matches!(spot.within, Within::Path | Within::RefName));
            self.add(finding(secret.id.clone(), kind, rule, secret.redacted.clone()), spot, line)?;
        }
        Ok(())
    }

    /// Judges a path by its name. `ignored` is the part of it that an ignore rule matches.
    pub fn add_path(&mut self, path: &'a BStr, ignored: Option<&BStr>, spot: Spot<'a>) -> Result<()> {
        self.add_text(path, spot)?;
        for rule in self.engine.rules.all.iter().filter(|rule| rule.pattern.is_none()) {
            let mut lists = rule.allowlists.clone();
            lists.retain(|&list| self.engine.rules.allowlists[list].is_about_places());
            if self.applies(rule, &lists, spot)? {
                let subject = self.masked(path)?;
                self.add(finding(FindingId::of("file", path), Kind::File, rule, subject), spot, None)?;
            }
        }
        let (part, kind, id, description) = match ignored {
            _ if path.rsplit_str("/").next() == Some(private::FILE.as_bytes()) => {
                (path, Kind::Private, "private-patterns-file", "The private patterns themselves")
            }
            Some(part) => (part, Kind::File, "ignored-but-committed", "Ignored, but committed"),
            None => return Ok(()),
        };
        let rule = Rule { id: id.into(), description: description.into(), ..Rule::default() };
        let subject = self.masked(part)?;
        self.add(finding(FindingId::of("file", part), kind, &rule, subject), spot, None)
    }

    fn applies(&self, rule: &Rule, allowlists: &[usize], spot: Spot) -> Result<bool> {
        let path = spot.path.map_or(&[][..], |path| path.as_bytes());
        if let Some(pattern) = &rule.path
            && !pattern.is_match(path)?
        {
            return Ok(false);
        }
        for &list in allowlists {
            let commit = spot.commit.map(|id| id.to_string()).unwrap_or_default();
            if self.engine.rules.allowlists[list].covers(path, &commit)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A file is one place, however many versions it has. Each message is its own.
    fn key(position: usize, spot: Spot<'a>) -> (usize, Within, Option<&'a BStr>, Option<ObjectId>) {
        (position, spot.within, spot.path, spot.commit.filter(|_| spot.path.is_none()))
    }

    fn is_known(&self, id: &FindingId, spot: Spot<'a>) -> bool {
        spot.path.is_some()
            && self
                .positions
                .get(id)
                .is_some_and(|&position| self.places.contains(&Self::key(position, spot)))
    }

    fn add(&mut self, finding: Finding, spot: Spot<'a>, line: Option<usize>) -> Result<()> {
        let position = *self.positions.entry(finding.id.clone()).or_insert(self.findings.len());
        if position == self.findings.len() {
            self.findings.push(finding);
        }
        if self.places.insert(Self::key(position, spot)) {
            let place = Place {
                within: spot.within,
                commit: spot.commit.as_ref().map(hex).transpose()?,
                path: spot.path.map(|path| self.masked(path)).transpose()?,
                age: spot.age,
                line,
                reference: spot.reference.map(|name| self.masked(name.into())).transpose()?,
            };
            self.findings[position].places.push(place);
        }
        Ok(())
    }

    /// A name, with any secret in it redacted.
    pub fn masked(&mut self, name: &BStr) -> Result<String> {
        let (mut shown, mut done) = (String::new(), 0);
        for Hit { secret, span, .. } in self.searcher.search(name)?.into_iter().filter(|hit| !hit.is_wide) {
            if span.start >= done {
                shown = shown + &name[done..span.start].to_str_lossy() + &secret.redacted;
            }
            done = done.max(span.end);
        }
        Ok(shown + &name[done..].to_str_lossy())
    }

    pub fn into_findings(mut self) -> Vec<Finding> {
        self.findings.sort_by_key(|finding| finding.kind);
        self.findings
    }
}

fn finding(id: FindingId, kind: Kind, rule: &Rule, subject: String) -> Finding {
    let description = if rule.description.is_empty() { &rule.id } else { &rule.description };
    Finding {
        id,
        kind,
        rule: rule.id.clone(),
        description: description.trim_end_matches('.').into(),
        subject,
        places: Vec::new(),
    }
}
