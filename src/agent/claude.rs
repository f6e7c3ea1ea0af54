//! The Claude Code CLI.
//!
//! Its events carry no cost before the last one. So the prompt goes in as a stream that stays open,
//! and the CLI is asked what it has spent: after each turn, and once while a slow command runs.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::flags::Usage;
use super::{Access, Agent, Call, Conversation, Form, HOOK_COMMAND, claude_settings, signs};
use crate::process::{self, Input};
use crate::store::create_private_file;
use crate::text;
use crate::ticket::spec::Tier;

type Outcome = super::Outcome<Value>;

/// A wrapper that reads all of stdin before it starts the CLI would wait for ever on an open stream.
const PATIENCE_WITH_SCRIPT: Duration = Duration::from_secs(4);
/// A binary is most likely the CLI itself, slow to start. Closing its input costs the running figure.
const PATIENCE_WITH_BINARY: Duration = Duration::from_secs(60);
/// The CLI prints a tool call before it has counted the turn that made it.
const TIME_TO_COUNT_A_TURN: Duration = Duration::from_secs(1);

pub struct Claude {
    program: PathBuf,
    /// Holds the settings of a read-only role.
    scratch: TempDir,
}

impl Claude {
    pub fn new(program: PathBuf) -> Result<Self> {
        Ok(Self { program, scratch: TempDir::with_prefix("git-tf-claude-")? })
    }

    /// The value of `--settings`: JSON, or the path of a file with it.
    fn settings(&self, call: &Call) -> Result<OsString> {
        let git_tf = std::env::current_exe()?;
        // Any other failure of a hook lets the call run.
        let hook = format!("{} {HOOK_COMMAND} || exit 2", shell_words::quote(&git_tf.to_string_lossy()));
        if call.access == Access::Write {
            return Ok(claude_settings::for_implementer(&hook).to_string().into());
        }
        // These can hold a key, and every user can read a command line.
        let settings = claude_settings::for_read_only_role(&hook, &call.site)?;
        let file = self.scratch.path().join("settings.json");
        create_private_file(&file)?.write_all(settings.to_string().as_bytes())?;
        Ok(file.into())
    }

    fn is_script(&self) -> bool {
        let mut magic = [0; 2];
        File::open(&self.program).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"#!"
    }
}

impl Agent for Claude {
    fn name(&self) -> &str {
        "claude"
    }

