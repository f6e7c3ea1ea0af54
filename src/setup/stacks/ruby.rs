//! Ruby, with Bundler.

use anyhow::Result;

use super::stack::Stack;
use super::survey::Survey;

pub fn detect(survey: &Survey) -> Result<Option<Stack>> {
    let Some(manifest) = survey.first_of(["Gemfile", "gems.rb"]) else { return Ok(None) };
    let mut suites = Vec::new();
    if survey.has(".rspec") || survey.has_like("spec/", "_spec.rb") && !uses_minitest_specs(survey)? {
        suites.push("bundle exec rspec");
    }
    let has_unit_tests =
        survey.has_like("test/", "_test.rb") || survey.has_like("test/", ".rb") && suites.is_empty();
    if has_unit_tests && survey.has("config/application.rb") {
        suites.push("bundle exec rails test");
    } else if has_unit_tests && survey.has("Rakefile") {
        suites.push("bundle exec rake test");
    } else if suites.is_empty() && survey.has_like("spec/", ".rb") && survey.has("Rakefile") {
        suites.push("bundle exec rake");
    }
    // Many a Gemfile is there only for the project's website or its release tools.
    if suites.is_empty() && !survey.has_like("lib/", ".rb") {
        return Ok(None);
    }
    let is_locked = survey.first_of(["Gemfile.lock", "gems.locked"]).is_some();
    let setup = if is_locked { "BUNDLE_FROZEN=true bundle install" } else { "bundle install" };
    Ok(Some(Stack {
        because: manifest.into(),
        tests: (!suites.is_empty()).then(|| suites.join(" && ")),
        setup: Some(setup.into()),
        ..Stack::default()
    }))
}

/// Their files are named like RSpec's.
fn uses_minitest_specs(survey: &Survey) -> Result<bool> {
    Ok(survey.text("spec/spec_helper.rb")?.contains("minitest"))
}
