//! `init`: choosing the settings, and making the store. It commits nothing.

use std::rc::Rc;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::stacks::{self, Found, Survey};
use super::team::{self, Shared};
use super::tracker::{TrackerOptions, TrackerPlan, TrackerSetup};
use super::{RoutingRule, habits, include, trunk};
use crate::agent;
use crate::error::{Failure, Hint};
use crate::guard::{audit::Audit, hooks};
use crate::ledger::Ledger;
use crate::process::Actor;
use crate::publish::{self, Detected};
use crate::repo::{Config, Key, Repo, SandboxSettings, SandboxStatus, Settings, TeamSettings};
use crate::report::Reporter;
use crate::store::Store;
use crate::text;
use crate::ticket::spec;
use crate::tracker::Builtin;

/// The oldest that is tested; `merge-tree --write-tree` is little older.
const OLDEST_GIT: [u32; 2] = [2, 39];
const LONGEST_PREFIX: usize = 16;

pub struct InitOptions {
    pub verify: Option<String>,
    pub setup: Option<String>,
    pub agent: Option<String>,
    pub prefix: Option<String>,
    pub tracker: TrackerOptions,
    pub routing_rule: bool,
    pub share: bool,
    pub dry_run: bool,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Given,
    Kept,
    Found(String),
}

#[derive(Serialize)]
pub struct Choice {
    pub value: String,
    pub source: Source,
}

#[derive(Serialize)]
pub struct Initialized {
    /// The template for specs, if it is new.
    pub template: Option<String>,
    pub trunk: Choice,
    pub verify: Option<Choice>,
    pub setup: Option<Choice>,
    pub agent: Option<Choice>,
    pub land: Option<Choice>,
    pub spec_dir: Option<Choice>,
    /// What trunk's `.ticket-flow` says.
    pub team: Vec<Shared>,
    pub prefix: Choice,
    pub tracker: TrackerSetup,
    pub visibility: Detected,
    pub sandbox: SandboxStatus,
    /// The lines added to `.worktreeinclude`.
    pub included: Vec<String>,
    pub routing_rule: Option<RoutingRule>,
}

/// What is given wins, then what is set, then what is found; so running it again changes nothing.
fn choose(
    given: Option<String>,
    kept: Option<String>,
    find: impl FnOnce() -> Result<Option<Found>>,
) -> Result<Option<Choice>> {
    Ok(match (given, kept) {
        (Some(value), kept) if kept.as_ref() != Some(&value) => Some(Choice { value, source: Source::Given }),
        (_, Some(value)) => Some(Choice { value, source: Source::Kept }),
        _ => find()?.map(|found| Choice { value: found.command, source: Source::Found(found.because) }),
    })
}

