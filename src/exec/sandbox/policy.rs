//! Which paths a job may write, and which it may not read.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::home::Home;
use super::job::{Job, Kind};
use super::{agent_state, credentials};
use crate::exec::host::Host;
use crate::process::sandbox::{Level, Policy, Replacement};
use crate::repo::resolved;
use crate::text;

/// What the settings open, and the credentials that they leave hidden.
pub fn of_user(host: Host, job: &Job, home: &Home) -> Result<Policy> {
    let settings = &host.settings.sandbox;
    for path in &settings.writable {
        // Only what exists can be opened. A name such as `db.sock` is no folder's.
        if !path.exists() && path.extension().is_none() {
            let _ = fs::create_dir_all(path);
        }
    }
    let mut hidden = credentials::stores(&home.users);
    hidden.extend(agent_state::foreign_folders(job, home));
    hidden.extend(host.repo.signing_key_file());
    hidden.extend(settings.hidden.iter().cloned());
    hidden.retain(|path| path.exists());
    hidden.push(home.root.clone());

    let logins = agent_state::other_logins(job, home);
    let readable: Vec<_> = settings.readable.iter().chain(&logins).map(|path| resolved(path)).collect();
    let mut hidden: Vec<_> = hidden.iter().map(|path| resolved(path)).collect();
    // Bubblewrap can keep a key hidden in a folder that is writable. Landlock cannot.
    let is_opened = |path: &PathBuf| match settings.level() {
        Level::Bubblewrap => settings.writable.contains(path),
        _ => settings.lets_write(path),
    };
    hidden.retain(|path| !is_opened(path) && !readable.iter().any(|open| path.starts_with(open)));
    // Sorted, a folder comes just before what is in it.
    hidden.sort();
    hidden.dedup_by(|inner, outer| inner.starts_with(outer));
    let read_only =
        readable.into_iter().filter(|open| hidden.iter().any(|path| open.starts_with(path))).collect();
    Ok(Policy { writable: settings.writable.clone(), read_only, hidden, ..Policy::default() })
}

/// Opens the checkout and a temp folder to the job.
pub fn add_workplace(
    host: Host,
    job: &Job,
    temp: &Path,
    policy: &mut Policy,
    command: &mut Command,
) -> Result<()> {
    policy.writable.extend([job.dir.to_owned(), temp.to_owned()]);
    policy.writable.extend(job.reports.map(resolved));
    for name in credentials::KEY_AGENTS {
        if !credentials::path_in(name).is_some_and(|socket| policy.lets_write(&resolved(&socket))) {
            command.env_remove(name);
        }
    }
    let worktree_root = host.repo.worktree_root(host.settings)?;
    let mut project = vec![job.dir.to_owned(), host.repo.common_dir.clone(), worktree_root.clone()];
    project.extend(host.repo.user_checkout(&host.settings.trunk)?);
    project.extend([std::env::current_exe()?].into_iter().chain(std::env::home_dir()));
    let shared_temp = resolved(Path::new("/tmp"));
    if host.settings.sandbox.level() == Level::Landlock {
        command.env("TMPDIR", temp.join("tmp"));
        // Many tools know no other. Landlock cannot open a folder and keep a part of it closed.
        if !project.iter().chain(&policy.hidden).any(|path| path.starts_with(&shared_temp)) {
            policy.writable.push(shared_temp);
        }
        return Ok(());
    }

    if worktree_root.starts_with(job.dir) {
        policy.read_only.push(worktree_root);
    }
    command.env("TMPDIR", &shared_temp);
    project.extend(host.settings.sandbox.readable.iter().cloned());
    let mentions = mentions(job, &project, command);
    if !policy.lets_write(&shared_temp) {
        policy.read_only.extend(named_entries(&shared_temp, &mentions));
        policy.replaced.push(Replacement { source: temp.join("tmp"), at: shared_temp, is_writable: true });
    }
    // It is full of the desktop's sockets, which come and go.
    let runtime = credentials::path_in("XDG_RUNTIME_DIR").and_then(|folder| folder.canonicalize().ok());
    if let Some(runtime) = runtime.filter(|folder| !policy.lets_write(folder)) {
        policy.read_only.extend(named_entries(&runtime, &mentions));
        policy.hidden.push(runtime);
    }
    Ok(())
}

/// All the text from which the job could take a path. A project's commands are left out: a path under `/tmp` that
/// one of them names is most likely a file that it writes.
fn mentions(job: &Job, project: &[PathBuf], command: &Command) -> String {
    let mut words: Vec<OsString> = project.iter().map(|path| path.into()).collect();
    let is_changed = |name: &OsStr| command.get_envs().any(|(changed, _)| changed == name);
    words.extend(std::env::vars_os().filter(|(name, _)| !is_changed(name)).map(|(_, value)| value));
    words.extend(command.get_envs().filter_map(|(_, value)| value.map(OsStr::to_owned)));
    if let Kind::Agent { .. } = job.kind {
        words.extend([command.get_program()].into_iter().chain(command.get_args()).map(OsStr::to_owned));
    }
    // A program on PATH is often a link to where it is installed.
    for folder in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
        if folder.starts_with("/tmp") {
            let programs = fs::read_dir(folder).into_iter().flatten().flatten();
            words.extend(programs.filter_map(|program| Some(program.path().read_link().ok()?.into())));
        }
    }
    words.join(OsStr::new("\n")).to_string_lossy().into_owned()
}

/// The entries of `folder` that `mentions` names. They stay visible when the folder is replaced.
fn named_entries(folder: &Path, mentions: &str) -> Vec<PathBuf> {
    let pattern = text::pattern(&format!(r"{}/([^/\n]+)", regex::escape(&folder.to_string_lossy())));
    let mut entries = Vec::new();
    for found in pattern.captures_iter(mentions) {
        // The name may end at any character that can end a word or a path in a list, or hold it.
        let name = &found[1];
        let ends = name.match_indices([' ', ':', ';', '\'', '"']).map(|(end, _)| end).chain([name.len()]);
        let names = ends.map(|end| &name[..end]).filter(|name| !matches!(*name, "" | "." | ".."));
        entries.extend(names.map(|name| folder.join(name)));
    }
    entries.retain(|entry| entry.symlink_metadata().is_ok_and(|entry| entry.is_dir() || entry.is_file()));
    entries.sort();
    entries.dedup();
    entries
}
