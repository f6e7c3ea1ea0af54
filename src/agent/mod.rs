//! Calling a coding agent. Whatever it answers is a claim.

mod answer;
mod claude;
mod claude_settings;
mod codex;
mod command;
mod flags;
mod gemini;
mod listener;
mod outline;
mod prompt;
mod review;
mod schema;
mod shortening;
mod signs;
mod stage;
mod transcript;
mod verdict;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use answer::Answer;
pub use flags::check_flags;
pub use outline::Outline;
pub use prompt::{Brief, Template};
pub use review::Review;
pub use shortening::shortened;
pub use stage::{Stage, StageAnswer};
pub use transcript::Transcript;
pub use verdict::{ChangedTest, Claim, Status, Verdict};

use crate::error::Failure;
use crate::process::{self, Ending, Input, Limits, Site};
use crate::report::Reporter;
use crate::text;
use crate::ticket::TicketId;
use crate::ticket::spec::Tier;
use answer::Form;
use flags::Usage;
use listener::Listener;

/// The hidden command that is Claude Code's PreToolUse hook.
pub const HOOK_COMMAND: &str = "pre-tool-use";
/// An agent that keeps printing gets this many times the silence that would end it.
const TIMEOUTS_PER_CALL: u32 = 4;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tuning {
    pub model: Option<String>,
    pub effort: Option<String>,
}

/// What an agent may do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Reading, the web and subagents.
    Research,
    /// Reading, and any command, in a sandboxed checkout that is thrown away.
    Run,
    Write,
}

/// Hears what a call costs, and ends it when the run can afford no more.
pub trait Meter {
    /// Each new figure for the whole call.
    fn spent(&mut self, dollars: f64) -> Result<()>;

    fn is_exhausted(&self) -> bool;
}

pub struct Call<'a> {
    pub ticket: &'a TicketId,
    /// The value of `GIT_TF_ROLE`.
    pub role: &'a str,
    pub access: Access,
    /// Picks the model, unless `tuning` does.
    pub tier: Tier,
    pub prompt: &'a str,
    pub site: Site<'a>,
    /// Where worktrees and verification checkouts go. It exists.
    pub worktree_root: &'a Path,
    pub tuning: &'a Tuning,
    /// What one recipe may take, and so how long an agent has reason to be silent.
    pub timeout: Duration,
    pub dollars_left: f64,
    pub transcript: &'a Transcript,
    /// Whether git tf's own sandbox is around the agent.
    pub is_sandboxed: bool,
}