pub fn init(options: InitOptions, reporter: &dyn Reporter) -> Result<Initialized> {
    let repo = Repo::discover()?;
    Actor::in_repository(&repo.common_dir).must_be_person("set git tf up")?;
    check_git(&repo)?;
    for (flag, value) in
        [("--verify", &options.verify), ("--setup", &options.setup), ("--agent", &options.agent)]
    {
        if value.as_ref().is_some_and(|value| value.trim().is_empty()) {
            bail!(Failure::usage(format!("{flag} needs a command")).hint("to have it found", ["init"]));
        }
    }
    let config = Config::read(&repo)?;
    let tracker = |store| Builtin(Rc::new(store));
    let existing =
        Store::exists(&repo.common_dir).then(|| Store::open(&repo.common_dir).map(tracker)).transpose()?;

    let trunk = choose(None, config.get(Key::Trunk), || {
        trunk::find(&repo, &config).map(|(command, because)| Some(Found { command, because: because.into() }))
    })?
    .context("there is no trunk")?;
    let tip = repo.tip(&trunk.value)?.with_context(|| Settings::missing_trunk(&trunk.value))?;
    let user_checkout = repo.user_checkout(&trunk.value)?;
    let team = TeamSettings::read(&repo, &tip)?.filter(|_| !options.share);
    let mut shared = Vec::new();
    if let Some(team) = &team {
        shared = team::plan(team, &config, existing.as_ref().map(|tracker| &*tracker.0))?;
        for key in &team.ignored {
            reporter.warn(format!(
                "{key} in {} is ignored: it is no setting that a team shares",
                TeamSettings::FILE
            ));
        }
    }
    for (key, given) in [(Key::Verify, &options.verify), (Key::Setup, &options.setup)] {
        shared
            .iter_mut()
            .filter(|setting| setting.key == key && given.is_some())
            .for_each(|setting| setting.is_adopted = false);
    }
    // As `choose`, with the team's word before the clone's own.
    let choose_shared = |key: Key, given, find: &mut dyn FnMut() -> Result<Option<Found>>| {
        let Some(adopted) = shared.iter().find(|setting| setting.key == key && setting.is_adopted) else {
            return choose(given, config.get(key), find);
        };
        let source = Source::Found(format!("the team's {}", TeamSettings::FILE));
        Ok(adopted.values.first().map(|value| Choice { value: value.clone(), source }))
    };
    let survey = Survey::of(&repo, tip.clone(), user_checkout.as_deref())?;
    let users_recipe = options.verify.clone().or_else(|| config.get(Key::Verify));
    let mut found = stacks::find(&survey, users_recipe.as_deref())?;
    let on_path =
        || Ok(agent::installed().map(|name| Found { command: name.into(), because: "on PATH".into() }));
    let kept_prefix = existing.as_ref().map(Builtin::prefix).transpose()?.flatten();
    let is_stealthy = options.tracker.stealth;
    let plan = TrackerPlan::new(&repo, user_checkout.as_deref(), options.tracker, options.prefix.as_deref())?;
    // What a team's file leaves out, the team does without.
    let has_team_recipe = team.as_ref().is_some_and(|team| !team.get(Key::Verify).is_empty());
    let is_first = kept_prefix.is_none() && !has_team_recipe;
    let land = choose_shared(Key::Land, None, &mut || Ok(habits::land(&repo, &tip)?.filter(|_| is_first)))?;
    let spec_dir =
        choose_shared(Key::SpecDir, None, &mut || Ok(habits::spec_dir(&repo, &tip)?.filter(|_| is_first)))?;
    Settings::read_spec_dir(&config)?;
    let template_file = spec::template_in(
        spec_dir.as_ref().map_or(spec::FOLDER, |folder| folder.value.trim_end_matches('/')),
    );
    // Only the first time, so that a template which the user has deleted stays so.
    let template = user_checkout.as_ref().map(|dir| dir.join(&template_file));
    let template = template.filter(|file| {
        kept_prefix.is_none()
            && !is_stealthy
            && !file.exists()
            && !file.ancestors().any(|part| part.is_file())
    });
    let mut chosen = Initialized {
        template: template.as_ref().map(|_| template_file.clone()),
        tracker: plan.preview(),
        verify: choose_shared(Key::Verify, options.verify, &mut || Ok(found.recipe.take()))?,
        // Only the first time or with a new recipe, so that a setup which the user has unset stays so.
        setup: choose_shared(Key::Setup, options.setup, &mut || {
            Ok(found.setup.take().filter(|_| is_first || users_recipe.is_none() && !has_team_recipe))
        })?,
        agent: choose(options.agent, config.get(Key::Agent), on_path)?,
        prefix: choose(options.prefix.map(checked_prefix).transpose()?, kept_prefix, || {
            Ok(Some(default_prefix(&repo)))
        })?
        .context("there is no prefix")?,
        included: user_checkout.as_deref().map(include::missing_lines).transpose()?.unwrap_or_default(),
        visibility: Detected::in_repository(&repo)?,
        sandbox: SandboxSettings::from(&config, &repo)?.status(),
        routing_rule: None,
        trunk,
        land,
        spec_dir,
        team: shared,
    };
    let agent = chosen.agent.as_ref().map(|agent| agent.value.as_str());
    chosen.routing_rule =
        user_checkout.as_deref().and_then(|dir| RoutingRule::plan(dir, options.routing_rule, agent));
    if options.routing_rule && user_checkout.is_none() {
        reporter
            .warn(format!("{} is checked out nowhere, so the routing rule has no place", chosen.trunk.value));
    }
    chosen.prefix = plan.prefix().unwrap_or(chosen.prefix);
    if options.dry_run {
        return Ok(chosen);
    }
    chosen.tracker = plan.apply(&repo, &chosen.prefix.value)?;

    let store = Rc::new(Store::create(&repo.common_dir)?);
    if team.is_some() {
        team::adopt(&repo, &store, &chosen.team)?;
    }
    let settings = [
        (Key::Land, chosen.land.as_ref()),
        (Key::SpecDir, chosen.spec_dir.as_ref()),
        (Key::Trunk, Some(&chosen.trunk)),
        (Key::Verify, chosen.verify.as_ref()),
        (Key::Setup, chosen.setup.as_ref()),
        (Key::Agent, chosen.agent.as_ref()),
    ];
    for (key, choice) in settings {
        if let Some(choice) = choice.filter(|choice| choice.source != Source::Kept) {
            store.vouch_for_setting(&key.to_string())?;
            repo.git(["config", "--local", "--replace-all", "--", &key.to_string(), &choice.value]).run()?;
        }
    }
    if options.share {
        let checkout = user_checkout.as_ref().with_context(|| {
            Failure::error(format!(
                "{} is checked out nowhere, so {} has no place",
                chosen.trunk.value,
                TeamSettings::FILE
            ))
        })?;
        team::share(&repo, &store, checkout)?;
    }
    chosen.visibility.record(&repo)?;
    publish::keep_out_of_commits(&repo)?;
    for note in hooks::install(&repo, &store, reporter)? {
        reporter.done(note);
    }
    for gap in hooks::gaps(&repo, &chosen.trunk.value)? {
        reporter.warn(gap);
    }
    // The audit follows trunk from here on.
    Audit(Ledger { repo: &repo, store: &store, trunk: &chosen.trunk.value }).standing()?;
    if let Some(file) = template {
        store.vouch_for_file(&template_file)?;
        file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(file, spec::TEMPLATE)?;
    }
    if let (Some(checkout), Some(RoutingRule::Written)) = (&user_checkout, chosen.routing_rule) {
        RoutingRule::write(checkout, &store)?;
    }
    if let Some(checkout) = user_checkout.filter(|_| !chosen.included.is_empty()) {
        include::append(&checkout, &chosen.included)?;
    }
    Ok(chosen)
}

