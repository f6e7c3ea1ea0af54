//! The file of private patterns: names and hosts that are secret only in this project.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::dialect::Dialect;
use super::{Origin, Pattern, Rule, anchor, edit_hint, read_text};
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
        let pattern = Pattern::new(line, Dialect::Posix);
        let parsed = pattern.parse().map_err(|why| fail(format!("bad pattern: {why}")))?;
        if parsed.properties().minimum_len() == Some(0) {
            bail!(fail("bad pattern: it matches the empty text, and so everything".into()));
        }
        rules.push(Rule {
            id: "private-pattern".into(),
            description: format!("Private pattern on line {number} of {name}"),
            origin: Origin::Private,
            keywords: anchor::keywords(&parsed),
            pattern: Some(pattern),
            secret_group: Some(0),
            ..Rule::default()
        });
    }
    Ok(rules)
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
    !super::copies_of(repo, FILE).is_empty()
}
