//! .NET.

use anyhow::Result;

use super::stack::Stack;
use super::survey::Survey;

const SOLUTIONS: [&str; 2] = [".sln", ".slnx"];
const PROJECTS: [&str; 3] = [".csproj", ".fsproj", ".vbproj"];

pub fn detect(survey: &Survey) -> Result<Option<Stack>> {
    let ends_in = |file: &str, endings: &[&str]| endings.iter().any(|ending| file.ends_with(ending));
    let solutions = survey.files().filter(|file| ends_in(file, &SOLUTIONS) && file.matches('/').count() <= 1);
    // The main solution has the shortest name: App.sln beside App.Samples.sln.
    let solution = solutions.min_by_key(|file| (file.contains('/'), file.len()));
    let project = || survey.files().find(|file| ends_in(file, &PROJECTS) && !file.contains('/'));
    let Some(file) = solution.or_else(project) else { return Ok(None) };
    // A solution may hold only C++.
    if survey.has_like("", ".vcxproj") && !survey.files().any(|file| ends_in(file, &PROJECTS)) {
        return Ok(None);
    }
    let quoted = shell_words::quote(file);
    let tests = if survey.text("global.json")?.contains("Microsoft.Testing.Platform") {
        // This runner fails by itself when there are no tests.
        format!("dotnet test {} {quoted}", if solution.is_some() { "--solution" } else { "--project" })
    } else {
        format!("dotnet test {quoted} -- RunConfiguration.TreatNoTestsAsError=true")
    };
    let is_locked = survey.has_like("", "packages.lock.json");
    Ok(Some(Stack {
        setup: is_locked.then(|| format!("dotnet restore {quoted} --locked-mode")),
        // A solution in a folder may be a binding or a sample.
        may_be_auxiliary: file.contains('/'),
        ..Stack::tested_by(tests, file)
    }))
}
