//! GitHub's check runs on a commit, and which of them still count.

use serde::Deserialize;
use serde_json::Value;

use super::pull::{CiCheck, CiState};

#[derive(Deserialize)]
pub struct CheckRuns {
    pub check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
pub struct CheckRun {
    id: u64,
    name: String,
    /// None until it has ended.
    conclusion: Option<String>,
    html_url: Option<String>,
    output: Value,
    app: Value,
    #[serde(default)]
    check_suite: Value,
}

#[derive(Deserialize)]
pub struct WorkflowRuns {
    pub workflow_runs: Vec<WorkflowRun>,
}

/// A run of GitHub Actions. Its jobs are the check runs of one suite.
#[derive(Deserialize)]
pub struct WorkflowRun {
    id: u64,
    workflow_id: u64,
    path: String,
    event: String,
    check_suite_id: u64,
}

impl WorkflowRun {
    /// A workflow that starts again on one commit, as for a new label, leaves its earlier jobs in the list.
    fn supersedes(&self, other: &Self) -> bool {
        (self.workflow_id, &self.event) == (other.workflow_id, &other.event) && self.id > other.id
    }
}

/// A job is named with its workflow's file, since two workflows may each have a `test`.
pub fn current_checks(check_runs: Vec<CheckRun>, workflows: &[WorkflowRun], commit: &str) -> Vec<CiCheck> {
    let mut checks = Vec::new();
    for run in check_runs {
        let workflow = workflows.iter().find(|workflow| run.check_suite["id"] == workflow.check_suite_id);
        if workflow.is_some_and(|own| workflows.iter().any(|other| other.supersedes(own))) {
            continue;
        }
        let state = match run.conclusion.as_deref() {
            None | Some("action_required" | "stale") => CiState::Pending,
            Some("failure" | "timed_out" | "startup_failure") => CiState::Failed,
            Some("cancelled") => CiState::Cancelled,
            Some(_) => CiState::Other,
        };
        let file = workflow.and_then(|workflow| workflow.path.rsplit('/').next());
        let parts = ["title", "summary", "text"].into_iter().filter_map(|part| run.output[part].as_str());
        checks.push(CiCheck {
            name: file.map_or(run.name.clone(), |file| format!("{} in {file}", run.name)),
            state,
            summary: parts.chain(run.html_url.as_deref()).collect::<Vec<_>>().join("\n"),
            commit: commit.into(),
            job: (run.app["slug"] == "github-actions").then_some(run.id),
        });
    }
    checks
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_the_newest_run_of_each_workflow_counts() {
        let workflow = |id: u64, workflow: u64, file: &str| json!({"id": id, "workflow_id": workflow, "path": format!(".github/workflows/{file}"), "event": "push", "check_suite_id": id});
        let job = |suite: u64, conclusion: &str| json!({"id": 9, "name": "test", "conclusion": conclusion, "output": {}, "app": {}, "check_suite": {"id": suite}});
        let workflows: Vec<_> = from_value(json!([
            workflow(1, 7, "ci.yml"),
            workflow(2, 7, "ci.yml"),
            workflow(3, 8, "docs.yml")
        ]))
        .unwrap();
        let jobs = json!([job(1, "failure"), job(2, "success"), job(3, "cancelled"), job(4, "failure")]);
        let checks = current_checks(from_value(jobs).unwrap(), &workflows, "");
        assert_eq!(
            checks.iter().map(|check| (check.name.as_str(), check.state)).collect::<Vec<_>>(),
            [
                ("test in ci.yml", CiState::Other),
                ("test in docs.yml", CiState::Cancelled),
                ("test", CiState::Failed)
            ]
        );
    }
}
