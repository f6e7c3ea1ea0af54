//! The one fixture: a temporary folder with its own HOME, PATH and repository.
//!
//! `TEST_GIT` names the git under test; the default is the one on PATH. `TEST_SANDBOX` lowers the
//! sandbox to `landlock` or `none`; the default is the best that works here. Agents here are shell
//! scripts that stand in for a model.

mod deadline;
mod kill;
mod negation;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use serde_json::Value;
use signal_hook::consts::SIGINT;
use signal_hook::flag::register_conditional_default;

pub use deadline::finish;

/// What a scripted agent prints to claim success.
pub const CLAIM: &str = r#"echo '{"status": "complete", "summary": "All done."}'"#;

pub const APPROVE: &str = r#"echo '{"approve": true}'"#;

pub struct Lab {
    _processes: deadline::KillOnFailure,
    _dir: tempfile::TempDir,
    /// `$LAB` in scripts.
    pub root: PathBuf,
    /// `$REPO` in scripts, and where they start. For an agent, `git tf` repoints that at its worktree.
    pub repo: PathBuf,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(
            self.stdout.contains(words) || self.stderr.contains(words),
            "expected {words:?} in:\n{}{}",
            self.stderr,
            self.stdout
        );
        self
    }

    #[track_caller]
    pub fn never_says(&self, words: &str) -> &Self {
        assert!(
            !self.stdout.contains(words) && !self.stderr.contains(words),
            "unexpected {words:?} in:\n{}{}",
            self.stderr,
            self.stdout
        );
        self
    }
}

impl Lab {
    /// An empty folder of that name, in no repository.
    pub fn folder(name: &str) -> Self {
        // A background job ignores Ctrl-C, and so would its children. A handler is not inherited.
        static CTRL_C: Once = Once::new();
        CTRL_C.call_once(|| {
            register_conditional_default(SIGINT, Arc::new(true.into())).unwrap();
        });
        let dir = tempfile::Builder::new().prefix("git-tf-").tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let lab = Self {
            _processes: deadline::KillOnFailure(root.clone()),
            _dir: dir,
            repo: root.join(name),
            root,
        };
        for folder in [&lab.repo, &lab.root.join("bin"), &lab.root.join("tmp")] {
            fs::create_dir_all(folder).unwrap();
        }
        let git = std::env::var_os("TEST_GIT").map_or_else(|| which::which("git").unwrap(), PathBuf::from);
        lab.install("git", &git);
        lab.install("git-tf", Path::new(env!("CARGO_BIN_EXE_git-tf")));
        let config = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n[maintenance]\nauto = false\n";
        // Scripted agents keep their prompts and signs in the lab. `sandbox::Fenced` gives them no such room.
        let writable = format!("[ticket-flow]\nwritable = \"{}\"\n", lab.root.display());
        lab.write("../home/.gitconfig", format!("{config}{writable}"));
        match std::env::var("TEST_SANDBOX").as_deref() {
            Ok("landlock") => lab.without_bubblewrap(),
            Ok("none") => lab.without_sandbox(),
            _ => lab,
        }
    }

    /// For a test of what the hooks and the audit do about an agent that has all of the user's rights.
    pub fn without_sandbox(self) -> Self {
        self.ok("git config --global ticket-flow.sandbox off");
        self
    }

