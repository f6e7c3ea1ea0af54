//! `ticket-flow.notify`: the user's own command, which gets one JSON event on stdin.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::record::Ending;
use super::summary::Summary;
use super::tally::{Fate, Line};
use super::waiting;
use crate::process::{self, Ending as Exit, Input, Limits, Stream, Watcher, interrupt};
use crate::project::Project;
use crate::publish;
use crate::repo::{Key, Redactor, Settings};
use crate::text;
use crate::ticket::{State, TicketId};

const TIME_LIMIT: Duration = Duration::from_secs(30);

pub fn if_waiting(project: &Project, settings: &Settings, id: &TicketId) {
    send(project, settings, || {
        let Some(waiting) = waiting::of(project, &project.tracker.get(id)?)? else { return Ok(None) };
        let text = format!("{id} needs you: {}", waiting.why);
        Ok(Some(
            json!({"event": "needs-person", "ticket": id, "title": waiting.title, "text": text, "next": waiting.next.command}),
        ))
    });
}

pub(super) fn run_ended(project: &Project, settings: &Settings, summary: impl FnOnce() -> Result<Summary>) {
    send(project, settings, || {
        let Summary { run, ending, tally, .. } = summary()?;
        let landed = tally.landed().count();
        let waits = |line: &&Line| {
            line.left_over.is_some()
                || matches!(
                    line.fate,
                    Fate::Waiting { .. } | Fate::Held | Fate::Landed { state: State::Testing }
                )
        };
        let waiting = tally.tickets.iter().filter(waits).count();
        let dollars = (tally.spend.dollars * 100.0).round() / 100.0;
        let text = match ending {
            Some(Ending::Stopped { why }) => {
                format!("Run {run} stopped, with {landed} landed: {}", why.message)
            }
            _ => format!("Run {run} finished: {landed} landed, {waiting} waiting for you"),
        };
        Ok(Some(json!({"event": "run-ended", "run": run, "landed": landed, "waiting": waiting,
            "dollars": dollars, "text": text, "next": "git tf report"})))
    });
}

/// A command that fails stops no run. After Ctrl-C the user is at the terminal, and needs no word.
fn send(project: &Project, settings: &Settings, event: impl FnOnce() -> Result<Option<Value>>) {
    let Some(command) = settings.notify.as_ref().filter(|_| !interrupt::requested()) else { return };
    let sent = match event() {
        Ok(Some(event)) => run(project, settings, command, event),
        Ok(None) => Ok(()),
        Err(error) => Err(error),
    };
    if let Err(error) = sent {
        project.reporter.warn(format!("{} failed: {error:#}", Key::Notify));
    }
}

/// Such commands post to other services, so the event holds no command's output, and no secret.
fn run(project: &Project, settings: &Settings, command: &str, mut event: Value) -> Result<()> {
    let repo = &project.repo;
    event["project"] = repo.name().into();
    Redactor::for_repo(repo)?.json(&mut event);
    for field in event.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
        if let Value::String(words) = field {
            *words = publish::without_secrets(repo, &settings.trunk_tip(repo)?, &text::printable(words))?;
        }
    }
    let mut shell = process::shell(command);
    shell.current_dir(repo.home());
    match process::supervise(shell, Limits::Task { time: TIME_LIMIT }, &mut Stdin(format!("{event}\n")))? {
        Exit::Exited(0) | Exit::Interrupted => Ok(()),
        Exit::Exited(code) => bail!("it exited with code {code}"),
        _ => bail!("it did not end within {}", text::duration(TIME_LIMIT)),
    }
}

struct Stdin(String);

impl Watcher for Stdin {
    fn started(&mut self, input: Input, _: rustix::process::Pid) {
        input.send(std::mem::take(&mut self.0));
    }

    fn output(&mut self, _: Stream, _: &[u8]) -> Result<()> {
        Ok(())
    }
}
