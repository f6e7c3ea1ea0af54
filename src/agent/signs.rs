//! What an agent's error message shows about its provider. Most CLIs tell of such a failure only in words.

use serde_json::Value;

use super::Outcome;
use crate::text;

/// Of a command's last output. Earlier lines may be those of the tests that it ran.
const LINES_READ: usize = 5;
/// What comes before an HTTP status.
const STATUS: &str = r#"(status|code|error|http)["':= ]*"#;

fn says(message: &str, words: &str) -> bool {
    text::pattern(&format!(r"(?im)\b({words})\b")).is_match(message)
}

pub fn of_no_login(message: &str) -> bool {
    says(message, "status:? 40[13]|unauthorized|unauthenticated|api key|(log|sign) ?in")
}

pub fn of_no_connection(message: &str) -> bool {
    says(
        message,
        "connection|network|timed out|stream disconnected|fetch failed|error sending request|E(CONN|NOTFOUND|AI_AGAIN)[A-Z]*",
    )
}

pub fn of_long_prompt(message: &str) -> bool {
    says(
        message,
        "(prompt|input) is too long|context_length_exceeded|request_too_large|maximum context length\
         |(exceeds|room in) the (model's )?(context window|maximum (number of tokens|length))",
    )
}

/// The words alone are not enough: "rate limit" may be in a ticket's title, and "quota exceeded" may be about a disk.
fn of_usage_limit(message: &str) -> bool {
    says(message, &format!("{STATUS}429|too many requests|resource_exhausted|exceeded your (current )?quota"))
        || says(message, "(usage|rate)[ _]?limit[ _]?(error|reached|exceeded)")
        || says(message, r"(hit|reached|exceeded) (your|the) (\w+ )?(usage|rate) limit")
        || says(message, r#"(^|[:" ]*[:"] ?)quota exceeded"#)
}

fn of_outage(message: &str) -> bool {
    says(message, &format!("{STATUS}5[0-9][0-9]|service unavailable|bad gateway|connection error"))
        || says(message, "overloaded(_error|$)|(is|are|currently) overloaded|high demand|at capacity")
}

/// A refusal that comes from the provider, and says nothing about the work.
pub fn of_provider(message: &str) -> Option<Outcome<Value>> {
    if of_long_prompt(message) {
        Some(Outcome::PromptTooLong)
    } else if of_usage_limit(message) {
        Some(Outcome::UsageLimit { resets_at: None })
    } else if of_outage(message) {
        Some(Outcome::Outage {
            why: "found its model overloaded or down".into(),
            said: text::last_lines(message, 8),
        })
    } else {
        None
    }
}

/// The same for the lines that a command printed before it exited with an error.
pub fn in_last_words(said: &[String]) -> Option<Outcome<Value>> {
    of_provider(&said[said.len().saturating_sub(LINES_READ)..].join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_providers_refusal_is_told_from_other_errors() {
        let kind = |message| {
            of_provider(message).map(|outcome| serde_json::to_value(outcome).unwrap()["kind"].clone())
        };
        for (message, expected) in [
            (r#"API Error: 529 {"type":"overloaded_error"}"#, "outage"),
            ("unexpected status 503 Service Unavailable", "outage"),
            (r#"{"error":{"code":500,"message":"Internal"}}"#, "outage"),
            ("Selected model is at capacity", "outage"),
            ("exceeded retry limit, last status: 429", "usage_limit"),
            ("You've hit your usage limit. Try again later.", "usage_limit"),
            ("openai.RateLimitError: Rate limit reached for gpt", "usage_limit"),
            ("Quota exceeded. Check your plan", "usage_limit"),
            ("Error: Overloaded", "outage"),
            ("The model is overloaded. Please try again later.", "outage"),
            ("Prompt is too long", "prompt_too_long"),
            ("Codex ran out of room in the model's context window", "prompt_too_long"),
            ("The input token count exceeds the maximum number of tokens allowed", "prompt_too_long"),
        ] {
            assert_eq!(kind(message), Some(expected.into()), "{message}");
        }
        for message in [
            "sh: 1: agent: not found",
            "error at line 512",
            "write failed: Disk quota exceeds limits",
            "write failed: Disk quota exceeded",
            "Add a rate limit to writes\nModuleNotFoundError: No module named 'yaml'",
            "TypeError: no overloaded function matches",
        ] {
            assert_eq!(kind(message), None, "{message}");
        }
    }
}
