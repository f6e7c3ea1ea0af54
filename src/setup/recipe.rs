//! Finding the command that passes when the project is healthy, and the one that installs what it needs.
//!
//! Only files on trunk count: nothing else exists in a verification checkout.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use crate::repo::{Oid, Repo};
use crate::text;

const CI_SCRIPTS: &str = ".ci/run ci/run ci/run.sh ci/test.sh ci.sh script/cibuild script/ci script/test scripts/ci scripts/ci.sh scripts/test scripts/test.sh scripts/check.sh bin/ci bin/test run-tests.sh run_tests.sh test.sh check.sh";
const DOCUMENTS: [&str; 6] =
    ["AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md", "README.md", "README", "README.rst"];
const TARGETS: [&str; 3] = ["ci", "test", "check"];
const REQUIREMENTS: [&str; 5] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
];

/// A suggested command.
pub struct Found {
    pub command: String,
    /// The file that suggests it.
    pub because: String,
}

fn found(command: impl Into<String>, because: impl Into<String>) -> Option<Found> {
    Some(Found { command: command.into(), because: because.into() })
}

/// The files on trunk, from which the recipe and the setup command are guessed.
pub struct Survey<'a> {
    repo: &'a Repo,
    trunk: Oid,
    files: HashSet<PathBuf>,
    /// The name of the virtualenv's folder in the user's checkout.
    virtualenv: Option<&'static str>,
}

impl<'a> Survey<'a> {
    pub fn of(repo: &'a Repo, trunk: Oid, user_checkout: Option<&Path>) -> Result<Self> {
        let has_virtualenv =
            |name: &&str| user_checkout.is_some_and(|dir| dir.join(name).join("pyvenv.cfg").exists());
        let virtualenv = [".venv", "venv", "env"].into_iter().find(has_virtualenv);
        Ok(Self { repo, files: repo.files(&trunk)?.into_iter().collect(), trunk, virtualenv })
    }

    fn has(&self, name: &str) -> bool {
        self.files.contains(Path::new(name))
    }

