//! The system's `bwrap`: a view of the files, a process table and perhaps a network of the child's own.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Result, anyhow};

use super::{Policy, Replacement, SYSTEM_SOCKETS, wrapped};
use crate::{process, text};

/// Entries of one folder. Each is a mount, of which a thousand take seconds, and bubblewrap refuses three thousand.
/// In a larger folder only the hidden files themselves are covered.
const MOST_FRAMED: usize = 500;
/// Root would keep its capabilities without `--cap-drop`, and could mount it all writable again.
const ALWAYS: &str = "--ro-bind / / --dev /dev --proc /proc --unshare-pid --die-with-parent --cap-drop ALL";
/// Where Ubuntu 24.04 and later say that AppArmor withholds user namespaces.
const APPARMOR_SWITCH: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
/// A container is often lent these. The kernel lists only the sockets that were bound in its own network namespace.
const ENGINE_SOCKETS: [&str; 4] = [
    "/var/run/docker.sock",
    "/var/run/docker-host.sock",
    "/run/podman/podman.sock",
    "/run/containerd/containerd.sock",
];
const SOCKET_VARIABLES: [&str; 3] = ["DOCKER_HOST", "CONTAINER_HOST", "SSH_AUTH_SOCK"];
const INSTALLERS: [(&str, &str); 5] =
    [("apt-get", "install"), ("dnf", "install"), ("pacman", "-S"), ("zypper", "install"), ("apk", "add")];

pub enum Unusable {
    NotInstalled,
    /// With what it said.
    Fails(String),
}

impl fmt::Display for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotInstalled => f.write_str("bubblewrap is not installed"),
            Self::Fails(said) => write!(f, "bubblewrap cannot start here: {said}"),
        }
    }
}

impl Unusable {
    /// One command line that makes it work.
    pub fn cure(&self) -> String {
        if std::fs::read_to_string(APPARMOR_SWITCH).is_ok_and(|switch| switch.trim() == "1") {
            return "sudo apt-get install bubblewrap apparmor-profiles && \
                sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && \
                sudo apparmor_parser --replace /etc/apparmor.d/bwrap-userns-restrict"
                .into();
        }
        match self {
            Self::NotInstalled => {
                let found = INSTALLERS.into_iter().find(|(program, _)| which::which(program).is_ok());
                let (program, verb) = found.unwrap_or(INSTALLERS[0]);
                format!("sudo {program} {verb} bubblewrap")
            }
            Self::Fails(_) => {
                "sudo sysctl --ignore user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1"
                    .into()
            }
        }
    }
}

/// The program, once it has been seen to work.
pub fn probe() -> &'static Result<PathBuf, Unusable> {
    static PROBED: LazyLock<Result<PathBuf, Unusable>> = LazyLock::new(|| {
        let program = which::which("bwrap").map_err(|_| Unusable::NotInstalled)?;
        let mut trial = process::command(&program);
        trial.args(ALWAYS.split(' ')).args(["--unshare-net", "--chdir", "/", "/bin/sh", "-c", ":"]);
        // Detached, so that a Ctrl-C at this moment does not pass for a failure.
        match process::detach(trial.stdin(Stdio::null())).output() {
            Ok(output) if output.status.success() => Ok(program),
            Ok(output) => Err(Unusable::Fails(text::one_line(&text::from_output(&output.stderr)))),
            Err(error) => Err(Unusable::Fails(error.to_string())),
        }
    });
    &PROBED
}

enum Mount {
    Hidden,
    ReadOnly(PathBuf),
    Writable(PathBuf),
    /// A read-only folder that holds only what is mounted in it.
    Frame,
    Link(PathBuf),
}

/// Each path with what goes there, a folder before what is in it. Of two at one path, the later counts.
type Mounts = Vec<(PathBuf, Mount)>;

