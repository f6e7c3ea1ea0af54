//! The project's own way to run its tests: a CI script, or a target of make or just.

use anyhow::Result;
use regex::Regex;

use super::stack::Found;
use super::survey::Survey;

const CI_SCRIPTS: &str = ".ci/run ci/run ci/run.sh ci/test.sh ci.sh script/cibuild script/ci script/test scripts/ci
    scripts/ci.sh scripts/test scripts/test.sh scripts/check.sh bin/ci bin/test run-tests.sh run_tests.sh test.sh
    check.sh";
const DOCUMENTS: [&str; 6] =
    ["AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md", "README.md", "README", "README.rst"];
const TASK_RUNNERS: [(&str, [&str; 3]); 2] =
    [("make", ["GNUmakefile", "makefile", "Makefile"]), ("just", ["justfile", "Justfile", ".justfile"])];
const TARGETS: [&str; 4] = ["ci", "test", "tests", "check"];

pub fn documented(survey: &Survey) -> Result<Option<Found>> {
    let documents = DOCUMENTS.iter().map(|name| survey.text(name)).collect::<Result<String>>()?;
    let named = CI_SCRIPTS.split_whitespace().filter(|script| documents.contains(script));
    let Some(script) = survey.first_of(named) else { return Ok(None) };
    Ok(Some(Found { command: survey.command_for(script)?, because: "a script that the docs name".into() }))
}

pub fn by_name(survey: &Survey) -> Result<Option<Found>> {
    let Some(script) = survey.first_of(CI_SCRIPTS.split_whitespace()) else { return Ok(None) };
    Ok(Some(Found { command: survey.command_for(script)?, because: "by its name".into() }))
}

pub fn task(survey: &Survey) -> Result<Option<Found>> {
    let rule = Regex::new(r"(?m)^@?([\w-][^:=\n]*):($|[^=])")?;
    for (program, names) in TASK_RUNNERS {
        let Some(file) = survey.first_of(names) else { continue };
        let source = survey.text(file)?;
        let targets: Vec<_> = rule
            .captures_iter(&source)
            .filter_map(|rule| rule.get(1))
            .flat_map(|names| names.as_str().split_whitespace())
            .collect();
        if let Some(target) = TARGETS.iter().find(|target| targets.contains(target)) {
            return Ok(Some(Found { command: format!("{program} {target}"), because: file.into() }));
        }
    }
    Ok(None)
}
