//! ticket-flow's quota and telemetry logs, which users' own scripts read. A failed write never stops work.

use std::env;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::run::Work;
use crate::agent::Verdict;
use crate::ledger::Reviewed;
use crate::process::RunId;
use crate::text;
use crate::ticket::Standing;

const LONGEST_REVIEW: usize = 199;

fn append(variable: &str, name: &str, line: &Value) -> Option<()> {
    let given = env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    let file = given.or_else(|| Some(env::home_dir()?.join(".claude/logs").join(name)))?;
    fs::create_dir_all(file.parent()?).ok()?;
    File::options().append(true).create(true).open(file).ok()?.write_all(format!("{line}\n").as_bytes()).ok()
}

fn now() -> String {
    format!("{:.0}", Timestamp::now())
}

pub fn quota(event: &str, kind: &str, reset_at: Option<Timestamp>) {
    let line = json!({
        "ts": now(), "event": event, "type": kind, "session_id": RunId::current().as_str(), "reset_at": reset_at,
        "cache_fetched_at_ms": null, "cache_age_s": null,
    });
    append("CLAUDE_QUOTA_LOG", "quota-events.jsonl", &line);
}

impl Work<'_> {
    /// One line for each of the implementer's calls, once its work is judged.
    pub fn log_finished_agent(&self, verdict: Option<&Verdict>) {
        let (Ok(claim), Ok(tip)) = (self.claim(), self.tip()) else { return };
        let evidence = self.progress.green.as_ref().map(|green| &green.evidence);
        let count = |status: Standing| {
            evidence.map(|evidence| {
                evidence.criteria.iter().filter(|judged| judged.criterion.status == status).count()
            })
        };
        let review = evidence.and_then(|evidence| match &evidence.review {
            Reviewed::Approved { remarks, .. } if remarks.is_empty() => Some("no findings".into()),
            Reviewed::Approved { remarks, .. } => {
                Some(text::shorten(&remarks.join("; "), LONGEST_REVIEW).into_owned())
            }
            Reviewed::Pending | Reviewed::Skipped { .. } => None,
        });
        let commits = self.project.ledger(&self.settings).unlanded(&self.id, &tip, &claim.base).ok();
        let line = json!({
            "ts": now(), "session_id": RunId::current().as_str(), "agent_id": format!("{}/{}", self.id, self.progress.calls),
            "agent_type": self.progress.agent, "cwd": claim.workspace.worktree, "ticket": self.id,
            "verdict_valid": verdict.is_some(), "proven": count(Standing::Proven), "residual": count(Standing::Residual),
            "blockers": verdict.map(|verdict| verdict.blockers.len()), "commits": commits.map(|commits| commits.len()),
            "branch": claim.workspace.branch, "sha": tip.short(), "review": review,
        });
        append("CLAUDE_FLOW_TELEMETRY_LOG", "flow-runs.jsonl", &line);
    }
}
