//! Claude Code's PreToolUse hook: what no git hook can see, and what only a person may do.

mod gh;
mod git;
mod ruling;
mod tf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::process::Actor;
use crate::publish::Visibility;
use crate::repo::Repo;
use crate::shell::{Arguments, Script, is_expanded};
use crate::text;
use ruling::Ruling;

/// A script that cannot be parsed is questioned only if its text matches this.
const GUARDED_WORDS: &str = r"(?x) \bgh \s+ (repo|api) \b | \bdolt \s+ push \b
    | \btf \s+ (accept|move|trust|publish|push|finish|hooks|init|resume|edit) \b | \btf \b .* --(check|issue) \b
    | \bpush \b .* --no-verify \b | (?i: core\.hookspath | \bhook\.git-tf )
    | \bTICKET_FLOW_\w+_OK \b | \bISSUE_WORKFLOW_SKIP_CI_GATE \b";

/// The hook's answer to `event`. None leaves the call to Claude Code's own permissions.
pub fn judge(event: &[u8]) -> Option<Value> {
    let ruling = rule_on_event(event).unwrap_or_else(|error| {
        let is_guarded = text::pattern(GUARDED_WORDS).is_match(&String::from_utf8_lossy(event));
        is_guarded.then(|| Ruling::Ask(format!("could not be checked ({error:#})")))
    })?;
    let (decision, reason) = match (ruling, Actor::anywhere()) {
        (Ruling::Ask(why), Actor::Person) => ("ask", format!("git tf needs your yes: this command {why}.")),
        (Ruling::Refuse { why, instead }, Actor::Person) => {
            ("deny", format!("git tf refuses this command: it {why}. {instead}"))
        }
        (Ruling::Ask(why) | Ruling::Refuse { why, .. }, Actor::Agent(id)) => (
            "deny",
            format!(
                "git tf refuses this command: it {why}. That needs a person, and this is the agent of {id}. \
                 To leave them a message: git tf note {id} TEXT"
            ),
        ),
    };
    Some(json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason,
    }}))
}

fn rule_on_event(event: &[u8]) -> Result<Option<Ruling>> {
    let event: Value = serde_json::from_slice(event).context("the hook's input is not JSON")?;
    let Some(source) = event["tool_input"]["command"].as_str() else { return Ok(None) };
    let script = Script::parse(source);
    let mut rulings = Vec::new();
    for command in &script.commands {
        rulings.extend(rule_on_command(command.name(), &command.arguments, &script));
        if is_expanded(&command.program) {
            // The variable may hold gh itself, or a wrapper or its options in front of the real program.
            rulings.extend(gh::rule_on(&command.arguments));
            if let [program, arguments @ ..] = &command.arguments[..] {
                rulings.extend(rule_on_command(program, arguments, &script));
            }
        }
    }
    if script.has_gaps && text::pattern(GUARDED_WORDS).is_match(source) {
        rulings.extend(Ruling::ask("could not be read to its end, and may publish or decide something"));
    }

    let names = script.variables.iter().map(|variable| variable.name.as_str());
    let sets_git_config =
        names.clone().any(|name| name.starts_with("GIT_CONFIG_KEY_") || name == "GIT_CONFIG_PARAMETERS");
    if sets_git_config
        && text::pattern(r"(?i)core\.hookspath|\bhook\.git-tf|\bticket-flow\.").is_match(source)
    {
        rulings.extend(Ruling::ask("changes the hooks or a setting of git tf through the environment"));
    }
    for name in names.filter(|name| is_override(name)) {
        if name == "TICKET_FLOW_VISIBILITY_OK" {
            // The user may override these refusals, so they become questions.
            for ruling in &mut rulings {
                if let Ruling::Refuse { why, .. } = ruling {
                    *ruling = Ruling::Ask(std::mem::take(why));
                }
            }
        }
        rulings.extend(Ruling::ask(format!("overrides a guard with {name}")));
    }
    Ok(Ruling::combine(rulings))
}

fn rule_on_command(program: &str, arguments: &[String], script: &Script) -> Vec<Ruling> {
    match program {
        "git" => git::rule_on(arguments),
        "gh" => Vec::from_iter(gh::rule_on(arguments)),
        "git-tf" => Vec::from_iter(tf::rule_on(arguments)),
        "bd" => Vec::from_iter(rule_on_bd(arguments, script)),
        _ => Vec::new(),
    }
}

fn is_override(name: &str) -> bool {
    name.starts_with("TICKET_FLOW_") && name.ends_with("_OK") || name == "ISSUE_WORKFLOW_SKIP_CI_GATE"
}

/// Dolt pushes every ticket and its history, and runs no git hook.
fn rule_on_bd(arguments: &[String], script: &Script) -> Option<Ruling> {
    let words = Arguments::parse(arguments, "-C --directory --db --actor --dolt-auto-commit --remote");
    if !words.operands.starts_with(&["dolt", "push"]) || words.wants_help() {
        return None;
    }
    let goes_elsewhere = words.has("-C --directory --db --remote")
        || script.variables.iter().any(|variable| variable.name.starts_with("BEADS_"))
        || script
            .commands
            .iter()
            .any(|command| !command.folder.as_os_str().is_empty() || command.name() == "cd");
    let here = Repo::discover().and_then(|repo| Visibility::of(&repo)).ok().filter(|_| !goes_elsewhere);
    let why = "pushes the tickets and their history, unscanned";
    match here.unwrap_or(Visibility::Unknown) {
        Visibility::Private if Actor::anywhere().is_person() => None,
        Visibility::Private | Visibility::Unknown => {
            Ruling::ask(format!("{why}, to a remote that may be public"))
        }
        known @ (Visibility::Public | Visibility::Local) => Some(Ruling::Refuse {
            why: format!("{why}, from a repository that is {known}"),
            instead: "Tell the user. To see where this repository goes: git tf publish",
        }),
    }
}
