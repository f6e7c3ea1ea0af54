//! Which of a project's files are its tests, and which steer how they are run.

use std::path::Path;

use anyhow::{Context, Result};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::embedded::Embedded;
use crate::error::Failure;
use crate::repo::{Key, Oid, Repo, Settings};

/// Each language's conventions, in gitignore syntax.
const TEST_PATHS: &str = "test/ tests/ Tests/ __tests__/ __mocks__/ /spec/ testdata/ /fixtures/ __snapshots__/ /e2e/ *.snap
    *.bats test.* tests.* test_* test-* *_test.* *_tests.* *-test.* *.test.* *.spec.* *_spec.* *Test.* *Tests.*
    check.sh check_*.sh check-*.sh /checks/ verify.sh conftest.py requirements-dev.txt requirements-test.txt";
/// Files that steer a test run by being there, so that adding one counts too.
const RUNNER_FILES: &str = "Makefile makefile GNUmakefile *.mk justfile Justfile .justfile .ci/ /ci/ ci.sh
    *tests.sh run-tests* run_tests* runtests* pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py sitecustomize.py
    /pytest.py /unittest.py jest.config.* vitest.config.* .mocharc* karma.conf.* .npmrc .rspec phpunit.xml*
    **/.cargo/config* nextest.toml";
const LINT_SETTINGS: &str = ".eslintrc* .eslintignore eslint.config.* .prettierrc* .prettierignore biome.json* .editorconfig
    clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml ruff.toml .ruff.toml .flake8 .pylintrc mypy.ini .golangci.*
    .rubocop.yml .shellcheckrc";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Test,
    Runner,
    LintSettings,
    /// Source, a manifest or anything else. Part of it may be about tests.
    Other,
}

pub struct Layout([(Kind, Gitignore); 3]);

impl Layout {
    pub fn of(settings: &Settings) -> Result<Self> {
        let tests = match &settings.test_paths[..] {
            [] => globs(TEST_PATHS.split_whitespace())?,
            own => globs(own.iter().map(String::as_str).chain(["conftest.py"])).context(
                Failure::error(format!("{} has a bad glob", Key::TestPath))
                    .with(Key::TestPath.hint("for example", "tests/**")),
            )?,
        };
        Ok(Self([
            (Kind::LintSettings, globs(LINT_SETTINGS.split_whitespace())?),
            (Kind::Test, tests),
            (Kind::Runner, globs(RUNNER_FILES.split_whitespace())?),
        ]))
    }

    pub fn kind(&self, path: &Path) -> Kind {
        let found =
            self.0.iter().find(|(_, globs)| globs.matched_path_or_any_parents(path, false).is_ignore());
        found.map_or(Kind::Other, |(kind, _)| *kind)
    }

    /// Those of a spec's `surfaces`, which are paths or module names, that have no test in `tree`.
    pub fn untested(&self, repo: &Repo, tree: &Oid, surfaces: &[String]) -> Result<Vec<String>> {
        let files = repo.files(tree)?;
        let mut untested = Vec::new();
        'surfaces: for surface in surfaces {
            let path = Path::new(surface.rsplit("::").next().unwrap_or(surface));
            let is_entry_point = path
                .file_stem()
                .is_some_and(|stem| ["mod", "index", "__init__"].iter().any(|name| stem == *name));
            let named = path.parent().filter(|_| is_entry_point).unwrap_or(path);
            let name = words(&named.file_stem().unwrap_or_default().to_string_lossy());
            for file in files.iter().filter(|file| words(&file.to_string_lossy()).contains(&name)) {
                let has_inline_tests =
                    || repo.read_text(tree, file).map(|source| Embedded::Rust.has_tests(&source));
                if self.kind(file) == Kind::Test
                    || Embedded::of(file) == Some(Embedded::Rust) && has_inline_tests()?
                {
                    continue 'surfaces;
                }
            }
            untested.push(surface.clone());
        }
        Ok(untested)
    }
}

/// `RainGauge.rs` as ` rain gauge rs `, so that `rain` is not found in `training`.
fn words(name: &str) -> String {
    let mut words = String::from(" ");
    for (before, c) in [' '].into_iter().chain(name.chars()).zip(name.chars()) {
        if (!c.is_alphanumeric() || c.is_uppercase() && before.is_lowercase()) && !words.ends_with(' ') {
            words.push(' ');
        }
        words.extend(c.to_lowercase().filter(|c| c.is_alphanumeric()));
    }
    format!("{} ", words.trim_end())
}

fn globs<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    for pattern in patterns {
        builder.add_line(None, pattern)?;
    }
    Ok(builder.build()?)
}
