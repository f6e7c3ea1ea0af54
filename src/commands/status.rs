//! Where things stand, and the one thing to do next. It changes nothing but the links of a worktree that has moved.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::open_runs::open_runs;
use super::options;
use crate::error::{Failure, Hint};
use crate::exec::{self, DiskUsage};
use crate::guard::audit::Audit;
use crate::guard::hooks;
use crate::lifecycle::{Event, Step};
use crate::pipeline;
use crate::project::{Action, Invocation, Project, TicketView, UndoneLanding, lock_name};
use crate::queue::may_carry_on;
use crate::repo::local_files::INCLUDE_FILE;
use crate::repo::{SandboxStatus, Settings};
use crate::runs::{Ending, RunRecord};
use crate::store::TrunkStanding;
use crate::text;
use crate::ticket::{State, TicketId, spec};
use crate::workspace::origin::edits_in;

#[derive(Serialize)]
pub struct Status {
    pub trunk: String,
    pub recipe: Option<String>,
    pub agent: Option<String>,
    pub hooks_fire: bool,
    pub sandbox: SandboxStatus,
    /// Of the tickets' worktrees, the verification checkouts and the sandbox's caches.
    pub disk: DiskUsage,
    pub has_spec_template: bool,
    /// What keeps every ticket from running.
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
    /// Tests that failed and then passed on one tree in the last 30 days, most often first.
    pub flakes: Vec<Flaky>,
    pub runs: Vec<OpenRun>,
    pub claims: Vec<Held>,
    /// Worktrees and `tf/` branches that look like a ticket's and belong to none.
    pub orphans: Vec<String>,
    /// In the user's checkout.
    pub uncommitted: Vec<String>,
    pub counts: BTreeMap<String, usize>,
    pub ready: usize,
    pub next: Hint,
}

#[derive(Serialize)]
pub struct Problem {
    pub what: String,
    pub fix: Option<Hint>,
}

#[derive(Serialize)]
pub struct Flaky {
    /// The test, or the command if its runner names none.
    pub name: String,
    pub times: usize,
}

#[derive(Serialize)]
pub struct OpenRun {
    pub run: i64,
    pub command: String,
    /// None once it has stopped or died.
    pub pid: Option<String>,
    pub stopped_by: Option<String>,
    #[serde(skip)]
    next: Hint,
}

/// A ticket in progress.
#[derive(Serialize)]
pub struct Held {
    pub id: TicketId,
    pub title: String,
    pub step: Step,
    /// The process that is working on it.
    pub pid: Option<String>,
    /// None if it is gone, or was never here.
    pub worktree: Option<PathBuf>,
    pub uncommitted: usize,
    pub idle_seconds: Option<u64>,
    /// Why a queue left it for a person.
    pub parked: Option<String>,
    pub next: Hint,
}

impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        let Failure { message, mut hints, .. } = error.into();
        Self { what: message, fix: hints.pop() }
    }
}

