//! Finding changes to the yardstick itself: existing tests, and what the recipe runs.

use std::path::PathBuf;

use anyhow::{Context, Result};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde_json::Value;

use crate::error::Failure;
use crate::ledger::Candidate;
use crate::repo::{Edit, FileChange, Key, Repo, Settings};
use crate::ticket::Criterion;

/// Each language's conventions, in gitignore syntax.
const TEST_PATHS: &str = "test/ tests/ Tests/ __tests__/ spec/ testdata/ fixtures/ __snapshots__/ e2e/ *.snap *.bats
    test.* tests.* test_* test-* *_test.* *_tests.* *-test.* *.test.* *.spec.* *_spec.* *Test.* *Tests.* *tests.sh
    check.sh check_*.sh check-*.sh checks/ verify.sh";
/// Files that steer a test run by being there, so that adding one counts too.
const RUNNER_FILES: &str = "Makefile makefile GNUmakefile *.mk justfile Justfile .justfile .ci/ ci.sh
    conftest.py pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py sitecustomize.py /pytest.py /unittest.py
    jest.config.* vitest.config.* .mocharc* karma.conf.* .npmrc .rspec phpunit.xml* **/.cargo/config* nextest.toml";
/// The parts of a manifest that steer a test run, as JSON pointers.
const MANIFESTS: [(&str, &str); 3] = [
    ("package.json", "/scripts /jest /mocha /ava /vitest /workspaces"),
    ("pyproject.toml", "/tool/pytest /tool/tox"),
    (
        "Cargo.toml",
        "/test /package/autotests /lib/test /lib/doctest /lib/harness /workspace/members /workspace/default-members /workspace/exclude",
    ),
];
const INTERPRETERS: [&str; 10] =
    ["sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl", "source", "."];

/// One sentence for each such change between trunk and the merge.
pub fn find(
    repo: &Repo,
    settings: &Settings,
    candidate: &Candidate,
    criteria: &[Criterion],
) -> Result<Vec<String>> {
    let tests = match &settings.test_paths[..] {
        [] => globs(TEST_PATHS.split_whitespace())?,
        own => globs(own.iter().map(String::as_str)).context(
            Failure::error(format!("{} has a bad glob", Key::TestPath))
                .with(Key::TestPath.hint("for example", "tests/**")),
        )?,
    };
    let runner_files = globs(RUNNER_FILES.split_whitespace())?;
    let scripts = scripts_run_by(settings.recipe()?);
    let checks = criteria.iter().filter_map(|criterion| criterion.check.as_deref());
    let check_scripts: Vec<_> = checks.flat_map(scripts_run_by).collect();
    let mut found = Vec::new();
    for FileChange { path, edit } in repo.changes(&candidate.trunk, &candidate.merge)? {
        let matches = |globs: &Gitignore| globs.matched_path_or_any_parents(&path, false).is_ignore();
        let differs_in = |part: &dyn Fn(&str) -> Value| -> Result<bool> {
            let read = |commit| {
                Ok::<_, anyhow::Error>(part(&String::from_utf8_lossy(
                    &repo.read(commit, &path)?.unwrap_or_default(),
                )))
            };
            let before = read(&candidate.trunk)?;
            Ok(!before.is_null() && before != read(&candidate.merge)?)
        };
        let name = path.file_name().unwrap_or_default();
        let manifest = MANIFESTS.iter().find(|(manifest, _)| name == *manifest);
        let verb = match edit {
            Edit::Added => "added",
            Edit::Changed => "changed",
            Edit::Removed => "removed",
        };
        let shown = path.display();
        if edit != Edit::Added && (matches(&tests) || check_scripts.contains(&path)) {
            found.push(format!("it {verb} the existing test {shown}"));
        } else if matches(&runner_files) || scripts.contains(&path) {
            found.push(format!("it {verb} {shown}, which steers the test run"));
        } else if edit == Edit::Added {
            continue;
        } else if path.extension().is_some_and(|extension| extension == "rs") && differs_in(&inline_tests)? {
            found.push(format!("it {verb} the tests in {shown}"));
        } else if name == "setup.cfg" && differs_in(&pytest_section)? {
            found.push(format!("it {verb} the test settings in {shown}"));
        } else if let Some((_, pointers)) = manifest
            && differs_in(&|source| manifest_parts(source, pointers))?
        {
            found.push(format!("it {verb} the test settings in {shown}"));
        }
    }
    Ok(found)
}

fn globs<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    for pattern in patterns {
        builder.add_line(None, pattern)?;
    }
    Ok(builder.build()?)
}

/// The files whose exit code decides a shell command. One whose output is piped on or captured is
/// what is being tested, not the test.
fn scripts_run_by(command: &str) -> Vec<PathBuf> {
    let script = |simple_command: &str| {
        let words = shell_words::split(simple_command).ok()?;
        let mut words = words
            .iter()
            .skip_while(|word| word.contains('=') || ["env", "exec", "!"].contains(&word.as_str()));
        let program = words.next()?;
        let is_interpreter = INTERPRETERS.contains(&program.rsplit('/').next()?);
        let only_parses = |word: &&String| ["-n", "-c", "--check"].contains(&word.as_str());
        let script = if is_interpreter {
            words.find(|word| !word.starts_with('-') || only_parses(word))?
        } else {
            program
        };
        Some(script.trim_start_matches("./").into())
    };
    let command = command.replace("||", ";").replace(">&", ">").replace("$(", "$<");
    let pipelines = command.split([';', '&', '\n', '(', ')']);
    pipelines.filter_map(|pipeline| script(pipeline.rsplit('|').next()?)).collect()
}

/// A Rust file's test items: each from its attribute to the closing line at the same depth.
fn inline_tests(source: &str) -> Value {
    let mut items = Vec::new();
    let mut lines = source.lines();
    let mut attributes = Vec::new();
    while let Some(line) = lines.next() {
        let code = line.trim();
        if !code.starts_with("#[") {
            attributes.clear();
            continue;
        }
        attributes.push(line);
        if code.split(|c: char| !c.is_alphanumeric()).any(|word| word == "test") {
            let depth = line.len() - line.trim_start().len();
            let closes = |line: &str| {
                line.len() - line.trim_start().len() <= depth && line.trim_end().ends_with(['}', ';'])
            };
            items.append(&mut attributes);
            if !closes(line) {
                for line in lines.by_ref() {
                    items.push(line);
                    if closes(line) {
                        break;
                    }
                }
            }
        }
    }
    if items.is_empty() { Value::Null } else { items.into() }
}

fn pytest_section(source: &str) -> Value {
    source.split("\n[").filter(|section| section.contains("tool:pytest]")).collect()
}

fn manifest_parts(source: &str, pointers: &str) -> Value {
    let manifest: Value =
        serde_json::from_str(source).or_else(|_| toml::from_str(source)).unwrap_or_default();
    pointers.split_whitespace().map(|pointer| manifest.pointer(pointer).cloned()).collect()
}