    fn how_to_answer(&self) -> &'static str {
        "When you have finished, call the StructuredOutput tool with an object of this shape:"
    }

    fn usage(&self) -> Option<Usage<'_>> {
        Some(Usage {
            program: &self.program,
            help: "--help",
            flags: "--input-format --output-format --verbose --json-schema --strict-mcp-config --restricted
                --permission-mode --tools --allowedTools --settings --max-budget-usd --model --effort",
            update: "claude update",
        })
    }

    fn command(&self, call: &Call, form: Form) -> Result<Command> {
        let mut command = process::command(&self.program);
        command.args(["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]);
        command.args(["--json-schema", &form.schema().to_string(), "--strict-mcp-config"]);
        let rights = match call.access {
            Access::Read => "--restricted --permission-mode dontAsk --tools Read,Grep,Glob,Bash",
            Access::Run => {
                "--restricted --permission-mode dontAsk --tools Read,Grep,Glob,Bash --allowedTools Bash"
            }
            Access::Research => {
                "--restricted --permission-mode dontAsk --tools Read,Grep,Glob,Bash,WebSearch,WebFetch,Agent \
                 --allowedTools WebSearch,WebFetch,Agent"
            }
            Access::Write => {
                "--permission-mode acceptEdits --allowedTools Bash --tools Bash,Read,Edit,Write,Grep,Glob"
            }
        };
        command.args(rights.split(' '));
        command.arg("--settings").arg(self.settings(call)?);
        command.args(["--max-budget-usd", &format!("{:.4}", call.dollars_left.max(0.0001))]);
        let by_tier = std::env::var_os("ANTHROPIC_MODEL").is_none().then_some(match call.tier {
            Tier::Rote => "haiku",
            Tier::Contained => "sonnet",
            Tier::Complex => "opus",
        });
        let model = call.tuning.model.as_deref().or(by_tier);
        for (flag, value) in [("--model", model), ("--effort", call.tuning.effort.as_deref())] {
            command.args(value.iter().flat_map(|value| [flag, value]));
        }
        if call.tuning.effort.is_some() {
            command.env_remove("CLAUDE_CODE_EFFORT_LEVEL");
        }
        command.env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
        // `@/path` in a ticket would otherwise send that file to the model.
        command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
        // Unbounded, a bad key is retried for minutes.
        command.env("CLAUDE_CODE_MAX_RETRIES", "2");
        command.env("BASH_DEFAULT_TIMEOUT_MS", call.timeout.as_millis().to_string());
        Ok(command)
    }

    fn conversation(&self, call: &Call, form: Form) -> Box<dyn Conversation> {
        Box::new(Events {
            form,
            prompt: call.prompt.to_owned(),
            worktree: call.site.dir.to_owned(),
            patience_for_first_event: if self.is_script() {
                PATIENCE_WITH_SCRIPT
            } else {
                PATIENCE_WITH_BINARY
            },
            input: None,
            events_seen: 0,
            has_uncounted_turn: false,
            dollars: None,
            usage_limit: None,
            is_logged_out: false,
            outcome: None,
        })
    }
}

struct Events {
    form: Form,
    prompt: String,
    worktree: PathBuf,
    input: Option<Input>,
    patience_for_first_event: Duration,
    events_seen: u64,
    has_uncounted_turn: bool,
    dollars: Option<f64>,
    usage_limit: Option<Outcome>,
    /// With no login the CLI makes no request, so its result has no HTTP status to tell that by.
    is_logged_out: bool,
    outcome: Option<Outcome>,
}

impl Events {
    fn send(&self, message: &Value) {
        if let Some(input) = &self.input {
            input.send(format!("{message}\n"));
        }
    }

    fn ask_for_cost(&mut self) {
        self.has_uncounted_turn = false;
        let (id, request) = (self.events_seen.to_string(), json!({"subtype": "get_session_cost"}));
        self.send(&json!({"type": "control_request", "request_id": id, "request": request}));
    }

    /// Neither the exit code nor `subtype` tells success: only a verdict without `is_error` does.
    fn judge(&self, result: &Value) -> Outcome {
        let said = || -> Vec<String> {
            let errors = result["errors"].as_array().into_iter().flatten();
            errors.chain([&result["result"]]).filter_map(Value::as_str).map(str::to_owned).collect()
        };
        if result["is_error"] == false {
            let outcome = match &result["structured_output"] {
                Value::Null => self.form.find_promise(result["result"].as_str().unwrap_or_default()),
                answer => Some(self.form.judge(answer.clone())),
            };
            return outcome.unwrap_or_else(Outcome::no_answer);
        }
        let unavailable = |why: &str| Outcome::Unavailable { why: why.into(), said: said(), fix: None };
        let outage = |why: &str| Outcome::Outage { why: why.into(), said: said() };
        let logged_out = |why: &str| Outcome::Unavailable {
            why: why.into(),
            said: said(),
            fix: Some("claude auth login".into()),
        };
        match (result["terminal_reason"].as_str(), result["api_error_status"].as_u64()) {
            (Some("budget_exhausted"), _) => Outcome::OutOfBudget,
            (_, Some(429)) => self.usage_limit.clone().unwrap_or(Outcome::UsageLimit { resets_at: None }),
            (_, Some(401 | 403)) => logged_out("is logged out, or its key was refused"),
            (_, Some(status @ (408 | 500..))) => outage(&format!("got error {status} from its model")),
            (Some("prompt_too_long"), _) | (_, Some(413)) => Outcome::PromptTooLong,
            _ if signs::of_long_prompt(&said().join("\n")) => Outcome::PromptTooLong,
            (_, Some(status)) => unavailable(&format!("got error {status} from its model")),
            _ if self.is_logged_out => logged_out("is logged out"),
            (Some("api_error"), _) => outage("could not reach its model"),
            _ => unavailable("stopped with an error"),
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
            "assistant" => {
                self.has_uncounted_turn = true;
                self.is_logged_out = event["error"] == "authentication_failed";
                return blocks.filter_map(|block| describe(block, &self.worktree)).collect();
            }
            "user" => {
                self.ask_for_cost();
                let failures = blocks
                    .filter(|block| block["is_error"] == true)
                    .filter_map(|block| block["content"].as_str());
                return failures.map(super::failed).collect();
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
        if self.events_seen == 0 && since > self.patience_for_first_event {
            self.input = None;
        } else if self.has_uncounted_turn && since > TIME_TO_COUNT_A_TURN {
            self.ask_for_cost();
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
        return Some(input["status"].as_str().map_or("Answer".into(), |status| format!("Answer: {status}")));
    }
    let subject =
        ["command", "file_path", "pattern"].iter().find_map(|key| input[key].as_str()).unwrap_or_default();
    Some(super::action(tool, subject, worktree))
}
