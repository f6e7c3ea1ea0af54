//! Hits gathered into findings: one for each secret, with the first commit at each of its places.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::{BStr, ByteSlice};

use super::objects::hex;
use crate::publish::containers::{Occurrence, Unpacker, Unread};
use crate::publish::finding::{Age, Finding, FindingId, Kind, Place, Within};
use crate::publish::gap::UnreadFile;
use crate::publish::rules::{Origin, Rule, private};
use crate::publish::search::{Engine, Hit};

/// The file, message or name that was searched.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub within: Within,
    pub commit: Option<ObjectId>,
    pub age: Option<Age>,
    pub path: Option<&'a BStr>,
    pub reference: Option<&'a str>,
}

/// What makes a finding's place distinct. A file is one place, however many versions it has. Each message is its own.
#[derive(PartialEq, Eq, Hash)]
struct PlaceKey<'a> {
    finding: usize,
    within: Within,
    path: Option<&'a BStr>,
    member: Option<String>,
    commit: Option<ObjectId>,
}

impl<'a> PlaceKey<'a> {
    fn new(finding: usize, spot: Source<'a>, member: Option<&str>) -> Self {
        let commit = spot.commit.filter(|_| spot.path.is_none());
        Self { finding, within: spot.within, path: spot.path, member: member.map(str::to_owned), commit }
    }
}

pub struct Tally<'a> {
    engine: &'a Engine,
    pub unpacker: Unpacker<'a>,
    findings: Vec<Finding>,
    positions: HashMap<FindingId, usize>,
    places: HashSet<PlaceKey<'a>>,
    unread: Vec<UnreadFile>,
    unread_blobs: HashSet<ObjectId>,
}

