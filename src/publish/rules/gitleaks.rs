//! Reading rules in gitleaks' TOML format.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::allowlist::{Allowlist, Target};
use super::anchor;
use super::dialect::Dialect;
use super::file::{edit_hint, read_text};
use super::pattern::Pattern;
use super::rule::{Group, Matcher, Origin, Rule};
use super::set::{Ignored, Rules};
use crate::error::Failure;

/// As deep as gitleaks follows `extend.path`.
const MOST_BASES: usize = 2;

/// Keys that change no finding, so that ignoring them needs no mention.
const DESCRIPTIVE_KEYS: [&str; 3] = ["title", "description", "minVersion"];

/// A regular expression, with its place in the file for error messages.
type Regex = Spanned<String>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct File {
    extend: Extend,
    rules: Vec<RuleEntry>,
    allowlist: Option<AllowlistEntry>,
    allowlists: Vec<AllowlistEntry>,
    #[serde(skip)]
    unknown_keys: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Extend {
    path: Option<PathBuf>,
    use_default: bool,
    disabled_rules: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RuleEntry {
    id: String,
    description: Option<String>,
    regex: Option<Regex>,
    path: Option<Regex>,
    secret_group: Option<usize>,
    entropy: Option<f64>,
    #[serde(default)]
    keywords: Vec<String>,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    skip_report: bool,
    required: Option<IgnoredAny>,
    allowlist: Option<AllowlistEntry>,
    #[serde(default)]
    allowlists: Vec<AllowlistEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AllowlistEntry {
    condition: Condition,
    commits: Vec<String>,
    paths: Vec<Regex>,
    regex_target: Target,
    regexes: Vec<Regex>,
    stopwords: Vec<String>,
    target_rules: Vec<String>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Condition {
    #[default]
    #[serde(alias = "or", alias = "||")]
    Or,
    #[serde(alias = "and", alias = "&&")]
    And,
}

impl File {
    fn read(path: &Path) -> Result<Self> {
        let text = read_text(path).map_err(|error| Failure::from(error).with(edit_hint(path)))?;
        let fail = |offset: usize, why: &str| {
            let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            Failure::error(format!("{}, line {line}: {why}", path.display())).with(edit_hint(path))
        };
        let file = Self::parse(&text)
            .map_err(|error| fail(error.span().unwrap_or_default().start, error.message()))?;
        let lists = file.rules.iter().flat_map(RuleEntry::lists).chain(file.lists());
        let of_rules = file.rules.iter().flat_map(|rule| rule.regex.iter().chain(&rule.path));
        for regex in of_rules.chain(lists.flat_map(|list| list.paths.iter().chain(&list.regexes))) {
            if let Err(why) = pattern(regex).parse() {
                bail!(fail(regex.span().start, &format!("bad regular expression: {why}")));
            }
        }
        Ok(file)
    }

    fn parse(text: &str) -> Result<Self, toml::de::Error> {
        let mut unknown_keys = Vec::new();
        let file: Self = serde_ignored::deserialize(toml::Deserializer::parse(text)?, |path| {
            if let serde_ignored::Path::Map { key, .. } = path
                && !DESCRIPTIVE_KEYS.contains(&key.as_str())
            {
                unknown_keys.push(key);
            }
        })?;
        Ok(Self { unknown_keys, ..file })
    }

    fn lists(&self) -> impl Iterator<Item = &AllowlistEntry> {
        self.allowlist.iter().chain(&self.allowlists)
    }
}

impl RuleEntry {
    fn lists(&self) -> impl Iterator<Item = &AllowlistEntry> {
        self.allowlist.iter().chain(&self.allowlists)
    }

    /// Whether it can be a rule by itself, rather than only adjust another.
    fn is_complete(&self) -> bool {
        self.regex.is_some() || self.path.is_some()
    }

    /// Sets what this entry gives, and leaves the rest as an earlier one set it.
    fn apply(&self, rule: &mut Rule, origin: Origin) -> Result<()> {
        let keywords = self.keywords.iter().map(|word| word.to_lowercase().into_bytes());
        if let Some(regex) = &self.regex {
            let description = std::mem::take(&mut rule.description);
            *rule = Rule {
                description,
                origin,
                pattern: Some(Matcher::Regex(pattern(regex))),
                ..Rule::default()
            };
        }
        rule.id.clone_from(&self.id);
        rule.keywords.extend(keywords.filter(|word| !word.is_empty()));
        rule.path = self.path.as_ref().map(pattern).or(rule.path.take());
        rule.secret_group = self.secret_group.filter(|group| *group > 0).or(rule.secret_group);
        rule.entropy = self.entropy.unwrap_or(rule.entropy);
        if let Some(description) = &self.description {
            rule.description.clone_from(description);
        }
        if origin == Origin::BuiltIn {
            rule.group = rule.is_generic().then_some(Group::Generic);
            rule.is_personal = self.tags.iter().any(|tag| tag == "personal");
            rule.must_be_random = self.tags.iter().any(|tag| tag == "random");
        } else if let Some(pattern) = rule.regex() {
            let parsed = pattern.parse()?;
            if let Some(group) = rule.secret_group {
                let groups = parsed.properties().explicit_captures_len();
                ensure!(group <= groups, "its secretGroup is {group}, but its regex has no such group");
            }
            if rule.keywords.is_empty() {
                rule.keywords = anchor::keywords(&parsed);
            }
        }
        Ok(())
    }
}

impl Rules {
    pub(super) fn add_project_file(&mut self, path: &Path) -> Result<()> {
        let built_in = self.allowlists.len();
        for (path, file) in read_with_bases(path)?.iter().rev() {
            self.note_ignored(path, file);
            self.extend(file, Origin::Project).map_err(|error| {
                Failure::error(format!("{}: {error:#}", path.display())).with(edit_hint(path))
            })?;
        }
        self.project_allowlists = self.allowlists.len() - built_in;
        self.honours_comments = true;
        Ok(())
    }

    /// Records what `file`, which is about to be added, asks for in vain.
    fn note_ignored(&mut self, path: &Path, file: &File) {
        for key in &file.unknown_keys {
            let file = path.file_name().unwrap_or_default().display().to_string();
            self.ignore(Ignored::UnknownKey { file, key: key.clone() });
        }
        if file.extend.use_default {
            self.ignore(Ignored::UseDefault);
        }
        if file.rules.iter().any(|entry| entry.required.is_some()) {
            self.ignore(Ignored::Required);
        }
        let (defined, adjusted): (Vec<_>, Vec<_>) = file.rules.iter().partition(|entry| entry.is_complete());
        let targeted = file.lists().flat_map(|list| &list.target_rules);
        for id in adjusted.iter().map(|entry| &entry.id).chain(targeted).chain(&file.extend.disabled_rules) {
            if !self.all.iter().any(|rule| rule.is_called(id)) && !defined.iter().any(|entry| entry.id == *id)
            {
                self.ignore(Ignored::UnknownRule(id.clone()));
            }
        }
    }

    /// Adds the file's rules and allowlists. An entry with a known id replaces or adjusts that rule.
    pub(super) fn extend(&mut self, file: &File, origin: Origin) -> Result<()> {
        self.all.retain(|rule| !file.extend.disabled_rules.contains(&rule.id));
        for entry in file.rules.iter().filter(|entry| !entry.skip_report) {
            let position = self.all.iter().position(|rule| rule.id == entry.id);
            if position.is_none() && !entry.is_complete() {
                // It may adjust one of gitleaks' own rules that has no counterpart here.
                ensure!(file.extend.use_default, "the rule '{}' has neither a regex nor a path", entry.id);
                continue;
            }
            let position = position.unwrap_or_else(|| {
                self.all.push(Rule { origin, ..Rule::default() });
                self.all.len() - 1
            });
            entry
                .apply(&mut self.all[position], origin)
                .with_context(|| format!("the rule '{}'", entry.id))?;
            for list in entry.lists() {
                self.add_allowlist(list, |rule| rule.id == entry.id);
            }
        }
        for list in file.lists() {
            let targets = &list.target_rules;
            self.add_allowlist(list, |rule| {
                targets.is_empty() || targets.iter().any(|target| rule.is_called(target))
            });
        }
        Ok(())
    }

    fn add_allowlist(&mut self, entry: &AllowlistEntry, applies_to: impl Fn(&Rule) -> bool) {
        // With no condition at all, "every condition holds" would excuse everything.
        if entry.commits.len() + entry.paths.len() + entry.regexes.len() + entry.stopwords.len() == 0 {
            return;
        }
        for rule in self.all.iter_mut().filter(|rule| applies_to(rule)) {
            rule.allowlists.push(self.allowlists.len());
        }
        self.allowlists.push(Allowlist {
            needs_all: entry.condition == Condition::And,
            commits: entry.commits.clone(),
            paths: entry.paths.iter().map(pattern).collect(),
            target: entry.regex_target,
            regexes: entry.regexes.iter().map(pattern).collect(),
            stopwords: entry.stopwords.iter().map(|word| word.to_lowercase()).collect(),
        });
    }
}

/// The file at `path`, then the one that it extends, and so on. Each base is relative to the folder of `path`.
fn read_with_bases(path: &Path) -> Result<Vec<(PathBuf, File)>> {
    let mut files = Vec::new();
    let mut next = Some(path.to_owned());
    while let Some(current) = next {
        let file = File::read(&current)?;
        next = file.extend.path.as_ref().map(|base| path.with_file_name("").join(base));
        if next.is_some() && files.len() == MOST_BASES {
            let message = format!("{} extends too deep a chain of files", current.display());
            bail!(Failure::error(message).with(edit_hint(&current)));
        }
        files.push((current, file));
    }
    Ok(files)
}

fn pattern(regex: &Regex) -> Pattern {
    Pattern::new(regex.get_ref(), Dialect::Go)
}
