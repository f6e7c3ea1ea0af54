//! The part of `init` that chooses the tracker, starts beads, and brings existing tickets in.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};
use serde::Serialize;

use super::{Choice, Source, detox};
use crate::error::{Failure, Hint};
use crate::repo::{Config, Repo};
use crate::store::Store;
use crate::text;
use crate::tracker::beads::{self, Bd};
use crate::tracker::import::{Backlog, Outcome, kanban};
use crate::tracker::{Backend, Beads, Builtin, board};

const AGENTS_TEMPLATE: &str = include_str!("templates/AGENTS.md");

#[derive(Clone, Copy)]
pub struct TrackerOptions {
    pub tracker: Option<Backend>,
    pub stealth: bool,
    pub skip_agents: bool,
}

/// Made without changing anything, so that what can fail early does.
pub struct TrackerPlan {
    options: TrackerOptions,
    backend: Backend,
    former: Option<Backend>,
    checkout: PathBuf,
    /// None if beads is not used, or is yet to be started.
    beads_prefix: Option<String>,
    board: Option<Backlog>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct TrackerSetup {
    #[serde(flatten)]
    pub choice: Choice,
    /// How many tickets a hand-kept board has.
    pub board_rows: Option<usize>,
    pub imported: Option<Outcome>,
    pub done: Vec<String>,
    pub warnings: Vec<String>,
}

impl TrackerPlan {
    pub fn new(
        repo: &Repo,
        checkout: Option<&Path>,
        options: TrackerOptions,
        prefix: Option<&str>,
    ) -> Result<Self> {
        let checkout = checkout.unwrap_or(repo.home()).to_owned();
        let store = Store::exists(&repo.common_dir).then(|| Store::open(&repo.common_dir)).transpose()?;
        let former = store.as_ref().map(Backend::of).transpose()?;
        let has_beads = beads::is_set_up(&checkout);
        let backend =
            options.tracker.or(former).unwrap_or(if has_beads { Backend::Beads } else { Backend::Builtin });
        if former.is_some_and(|former| former != backend)
            && let Some((id, _)) =
                store.map(|store| store.workspaces()).transpose()?.unwrap_or_default().first()
        {
            bail!(
                Failure::refused(format!("the tracker cannot change while {id} is picked up"))
                    .hint("to put its work away", ["abandon", id.as_str()])
                    .hint("to land it", ["finish", id.as_str()])
            );
        }
        // Only `--tracker beads` starts beads. Where it is merely expected, its absence is an error.
        let starts_beads = options.tracker == Some(Backend::Beads) && !has_beads;
        let beads_prefix = (backend == Backend::Beads && !starts_beads)
            .then(|| beads::prefix(&checkout))
            .transpose()
            .map_err(|error| with_way_to_copy(error, &checkout))?;
        if let (Some(given), Some(actual)) =
            (prefix.map(|prefix| prefix.trim_end_matches('-')), &beads_prefix)
            && given != actual
        {
            bail!(
                Failure::refused(format!("this project's ids in beads start with '{actual}', not '{given}'"))
                    .hint("to keep that", ["init"])
            );
        }
        let mut warnings = Vec::new();
        if !starts_beads && (options.stealth || options.skip_agents) {
            warnings.push(
                "--stealth and --skip-agents count only when --tracker beads starts a new beads project"
                    .into(),
            );
        }
        if has_beads && backend == Backend::Builtin && options.tracker.is_none() {
            let switch = Hint::tf("to move the tickets there", ["init", "--tracker", "beads"]);
            warnings.push(format!("this project has beads, but git tf keeps its built-in tracker; {switch}"));
        }
        let board = hand_kept_board(&checkout)?;
        Ok(Self { options, backend, former, checkout, beads_prefix, board, warnings })
    }

    /// The prefix, where beads has decided it.
    pub fn prefix(&self) -> Option<Choice> {
        self.beads_prefix.clone().map(|value| Choice { value, source: Source::Found("from beads".into()) })
    }

    /// What `apply` would start from.
    pub fn preview(&self) -> TrackerSetup {
        let source = match (self.former, self.options.tracker, self.backend) {
            (Some(former), _, backend) if former == backend => Source::Kept,
            (_, Some(_), _) => Source::Given,
            (_, _, Backend::Beads) => Source::Found(beads::FOLDER.into()),
            (_, _, Backend::Builtin) => Source::Found("the project has no beads".into()),
        };
        TrackerSetup {
            choice: Choice { value: self.backend.to_string(), source },
            board_rows: self.board.as_ref().map(|board| board.tickets().count()),
            imported: None,
            done: Vec::new(),
            warnings: self.warnings.clone(),
        }
    }