    fn first_of<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Option<&'n str> {
        names.into_iter().find(|name| self.has(name))
    }

    fn text(&self, name: &str) -> Result<String> {
        Ok(text::from_file(&self.repo.read(&self.trunk, name)?.unwrap_or_default()).into_owned())
    }

    pub fn recipe(&self) -> Result<Option<Found>> {
        let documents = DOCUMENTS.iter().map(|name| self.text(name)).collect::<Result<String>>()?;
        let scripts = || CI_SCRIPTS.split_whitespace().filter(|script| self.has(script));
        if let Some(script) = scripts().find(|script| documents.contains(script)) {
            return Ok(found(self.script_command(script)?, "a script that the docs name"));
        }
        let by_tool = [
            self.task_runner("make", ["GNUmakefile", "makefile", "Makefile"])?,
            self.task_runner("just", ["justfile", "Justfile", ".justfile"])?,
            self.node_tests()?,
            self.cargo_tests()?,
            self.python_tests()?,
            self.first_of(["go.mod"]).and_then(|file| found("go test ./...", file)),
        ];
        match (by_tool.into_iter().flatten().next(), scripts().next()) {
            (None, Some(script)) => Ok(found(self.script_command(script)?, "by its name")),
            (recipe, _) => Ok(recipe),
        }
    }

    fn script_command(&self, script: &str) -> Result<String> {
        let listing = self.repo.git(["ls-tree", "--full-tree", self.trunk.as_str(), script]).text()?;
        let shell = if self.text(script)?.lines().next().is_some_and(|line| line.contains("bash")) {
            "bash"
        } else {
            "sh"
        };
        Ok(if listing.starts_with("100755") { format!("./{script}") } else { format!("{shell} {script}") })
    }

    fn task_runner(&self, program: &str, names: [&str; 3]) -> Result<Option<Found>> {
        let Some(file) = self.first_of(names) else { return Ok(None) };
        let source = self.text(file)?;
        let rule = Regex::new(r"(?m)^@?([\w-][^:=\n]*):($|[^=])")?;
        let targets: Vec<_> = rule
            .captures_iter(&source)
            .filter_map(|rule| rule.get(1))
            .flat_map(|names| names.as_str().split_whitespace())
            .collect();
        Ok(TARGETS
            .iter()
            .find(|target| targets.contains(target))
            .and_then(|target| found(format!("{program} {target}"), file)))
    }

    fn package(&self) -> Result<Value> {
        Ok(serde_json::from_str(&self.text("package.json")?).unwrap_or_default())
    }

    fn package_manager(&self, package: &Value) -> &'static str {
        let declared = package["packageManager"].as_str().unwrap_or_default();
        let is_used = |(name, lock): &(&str, &str)| declared.starts_with(name) || self.has(lock);
        [("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock")]
            .into_iter()
            .find(is_used)
            .map_or("npm", |(name, _)| name)
    }

    fn node_tests(&self) -> Result<Option<Found>> {
        let package = self.package()?;
        // `npm init` writes a test script that only fails.
        let has_tests =
            package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"));
        Ok(found(format!("{} test", self.package_manager(&package)), "package.json").filter(|_| has_tests))
    }

    fn cargo_tests(&self) -> Result<Option<Found>> {
        let is_workspace = self.text("Cargo.toml")?.lines().any(|line| line.trim() == "[workspace]");
        Ok(self
            .first_of(["Cargo.toml"])
            .and_then(|file| found(if is_workspace { "cargo test --workspace" } else { "cargo test" }, file)))
    }

    fn python_tests(&self) -> Result<Option<Found>> {
        let is_test = |path: &&PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py")
        };
        let mut because = self.first_of(["pytest.ini", "conftest.py"]).map(str::to_owned);
        for manifest in ["pyproject.toml", "setup.cfg", "tox.ini"] {
            because = because.or(self.text(manifest)?.contains("pytest").then(|| manifest.into()));
        }
        let because = because
            .or_else(|| self.files.iter().filter(is_test).min().map(|path| path.display().to_string()));
        let command = match self.virtualenv {
            _ if self.has("uv.lock") => "uv run pytest".into(),
            _ if self.has("poetry.lock") => "poetry run pytest".into(),
            Some(folder) => format!("{folder}/bin/python -m pytest"),
            None => "python3 -m pytest".into(),
        };
        Ok(because.and_then(|because| found(command, because)))
    }

    /// The setup command. It runs for every tree that is verified, so it must be quick when nothing has changed.
    pub fn setup(&self) -> Result<Option<Found>> {
        let parts: Vec<_> = [self.node_setup()?, self.python_setup()].into_iter().flatten().collect();
        let join =
            |part: fn(&Found) -> &str, separator| parts.iter().map(part).collect::<Vec<_>>().join(separator);
        Ok(found(join(|part| &part.command, " && "), join(|part| &part.because, ", "))
            .filter(|_| !parts.is_empty()))
    }

    fn node_setup(&self) -> Result<Option<Found>> {
        let package = self.package()?;
        let has_dependencies =
            ["dependencies", "devDependencies", "workspaces"].iter().any(|key| match &package[key] {
                Value::Object(entries) => !entries.is_empty(),
                other => other.is_array(),
            });
        let command = match self.package_manager(&package) {
            "pnpm" => "CI=true pnpm install --frozen-lockfile",
            "yarn" if self.has(".yarnrc.yml") => "yarn install --immutable",
            "yarn" => "yarn install --frozen-lockfile",
            _ => "npm install --no-save --no-audit --no-fund --prefer-offline",
        };
        Ok(found(command, "package.json").filter(|_| has_dependencies))
    }

    /// A virtualenv is never copied, so each worktree builds its own.
    fn python_setup(&self) -> Option<Found> {
        if self.has("poetry.lock") {
            return found("poetry install", "poetry.lock");
        }
        let folder = self.virtualenv.filter(|_| !self.has("uv.lock"))?;
        let project = self.first_of(["pyproject.toml", "setup.py"]).map(|_| " -e .".to_owned());
        let requirements =
            REQUIREMENTS.iter().filter(|file| self.has(file)).map(|file| format!(" -r {file}"));
        let packages: String = project.into_iter().chain(requirements).collect();
        found(
            format!(
                "(test -d {folder} || python3 -m venv {folder}) && {folder}/bin/pip install -q pytest{packages}"
            ),
            folder,
        )
    }
}