pub fn status(project: &Project) -> Result<Status> {
    let options = options::plain(project)?;
    pipeline::find_moved_worktrees(project, &options)?;
    let (settings, tickets) = (options.settings, project.tracker.all()?);
    let checkout = project.repo.user_checkout(&settings.trunk)?;
    let hooks_fire = hooks::status(&project.repo)?.iter().all(|hook| hook.fires);
    let mut problems = Vec::new();
    problems.extend(
        [
            settings.trunk_tip(&project.repo).err(),
            settings.recipe().err(),
            settings.sandbox.check_requirement().err(),
        ]
        .into_iter()
        .flatten()
        .map(Problem::from),
    );
    problems.extend((!hooks_fire).then(|| Problem {
        what: "the guard is not in force".into(),
        fix: Some(Hint::tf("to repair the hooks", ["hooks", "install"])),
    }));
    let trunk = project.repo.tip(&settings.trunk)?;
    let unfit_trunk = match project.store.trunk_standing(&settings.trunk)? {
        Some(TrunkStanding::Red { commit }) if trunk.is_some_and(|trunk| trunk.as_str() == commit) => {
            Some("trunk was red when it was last tested")
        }
        Some(TrunkStanding::TestsAnotherCopy) => Some("the recipe tests some other copy of the project"),
        _ => None,
    };
    problems.extend(unfit_trunk.map(|what| Problem {
        what: what.into(),
        fix: Some(Hint::tf("to test it again, and see why", ["verify", "--trunk"])),
    }));
    for finding in Audit(project.ledger(&settings)).standing()? {
        problems.push(Problem {
            what: finding.to_string(),
            fix: Some(Hint::tf("to see how to undo it", ["hooks", "audit"])),
        });
    }
    let home = checkout.as_deref().unwrap_or(project.repo.home());
    let mut agents = vec![settings.agent.as_deref(), settings.reviewer.as_deref()];
    agents.extend(settings.fallback.as_deref().map(Some));
    agents.dedup();
    let mut warnings: Vec<_> = agents
        .into_iter()
        .map(|setting| {
            crate::agent::check_flags(crate::agent::resolve(setting, home)?.as_ref(), &project.store)
        })
        .filter_map(Result::err)
        .map(Problem::from)
        .collect();
    warnings.extend(project.tracker.warning()?.map(|what| Problem { what, fix: None }));
    let undone = UndoneLanding::among(project, &settings, &tickets)?;
    warnings.extend(undone.iter().map(|one| Problem { what: one.message(), fix: Some(one.to_get_back()) }));

    let mut counts = BTreeMap::new();
    for ticket in &tickets {
        *counts.entry(ticket.state.to_string()).or_default() += 1;
    }
    let workspaces = project.store.workspaces()?;
    let held = tickets.iter().filter(|ticket| {
        ticket.state == State::InProgress || workspaces.iter().any(|(id, _)| *id == ticket.id)
    });
    let claims = held
        .map(|ticket| held_as(project, &settings, &ticket.id, &ticket.title))
        .collect::<Result<Vec<_>>>()?;
    let runs: Vec<_> = open_runs(project)?.iter().map(|record| open_run(project, record)).collect();
    let ready = project.tracker.ready()?;

    let first_in = |state| {
        tickets
            .iter()
            .find(|ticket| ticket.state == state && (state != State::Inbox || ticket.is_escalation()))
    };
    let next = None
        .or_else(|| problems.iter().find_map(|problem| problem.fix.clone()))
        .or_else(|| undone.first().map(UndoneLanding::to_get_back))
        .or_else(|| runs.iter().find(|run| run.pid.is_none()).map(|run| run.next.clone()))
        .or_else(|| {
            first_in(State::Inbox)
                .map(|ticket| Hint::tf("to read an escalation", ["show", ticket.id.as_str()]))
        })
        .or_else(|| claims.iter().find(|held| held.pid.is_none()).map(|held| held.next.clone()))
        .or_else(|| {
            first_in(State::Testing)
                .map(|ticket| Hint::tf("to check what is in testing", ["show", ticket.id.as_str()]))
        })
        .or_else(|| claims.first().map(|_| Hint::tf("to see how far the run is", ["log"])))
        .or_else(|| {
            ready
                .first()
                .map(|ticket| Hint::tf("to start the most urgent ticket", ["flow", ticket.id.as_str()]))
        })
        .unwrap_or_else(|| Hint::tf("to write a ticket", ["new", "TITLE", "--check", "COMMAND"]));
    Ok(Status {
        recipe: settings.recipe().ok().map(str::to_owned),
        has_spec_template: home.join(spec::template_in(&settings.spec_dir)).exists(),
        orphans: orphans(project, &settings)?,
        uncommitted: checkout
            .as_deref()
            .map_or(Ok(Vec::new()), |dir| uncommitted_in(project, &settings, dir))?,
        ready: ready.len(),
        disk: disk_usage(project, &settings)?,
        sandbox: settings.sandbox.status(),
        trunk: settings.trunk,
        agent: settings.agent,
        hooks_fire,
        problems,
        warnings,
        flakes: flakes(project)?,
        runs,
        claims,
        counts,
        next,
    })
}

/// Without the files that `init` writes, for as long as trunk has none: they work without being committed.
fn uncommitted_in(project: &Project, settings: &Settings, checkout: &Path) -> Result<Vec<String>> {
    let mut names: Vec<_> = edits_in(checkout)?.iter().map(|change| change.name()).collect();
    let trunk = project.repo.tip(&settings.trunk)?;
    for file in [spec::template_in(&settings.spec_dir).as_str(), INCLUDE_FILE] {
        if !trunk.as_ref().map_or(Ok(false), |trunk| project.repo.has_file(trunk, file.as_ref()))? {
            names.retain(|name| name != file);
        }
    }
    Ok(names)
}

