//! Signed commits. A key that is locked, missing or waiting for a touch needs a person, and is no agent's fault.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use super::git::Output;
use super::{Config, Git, Oid, Repo, Settings};
use crate::error::{Failure, Hint};
use crate::text;

impl Repo {
    pub fn signs_commits(&self) -> Result<bool> {
        if let Some(signs) = self.signs_commits.get() {
            return Ok(*signs);
        }
        let setting = self.git(["config", "--type=bool", "commit.gpgSign"]).optional()?;
        Ok(*self.signs_commits.get_or_init(|| setting.as_deref() == Some("true")))
    }

    /// Fails unless commits can be signed with no terminal to ask at, as an agent's must be.
    pub fn check_signing(&self) -> Result<()> {
        if self.signs_commits()? {
            let tree = Oid::from(self.objects.empty_tree().id());
            self.sign(self.git(["commit-tree", "-S", "-m", "Test of the signing key"]).arg(tree))?;
        }
        Ok(())
    }

    /// The private key, if the user signs with an SSH key that lies in a file.
    pub fn signing_key_file(&self) -> Option<PathBuf> {
        let key = self.objects.config_snapshot().string("user.signingKey")?.to_string();
        let key = Path::new(key.trim_end_matches(".pub"));
        let file = match key.strip_prefix("~") {
            Ok(in_home) => std::env::home_dir()?.join(in_home),
            Err(_) => self.home().join(key),
        };
        file.is_file().then_some(file)
    }

    /// A commit like `tip`, in whose history the user's own commits are all signed. Those that `older` or a remote
    /// has stay as they are.
    pub fn with_commits_signed(&self, tip: &Oid, older: &[Oid]) -> Result<Oid> {
        let identity = self.git(["var", "GIT_COMMITTER_IDENT"]).text()?;
        let list = |order: &[&str]| {
            self.rev_list(std::slice::from_ref(tip), older)
                .args(order)
                .args(["--not", "--remotes", "--not"])
                .oids()
        };
        let first_parents = list(&["--first-parent"])?;
        let mut signed: HashMap<Oid, Oid> = HashMap::new();
        for oid in list(&["--reverse", "--topo-order"])? {
            let object = self.objects.find_commit(oid.binary()?)?;
            let commit = object.decode()?;
            let old_parents = self.parents(&oid)?;
            let parents: Vec<_> =
                old_parents.iter().map(|parent| signed.get(parent).unwrap_or(parent)).collect();
            let has_signature = commit.extra_headers.iter().any(|(name, _)| name.starts_with(b"gpgsig"));
            let is_users = identity.contains(&format!("<{}>", commit.committer()?.email));
            // Someone else's commit can come in by a merge.
            let is_tickets_own = is_users || first_parents.contains(&oid);
            if parents.iter().copied().eq(&old_parents) && (has_signature || !is_tickets_own) {
                continue;
            }
            let author = commit.author()?;
            let copy = self
                .git(["commit-tree", "-S"])
                .arg(self.tree_of(&oid)?)
                .args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
                .env("GIT_AUTHOR_NAME", OsStr::from_bytes(author.name))
                .env("GIT_AUTHOR_EMAIL", OsStr::from_bytes(author.email))
                .env("GIT_AUTHOR_DATE", format!("@{}", author.time))
                .input(commit.message.to_vec());
            let copy = String::from_utf8_lossy(&self.sign(copy)?.stdout).trim_end().parse()?;
            signed.insert(oid, copy);
        }
        Ok(signed.remove(tip).unwrap_or_else(|| tip.clone()))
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
