//! A project with a `package.json`: npm, pnpm, yarn or bun.

use anyhow::Result;
use serde_json::Value;
use strum::{Display, EnumIter, IntoEnumIterator};

use super::stack::Stack;
use super::survey::Survey;

const TEST_SCRIPTS: [&str; 4] = ["test", "test:ci", "test:run", "test:unit"];
const DEPENDENCY_KEYS: [&str; 5] =
    ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "workspaces"];

#[derive(Clone, Copy, PartialEq, Display, EnumIter)]
#[strum(serialize_all = "lowercase")]
enum Manager {
    Pnpm,
    Yarn,
    Bun,
    Npm,
}

impl Manager {
    fn of(survey: &Survey, declared: &str) -> Self {
        let named = Self::iter().find(|manager| declared.starts_with(&manager.to_string()));
        let locked = Self::iter().find(|manager| manager.has_lockfile(survey));
        let configured = [("pnpm-workspace.yaml", Self::Pnpm), ("bunfig.toml", Self::Bun)]
            .into_iter()
            .find_map(|(file, manager)| survey.has(file).then_some(manager));
        named.or(locked).or(configured).unwrap_or(Self::Npm)
    }

    fn has_lockfile(self, survey: &Survey) -> bool {
        match self {
            Self::Pnpm => survey.has("pnpm-lock.yaml"),
            Self::Yarn => survey.has("yarn.lock"),
            Self::Bun => survey.has("bun.lock") || survey.has("bun.lockb"),
            Self::Npm => survey.has("package-lock.json") || survey.has("npm-shrinkwrap.json"),
        }
    }

    fn install(self, survey: &Survey, declared: &str) -> &'static str {
        let is_modern_yarn =
            survey.has(".yarnrc.yml") || declared.starts_with("yarn@") && !declared.starts_with("yarn@1.");
        match (self, self.has_lockfile(survey)) {
            // Without CI, pnpm asks before it replaces a node_modules that was copied from elsewhere.
            (Self::Pnpm, true) => "CI=true pnpm install --frozen-lockfile",
            (Self::Pnpm, false) => "CI=true pnpm install --no-frozen-lockfile --no-lockfile",
            (Self::Yarn, true) if is_modern_yarn => "yarn install --immutable",
            (Self::Yarn, false) if is_modern_yarn => "yarn install --no-immutable",
            (Self::Yarn, true) => "yarn install --frozen-lockfile",
            (Self::Yarn, false) => "yarn install --no-lockfile",
            (Self::Bun, true) => "bun install --frozen-lockfile",
            (Self::Bun, false) => "bun install --no-save",
            (Self::Npm, true) => "npm ci --no-audit --no-fund --prefer-offline",
            (Self::Npm, false) => "npm install --no-package-lock --no-audit --no-fund",
        }
    }
}

pub fn detect(survey: &Survey) -> Result<Option<Stack>> {
    let Some(manifest) = survey.first_of(["package.json"]) else { return Ok(None) };
    let package = survey.json(manifest)?;
    let declared = package["packageManager"].as_str().unwrap_or_default();
    let manager = Manager::of(survey, declared);
    let is_workspace = !package["workspaces"].is_null() || survey.has("pnpm-workspace.yaml");
    let tests = match (TEST_SCRIPTS.into_iter().find(|name| runs_tests(&package["scripts"][name])), manager) {
        // `bun test` is bun's own runner, whatever the script says.
        (Some("test"), Manager::Npm | Manager::Pnpm | Manager::Yarn) => Some(format!("{manager} test")),
        (Some(script), _) => Some(format!("{manager} run {script}")),
        (None, Manager::Bun) if has_test_files(survey) => Some("bun test".into()),
        (None, Manager::Npm) if is_workspace && members_have_tests(survey)? => {
            Some("npm test --workspaces --if-present".into())
        }
        (None, Manager::Pnpm) if is_workspace && members_have_tests(survey)? => {
            Some("pnpm --recursive test".into())
        }
        (None, _) => None,
    };
    let has_dependencies = is_workspace
        || DEPENDENCY_KEYS.iter().any(|key| package[key].as_object().is_some_and(|names| !names.is_empty()));
    // With a lockfile and no dependency yet, a ticket may add the first.
    let setup =
        (has_dependencies || manager.has_lockfile(survey)).then(|| manager.install(survey, declared).into());
    Ok(Some(Stack { because: manifest.into(), tests, setup, ..Stack::default() }))
}

/// `npm init` writes a test script that only fails, and a watcher never ends.
fn runs_tests(script: &Value) -> bool {
    script.as_str().is_some_and(|script| {
        let watches = script.split_whitespace().any(|word| word == "--watch" || word == "--watchAll");
        !script.trim().is_empty() && !script.contains("no test specified") && !watches
    })
}

fn has_test_files(survey: &Survey) -> bool {
    survey.files().any(|file| [".test.", "_test.", ".spec.", "_spec."].iter().any(|part| file.contains(part)))
}

fn members_have_tests(survey: &Survey) -> Result<bool> {
    for manifest in survey.files().filter(|file| file.ends_with("/package.json")) {
        if runs_tests(&survey.json(manifest)?["scripts"]["test"]) {
            return Ok(true);
        }
    }
    Ok(false)
}
