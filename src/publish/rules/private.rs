//! The file of private patterns: names and hosts that are secret only in this project.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use regex_syntax::hir::Hir;

use super::dialect::Dialect;
use super::file::{copies_of, edit_hint, read_text};
use super::pattern::Pattern;
use super::rule::{Matcher, Origin, Rule};
use super::{anchor, mistakes};
use crate::error::Failure;
use crate::repo::Repo;

pub const FILE: &str = ".ticket-flow-private-patterns";

pub(super) fn read(file: &Path) -> Result<Vec<Rule>> {
    let text = read_text(file).map_err(|error| {
        Failure::from(error)
            .hint("name a file with one pattern a line", ["publish", "check", "--patterns", "FILE"])
    })?;
    let name = file.file_name().unwrap_or_default().display();
    let mut rules = Vec::new();
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r']).map(str::trim)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let fail = |why: String| {
            Failure::error(format!("{}, line {number}: {why}", file.display())).with(edit_hint(file))
        };
        // Read as anything else, the pattern would silently match nothing.
        if line.contains([char::REPLACEMENT_CHARACTER, '\0']) {
            bail!(fail("it is not UTF-8; save the file as UTF-8".into()));
        }
        let (pattern, parsed) = parse(line).map_err(|why| fail(format!("bad pattern: {why}")))?;
        rules.push(Rule {
            id: "private-pattern".into(),
            description: format!("Private pattern on line {number} of {name}"),
            origin: Origin::Private,
            keywords: anchor::keywords(&parsed),
            pattern: Some(Matcher::Regex(pattern)),
            secret_group: Some(0),
            ..Rule::default()
        });
    }
    Ok(rules)
}

/// Fails for a line that is no pattern, or that could not match what it seems to mean.
fn parse(line: &str) -> Result<(Pattern, Hir)> {
    if let Some(why) = mistakes::in_line(line) {
        bail!(why);
    }
    let mut pattern = Pattern::new(line, Dialect::Posix);
    let mut parsed = pattern.parse()?;
    ensure!(parsed.properties().minimum_len() != Some(0), "it matches the empty text, and so everything");
    if let Some(why) = mistakes::in_pattern(&parsed) {
        bail!(why);
    }
    // `me+tag@host` and `Acme (UK)` are valid patterns that would miss the very text that was pasted.
    if line.contains(['+', '(', '?']) && !line.contains(['\\', '[', '{', '|', '*']) {
        pattern = Pattern::new(format!("{line}|{}", regex_syntax::escape(line)), Dialect::Posix);
        parsed = pattern.parse()?;
    }
    Ok((pattern, parsed))
}

/// Has git ignore the file in every worktree, without changing a tracked file.
pub fn keep_out_of_commits(repo: &Repo) -> Result<()> {
    let folder = repo.common_dir.join("info");
    let append = || -> Result<()> {
        std::fs::create_dir_all(&folder)?;
        let mut file = std::fs::File::options().create(true).append(true).open(folder.join("exclude"))?;
        Ok(writeln!(file, "\n{FILE}")?)
    };
    if read_text(&folder.join("exclude")).unwrap_or_default().lines().any(|line| line == FILE) {
        return Ok(());
    }
    append().with_context(|| format!("cannot add {FILE} to {}/exclude", folder.display()))
}

pub fn is_present(repo: &Repo) -> bool {
    !copies_of(repo, FILE).is_empty()
}
