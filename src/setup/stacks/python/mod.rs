//! Python: uv, poetry, or pip in a virtualenv. Each checkout builds its own, since a virtualenv cannot be copied.

mod ini;
mod needs;

use anyhow::Result;
use serde_json::Value;

use self::needs::Needs;
use super::stack::{Caller, Stack};
use super::survey::Survey;

const VIRTUALENVS: [&str; 3] = [".venv", "venv", "env"];
const MANIFESTS: [&str; 4] = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini"];

/// Where the tests run.
struct Environment {
    because: String,
    setup: String,
    /// The command that starts its Python.
    python: String,
    /// What puts its programs on PATH for the command that follows.
    prefix: String,
}

/// How the tests are started.
struct Suite {
    because: String,
    /// What follows `python`.
    arguments: String,
    uses_pytest: bool,
    /// A config file names the runner. Otherwise only the names of some files suggest it.
    is_configured: bool,
}

pub fn detect(survey: &Survey, caller: Caller) -> Result<Option<Stack>> {
    let pyproject = survey.toml("pyproject.toml")?;
    let suite = suite(survey)?;
    let users_virtualenv = VIRTUALENVS
        .into_iter()
        .find(|name| survey.user_checkout.is_some_and(|dir| dir.join(name).join("pyvenv.cfg").exists()));
    let uses_pytest = suite.as_ref().is_none_or(|suite| suite.uses_pytest);
    let needs = Needs::of(survey, &pyproject, caller != Caller::Stack, uses_pytest)?;
    let is_package = is_package(survey, &pyproject)?;

    let environment = if survey.has("uv.lock") {
        Some(uv(&needs))
    } else if survey.has("poetry.lock") || pyproject["tool"]["poetry"].is_object() {
        Some(poetry(&needs))
    } else {
        // A recipe of the user's runs with their own Python, unless it names a virtualenv.
        let new_virtualenv = match caller {
            Caller::User(recipe) => VIRTUALENVS.into_iter().find(|name| names_folder(recipe, name)),
            _ => Some(".venv").filter(|_| suite.is_some() && (is_package || !needs.is_empty())),
        };
        users_virtualenv.or(new_virtualenv).map(|folder| pip(folder, is_package, &needs))
    };

    let is_projects_own = is_package || suite.as_ref().is_some_and(|suite| suite.is_configured);
    let mut stack = Stack { may_be_auxiliary: !is_projects_own, ..Stack::default() };
    let mut python = "python3".to_owned();
    if let Some(environment) = environment {
        // Tests of a command-line tool look for it on PATH.
        let has_programs = has_programs(survey, &pyproject)?;
        python = if has_programs { format!("{} python", environment.prefix) } else { environment.python };
        stack.because = environment.because;
        stack.setup = Some(environment.setup);
        stack.script_prefix = Some(environment.prefix);
    }
    if let Some(suite) = suite {
        stack.because = suite.because;
        stack.tests = Some(format!("{python} {}", suite.arguments));
    }
    Ok(Some(stack).filter(|stack| stack.tests.is_some() || stack.setup.is_some()))
}

fn names_folder(recipe: &str, folder: &str) -> bool {
    recipe.split([' ', '=', '"', '\'']).any(|word| {
        let relative = word.trim_start_matches("./").trim_start_matches("$PWD/");
        relative.starts_with(&format!("{folder}/bin"))
    })
}

fn suite(survey: &Survey) -> Result<Option<Suite>> {
    let pytest = |because: &str, arguments: &str, is_configured| {
        Ok(Some(Suite {
            because: because.into(),
            arguments: arguments.into(),
            uses_pytest: true,
            is_configured,
        }))
    };
    if let Some(file) = survey.first_of(["pytest.ini", "pytest.toml", "conftest.py"]) {
        return pytest(file, "-m pytest", true);
    }
    let test_file = survey.files().find(|path| {
        let name = path.rsplit('/').next().unwrap_or_default();
        name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py")
    });
    // Pytest does not collect a file of such a name unless it is told to.
    let lone_file = survey.first_of(["tests.py", "test.py", "tests/tests.py", "tests/test.py"]);
    if let (None, Some(file)) = (test_file, lone_file)
        && !survey.has("manage.py")
    {
        return pytest(file, &format!("-m pytest {file}"), false);
    }
    for manifest in MANIFESTS {
        if survey.text(manifest)?.contains("pytest") {
            return pytest(manifest, "-m pytest", true);
        }
    }
    if survey.has("manage.py") && !survey.has_like("", "/conftest.py") {
        let arguments = "manage.py test --noinput".into();
        return Ok(Some(Suite {
            because: "manage.py".into(),
            arguments,
            uses_pytest: false,
            is_configured: true,
        }));
    }
    test_file.map_or(Ok(None), |file| pytest(file, "-m pytest", false))
}

