//! `flow` in a real pseudo-terminal, read as the user sees it.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use crate::lab::{CLAIM, Lab, wait_until};

pub struct Terminal {
    child: Box<dyn portable_pty::Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    screen: Arc<Mutex<vt100::Parser>>,
    raw: Arc<Mutex<Vec<u8>>>,
}

impl Terminal {
    pub fn run(lab: &Lab, args: &str) -> Self {
        Self::program(lab, &lab.root.join("bin/git-tf"), args)
    }

    pub fn program(lab: &Lab, program: &std::path::Path, args: &str) -> Self {
        let pty = native_pty_system().openpty(PtySize { rows: 24, cols: 80, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(args.split(' '));
        command.cwd(&lab.repo);
        command.env_clear();
        lab.environment()
            .into_iter()
            .chain([("TERM", "xterm".into())])
            .for_each(|(name, value)| command.env(name, value));
        let screen =
            Arc::new(Mutex::new(vt100::Parser::new(24.try_into().unwrap(), 80.try_into().unwrap(), 0)));
        let (mut output, shared) = (pty.master.try_clone_reader().unwrap(), Arc::clone(&screen));
        let raw = Arc::<Mutex<Vec<u8>>>::default();
        let kept = Arc::clone(&raw);
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                kept.lock().unwrap().extend(&buffer[..length]);
                shared.lock().unwrap().process(&buffer[..length]);
            }
        });
        Self {
            child: pty.slave.spawn_command(command).unwrap(),
            keys: pty.master.take_writer().unwrap(),
            screen,
            raw,
        }
    }

    #[track_caller]
    pub fn see(&mut self, text: &str) -> &mut Self {
        wait_until(text, || self.contents().contains(text));
        self
    }

    pub fn contents(&self) -> String {
        self.screen.lock().unwrap().screen().contents()
    }

    pub fn is_restored(&self) -> bool {
        let parser = self.screen.lock().unwrap();
        !parser.screen().hide_cursor() && !parser.screen().alternate_screen()
    }

    pub fn has_had_title(&self, title: &str) -> bool {
        String::from_utf8_lossy(&self.raw.lock().unwrap()).contains(&format!("\x1b]2;{title}\x07"))
    }

    pub fn terminate(&self) {
        let pid =
            rustix::process::Pid::from_raw(self.child.process_id().unwrap().try_into().unwrap()).unwrap();
        rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        wait_until("the program to exit", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().exit_code()
    }
}

/// A failed test shows the screen, and leaves nothing running.
impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.contents());
            let _ = self.child.kill();
        }
    }
}

#[test]
fn it_pauses_before_the_agent_and_before_landing() {
    let lab = Lab::with_ticket();
    let mut terminal = Terminal::run(&lab, "flow 1");
    terminal.see("Start the agent on drip-1?");
    assert_eq!(lab.calls(), 0);
    terminal
        .press("y")
        .see("Land drip-1 on main as done (1 file, +1 -0)?")
        .press("n")
        .see("git tf flow drip-1");
    assert_eq!((terminal.exit_code(), lab.landings(1)), (0, 0));
    assert_eq!(
        Terminal::run(&lab, "flow 1").see("Land drip-1").press("y").see("landed on main").exit_code(),
        0
    );
    assert_eq!((lab.landings(1), lab.calls()), (1, 1));
}

#[test]
fn with_yes_it_shows_the_agent_at_work_and_asks_nothing() {
    let lab = Lab::with_ticket();
    lab.agent(&format!(
        "echo Reading the gauge; until test -f $LAB/go; do sleep 0.05; done; touch rain.txt; {CLAIM}"
    ));
    let mut terminal = Terminal::run(&lab, "flow 1 --yes");
    terminal.see("] Reading the gauge").see("s agent is working on drip-1");
    lab.write("../go", "");
    assert_eq!(terminal.see("landed on main").exit_code(), 0);
}

#[test]
fn ctrl_c_at_a_checkpoint_gives_the_cursor_back() {
    let lab = Lab::with_ticket();
    let mut terminal = Terminal::run(&lab, "flow 1");
    assert_eq!(terminal.see("Start the agent").press("\x03").see("interrupted").exit_code(), 130);
    assert!(terminal.is_restored());
    assert_eq!(lab.calls(), 0);
}
