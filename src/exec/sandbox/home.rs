//! The `HOME` of sandboxed code: a read-only folder of links to all that is in the user's, but for the caches,
//! git's config and an agent's state. It is made afresh for each command, at a path that stays the same.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{caches, credentials};
use crate::error::{Failure, Hint};
use crate::exec::host::Host;
use crate::exec::untracked;
use crate::process::{self, sandbox::Level, sandbox::Policy};
use crate::repo::{Fence, Repo, digest, resolved};
use crate::store::create_private_folder;

pub struct Home {
    pub users: PathBuf,
    /// The stand-in.
    pub dir: PathBuf,
    /// Holds the caches and homes of all projects.
    pub root: PathBuf,
    project: PathBuf,
}

/// A project has two sets of caches, so that what an agent does to its own cannot reach a verification.
#[derive(Clone, Copy)]
pub enum CacheSet {
    Agents,
    Verification,
}

fn users_home() -> Result<PathBuf> {
    Ok(resolved(&std::env::home_dir().context("HOME is not set")?))
}

/// The folder with a project's caches and homes.
pub fn caches_of(repo: &Repo) -> Result<PathBuf> {
    let cache = credentials::path_in("XDG_CACHE_HOME")
        .map_or_else(|| users_home().map(|home| home.join(".cache")), Ok)?;
    let key = digest(repo.common_dir.as_os_str().as_bytes())?;
    Ok(resolved(&cache.join("git-tf")).join(format!("{}-{}", crate::text::slug(&repo.name(), 24), &key[..8])))
}

impl Home {
    pub fn of(host: Host, fence: &Fence) -> Result<Self> {
        let users = users_home()?;
        let project = caches_of(host.repo)?;
        let root = project.parent().context("a project's caches lie in a folder")?.to_owned();
        let dir = project.join("homes").join(fence.folder.file_name().unwrap_or_default());
        Ok(Self { users, dir, root, project })
    }

    fn folder_of(&self, set: CacheSet) -> PathBuf {
        self.project.join(match set {
            CacheSet::Agents => "agents",
            CacheSet::Verification => "verification",
        })
    }

    /// For an agent in a verification checkout, whose dependencies may link into the verification's caches.
    pub fn show_what_setup_installed(&self, policy: &mut Policy, command: &mut Command) {
        policy.read_only.push(self.folder_of(CacheSet::Verification));
        // What it builds in the checkout is thrown away, and the verification's own build would go with it.
        command.env("CARGO_TARGET_DIR", self.folder_of(CacheSet::Agents).join("review-target"));
    }

    pub fn build(
        &self,
        host: Host,
        set: CacheSet,
        global_config: &str,
        policy: &mut Policy,
        command: &mut Command,
    ) -> Result<()> {
        let settings = &host.settings.sandbox;
        let set = self.folder_of(set);
        self.remove()?;
        [&self.dir, &set].into_iter().try_for_each(|folder| create_private_folder(folder)).with_context(
            || {
                let elsewhere = Hint::shell("to keep them elsewhere", "export XDG_CACHE_HOME=FOLDER");
                Failure::error(format!("cannot make the sandbox's caches in {}", self.root.display()))
                    .with(elsewhere)
                    .general()
            },
        )?;
        let caches = caches::provide(&set, &self.users, settings, command)?;
        policy.writable.push(set);
        if settings.level() == Level::Bubblewrap {
            caches::keep_pnpm_store_in_place(&self.users, &caches, policy, command);
        }
        if settings.lets_write(&self.users) {
            return Ok(());
        }

        fs::write(self.dir.join(".gitconfig"), global_config)?;
        for name in credentials::MIXED_FILES {
            let file = self.users.join(name);
            if let Some(settings) =
                credentials::without_secrets(&file).filter(|_| policy.hides(&resolved(&file)))
            {
                fs::write(self.dir.join(name), settings)?;
            }
        }
        self.mirror(Path::new(""), &caches)?;
        policy.read_only.push(self.dir.clone());
        command.env("HOME", &self.dir).env_remove("GIT_CONFIG_GLOBAL");
        // Java asks the system for the home folder. A daemon would keep the rights of the checkout that started it.
        add_java_options(command, &format!("-Duser.home={} -Dorg.gradle.daemon=false", self.dir.display()));
        Ok(())
    }

    /// Fills `folder` of the stand-in with links: to the `caches`, and for all else to the user's own.
    fn mirror(&self, folder: &Path, caches: &[(PathBuf, PathBuf)]) -> Result<()> {
        let mut names: Vec<OsString> = Vec::new();
        names.extend(
            fs::read_dir(self.users.join(folder))
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.file_name()),
        );
        names.extend(
            caches.iter().filter_map(|(path, _)| Some(path.strip_prefix(folder).ok()?.iter().next()?.into())),
        );
        names.sort();
        names.dedup();
        for path in names.iter().map(|name| folder.join(name)) {
            let link = self.dir.join(&path);
            if let Some((_, own)) = caches.iter().find(|(place, _)| *place == path) {
                symlink(own, link)?;
            } else if caches.iter().any(|(place, _)| place.starts_with(&path)) {
                fs::create_dir(link)?;
                self.mirror(&path, caches)?;
            } else if !link.exists() {
                symlink(self.users.join(path), link)?;
            }
        }
        Ok(())
    }

    pub fn remove(&self) -> Result<()> {
        untracked::remove(&self.dir)
    }
}

/// Adds to the options with which Maven and Gradle start Java.
pub fn add_java_options(command: &mut Command, options: &str) {
    for name in ["MAVEN_OPTS", "GRADLE_OPTS"] {
        let mut value = process::variable_of(command, name).unwrap_or_default();
        value.push(" ");
        value.push(options);
        command.env(name, value);
    }
}