/// Whether pip can install the project. A `pyproject.toml` may hold nothing but the settings of tools.
fn is_package(survey: &Survey, pyproject: &Value) -> Result<bool> {
    Ok(survey.has("setup.py")
        || pyproject["project"].is_object()
        || pyproject["build-system"].is_object()
        || survey.has("pyproject.toml") && survey.text("setup.cfg")?.contains("[metadata]"))
}

fn has_programs(survey: &Survey, pyproject: &Value) -> Result<bool> {
    Ok(pyproject["project"]["scripts"].is_object()
        || pyproject["tool"]["poetry"]["scripts"].is_object()
        || survey.text("setup.py")?.contains("console_scripts")
        || survey.text("setup.cfg")?.contains("console_scripts"))
}

/// Each of `values` with `flag` before it, quoted for the shell.
fn flags<'a>(flag: &str, values: impl IntoIterator<Item = &'a String>) -> String {
    values.into_iter().map(|value| format!("{flag} {}", shell_words::quote(value))).collect()
}

fn uv(needs: &Needs) -> Environment {
    let chosen = flags(" --extra", &needs.extras) + &flags(" --group", &needs.groups);
    let members = if needs.is_uv_workspace { " --all-packages" } else { "" };
    let prefix = format!("uv run --frozen{}", flags(" --with", &needs.packages));
    Environment {
        because: "uv.lock".into(),
        // `--frozen` would install a dependency that the manifest has dropped and the lockfile still has.
        setup: format!("uv sync --locked{members}{chosen}"),
        python: format!("{prefix} python"),
        prefix,
    }
}

fn poetry(needs: &Needs) -> Environment {
    let chosen =
        flags(" --extras", &needs.extras) + &flags(" --with", needs.groups.union(&needs.poetry_groups));
    // Left to itself, poetry installs into the user's active virtualenv, or one that outlives the checkout.
    let mut setup = format!(
        "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true \
         poetry install --no-interaction{chosen}"
    );
    if !needs.packages.is_empty() {
        setup += &format!(" && .venv/bin/python -m pip install -q{}", flags("", &needs.packages));
    }
    in_virtualenv(".venv", "pyproject.toml", setup)
}

fn pip(folder: &str, is_package: bool, needs: &Needs) -> Environment {
    let install = format!("{folder}/bin/python -m pip install -q");
    let mut steps = vec![format!("python3 -m venv {folder}")];
    if !needs.groups.is_empty() {
        // The first version that knows `--group`.
        steps.push(format!("{install} 'pip>=25.1'"));
    }
    let mut arguments = String::new();
    if is_package {
        let extras: Vec<_> = needs.extras.iter().map(String::as_str).collect();
        let project = if extras.is_empty() { ".".into() } else { format!(".[{}]", extras.join(",")) };
        arguments += &flags(" -e", [&project]);
    }
    arguments += &flags(" --group", &needs.groups);
    arguments += &flags(" -r", &needs.requirement_files);
    arguments += &flags("", &needs.packages);
    if !arguments.is_empty() {
        steps.push(install + &arguments);
    }
    in_virtualenv(folder, folder, steps.join(" && "))
}

fn in_virtualenv(folder: &str, because: &str, setup: String) -> Environment {
    Environment {
        because: because.into(),
        setup,
        python: format!("{folder}/bin/python"),
        prefix: format!(". {folder}/bin/activate &&"),
    }
}
