//! The server that has a project's issues and pull requests: GitHub through the user's own `gh`, or Gitea or Forgejo
//! through their `tea`.

mod client;
mod gh;
mod gitea;
mod github;
mod github_checks;
mod issue;
mod name;
mod pull;
mod repository;
mod ssh;
mod tea;

use anyhow::Result;

pub use github::GitHub;
pub use issue::Issue;
pub use name::RepoName;
pub use pull::{CiCheck, CiState, Comment, Head, NewPull, Pull, PullStage, PullStatus};
pub use repository::{Audience, Repository};

use crate::error::Hint;

/// One repository on a forge. Every list is read to its end.
pub trait Forge {
    /// `OWNER/NAME`.
    fn name(&self) -> String;

    /// What the label of a ticket that comes from an issue starts with. The issue's number follows.
    fn issue_label(&self) -> &'static str;

    /// Refuses a closed one, and a pull request.
    fn issue(&self, number: u32) -> Result<Issue>;

    /// Oldest first, and without their comments.
    fn open_issues(&self, label: Option<&str>) -> Result<Vec<Issue>>;

    /// None if the user may not know.
    fn can_write(&self, login: &str) -> Result<Option<bool>>;

    /// The open one from that branch.
    fn pull_from(&self, head: &Head) -> Result<Option<Pull>>;

    /// It is tried once, since a failure does not show that none was opened.
    fn open_pull(&self, new: &NewPull) -> Result<Pull>;

    fn status(&self, pull: &Pull) -> Result<PullStatus>;

    fn describe(&self, pull: &Pull, body: &str) -> Result<()>;

    fn comment(&self, pull: &Pull, body: &str) -> Result<()>;

    fn set_draft(&self, pull: &Pull, is_draft: bool) -> Result<()>;

    /// Its comments and reviews, without approvals and all that is hidden, dismissed or not yet sent.
    fn comments(&self, pull: &Pull) -> Result<Vec<Comment>>;

    /// The latest result of each check on a commit.
    fn checks(&self, commit: &str) -> Result<Vec<CiCheck>>;

    /// Fails for a check that ran somewhere else.
    fn log(&self, check: &CiCheck) -> Result<String>;

    /// The command that does `verb`, which is `close` or `reopen`.
    fn hint(&self, purpose: &str, verb: &str, pull: &Pull) -> Hint;
}

/// The repository at a remote's `url`, if that is on GitHub or on a server that tea is logged in to.
pub fn at(url: &str) -> Result<Option<Box<dyn Forge>>> {
    if let Some(name) = RepoName::from_url(url) {
        return Ok(Some(Box::new(GitHub(name))));
    }
    Ok(gitea::Gitea::at(url)?.map(|gitea| Box::new(gitea) as Box<dyn Forge>))
}

/// Opens a pull request, unless an earlier try has.
pub fn open_pull_once(forge: &dyn Forge, new: &NewPull) -> Result<Pull> {
    client::patiently(client::Repeat::Always, || match forge.pull_from(&new.head)? {
        Some(pull) => Ok(pull),
        None => forge.open_pull(new),
    })
}
