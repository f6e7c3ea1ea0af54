//! Any command line as the agent: the prompt on stdin, the verdict on stdout.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use super::answer::last_object;
use super::{Agent, Call, Conversation, Form, Outcome};
use crate::error::Failure;
use crate::process::{self, Input, Tail};
use crate::text;

/// How far from the end of stdout a verdict is looked for.
const VERDICT_WINDOW: usize = 1 << 20;
/// No call uses this many, and sums of fewer cannot overflow.
const MOST_TOKENS: u64 = 1 << 40;

pub struct AnyCommand {
    /// The program alone: this goes into attestations, and the rest of the line may hold a key.
    name: String,
    script: String,
}

impl AnyCommand {
    /// `program` is the first word of `setting`, and `find` looks it up.
    pub fn new(setting: &str, program: &str, find: impl Fn() -> Result<PathBuf, Failure>) -> Result<Self> {
        let mut script = setting.trim().to_owned();
        // Only a path can be checked here: any other word may be the shell's own.
        let is_path =
            program.contains('/') && !program.contains(['=', '$', '~', '(', '`', ';', '<', '>', '|', '&']);
        if is_path {
            // A relative path means the user's copy, so a branch cannot swap its own agent.
            let found = find()?;
            if let Some(arguments) = script.strip_prefix(program) {
                script = format!("{}{arguments}", shell_words::quote(&found.to_string_lossy()));
            }
        } else if program.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b)) {
            let known = process::shell(r#"command -v -- "$0""#).arg(program).output()?.status.success();
            if !known {
                find()?;
            }
        }
        let words = shell_words::split(setting)?;
        let name = words.iter().find(|word| !word.contains('=')).and_then(|word| word.rsplit('/').next());
        Ok(Self { name: name.unwrap_or("agent").to_owned(), script })
    }
}

impl Agent for AnyCommand {
    fn name(&self) -> &str {
        &self.name
    }

    fn how_to_answer(&self) -> &'static str {
        "End your output with one JSON object of this shape, on lines of its own:"
    }

    fn shows_its_actions(&self) -> bool {
        false
    }

    fn command(&self, call: &Call, _: Form) -> Result<Command> {
        let mut command = process::shell(&self.script);
        command.env("GIT_TF_TIER", call.tier.to_string());
        for (name, value) in [("GIT_TF_MODEL", &call.tuning.model), ("GIT_TF_EFFORT", &call.tuning.effort)] {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        Ok(command)
    }

    fn conversation(&self, call: &Call, form: Form) -> Box<dyn Conversation> {
        Box::new(PlainText { form, prompt: call.prompt.to_owned(), stdout: Tail::keeping(VERDICT_WINDOW) })
    }
}

struct PlainText {
    form: Form,
    prompt: String,
    stdout: Tail,
}

impl Conversation for PlainText {
    fn open(&mut self, input: Input) {
        input.send(std::mem::take(&mut self.prompt));
    }

    fn line(&mut self, line: &[u8]) -> Vec<String> {
        self.stdout.push(line);
        vec![text::from_output(line.trim_ascii_end())]
    }

    /// Only a valid answer counts as the end: other JSON may be a line of its log.
    fn is_over(&self, unfinished: &[u8]) -> bool {
        matches!(self.outcome(unfinished), Some(Outcome::Answered(_)))
    }

    fn outcome(&self, unfinished: &[u8]) -> Option<Outcome<Value>> {
        let output = self.stdout.text() + &text::from_output(unfinished);
        self.form.find(output.trim_start_matches('\u{feff}'))
    }

    fn final_dollars(&self) -> Option<f64> {
        self.last_object()?["cost_usd"].as_f64().filter(|dollars| *dollars >= 0.0)
    }

    fn tokens(&self) -> Option<u64> {
        self.last_object()?["tokens"].as_u64().filter(|tokens| *tokens < MOST_TOKENS)
    }
}

impl PlainText {
    fn last_object(&self) -> Option<Value> {
        last_object(self.stdout.text().trim_start_matches('\u{feff}'))
    }
}
