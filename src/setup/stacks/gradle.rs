//! Gradle.

use anyhow::Result;

use super::stack::Stack;
use super::survey::Survey;

const MANIFESTS: [&str; 4] = ["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"];

pub fn detect(survey: &Survey) -> Result<Option<Stack>> {
    let Some(manifest) = survey.first_of(MANIFESTS) else { return Ok(None) };
    let gradle = if survey.has("gradlew") { survey.command_for("gradlew")? } else { "gradle".into() };
    // Kotlin Multiplatform has a test task for each target, and none called `test`.
    let is_multiplatform = survey.files().any(|file| file.contains("src/commonMain/"));
    let task = if is_multiplatform { "check" } else { "test" };
    // A daemon would outlive the run, and serve other checkouts.
    Ok(Some(Stack::tested_by(format!("{gradle} --no-daemon {task}"), manifest)))
}
