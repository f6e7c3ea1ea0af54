//! The history scan, beside the time that git takes just to read every object, and beside other scanners.
//!
//! `SCAN_REPO` names the repository to scan; it is only read. Optional: `SCAN_RULES`, a `gitleaks.toml` to load as
//! well, and `SCAN_KINGFISHER`, that program.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod support;

use std::time::{Duration, Instant};

use serde_json::Value;
use support::scratch::Scratch;
use support::timing::{compare, interleave};

const ROUNDS: usize = 5;
const CHECK: &str = "git tf publish check --all-refs --json";
const FLOOR: &str = "git cat-file --batch-all-objects --batch --unordered";
const MOST_HEAP_MB: usize = 300;

/// Where a secret can hide. Each script has it in `$SECRET`, and runs in a new repository.
const HIDING_PLACES: [(&str, &str); 13] = [
    ("nowhere (a control)", "echo text > a; save"),
    ("a file", "echo $SECRET > a; save"),
    ("a file, later removed", "echo $SECRET > a; save; rm a; save"),
    ("another branch", "git switch -qc side; echo $SECRET > a; save; git switch -q main"),
    (
        "only a merge",
        "git switch -qc side; save; git switch -q main; git merge -q --no-ff --no-commit side
        echo $SECRET > a; save; rm a; save",
    ),
    ("UTF-16", "echo $SECRET | iconv -t UTF-16 > a; save; rm a; save"),
    ("a binary file", r"printf '\177ELF\0\0 %s \0\377' $SECRET > a; save; rm a; save"),
    ("the end of a 40 MB file", "seq 5200000 > a; echo $SECRET >> a; save; rm a; save"),
    ("a commit message", "git commit -q --allow-empty -m $SECRET"),
    ("a tag message", "git tag -am $SECRET v1"),
    ("a file's name", "echo text > $SECRET; save"),
    ("base64", "echo $SECRET | base64 -w0 > a; save"),
    ("gzip", "echo $SECRET | gzip > a.gz; save"),
];

fn main() {
    let Some(source) = path_in("SCAN_REPO") else {
        return println!("scan: not run; set SCAN_REPO to a repository with a long history");
    };
    let kingfisher = path_in("SCAN_KINGFISHER")
        .map(|program| format!("{program} scan . --no-validate --no-update-check --format json"));
    let scratch = Scratch::with_files(1);
    let check = Contender::new(&scratch, "git tf", "built-in", CHECK, 1);
    scratch.shell(&format!("git clone -q --mirror {source} ../built-in"));
    println!("scan: {}", check.extent());
    let all_rules = path_in("SCAN_RULES").map(|rules| {
        scratch.shell(&format!("git clone -q --mirror {source} ../more; cp {rules} ../more/.gitleaks.toml"));
        let check = Contender::new(&scratch, "git tf, with SCAN_RULES", "more", CHECK, 1);
        println!("with SCAN_RULES: {}", check.extent());
        check
    });
    let floor = Contender::new(&scratch, "git cat-file", "built-in", FLOOR, 0);
    let rival = kingfisher.as_ref().map(|scan| Contender::new(&scratch, "kingfisher", "built-in", scan, 200));
    race([Some(check), all_rules, Some(floor), rival]);
    plant(&scratch, kingfisher.as_deref());
}

/// Quoted for the shell.
fn path_in(variable: &str) -> Option<String> {
    let path = std::fs::canonicalize(std::env::var_os(variable)?).unwrap();
    Some(shell_words::quote(path.to_str().unwrap()).into_owned())
}

