//! Finding the recipe, which passes when the project is healthy, and the setup, which a fresh clone needs first.
//!
//! A setup never rewrites a tracked file, and a recipe fails when it runs no tests if its tool has a flag for that.

mod cargo;
mod cmake;
mod deno;
mod dotnet;
mod elixir;
mod go;
mod gradle;
mod maven;
mod node;
mod php;
mod python;
mod ruby;
mod scripts;
mod stack;
mod survey;

use anyhow::Result;

pub use stack::Found;
use stack::{Caller, Stack};
pub use survey::Survey;

pub struct Commands {
    pub recipe: Option<Found>,
    pub setup: Option<Found>,
}

/// `users_recipe` is the recipe that the user has chosen, if any. The setup then serves that one.
pub fn find(survey: &Survey, users_recipe: Option<&str>) -> Result<Commands> {
    let mut script = match scripts::documented(survey)? {
        Some(script) => Some(script),
        None => scripts::task(survey)?,
    };
    let caller = match (users_recipe, &script) {
        (Some(recipe), _) => Caller::User(recipe),
        (None, Some(_)) => Caller::Script,
        (None, None) => Caller::Stack,
    };
    let stacks = stacks(survey, caller)?;
    let tests = joined(&stacks, |stack| &stack.tests);
    if script.is_none() && tests.is_none() {
        script = scripts::by_name(survey)?;
    }
    if let Some(script) = &mut script
        && let Some(prefix) = stacks.iter().find_map(|stack| stack.script_prefix.as_ref())
    {
        script.command = format!("{prefix} {}", script.command);
    }
    Ok(Commands { recipe: script.or(tests), setup: joined(&stacks, |stack| &stack.setup) })
}

/// All the project's stacks, since the tests of one say nothing about the code of another.
fn stacks(survey: &Survey, caller: Caller) -> Result<Vec<Stack>> {
    // Deno and Node, like Maven and Gradle, are two ways to run the same code.
    let javascript = match node::detect(survey)? {
        Some(node) if node.tests.is_some() => Some(node),
        node => deno::detect(survey)?.or(node),
    };
    let found = [
        javascript,
        cargo::detect(survey)?,
        python::detect(survey, caller)?,
        go::detect(survey),
        maven::detect(survey)?.or(gradle::detect(survey)?),
        ruby::detect(survey)?,
        php::detect(survey)?,
        dotnet::detect(survey)?,
        elixir::detect(survey),
    ];
    let mut stacks: Vec<Stack> = found.into_iter().flatten().collect();
    let is_tested = |stack: &Stack| stack.tests.is_some() && !stack.may_be_auxiliary;
    // Beside another stack, CMake mostly builds a native part, which that stack's tests cover.
    if !stacks.iter().any(is_tested) {
        stacks.extend(cmake::detect(survey)?);
    }
    if stacks.iter().any(is_tested) {
        stacks.retain(|stack| !stack.may_be_auxiliary);
    }
    Ok(stacks)
}

/// One command that runs the `part` of each stack that has it.
fn joined(stacks: &[Stack], part: fn(&Stack) -> &Option<String>) -> Option<Found> {
    let mut commands = Vec::new();
    let mut files = Vec::new();
    for stack in stacks {
        if let Some(command) = part(stack) {
            commands.push(command.as_str());
            files.push(stack.because.as_str());
        }
    }
    (!commands.is_empty()).then(|| Found { command: commands.join(" && "), because: files.join(", ") })
}
