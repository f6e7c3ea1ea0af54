//! GitHub and its Enterprise hosts.

use std::collections::HashSet;
use std::io::Write;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::client::{Repeat, access_after, escaped, patiently};
use super::github_checks::{CheckRuns, WorkflowRuns, current_checks};
use super::issue::{Author, Issue, RestIssue, issues_among};
use super::pull::{CiCheck, CombinedStatus, Comment, Head, NewPull, Pull, PullStage, PullStatus};
use super::{Forge, RepoName, gh};
use crate::error::Hint;

const POST_FIELDS: &str = "id body isMinimized authorAssociation author { login }";

pub struct GitHub(pub RepoName);

/// A comment, a review or a review's thread, as GraphQL has it. The REST API does not say what is hidden.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Node {
    id: String,
    body: String,
    is_minimized: bool,
    is_resolved: bool,
    author_association: String,
    author_can_push_to_repository: bool,
    author: Option<Author>,
    state: String,
    path: Option<String>,
    line: Option<u32>,
    comments: Nodes,
}

#[derive(Default, Deserialize)]
struct Nodes {
    nodes: Vec<Node>,
}

impl Node {
    fn as_comment(&self, can_push: bool) -> Option<Comment> {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        Some(Comment {
            id: self.id.clone(),
            login: self.author.as_ref().filter(|_| !self.is_minimized)?.login.clone(),
            is_by_writer: can_push || self.author_association == "OWNER",
            requests_changes: self.state == "CHANGES_REQUESTED",
            place: self.path.as_ref().map(|path| format!("{path}{line}")),
            body: self.body.clone(),
        })
    }
}

impl GitHub {
    /// Every page of a REST call. `path` follows the repository's own.
    fn pages<T: DeserializeOwned>(&self, purpose: &str, path: &str) -> Result<Vec<T>> {
        let path = format!("repos/{}/{path}", self.0);
        patiently(Repeat::Always, || {
            gh::pages(purpose, &["api", "--hostname", self.0.host(), "--paginate", &path])
        })
    }

    /// The `fields` of each of a pull request's comments, reviews or threads, which `list` names.
    fn nodes(&self, pull: &Pull, list: &str, fields: &str) -> Result<Vec<Node>> {
        let name = self.name();
        let (owner, name) = name.split_once('/').context("a repository has an owner")?;
        let query = format!(
            "query=query {list}($endCursor: String) {{ repository(owner: {owner:?}, name: {name:?}) {{ \
             pullRequest(number: {}) {{ list: {list}(first: 100, after: $endCursor) {{ \
             nodes {{ {fields} }} pageInfo {{ hasNextPage endCursor }} }} }} }} }}",
            pull.number
        );
        let args = ["api", "--hostname", self.0.host(), "--paginate", "graphql", "--raw-field", &query];
        let mut nodes = Vec::new();
        for page in patiently(Repeat::Always, || gh::pages::<Value>(&purpose("read", pull), &args))? {
            nodes.extend(Nodes::deserialize(&page["data"]["repository"]["pullRequest"]["list"])?.nodes);
        }
        Ok(nodes)
    }
}

impl Forge for GitHub {
    fn name(&self) -> String {
        self.0.to_string()
    }

