//! Telling from a failed command's output what the sandbox has refused it.

use std::collections::BTreeSet;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::home::Home;
use super::network::Network;
use crate::exec::blocked::Blocked;
use crate::process::sandbox::Policy;
use crate::repo::resolved;
use crate::text;

const MOST_NAMED: usize = 3;
/// Only the end of a long output is read.
const LINES_READ: usize = 2_000;
/// How many lines before its reason a tool may print the path.
const LINES_BEFORE: usize = 3;
const WRITE_REFUSED: &str =
    r"(?i)read-only file system|permission denied|\bEROFS\b|\bEACCES\b|not writ(e)?able";
const CANNOT_CONNECT: &str = r"(?i)connection ?refused|ECONNREFUSED|(cannot|can't|could ?n.t|failed to|unable to) connect|sandbox of git tf";
const PATH: &str = r#"(?:^|[\s'"`‘“(\[=]|unix://)((?:~|\.\.)?/[^\s'"`’”:,;()\[\]<>]+)"#;
/// What a tool says when it finds no login, and where in the home folder it looks for one.
const MISSING_LOGINS: [(&str, &str); 4] = [
    (r"Host key verification failed|Permission denied \(publickey", ".ssh"),
    (r"\bE40[134]\b|ENEEDAUTH|ERR_PNPM_FETCH_40[134]|YN0041", ".npmrc .yarnrc.yml"),
    (r"401 (Client Error|Unauthorized)|could not read Username", ".netrc .git-credentials"),
    (r"no token found", ".cargo/credentials.toml"),
];
/// Folders in the home folder that many tools share. A setting should name one tool's part.
const SHARED_FOLDERS: [&str; 3] = [".config", ".local", ".local/share"];

/// What one command was confined to.
pub struct Walls {
    dir: PathBuf,
    users_home: PathBuf,
    stand_in_home: PathBuf,
    policy: Policy,
    /// The ports of this machine that it could reach. None if it could reach all.
    host_ports: Option<Vec<u16>>,
    /// Its command line, and the variables that name a local server.
    addresses: String,
}