pub fn confine(command: &Command, policy: &Policy) -> Result<Command> {
    let mut bwrap = process::command(probe().as_ref().map_err(|why| anyhow!("{why}"))?);
    bwrap.args(ALWAYS.split(' '));
    if policy.has_own_network {
        bwrap.arg("--unshare-net");
    }
    let mut mounts = mounts(policy);
    if !policy.reaches_sockets {
        // A read-only mount does not close a socket.
        for socket in sockets() {
            if is_shown_read_only(&mounts, &socket) {
                mounts.push((socket, Mount::Hidden));
            }
        }
    }
    for (at, mount) in &mounts {
        match mount {
            Mount::Hidden if !at.is_dir() => bwrap.args(["--ro-bind", "/dev/null"]),
            Mount::Hidden | Mount::Frame => bwrap.arg("--tmpfs"),
            Mount::ReadOnly(source) => bwrap.arg("--ro-bind-try").arg(source),
            Mount::Writable(source) if at.starts_with("/dev") => bwrap.arg("--dev-bind-try").arg(source),
            Mount::Writable(source) => bwrap.arg("--bind-try").arg(source),
            Mount::Link(target) => bwrap.arg("--symlink").arg(target),
        };
        bwrap.arg(at);
    }
    for (at, _) in mounts.iter().filter(|(_, mount)| matches!(mount, Mount::Frame)) {
        bwrap.arg("--remount-ro").arg(at);
    }
    if let Some(dir) = command.get_current_dir() {
        bwrap.arg("--chdir").arg(dir);
    }
    Ok(wrapped(bwrap, command))
}

fn mounts(policy: &Policy) -> Mounts {
    let mut mounts = Vec::new();
    mounts.extend(policy.hidden.iter().map(|path| (path.clone(), Mount::Hidden)));
    mounts.extend(policy.read_only.iter().map(|path| (path.clone(), Mount::ReadOnly(path.clone()))));
    mounts.extend(policy.writable.iter().map(|path| (path.clone(), Mount::Writable(path.clone()))));
    for Replacement { source, at, is_writable } in policy.replaced.iter().cloned() {
        mounts.push((at, if is_writable { Mount::Writable(source) } else { Mount::ReadOnly(source) }));
    }
    mounts.sort_by_key(|(at, _)| at.components().count());
    let files = policy.hidden.iter().filter(|path| !path.is_dir());
    for folder in files.filter_map(|file| file.parent()).collect::<BTreeSet<_>>() {
        if folder.parent().is_some() && is_shown_read_only(&mounts, folder) {
            frame(&mut mounts, folder);
        }
    }
    mounts
}

/// Puts `folder` together again from its entries. A mount over one of the folder's own files would fall away when
/// a program outside replaces that file, as git does with its credentials at each fetch.
fn frame(mounts: &mut Mounts, folder: &Path) {
    let entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().take(MOST_FRAMED + 1).collect();
    if entries.len() > MOST_FRAMED {
        return;
    }
    mounts.push((folder.to_owned(), Mount::Frame));
    for entry in entries {
        let path = entry.path();
        if !mounts.iter().any(|(at, _)| *at == path) {
            let mount = path.read_link().map_or_else(|_| Mount::ReadOnly(path.clone()), Mount::Link);
            mounts.push((path, mount));
        }
    }
    mounts.sort_by_key(|(at, _)| at.components().count());
}

/// Whether the child would find the machine's own `path`, and could not write to it.
fn is_shown_read_only(mounts: &Mounts, path: &Path) -> bool {
    match mounts.iter().rev().find(|(at, _)| path.starts_with(at)) {
        None => true,
        Some((at, Mount::ReadOnly(source))) => at == source,
        Some(_) => false,
    }
}

/// The Unix sockets that have a path, apart from the system's own.
fn sockets() -> Vec<PathBuf> {
    let from_variables =
        SOCKET_VARIABLES.map(|name| std::env::var(name).unwrap_or_default().replace("unix://", ""));
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let mut names: Vec<_> = ENGINE_SOCKETS.iter().map(Path::new).collect();
    names.extend(from_variables.iter().map(Path::new));
    for line in table.split(|byte| *byte == b'\n') {
        if let Some(start) = line.windows(2).position(|pair| pair == b" /") {
            names.push(Path::new(OsStr::from_bytes(&line[start + 1..])));
        }
    }
    names.retain(|name| !name.starts_with("/proc"));
    names.sort();
    names.dedup();
    let mut sockets: Vec<_> = names.iter().filter_map(|name| name.canonicalize().ok()).collect();
    sockets.retain(|socket| {
        let is_systems = SYSTEM_SOCKETS.iter().chain(&["/dev"]).any(|folder| socket.starts_with(folder));
        !is_systems && socket.metadata().is_ok_and(|metadata| metadata.file_type().is_socket())
    });
    sockets
}