fn disk_usage(project: &Project, settings: &Settings) -> Result<DiskUsage> {
    let own_worktrees = project.store.workspaces()?.into_iter().filter(|(_, workspace)| !workspace.adopted);
    let mut folders: Vec<_> = own_worktrees.map(|(_, workspace)| workspace.worktree).collect();
    folders.extend(exec::checkouts_and_caches(&project.repo, &project.store, settings));
    Ok(exec::disk_usage(folders))
}

fn flakes(project: &Project) -> Result<Vec<Flaky>> {
    let since = Timestamp::now() - jiff::SignedDuration::from_hours(30 * 24);
    let mut times = BTreeMap::new();
    for sighting in project.store.flake_sightings()?.into_iter().filter(|sighting| sighting.at > since) {
        *times.entry(sighting.test.unwrap_or(sighting.command)).or_default() += 1;
    }
    let mut flakes: Vec<_> = times.into_iter().map(|(name, times)| Flaky { name, times }).collect();
    flakes.sort_by_key(|flaky| std::cmp::Reverse(flaky.times));
    Ok(flakes)
}

fn open_run(project: &Project, record: &RunRecord) -> OpenRun {
    let stopped_by =
        if let Some(Ending::Stopped { why }) = &record.ending { Some(why.message.clone()) } else { None };
    let pid = record.holder(&project.store);
    OpenRun { run: record.number, command: record.command(), pid, stopped_by, next: record.resume_hint() }
}

fn held_as(project: &Project, settings: &Settings, id: &TicketId, title: &str) -> Result<Held> {
    let view = TicketView::read(project, settings, id, Invocation::default())?;
    let state = &view.state;
    let worktree = state
        .claim
        .as_ref()
        .map(|claim| claim.workspace.worktree.clone())
        .filter(|dir| project.repo.owns(dir));
    let now = std::env::var("TICKET_FLOW_NOW")
        .ok()
        .and_then(|now| now.parse().ok())
        .unwrap_or(Timestamp::now().as_second());
    let last = project.store.journal::<Event>(id)?.pop();
    let is_persons =
        state.claim.is_some() && state.agent.is_none() && !may_carry_on(project, id, false, true)?;
    let parked = project.parked_for(id)?.map(|why| why.message);
    let next = match state.next {
        _ if state.issue.is_some() => view.hint(&format!("to carry on with {id}"), Action::Flow),
        Step::Land if state.open_pull().is_some() => {
            view.hint(&format!("to follow up on the pull request of {id}"), Action::Flow)
        }
        Step::Implement if parked.is_some() => {
            view.hint(&format!("to see why {id} waits for you"), Action::Log)
        }
        Step::Land => view.hint(&format!("to land {id}, which is verified"), Action::Finish),
        Step::Implement | Step::Verify if is_persons => {
            view.hint(&format!("when your work on {id} is committed"), Action::Finish)
        }
        _ => view.hint(&format!("to carry on with {id}"), Action::Flow),
    };
    Ok(Held {
        id: id.clone(),
        title: text::one_line(title),
        step: state.next,
        pid: project.store.holder(&lock_name(id)),
        uncommitted: worktree.as_deref().map(edits_in).transpose()?.map_or(0, |edits| edits.len()),
        idle_seconds: last.map(|entry| (now - entry.at.as_second()).max(0).unsigned_abs()),
        worktree,
        parked,
        next,
    })
}

fn orphans(project: &Project, settings: &Settings) -> Result<Vec<String>> {
    let (repo, held) = (&project.repo, project.store.workspaces()?);
    let root = settings.worktree_root.canonicalize().unwrap_or(settings.worktree_root.clone());
    let mut branches: Vec<_> = repo.refs(&["refs/heads/tf"])?.into_iter().map(|(name, _)| name).collect();
    let mut orphans = Vec::new();
    for worktree in repo.worktrees()? {
        let is_tickets = worktree.dir.starts_with(&root)
            || worktree.head.as_ref().is_some_and(|head| branches.contains(head));
        if is_tickets && held.iter().all(|(_, workspace)| workspace.worktree != worktree.dir) {
            branches.retain(|name| Some(name) != worktree.head.as_ref());
            orphans.push(worktree.dir.display().to_string());
        }
    }
    let names = branches.iter().map(|name| name.trim_start_matches("refs/heads/"));
    orphans.extend(
        names.filter(|name| held.iter().all(|(_, workspace)| workspace.branch != *name)).map(str::to_owned),
    );
    Ok(orphans)
}