    /// As on a machine that lets no user make a namespace.
    pub fn without_bubblewrap(self) -> Self {
        self.script("../bin/bwrap", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1");
        self
    }

    /// A repository with one commit: `water.sh` prints 5, and `test.sh` checks that.
    pub fn project_in(name: &str, init_flags: &str) -> Self {
        let lab = Self::folder(name);
        lab.write("water.sh", "echo 5\n");
        lab.write("test.sh", "test \"$(sh water.sh)\" = 5 || { echo 'wrong amount of water'; exit 1; }\n");
        lab.write("README", "drip\n");
        lab.write(".gitignore", ".env\nnode_modules/\n*.log\n");
        lab.ok(&format!("git init -q {init_flags} && git add -A && git commit -qm 'Water the plants'"));
        lab
    }

    pub fn project() -> Self {
        Self::project_in("drip", "")
    }

    /// Runs `init`, with an agent that writes `rain.txt` and claims success.
    pub fn initialized(self) -> Self {
        self.agent(&format!("echo skip > rain.txt; {CLAIM}"));
        self.ok("git tf init --verify 'sh test.sh' --agent \"'$LAB/bin/agent'\" --prefix drip; rm -r docs/specs; rmdir docs || true");
        self
    }

    /// An initialized project with the ticket drip-1, which asks for `rain.txt`.
    pub fn with_ticket() -> Self {
        let lab = Self::project().initialized();
        lab.ok("git tf new 'Skip rain' --check 'test -f rain.txt'");
        lab
    }

    /// Scripts another role. Each prompt is added to `$LAB/<role>.prompts`. Unless scripted, the reviewer approves.
    pub fn role(&self, role: &str, script: &str) {
        self.script(&format!("../bin/role-{role}"), script);
    }

    pub fn reviews(&self) -> usize {
        fs::read_to_string(self.root.join("review.prompts"))
            .unwrap_or_default()
            .matches("You are reviewing")
            .count()
    }

    /// Scripts the implementer. `$CALL` counts its calls from 1, and each prompt is kept as `$LAB/prompt.N`.
    pub fn agent(&self, script: &str) {
        let counting =
            "echo >> \"$LAB/calls\"; CALL=$(($(wc -l < \"$LAB/calls\"))); cat > \"$LAB/prompt.$CALL\"";
        let other_roles = format!(
            "if test $GIT_TF_ROLE != implement; then cat >> \"$LAB/$GIT_TF_ROLE.prompts\"
                test -e \"$LAB/bin/role-$GIT_TF_ROLE\" && exec role-$GIT_TF_ROLE; {APPROVE}; exit; fi"
        );
        self.script("../bin/agent", &format!("{other_roles}\n{counting}\n{script}"));
    }

    pub fn calls(&self) -> usize {
        fs::read_to_string(self.root.join("calls")).unwrap_or_default().lines().count()
    }

    pub fn prompt(&self, call: usize) -> String {
        fs::read_to_string(self.root.join(format!("prompt.{call}"))).unwrap()
    }

    /// Puts a program on the lab's PATH.
    pub fn install(&self, name: &str, program: &Path) {
        symlink(program, self.root.join("bin").join(name)).unwrap();
    }

    /// `path` is relative to the repository, with `../` for the lab's root.
    fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("../").map_or_else(|| self.repo.join(path), |outside| self.root.join(outside))
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn script(&self, path: &str, script: &str) {
        // Copied by a child: a file that this process has had open for writing may be "busy" to exec.
        self.write("../tmp/script", format!("#!/bin/sh\n{script}\n"));
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        assert!(Command::new("cp").arg(self.path("../tmp/script")).arg(&path).status().unwrap().success());
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    /// The whole environment of everything that runs in the lab.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let root = self.root.display();
        vec![
            ("LAB", root.to_string()),
            ("REPO", self.repo.display().to_string()),
            ("HOME", format!("{root}/home")),
            ("TMPDIR", format!("{root}/tmp")),
            ("PATH", format!("{root}/bin:/usr/bin:/bin")),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_CEILING_DIRECTORIES", root.to_string()),
            ("TZ", "UTC".into()),
        ]
    }

    /// The script stops at the first command that fails, and at a `! command` that succeeds.
    pub fn command(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-ec", &negation::enforce(script)])
            .current_dir(&self.repo)
            .env_clear()
            .envs(self.environment())
            .stdin(Stdio::null());
        command
    }

    /// Starts a script in a process group of its own.
    pub fn spawn(&self, script: &str) -> Child {
        self.command(script).process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Ran {
        finish(self.spawn(script))
    }

    #[track_caller]
    pub fn exits(&self, code: i32, script: &str) -> Ran {
        let ran = self.run(script);
        assert_eq!(ran.code, code, "{script}\n{}{}", ran.stderr, ran.stdout);
        ran
    }

    #[track_caller]
    pub fn ok(&self, script: &str) -> Ran {
        self.exits(0, script)
    }

    /// The trimmed stdout of a script that succeeds.
    #[track_caller]
    pub fn out(&self, script: &str) -> String {
        self.ok(script).stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub fn json(&self, script: &str) -> Value {
        serde_json::from_str(&self.out(script)).unwrap()
    }

    #[track_caller]
    pub fn ticket(&self, number: u32) -> Value {
        self.json(&format!("git tf show {number} --json"))
    }

    #[track_caller]
    pub fn state(&self, number: u32) -> String {
        self.ticket(number)["state"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn tip(&self, revision: &str) -> String {
        self.out(&format!("git rev-parse --verify {revision}"))
    }

    /// Runs a script in a ticket's worktree.
    #[track_caller]
    pub fn in_worktree(&self, number: u32, script: &str) -> Ran {
        self.ok(&format!("cd {}; {script}", self.worktree(number)))
    }

    /// Quoted for the shell.
    #[track_caller]
    pub fn worktree(&self, number: u32) -> String {
        shell_words::quote(self.ticket(number)["worktree"].as_str().unwrap()).into_owned()
    }

    /// How many times the ticket has landed on trunk.
    #[track_caller]
    pub fn landings(&self, number: u32) -> usize {
        self.out(&format!("git log --first-parent --format=%H --grep='^Ticket: drip-{number}$' main"))
            .lines()
            .count()
    }

    #[track_caller]
    pub fn assert_nothing_left_behind(&self) {
        assert_eq!(self.out("git for-each-ref refs/heads/tf"), "");
        assert_eq!(self.out("git worktree list --porcelain | grep -c '^worktree '"), "1");
        assert_eq!(self.out("ls -A \"$REPO.worktrees\" | grep -v '^verification-' || true"), "");
    }

    /// Runs `script` while a pickup of a new ticket has its worktree half added. It must wait, and then succeed.
    #[track_caller]
    pub fn ok_beside_a_half_added_worktree(&self, script: &str) {
        let pause = "touch $LAB/waiting; until test -f $LAB/go; do sleep 0.05; done";
        self.script(
            ".git/hooks/post-checkout",
            &format!("rm $0; {HALF_ADDED_WORKTREE}; {pause}; rm -r $half"),
        );
        let pickup = self.spawn("git tf pickup $(git tf new Next --check true)");
        self.wait_for_file("../waiting");
        self.write("../said", "");
        let mut child = self.spawn(&format!("({script}) >> $LAB/said 2>&1"));
        wait_until("a wait for the worktree", || {
            self.read("../said").contains("Waiting for") || child.try_wait().unwrap().is_some()
        });
        self.write("../go", "");
        assert_eq!((finish(pickup).code, finish(child).code), (0, 0), "{}", self.read("../said"));
    }

    #[track_caller]
    pub fn wait_for_file(&self, path: &str) {
        wait_until(path, || self.has(path));
    }

    /// Waits until the process whose pid a script wrote to `pid_file` is gone.
    #[track_caller]
    pub fn wait_for_death(&self, pid_file: &str) {
        let pid = self.read(pid_file).trim().to_owned();
        wait_until(&format!("the end of {pid_file}"), || !deadline::is_alive(&self.root, &pid));
    }
}

/// A script that leaves `.git/worktrees/half` as `git worktree add` has it for a moment, before it sets HEAD.
pub const HALF_ADDED_WORKTREE: &str =
    "half=$REPO/.git/worktrees/half; mkdir -p $half; echo ../.. > $half/commondir
    echo $LAB/half/.git > $half/gitdir; printf '%040d\n' 0 > $half/HEAD";

/// Signals the group of a spawned script, as a terminal does on Ctrl-C.
pub fn signal_group(child: &Child, signal: rustix::process::Signal) {
    let _ = rustix::process::kill_process_group(rustix::process::Pid::from_child(child), signal);
}

/// The deadline only keeps a broken build from hanging.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