impl Call<'_> {
    /// The variables by which git and `git tf` know this call's commands from a person's.
    fn identity(&self) -> Vec<(String, String)> {
        let mut marked = process::command("");
        self.site.enter_as_agent(&mut marked, self.ticket, self.role);
        let set = marked.get_envs().filter_map(|(name, value)| Some((name.to_str()?, value?.to_str()?)));
        set.filter(|(name, _)| name.starts_with("GIT_"))
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outcome<A = Verdict> {
    Answered(A),
    /// It ran and gave no usable answer. `why` completes "the agent …".
    Unanswered {
        why: String,
    },
    /// It exited with an error and no answer.
    Crashed {
        why: String,
        said: Vec<String>,
    },
    /// Its login or its model failed; trying again at once would not help.
    Unavailable {
        why: String,
        said: Vec<String>,
        fix: Option<String>,
    },
    UsageLimit {
        resets_at: Option<jiff::Timestamp>,
    },
    /// Its model is overloaded or out of reach, which should pass.
    Outage {
        why: String,
        said: Vec<String>,
    },
    PromptTooLong,
    /// The run's money or time ran out.
    OutOfBudget,
    Interrupted,
}

impl<A> Outcome<A> {
    /// Whether the provider would not serve the call, so that it does not count as one.
    pub fn was_turned_away(&self) -> bool {
        matches!(self, Self::UsageLimit { .. } | Self::Outage { .. })
    }
}

impl Outcome<Value> {
    fn no_answer() -> Self {
        Self::Unanswered { why: "ended without an answer".into() }
    }

    fn crashed(code: i32, said: Vec<String>) -> Self {
        Self::Crashed { why: format!("exited with code {code} and gave no answer"), said }
    }

    fn logged_out(said: Vec<String>, login: &str) -> Self {
        Self::Unavailable {
            why: "is logged out, or its key was refused".into(),
            said,
            fix: Some(login.into()),
        }
    }

    /// For a CLI that tells of a failure only in words. `login` is the command that logs it in.
    fn of_error(message: &str, login: &str) -> Self {
        let said = text::last_lines(message, 8);
        if signs::of_no_login(message) {
            return Self::logged_out(said, login);
        }
        let unreachable = || Self::Outage { why: "could not reach its model".into(), said: said.clone() };
        let known =
            signs::of_provider(message).or_else(|| signs::of_no_connection(message).then(unreachable));
        known.unwrap_or(Self::Unavailable { why: "stopped with an error".into(), said, fix: None })
    }

    pub fn read<A: Answer>(self) -> Outcome<A> {
        match self {
            Self::Answered(json) => {
                A::from_json(&json).map_or_else(|why| Outcome::Unanswered { why }, Outcome::Answered)
            }
            Self::Unanswered { why } => Outcome::Unanswered { why },
            Self::Crashed { why, said } => Outcome::Crashed { why, said },
            Self::Unavailable { why, said, fix } => Outcome::Unavailable { why, said, fix },
            Self::UsageLimit { resets_at } => Outcome::UsageLimit { resets_at },
            Self::Outage { why, said } => Outcome::Outage { why, said },
            Self::PromptTooLong => Outcome::PromptTooLong,
            Self::OutOfBudget => Outcome::OutOfBudget,
            Self::Interrupted => Outcome::Interrupted,
        }
    }
}

pub struct Reply {
    pub outcome: Outcome<Value>,
    /// None if the agent reports no cost.
    pub dollars: Option<f64>,
    pub tokens: Option<u64>,
    pub elapsed: Duration,
    pub ending: Ending,
}

pub trait Agent {
    fn name(&self) -> &str;

    /// The prompt's sentence on where the answer goes.
    fn how_to_answer(&self) -> &'static str;

    /// Whether the transcript has every command that it runs and every file that it writes.
    fn shows_its_actions(&self) -> bool {
        true
    }

    /// What it must understand, if it is a known CLI.
    fn usage(&self) -> Option<Usage<'_>> {
        None
    }

    fn command(&self, call: &Call, form: Form) -> Result<Command>;

    fn conversation(&self, call: &Call, form: Form) -> Box<dyn Conversation>;
}

/// What a backend makes of its agent's stdout.
pub trait Conversation {
    fn open(&mut self, input: Input);

    /// Returns what to show for this line.
    fn line(&mut self, line: &[u8]) -> Vec<String>;

    fn quiet(&mut self, _since: Duration) {}

    /// How the call ends if nothing more comes. `unfinished` is a last line that has no newline yet.
    fn outcome(&self, unfinished: &[u8]) -> Option<Outcome<Value>>;

    /// Whether nothing more is to be expected, so that it need not be waited for.
    fn is_over(&self, unfinished: &[u8]) -> bool {
        self.outcome(unfinished).is_some()
    }

    /// What it means that the agent exited with an error and no answer.
    fn crash(&self, code: i32, said: Vec<String>) -> Outcome<Value> {
        signs::in_last_words(&said).unwrap_or_else(|| Outcome::crashed(code, said))
    }

    /// Read and written in the whole call, once it is over.
    fn tokens(&self) -> Option<u64> {
        None
    }

    /// The cost so far.
    fn dollars(&self) -> Option<f64> {
        None
    }

    /// The cost once the call is over, however it ended.
    fn final_dollars(&self) -> Option<f64> {
        self.dollars()
    }
}

/// A line of activity, such as `Edit src/rain.rs`.
fn action(tool: &str, subject: &str, worktree: &Path) -> String {
    let subject = Path::new(subject).strip_prefix(worktree).map_or(subject.into(), Path::to_string_lossy);
    format!("{tool} {subject}")
}

