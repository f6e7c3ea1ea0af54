//! The folders in which package managers and compilers keep what they download and build.
//!
//! What is written there is code that others run, so the inside gets folders of its own and never the user's.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use rustix::fs::{AtFlags, Mode, OFlags};

use super::credentials::path_in;
use crate::process::sandbox::{Policy, Replacement};
use crate::repo::{SandboxSettings, resolved};

struct Cache {
    /// Its usual place in the home folder.
    path: &'static str,
    /// The variable that moves it.
    variable: Option<&'static str>,
    /// What stays visible of the user's folder, read-only: settings, programs, and downloads that no setup makes.
    shown: &'static str,
}

/// In `shown`: every entry whose name does not start with a dot.
const ALL: &str = "*";

const PNPM: &str = ".local/share/pnpm";

const fn cache(path: &'static str, variable: &'static str, shown: &'static str) -> Cache {
    Cache { path, variable: if variable.is_empty() { None } else { Some(variable) }, shown }
}

const CACHES: [Cache; 21] = [
    cache(".cache", "XDG_CACHE_HOME", "Cypress huggingface puppeteer selenium torch"),
    cache(".cache/ms-playwright", "PLAYWRIGHT_BROWSERS_PATH", ALL),
    cache(".local/state", "XDG_STATE_HOME", "nix"),
    cache(".cargo", "CARGO_HOME", "bin env config config.toml credentials credentials.toml"),
    cache("go", "GOPATH", "bin src"),
    cache(".npm", "npm_config_cache", ""),
    cache(PNPM, "PNPM_HOME", ""),
    cache(".yarn/berry", "", ""),
    cache(".bun/install/cache", "BUN_INSTALL_CACHE_DIR", ""),
    cache(".local/share/uv/python", "UV_PYTHON_INSTALL_DIR", ALL),
    cache(".local/share/virtualenvs", "", ""),
    cache(".m2", "", "settings.xml settings-security.xml toolchains.xml"),
    cache(".gradle", "GRADLE_USER_HOME", "gradle.properties init.d init.gradle init.gradle.kts"),
    cache(".nuget/packages", "NUGET_PACKAGES", ""),
    cache(".local/share/NuGet", "", ""),
    cache(".dotnet", "", "tools"),
    cache(".hex", "HEX_HOME", ""),
    cache(".mix/archives", "MIX_ARCHIVES", ALL),
    cache(".bundle/cache", "BUNDLE_USER_CACHE", ""),
    cache(".pub-cache", "PUB_CACHE", ""),
    cache(".ivy2", "", ""),
];

/// Variables that move a part of one of those. Each is set to where that part lies in `.cache` or `go`.
const PARTS: [(&str, &str, &str); 11] = [
    ("GOCACHE", ".cache", "go-build"),
    ("GOMODCACHE", "go", "pkg/mod"),
    ("UV_CACHE_DIR", ".cache", "uv"),
    ("PIP_CACHE_DIR", ".cache", "pip"),
    ("POETRY_CACHE_DIR", ".cache", "pypoetry"),
    ("YARN_CACHE_FOLDER", ".cache", "yarn"),
    ("NPM_CONFIG_CACHE", ".npm", ""),
    ("DENO_DIR", ".cache", "deno"),
    ("PRE_COMMIT_HOME", ".cache", "pre-commit"),
    ("CCACHE_DIR", ".cache", "ccache"),
    ("COMPOSER_CACHE_DIR", ".cache", "composer"),
];

/// Makes the caches in the folder `set`, and points `command` at them. Returns each one's place in the home folder,
/// and what is to be found there. A cache that `writable` names stays the user's own.
pub fn provide(
    set: &Path,
    users_home: &Path,
    settings: &SandboxSettings,
    command: &mut Command,
) -> Result<Vec<(PathBuf, PathBuf)>> {
    let own = |path: &str| set.join(path.trim_start_matches('.').replace('/', "-"));
    let mut places: Vec<(PathBuf, PathBuf)> = Vec::new();
    for Cache { path, variable, shown } in CACHES {
        let users = variable.and_then(path_in).unwrap_or_else(|| users_home.join(path));
        // A value that is no path has a meaning of its own, as 0 has for Playwright.
        let is_no_path =
            |name| std::env::var_os(name).is_some_and(|value| !value.is_empty()) && path_in(name).is_none();
        if settings.lets_write(&resolved(&users)) || variable.is_some_and(is_no_path) {
            continue;
        }
        show(&own(path), &users, shown, settings)?;
        if let Some(variable) = variable {
            command.env(variable, own(path));
        }
        places.push((path.into(), own(path)));
    }
    for (variable, path, part) in PARTS {
        let is_moved = match path_in(variable) {
            Some(users) => !settings.lets_write(&resolved(&users)),
            // A tool's config file can move it too, and the variable outranks that.
            None => {
                places.iter().any(|(place, _)| place == path)
                    && !settings.lets_write(&users_home.join(path).join(part))
            }
        };
        if is_moved {
            command.env(variable, own(path).join(part));
        }
    }
    Ok(places)
}

/// pnpm notes the path of its store in `node_modules`, and refuses to work there with another. So under bubblewrap
/// the sandbox's store is shown at the path of the user's, and either side can go on with what the other installed.
pub fn keep_pnpm_store_in_place(
    users_home: &Path,
    places: &[(PathBuf, PathBuf)],
    policy: &mut Policy,
    command: &mut Command,
) {
    let Some((_, own)) = places.iter().find(|(place, _)| place == PNPM) else { return };
    let data = path_in("XDG_DATA_HOME").unwrap_or_else(|| users_home.join(".local/share"));
    let users = path_in("PNPM_HOME").unwrap_or_else(|| data.join("pnpm"));
    if let Ok(store) = users.join("store").canonicalize() {
        policy.replaced.push(Replacement { source: own.clone(), at: store, is_writable: true });
        command.env("PNPM_HOME", users);
    }
}

/// Makes the folder `own`, with links to the `shown` entries of `users` and to those that are writable.
///
/// Sandboxed code has written here before, and may be doing so now. So no link of its making is followed.
fn show(own: &Path, users: &Path, shown: &str, settings: &SandboxSettings) -> Result<()> {
    if !own.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
        let _ = fs::remove_file(own);
        fs::create_dir_all(own)?;
    }
    let mut names: Vec<OsString> =
        shown.split_whitespace().filter(|name| *name != ALL).map(Into::into).collect();
    if shown == ALL {
        let entries = fs::read_dir(users).into_iter().flatten().flatten().map(|entry| entry.file_name());
        names.extend(entries.filter(|name| !name.as_bytes().starts_with(b".")));
    }
    let opened = settings.writable.iter().filter(|path| path.parent() == Some(&resolved(users)));
    names.extend(opened.filter_map(|path| path.file_name()).map(OsStr::to_owned));
    if names.is_empty() {
        return Ok(());
    }
    let folder =
        rustix::fs::open(own, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
    for name in names {
        let target = users.join(&name);
        let link = rustix::fs::readlinkat(&folder, &name, Vec::new());
        if target.exists() && link.is_ok_and(|link| link.as_bytes() == target.as_os_str().as_bytes()) {
            continue;
        }
        // Both fail where the inside has installed a folder of that name, which may stay.
        let _ = rustix::fs::unlinkat(&folder, &name, AtFlags::empty());
        if target.exists() {
            let _ = rustix::fs::symlinkat(&target, &folder, &name);
        }
    }
    Ok(())
}
