//! The network of the recipe and the checks under bubblewrap: a loopback of their own, a proxy for downloads,
//! and the ports of this machine that the user has named.
//!
//! The inside listens on those ports and hands the listeners out, so no relay has to stay in.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};

use super::job::{Job, Kind};
use super::sockets::{self, Stop};
use super::{home, proxy};
use crate::exec::host::Host;
use crate::exec::slot;
use crate::exec::task::Role;
use crate::process::sandbox::Level;

/// In the temp folder.
const SOCKET: &str = "network";
/// Above the ports that Linux hands out, and none that a test is likely to choose.
const PROXY_PORT: u16 = 61_087;

pub struct Network {
    pub host_ports: Vec<u16>,
}

impl Network {
    /// None if the job has the machine's own network.
    pub fn of(host: Host, job: &Job, slot_ports: Range<u16>) -> Option<Self> {
        let settings = &host.settings.sandbox;
        // Containers publish ports that nobody can name beforehand, and can reach all of the machine anyway.
        let uses_containers = settings
            .writable
            .iter()
            .any(|path| path.ends_with("docker.sock") || path.ends_with("podman.sock"));
        let is_check = matches!(job.kind, Kind::Task(Role::Recipe | Role::Check));
        if settings.level() != Level::Bubblewrap || !is_check || settings.shares_network || uses_containers {
            return None;
        }
        // Setup may have had a server started on one of the checkout's ports.
        let mut host_ports: Vec<_> = slot_ports.filter(|port| slot::is_in_use(*port)).collect();
        host_ports.extend(&settings.host_ports);
        host_ports.sort();
        host_ports.dedup();
        Some(Self { host_ports })
    }

    pub fn ports(&self) -> Vec<u16> {
        [&self.host_ports[..], &[PROXY_PORT]].concat()
    }

    pub fn set_variables(&self, command: &mut Command) {
        for name in ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"] {
            command.env(name, format!("http://127.0.0.1:{PROXY_PORT}"));
        }
        for name in ["no_proxy", "NO_PROXY"] {
            command.env(name, "localhost,127.0.0.1,::1,0.0.0.0,.localhost");
        }
        command.env_remove("all_proxy").env_remove("ALL_PROXY");
        // Java reads none of those.
        let java = format!(
            "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={PROXY_PORT} -Dhttps.proxyHost=127.0.0.1 \
             -Dhttps.proxyPort={PROXY_PORT} -Daether.connector.http.useSystemProperties=true"
        );
        home::add_java_options(command, &java);
    }

    pub fn listen(self, temp: &Path) -> Result<Relay> {
        Ok(Relay(sockets::listen(&temp.join(SOCKET)).context("cannot make the sandbox's network")?))
    }
}

/// Inside: listens on `ports`, and sends the listeners out.
pub fn open_ports(temp: &Path, ports: &[u16]) -> Result<()> {
    let outside = sockets::connect(&temp.join(SOCKET))?;
    for port in ports {
        let ipv4 = TcpListener::bind((Ipv4Addr::LOCALHOST, *port))?;
        // The kernel may have no IPv6.
        let ipv6 = TcpListener::bind((Ipv6Addr::LOCALHOST, *port)).ok();
        for listener in [ipv4].into_iter().chain(ipv6) {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
            let mut control = SendAncillaryBuffer::new(&mut space);
            let descriptors = [listener.as_fd()];
            control.push(SendAncillaryMessage::ScmRights(&descriptors));
            rustix::net::sendmsg(&outside, &[IoSlice::new(b".")], &mut control, SendFlags::empty())?;
        }
    }
    Ok(())
}

/// Outside: carries the connections that are made to those ports.
pub struct Relay(UnixListener);

impl Relay {
    pub fn serve(self, stop: &Stop) {
        // Only the first to connect is heard, since that one comes before any of the ticket's code.
        let Some((inside, _)) = stop.wait_for(&[&self.0]).and_then(|_| self.0.accept().ok()) else { return };
        let listeners: Vec<_> = std::iter::from_fn(|| receive_listener(&inside)).collect();
        while let Some(ready) = stop.wait_for(&listeners) {
            if let Ok((client, _)) = listeners[ready].accept() {
                // A failure closes the connection, which is how the client learns of it.
                std::thread::spawn(move || carry(client).is_ok());
            }
        }
    }
}

fn receive_listener(inside: &UnixStream) -> Option<TcpListener> {
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(inside, &mut [IoSliceMut::new(&mut [0])], &mut control, flags).ok()?;
    match control.drain().next()? {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next().map(TcpListener::from),
        _ => None,
    }
}

fn carry(client: TcpStream) -> io::Result<()> {
    let port = client.local_addr()?.port();
    if port == PROXY_PORT {
        return proxy::serve(client);
    }
    let addresses = [SocketAddr::from((Ipv4Addr::LOCALHOST, port)), (Ipv6Addr::LOCALHOST, port).into()];
    proxy::join(client, TcpStream::connect(&addresses[..])?)
}
