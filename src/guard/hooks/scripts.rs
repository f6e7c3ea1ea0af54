//! The shell scripts that git runs, put together from the parts in `hooks-dist/`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// A script for a hooks folder. It finds its name and the repository by its own path.
macro_rules! shim {
    ($hook:literal, $body:literal) => {
        concat!(
            "#!/bin/sh\n# git tf shim:\nrole=shim hook=",
            $hook,
            " hooks=${0%/*} common=${0%/*}/..\n",
            include_str!("../../../hooks-dist/common"),
            include_str!(concat!("../../../hooks-dist/", $body)),
            "# End of the git tf shim.\n"
        )
    };
}

/// The two forms of one hook. The command in git's config sets `$common` for the backstop.
macro_rules! guard_hook {
    ($name:literal) => {
        GuardHook {
            name: $name,
            shim: shim!($name, $name),
            backstop: concat!(
                "role=backstop hook=",
                $name,
                "\n",
                include_str!("../../../hooks-dist/common"),
                include_str!(concat!("../../../hooks-dist/", $name))
            ),
        }
    };
}

pub struct GuardHook {
    pub name: &'static str,
    /// The hook file, which every git runs.
    pub shim: &'static str,
    /// What git 2.54 and later also run, whatever has become of the hook file.
    pub backstop: &'static str,
}

pub const GUARD_HOOKS: [GuardHook; 2] = [guard_hook!("reference-transaction"), guard_hook!("pre-push")];
/// A shim that only runs the user's hook of the same name.
pub const FORWARDER: &str = shim!("${0##*/}", "forward");
pub const LEFTHOOK_RC: &str = include_str!("../../../hooks-dist/lefthook-rc");

const SHIM_START: &[u8] = b"#!/bin/sh\n# git tf shim:";
const SHIM_END: &str = "# End of the git tf shim.\n";

/// Whether the file is a shim of any version, changed or not.
pub fn is_shim(file: &Path) -> bool {
    fs::read(file).is_ok_and(|script| script.starts_with(SHIM_START))
}

/// Whether the file is one of these scripts, changed or not. Each reads the guard's state.
pub fn is_guard_script(file: &Path) -> bool {
    is_shim(file) || fs::read_to_string(file).is_ok_and(|script| script.contains("/hooks.state"))
}

/// Whether the file is one of these scripts, as it was written.
pub fn is_intact(file: &Path) -> bool {
    let guards = GUARD_HOOKS.iter().flat_map(|hook| [hook.shim, hook.backstop]);
    guards.chain([FORWARDER, LEFTHOOK_RC]).any(|script| holds(file, script))
}

/// Whether the file is exactly `script`, and can be run.
pub fn holds(file: &Path, script: &str) -> bool {
    fs::read(file).is_ok_and(|found| found == script.as_bytes()) && is_executable(file)
}

pub fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o100 != 0)
}

/// The lines that someone has added to the end of a shim, where they do not run.
pub fn appended_lines(shim: &Path) -> Option<String> {
    let script = fs::read_to_string(shim).ok()?;
    let (_, appended) = script.split_once(SHIM_END)?;
    (!appended.trim().is_empty()).then(|| appended.to_owned())
}
