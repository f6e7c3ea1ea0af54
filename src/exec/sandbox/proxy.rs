//! An HTTP proxy, by which checks download. It leads anywhere but to this machine.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};

const LONGEST_HEAD: u64 = 64 << 10;
const MOST_HEADERS: usize = 128;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// What a client has asked for.
#[derive(Debug, PartialEq)]
struct Request {
    host: String,
    port: u16,
    method: String,
    /// As the client wrote it.
    target: String,
    /// None for a tunnel.
    path: Option<String>,
    /// Those that are meant for the server, each with its line ending.
    headers: Vec<u8>,
}

impl Request {
    fn parse(head: &[u8]) -> Result<Self> {
        let mut slots = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut parsed = httparse::Request::new(&mut slots);
        parsed.parse(head)?;
        let (method, target) = parsed.method.zip(parsed.path).context("the request is cut short")?;
        let (authority, path) = match target.strip_prefix("http://") {
            _ if method == "CONNECT" => (target, None),
            Some(rest) => {
                let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
                (authority, Some(if path.is_empty() { "/" } else { path }.to_owned()))
            }
            None => bail!("{target} is no http URL"),
        };
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, port.parse()?),
            _ => (authority, 80),
        };
        let mut headers = Vec::new();
        for header in parsed.headers.iter() {
            let name = header.name.to_ascii_lowercase();
            if name != "connection" && !name.starts_with("proxy-") {
                headers.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
        }
        let host = host.trim_matches(['[', ']']).to_ascii_lowercase();
        Ok(Self { host, port, method: method.into(), target: target.into(), path, headers })
    }

    /// One connection carries one plain request, since the next could be for another server.
    fn head(&self, target: &str, more_headers: &str) -> Vec<u8> {
        let close = if self.path.is_some() { "Connection: close\r\n" } else { "" };
        let start = format!("{} {target} HTTP/1.1\r\n{close}{more_headers}", self.method);
        [start.as_bytes(), &self.headers, b"\r\n"].concat()
    }
}

pub fn serve(mut client: TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?.take(LONGEST_HEAD));
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && reader.read_until(b'\n', &mut head)? > 0 {}
    match Request::parse(&head).and_then(|request| open(&request, &mut client)) {
        Ok(mut server) => {
            server.write_all(reader.buffer())?;
            join(client, server)
        }
        Err(error) => {
            let body = format!("The sandbox of git tf: {error:#}\n");
            write!(client, "HTTP/1.1 502 Bad Gateway\r\nContent-Length: {}\r\n\r\n{body}", body.len())
        }
    }
}

/// Connects to the server, or to the user's own proxy, and sends or answers the head of the request.
fn open(request: &Request, client: &mut TcpStream) -> Result<TcpStream> {
    let Request { host, port, .. } = request;
    let addresses = (host.as_str(), *port).to_socket_addrs().map(Vec::from_iter);
    if addresses.iter().flatten().any(|address| is_this_machine(address.ip())) {
        bail!("{host} is this machine. To let checks reach it: git config --add ticket-flow.hostPort {port}");
    }
    if let Some(proxy) = users_proxy(request)? {
        let address = (proxy.host().unwrap_or_default(), proxy.port.unwrap_or(80));
        let mut server = connect(address.to_socket_addrs()?.collect())?;
        let login = proxy.user().map(|user| format!("{user}:{}", proxy.password().unwrap_or_default()));
        let header =
            login.map(|login| format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(login)));
        server.write_all(&request.head(&request.target, &header.unwrap_or_default()))?;
        return Ok(server);
    }
    let mut server = connect(addresses.with_context(|| format!("cannot find {host}"))?)?;
    match &request.path {
        Some(path) => server.write_all(&request.head(path, ""))?,
        None => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?,
    }
    Ok(server)
}

fn connect(addresses: Vec<SocketAddr>) -> Result<TcpStream> {
    let connection =
        addresses.iter().find_map(|address| TcpStream::connect_timeout(address, CONNECT_TIMEOUT).ok());
    connection.context("the server does not answer")
}

/// Only an address of this machine can be bound. A link-local one counts too: clouds serve their keys there.
fn is_this_machine(address: IpAddr) -> bool {
    let address = address.to_canonical();
    let is_link_local = match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    address.is_loopback()
        || address.is_unspecified()
        || is_link_local
        || UdpSocket::bind((address, 0)).is_ok()
}

fn users_proxy(request: &Request) -> Result<Option<gix::Url>> {
    let variable = |name: &str| {
        let mut values =
            [name.to_owned(), name.to_uppercase()].into_iter().filter_map(|name| std::env::var(name).ok());
        values.find(|value| !value.is_empty())
    };
    let Some(url) = variable(if request.path.is_some() { "http_proxy" } else { "https_proxy" }) else {
        return Ok(None);
    };
    if is_exempt(&request.host, &variable("no_proxy").unwrap_or_default()) {
        return Ok(None);
    }
    let url = if url.contains("://") { url } else { format!("http://{url}") };
    Ok(Some(gix::Url::try_from(url).ok().context("your own proxy's URL cannot be read")?))
}

/// Whether `host` is in `list`, the value of `no_proxy`.
fn is_exempt(host: &str, list: &str) -> bool {
    list.split(',').map(str::trim).any(|entry| {
        let domain = entry.trim_start_matches(['*', '.']).to_ascii_lowercase();
        entry == "*" || !domain.is_empty() && (host == domain || host.ends_with(&format!(".{domain}")))
    })
}

/// Copies each stream to the other, until both have ended.
pub fn join(client: TcpStream, server: TcpStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let pour = |mut from: &TcpStream, mut to: &TcpStream| {
        let is_whole = io::copy(&mut from, &mut to).is_ok();
        let _ = to.shutdown(if is_whole { Shutdown::Write } else { Shutdown::Both });
    };
    std::thread::scope(|scope| {
        scope.spawn(|| pour(&client, &server));
        pour(&server, &client);
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_names_its_server_in_three_ways() {
        let server = |line: &str| {
            let request = Request::parse(format!("{line} HTTP/1.1\r\n\r\n").as_bytes()).unwrap();
            (request.host, request.port, request.path)
        };
        assert_eq!(server("CONNECT Example.invalid:443"), ("example.invalid".into(), 443, None));
        assert_eq!(server("GET http://example.invalid"), ("example.invalid".into(), 80, Some("/".into())));
        assert_eq!(server("GET http://[::1]:81/a?b=:c"), ("::1".into(), 81, Some("/a?b=:c".into())));
        assert!(Request::parse(b"GET /a HTTP/1.1\r\n\r\n").is_err());
    }

    #[test]
    fn a_plain_request_loses_what_was_meant_for_the_proxy() {
        let head =
            b"GET http://a.invalid/b HTTP/1.1\r\nHost: a.invalid\r\nProxy-Connection: keep-alive\r\n\r\n";
        let sent = Request::parse(head).unwrap().head("/b", "");
        assert_eq!(sent, b"GET /b HTTP/1.1\r\nConnection: close\r\nHost: a.invalid\r\n\r\n");
    }

    #[test]
    fn every_spelling_of_loopback_is_this_machine() {
        for address in ["127.0.0.1", "127.8.9.10", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1"] {
            assert!(is_this_machine(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn no_proxy_names_domains() {
        assert!(is_exempt("npm.corp.invalid", "localhost, .corp.invalid"));
        assert!(is_exempt("a.invalid", "*"));
        assert!(!is_exempt("notcorp.invalid", "corp.invalid,"));
    }
}
