//! Maven.

use anyhow::Result;

use super::stack::Stack;
use super::survey::Survey;

pub fn detect(survey: &Survey) -> Result<Option<Stack>> {
    let Some(manifest) = survey.first_of(["pom.xml"]) else { return Ok(None) };
    let pom = survey.text(manifest)?;
    let maven = if survey.has("mvnw") { survey.command_for("mvnw")? } else { "mvn".into() };
    // Failsafe runs integration tests in a later phase.
    let phase = if pom.contains("maven-failsafe-plugin") { "verify" } else { "test" };
    // The flag applies to each module and each plugin, and one of several may rightly have no tests.
    let flag = if pom.contains("<module>") || phase == "verify" { "" } else { " -DfailIfNoTests=true" };
    Ok(Some(Stack::tested_by(format!("{maven} --batch-mode {phase}{flag}"), manifest)))
}
