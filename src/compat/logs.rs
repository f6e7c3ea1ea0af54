//! ticket-flow's quota and telemetry logs, which users' own scripts read. A failed write never stops work.

use std::env;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::ledger::Reviewed;
use crate::process::RunId;
use crate::project::TicketView;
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

/// One line for each of the implementer's calls, once its work is judged.
pub fn finished_agent(view: &TicketView) {
    let verdict = view.state.claims.as_ref().filter(|_| view.state.has_answered);
    let (Ok(claim), Ok(tip)) = (view.claim(), view.tip()) else { return };
    let evidence = view.state.verified.as_ref().map(|verified| &verified.evidence);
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
    let commits = view.ledger().unlanded(&view.id, &tip, &claim.base).ok();
    let line = json!({
        "ts": now(), "session_id": RunId::current().as_str(), "agent_id": format!("{}/{}", view.id, view.state.calls),
        "agent_type": view.state.agent, "cwd": claim.workspace.worktree, "ticket": view.id,
        "verdict_valid": verdict.is_some(), "proven": count(Standing::Proven), "residual": count(Standing::Residual),
        "blockers": verdict.map(|verdict| verdict.blockers.len()), "commits": commits.map(|commits| commits.len()),
        "branch": claim.workspace.branch, "sha": tip.short(), "review": review,
    });
    append("CLAUDE_FLOW_TELEMETRY_LOG", "flow-runs.jsonl", &line);
}
