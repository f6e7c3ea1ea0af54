//! Elixir.

use super::stack::Stack;
use super::survey::Survey;

pub fn detect(survey: &Survey) -> Option<Stack> {
    let manifest = survey.first_of(["mix.exs"])?;
    let setup = if survey.has("mix.lock") { "mix deps.get --check-locked" } else { "mix deps.get" };
    Some(Stack { setup: Some(setup.into()), ..Stack::tested_by("mix test", manifest) })
}