    pub fn apply(self, repo: &Repo, prefix: &str) -> Result<TrackerSetup> {
        let mut setup = self.preview();
        if self.backend == Backend::Beads {
            if self.beads_prefix.is_none() {
                self.start_beads(repo, prefix)?;
                let files = if self.options.stealth {
                    ", which git ignores"
                } else {
                    "; `git status` shows what there is to commit"
                };
                setup.done.push(format!("Started beads in {}{files}", beads::FOLDER));
            }
            detox::settle_role(repo, &Config::read(repo)?)?;
        }
        let store = Rc::new(Store::create(&repo.common_dir)?);
        store.atomically(|| {
            // A first `init` that is cut short must not leave the wrong tracker behind.
            self.former.unwrap_or(self.backend).choose(&store)?;
            Builtin(Rc::clone(&store)).set_prefix(prefix)?;
            Beads::name_clone(&store)
        })?;
        let tracker = self.backend.open(repo, &store)?;
        setup.warnings.extend(tracker.warning()?);
        if let Some(former) = self.former.filter(|former| *former != self.backend) {
            match Backlog::of(former.open(repo, &store)?.as_ref()) {
                Ok(backlog) => setup.imported = Some(backlog.hand_over(tracker.as_ref(), &store)?),
                // This is the way out for someone whose bd is gone.
                Err(error) if former == Backend::Beads => {
                    setup.warnings.push(format!("the tickets stay in beads, and none was copied: {error:#}"))
                }
                Err(error) => return Err(error),
            }
            self.backend.choose(&store)?;
        }
        if let Some(board) = self.board {
            let earlier = setup.imported.take().unwrap_or_default();
            setup.imported = Some(earlier.and(board.add_to(tracker.as_ref())?));
            let file = self.checkout.join(kanban::FILE);
            for file in [Some(file.clone()), kanban::done_file(&file)].into_iter().flatten() {
                let name = file.file_name().unwrap_or_default().display();
                setup.done.push(format!("Archived {name} as {}", kanban::archive(&file)?));
            }
        }
        Ok(setup)
    }

    fn start_beads(&self, repo: &Repo, prefix: &str) -> Result<()> {
        // bd stages its files and commits all that is staged. It gets an index of its own and no
        // name to commit under, which it takes in its stride.
        let scratch = tempfile::tempdir()?;
        let mut bd = Bd::new(&self.checkout, "init").env("GIT_INDEX_FILE", scratch.path().join("index"));
        bd = bd.env("GIT_AUTHOR_NAME", "").env("GIT_COMMITTER_NAME", "");
        bd = bd.switch("quiet").switch("skip-hooks").flag("prefix", prefix);
        if self.options.stealth {
            bd = bd.switch("stealth");
        }
        // bd would add its own rules to an existing file, and one of them tells agents to push.
        if self.options.skip_agents || self.checkout.join(detox::AGENTS).symlink_metadata().is_ok() {
            bd = bd.switch("skip-agents");
        } else {
            let template = bd.file(AGENTS_TEMPLATE)?;
            bd = bd.flag("agents-template", template);
        }
        let folder = self.checkout.join(beads::FOLDER);
        let was_there = folder.symlink_metadata().is_ok();
        let ignore_file = self.checkout.join(".gitignore");
        let ignored = ignore_file.exists().then(|| std::fs::read(&ignore_file)).transpose()?;
        let started = bd.run();
        // bd adds to this file even in stealth, where git ignores its whole folder anyway.
        if (self.options.stealth || started.is_err()) && std::fs::read(&ignore_file).ok() != ignored {
            ignored.map_or_else(
                || std::fs::remove_file(&ignore_file),
                |old| std::fs::write(&ignore_file, old),
            )?;
        }
        // Half a project would be taken for a whole one the next time.
        if started.is_err() && !was_there && folder.is_dir() {
            std::fs::remove_dir_all(&folder)?;
        }
        started.map_err(|error| {
            let Failure { message, details, .. } = Failure::from(error);
            Failure::error(format!("cannot start beads in {}", repo.name()))
                .details([message.rsplit(", but ").next().unwrap_or_default().to_owned()])
                .details(details)
                .hint("to do without it", ["init", "--tracker", "builtin"])
                .with(Hint::shell("it needs bd and a Dolt server; to check them", "bd dolt status"))
                .into()
        })
    }
}

/// Older beads projects keep their tickets in git, and those need neither bd nor a server.
fn with_way_to_copy(error: anyhow::Error, checkout: &Path) -> Failure {
    let (mut failure, file) = (Failure::from(error), checkout.join(beads::FOLDER).join("issues.jsonl"));
    if file.is_file() {
        let import = shell_words::join(["git", "tf", "import", &file.to_string_lossy()]);
        let copy = format!("git tf init --tracker builtin && {import}");
        failure.hints.retain(|hint| !hint.to_string().ends_with("--tracker builtin"));
        failure.hints.insert(0, Hint::shell("to work on a copy of its JSONL file, without beads", copy));
    }
    failure
}

/// None unless the file has tickets that no tracker made.
fn hand_kept_board(checkout: &Path) -> Result<Option<Backlog>> {
    let file = checkout.join(kanban::FILE);
    if !file.is_file() {
        return Ok(None);
    }
    let content = text::from_file(&std::fs::read(&file)?).into_owned();
    if board::is_generated(&content) || !kanban::has_columns(&content) {
        return Ok(None);
    }
    let board = Backlog::read(&file).map_err(|error| Failure {
        hints: vec![Hint::tf("put that right or move the file away, then run", ["init"])],
        ..Failure::from(error)
    })?;
    Ok(Some(board).filter(|board| board.tickets().next().is_some()))
}
