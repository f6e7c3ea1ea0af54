//! The experiment for a check that did not fail before: it must fail once the changed source is broken.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::cache::Purpose;
use super::embedded::Embedded;
use super::layout::Kind;
use super::result::{CommandResult, limits_for_broken_code};
use super::session::{Opened, Session};
use super::trial::{Canary, TriedCriterion};
use super::verifier::{Change, Verifier};
use crate::exec::is_lock_file;
use crate::repo::{Edit, FileChange, Oid, Overlay, Repo};
use crate::text;

/// For scripting languages: a valid statement that ends the program. A linter or a syntax check lets it pass.
const FAILING_STATEMENTS: [(&[&str], &str); 5] = [
    (&["sh", "bash", "zsh"], "exit 97"),
    (&["py"], "raise RuntimeError(\"broken on purpose by git tf\")"),
    (
        &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"],
        "throw new Error(\"broken on purpose by git tf\");",
    ),
    (&["rb"], "raise 'broken on purpose by git tf'"),
    (&["pl", "pm"], "die 'broken on purpose by git tf';"),
];
/// For any other file. No language parses it.
const NONSENSE: &str = ")]} broken on purpose by git tf\n";

/// Fills in `canary` for each criterion that needs one. `own_files` are those that the ticket changed.
pub fn run(
    verifier: Verifier,
    change: &Change,
    own_files: &[FileChange],
    passes: &[CommandResult],
    criteria: &mut [TriedCriterion],
) -> Result<()> {
    if !criteria.iter().any(TriedCriterion::needs_canary) {
        return Ok(());
    }
    let host = verifier.host();
    let tree = with_files_broken(host.repo, change.to, &files_to_break(host.repo, change, own_files)?)?;
    let cache = verifier.cache(&tree, Purpose::Canary);
    let mut to_run = Vec::new();
    for tried in criteria.iter_mut().filter(|tried| tried.needs_canary()) {
        let Some(after) = tried.after.clone() else { continue };
        if tried.before.as_ref().is_some_and(|before| before.needs_recipe) {
            // It would fail for want of what the recipe builds, whatever it tests.
            tried.canary = Some(Canary::Inconclusive);
        } else if let Some(known) = cache.get(&after.task.command)? {
            tried.canary = Some(known);
        } else {
            to_run.push((tried, after));
        }
    }
    if to_run.is_empty() {
        return Ok(());
    }

    let Opened::Ready(mut session) = Session::open_variant(verifier, &tree, change.to)? else {
        for (tried, _) in to_run {
            tried.canary = Some(Canary::Inconclusive);
        }
        return Ok(());
    };
    session.limits = limits_for_broken_code(passes, host.settings);
    for (tried, after) in to_run {
        let broken = session.run(&after.task.labelled("with the changed files broken on purpose"))?;
        let canary = read(&after, &broken);
        if canary == Canary::CheckFails {
            let label = text::capitalized(&broken.task.label);
            host.reporter.done(format!("{label} fails, so this tree is what gets tested"));
        }
        cache.set(&after.task.command, &canary)?;
        tried.canary = Some(canary);
    }
    Ok(())
}

fn read(sound: &CommandResult, broken: &CommandResult) -> Canary {
    // The check's own tests would have said so; something that runs before or after them failed.
    let tests_did_not_fail = sound.signs.passed_tests
        && !broken.signs.failed_tests
        && !broken.signs.failed_to_build
        && !broken.output.iter().any(|line| line.contains("broken on purpose by git tf"));
    if broken.passed() {
        Canary::CheckPasses
    } else if broken.signs.is_not_set_up || tests_did_not_fail {
        Canary::Inconclusive
    } else {
        Canary::CheckFails
    }
}

/// The tree of `commit` with each of `files` made to fail as soon as it is loaded.
pub fn with_files_broken(repo: &Repo, commit: &Oid, files: &[PathBuf]) -> Result<Oid> {
    let mut overlay = Overlay::on(repo, commit)?;
    for path in files {
        overlay.write(path, &broken(path, &repo.read_text(commit, path)?))?;
    }
    overlay.tree()
}

pub fn is_script(path: &Path) -> bool {
    failing_statement(path).is_some()
}

fn failing_statement(path: &Path) -> Option<&'static str> {
    let extension = path.extension()?;
    let known =
        FAILING_STATEMENTS.iter().find(|(extensions, _)| extensions.iter().any(|end| extension == *end));
    known.map(|(_, statement)| *statement)
}

fn broken(path: &Path, source: &str) -> String {
    let Some(statement) = failing_statement(path) else { return NONSENSE.into() };
    match source.split_once('\n') {
        Some((shebang, rest)) if shebang.starts_with("#!") => format!("{shebang}\n{statement}\n{rest}"),
        _ => format!("{statement}\n{source}"),
    }
}

/// The source among `own_files`. A broken test or manifest fails whichever code is tested, so those
/// are taken only if the ticket changed no source.
fn files_to_break(repo: &Repo, change: &Change, own_files: &[FileChange]) -> Result<Vec<PathBuf>> {
    let mut present = Vec::new();
    let mut removed_extensions = Vec::new();
    for FileChange { path, edit } in own_files {
        if *edit == Edit::Removed {
            removed_extensions.push(path.extension());
        } else if repo.has_file(change.to, path)? {
            present.push(path.clone());
        }
    }
    if present.is_empty() {
        // Nothing is left of a pure removal, so its kind of file stands in.
        present = repo.files(change.to)?;
        present.retain(|path| removed_extensions.contains(&path.extension()));
    }
    let is_source = |path: &PathBuf| {
        change.layout.kind(path) == Kind::Other
            && !is_lock_file(path)
            && !matches!(Embedded::of(path), Some(Embedded::Manifest(_)))
    };
    let is_prose = |path: &PathBuf| path.extension().is_some_and(|end| end == "md" || end == "rst");
    if present.iter().any(|path| is_source(path) && !is_prose(path)) {
        present.retain(is_source);
    }
    Ok(present)
}
