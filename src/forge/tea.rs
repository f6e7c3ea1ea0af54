//! One call of Gitea's API, through tea.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::client::{self, Refusal};
use crate::error::{Failure, Hint};
use crate::{process, text};

/// One server that the user has logged in to.
#[derive(Deserialize)]
pub struct Login {
    pub name: String,
    url: String,
    #[serde(default)]
    ssh_host: String,
}

impl Login {
    /// The login for the server of a remote. None also if tea is not installed.
    pub fn for_remote(remote: &gix::Url) -> Result<Option<Self>> {
        let Ok(program) = which::which("tea") else { return Ok(None) };
        let mut tea = process::command(program);
        tea.args(["login", "list", "--output", "json"]);
        // Debian has another program of that name, which gives no list.
        let logins: Vec<Self> =
            serde_json::from_str(&client::run(tea, "tea listed no logins")?.stdout()).unwrap_or_default();
        Ok(logins.into_iter().find(|login| login.serves(remote)))
    }

    fn serves(&self, remote: &gix::Url) -> bool {
        let (Ok(own), Some(host)) = (gix::url::parse(self.url.as_str()), remote.host()) else { return false };
        let is_same_host = own.host().is_some_and(|own| own.eq_ignore_ascii_case(host));
        if remote.scheme == gix::url::Scheme::Ssh {
            return is_same_host || self.ssh_host.split(':').next() == Some(host);
        }
        is_same_host && own.port_or_default() == remote.port_or_default()
    }

    /// Gives the server's answer. `purpose` completes "tea could not …".
    pub fn call(&self, purpose: &str, method: &str, path: &str, fields: &[(&str, &str)]) -> Result<String> {
        let mut tea = process::command("tea");
        tea.args(["api", "--include", "--login", &self.name, "--method", method]);
        // From a file, a value may be long, and is never taken for a number or split at a comma.
        let folder = tempfile::tempdir()?;
        for (name, value) in fields {
            std::fs::write(folder.path().join(name), value)?;
            tea.arg("--Field").arg(format!("{name}=@{name}"));
        }
        tea.arg(path).current_dir(folder.path());
        let could_not = format!("tea could not {purpose}");
        let output = client::run(tea, &could_not)?;
        // It exits 0 whatever the server answers.
        let status = output
            .stderr()
            .lines()
            .find_map(|line| line.strip_prefix("HTTP/")?.split(' ').nth(1)?.parse().ok());
        let failure = match status {
            Some(200..300) => return Ok(output.stdout()),
            Some(status) => Failure::error(format!("{could_not} (HTTP {status})"))
                .details([text::shorten(&output.stdout(), 500)]),
            None => {
                Failure::error(format!("{could_not}; git tf needs version 0.12 or later, and a connection"))
                    .details(text::last_lines(&output.stderr(), 10))
            }
        };
        let hint = Hint::shell(
            "to check your login and connection",
            shell_words::join(["tea", "api", "--login", &self.name, "user"]),
        );
        Err(Refusal::under(status.and_then(Refusal::of_status), failure.with(hint)))
    }

    pub fn get<T: DeserializeOwned>(&self, purpose: &str, path: &str) -> Result<T> {
        let answer = client::patiently(client::Repeat::Always, || self.call(purpose, "GET", path, &[]))?;
        serde_json::from_str(&answer)
            .with_context(|| format!("tea could not {purpose}: its answer is unreadable"))
    }
}
