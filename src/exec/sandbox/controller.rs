//! `git tf` inside the sandbox. It cannot write the store, so it sends its arguments over a socket to the process
//! that started the sandbox. That one knows the ticket from the socket, and runs the command as the ticket's agent.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::job::Job;
use super::sockets::{self, Stop};
use crate::exec::host::Host;
use crate::process::{self, Ending, Input, Limits, Site, Stream, Watcher, sandbox};
use crate::repo::{Checkout, Git, branch_ref};
use crate::ticket::TicketId;

/// The hidden subcommand that runs a request. It decides which commands may be asked for.
pub const SERVED_COMMAND: &str = "for-sandbox";
/// In the temp folder.
pub(super) const SOCKET: &str = "controller";
/// In the git dir that the inside sees: a link to the socket.
pub(super) const LINK: &str = "tf-controller";

const LARGEST_REQUEST: u64 = 32 << 20;
/// How long the other side may stall. The controller speaks several times a second.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct Request {
    arguments: Vec<OsString>,
    folder: OsString,
    input: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    /// Where trunk is now. The inside has the refs as they were when it started.
    Trunk {
        name: String,
        tip: String,
    },
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    /// Sending it fails once the client is gone.
    StillRunning,
    Exited(u8),
}

/// The inside's way to the controller.
pub struct Controller {
    socket: UnixStream,
    checkout: PathBuf,
}

impl Controller {
    /// None unless this process is in a sandbox, and in that sandbox's checkout.
    pub fn find() -> Option<Self> {
        if !sandbox::may_be_inside() {
            return None;
        }
        let here = std::env::current_dir().ok()?;
        let checkout = here.ancestors().find(|dir| dir.join(".git").exists())?;
        let socket = Checkout::new(checkout).git_dir().ok()?.join(LINK).read_link().ok()?;
        Some(Self { socket: sockets::connect(&socket).ok()?, checkout: checkout.to_owned() })
    }

    /// Has this process's command run outside, with `input` on its stdin. Returns its exit code.
    pub fn run(self, input: Vec<u8>, mut show: impl FnMut(Stream, &[u8])) -> Result<u8> {
        let arguments = std::env::args_os().collect();
        let request = Request { arguments, folder: std::env::current_dir()?.into(), input };
        (&self.socket).write_all(&serde_json::to_vec(&request)?)?;
        self.socket.shutdown(Shutdown::Write)?;
        for reply in serde_json::Deserializer::from_reader(io::BufReader::new(&self.socket)).into_iter() {
            match reply? {
                Reply::Trunk { name, tip } => {
                    // The agent may have made a mess of its refs, which is no reason to lose its note.
                    Git::new(&self.checkout, ["update-ref", &name, &tip]).without_hooks().output()?;
                }
                Reply::Stdout(bytes) => show(Stream::Stdout, &bytes),
                Reply::Stderr(bytes) => show(Stream::Stderr, &bytes),
                Reply::StillRunning => {}
                Reply::Exited(code) => return Ok(code),
            }
        }
        anyhow::bail!("the git tf that started this sandbox did not answer")
    }
}

/// The controller's end.
pub(super) struct Server {
    listener: UnixListener,
    ticket: TicketId,
    role: String,
    checkout: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
    trunk: String,
}

impl Server {
    pub fn listen(host: Host, job: &Job, temp: &Path) -> Result<Self> {
        Ok(Self {
            listener: sockets::listen(&temp.join(SOCKET)).context("cannot make the sandbox's socket")?,
            ticket: job.ticket.clone(),
            role: job.kind.role().into(),
            checkout: job.dir.to_owned(),
            git_dir: Checkout::new(job.dir).git_dir()?,
            common_dir: host.repo.common_dir.clone(),
            trunk: branch_ref(&host.ledger().base_of(job.ticket)?),
        })
    }

    /// Returns once `stop` has come, and every command that was asked for has ended.
    pub fn serve(&self, stop: &Stop) {
        std::thread::scope(|scope| {
            while stop.wait_for(&[&self.listener]).is_some() {
                if let Ok((client, _)) = self.listener.accept() {
                    // After a failure the client says that it got no answer.
                    scope.spawn(move || self.answer(client, stop).is_ok());
                }
            }
        });
    }

    fn answer(&self, client: UnixStream, stop: &Stop) -> Result<()> {
        client.set_read_timeout(Some(PATIENCE))?;
        client.set_write_timeout(Some(PATIENCE))?;
        let request: Request = serde_json::from_reader(io::BufReader::new((&client).take(LARGEST_REQUEST)))?;
        let mut relay = Relay { client, stop, input: request.input, has_lost_client: false };
        let tip = Git::new(&self.common_dir, ["rev-parse", "--verify", &self.trunk]);
        if let Ok(tip) = tip.env("GIT_DIR", &self.common_dir).text() {
            relay.send(&Reply::Trunk { name: self.trunk.clone(), tip });
        }

        let mut command = process::command(std::env::current_exe()?);
        command
            .arg(SERVED_COMMAND)
            .arg(Path::new("/").join(request.folder))
            .arg("--")
            .args(request.arguments);
        let site = Site {
            dir: &self.checkout,
            main_checkout: None,
            common_dir: &self.common_dir,
            has_python: false,
        };
        site.mark_as_agent(&mut command, &self.ticket, &self.role);
        // The checkout's own `.git` may be the inside's to write, so it must not lead the command anywhere.
        command
            .current_dir(&self.checkout)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.checkout);
        let limits = Limits::Agent { time: Duration::MAX, silence: Duration::MAX };
        if let Ending::Exited(code) = process::supervise(command, limits, &mut relay)? {
            relay.send(&Reply::Exited(code.try_into()?));
        }
        Ok(())
    }
}

/// Passes a command's output on to the client that asked for it.
struct Relay<'a> {
    client: UnixStream,
    stop: &'a Stop,
    input: Vec<u8>,
    has_lost_client: bool,
}

impl Relay<'_> {
    fn send(&mut self, reply: &Reply) {
        let is_sent = !self.has_lost_client
            && serde_json::to_vec(reply).is_ok_and(|json| self.client.write_all(&json).is_ok());
        self.has_lost_client = !is_sent;
    }
}

impl Watcher for Relay<'_> {
    fn started(&mut self, input: Input, _: rustix::process::Pid) {
        input.send(std::mem::take(&mut self.input));
    }

    fn output(&mut self, stream: Stream, chunk: &[u8]) -> Result<()> {
        self.send(&match stream {
            Stream::Stdout => Reply::Stdout(chunk.into()),
            Stream::Stderr => Reply::Stderr(chunk.into()),
        });
        Ok(())
    }

    fn tick(&mut self, _: Duration) {
        self.send(&Reply::StillRunning);
    }

    fn wants_to_stop(&self) -> bool {
        self.has_lost_client || self.stop.comes_within(Duration::ZERO)
    }
}
