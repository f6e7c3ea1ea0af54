//! Landlock, which is part of the kernel. It only grants, so a path is hidden by granting all that lies around it.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};

use super::{Policy, SYSTEM_SOCKETS};

const DEVICES: &str =
    "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx /dev/pts /dev/shm";

/// Before its second version, in Linux 5.19, Landlock lets no file move to another folder. Few tools survive that.
pub fn is_available() -> bool {
    static IS_AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        strict.handle_access(AccessFs::from_write(ABI::V2)).and_then(Ruleset::create).is_ok()
    });
    *IS_AVAILABLE
}

/// What an older kernel cannot rule out, such as signals and sockets, stays open.
pub fn confine(mut command: Command, policy: &Policy) -> Result<Command> {
    let mut handled = AccessFs::from_write(ABI::V3) | AccessFs::ReadFile;
    if !policy.reaches_sockets {
        handled |= AccessFs::ResolveUnix;
    }
    let mut readable = policy.read_only.clone();
    add_all_but_hidden(Path::new("/"), &policy.hidden, &mut readable);
    let mut ruleset = Ruleset::default()
        .handle_access(handled)?
        .scope(Scope::Signal)?
        .create()
        .context("cannot set Landlock up")?
        .add_rules(path_beneath_rules(&readable, AccessFs::ReadFile))?
        .add_rules(path_beneath_rules(&policy.writable, handled))?
        .add_rules(path_beneath_rules(DEVICES.split(' '), handled))?;
    if !policy.reaches_sockets {
        ruleset = ruleset.add_rules(path_beneath_rules(SYSTEM_SOCKETS, AccessFs::ResolveUnix))?;
    }
    let mut ruleset = Some(ruleset);
    let restrict = move || match ruleset.take().map(|ruleset| ruleset.restrict_self()) {
        Some(Ok(_)) => Ok(()),
        _ => Err(io::Error::from(io::ErrorKind::PermissionDenied)),
    };
    // SAFETY: `restrict_self` makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(restrict) };
    Ok(command)
}

/// Adds the fewest paths that cover `path` without any of `hidden`.
fn add_all_but_hidden(path: &Path, hidden: &[PathBuf], paths: &mut Vec<PathBuf>) {
    if hidden.iter().any(|secret| secret == path) {
        return;
    }
    if !hidden.iter().any(|secret| secret.starts_with(path)) {
        paths.push(path.to_owned());
        return;
    }
    for entry in path.read_dir().into_iter().flatten().flatten() {
        // A link would grant its target, which has its own place in the walk.
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            add_all_but_hidden(&entry.path(), hidden, paths);
        }
    }
}
