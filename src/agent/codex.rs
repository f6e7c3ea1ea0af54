//! The Codex CLI. Its commands run in its own sandbox, unless git tf's is around it: the two do not nest.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::Value;
use tempfile::TempDir;

use super::flags::Usage;
use super::{Access, Agent, Call, Conversation, Form, schema};
use crate::process::{self, Input};
use crate::repo::Checkout;
use crate::text;

type Outcome = super::Outcome<Value>;

pub struct Codex {
    program: PathBuf,
    /// Holds the schema.
    scratch: TempDir,
}

impl Codex {
    pub fn new(program: PathBuf) -> Result<Self> {
        Ok(Self { program, scratch: TempDir::with_prefix("git-tf-codex-")? })
    }
}

impl Agent for Codex {
    fn name(&self) -> &str {
        "codex"
    }

    fn how_to_answer(&self) -> &'static str {
        "When you have finished, make your last message one JSON object of this shape, with null for a field that you leave out:"
    }

    fn usage(&self) -> Option<Usage<'_>> {
        Some(Usage {
            program: &self.program,
            help: "exec --help",
            flags: "--json --sandbox --output-schema --add-dir --config --model",
            update: "npm install --global @openai/codex@latest",
        })
    }

    fn command(&self, call: &Call, form: Form) -> Result<Command> {
        let schema = self.scratch.path().join("schema.json");
        std::fs::write(&schema, schema::strict(form.schema()).to_string())?;
        let sandbox = match call.access {
            _ if call.is_sandboxed => "danger-full-access",
            Access::Write => "workspace-write",
            Access::Read | Access::Research | Access::Run => "read-only",
        };
        let web_search = if call.access == Access::Research { "live" } else { "disabled" };
        let mut command = process::command(&self.program);
        command.args(["exec", "--json", "--sandbox", sandbox, "--output-schema"]).arg(schema);
        if call.access == Access::Write && !call.is_sandboxed {
            // A commit writes to both git dirs, and `git tf verify` to a checkout beside the worktrees.
            let git_dir = Checkout::new(call.site.dir).git(["rev-parse", "--absolute-git-dir"]).text()?;
            for dir in [Path::new(&git_dir), call.site.common_dir, call.worktree_root] {
                command.arg("--add-dir").arg(dir);
            }
        }
        command.args(call.tuning.model.iter().flat_map(|model| ["--model", model]));

        let mut set = |key: &str, value: toml::Value| {
            command.arg("--config").arg(format!("{key}={value}"));
        };
        set("approval_policy", "never".into());
        set("web_search", web_search.into());
        set("features.unbounded_connection_retries", false.into());
        if let Some(effort) = &call.tuning.effort {
            set("model_reasoning_effort", effort.as_str().into());
        }
        // The user's own policy may drop these, and a command without them counts as a person's.
        for (name, value) in call.identity() {
            set(&format!("shell_environment_policy.set.{name}"), value.into());
        }
        Ok(command)
    }

    fn conversation(&self, call: &Call, form: Form) -> Box<dyn Conversation> {
        Box::new(Events {
            form,
            prompt: call.prompt.to_owned(),
            worktree: call.site.dir.to_owned(),
            last_message: String::new(),
            tokens: None,
            outcome: None,
        })
    }
}

struct Events {
    form: Form,
    prompt: String,
    worktree: PathBuf,
    last_message: String,
    tokens: Option<u64>,
    outcome: Option<Outcome>,
}

impl Events {
    fn completed(&mut self, item: &Value) -> Vec<String> {
        let field = |name: &str| item[name].as_str().unwrap_or_default();
        match field("type") {
            "agent_message" => {
                self.last_message = field("text").to_owned();
                vec![self.last_message.clone()]
            }
            "command_execution" if field("status") != "completed" => {
                vec![super::failed(&text::last_lines(field("aggregated_output"), 3).join(" "))]
            }
            "file_change" => {
                let changes = item["changes"].as_array().into_iter().flatten();
                let paths = changes.filter_map(|change| change["path"].as_str());
                paths.map(|path| super::action("Edit", path, &self.worktree)).collect()
            }
            "web_search" => vec![format!("Search {}", field("query"))],
            "mcp_tool_call" => vec![format!("{} {} {}", field("server"), field("tool"), item["arguments"])],
            "error" => vec![field("message").to_owned()],
            _ => Vec::new(),
        }
    }

    /// The CLI does not hold the message to the schema.
    fn answer(&self) -> Outcome {
        match serde_json::from_str(&self.last_message) {
            Ok(answer @ Value::Object(_)) => self.form.judge(schema::without_nulls(answer)),
            _ => self.form.find(&self.last_message).unwrap_or_else(Outcome::no_answer),
        }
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
        match event["type"].as_str().unwrap_or_default() {
            "item.started" => {
                if let Some(command) = event["item"]["command"].as_str() {
                    // What came before this was no last message.
                    self.last_message.clear();
                    return vec![format!("Shell {}", without_shell(command))];
                }
            }
            "item.completed" => return self.completed(&event["item"]),
            "error" => return event["message"].as_str().map(str::to_owned).into_iter().collect(),
            "turn.completed" => {
                self.tokens =
                    ["input_tokens", "output_tokens"].iter().map(|kind| event["usage"][kind].as_u64()).sum();
                self.outcome = Some(self.answer());
            }
            "turn.failed" => {
                let message = event["error"]["message"].as_str().unwrap_or_default();
                self.outcome = Some(Outcome::of_error(message, "codex login"));
            }
            _ => {}
        }
        Vec::new()
    }

    fn outcome(&self, _unfinished: &[u8]) -> Option<Outcome> {
        self.outcome.clone()
    }

    fn tokens(&self) -> Option<u64> {
        self.tokens
    }
}

/// `make` for `/bin/bash -lc make`.
fn without_shell(command: &str) -> String {
    match shell_words::split(command).as_deref() {
        Ok([_, flag, script]) if flag == "-lc" || flag == "-c" => script.clone(),
        _ => command.to_owned(),
    }
}
