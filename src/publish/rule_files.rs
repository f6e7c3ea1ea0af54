//! The files that configure the scan, read from a commit instead of a checkout.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;

use super::rules::{Rules, private};
use crate::error::Failure;
use crate::repo::{Oid, Repo};
use crate::text;

const PROJECT_FILE: &str = ".gitleaks.toml";
/// A longer chain of links and `extend.path` is a circle, or too deep for the rules to load.
const LONGEST_CHAIN: usize = 8;

/// Whether a change to `path` may change what the scan reports, judged by the name alone.
///
/// A file that `.gitleaks.toml` extends can have any name; [`scan_rules_differ`] covers those too.
pub fn is_scan_rule_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    name == private::FILE
        || name == ".gitleaksignore"
        || (name.contains("gitleaks") && name.ends_with(".toml"))
}

/// Whether two commits differ in `.gitleaks.toml`, or in a file that it links to or extends.
pub fn scan_rules_differ(repo: &Repo, before: &Oid, after: &Oid) -> Result<bool> {
    Ok(RuleFiles::in_commit(repo, before)? != RuleFiles::in_commit(repo, after)?)
}

/// The paths in `commit` that [`scan_rules_differ`] compares.
pub fn rule_file_paths(repo: &Repo, commit: &Oid) -> Result<Vec<PathBuf>> {
    Ok(RuleFiles::in_commit(repo, commit)?.0.into_iter().map(|(path, _)| path).collect())
}

/// A commit's `.gitleaks.toml` and the files that it extends, each with its path and its text.
#[derive(PartialEq)]
struct RuleFiles(Vec<(PathBuf, String)>);

impl RuleFiles {
    fn in_commit(repo: &Repo, commit: &Oid) -> Result<Self> {
        let mut files = Vec::new();
        let mut next = Some(PathBuf::from(PROJECT_FILE));
        while let Some(path) = next
            && files.len() < LONGEST_CHAIN
            && let Some(text) = read_through_links(repo, commit, &path)?
        {
            next = extended_path(&text).and_then(|base| within_tree(base.get_ref()));
            files.push((path, text));
        }
        Ok(Self(files))
    }

    /// Writes the files below `folder`. A base that the commit lacks is the user's own file, such as a company's
    /// rules beside the project, so the copy is made to name it by its full path.
    fn write_to(&self, folder: &Path, user_checkout: &Path) -> Result<()> {
        for (path, text) in &self.0 {
            let mut text = text.clone();
            if let Some(base) = extended_path(&text) {
                let in_commit = within_tree(base.get_ref()).filter(|base| self.has(base));
                let base_path = in_commit.unwrap_or_else(|| user_checkout.join(base.get_ref()));
                text.replace_range(base.span(), &serde_json::to_string(&base_path)?);
            }
            let copy = folder.join(path);
            std::fs::create_dir_all(copy.parent().unwrap_or(folder))?;
            std::fs::write(copy, text)?;
        }
        Ok(())
    }

    fn has(&self, wanted: &Path) -> bool {
        self.0.iter().any(|(path, _)| path == wanted)
    }
}

/// The built-in rules with those of `commit`.
pub fn rules_in_commit(repo: &Repo, commit: &Oid) -> Result<Rules> {
    // Rules are loaded from a checkout, so they get one that holds nothing but these files.
    let folder = tempfile::tempdir()?;
    RuleFiles::in_commit(repo, commit)?.write_to(folder.path(), repo.home())?;
    rules_in_folder(repo, folder.path()).map_err(|error| {
        let why = format!("{error:#}").replace(&format!("{}/", folder.path().display()), "");
        Failure::error(format!("the scan's rules in commit {} cannot be used: {why}", commit.short()))
            .details(["Correct the file, and commit it on trunk."])
            .into()
    })
}

pub fn built_in_rules(repo: &Repo) -> Result<Rules> {
    rules_in_folder(repo, tempfile::tempdir()?.path())
}

fn rules_in_folder(repo: &Repo, folder: &Path) -> Result<Rules> {
    let mut checkout = Repo::for_hook(&repo.common_dir)?;
    checkout.here = None;
    checkout.main_checkout = Some(folder.to_owned());
    Rules::load(&checkout, None)
}

/// The `extend.path` of a rule file. None also if the file does not parse, which loading it will report.
fn extended_path(text: &str) -> Option<Spanned<PathBuf>> {
    #[derive(Deserialize)]
    struct File {
        extend: Extend,
    }
    #[derive(Deserialize)]
    struct Extend {
        path: Spanned<PathBuf>,
    }
    let file: File = toml::from_str(text).ok()?;
    Some(file.extend.path)
}

/// The text of a file in `commit`. A link that leads out of the tree is followed from the user's checkout.
fn read_through_links(repo: &Repo, commit: &Oid, path: &Path) -> Result<Option<String>> {
    let tree = repo.gix().find_commit(gix::ObjectId::from_hex(commit.as_str().as_bytes())?)?.tree()?;
    let mut path = path.to_owned();
    for _ in 0..LONGEST_CHAIN {
        let Some(entry) = tree.lookup_entry_by_path(&path)? else { return Ok(None) };
        let Some(bytes) = repo.read(commit, &path)? else { return Ok(None) };
        let content = text::from_file(&bytes).into_owned();
        if !entry.mode().is_link() {
            return Ok(Some(content));
        }
        let target = path.with_file_name("").join(content);
        match within_tree(&target) {
            Some(inside) if repo.has_file(commit, &inside)? => path = inside,
            _ => {
                let bytes = std::fs::read(repo.home().join(target)).ok();
                return Ok(bytes.map(|bytes| text::from_file(&bytes).into_owned()));
            }
        }
    }
    Ok(None)
}

/// `path` without `.` and `..`. None if it is absolute, or leads out of the tree.
fn within_tree(path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => plain.push(name),
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            _ => return None,
        }
    }
    Some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rule_files_are_known_by_name() {
        for path in
            [".gitleaks.toml", ".GitLeaks.toml", "ci/gitleaks-base.toml", ".gitleaksignore", private::FILE]
        {
            assert!(is_scan_rule_file(path), "{path}");
        }
        for path in ["Cargo.toml", "docs/gitleaks.md", "gitleaks/settings.toml", ".gitignore"] {
            assert!(!is_scan_rule_file(path), "{path}");
        }
    }
}
