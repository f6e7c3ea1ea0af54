//! The Claude Code CLI.
//!
//! Its events carry no cost before the last one. So the prompt goes in as a stream that stays open,
//! and after each turn the CLI is asked what it has spent.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Agent, Call, Conversation, Outcome, Verdict};
use crate::error::Hint;
use crate::process::{self, Input};
use crate::text;

/// A wrapper that reads all of stdin before it starts the CLI would wait for ever on an open stream.
const PATIENCE_FOR_FIRST_EVENT: Duration = Duration::from_secs(4);

pub struct Claude {
    pub program: PathBuf,
}

impl Agent for Claude {
    fn name(&self) -> &str {
        "claude"
    }

    fn how_to_answer(&self) -> &'static str {
        "When you have finished, call the StructuredOutput tool with an object of this shape:"
    }

    fn command(&self, call: &Call) -> Command {
        let mut command = process::command(&self.program);
        command.args(["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]);
        command.args(["--json-schema", &text::one_line(Verdict::SCHEMA)]);
        command.args(["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]);
        command.args(["--tools", "Bash,Read,Edit,Write,Grep,Glob", "--strict-mcp-config"]);
        // Keeps a repository's own settings from switching off the user's Claude hooks.
        command.args(["--settings", r#"{"disableAllHooks":false}"#]);
        command.args(["--max-budget-usd", &format!("{:.4}", call.dollars_left.max(0.0001))]);
        for (flag, value) in [("--model", &call.tuning.model), ("--effort", &call.tuning.effort)] {
            command.args(value.iter().flat_map(|value| [flag, value]));
        }
        command.env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
        // `@/path` in a ticket would otherwise send that file to the model.
        command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
        // Unbounded, a bad key is retried for minutes.
        command.env("CLAUDE_CODE_MAX_RETRIES", "2");
        command.env("BASH_DEFAULT_TIMEOUT_MS", call.timeout.as_millis().to_string());
        command
    }

    fn conversation(&self, call: &Call) -> Box<dyn Conversation> {
        Box::new(Events {
            prompt: call.prompt.to_owned(),
            worktree: call.site.dir.to_owned(),
            ..Events::default()
        })
    }

    fn remedy(&self) -> Hint {
        Hint::shell("if it is logged out", "claude auth login")
    }
}

#[derive(Default)]
struct Events {
    prompt: String,
    worktree: PathBuf,
    input: Option<Input>,
    events_seen: u64,
    dollars: Option<f64>,
    usage_limit: Option<Outcome>,
    outcome: Option<Outcome>,
}

impl Events {
    fn send(&self, message: &Value) {
        if let Some(input) = &self.input {
            input.send(format!("{message}\n"));
        }
    }

    /// Neither the exit code nor `subtype` tells success: only a verdict without `is_error` does.
    fn judge(&self, result: &Value) -> Outcome {
        let said = || {
            let errors = result["errors"].as_array().into_iter().flatten();
            errors.chain([&result["result"]]).filter_map(Value::as_str).map(str::to_owned).collect()
        };
        if result["is_error"] == false {
            let verdict = match &result["structured_output"] {
                Value::Null => Err("ended without an answer".into()),
                answer => Verdict::from_json(answer.clone()),
            };
            return verdict.map_or_else(|why| Outcome::Unanswered { why }, Outcome::Answered);
        }
        match (result["terminal_reason"].as_str(), result["api_error_status"].as_u64()) {
            (Some("budget_exhausted"), _) => Outcome::OutOfMoney,
            (_, Some(429)) => self.usage_limit.clone().unwrap_or(Outcome::UsageLimit { resets_at: None }),
            (_, Some(401 | 403)) => {
                Outcome::Unavailable { why: "is logged out, or its key was refused".into(), said: said() }
            }
            (Some("api_error"), _) => {
                Outcome::Unavailable { why: "could not reach its model".into(), said: said() }
            }
            _ => Outcome::Unavailable { why: "stopped with an error".into(), said: said() },
        }
    }
}

impl Conversation for Events {
    fn open(&mut self, input: Input) {
        self.input = Some(input);
        self.send(&json!({"type": "user", "message": {"role": "user", "content": self.prompt}}));
    }

    fn line(&mut self, line: &[u8]) -> Vec<String> {
        let Ok(event) = serde_json::from_slice::<Value>(line) else {
            return vec![text::from_output(line.trim_ascii_end())];
        };
        self.events_seen += 1;
        let blocks = event["message"]["content"].as_array().into_iter().flatten();
        match event["type"].as_str().unwrap_or_default() {
            "assistant" => return blocks.filter_map(|block| describe(block, &self.worktree)).collect(),
            "user" => {
                let request = json!({"subtype": "get_session_cost"});
                self.send(&json!({"type": "control_request", "request_id": self.events_seen.to_string(), "request": request}));
                let failures = blocks
                    .filter(|block| block["is_error"] == true)
                    .filter_map(|block| block["content"].as_str());
                return failures
                    .map(|said| format!("  failed: {}", text::shorten(&text::one_line(said), 300)))
                    .collect();
            }
            "control_response" if self.outcome.is_none() => {
                let report = event["response"]["response"]["text"].as_str().unwrap_or_default();
                let figure =
                    report.split_once('$').and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
                self.dollars = figure.or(self.dollars);
            }
            "system" if event["subtype"] == "api_retry" => {
                return vec![format!(
                    "Retrying the model ({})",
                    event["error"].as_str().unwrap_or("no answer")
                )];
            }
            "rate_limit_event" if event["rate_limit_info"]["status"] == "rejected" => {
                let resets_at = event["rate_limit_info"]["resetsAt"]
                    .as_i64()
                    .and_then(|second| jiff::Timestamp::from_second(second).ok());
                self.usage_limit = Some(Outcome::UsageLimit { resets_at });
            }
            "result" => {
                // The end of input is the CLI's cue to exit.
                self.input = None;
                self.dollars = event["total_cost_usd"].as_f64().or(self.dollars);
                let outcome = self.judge(&event);
                // Several results can come; one with no verdict does not take back an earlier verdict.
                if !matches!(
                    (&self.outcome, &outcome),
                    (Some(Outcome::Answered(_)), Outcome::Unanswered { .. })
                ) {
                    self.outcome = Some(outcome);
                }
            }
            _ => {}
        }
        Vec::new()
    }

    fn quiet(&mut self, since: Duration) {
        if self.events_seen == 0 && since > PATIENCE_FOR_FIRST_EVENT {
            self.input = None;
        }
    }

    fn outcome(&self, _unfinished: &[u8]) -> Option<Outcome> {
        self.outcome.clone()
    }

    fn dollars(&self) -> Option<f64> {
        self.dollars
    }
}

/// A block of the model's message as a line for people, such as `Edit src/rain.rs`.
fn describe(block: &Value, worktree: &Path) -> Option<String> {
    if let Some(words) = block["text"].as_str() {
        return Some(words.to_owned());
    }
    let (tool, input) = (block["name"].as_str()?, &block["input"]);
    if tool == "StructuredOutput" {
        return Some(format!("Answer: {}", input["status"].as_str().unwrap_or("?")));
    }
    let subject =
        ["command", "file_path", "pattern"].iter().find_map(|key| input[key].as_str()).unwrap_or_default();
    let subject = Path::new(subject).strip_prefix(worktree).map_or(subject.into(), Path::to_string_lossy);
    Some(format!("{tool} {subject}"))
}
