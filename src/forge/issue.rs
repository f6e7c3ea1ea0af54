//! An issue. All its text is a stranger's.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::{RepoName, gh};
use crate::error::{Failure, Hint};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub number: u32,
    pub url: String,
    pub title: String,
    state: String,
    #[serde(flatten)]
    opening: Post,
    #[serde(default)]
    comments: Vec<Post>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Post {
    author: Option<Author>,
    body: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Author {
    login: String,
}

impl Issue {
    /// Refuses a closed one, and a pull request, which gh would take for an issue.
    pub fn open(repo: &RepoName, number: u32) -> Result<Self> {
        let (typed, name) = (number.to_string(), repo.in_full());
        let fields = "number,url,title,state,author,body,comments";
        let issue: Self = gh::json(
            &format!("read issue {number} of {repo}"),
            &["issue", "view", &typed, "--repo", &name, "--json", fields],
        )?;
        if issue.url.rsplit('/').nth(1) == Some("pull") {
            bail!(
                Failure::refused(format!("#{number} of {repo} is a pull request, not an issue"))
                    .with(Hint::shell("to list the issues", format!("gh issue list --repo {name}")))
            );
        } else if issue.state != "OPEN" {
            bail!(
                Failure::refused(format!("issue {number} of {repo} is closed"))
                    .with(Hint::shell("to reopen it", format!("gh issue reopen {number} --repo {name}")))
            );
        }
        Ok(issue)
    }

    /// The title, the body and the comments, each under its author.
    pub fn text(&self) -> String {
        let post = |Post { author, body }: &Post| {
            let login = author.as_ref().map(|author| author.login.as_str()).filter(|login| !login.is_empty());
            format!("\n\n{} wrote:\n{}", login.unwrap_or("A deleted user"), body.trim())
        };
        let posts: String = [&self.opening].into_iter().chain(&self.comments).map(post).collect();
        format!("{}{posts}", self.title)
    }
}
