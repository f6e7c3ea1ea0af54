//! Making the copy of the repository, and starting the replay in it.

use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use anyhow::{Context, Result, bail};

use super::range::Range;
use crate::error::Failure;
use crate::process::sandbox::Level;
use crate::process::{self, interrupt};
use crate::repo::{Config, Git, Key, Repo, SandboxSettings, TeamSettings};
use crate::report::Reporter;
use crate::setup::stacks::{self, Survey};

/// The hidden subcommand that runs in the copy.
pub const IN_COPY_COMMAND: &str = "replay-in-copy";
/// The variables that stay: where programs are, and how the network is reached.
const KEPT: &str = "PATH HOME USER LANG LC_ALL TZ TERM NO_COLOR TMPDIR XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME
    GIT_CONFIG_NOSYSTEM GIT_EXEC_PATH CARGO_HOME RUSTUP_HOME GOROOT JAVA_HOME DOTNET_ROOT PYENV_ROOT SSL_CERT_FILE
    SSL_CERT_DIR NODE_EXTRA_CA_CERTS HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";

type Values = Vec<(Key, Vec<String>)>;

/// `recipe` is that of `--verify`, and `is_agreed` a yes to running the commands below bubblewrap. `flags` go to
/// the second process.
pub fn run_in_copy(
    repo: &Repo,
    range: &Range,
    recipe: Option<String>,
    is_agreed: bool,
    flags: &[&str],
    reporter: &dyn Reporter,
) -> Result<ExitStatus> {
    let config = Config::read(repo)?;
    let sandbox = SandboxSettings::from(&config, repo)?;
    sandbox.check_requirement()?;
    let mut settings = settings_for(repo, range, &config, recipe)?;
    let checks = range.commits(repo)?.into_iter().flat_map(|commit| commit.checks);
    if sandbox.level() != Level::Bubblewrap && !is_agreed {
        let own = settings.iter().filter(|(key, _)| matches!(key, Key::Setup | Key::Verify | Key::Teardown));
        ask(own.flat_map(|(_, commands)| commands.clone()).chain(checks).collect(), &sandbox, reporter)?;
    }
    let paths = |paths: &[PathBuf]| paths.iter().map(|path| path.display().to_string()).collect();
    settings.extend([(Key::Writable, paths(&sandbox.writable)), (Key::Readable, paths(&sandbox.readable))]);
    for key in [Key::Sandbox, Key::HostPort, Key::Timeout] {
        settings.push((key, config.all(&key.to_string()).map(str::to_owned).collect()));
    }

    interrupt::catch()?;
    let folder = tempfile::TempDir::with_prefix("git-tf-replay-")?;
    let copy = folder.path().join("replay.git");
    make_copy(repo, range, &copy, &settings)?;
    let mut second = process::command(std::env::current_exe()?);
    second.env_clear().envs(KEPT.split_whitespace().filter_map(|name| Some((name, std::env::var_os(name)?))));
    second.arg(IN_COPY_COMMAND).args([&range.base, &range.tip]).arg(&repo.common_dir).args(flags);
    // Git may be set to use a bare repository only when it is named.
    Ok(second.current_dir(&copy).env("GIT_DIR", &copy).status()?)
}

/// The team's settings as the base of the range has them, else this clone's, else what `init` would find there.
fn settings_for(repo: &Repo, range: &Range, config: &Config, recipe: Option<String>) -> Result<Values> {
    let has_recipe = |values: &Values| values.iter().any(|(key, _)| *key == Key::Verify);
    let team = TeamSettings::read(repo, &range.base)?.map(|team| team.values).filter(has_recipe);
    let mut values = team.unwrap_or_else(|| TeamSettings::values_in(config));
    if !has_recipe(&values) {
        let found = stacks::find(&Survey::of(repo, range.base.clone(), None)?, recipe.as_deref())?;
        values.extend(found.recipe.map(|found| (Key::Verify, vec![found.command])));
        values.splice(..0, found.setup.map(|found| (Key::Setup, vec![found.command])));
    }
    values.extend(recipe.map(|recipe| (Key::Verify, vec![recipe])));
    if !has_recipe(&values) {
        bail!(
            Failure::error(format!(
                "there is no recipe: {} has no {} with one",
                range.base.short(),
                TeamSettings::FILE
            ))
            .hint("to give a team one", ["init", "--share"])
            .hint("to name it now", ["replay", "--verify", "COMMAND"])
        );
    }
    Ok(values)
}

fn ask(commands: Vec<String>, sandbox: &SandboxSettings, reporter: &dyn Reporter) -> Result<()> {
    let lines: Vec<_> = commands.iter().map(|command| format!("$ {command}")).collect();
    reporter.done(format!(
        "The sandbox here is {}. These commands would run:\n{}",
        sandbox.status(),
        lines.join("\n")
    ));
    if reporter.choose("Run them, and the code of those commits?", &["No".into(), "Yes".into()], 0)?
        != Some(1)
    {
        let typed: Vec<_> =
            std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        bail!(
            Failure::needs_person("below bubblewrap, a replay needs your yes")
                .hint("to run them", typed.iter().map(String::as_str).chain(["--yes"]))
        );
    }
    Ok(())
}

/// A bare clone, whose trunk is the base of the range. Of each of `settings` the last value counts.
fn make_copy(repo: &Repo, range: &Range, copy: &Path, settings: &Values) -> Result<()> {
    let clone = repo.git(["clone", "--quiet", "--bare", "--template=", "--"]).arg(&repo.common_dir).arg(copy);
    clone
        .config("protocol.file.allow", "always")
        .without_hooks()
        .run()
        .context("cannot copy the repository")?;
    let git = |args: &[&str]| Git::new(copy, args).env("GIT_DIR", copy).without_hooks();
    // A shallow repository gives only what its branches have.
    let refspecs = [
        format!("+{}:refs/heads/tf-replay/base", range.base),
        format!("+{}:refs/heads/tf-replay/tip", range.tip),
    ];
    let fetch = git(&["fetch", "--quiet", "--update-shallow", "--no-tags", "--"])
        .arg(&repo.common_dir)
        .args(refspecs);
    fetch.config("protocol.file.allow", "always").run().context("cannot copy the commits of the range")?;
    let set = |key: Key, value: &str| git(&["config", "--add", "--", &key.to_string(), value]).run();
    set(Key::Trunk, "tf-replay/base")?;
    set(Key::WorktreeRoot, "../checkouts")?;
    // A blank value unsets one of the user's global config.
    [Key::Setup, Key::Teardown].into_iter().try_for_each(|key| set(key, ""))?;
    settings.iter().try_for_each(|(key, values)| values.iter().try_for_each(|value| set(*key, value)))
}