impl Walls {
    pub(super) fn new(
        dir: &Path,
        home: &Home,
        policy: &Policy,
        network: Option<&Network>,
        command: &Command,
    ) -> Self {
        let mut words: Vec<_> = command.get_args().map(|word| word.to_string_lossy().into_owned()).collect();
        for (name, value) in std::env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            if name.ends_with("PORT") || value.contains("localhost") || value.contains("127.0.0.1") {
                words.push(value.into_owned());
            }
        }
        Self {
            dir: dir.to_owned(),
            users_home: home.users.clone(),
            stand_in_home: home.dir.clone(),
            policy: policy.clone(),
            host_ports: network.map(|network| network.host_ports.clone()),
            addresses: words.join("\n"),
        }
    }

    /// What the command seems to have run into, by its `output`.
    pub fn hit(&self, output: &str) -> Vec<Blocked> {
        let lines = text::last_lines(output, LINES_READ);
        let output = lines.join("\n");
        let (path, write_refused) = (text::pattern(PATH), text::pattern(WRITE_REFUSED));
        let paths_in = |line: &String| -> Vec<PathBuf> {
            path.captures_iter(line).map(|found| self.real_path(found[1].trim_end_matches('.'))).collect()
        };
        let mut found = BTreeSet::new();
        for (number, line) in lines.iter().enumerate() {
            let mut closed: Vec<_> = paths_in(line).iter().filter_map(|path| self.closed(path)).collect();
            if closed.is_empty() && write_refused.is_match(line) {
                let near = &lines[number.saturating_sub(LINES_BEFORE)..=number];
                let last = near.iter().flat_map(paths_in).rfind(|path| !is_program(path));
                closed.extend(last.and_then(|path| self.unwritable(&path, &near.join(" "))));
            }
            found.extend(closed);
        }
        for (words, files) in MISSING_LOGINS {
            if text::pattern(words).is_match(&output) {
                found.extend(
                    files.split(' ').filter_map(|file| self.closed(&resolved(&self.users_home.join(file)))),
                );
            }
        }
        // Python's traceback names a new folder twice, and only once as a folder.
        for blocked in found.clone() {
            if let Blocked::Write(folder) = blocked {
                found.remove(&Blocked::NewFile(folder));
            }
        }
        if found.is_empty() {
            found.extend(self.closed_ports(&output));
        }
        found.into_iter().take(MOST_NAMED).collect()
    }

    /// The path on this machine that the inside means by `typed`.
    fn real_path(&self, typed: &str) -> PathBuf {
        let path = match typed.strip_prefix("~/") {
            Some(rest) => resolved(&self.stand_in_home.join(rest)),
            None => resolved(&self.dir.join(typed)),
        };
        match path.strip_prefix(&self.stand_in_home) {
            Ok(rest) if !self.policy.lets_write(&path) => resolved(&self.users_home.join(rest)),
            _ => path,
        }
    }

    fn closed(&self, path: &Path) -> Option<Blocked> {
        let is_socket = path.metadata().ok()?.file_type().is_socket();
        if is_socket && !self.policy.lets_write(path) {
            return Some(Blocked::Socket(path.to_owned()));
        }
        let is_in_shared_temp = self.policy.replaced.iter().any(|replacement| {
            replacement.at == Path::new("/tmp") && path.starts_with(&replacement.at) && path != replacement.at
        });
        let is_shown =
            self.policy.lets_write(path) || self.policy.read_only.iter().any(|open| path.starts_with(open));
        (self.policy.hides(path) || is_in_shared_temp && !is_shown).then(|| Blocked::Read(path.to_owned()))
    }

    /// `said` tells whether a missing `path` was to be a folder.
    fn unwritable(&self, path: &Path, said: &str) -> Option<Blocked> {
        let existing = path.ancestors().find(|part| part.exists())?;
        let may_user_write = rustix::fs::access(existing, rustix::fs::Access::WRITE_OK).is_ok();
        let is_systems = ["/dev", "/proc", "/sys"].iter().any(|folder| path.starts_with(folder));
        if self.policy.lets_write(path) || !may_user_write || is_systems {
            return None;
        }
        // To open a shared folder would open the user's keys and shell settings along with it.
        let is_shared = |folder: &Path| {
            self.users_home.starts_with(folder)
                || SHARED_FOLDERS.iter().any(|shared| folder == self.users_home.join(shared))
        };
        let folder = if existing.is_dir() { existing } else { existing.parent()? };
        if !is_shared(folder) {
            return Some(Blocked::Write(folder.to_owned()));
        }
        let part = path.ancestors().take_while(|part| !is_shared(part)).last()?;
        let is_new_file =
            part == path && !path.exists() && !said.contains("mkdir") && !said.contains("directory");
        Some(if is_new_file { Blocked::NewFile(part.to_owned()) } else { Blocked::Write(part.to_owned()) })
    }

    /// Whether `output` names a place in the stand-in for the home folder.
    pub fn is_home_named_in(&self, output: &str) -> bool {
        output.contains(&*self.stand_in_home.to_string_lossy())
    }

    fn closed_ports(&self, output: &str) -> Vec<Blocked> {
        let Some(open) = &self.host_ports else { return Vec::new() };
        let cannot_connect = text::pattern(CANNOT_CONNECT).is_match(output);
        let number =
            if cannot_connect { r"\b(\d{4,5})\b" } else { r"(?:localhost|127\.0\.0\.1)\W{1,4}(\d{4,5})\b" };
        let mut listening = listening_ports();
        listening.retain(|port| !open.contains(port));
        let mentions = format!("{output}\n{}", self.addresses);
        let pattern = text::pattern(number);
        let named = pattern.captures_iter(&mentions).filter_map(|found| found[1].parse().ok());
        let ports: Vec<_> = named.filter(|port| listening.contains(port)).map(Blocked::Port).collect();
        if ports.is_empty() && cannot_connect && !listening.is_empty() {
            vec![Blocked::SomePort]
        } else {
            ports
        }
    }
}

/// A line of output often starts with the program that printed it.
fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// The TCP ports on which something on this machine listens.
fn listening_ports() -> BTreeSet<u16> {
    const LISTEN: &str = "0A";
    let mut ports = BTreeSet::new();
    for table in ["/proc/net/tcp", "/proc/net/tcp6"] {
        for line in std::fs::read_to_string(table).unwrap_or_default().lines() {
            if let [_, address, _, LISTEN, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
                ports.extend(address.rsplit(':').next().and_then(|hex| u16::from_str_radix(hex, 16).ok()));
            }
        }
    }
    ports
}
