//! A temporary repository with its own HOME and PATH. `TEST_GIT` names the git to use.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

const FILES_PER_FOLDER: usize = 25;
const LINES_PER_FILE: usize = 40;
const GIT_CONFIG: &str = "\
[user]
name = Bench
email = bench@example.invalid
[maintenance]
auto = false
[gc]
auto = 0
";

pub struct Scratch {
    _dir: tempfile::TempDir,
    pub root: PathBuf,
    pub repo: PathBuf,
    /// Added to the environment of all that runs here.
    pub variables: Vec<(&'static str, String)>,
}

impl Scratch {
    /// A packed repository whose one commit on `main` has that many distinct files of about 2 kB.
    pub fn with_files(count: usize) -> Self {
        let dir = tempfile::Builder::new().prefix("git-tf-bench-").tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let scratch = Self { _dir: dir, repo: root.join("repo"), root, variables: Vec::new() };
        let bin = scratch.root.join("bin");
        fs::create_dir(&bin).unwrap();
        let git = std::env::var_os("TEST_GIT").map_or_else(|| which::which("git").unwrap(), PathBuf::from);
        symlink(git, bin.join("git")).unwrap();
        symlink(env!("CARGO_BIN_EXE_git-tf"), bin.join("git-tf")).unwrap();
        fs::write(scratch.root.join(".gitconfig"), GIT_CONFIG).unwrap();

        for file in 0..count {
            let folder = file / FILES_PER_FOLDER;
            let folder = scratch.repo.join(format!("src/package{}/module{folder}", folder / 10));
            let source: String = (0..LINES_PER_FILE)
                .map(|line| format!("int step_{file}_{line}(int x) {{ return x * {line} + {file}; }}\n"))
                .collect();
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join(format!("file{file}.c")), source).unwrap();
        }
        scratch.git(&["init", "--quiet", "--initial-branch=main"]);
        scratch.git(&["add", "--all"]);
        scratch.git(&["commit", "--quiet", "--message", "Start"]);
        scratch.git(&["repack", "-adq"]);
        scratch.settle_index();
        scratch
    }

    /// Git rereads every file that is no older than the index, which would slow a baseline down.
    pub fn settle_index(&self) {
        std::thread::sleep(Duration::from_millis(1100));
        self.git(&["update-index", "--refresh", "--force-write-index"]);
    }

    /// Runs git in the repository.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        self.run(&self.repo, "git", arguments)
    }

    /// Runs a shell script in the repository.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        self.run(&self.repo, "sh", &["-ec", script])
    }

    /// The stdout of a program that must succeed.
    #[track_caller]
    pub fn run(&self, dir: &Path, program: &str, arguments: &[&str]) -> String {
        let output = Command::new(program)
            .args(arguments)
            .current_dir(dir)
            .env_clear()
            .env("HOME", &self.root)
            .env("TMPDIR", &self.root)
            .env("PATH", format!("{}/bin:/usr/bin:/bin", self.root.display()))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{program} {arguments:?} failed:\n{stderr}");
        String::from_utf8(output.stdout).unwrap()
    }
}
