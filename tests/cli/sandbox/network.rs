//! The network of checks under bubblewrap. Every server here is the test's own, on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::sync::mpsc::{self, Receiver};

use super::{Level, project};

/// Answers each request with `served`. Returns its port, and the heads of the requests.
fn server() -> (u16, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, (sender, heads)) = (listener.local_addr().unwrap().port(), mpsc::channel());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let _ = sender.send(lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"));
            let _ = client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nserved");
        }
    });
    (port, heads)
}

#[test]
#[ignore = "needs bubblewrap and curl"]
fn a_check_reaches_only_the_ports_that_are_named() {
    let (lab, (port, heads)) = (project(Level::Bubblewrap, ""), server());
    for flags in ["", "--noproxy ''", "--noproxy '' --proxytunnel"] {
        lab.ok(&format!(
            "git config ticket-flow.verify \"curl -fsS {flags} http://localhost:{port}/ | grep served\""
        ));
        lab.exits(3, "git tf flow 1").says(&format!("git config --add ticket-flow.hostPort {port}"));
    }
    assert_eq!((heads.try_iter().count(), lab.has("../open/calls")), (0, false));

    lab.ok(&format!(
        "git config ticket-flow.verify 'curl -fsS http://localhost:{port}/ | grep served'
        git config --add ticket-flow.hostPort {port}; git tf flow 1"
    ));
    lab.assert_done();
}

#[test]
#[ignore = "needs bubblewrap and curl"]
fn setup_and_agents_have_the_machines_network() {
    let (port, heads) = server();
    let fetch = format!("curl -fsS http://127.0.0.1:{port}/$GIT_TF_ROLE");
    let lab = project(Level::Bubblewrap, &format!("{fetch} >&2"));
    lab.ok(&format!("git config ticket-flow.setup '{fetch}'; git tf flow 1"));
    let asked: String = heads.try_iter().collect();
    assert!(asked.contains("GET /setup") && asked.contains("GET /implement"), "{asked}");
}

#[test]
#[ignore = "needs bubblewrap and curl"]
fn a_download_goes_through_the_users_own_proxy() {
    let (lab, (port, heads)) = (project(Level::Bubblewrap, ""), server());
    lab.ok("git config ticket-flow.verify 'curl -fsS http://registry.invalid/left-pad | grep served'");
    lab.ok(&format!("http_proxy=http://me:pass@127.0.0.1:{port} git tf verify --trunk"));
    let head = heads.recv().unwrap();
    assert!(
        head.starts_with("GET http://registry.invalid/left-pad") && head.contains("Basic bWU6cGFzcw=="),
        "{head}"
    );
}

#[test]
#[ignore = "needs bubblewrap and Perl"]
fn checks_that_run_at_once_can_bind_one_port() {
    let (lab, (port, _)) = (project(Level::Bubblewrap, "touch $GIT_TF_TICKET"), server());
    let bind = format!(
        r#"perl -MIO::Socket::INET -e 'IO::Socket::INET->new(LocalAddr => "127.0.0.1:{port}", Listen => 1) or die; sleep 1'"#
    );
    lab.script("../bin/recipe", &bind);
    lab.ok("git config ticket-flow.verify recipe; git tf new Other --check 'test -f drip-2'; git tf flow --parallel").never_says("running it again");
    assert_eq!((lab.state(1), lab.state(2)), ("done".into(), "done".into()));
}

#[test]
#[ignore = "needs bubblewrap and Perl"]
fn a_socket_is_closed_until_it_is_writable() {
    let lab = project(Level::Bubblewrap, "");
    let socket = lab.root.join("db.sock");
    let _listener = UnixListener::bind(&socket).unwrap();
    let connect = r#"perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => $ARGV[0]) or die "$ARGV[0]: $!\n"' $LAB/db.sock"#;
    lab.script("../bin/recipe", connect);
    let cure = format!("git config --add ticket-flow.writable {}", socket.display());
    lab.exits(1, "git config ticket-flow.verify recipe; git tf verify --trunk")
        .says("use the socket")
        .says(&cure);
    lab.ok(&format!("{cure}; git tf verify --trunk"));
}
