//! Whether a change can alter what the product does. One that cannot needs a reviewer's word, not a proof.

use anyhow::Result;

use super::embedded::{Embedded, Part};
use super::layout::Kind;
use super::result::{CommandResult, limits_for_broken_code};
use super::session::{Opened, Session};
use super::trial::{Reach, TrunkTests, TrunkTestsOutcome};
use super::verifier::{Change, Verifier};
use super::{after, canary, prose};
use crate::repo::{Edit, FileChange};

/// With a runner that gives no counts, each new test file costs one run of the recipe.
const MOST_FILES_TRIED: usize = 5;

/// `recipe` is the recipe's result on the merge.
pub fn of(
    verifier: Verifier,
    change: &Change,
    recipe: &CommandResult,
    old_tests: &TrunkTests,
) -> Result<Reach> {
    let Some(test_files) = added_tests(verifier, change)? else { return Ok(Reach::Code) };
    if test_files.is_empty() {
        return Ok(Reach::Prose);
    }
    let old_tests_pass = matches!(old_tests.outcome, TrunkTestsOutcome::Pass);
    Ok(if old_tests_pass && new_tests_ran(verifier, change, recipe, &test_files)? {
        Reach::AddedTests
    } else {
        Reach::Code
    })
}

/// What it will be if the recipe runs the new tests, and the old ones still pass.
pub fn at_best(verifier: Verifier, change: &Change) -> Result<Reach> {
    Ok(match added_tests(verifier, change)? {
        None => Reach::Code,
        Some(files) if files.is_empty() => Reach::Prose,
        Some(_) => Reach::AddedTests,
    })
}

/// The files that only gain test code. None unless all the others are prose.
fn added_tests<'c>(verifier: Verifier, change: &'c Change) -> Result<Option<Vec<&'c FileChange>>> {
    let mut test_files = Vec::new();
    for file in &change.files {
        if only_adds_test_code(verifier, change, file)? {
            test_files.push(file);
        } else if change.layout.kind(&file.path) != Kind::Other
            || !prose::is_prose(verifier.host().repo, change.to, &file.path)?
        {
            return Ok(None);
        }
    }
    Ok(Some(test_files))
}

fn only_adds_test_code(
    verifier: Verifier,
    change: &Change,
    FileChange { path, edit }: &FileChange,
) -> Result<bool> {
    let repo = verifier.host().repo;
    let is_test_file = change.layout.kind(path) == Kind::Test;
    if *edit == Edit::Removed || !is_test_file && Embedded::of(path) != Some(Embedded::Rust) {
        return Ok(false);
    }
    let (old, new) = (repo.read_text(change.from, path)?, repo.read_text(change.to, path)?);
    if is_test_file {
        return Ok(keeps_every_word(&old, &new));
    }
    // The old code with the new tests must be all that the new file holds.
    let grafted = Embedded::Rust.graft(Part::TestCode, &old, &new);
    Ok(keeps_every_word(&old, &new)
        && grafted.is_some_and(|grafted| sorted_words(&grafted) == sorted_words(&new)))
}

/// Words and single marks, so that a longer list of imports is still an addition.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_mark = |c: char| !c.is_alphanumeric() && c != '_';
    let pieces = text.split_inclusive(is_mark).flat_map(move |piece| {
        let (word, mark) = piece.split_at(piece.trim_end_matches(is_mark).len());
        [word, mark.trim()]
    });
    pieces.filter(|word| !word.is_empty())
}

fn sorted_words(text: &str) -> Vec<&str> {
    let mut sorted: Vec<_> = words(text).collect();
    sorted.sort_unstable();
    sorted
}

fn keeps_every_word(old: &str, new: &str) -> bool {
    let mut rest = words(new);
    words(old).all(|word| rest.any(|other| other == word))
}

/// By the runner's counts, or else because the recipe fails when each new file is broken.
fn new_tests_ran(
    verifier: Verifier,
    change: &Change,
    recipe: &CommandResult,
    files: &[&FileChange],
) -> Result<bool> {
    let host = verifier.host();
    if let Some(now) = recipe.ran.tests {
        let on_trunk = after::run_on_trunk(verifier, change.from, &[])?.results.remove(0);
        let earlier = on_trunk.ran.tests.unwrap_or_default();
        return Ok(now.passed > earlier.passed + earlier.failed && now.skipped <= earlier.skipped);
    }
    if recipe.ran.ran_no_tests || files.len() > MOST_FILES_TRIED {
        return Ok(false);
    }
    for file in files {
        let tree = canary::with_files_broken(host.repo, change.to, std::slice::from_ref(&file.path))?;
        let Opened::Ready(mut session) = Session::open_variant(verifier, &tree, change.to)? else {
            return Ok(false);
        };
        session.limits = limits_for_broken_code(std::slice::from_ref(recipe), host.settings);
        if session.run(&recipe.task.labelled("with a new test broken on purpose"))?.passed() {
            return Ok(false);
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::keeps_every_word;

    #[test]
    fn an_addition_is_told_from_an_edit() {
        let old = "import { add } from './calc'\nexpect(add(2, 3)).toBe(5)\n";
        assert!(keeps_every_word(
            old,
            &(old.replace("{ add }", "{\n  add,\n  mul\n}") + "expect(mul(2, 3)).toBe(6)\n")
        ));
        assert!(!keeps_every_word(old, &old.replace("toBe(5)", "toBeDefined()")));
        assert!(!keeps_every_word(old, &old.replace('5', "55")));
    }
}
