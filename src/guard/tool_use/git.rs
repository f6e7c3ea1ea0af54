//! The ways in which git itself gets round the hooks, or changes what git tf takes as the user's word.

use super::ruling::Ruling;
use super::tf;
use crate::shell::Arguments;

/// Git's own options that take a value.
const OPTIONS: [&str; 6] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

pub fn rule_on(arguments: &[String]) -> Vec<Ruling> {
    let mut start = 0;
    while let Some(option) = arguments.get(start).filter(|word| word.starts_with('-')) {
        start += if OPTIONS.contains(&option.as_str()) { 2 } else { 1 };
    }
    let Some((options, [command, rest @ ..])) = arguments.split_at_checked(start) else { return Vec::new() };
    let settings = Arguments::parse(options, &OPTIONS.join(" ")).values("-c --config-env");
    let of_command = match command.as_str() {
        "tf" => tf::rule_on(rest),
        "config" => rule_on_config(&Arguments::parse(rest, "-f --file --type --default")),
        "push" if !Arguments::parse(rest, "-o --push-option").has("--no-verify --no-verif --no-veri") => None,
        "push" | "send-pack" => Ruling::ask("pushes without the scan for secrets"),
        _ => None,
    };
    settings.iter().filter_map(|setting| rule_on_key(setting.split('=').next()?)).chain(of_command).collect()
}

fn rule_on_config(words: &Arguments) -> Option<Ruling> {
    rule_on_key(match words.operands[..] {
        _ if words.has("--get --get-all --get-regexp") => return None,
        ["set" | "unset" | "remove-section" | "rename-section", key, ..] | [key, _, ..] => key,
        [key] if words.has("--unset --unset-all --remove-section") => key,
        _ => return None,
    })
}

fn rule_on_key(key: &str) -> Option<Ruling> {
    match key.to_lowercase().split('.').collect::<Vec<_>>()[..] {
        ["ticket-flow", ..] => {
            Ruling::ask(format!("changes {key}, a setting that git tf takes as your word"))
        }
        ["core", "hookspath"] | ["hook", ..] => {
            Ruling::ask(format!("changes {key}, which turns off the hooks of git tf"))
        }
        _ => None,
    }
}
