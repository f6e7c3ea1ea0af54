//! A repository's existence, and who can see it.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::{RepoName, gh};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all(serialize = "lowercase", deserialize = "UPPERCASE"))]
#[strum(serialize_all = "lowercase")]
pub enum Audience {
    Private,
    Internal,
    Public,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Repository {
    pub visibility: Audience,
}

impl Repository {
    /// An error says nothing of whether it exists, or is private.
    pub fn view(name: &RepoName) -> Result<Self> {
        gh::json(&format!("look {name} up"), &["repo", "view", &name.in_full(), "--json", "visibility"])
    }

    /// Makes it empty, and touches no local remote.
    pub fn create(name: &RepoName, audience: Audience) -> Result<()> {
        gh::run(&format!("create {name}"), &["repo", "create", &name.in_full(), &format!("--{audience}")])
            .map(drop)
    }

    pub fn set_audience(name: &RepoName, audience: Audience) -> Result<()> {
        let flags = ["--visibility", &audience.to_string(), "--accept-visibility-change-consequences"];
        gh::run(
            &format!("make {name} {audience}"),
            &[&["repo", "edit", &name.in_full()], &flags[..]].concat(),
        )
        .map(drop)
    }

    /// By the protocol that the user has chosen in gh.
    pub fn git_url(name: &RepoName) -> Result<String> {
        let host = name.host();
        Ok(match gh::run("read its settings", &["config", "get", "git_protocol", "--host", host])?.as_str() {
            "ssh" => format!("git@{host}:{name}.git"),
            _ => format!("https://{host}/{name}.git"),
        })
    }
}
