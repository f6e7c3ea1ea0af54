//! An issue. All its text is a stranger's.

use serde::{Deserialize, Serialize};

use crate::error::{Failure, Hint};

/// The journal stores it, in the shape that gh gives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub number: u32,
    pub url: String,
    pub title: String,
    pub(super) state: String,
    #[serde(flatten)]
    pub opening: Post,
    #[serde(default)]
    pub(super) comments: Vec<Post>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Post {
    /// A REST API calls it `user`. None if the account is deleted.
    #[serde(alias = "user")]
    pub author: Option<Author>,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub login: String,
}

impl Post {
    pub fn login(&self) -> Option<&str> {
        self.author.as_ref().map(|author| author.login.as_str()).filter(|login| !login.is_empty())
    }
}

/// An issue or a pull request, as the REST APIs of GitHub and Gitea both give it.
#[derive(Deserialize)]
pub(super) struct RestIssue {
    number: u32,
    html_url: String,
    title: String,
    state: String,
    user: Option<Author>,
    body: Option<String>,
    labels: Vec<Label>,
    pull_request: Option<serde_json::Value>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl From<RestIssue> for Issue {
    fn from(RestIssue { number, html_url, title, state, user, body, .. }: RestIssue) -> Self {
        let opening = Post { author: user, body: body.unwrap_or_default() };
        Self { number, url: html_url, title, state: state.to_uppercase(), opening, comments: Vec::new() }
    }
}

/// The issues among `listed` that have `label`, oldest first. Gitea lists them all for a label that it does not know.
pub(super) fn issues_among(mut listed: Vec<RestIssue>, label: Option<&str>) -> Vec<Issue> {
    let has_label =
        |issue: &RestIssue, wanted| issue.labels.iter().any(|own| own.name.eq_ignore_ascii_case(wanted));
    listed
        .retain(|issue| issue.pull_request.is_none() && label.is_none_or(|wanted| has_label(issue, wanted)));
    listed.sort_by_key(|issue| issue.number);
    // One that is filed meanwhile pushes another onto the next page.
    listed.dedup_by_key(|issue| issue.number);
    listed.into_iter().map(Issue::from).collect()
}

impl Issue {
    /// Refuses a closed one, and a pull request, which forges take for an issue. The last two are commands for hints.
    pub(super) fn if_open(self, repo: &str, list: String, reopen: String) -> Result<Self, Failure> {
        let number = self.number;
        if matches!(self.url.rsplit('/').nth(1), Some("pull" | "pulls")) {
            let message = format!("#{number} of {repo} is a pull request, not an issue");
            return Err(Failure::refused(message).with(Hint::shell("to list the issues", list)));
        } else if self.state != "OPEN" {
            let message = format!("issue {number} of {repo} is closed");
            return Err(Failure::refused(message).with(Hint::shell("to reopen it", reopen)));
        }
        Ok(self)
    }

    /// The title, the body and the comments, each under its author.
    pub fn text(&self) -> String {
        let post = |post: &Post| {
            format!("\n\n{} wrote:\n{}", post.login().unwrap_or("A deleted user"), post.body.trim())
        };
        let posts: String = [&self.opening].into_iter().chain(&self.comments).map(post).collect();
        format!("{}{posts}", self.title)
    }
}
