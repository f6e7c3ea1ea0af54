//! Gitea, and Forgejo, which has the same API.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Forge;
use super::client::{Refusal, Repeat, access_after, escaped, patiently};
use super::issue::{Author, Issue, RestIssue, issues_among};
use super::pull::{CiCheck, CombinedStatus, Comment, Head, NewPull, Pull, PullStage, PullStatus};
use super::tea::Login;
use crate::error::Hint;

/// A pull request whose title starts so is a draft.
const DRAFT: &str = "WIP: ";

pub struct Gitea {
    login: Login,
    owner: String,
    name: String,
}

#[derive(Deserialize)]
struct RestPull {
    number: u32,
    html_url: String,
    title: String,
    body: String,
    state: String,
    merged: bool,
    merge_commit_sha: Option<String>,
    head: Value,
}

/// A comment or a review.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Post {
    id: u64,
    user: Option<Author>,
    body: String,
    state: String,
    dismissed: bool,
    /// A review that counts towards a merge, as only that of a person with write access does.
    official: bool,
    comments_count: u32,
    path: Option<String>,
    /// The line on the new side, or on the old. The other is 0.
    position: u32,
    original_position: u32,
    /// Who has marked the conversation as resolved, which folds it away.
    resolver: Option<Author>,
}

impl Post {
    fn into_comment(self, kind: &str) -> Option<Comment> {
        Some(Comment {
            id: format!("{kind}-{}", self.id),
            login: self.user.filter(|_| self.resolver.is_none())?.login,
            is_by_writer: self.official,
            requests_changes: self.state == "REQUEST_CHANGES",
            place: self.path.map(|path| format!("{path}:{}", self.position.max(self.original_position))),
            body: self.body,
        })
    }
}

fn is_write_access(level: &Value) -> bool {
    matches!(level.as_str(), Some("owner" | "admin" | "write"))
}

impl Gitea {
    /// None unless tea is logged in to the server of `url`.
    pub fn at(url: &str) -> Result<Option<Self>> {
        let Some(url) = gix::url::parse(url).ok().filter(|url| url.host().is_some()) else { return Ok(None) };
        let path = url.path.to_string();
        let mut parts = path.trim_end_matches('/').trim_end_matches(".git").rsplit('/').map(str::to_owned);
        let (Some(name), Some(owner)) = (parts.next(), parts.next()) else { return Ok(None) };
        Ok(Login::for_remote(&url)?.map(|login| Self { login, owner, name }))
    }

    fn path(&self, rest: &str) -> String {
        format!("repos/{}/{}/{rest}", escaped(&self.owner), escaped(&self.name))
    }

    fn get<T: DeserializeOwned>(&self, purpose: &str, rest: &str) -> Result<T> {
        self.login.get(purpose, &self.path(rest))
    }

    /// The `items` of every page, up to the first empty one: the server decides how long a page is.
    fn list<P: DeserializeOwned, T>(
        &self,
        purpose: &str,
        rest: &str,
        items: impl Fn(P) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for page in 1.. {
            let more = items(self.get(purpose, &format!("{rest}limit=50&page={page}"))?);
            if more.is_empty() {
                break;
            }
            all.extend(more);
        }
        Ok(all)
    }

    fn read(&self, pull: &Pull) -> Result<RestPull> {
        self.get(&format!("read pull request {}", pull.number), &format!("pulls/{}", pull.number))
    }

    fn edit(&self, pull: &Pull, field: &str, value: &str) -> Result<()> {
        let (purpose, path) =
            (format!("edit pull request {}", pull.number), self.path(&format!("pulls/{}", pull.number)));
        patiently(Repeat::Always, || self.login.call(&purpose, "PATCH", &path, &[(field, value)])).map(drop)
    }

    /// Only an admin may ask about a person's access, but anyone may ask who can be assigned work. Those are the
    /// people who can write, and the members of an organisation's teams that can only read.
    fn can_write_by_assignees(&self, purpose: &str, login: &str) -> Result<Option<bool>> {
        if !self.get::<Vec<Author>>(purpose, "assignees")?.iter().any(|user| user.login == login) {
            return Ok(Some(false));
        }
        let teams = match self.get::<Vec<Value>>(purpose, "teams") {
            Ok(teams) => teams,
            Err(error) if Refusal::of(&error) == Some(Refusal::NotApplicable) => Vec::new(),
            Err(error) => return access_after(error).map(|_| None),
        };
        let can_write = |team: &Value| {
            is_write_access(&team["permission"]) || is_write_access(&team["units_map"]["repo.code"])
        };
        Ok(teams.iter().all(can_write).then_some(true))
    }

    fn command(&self, words: &[&str]) -> String {
        shell_words::join([&["tea"], words, &["--login", &self.login.name, "--repo", &self.name()]].concat())
    }
}

impl Forge for Gitea {
    fn name(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    fn issue_label(&self) -> &'static str {
        "gitea-issue-"
    }

    fn issue(&self, number: u32) -> Result<Issue> {
        let purpose = format!("read issue {number} of {}", self.name());
        let mut issue = Issue::from(self.get::<RestIssue>(&purpose, &format!("issues/{number}"))?);
        issue.comments = self.get(&purpose, &format!("issues/{number}/comments"))?;
        Ok(issue.if_open(
            &self.name(),
            self.command(&["issues"]),
            self.command(&["issues", "reopen", &number.to_string()]),
        )?)
    }

    fn open_issues(&self, label: Option<&str>) -> Result<Vec<Issue>> {
        let purpose = format!("list the issues of {}", self.name());
        Ok(issues_among(self.list(&purpose, "issues?state=open&type=issues&", |page: Vec<_>| page)?, label))
    }