fn race(mut contenders: [Option<Contender>; 4]) {
    let mut runs = contenders
        .each_mut()
        .map(|contender| move || contender.as_mut().map_or(Duration::ZERO, Contender::time));
    let samples = interleave(ROUNDS, runs.each_mut().map(|run| run as &mut dyn FnMut() -> Duration));
    let named = |position: usize| contenders[position].as_ref().map(|known| (known.name, &samples[position]));
    for ours in (0..2).filter_map(named) {
        compare(ours, named(2).unwrap(), Some(1.0));
        named(3).into_iter().for_each(|rival| compare(ours, rival, Some(0.33)));
    }
    println!();
    for contender in contenders.iter_mut().flatten() {
        contender.cpu_seconds.sort_by(f64::total_cmp);
        println!("  {:48}{:.2} s of CPU", contender.name, contender.cpu_seconds[ROUNDS / 2]);
    }
    for ours in contenders[..2].iter().flatten() {
        let heap = (25..=MOST_HEAP_MB).step_by(25).find(|limit| ours.finishes_within(*limit));
        let verdict = heap.map_or("MISSED".into(), |heap| format!("met, finishes within {heap} MB"));
        println!("  {:48}heap and stacks under {MOST_HEAP_MB} MB: {verdict}", ours.name);
    }
}

fn plant(scratch: &Scratch, kingfisher: Option<&str>) {
    let mut random = fastrand::Rng::with_seed(1);
    let secret: String = "sk_live_".chars().chain((0..24).map(|_| random.alphanumeric())).collect();
    println!("\n  {:32}git tf    {}", "A Stripe key in", kingfisher.map_or("", |_| "kingfisher"));
    for (place, script) in HIDING_PLACES {
        scratch.shell(&format!(
            "rm -rf ../planted; git init -q -b main ../planted; cd ../planted
            save() {{ git add -A; git commit -q --allow-empty -m Work; }}
            SECRET={secret}; save; {script}"
        ));
        let verdict = |command, code| {
            if Contender::new(scratch, "", "planted", command, code).run("", "/dev/null").0 {
                "found"
            } else {
                "-"
            }
        };
        println!("  {place:32}{:10}{}", verdict(CHECK, 1), kingfisher.map_or("", |scan| verdict(scan, 200)));
    }
}

struct Contender<'a> {
    scratch: &'a Scratch,
    name: &'a str,
    folder: &'a str,
    command: &'a str,
    /// The one exit code besides 0 that is no failure.
    code_for_findings: u8,
    cpu_seconds: Vec<f64>,
}

impl<'a> Contender<'a> {
    fn new(scratch: &'a Scratch, name: &'a str, folder: &'a str, command: &'a str, code: u8) -> Self {
        Self { scratch, name, folder, command, code_for_findings: code, cpu_seconds: Vec::new() }
    }

    /// Whether it had findings, and its seconds of CPU.
    fn run(&self, before: &str, output: &str) -> (bool, f64) {
        let Self { folder, command, code_for_findings, .. } = self;
        let said = self.scratch.shell(&format!(
            "cd ../{folder}; {before}
            {command} > {output} || {{ test $? = {code_for_findings}; echo findings; }}; times"
        ));
        let seconds = |time: &str| {
            let (minutes, seconds) = time.trim_end_matches('s').split_once('m').unwrap();
            minutes.parse::<f64>().unwrap() * 60.0 + seconds.parse::<f64>().unwrap()
        };
        (said.starts_with("findings"), said.lines().last().unwrap().split(' ').map(seconds).sum())
    }

    fn time(&mut self) -> Duration {
        let start = Instant::now();
        self.cpu_seconds.push(self.run("", "/dev/null").1);
        start.elapsed()
    }

    fn extent(&self) -> String {
        self.run("", "../report");
        let report: Value = serde_json::from_str(&self.scratch.shell("cat ../report")).unwrap();
        let findings = report["findings"].as_array().unwrap().len();
        format!(
            "{}, rules {}, gaps {}, {findings} findings",
            report["scanned"], report["rules"], report["gaps"]
        )
    }

    /// The limit on data leaves out the packs, which are mapped from their files.
    fn finishes_within(&self, megabytes: usize) -> bool {
        let Self { folder, command, .. } = self;
        let script =
            format!("cd ../{folder}; ulimit -c 0; ulimit -d {}; {command} || true", megabytes * 1000);
        serde_json::from_str::<Value>(&self.scratch.shell(&script)).is_ok()
    }
}
