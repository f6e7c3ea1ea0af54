//! The commands of `git tf` that are a person's. In a conversation, nothing else tells Claude from its user.

use super::Ruling;
use super::words::{Words, is_expanded};

const GIT_OPTIONS: [&str; 6] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];
/// Those whose values are free text, and so may look like a flag.
const TEXT_OPTIONS: &str = "-d --description -m --message --title --ac --check --verify --agent --patterns";

pub fn rule_on_git(mut arguments: &[String]) -> Option<Ruling> {
    loop {
        let (first, rest) = arguments.split_first()?;
        arguments = match first.as_str() {
            "tf" => return rule_on(rest),
            "config" => return rule_on_config(&Words::new(rest, "-f --file --type --default")),
            option if GIT_OPTIONS.contains(&option) => rest.get(1..)?,
            option if option.starts_with('-') => rest,
            _ => return None,
        };
    }
}

pub fn rule_on(arguments: &[String]) -> Option<Ruling> {
    let words = Words::new(arguments, TEXT_OPTIONS);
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
        ["flow", ..] if words.is_given("--issue") && words.has("-y --yes") => {
            "agrees to publishing a branch and a pull request"
        }
        ["resume", ..] if words.has("-y --yes") => "agrees to all that the run asks, which may be publishing",
        ["hooks", "uninstall", ..] => "removes the hooks that guard trunk and scan pushes",
        ["hooks", "audit", ..] if words.has("--accept") => "vouches for what was changed with the hooks off",
        [command, ..] if is_expanded(command) => "runs a command of git tf that it does not name",
        _ => return None,
    })
}

fn rule_on_config(words: &Words) -> Option<Ruling> {
    let is_ours = |key: &str| key.to_lowercase().split('.').next() == Some("ticket-flow");
    let key = match words.operands[..] {
        _ if words.has("--get --get-all --get-regexp") => return None,
        ["set" | "unset" | "remove-section" | "rename-section", key, ..] | [key, _, ..] => key,
        [key] if words.has("--unset --unset-all --remove-section") => key,
        _ => return None,
    };
    is_ours(key).then(|| Ruling::Ask(format!("changes {key}, a setting that git tf takes as your word")))
}
