//! The commands of `git tf` that only a person may run. In a conversation Claude has no `GIT_TF_TICKET`, so
//! `git tf` itself would take it for its user.

use super::ruling::Ruling;
use crate::shell::{Arguments, is_expanded};

/// The options whose values are free text, and so may look like a flag.
const TEXT_OPTIONS: &str = "-d --description -m --message --title --ac --check --verify --agent --patterns";

pub fn rule_on(arguments: &[String]) -> Option<Ruling> {
    let words = Arguments::parse(arguments, TEXT_OPTIONS);
    let is_done = |state: &str| state.eq_ignore_ascii_case("done") || is_expanded(state);
    Ruling::ask(match words.operands[..] {
        _ if words.wants_help() => return None,
        ["accept", ..] => "accepts a ticket as done, in your name",
        ["move", .., state] if is_done(state) => "accepts a ticket as done, in your name",
        ["trust", ..] => "lets checks that others wrote run on this machine",
        ["new" | "edit", ..] if words.is_given("--check") => {
            "writes a check that counts as yours: passing it proves a criterion, with no second look at the check"
        }
        ["edit", ..] if words.is_given("--remove-ac") => "removes a criterion from a ticket",
        ["init", ..] if words.is_given("--verify --agent") && !words.has("--dry-run") => {
            "sets the recipe that all work must pass, or the agent that does it"
        }
        ["publish"] | ["publish", "check", ..] => return None,
        ["publish", "allow", ..] if words.has("--revoke") => return None,
        ["publish", "allow", ..] => "lets something be published that the scan stopped",
        ["publish", ..] => "publishes this repository, or changes who can see it",
        ["push", ..] => "pushes trunk",
        ["finish", ..] if !words.is_given("--verdict") => {
            "lands the work as your own, which no agent reviews"
        }
        ["flow", ..] if words.is_given("--issue") => {
            match (words.has("--use-recommendations"), words.has("-y --yes")) {
                (true, true) => {
                    "approves a plan unseen, and agrees to publishing a branch and a pull request"
                }
                (true, false) => "approves the plan for an issue, in your name",
                (false, true) => "agrees to publishing a branch and a pull request",
                (false, false) => return None,
            }
        }
        ["resume", ..] if words.has("-y --yes") => "agrees to all that the run asks, which may be publishing",
        ["hooks", "uninstall", ..] => "removes the hooks that guard trunk and scan pushes",
        ["hooks", "audit", ..] if words.has("--accept") => "vouches for what was changed with the hooks off",
        [command, ..] if is_expanded(command) => "runs a command of git tf that it does not name",
        _ => return None,
    })
}
