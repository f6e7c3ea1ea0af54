//! PHP, with Composer.

use anyhow::Result;

use super::stack::Stack;
use super::survey::Survey;

const PHPUNIT_CONFIGS: [&str; 3] = ["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];

pub fn detect(survey: &Survey) -> Result<Option<Stack>> {
    let Some(manifest) = survey.first_of(["composer.json"]) else { return Ok(None) };
    let composer = survey.json(manifest)?;
    let tools = &composer["require-dev"];
    let bin = composer["config"]["bin-dir"].as_str().unwrap_or("vendor/bin").trim_end_matches('/');
    let program = |name: &str| shell_words::quote(&format!("{bin}/{name}")).into_owned();
    let tests = if !composer["scripts"]["test"].is_null() {
        // Composer would otherwise end the tests after five minutes.
        Some("composer run-script --timeout=0 test".into())
    } else if tools["pestphp/pest"].is_string() {
        Some(program("pest"))
    } else if survey.first_of(PHPUNIT_CONFIGS).is_some() {
        let has_flag = tools["phpunit/phpunit"].as_str().is_some_and(is_9_or_later);
        Some(program("phpunit") + if has_flag { " --fail-on-empty-test-suite" } else { "" })
    } else {
        None
    };
    let setup = Some("composer install --no-interaction --no-progress".into());
    Ok(Some(Stack { because: manifest.into(), tests, setup, ..Stack::default() }))
}

/// Whether each alternative in a constraint, such as `^9.6 || ^10.5`, asks for at least version 9.
fn is_9_or_later(constraint: &str) -> bool {
    constraint.split('|').filter(|part| !part.trim().is_empty()).all(|part| {
        let major = part.trim_start_matches([' ', '^', '~', '>', '=']).split('.').next().unwrap_or_default();
        major.trim().parse().is_ok_and(|major: u32| major >= 9)
    })
}
