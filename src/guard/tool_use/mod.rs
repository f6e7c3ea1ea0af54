//! Claude Code's PreToolUse hook: what no git hook can see, and what only a person may do.

mod gh;
mod git;
mod shell;
mod tf;
mod words;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::process::Actor;
use crate::publish::Visibility;
use crate::repo::Repo;
use crate::text;
use shell::Script;
use words::{Words, is_expanded};

/// A script that cannot be read is our business only if it has one of these.
const OUR_BUSINESS: &str = r"(?x) \bgh \s+ (repo|api) \b | \bdolt \s+ push \b
    | \btf \s+ (accept|move|trust|publish|push|finish|hooks|init|resume|edit) \b | \btf \b .* --(check|issue) \b
    | \bpush \b .* --no-verify \b | (?i: core\.hookspath )
    | \bTICKET_FLOW_\w+_OK \b | \bISSUE_WORKFLOW_SKIP_CI_GATE \b";

/// In order of weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Ruling {
    /// Completes "this command …". The user is asked.
    Ask(String),
    /// Completes "this command …", and says what to do instead.
    Refuse { why: String, instead: &'static str },
}

impl Ruling {
    fn ask(why: impl Into<String>) -> Option<Self> {
        Some(Self::Ask(why.into()))
    }

    /// For what is no business of git tf's in the user's own conversation.
    fn deny_agents(why: &str) -> Option<Self> {
        Self::ask(why).filter(|_| !Actor::anywhere().is_person())
    }
}

/// The hook's answer to `event`. None leaves the call to Claude Code's own permissions.
pub fn judge(event: &[u8]) -> Option<Value> {
    let ruling = rule_on(event).unwrap_or_else(|error| {
        let is_ours = text::pattern(OUR_BUSINESS).is_match(&String::from_utf8_lossy(event));
        is_ours.then(|| Ruling::Ask(format!("could not be checked ({error:#})")))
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

fn rule_on(event: &[u8]) -> Result<Option<Ruling>> {
    let event: Value = serde_json::from_slice(event).context("the hook's input is not JSON")?;
    let Some(source) = event["tool_input"]["command"].as_str() else { return Ok(None) };
    let script = Script::parse(source)?;
    let mut rulings = Vec::new();
    for command in &script.commands {
        let Some((program, arguments)) = command.split_first() else { continue };
        match program.as_str() {
            "gh" => rulings.extend(gh::rule_on(arguments)),
            "git" => rulings.extend(git::rule_on(arguments)),
            "git-tf" => rulings.extend(tf::rule_on(arguments)),
            "bd" => rulings.extend(rule_on_bd(arguments, &script)),
            unknown if is_expanded(unknown) => rulings.extend(gh::rule_on(arguments)),
            _ => {}
        }
    }
    if script.has_gaps && text::pattern(OUR_BUSINESS).is_match(source) {
        rulings.extend(Ruling::ask("could not be read to its end, and may publish or decide something"));
    }
    if script
        .variables
        .iter()
        .any(|name| name.starts_with("GIT_CONFIG_KEY_") || name == "GIT_CONFIG_PARAMETERS")
        && text::pattern(r"(?i)core\.hookspath|\bticket-flow\.").is_match(source)
    {
        rulings.extend(Ruling::ask("changes the hooks or a setting of git tf through the environment"));
    }
    if let Some(name) = script.variables.iter().find(|name| is_override(name)) {
        let lifts_refusals = name == "TICKET_FLOW_VISIBILITY_OK";
        for ruling in rulings.iter_mut().filter(|_| lifts_refusals) {
            if let Ruling::Refuse { why, .. } = ruling {
                *ruling = Ruling::Ask(std::mem::take(why));
            }
        }
        rulings.extend(Ruling::ask(format!("overrides a guard with {name}")));
    }
    // One yes lets the whole script run, so the question names all that it covers.
    rulings.sort();
    rulings.dedup();
    Ok(rulings.into_iter().reduce(|earlier, later| match (earlier, later) {
        (Ruling::Ask(first), Ruling::Ask(second)) => Ruling::Ask(format!("{first}, and {second}")),
        (_, weightier) => weightier,
    }))
}

fn is_override(name: &str) -> bool {
    name.starts_with("TICKET_FLOW_") && name.ends_with("_OK") || name == "ISSUE_WORKFLOW_SKIP_CI_GATE"
}

/// Dolt pushes every ticket and its history, and runs no git hook.
fn rule_on_bd(arguments: &[String], script: &Script) -> Option<Ruling> {
    let words = Words::new(arguments, "-C --directory --db --actor --dolt-auto-commit --remote");
    if !words.operands.starts_with(&["dolt", "push"]) || words.wants_help() {
        return None;
    }
    let goes_elsewhere = words.has("-C --directory --db --remote")
        || script.variables.iter().any(|name| name.starts_with("BEADS_"))
        || script.commands.iter().any(|command| ["cd", "pushd"].contains(&command[0].as_str()));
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
