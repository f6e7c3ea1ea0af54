//! The `ticket-flow` section of git config. It is not in the tree, so a branch cannot change its own rules.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use strum::Display;

use super::{Config, Oid, Repo, SandboxSettings};
use crate::error::{Failure, Hint};
use crate::ticket::spec;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);
const DEFAULT_MAX_COST: f64 = 20.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "camelCase", prefix = "ticket-flow.")]
pub enum Key {
    Verify,
    Setup,
    Teardown,
    CheckJobs,
    Agent,
    Reviewer,
    Fallback,
    Notify,
    Trunk,
    Land,
    Message,
    SpecDir,
    Deploy,
    TestPath,
    Timeout,
    MaxCost,
    WorktreeRoot,
    Visibility,
    PrivateUrl,
    Sandbox,
    Writable,
    Readable,
    HostPort,
}

impl Key {
    pub fn hint(self, purpose: &str, value: &str) -> Hint {
        Hint::git(purpose, ["config", &self.to_string(), value])
    }

    /// The same for a setting that can have several values.
    pub fn hint_to_add(self, purpose: &str, value: &str) -> Hint {
        Hint::git(purpose, ["config", "--add", &self.to_string(), value])
    }
}

/// How tickets land.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Land {
    #[default]
    Merge,
    Squash,
    Pr,
}

#[derive(Clone)]
pub struct Settings {
    pub trunk: String,
    pub land: Land,
    /// A template for the subject of each commit that git tf makes.
    pub message: Option<String>,
    /// From the top of the repository, with no slash at either end.
    pub spec_dir: String,
    recipe: Option<String>,
    pub setup: Option<String>,
    pub teardown: Option<String>,
    /// How many verifications may run at once. None sets no limit.
    pub check_jobs: Option<usize>,
    pub agent: Option<String>,
    pub reviewer: Option<String>,
    /// The agent that takes over from one at its usage limit, or in a long outage.
    pub fallback: Option<String>,
    pub notify: Option<String>,
    pub deploy: Option<String>,
    pub test_paths: Vec<String>,
    pub timeout: Duration,
    pub max_cost: f64,
    pub worktree_root: PathBuf,
    pub sandbox: SandboxSettings,
}

impl Settings {
    pub fn from(config: &Config, repo: &Repo) -> Result<Self> {
        let Some(trunk) = config.get(Key::Trunk) else {
            bail!(
                Failure::error("no trunk is set, so tickets have nowhere to land")
                    .hint("to find it", ["init"])
            );
        };
        let worktree_root = match config.get(Key::WorktreeRoot) {
            Some(_) => repo.git(["config", "--type=path", &Key::WorktreeRoot.to_string()]).text()?,
            None => format!("../{}.worktrees", repo.name()),
        };
        Ok(Self {
            trunk,
            land: Self::read_land(config)?.unwrap_or_default(),
            message: Self::read_message(config)?,
            spec_dir: Self::read_spec_dir(config)?.unwrap_or(spec::FOLDER.into()),
            recipe: config.get(Key::Verify),
            setup: config.get(Key::Setup),
            teardown: config.get(Key::Teardown),
            check_jobs: parsed(config, Key::CheckJobs, Self::parse_count, "2")?,
            agent: config.get(Key::Agent),
            reviewer: config.get(Key::Reviewer).or(config.get(Key::Agent)),
            fallback: config.get(Key::Fallback),
            notify: config.get(Key::Notify),
            deploy: config.get(Key::Deploy),
            test_paths: config.all(&Key::TestPath.to_string()).map(str::to_owned).collect(),
            timeout: Self::read_timeout(config)?,
            max_cost: parsed(config, Key::MaxCost, Self::parse_dollars, "20")?.unwrap_or(DEFAULT_MAX_COST),
            worktree_root: repo.home().join(worktree_root),
            sandbox: SandboxSettings::from(config, repo)?,
        })
    }

