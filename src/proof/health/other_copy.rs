//! Finding out whether the recipe tests this tree, or a copy that is installed or running somewhere else.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::exec::{Reads, is_manifest};
use crate::proof::canary;
use crate::proof::layout::{Kind, Layout};
use crate::proof::result::{CommandResult, limits_for_broken_code};
use crate::proof::session::{Opened, Session};
use crate::proof::verifier::Verifier;
use crate::repo::Oid;

const IMPORT_WORDS: [&str; 7] = ["import", "from", "require", "require_relative", "use", "source", "."];
/// Enough to find what a suite imports.
const MOST_TESTS_READ: usize = 100;

/// The source files that the tests import, if the recipe opened none of them and passes with them all broken.
/// `reads` and `passed` are those of the recipe on `trunk`. A compiler reads its own tree, so only scripts count.
pub fn untested_imports(
    verifier: Verifier,
    trunk: &Oid,
    layout: &Layout,
    files: &[PathBuf],
    reads: Option<&Reads>,
    passed: &CommandResult,
) -> Result<Vec<PathBuf>> {
    let host = verifier.host();
    let scripts = files.iter().filter(|path| canary::is_script(path) && !is_manifest(path));
    let (tests, sources): (Vec<_>, Vec<_>) = scripts.partition(|path| layout.kind(path) == Kind::Test);
    let has_run = |test: &&&PathBuf| match reads {
        Some(reads) => reads.files.contains(**test),
        None => passed.ran.tests.is_some_and(|counts| counts.passed > 0),
    };
    let dir = verifier.checkout()?.dir();
    let mut imports = BTreeSet::new();
    for test in tests.iter().filter(has_run).take(MOST_TESTS_READ) {
        let Ok(bytes) = std::fs::read(dir.join(test)) else { continue };
        let names = imported_names(&String::from_utf8_lossy(&bytes));
        imports.extend(names.into_iter().map(|name| (test.extension(), name)));
    }
    let is_imported = |path: &&PathBuf| {
        layout.kind(path) == Kind::Other
            && module_name(path).is_some_and(|name| imports.contains(&(path.extension(), name)))
    };
    let imported: Vec<_> = sources.into_iter().filter(is_imported).cloned().collect();
    if imported.is_empty()
        || reads.is_some_and(|reads| imported.iter().any(|path| reads.files.contains(path)))
    {
        return Ok(Vec::new());
    }

    let tree = canary::with_files_broken(host.repo, trunk, &imported)?;
    let Opened::Ready(mut session) = Session::open_variant(verifier, &tree, trunk)? else {
        return Ok(Vec::new());
    };
    session.limits = limits_for_broken_code(std::slice::from_ref(passed), host.settings);
    let broken = session.run(&passed.task.labelled("with the source broken on purpose"))?;
    Ok(if broken.passed() { imported } else { Vec::new() })
}

/// Every word on the lines of `source` that load other code.
fn imported_names(source: &str) -> Vec<String> {
    let mut names = Vec::new();
    for statement in source.split(['\n', ';']) {
        let first_word = statement.split_whitespace().next().unwrap_or_default();
        if IMPORT_WORDS.contains(&first_word)
            || statement.contains("require(")
            || statement.contains("} from ")
        {
            let words = statement.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
            names.extend(words.filter(|word| !word.is_empty()).map(str::to_owned));
        }
    }
    names
}

fn module_name(path: &Path) -> Option<String> {
    let stem = path.file_stem()?;
    let name = if stem == "__init__" || stem == "index" { path.parent()?.file_name()? } else { stem };
    Some(name.to_str()?.to_owned())
}