/// The line under an action that failed.
fn failed(said: &str) -> String {
    format!("  failed: {}", text::shorten(&text::one_line(said), 300))
}

/// The agent that the `agent` setting names, once its program is known to exist.
pub fn resolve(setting: Option<&str>, user_checkout: &Path) -> Result<Box<dyn Agent>> {
    let Some(setting) = setting.or(installed()) else {
        bail!(
            Failure::error("no agent is set, and none of claude, codex and gemini is on PATH")
                .hint("to do the work yourself", ["pickup", "ID"])
                .hint("install one, or name another command", ["init", "--agent", "COMMAND"])
        );
    };
    let words = shell_words::split(setting)
        .map_err(|error| unusable(format!("the agent '{setting}' has a {error}")))?;
    let program = words.first().map_or("", String::as_str);
    let find = || {
        which::which_in(program, std::env::var_os("PATH"), user_checkout)
            .map_err(|_| unusable(format!("the agent '{program}' was not found, or is not executable")))
    };
    if let [only] = &words[..] {
        match only.rsplit('/').next() {
            Some("claude") => return Ok(Box::new(claude::Claude::new(find()?)?)),
            Some("codex") => return Ok(Box::new(codex::Codex::new(find()?)?)),
            Some("gemini") => return Ok(Box::new(gemini::Gemini::new(find()?)?)),
            _ => {}
        }
    }
    Ok(Box::new(command::AnyCommand::new(setting, program, find)?))
}

/// The first agent on PATH that has an adapter.
pub fn installed() -> Option<&'static str> {
    ["claude", "codex", "gemini"].into_iter().find(|name| which::which(name).is_ok())
}

fn unusable(why: String) -> Failure {
    Failure::error(why).hint("install it, or name another", ["init", "--agent", "COMMAND"])
}

/// Runs the agent until it has given an `A`, or cannot. `start` runs its process to the end.
pub fn call<A: Answer>(
    agent: &dyn Agent,
    call: &Call,
    reporter: &dyn Reporter,
    meter: &mut dyn Meter,
    start: impl FnOnce(Command, Limits, &mut dyn process::Watcher) -> Result<Ending>,
) -> Result<Reply> {
    let command = agent.command(call, Form::of::<A>())?;
    let mut listener = Listener::new(
        agent.conversation(call, Form::of::<A>()),
        call.transcript.record(call.prompt)?,
        reporter,
        meter,
    );
    // The margin lets an agent's own limit on a command strike first.
    let limits = Limits::Agent { time: call.timeout * TIMEOUTS_PER_CALL, silence: call.timeout.mul_f64(1.1) };
    let started = Instant::now();
    let ending = start(command, limits, &mut listener)?;
    listener.flush()?;
    let unanswered = |why: String| Outcome::Unanswered { why };
    let outcome = match (ending, listener.conversation.outcome(b"")) {
        (Ending::Interrupted, _) => Outcome::Interrupted,
        (_, Some(answer @ Outcome::Answered(_))) => answer,
        (Ending::StoppedByWatcher, _) => Outcome::OutOfBudget,
        (Ending::Silent(time), _) => {
            unanswered(format!("was silent for {} and was ended", text::duration(time)))
        }
        (Ending::OutOfTime(time), _) => {
            unanswered(format!("was still running after {} and was ended", text::duration(time)))
        }
        (Ending::Exited(code @ 1..), None | Some(Outcome::Unanswered { .. })) => {
            listener.conversation.crash(code, process::Watcher::last_words(&listener))
        }
        // Gemini's result leaves out the HTTP status, which it prints on stderr.
        (Ending::Exited(1..), Some(unexplained @ Outcome::Unavailable { fix: None, .. })) => {
            signs::in_last_words(&process::Watcher::last_words(&listener)).unwrap_or(unexplained)
        }
        (_, Some(outcome)) => outcome,
        (_, None) => Outcome::no_answer(),
    };
    let (dollars, tokens) = (listener.conversation.final_dollars(), listener.conversation.tokens());
    Ok(Reply { outcome, dollars, tokens, elapsed: started.elapsed(), ending })
}
