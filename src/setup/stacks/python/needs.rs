//! What a Python project's tests need besides the project: extras, dependency groups and requirement files.

use std::collections::BTreeSet;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use super::ini;
use crate::setup::stacks::survey::Survey;

#[derive(Default)]
pub struct Needs {
    pub extras: BTreeSet<String>,
    pub groups: BTreeSet<String>,
    /// Poetry's older form of groups.
    pub poetry_groups: BTreeSet<String>,
    pub requirement_files: BTreeSet<String>,
    /// Those that no list above holds: what tox or hatch would install, and pytest.
    pub packages: BTreeSet<String>,
    pub is_uv_workspace: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Extra,
    Group,
    PoetryGroup,
    File,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Running,
    Testing,
    Developing,
    Other,
}

/// A named list of dependencies.
struct List {
    kind: Kind,
    name: String,
    purpose: Purpose,
    has_pytest: bool,
}

impl List {
    fn new(kind: Kind, name: &str, content: &str) -> Self {
        let lowercase = name.trim_end_matches(".txt").to_lowercase();
        let is_filler = |word: &&str| ["requirements", "dependencies", "deps"].contains(word);
        let words: Vec<_> = lowercase.split(['/', '-', '_', '.']).filter(|word| !is_filler(word)).collect();
        let purpose = match words[..] {
            [] | ["base" | "common"] if kind == Kind::File => Purpose::Running,
            ["test" | "tests" | "testing"] => Purpose::Testing,
            ["dev" | "devel" | "develop" | "development" | "local"] => Purpose::Developing,
            _ => Purpose::Other,
        };
        Self { kind, name: name.into(), purpose, has_pytest: content.contains("pytest") }
    }
}

impl Needs {
    /// `with_tools` adds the development tools, which a script of the project's may call.
    pub fn of(survey: &Survey, pyproject: &Value, with_tools: bool, uses_pytest: bool) -> Result<Self> {
        let tool = &pyproject["tool"];
        let tox = Tox::read(survey, pyproject)?;
        let mut lists = lists(survey, pyproject)?;
        // uv and poetry do not read requirement files, which are then only exported for others.
        if survey.has("uv.lock") || survey.has("poetry.lock") || tool["poetry"].is_object() {
            lists.retain(|list| list.kind != Kind::File);
        }
        let is_for_tests = |list: &List| list.purpose == Purpose::Testing || tox.installs(list);
        let has_test_list = lists.iter().any(is_for_tests);
        let (mut chosen, others): (Vec<_>, Vec<_>) = lists.into_iter().partition(|list| {
            let is_wanted_tools = list.purpose == Purpose::Developing && (with_tools || !has_test_list);
            is_for_tests(list) || list.purpose == Purpose::Running || is_wanted_tools
        });
        let always_installed = [
            &pyproject["project"]["dependencies"],
            &tool["uv"]["dev-dependencies"],
            &tool["poetry"]["dev-dependencies"],
        ];
        let mut has_pytest = chosen.iter().any(|list| list.has_pytest)
            || always_installed.iter().any(|list| list.to_string().contains("pytest"));
        let mut needs = Self { is_uv_workspace: tool["uv"]["workspace"].is_object(), ..Self::default() };
        if !has_pytest {
            needs.packages.extend(tox.packages);
            for name in ["default", "test", "hatch-test"] {
                let environment = &tool["hatch"]["envs"][name];
                needs.packages.extend(strings(&environment["dependencies"]));
                needs.packages.extend(strings(&environment["extra-dependencies"]));
            }
            has_pytest = needs.packages.iter().any(|package| package.starts_with("pytest"));
        }
        if uses_pytest && !has_pytest {
            let with_pytest = others.into_iter().filter(|list| list.has_pytest);
            match with_pytest.min_by_key(|list| list.purpose != Purpose::Developing) {
                Some(list) => chosen.push(list),
                None => needs.packages.extend(["pytest".to_owned()]),
            }
        }
        for list in chosen {
            let names = match list.kind {
                Kind::Extra => &mut needs.extras,
                Kind::Group => &mut needs.groups,
                Kind::PoetryGroup => &mut needs.poetry_groups,
                Kind::File => &mut needs.requirement_files,
            };
            names.insert(list.name);
        }
        Ok(needs)
    }