fn check_git(repo: &Repo) -> Result<()> {
    let version = repo.git_version()?;
    if version < OLDEST_GIT {
        let version = format!("git version {}.{}", version[0], version[1]);
        let [major, minor] = OLDEST_GIT;
        bail!(
            Failure::error(format!("git tf needs git {major}.{minor} or later; this is {version}"))
                .with(Hint::tf("upgrade git, then run", ["init"]))
        );
    }
    Ok(())
}

fn default_prefix(repo: &Repo) -> Found {
    let slug = text::slug(&repo.name(), LONGEST_PREFIX);
    Found { command: if slug.is_empty() { "t".into() } else { slug }, because: "the project's name".into() }
}

/// A prefix goes into branch names and file names.
fn checked_prefix(typed: String) -> Result<String> {
    let prefix = typed.trim_end_matches('-');
    let is_plain = prefix.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if !is_plain || !prefix.starts_with(|c: char| c.is_ascii_alphanumeric()) || prefix.len() > LONGEST_PREFIX
    {
        bail!(
            Failure::usage(format!("'{typed}' cannot be a prefix: use up to {LONGEST_PREFIX} letters, digits, '-' and '_', starting with a letter or digit"))
                .hint("for example", ["init", "--prefix", "app"])
        );
    }
    Ok(prefix.to_owned())
}