    fn issue_label(&self) -> &'static str {
        "github-issue-"
    }

    fn issue(&self, number: u32) -> Result<Issue> {
        let (typed, name) = (number.to_string(), self.0.in_full());
        let args = [
            "issue",
            "view",
            &typed,
            "--repo",
            &name,
            "--json",
            "number,url,title,state,author,body,comments",
        ];
        let issue: Issue =
            patiently(Repeat::Always, || gh::json(&format!("read issue {number} of {}", self.0), &args))?;
        let (list, reopen) =
            (format!("gh issue list --repo {name}"), format!("gh issue reopen {number} --repo {name}"));
        Ok(issue.if_open(&self.name(), list, reopen)?)
    }

    fn open_issues(&self, label: Option<&str>) -> Result<Vec<Issue>> {
        let pages: Vec<Vec<RestIssue>> =
            self.pages(&format!("list the issues of {}", self.0), "issues?state=open&per_page=100")?;
        Ok(issues_among(pages.into_iter().flatten().collect(), label))
    }

    fn can_write(&self, login: &str) -> Result<Option<bool>> {
        let path = format!("collaborators/{}/permission", escaped(login));
        match self.pages::<Value>(&format!("ask whether {login} can write"), &path) {
            Ok(answer) => Ok(Some(
                answer.iter().any(|answer| matches!(answer["permission"].as_str(), Some("admin" | "write"))),
            )),
            Err(error) => access_after(error),
        }
    }

    fn pull_from(&self, head: &Head) -> Result<Option<Pull>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Listed {
            #[serde(flatten)]
            pull: Pull,
            is_cross_repository: bool,
            head_repository_owner: Option<Author>,
        }
        // `gh pr view` would fail alike for "none" and "no answer".
        let (name, fields) = (self.0.in_full(), "number,url,isCrossRepository,headRepositoryOwner");
        let args =
            ["pr", "list", "--repo", &name, "--head", &head.branch, "--limit", "1000", "--json", fields];
        let purpose = format!("look for a pull request from {}", head.branch);
        let listed: Vec<Listed> = patiently(Repeat::Always, || gh::json(&purpose, &args))?;
        let is_it = |listed: &Listed| match (&head.fork_owner, &listed.head_repository_owner) {
            (None, _) => !listed.is_cross_repository,
            (Some(ours), theirs) => {
                theirs.as_ref().is_some_and(|theirs| theirs.login.eq_ignore_ascii_case(ours))
            }
        };
        Ok(listed.into_iter().find(is_it).map(|listed| listed.pull))
    }

    fn open_pull(&self, new: &NewPull) -> Result<Pull> {
        let (name, head, title) = (self.0.in_full(), new.head.in_full(), format!("--title={}", new.title));
        let mut args = vec!["pr", "create", "--repo", &name, "--base", &new.base, "--head", &head, &title];
        args.extend(new.is_draft.then_some("--draft"));
        let output = with_body("open the pull request", &args, &new.body)?;
        let url = output.lines().last().unwrap_or_default();
        let number = url.rsplit('/').next().and_then(|number| number.parse().ok());
        Ok(Pull { number: number.context("gh did not give the pull request's address")?, url: url.into() })
    }

    fn status(&self, pull: &Pull) -> Result<PullStatus> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Viewed {
            state: PullStage,
            is_draft: bool,
            body: String,
            head_ref_oid: String,
            merge_commit: Value,
        }
        let args = ["pr", "view", &pull.url, "--json", "state,isDraft,body,headRefOid,mergeCommit"];
        let Viewed { state, is_draft, body, head_ref_oid, merge_commit } =
            patiently(Repeat::Always, || gh::json(&purpose("read", pull), &args))?;
        let merge_commit = merge_commit["oid"].as_str().map(str::to_owned);
        Ok(PullStatus { stage: state, is_draft, body, head: head_ref_oid, merge_commit })
    }

    fn describe(&self, pull: &Pull, body: &str) -> Result<()> {
        // Before gh 2.82, `pr edit` also asks for classic projects, which GitHub now refuses.
        let (file, path) = (file_with(body)?, format!("repos/{}/pulls/{}", self.0, pull.number));
        let field = format!("body=@{}", file.path().display());
        let args = ["api", "--hostname", self.0.host(), "--method", "PATCH", &path, "--field", &field];
        patiently(Repeat::Always, || gh::run(&purpose("edit", pull), &args)).map(drop)
    }

    fn comment(&self, pull: &Pull, body: &str) -> Result<()> {
        let post = || with_body(&purpose("comment on", pull), &["pr", "comment", &pull.url], body);
        patiently(Repeat::AtRateLimitOnly, post).map(drop)
    }

    fn set_draft(&self, pull: &Pull, is_draft: bool) -> Result<()> {
        let mut args = vec!["pr", "ready", &pull.url];
        args.extend(is_draft.then_some("--undo"));
        let purpose = format!("{} {}", purpose("mark", pull), if is_draft { "as a draft" } else { "ready" });
        patiently(Repeat::Always, || gh::run(&purpose, &args)).map(drop)
    }

    fn comments(&self, pull: &Pull) -> Result<Vec<Comment>> {
        let plain = self.nodes(pull, "comments", POST_FIELDS)?;
        let mut comments: Vec<_> = plain.iter().filter_map(|node| node.as_comment(false)).collect();
        let fields = format!(
            "{POST_FIELDS} state authorCanPushToRepository comments(first: 100) {{ nodes {{ {POST_FIELDS} path line }} }}"
        );
        for review in self.nodes(pull, "reviews", &fields)? {
            if matches!(review.state.as_str(), "COMMENTED" | "CHANGES_REQUESTED") && !review.is_minimized {
                let nodes = [&review].into_iter().chain(&review.comments.nodes);
                comments
                    .extend(nodes.filter_map(|node| node.as_comment(review.author_can_push_to_repository)));
            }
        }
        if comments.iter().any(|comment| comment.place.is_some()) {
            let threads =
                self.nodes(pull, "reviewThreads", "isResolved comments(first: 100) { nodes { id } }")?;
            let resolved =
                threads.iter().filter(|thread| thread.is_resolved).flat_map(|thread| &thread.comments.nodes);
            let resolved: HashSet<_> = resolved.map(|node| &node.id).collect();
            comments.retain(|comment| !resolved.contains(&comment.id));
        }
        Ok(comments)
    }

    fn checks(&self, commit: &str) -> Result<Vec<CiCheck>> {
        let purpose = "read the results of CI";
        let runs = self.pages::<CheckRuns>(purpose, &format!("commits/{commit}/check-runs?per_page=100"))?;
        let runs: Vec<_> = runs.into_iter().flat_map(|page| page.check_runs).collect();
        let mut workflows = Vec::new();
        if !runs.is_empty() {
            // A token may not be allowed to read them. Every job counts then.
            let pages =
                self.pages::<WorkflowRuns>(purpose, &format!("actions/runs?head_sha={commit}&per_page=100"));
            workflows.extend(pages.unwrap_or_default().into_iter().flat_map(|page| page.workflow_runs));
        }
        let mut checks = current_checks(runs, &workflows, commit);
        for page in self.pages::<CombinedStatus>(purpose, &format!("commits/{commit}/status?per_page=100"))? {
            checks.extend(page.statuses.into_iter().flatten().map(|status| status.into_check(commit)));
        }
        Ok(checks)
    }

    fn log(&self, check: &CiCheck) -> Result<String> {
        let path = format!(
            "repos/{}/actions/jobs/{}/logs",
            self.0,
            check.job.context("it is no job of GitHub Actions")?
        );
        let read = |flags: &[&str]| {
            let args = [&["api", "--hostname", self.0.host(), &path], flags].concat();
            patiently(Repeat::Always, || gh::run("read a log of CI", &args))
        };
        // A recent gh prints no log that has colours without this flag, and an older one does not know it.
        read(&["--allow-escape-sequences"]).or_else(|_| read(&[]))
    }

    fn hint(&self, purpose: &str, verb: &str, pull: &Pull) -> Hint {
        Hint::shell(purpose, shell_words::join(["gh", "pr", verb, &pull.url]))
    }
}

fn purpose(verb: &str, pull: &Pull) -> String {
    format!("{verb} pull request {}", pull.number)
}

/// A body can be longer than a command line.
fn file_with(body: &str) -> Result<tempfile::NamedTempFile> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(body.as_bytes())?;
    Ok(file)
}

fn with_body(purpose: &str, args: &[&str], body: &str) -> Result<String> {
    gh::run(purpose, &[args, &["--body-file", &file_with(body)?.path().to_string_lossy()]].concat())
}
