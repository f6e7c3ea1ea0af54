//! The real Gitea on loopback, with the real tea. `TEST_TEAM` names their folder.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::team_tools;
use crate::lab::{Lab, wait_until};

/// Gitea refuses to run as root.
const NOBODY: u32 = 65_534;

pub struct Gitea<'a> {
    lab: &'a Lab,
    server: Child,
    address: String,
    folder: tempfile::TempDir,
}

impl<'a> Gitea<'a> {
    pub fn start(lab: &'a Lab) -> Self {
        let (tools, folder) = (team_tools(), tempfile::tempdir().unwrap());
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let place = folder.path().display();
        // Short pages, so that every list has several.
        lab.write(
            "../app.ini",
            format!(
                "WORK_PATH = {place}\n[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {}\nROOT_URL = http://{address}/\n\
                 DISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\n\
                 [cron.update_checker]\nENABLED = false\n[api]\nMAX_RESPONSE_ITEMS = 4\n[log]\nLEVEL = error\n",
                address.port()
            ),
        );
        lab.ok(&format!("cp ../app.ini {tools}/bin/gitea {place}"));
        lab.install("tea", format!("{tools}/bin/tea").as_ref());
        if rustix::process::geteuid().is_root() {
            for path in [folder.path(), &folder.path().join("app.ini")] {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        assert!(command(&folder, &["migrate"]).status().unwrap().success());
        let server = command(&folder, &["web"]).stdout(Stdio::null()).spawn().unwrap();
        let gitea = Self { lab, server, address: address.to_string(), folder };
        wait_until("Gitea to listen", || TcpStream::connect(address).is_ok());
        gitea
    }

    /// Makes an account, and a login of tea for it in the config folder `$LAB/NAME`. Returns the server's address
    /// with the account's token.
    pub fn user(&self, name: &str) -> String {
        let create = format!(
            "admin user create --username {name} --email {name}@example.invalid --random-password \
             --must-change-password=false --access-token --access-token-scopes all"
        );
        let output = command(&self.folder, &create.split(' ').collect::<Vec<_>>()).output().unwrap();
        let token = String::from_utf8(output.stdout).unwrap().split_whitespace().last().unwrap().to_owned();
        self.lab.ok(&format!(
            "XDG_CONFIG_HOME=$LAB/{name} tea login add -n lab -u http://{} -t {token}",
            self.address
        ));
        self.lab.write(&format!("../{name}/token"), &token);
        format!("http://{name}:{token}@{}", self.address)
    }

    /// `request` is a method and a path.
    #[track_caller]
    pub fn try_call(&self, user: &str, request: &str, body: &Value) -> Result<Value, String> {
        let (method, path) = request.split_once(' ').unwrap();
        let (token, body) = (self.lab.read(&format!("../{user}/token")), body.to_string());
        let mut connection = TcpStream::connect(&self.address).unwrap();
        let headers = format!(
            "Authorization: token {token}\r\nContent-Type: application/json\r\nContent-Length: {}",
            body.len()
        );
        let request =
            format!("{method} /api/v1/{path} HTTP/1.0\r\nHost: {}\r\n{headers}\r\n\r\n{body}", self.address);
        connection.write_all(request.as_bytes()).unwrap();
        let response = std::io::read_to_string(connection).unwrap();
        match response.split_once("\r\n\r\n") {
            Some((head, body)) if head.starts_with("HTTP/1.0 20") => {
                Ok(serde_json::from_str(body).unwrap_or_default())
            }
            _ => Err(response),
        }
    }

    #[track_caller]
    pub fn call(&self, user: &str, request: &str, body: Value) -> Value {
        self.try_call(user, request, &body).unwrap()
    }
}

fn command(folder: &tempfile::TempDir, arguments: &[&str]) -> Command {
    let mut gitea = Command::new(folder.path().join("gitea"));
    gitea.args(arguments).arg("--config").arg(folder.path().join("app.ini")).current_dir(folder);
    gitea.env_clear().env("HOME", folder.path()).env("USER", "git").env("PATH", "/usr/bin:/bin");
    if rustix::process::geteuid().is_root() {
        gitea.uid(NOBODY).gid(NOBODY);
    }
    gitea
}

impl Drop for Gitea<'_> {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
