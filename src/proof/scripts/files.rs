//! Finding the files of a commit that a word in a script may name.

use std::cell::OnceCell;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use gix::glob::wildmatch;
use regex::Regex;

use crate::repo::{Oid, Repo};
use crate::shell::Variable;
use crate::text::pattern;

/// How many times variables are replaced in one word, which ends `A=$A/x`.
const MAX_SUBSTITUTIONS: usize = 64;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$([A-Za-z0-9_]+)|\$\{([A-Za-z0-9_]+)\}"));
static RUN_OF_VARIABLES: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?:{})+", VARIABLE.as_str())));
static DEFAULT_VALUE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{[A-Za-z0-9_]+:?[-=]([^{}]*)\}"));

/// The files of one commit.
pub trait Tree {
    fn has(&self, file: &Path) -> Result<bool>;
    /// Empty if there is no such file.
    fn text(&self, file: &Path) -> Result<String>;
    fn all(&self) -> Result<&[PathBuf]>;
}

pub struct CommitTree<'a> {
    repo: &'a Repo,
    commit: &'a Oid,
    /// Listed on first use: most commands name their files exactly.
    listing: OnceCell<Vec<PathBuf>>,
}

impl<'a> CommitTree<'a> {
    pub fn new(repo: &'a Repo, commit: &'a Oid) -> Self {
        Self { repo, commit, listing: OnceCell::new() }
    }
}

impl Tree for CommitTree<'_> {
    fn has(&self, file: &Path) -> Result<bool> {
        self.repo.has_file(self.commit, file)
    }

    fn text(&self, file: &Path) -> Result<String> {
        self.repo.read_text(self.commit, file)
    }

    fn all(&self) -> Result<&[PathBuf]> {
        if let Some(listing) = self.listing.get() {
            return Ok(listing);
        }
        let listing = self.repo.files(self.commit)?;
        Ok(self.listing.get_or_init(|| listing))
    }
}

/// `path` without `.` and `..`. None if it is absolute or leads out of the project.
pub fn normalize(path: &Path) -> Option<PathBuf> {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::Normal(name) => normal.push(name),
            Component::ParentDir if normal.pop() => {}
            _ => return None,
        }
    }
    Some(normal)
}

/// What `word` may become, with each value that the script gives its variables. Unknown variables stay.
pub fn expand(word: &str, variables: &[Variable]) -> Vec<String> {
    let mut expanded = Vec::new();
    let mut pending = vec![DEFAULT_VALUE.replace_all(word, "$1").into_owned()];
    let mut substitutions = 0;
    while let Some(word) = pending.pop() {
        let mut known = None;
        for found in VARIABLE.captures_iter(&word) {
            let (written, [name]) = found.extract();
            if variables.iter().any(|variable| variable.name == name) {
                known = Some((written, name));
                break;
            }
        }
        let Some((written, name)) = known.filter(|_| substitutions < MAX_SUBSTITUTIONS) else {
            expanded.push(word);
            continue;
        };
        substitutions += 1;
        for variable in variables.iter().filter(|variable| variable.name == name) {
            pending.push(word.replacen(written, &DEFAULT_VALUE.replace_all(&variable.value, "$1"), 1));
        }
    }
    expanded
}

/// The files that `path` may name. `script_folder` holds the script in which it is written.
///
/// A leading part that only the running shell knows, such as `$(dirname "$0")` or `$ROOT`, is taken for the
/// script's folder, else for the top of the project, else for any folder that has such a file.
pub fn matching(tree: &dyn Tree, path: &Path, script_folder: &Path) -> Result<Vec<PathBuf>> {
    let written = path.to_string_lossy();
    let (folders, name) = written.rsplit_once('/').unwrap_or(("", &written));
    let is_unknown = |part: &str| part.contains(['$', '`', ')', '}']);
    let has_known_name = !is_unknown(name);
    let name = RUN_OF_VARIABLES.replace_all(name, "*");
    let folders: Vec<_> = folders.split('/').collect();
    let last_unknown = folders.iter().rposition(|folder| is_unknown(folder));
    let known: PathBuf = folders[last_unknown.map_or(0, |index| index + 1)..].iter().collect();
    // A bare `$1` could be any file at all.
    let says_nothing = !has_known_name && name == "*" && known.as_os_str().is_empty();
    if says_nothing || ["", ".", ".."].contains(&&*name) || path.is_absolute() && last_unknown.is_none() {
        return Ok(Vec::new());
    }

    let rest = known.join(&*name);
    if last_unknown.is_none() {
        return glob(tree, &rest);
    }
    for start in [script_folder, Path::new("")] {
        let files = glob(tree, &start.join(&rest))?;
        if !files.is_empty() {
            return Ok(files);
        }
    }
    let names = rest.components().filter(|part| matches!(part, Component::Normal(_)));
    glob(tree, &Path::new("**").join(names.collect::<PathBuf>()))
}

fn glob(tree: &dyn Tree, pattern: &Path) -> Result<Vec<PathBuf>> {
    let Some(pattern) = normalize(pattern).filter(|path| path.file_name().is_some()) else {
        return Ok(Vec::new());
    };
    if tree.has(&pattern)? {
        return Ok(vec![pattern]);
    }
    if !is_wildcard(&pattern) {
        return Ok(Vec::new());
    }
    let pattern = pattern.as_os_str().as_bytes();
    let matches = |file: &&PathBuf| {
        wildmatch(pattern.into(), file.as_os_str().as_bytes().into(), wildmatch::Mode::NO_MATCH_SLASH_LITERAL)
    };
    Ok(tree.all()?.iter().filter(matches).cloned().collect())
}

pub fn is_wildcard(path: &Path) -> bool {
    let path = path.to_string_lossy();
    path.contains(['*', '?']) || path.contains('[') && path.contains(']')
}

/// The nearest file with one of these names, in `folder` or above it.
pub fn nearest(tree: &dyn Tree, folder: &Path, names: &[&str], script_folder: &Path) -> Result<Vec<PathBuf>> {
    for folder in folder.ancestors() {
        for name in names {
            let files = matching(tree, &folder.join(name), script_folder)?;
            if !files.is_empty() {
                return Ok(files);
            }
        }
    }
    Ok(Vec::new())
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}
