//! One command in the sandbox, from the preparations to the way back.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::agent_state::{self, AgentState};
use super::controller::Server;
use super::home::{CacheSet, Home};
use super::job::{Job, Kind};
use super::network::Network;
use super::sockets::Stop;
use super::visit::{self, Visit};
use super::walls::Walls;
use super::{entry, policy};
use crate::error::Failure;
use crate::exec::host::Host;
use crate::exec::untracked;
use crate::process::sandbox::{self, Level, Policy};
use crate::process::{self, Ending, Limits, Watcher};
use crate::repo::Fence;
use crate::ticket::TicketId;

const MOST_STARTS: usize = 8;

/// A command that is ready to start, and what must be served while it runs.
struct Prepared {
    command: Command,
    policy: Policy,
    walls: Walls,
    network: Option<Network>,
    agent_state: Option<AgentState>,
}

/// Runs `command` at the level in force. `slot_ports` are the checkout's own.
pub fn run(
    host: Host,
    job: &Job,
    slot_ports: Range<u16>,
    command: Command,
    limits: Limits,
    watcher: &mut dyn Watcher,
) -> Result<(Ending, Walls)> {
    let temp = TempDir::with_prefix("git-tf-").context("cannot make the sandbox's temp folder")?;
    let temp = &temp.path().canonicalize()?;
    fs::create_dir(temp.join("tmp"))?;
    let visit = Visit::begin(host, job, temp)?;
    let ran = prepare(host, job, &visit, temp, slot_ports, command)
        .and_then(|prepared| supervise(host, job, temp, prepared, limits, watcher));
    visit.end(host)?;
    ran
}

fn prepare(
    host: Host,
    job: &Job,
    visit: &Visit,
    temp: &Path,
    slot_ports: Range<u16>,
    mut command: Command,
) -> Result<Prepared> {
    let fence = Fence::of(&host.repo.common_dir, job.dir)?;
    let home = Home::of(host, &fence)?;
    let mut policy = policy::of_user(host, job, &home)?;
    fence.raise(&policy)?;
    let global_config = visit.prepare_git(host, job, &mut policy, &mut command)?;
    agent_state::rescue_logins(&home);
    let is_agents = visit.keeps_work() || matches!(job.kind, Kind::Agent { .. });
    let caches = if is_agents { CacheSet::Agents } else { CacheSet::Verification };
    home.build(host, caches, &global_config, &mut policy, &mut command)?;
    if is_agents && !visit.keeps_work() {
        home.show_what_setup_installed(&mut policy, &mut command);
    }
    let agent_state = AgentState::lend(host, job, &home, &mut policy, &mut command)?;
    policy::add_workplace(host, job, temp, &mut policy, &mut command)?;
    let network = Network::of(host, job, slot_ports);
    if let Some(network) = &network {
        policy.has_own_network = true;
        network.set_variables(&mut command);
    }
    let walls = Walls::new(job.dir, &home, &policy, network.as_ref(), &command);
    Ok(Prepared { command, policy, walls, network, agent_state })
}

fn supervise(
    host: Host,
    job: &Job,
    temp: &Path,
    Prepared { command, policy, walls, network, agent_state }: Prepared,
    limits: Limits,
    watcher: &mut dyn Watcher,
) -> Result<(Ending, Walls)> {
    let server = Server::listen(host, job, temp)?;
    let ports = network.as_ref().map(Network::ports).unwrap_or_default();
    let relay = network.map(|network| network.listen(temp)).transpose()?;
    let (stop, stopper) = Stop::new()?;
    let ending = std::thread::scope(|scope| {
        scope.spawn(|| server.serve(&stop));
        if let Some(relay) = relay {
            scope.spawn(|| relay.serve(&stop));
        }
        if let Some(agent_state) = &agent_state {
            scope.spawn(|| agent_state.keep_login_in_step(&stop));
        }
        let ending = match host.settings.sandbox.level() {
            Level::Bubblewrap => in_bubblewrap(&command, &policy, temp, &ports, limits, watcher),
            level => sandbox::confine(command, level, &policy)
                .and_then(|command| process::supervise(command, limits, watcher)),
        };
        drop(stopper);
        ending
    });
    if let Some(agent_state) = agent_state {
        agent_state.take_back()?;
    }
    Ok((ending?, walls))
}

/// Bubblewrap fails if a socket that it is to cover has just gone, so it gets several tries.
fn in_bubblewrap(
    command: &Command,
    policy: &Policy,
    temp: &Path,
    ports: &[u16],
    limits: Limits,
    watcher: &mut dyn Watcher,
) -> Result<Ending> {
    for _ in 0..MOST_STARTS {
        let mut bwrap = sandbox::confine(entry::wrap(command, temp, ports)?, Level::Bubblewrap, policy)?;
        entry::shield_from_ctrl_c(&mut bwrap);
        let ending = process::supervise(bwrap, limits, watcher)?;
        // Its own failures exit 1, like a red test.
        if ending != Ending::Exited(1) || entry::has_run(temp) {
            return Ok(ending);
        }
    }
    bail!(Failure::error("bubblewrap could not start the sandbox").details(watcher.last_words()).general())
}

/// Whether the kernel keeps the ticket's code away from the repository and from the user's checkout.
pub fn protects_repository(host: Host, ticket: &TicketId) -> Result<bool> {
    let (repo, settings) = (host.repo, &host.settings.sandbox);
    if settings.level() == Level::None {
        return Ok(false);
    }
    let is_opened = settings.lets_write(&repo.common_dir)
        || settings.writable.iter().any(|path| path.starts_with(&repo.common_dir))
        || repo.user_checkout(&host.settings.trunk)?.is_some_and(|checkout| settings.lets_write(&checkout));
    let workspaces = host.store.workspaces()?;
    let mut own = workspaces.iter().filter(|(id, _)| id == ticket);
    Ok(!is_opened && !own.any(|(_, workspace)| visit::must_share_git_dir(host, &workspace.worktree)))
}

/// Removes what the sandbox has kept for a checkout, and lets git run there with the user's rights again.
pub fn forget(host: Host, checkout: &Path) -> Result<()> {
    let fence = Fence::of(&host.repo.common_dir, checkout)?;
    if fence.folder.exists() {
        visit::end_stale(host, &fence)?;
        let home = Home::of(host, &fence)?;
        agent_state::rescue_logins(&home);
        home.remove()?;
        untracked::remove(&fence.folder)?;
    }
    Ok(())
}