    fn can_write(&self, login: &str) -> Result<Option<bool>> {
        if login.eq_ignore_ascii_case(&self.owner) {
            return Ok(Some(true));
        }
        let purpose = format!("ask whether {login} can write");
        match self.get::<Value>(&purpose, &format!("collaborators/{}/permission", escaped(login))) {
            Ok(answer) => Ok(Some(is_write_access(&answer["permission"]))),
            Err(error) => match access_after(error)? {
                None => self.can_write_by_assignees(&purpose, login),
                known => Ok(known),
            },
        }
    }

    fn pull_from(&self, head: &Head) -> Result<Option<Pull>> {
        let owner = head.fork_owner.as_ref().unwrap_or(&self.owner);
        let is_it = |pull: &RestPull| {
            let theirs = pull.head["repo"]["owner"]["login"].as_str().unwrap_or_default();
            pull.head["ref"] == head.branch.as_str() && theirs.eq_ignore_ascii_case(owner)
        };
        let purpose = format!("look for a pull request from {}", head.branch);
        let open = self.list(&purpose, "pulls?state=open&", |page: Vec<RestPull>| page)?;
        Ok(open.into_iter().find(is_it).map(|pull| Pull { number: pull.number, url: pull.html_url }))
    }

    fn open_pull(&self, new: &NewPull) -> Result<Pull> {
        let title = format!("{}{}", if new.is_draft { DRAFT } else { "" }, new.title);
        let fields = [
            ("base", new.base.as_str()),
            ("head", &new.head.in_full()),
            ("title", &title),
            ("body", &new.body),
        ];
        let made: RestPull = serde_json::from_str(&self.login.call(
            "open the pull request",
            "POST",
            &self.path("pulls"),
            &fields,
        )?)?;
        Ok(Pull { number: made.number, url: made.html_url })
    }

    fn status(&self, pull: &Pull) -> Result<PullStatus> {
        let RestPull { title, body, state, merged, merge_commit_sha, head, .. } = self.read(pull)?;
        let stage = match state.as_str() {
            _ if merged => PullStage::Merged,
            "open" => PullStage::Open,
            _ => PullStage::Closed,
        };
        let head = head["sha"].as_str().unwrap_or_default().into();
        Ok(PullStatus {
            stage,
            is_draft: title.starts_with(DRAFT),
            body,
            head,
            merge_commit: merge_commit_sha,
        })
    }

    fn describe(&self, pull: &Pull, body: &str) -> Result<()> {
        self.edit(pull, "body", body)
    }

    fn comment(&self, pull: &Pull, body: &str) -> Result<()> {
        let purpose = format!("comment on pull request {}", pull.number);
        let path = self.path(&format!("issues/{}/comments", pull.number));
        patiently(Repeat::AtRateLimitOnly, || self.login.call(&purpose, "POST", &path, &[("body", body)]))
            .map(drop)
    }

    fn set_draft(&self, pull: &Pull, is_draft: bool) -> Result<()> {
        let title = self.read(pull)?.title;
        self.edit(
            pull,
            "title",
            &format!("{}{}", if is_draft { DRAFT } else { "" }, title.trim_start_matches(DRAFT)),
        )
    }

    fn comments(&self, Pull { number, .. }: &Pull) -> Result<Vec<Comment>> {
        let purpose = format!("read the comments on pull request {number}");
        let plain: Vec<Post> = self.get(&purpose, &format!("issues/{number}/comments"))?;
        let mut comments: Vec<_> =
            plain.into_iter().filter_map(|post| post.into_comment("comment")).collect();
        for review in self.list(&purpose, &format!("pulls/{number}/reviews?"), |page: Vec<Post>| page)? {
            if review.dismissed || !matches!(review.state.as_str(), "COMMENT" | "REQUEST_CHANGES") {
                continue;
            }
            let mut on_lines: Vec<Post> = Vec::new();
            if review.comments_count > 0 {
                on_lines = self.get(&purpose, &format!("pulls/{number}/reviews/{}/comments", review.id))?;
            }
            let author = |post: &Post| post.user.as_ref().map(|user| user.login.clone());
            for post in &mut on_lines {
                post.official = review.official && author(post) == author(&review);
            }
            comments.extend(review.into_comment("review"));
            comments.extend(on_lines.into_iter().filter_map(|post| post.into_comment("comment")));
        }
        Ok(comments)
    }

    fn checks(&self, commit: &str) -> Result<Vec<CiCheck>> {
        let of_page = |page: CombinedStatus| page.statuses.unwrap_or_default();
        let statuses = self.list("read the results of CI", &format!("commits/{commit}/status?"), of_page)?;
        Ok(statuses.into_iter().map(|status| status.into_check(commit)).collect())
    }

    fn log(&self, check: &CiCheck) -> Result<String> {
        let purpose = "read a log of CI";
        let of_page = |page: Value| page["jobs"].as_array().cloned().unwrap_or_default();
        // The status of a job is named "WORKFLOW / JOB (EVENT)".
        let is_it = |job: &&Value| {
            job["head_sha"] == check.commit.as_str()
                && job["name"].as_str().is_some_and(|name| check.name.contains(&format!(" / {name} (")))
        };
        let jobs = self.list(purpose, "actions/jobs?status=failure&", of_page)?;
        let job = jobs.iter().rfind(is_it).context("it is no job of Gitea Actions")?;
        self.login.call(purpose, "GET", &self.path(&format!("actions/jobs/{}/logs", job["id"])), &[])
    }

    fn hint(&self, purpose: &str, verb: &str, pull: &Pull) -> Hint {
        Hint::shell(purpose, self.command(&["pulls", verb, &pull.number.to_string()]))
    }
}