    /// Fails if a setting that a team can share has a value that would stop every run.
    pub(super) fn check_shared(config: &Config) -> Result<()> {
        Self::read_land(config).and(Self::read_message(config)).and(Self::read_spec_dir(config)).map(drop)
    }

    fn read_land(config: &Config) -> Result<Option<Land>> {
        parsed(config, Key::Land, Self::parse_land, "squash")
    }

    fn read_message(config: &Config) -> Result<Option<String>> {
        parsed(config, Key::Message, Self::parse_template, "{type}: {title} ({id})")
    }

    pub fn read_spec_dir(config: &Config) -> Result<Option<String>> {
        parsed(config, Key::SpecDir, Self::parse_folder, spec::FOLDER)
    }

    pub(super) fn read_timeout(config: &Config) -> Result<Duration> {
        Ok(parsed(config, Key::Timeout, Self::parse_duration, "30m")?.unwrap_or(DEFAULT_TIMEOUT))
    }

    pub fn recipe(&self) -> Result<&str> {
        let missing = || {
            Failure::error("there is no recipe to verify work with, so no agent starts and nothing lands")
                .hint(
                    "name a command that passes when the project is healthy",
                    ["init", "--verify", "COMMAND"],
                )
        };
        Ok(self.recipe.as_deref().ok_or_else(missing)?)
    }

    pub fn trunk_tip(&self, repo: &Repo) -> Result<Oid> {
        Ok(repo.tip(&self.trunk)?.ok_or_else(|| Self::missing_trunk(&self.trunk))?)
    }

    pub fn missing_trunk(trunk: &str) -> Failure {
        Failure::error(format!("trunk is set to '{trunk}', but no such branch has a commit"))
            .with(Key::Trunk.hint("to name the branch that tickets land on", "BRANCH"))
    }

    /// `90` (seconds), `90s`, `30m`, `1h 30m`.
    pub fn parse_duration(typed: &str) -> Result<Duration, &'static str> {
        let typed = typed.trim().to_lowercase();
        let spelled = || typed.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
        let duration = typed.parse().ok().map(Duration::from_secs).or_else(spelled);
        duration
            .filter(|time| !time.is_zero() && *time <= LONGEST_TIMEOUT)
            .ok_or("it is not a length of time")
    }

    fn parse_land(typed: &str) -> Result<Land, &'static str> {
        typed.trim().parse().map_err(|_| "it must be merge, squash or pr")
    }

    fn parse_template(typed: &str) -> Result<String, &'static str> {
        let rest = typed.replace("{id}", "").replace("{title}", "").replace("{type}", "");
        if rest.contains(['{', '}']) || typed.trim().contains('\n') {
            return Err("it must be one line, whose only blanks are {id}, {title} and {type}");
        }
        Ok(typed.trim().into())
    }

    fn parse_folder(typed: &str) -> Result<String, &'static str> {
        let folder = typed.trim().replace('\\', "/");
        let folder = folder.trim_start_matches("./").trim_end_matches('/');
        if folder.split('/').any(|part| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git"))
        {
            return Err("it must be a folder inside the repository, from its top");
        }
        Ok(folder.into())
    }

    fn parse_count(typed: &str) -> Result<usize, &'static str> {
        typed.trim().parse().ok().filter(|count| *count > 0).ok_or("it is not a whole number above 0")
    }

    pub fn parse_dollars(typed: &str) -> Result<f64, &'static str> {
        let amount = typed.trim().trim_start_matches('$').parse::<f64>().ok();
        amount
            .filter(|amount| amount.is_finite() && *amount > 0.0)
            .ok_or("it is not an amount of dollars above 0")
    }
}

fn parsed<T>(
    config: &Config,
    key: Key,
    parse: fn(&str) -> Result<T, &'static str>,
    example: &str,
) -> Result<Option<T>> {
    let Some(value) = config.get(key) else { return Ok(None) };
    let failure =
        |why| Failure::error(format!("{key} is '{value}': {why}")).with(key.hint("for example", example));
    Ok(Some(parse(&value).map_err(failure)?))
}