impl<'a> Tally<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Self {
            engine,
            unpacker: Unpacker::new(engine),
            findings: Vec::new(),
            positions: HashMap::new(),
            places: HashSet::new(),
            unread: Vec::new(),
            unread_blobs: HashSet::new(),
        }
    }

    pub fn add_text(&mut self, text: &[u8], spot: Source<'a>) -> Result<()> {
        let occurrences = self.unpacker.search_text(text)?;
        self.add_occurrences(&occurrences, spot)
    }

    pub fn add_occurrences(&mut self, occurrences: &[Occurrence], spot: Source<'a>) -> Result<()> {
        for occurrence in occurrences {
            let secret = &occurrence.hit.secret;
            let member = occurrence.member.as_deref();
            let rule = &self.engine.rules.all[secret.rule];
            if self.is_known(&secret.id, spot, member)
                || !self.applies(rule, &secret.excused_by, spot, member)?
            {
                continue;
            }
            let kind =
                if rule.origin == Origin::Private || rule.is_personal { Kind::Private } else { Kind::Secret };
            self.add(
                finding(secret.id.clone(), kind, rule, secret.redacted.clone()),
                spot,
                Some(occurrence),
            )?;
        }
        Ok(())
    }

    /// Notes a blob that was not read in full, unless the project's rules would excuse all that it might hold.
    pub fn add_unread(&mut self, blob: &ObjectId, why: Unread, spot: Source<'a>) -> Result<()> {
        if self.unread_blobs.contains(blob) || self.is_exempt(spot)? {
            return Ok(());
        }
        self.unread_blobs.insert(*blob);
        let path = self.masked(spot.path.or(spot.reference.map(BStr::new)).unwrap_or_default())?;
        let commit = spot.commit.as_ref().map(hex).transpose()?;
        self.unread.push(UnreadFile { id: unread_id(blob), path, commit, why });
        Ok(())
    }

    /// Whether allowlists excuse every secret in this place.
    fn is_exempt(&self, spot: Source) -> Result<bool> {
        for rule in self.engine.rules.all.iter().filter(|rule| rule.origin != Origin::Private) {
            if self.applies(rule, &self.allowlists_about_places(rule), spot, None)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn allowlists_about_places(&self, rule: &Rule) -> Vec<usize> {
        let mut lists = rule.allowlists.clone();
        lists.retain(|&list| self.engine.rules.allowlists[list].is_about_places());
        lists
    }

    /// Judges a path by its name. `ignored` is the part of it that an ignore rule matches.
    pub fn add_path(&mut self, path: &'a BStr, ignored: Option<&BStr>, spot: Source<'a>) -> Result<()> {
        self.add_text(path, spot)?;
        for rule in self.engine.rules.all.iter().filter(|rule| rule.pattern.is_none()) {
            if self.applies(rule, &self.allowlists_about_places(rule), spot, None)? {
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

    /// A member of an archive has two paths: the archive's, and its own as if the archive were a folder.
    fn applies(&self, rule: &Rule, allowlists: &[usize], spot: Source, member: Option<&str>) -> Result<bool> {
        let file = spot.path.map_or(&[][..], |path| path.as_bytes());
        let inside = member.map(|member| [file, b"/", member.replace('!', "/").as_bytes()].concat());
        let mut is_for_path = false;
        for path in std::iter::once(file).chain(inside.as_deref()) {
            is_for_path |= match &rule.path {
                Some(pattern) => pattern.is_match(path)?,
                None => true,
            };
            for &list in allowlists {
                let commit = spot.commit.map(|id| id.to_string()).unwrap_or_default();
                if self.engine.rules.allowlists[list].covers(path, &commit)? {
                    return Ok(false);
                }
            }
        }
        Ok(is_for_path)
    }

    fn is_known(&self, id: &FindingId, spot: Source<'a>, member: Option<&str>) -> bool {
        let Some(&position) = self.positions.get(id) else { return false };
        spot.path.is_some() && self.places.contains(&PlaceKey::new(position, spot, member))
    }

    /// `occurrence` is None for a finding about a path as a whole.
    fn add(&mut self, finding: Finding, spot: Source<'a>, occurrence: Option<&Occurrence>) -> Result<()> {
        let position = *self.positions.entry(finding.id.clone()).or_insert(self.findings.len());
        if position == self.findings.len() {
            self.findings.push(finding);
        }
        let member = occurrence.and_then(|occurrence| occurrence.member.as_deref());
        if self.places.insert(PlaceKey::new(position, spot, member)) {
            let has_lines = !matches!(spot.within, Within::Path | Within::RefName);
            let place = Place {
                within: spot.within,
                commit: spot.commit.as_ref().map(hex).transpose()?,
                age: spot.age,
                path: spot.path.map(|path| self.masked(path)).transpose()?,
                member: member.map(|member| self.masked(member.into())).transpose()?,
                line: occurrence.filter(|_| has_lines).map(|occurrence| occurrence.hit.line),
                is_base64: occurrence.is_some_and(|occurrence| occurrence.is_base64),
                reference: spot.reference.map(|name| self.masked(name.into())).transpose()?,
            };
            self.findings[position].places.push(place);
        }
        Ok(())
    }

    /// A name, with any secret in it redacted.
    pub fn masked(&mut self, name: &BStr) -> Result<String> {
        let mut shown = String::new();
        let mut done = 0;
        for Occurrence { hit: Hit { secret, span, is_wide, .. }, .. } in self.unpacker.search_text(name)? {
            if is_wide {
                continue;
            }
            if span.start >= done {
                shown += &name[done..span.start].to_str_lossy();
                shown += &secret.redacted;
            }
            done = done.max(span.end);
        }
        Ok(shown + &name[done..].to_str_lossy())
    }

    pub fn finish(mut self) -> (Vec<Finding>, Vec<UnreadFile>) {
        self.findings.sort_by_key(|finding| finding.kind);
        (self.findings, self.unread)
    }
}

pub fn unread_id(blob: &ObjectId) -> FindingId {
    FindingId::of("unread", blob.as_bytes())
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
