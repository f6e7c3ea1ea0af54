//! What an agent's error message shows about its provider. Most CLIs tell of such a failure only in words.

use serde_json::Value;

use super::Outcome;
use crate::text;

/// Of a command's last output. Earlier lines may be those of the tests that it ran.
pub const LINES_READ: usize = 5;
/// What comes before an HTTP status.
const STATUS: &str = r#"(status|code|error|http)["':= ]*"#;

fn says(message: &str, words: &str) -> bool {
    text::pattern(&format!(r"(?i)\b({words})\b")).is_match(message)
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

/// A refusal that comes from the provider, and says nothing about the work.
pub fn of_provider(message: &str) -> Option<Outcome<Value>> {
    if of_long_prompt(message) {
        Some(Outcome::PromptTooLong)
    } else if says(
        message,
        &format!(
            "{STATUS}429|(usage|rate)[ _]limit(_error)?|resource_exhausted|exceeded your (current )?quota|quota exceeded"
        ),
    ) {
        Some(Outcome::UsageLimit { resets_at: None })
    } else if says(
        message,
        &format!(
            "{STATUS}5[0-9][0-9]|overloaded(_error)?|high demand|at capacity|service unavailable|bad gateway|connection error"
        ),
    ) {
        Some(Outcome::Outage {
            why: "found its model overloaded or down".into(),
            said: text::last_lines(message, 8),
        })
    } else {
        None
    }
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
            ("Prompt is too long", "prompt_too_long"),
            ("Codex ran out of room in the model's context window", "prompt_too_long"),
            ("The input token count exceeds the maximum number of tokens allowed", "prompt_too_long"),
        ] {
            assert_eq!(kind(message), Some(expected.into()), "{message}");
        }
        for message in
            ["sh: 1: agent: not found", "error at line 512", "write failed: Disk quota exceeds limits"]
        {
            assert_eq!(kind(message), None, "{message}");
        }
    }
}
