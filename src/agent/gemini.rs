//! The Gemini CLI. Its shell switches git's hooks off, so only the audit sees what it does to refs.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;
use tempfile::TempDir;

use super::flags::Usage;
use super::{Access, Agent, Call, Conversation, Form, signs};
use crate::process::{self, Input};
use crate::text;

type Outcome = super::Outcome<Value>;

/// It asks for a login when it is run on a terminal.
const LOGIN: &str = "gemini";
/// The exit code, which comes with no event.
const LOGGED_OUT: i32 = 41;
/// What an agent that may not write can still do in the shell.
const READING_HISTORY: &str = r#"
[[rule]]
toolName = "run_shell_command"
commandPrefix = ["git diff", "git log", "git show"]
decision = "allow"
priority = 200

[[rule]]
toolName = "run_shell_command"
argsPattern = "--output"
decision = "deny"
priority = 300
"#;
const ANY_COMMAND: &str = r#"
[[rule]]
toolName = "run_shell_command"
allowRedirection = true
decision = "allow"
priority = 200
"#;

pub struct Gemini {
    program: PathBuf,
    /// Holds the policy.
    scratch: TempDir,
}

impl Gemini {
    pub fn new(program: PathBuf) -> Result<Self> {
        Ok(Self { program, scratch: TempDir::with_prefix("git-tf-gemini-")? })
    }
}

impl Agent for Gemini {
    fn name(&self) -> &str {
        "gemini"
    }

    fn how_to_answer(&self) -> &'static str {
        "End your last message with one JSON object of this shape, on lines of its own:"
    }

    fn usage(&self) -> Option<Usage<'_>> {
        Some(Usage {
            program: &self.program,
            help: "--help",
            flags: "--output-format --skip-trust --approval-mode --admin-policy --model",
            update: "npm install --global @google/gemini-cli@latest",
        })
    }

    fn command(&self, call: &Call, _: Form) -> Result<Command> {
        // No approval mode is read-only: unattended, the model may enter and leave plan mode by itself.
        // What a subagent does is in no event.
        let (approval, denied, allowed) = match call.access {
            Access::Read | Access::Run => ("default", "*", "read_file list_directory glob grep_search"),
            Access::Research => {
                ("default", "*", "read_file list_directory glob grep_search google_web_search web_fetch")
            }
            Access::Write => ("yolo", "invoke_agent google_web_search web_fetch", ""),
        };
        let shell = match call.access {
            Access::Write => "",
            Access::Run => ANY_COMMAND,
            Access::Read | Access::Research => READING_HISTORY,
        };
        let policy = self.scratch.path().join("policy.toml");
        std::fs::write(&policy, rules("deny", denied, 100) + &rules("allow", allowed, 200) + shell)?;
        let mut command = process::command(&self.program);
        command.args(["--output-format", "stream-json", "--skip-trust", "--approval-mode", approval]);
        command.arg("--admin-policy").arg(policy);
        command.args(call.tuning.model.iter().flat_map(|model| ["--model", model]));
        for (name, value) in call.identity().into_iter().filter(|(name, _)| name.starts_with("GIT_TF_")) {
            command.env(format!("{}{name}", process::KEPT_BY_GEMINI), value);
        }
        Ok(command)
    }

    fn conversation(&self, call: &Call, form: Form) -> Box<dyn Conversation> {
        Box::new(Events {
            form,
            prompt: without_attachments(call.prompt),
            worktree: call.site.dir.to_owned(),
            message: String::new(),
            shown: 0,
            last_error: String::new(),
            tokens: None,
            outcome: None,
        })
    }
}

fn rules(decision: &str, tools: &str, priority: u32) -> String {
    let rule =
        |tool| format!("[[rule]]\ntoolName = '{tool}'\ndecision = '{decision}'\npriority = {priority}\n");
    tools.split_whitespace().map(rule).collect()
}

/// The CLI replaces `@path` with that file, unless a backslash comes before it.
fn without_attachments(prompt: &str) -> String {
    if !prompt.contains('@') {
        return prompt.to_owned();
    }
    format!(
        "{}\nEach at sign above has had a backslash put before it; read it without.\n",
        prompt.replace('@', r"\@")
    )
}

struct Events {
    form: Form,
    prompt: String,
    worktree: PathBuf,
    /// What the model has said since its last tool call. It comes in pieces.
    message: String,
    /// How many bytes of `message`.
    shown: usize,
    last_error: String,
    tokens: Option<u64>,
    outcome: Option<Outcome>,
}

impl Events {
    fn show_up_to(&mut self, end: usize) -> Vec<String> {
        let start = std::mem::replace(&mut self.shown, end);
        self.message[start..end].lines().map(str::to_owned).collect()
    }

    fn describe(&self, event: &Value) -> String {
        let given = |key: &&str| event["parameters"][key].as_str();
        let subject = ["command", "file_path", "pattern", "query"].iter().find_map(given);
        let tool = match event["tool_name"].as_str().unwrap_or_default() {
            "run_shell_command" => "Shell",
            "read_file" => "Read",
            "write_file" => "Write",
            "replace" => "Edit",
            other => other,
        };
        let place = given(&"dir_path").map(|dir| format!(" (in {dir})")).unwrap_or_default();
        super::action(tool, subject.unwrap_or_default(), &self.worktree) + &place
    }
}

impl Conversation for Events {
    fn open(&mut self, input: Input) {
        input.send(std::mem::take(&mut self.prompt));
    }

    fn line(&mut self, line: &[u8]) -> Vec<String> {
        let Ok(event) = serde_json::from_slice::<Value>(line) else {
            return vec![text::from_output(line.trim_ascii_end())];
        };
        let error = event["error"]["message"].as_str();
        match event["type"].as_str().unwrap_or_default() {
            "message" if event["role"] == "assistant" => {
                self.message += event["content"].as_str().unwrap_or_default();
                self.show_up_to(self.message.rfind('\n').map_or(0, |newline| newline + 1).max(self.shown))
            }
            "tool_use" => {
                let mut lines = self.show_up_to(self.message.len());
                lines.push(self.describe(&event));
                (self.message, self.shown) = Default::default();
                lines
            }
            "tool_result" => error.map(super::failed).into_iter().collect(),
            "error" => {
                self.last_error = event["message"].as_str().unwrap_or_default().to_owned();
                vec![self.last_error.clone()]
            }
            "result" => {
                self.tokens = event["stats"]["total_tokens"].as_u64();
                // It sends nothing that would overflow the model's context, and calls that a success.
                let has_sent_nothing =
                    self.tokens == Some(0) && self.message.is_empty() && self.last_error.is_empty();
                self.outcome = Some(if event["status"] == "success" && has_sent_nothing {
                    Outcome::PromptTooLong
                } else if event["status"] == "success" {
                    self.form.find(&self.message).unwrap_or_else(Outcome::no_answer)
                } else {
                    Outcome::of_error(error.unwrap_or(&self.last_error), LOGIN)
                });
                self.show_up_to(self.message.len())
            }
            _ => Vec::new(),
        }
    }

    fn outcome(&self, _unfinished: &[u8]) -> Option<Outcome> {
        self.outcome.clone()
    }

    fn tokens(&self) -> Option<u64> {
        self.tokens
    }

    fn crash(&self, code: i32, said: Vec<String>) -> Outcome {
        if code == LOGGED_OUT {
            return Outcome::logged_out(said, LOGIN);
        }
        signs::of_provider(&said.join("\n")).unwrap_or_else(|| Outcome::crashed(code, said))
    }
}
