//! The code without the change: trunk, plus only the ticket's test code and what that needs.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::embedded::{Embedded, Part, rust};
use super::layout::Kind;
use super::verifier::Change;
use crate::repo::{Edit, FileChange, Oid, Overlay, Repo};

/// A changed file that may be partly about tests.
struct MixedFile<'a> {
    path: &'a Path,
    format: Embedded,
    old: String,
    new: String,
    /// `old` with the test code of `new`. None if that is the same in both.
    with_new_tests: Option<String>,
}

impl MixedFile<'_> {
    /// The folder of the crate, if this is the manifest of one that the ticket adds to a workspace.
    fn new_crate(&self) -> Option<&Path> {
        let is_new_manifest = self.path.ends_with("Cargo.toml") && self.old.is_empty();
        self.path.parent().filter(|folder| is_new_manifest && *folder != "")
    }
}

pub struct BeforeTrees {
    pub with_tests: Oid,
    /// Trunk with only what the new tests depend on.
    pub without_tests: Oid,
}

/// `scripts` are what the checks run. A new one is test code wherever it lies.
pub fn before_trees(repo: &Repo, change: &Change, scripts: &[PathBuf]) -> Result<BeforeTrees> {
    let mut tests = Vec::new();
    let mut mixed = Vec::new();
    for FileChange { path, edit } in &change.files {
        if change.layout.kind(path) == Kind::Test || *edit == Edit::Added && scripts.contains(path) {
            tests.push(path);
        } else if let Some(format) = Embedded::of(path).filter(|_| *edit != Edit::Removed) {
            let (old, new) = (repo.read_text(change.from, path)?, repo.read_text(change.to, path)?);
            let with_new_tests = format.graft(Part::TestCode, &old, &new);
            mixed.push(MixedFile { path, format, old, new, with_new_tests });
        }
    }
    let (sources, mut manifests): (Vec<_>, Vec<_>) =
        mixed.into_iter().partition(|file| file.format == Embedded::Rust);
    // The tests of a new crate run only with its whole manifest.
    for manifest in &mut manifests {
        if let Some(folder) = manifest.new_crate() {
            let has_tests = tests.iter().any(|test| test.starts_with(folder))
                || sources.iter().any(|file| file.with_new_tests.is_some() && file.path.starts_with(folder));
            manifest.with_new_tests = has_tests.then(|| manifest.new.clone());
        }
    }

    let mut without_tests = Overlay::on(repo, change.from)?;
    add_test_dependencies(&mut without_tests, &manifests, change.to)?;
    let mut with_tests = Overlay::on(repo, change.from)?;
    for path in tests {
        with_tests.take(change.to, path)?;
    }
    add_rust_tests(&mut with_tests, &sources)?;
    add_test_dependencies(&mut with_tests, &manifests, change.to)?;
    Ok(BeforeTrees { with_tests: with_tests.tree()?, without_tests: without_tests.tree()? })
}

fn add_rust_tests(overlay: &mut Overlay, sources: &[MixedFile]) -> Result<()> {
    // The tests of a new module run only if its parent declares it.
    let new_modules = sources.iter().filter(|file| file.with_new_tests.is_some() && file.old.is_empty());
    let new_modules: Vec<_> = new_modules.filter_map(|file| module_name(file.path)).collect();
    for file in sources {
        let mut source = file.with_new_tests.clone();
        if !new_modules.is_empty() {
            let known = rust::declared_modules(&file.old);
            for name in rust::declared_modules(&file.new) {
                if new_modules.contains(&name) && !known.contains(&name) {
                    *source.get_or_insert_with(|| file.old.clone()) +=
                        &format!("\n#[cfg(test)]\nmod {name};\n");
                }
            }
        }
        if let Some(source) = source {
            overlay.write(file.path, &source)?;
        }
    }
    Ok(())
}

fn module_name(file: &Path) -> Option<String> {
    let named = if file.ends_with("mod.rs") { file.parent()? } else { file };
    Some(named.file_stem()?.to_str()?.to_owned())
}

/// New test dependencies need the lockfile of `merge`, and a strict install wants every manifest to agree with that.
/// So the dependencies that the ticket adds for its source come along. The old code does not use them.
fn add_test_dependencies(overlay: &mut Overlay, manifests: &[MixedFile], merge: &Oid) -> Result<()> {
    let is_left_out = |file: &MixedFile| file.old.is_empty() && file.with_new_tests.is_none();
    // An added dependency may be the very package that is left out.
    let can_add_dependencies = !manifests.iter().any(is_left_out);
    for file in manifests.iter().filter(|file| !is_left_out(file)) {
        if !manifests.iter().any(|other| other.format == file.format && other.with_new_tests.is_some()) {
            continue;
        }
        let manifest = file.with_new_tests.as_ref().unwrap_or(&file.old);
        let with_added = file.format.graft(Part::AddedDependencies, manifest, &file.new);
        overlay.write(file.path, with_added.as_ref().filter(|_| can_add_dependencies).unwrap_or(manifest))?;
        // A workspace has its lockfile at the top.
        for folder in file.path.ancestors().skip(1) {
            for name in file.format.lock_files() {
                overlay.take(merge, &folder.join(name))?;
            }
        }
    }
    Ok(())
}