    /// Whether the project declares nothing that pip could install.
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
            && self.requirement_files.is_empty()
            && self.packages.iter().all(|package| package == "pytest")
    }
}

fn strings(array: &Value) -> Vec<String> {
    array.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// Every list that the project declares.
fn lists(survey: &Survey, pyproject: &Value) -> Result<Vec<List>> {
    let tables = [
        (Kind::Extra, &pyproject["project"]["optional-dependencies"]),
        (Kind::Extra, &pyproject["tool"]["setuptools"]["dynamic"]["optional-dependencies"]),
        (Kind::Extra, &pyproject["tool"]["poetry"]["extras"]),
        (Kind::Group, &pyproject["dependency-groups"]),
        (Kind::PoetryGroup, &pyproject["tool"]["poetry"]["group"]),
    ];
    let mut lists = Vec::new();
    for (kind, table) in tables {
        for (name, content) in table.as_object().into_iter().flatten() {
            lists.push(List::new(kind, name, &content.to_string()));
        }
    }
    for (name, lines) in ini::section(&survey.text("setup.cfg")?, "options.extras_require") {
        lists.push(List::new(Kind::Extra, &name, &lines.concat()));
    }
    // `setup.py` is a program, so this only guesses. Pip merely warns of an extra that does not exist.
    let script = survey.text("setup.py")?;
    if script.contains("extras_require") {
        let key = Regex::new(r#"["'](tests?|testing|dev|develop)["']\s*(?::|\]\s*=)\s*(\[[^\]]*)?"#)?;
        for extra in key.captures_iter(&script) {
            lists.push(List::new(Kind::Extra, &extra[1], extra.get(2).map_or("", |list| list.as_str())));
        }
    }
    let requirements = Regex::new(r"^(requirements/[^/]*|(tests?/)?[^/]*requirements[^/]*)\.txt$")?;
    for file in survey.files().filter(|file| requirements.is_match(file)) {
        lists.push(List::new(Kind::File, file, &survey.text(file)?));
    }
    Ok(lists)
}

/// What tox installs for every test environment.
#[derive(Default)]
struct Tox {
    extras: Vec<String>,
    groups: Vec<String>,
    files: Vec<String>,
    packages: Vec<String>,
}

impl Tox {
    fn read(survey: &Survey, pyproject: &Value) -> Result<Self> {
        let section = ini::section(&survey.text("tox.ini")?, "testenv");
        let values = |key: &str| {
            let mut lines = section.get(key).cloned().unwrap_or_default();
            lines.extend(strings(&pyproject["tool"]["tox"]["env_run_base"][key]));
            for line in &mut lines {
                *line = line.replace("{toxinidir}/", "");
            }
            // These hold for some environments only, or need tox to fill them in.
            lines.retain(|line| !line.contains([':', '{']));
            lines
        };
        let names = |key| values(key).join(",").split(',').map(|name| name.trim().to_owned()).collect();
        let mut tox = Self { extras: names("extras"), groups: names("dependency_groups"), ..Self::default() };
        for line in values("deps") {
            if let Some(file) = line.strip_prefix("-r") {
                tox.files.push(file.trim().into());
            } else if line.starts_with(char::is_alphanumeric) {
                tox.packages.push(line);
            }
        }
        Ok(tox)
    }

    fn installs(&self, list: &List) -> bool {
        match list.kind {
            Kind::Extra => self.extras.contains(&list.name),
            Kind::Group => self.groups.contains(&list.name),
            Kind::File => self.files.contains(&list.name),
            Kind::PoetryGroup => false,
        }
    }
}
