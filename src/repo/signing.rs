//! Signed commits. A key that is locked, missing or waiting for a touch needs a person, and is no agent's fault.

use std::time::Duration;

use anyhow::{Result, bail};

use super::git::Output;
use super::{Config, Git, Oid, Repo, Settings};
use crate::error::{Failure, Hint};
use crate::text;

impl Repo {
    pub fn signs_commits(&self) -> Result<bool> {
        Ok(self.git(["config", "--type=bool", "commit.gpgSign"]).optional()?.as_deref() == Some("true"))
    }

    /// Fails unless commits can be signed with no terminal to ask at, as an agent's must be.
    pub fn check_signing(&self) -> Result<()> {
        if self.signs_commits()? {
            let tree = Oid::from(self.objects.empty_tree().id());
            self.sign(self.git(["commit-tree", "-S", "-m", "Test of the signing key"]).arg(tree))?;
        }
        Ok(())
    }

    /// Runs a git command that signs a commit and runs no hook, within the timeout.
    pub fn sign(&self, git: Git) -> Result<Output> {
        let config = Config::read(self)?;
        let timeout = Settings::read_timeout(&config)?;
        match git.output_within(timeout)? {
            Some(output) if output.status.success() => Ok(output),
            Some(output) => {
                bail!(cannot_sign(&config, "git cannot sign commits").details(output.complaint()))
            }
            None => bail!(no_answer(&config, timeout)),
        }
    }
}

fn no_answer(config: &Config, timeout: Duration) -> Failure {
    cannot_sign(config, &format!("signing a commit took more than {}", text::duration(timeout)))
}

fn cannot_sign(config: &Config, what: &str) -> Failure {
    let key = config.get("user.signingKey");
    let hint = if config.get("gpg.format").as_deref() == Some("ssh") {
        // The setting may be the public key itself, and not a file.
        let file = key.as_deref().filter(|key| !key.starts_with("key::") && !key.starts_with("ssh-"));
        let file = file.map(|file| file.trim_end_matches(".pub")).map(|file| match file.strip_prefix("~/") {
            Some(in_home) => format!(" ~/{}", shell_words::quote(in_home)),
            None => format!(" {}", shell_words::quote(file)),
        });
        Hint::shell("to unlock it", format!("ssh-add{}", file.unwrap_or_default()))
    } else {
        Hint::git("to unlock it, sign something", ["commit-tree", "-S", "-m", "test", "HEAD^{tree}"])
    };
    Failure::needs_person(format!("{what}; your signing key may be locked or missing")).with(hint).general()
}
