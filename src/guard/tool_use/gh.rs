//! The ways in which gh makes a repository public, changes who can see one, or moves a pull request on.

use super::ruling::Ruling;
use crate::shell::{Arguments, is_expanded};
use crate::text;

/// The options of `gh repo` and of `gh api` that take a value.
const REPO_OPTIONS: &str =
    "-d --description -h --homepage -g --gitignore -l --license -p -r --remote -s --source
    -t --team --visibility --default-branch --add-topic --remove-topic";
const API_OPTIONS: &str = "-X --method -f --raw-field -F --field -H --header -q --jq -t --template -p --preview --input --hostname --cache";

pub fn rule_on(arguments: &[String]) -> Option<Ruling> {
    let (command, rest) = arguments.split_first()?;
    match command.as_str() {
        "repo" => rule_on_repo(&Arguments::parse(rest, REPO_OPTIONS)),
        "api" => rule_on_api(&Arguments::parse(rest, API_OPTIONS)),
        _ => rule_on_pull(&Arguments::parse(arguments, "-R --repo")),
    }
}

fn refuse_ready_or_merge() -> Option<Ruling> {
    Ruling::refuse_agents_only("marks a pull request ready, or merges it, without the gate")
}

fn rule_on_pull(words: &Arguments) -> Option<Ruling> {
    match words.operands[..] {
        ["pr", "ready" | "merge", ..] if !words.wants_help() && !words.has("--undo --disable-auto") => {
            refuse_ready_or_merge()
        }
        _ => None,
    }
}

fn refuse_public_creation() -> Option<Ruling> {
    Some(Ruling::Refuse {
        why: "creates a repository that is not private, with no scan of its history".into(),
        instead: "To scan it and ask the user first: git tf publish OWNER/NAME public",
    })
}

fn refuse_visibility_change() -> Option<Ruling> {
    Some(Ruling::Refuse {
        why: "changes who can see a repository".into(),
        instead: "To scan its history, ask the user and keep the push gate in step: git tf publish public (or private)",
    })
}

fn rule_on_repo(words: &Arguments) -> Option<Ruling> {
    match words.operands[..] {
        _ if words.wants_help() => None,
        ["create" | "new", ..] if words.has("--public --internal") => refuse_public_creation(),
        ["create" | "new", ..]
            if !words.has("--private") && words.operands.iter().any(|word| is_expanded(word)) =>
        {
            Ruling::ask("creates a repository, and does not show that it will be private")
        }
        ["edit", ..] if words.has("--visibility --accept-visibility-change-consequences") => {
            refuse_visibility_change()
        }
        _ => None,
    }
}

fn rule_on_api(words: &Arguments) -> Option<Ruling> {
    let fields = words.values("-f --raw-field -F --field");
    let field =
        |name: &str| fields.iter().rev().find_map(|field| field.strip_prefix(name)?.strip_prefix('='));
    let has_body = !fields.is_empty() || words.has("--input");
    let only_reads =
        words.values("-X --method").last().is_some_and(|method| method.eq_ignore_ascii_case("GET"));
    let endpoint = words.operands.first()?;
    let is_merge = text::pattern(r"/pulls/[^/]+/merge\b").is_match(endpoint) && words.is_given("-X --method");
    if only_reads || !has_body && !is_merge {
        return None;
    }
    let mutations =
        r"\b(markPullRequestReadyForReview|(merge|enqueue)PullRequest|enablePullRequestAutoMerge)\s*\(";
    if (is_merge || field("query").is_some_and(|query| text::pattern(mutations).is_match(query)))
        && let Some(ruling) = refuse_ready_or_merge()
    {
        return Some(ruling);
    }
    let ask_about_hidden_body = || {
        Ruling::ask("sends GitHub a body that it does not show, and that may change who can see a repository")
    };
    let path = text::pattern(r"^https?://[^/]+(/api(/v3)?)?|\?.*").replace_all(endpoint, "");
    match path.trim_matches('/').split('/').collect::<Vec<_>>()[..] {
        ["graphql"] => match field("query") {
            Some(query) if text::pattern(r"\b(create|cloneTemplate)Repository\s*\(").is_match(query) => {
                let all = fields.join(" ");
                let is_private =
                    all.contains("PRIVATE") && !all.contains("PUBLIC") && !all.contains("INTERNAL");
                if is_private { None } else { refuse_public_creation() }
            }
            Some(query) if !query.starts_with(['@', '$', '`']) => None,
            _ => ask_about_hidden_body(),
        },
        ["user", "repos"] | ["orgs", _, "repos"] | ["repos", _, _, "generate"] => {
            match (field("visibility"), field("private")) {
                _ if words.has("--input") => ask_about_hidden_body(),
                (Some("private"), None | Some("true")) | (None, Some("true")) => None,
                _ => refuse_public_creation(),
            }
        }
        // A variable may hold both owner and name, or the whole path.
        ["repos", _, _] | ["repos" | "repositories", _] | [_] => {
            let may_be_repository = path.contains('/') || is_expanded(&path);
            match field("visibility").or(field("private")) {
                _ if !may_be_repository => None,
                Some(_) => refuse_visibility_change(),
                None if words.has("--input") => ask_about_hidden_body(),
                None => None,
            }
        }
        _ => None,
    }
}
