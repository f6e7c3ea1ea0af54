//! `bd-detox`: taking back the rule by which `bd init` forbids an agent its own memory files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use regex::bytes::Regex;

use crate::error::Failure;
use crate::process::Actor;
use crate::repo::{Config, Repo};
use crate::store::Store;
use crate::text;
use crate::tracker::beads;

pub const AGENTS: &str = "AGENTS.md";
const CLAUDE: &str = "CLAUDE.md";
const ROLE_KEY: &str = "beads.role";
const PRIME: &str = include_str!("templates/PRIME.md");
const POLICY_HEADING: &str = "## Memory Coexistence Policy";
const POLICY: &str = "`bd remember` holds what the whole project should know. An agent's own memory files hold what is\n\
    personal or passing. Use both; neither replaces the other.\n";

/// With the dash that leads up to it and the reason that follows it.
const CLAUSE: &str = r"(?i)([ \t]*(—|–|--|[,;])[ \t]*|[ \t]*)do not use `?MEMORY\.md`?( files)?( — they fragment across accounts)?";
/// What is left of bd's line without the clause.
const REMAINDER: &str = r"(?i)^\s*([-*+]\s*)?(Use `bd remember` for persistent knowledge)?\.?\s*$";
const BLOCKS: [&str; 2] = [
    r"(?s-u)(?m:^)<!-- BEGIN BEADS INTEGRATION.*?<!-- END BEADS INTEGRATION -->[ \t]*(\r?\n)?",
    // Up to the next heading of its level or above, which is captured so that it can stay.
    r"(?s-u)(?m:^)## BEADS INTEGRATION.*?(?<next>(?m:^)##? |\z)",
];
/// How the subject of the commit starts in which `bd init` adds its files.
const BDS_COMMIT: &str = "bd init";
const BOM: &[u8] = "\u{feff}".as_bytes();

pub struct DetoxOptions {
    pub dry_run: bool,
    pub skip_agents: bool,
    pub no_prime: bool,
}

struct Change {
    path: PathBuf,
    /// None removes the file.
    content: Option<Vec<u8>>,
    what: String,
}

/// Returns a line for each change. Files are handled as bytes, so that all else in them stays as it is.
pub fn detox(options: &DetoxOptions) -> Result<Vec<String>> {
    let repo = Repo::discover()?;
    Actor::in_repository(&repo.common_dir).must_be_person("change the agents' instructions")?;
    let top = repo.here.as_deref().unwrap_or(repo.home());
    if !top.join(beads::FOLDER).is_dir() {
        bail!(
            Failure::error(format!(
                "there is no {} here, so there is nothing of bd's to take back",
                beads::FOLDER
            ))
            .hint("to start beads without that rule", ["init", "--tracker", "beads"])
        );
    }
    let attic = Store::dir_in(&repo.common_dir).join("removed");
    let mut changes: Vec<Change> = Vec::new();
    let mut seen = Vec::new();
    // One is often a link to the other.
    for (name, path) in
        [CLAUDE, AGENTS].into_iter().filter_map(|name| Some((name, top.join(name).canonicalize().ok()?)))
    {
        if !seen.contains(&path) {
            let before = std::fs::read(&path).with_context(|| format!("cannot read {name}"))?;
            let change = if options.skip_agents {
                purged(&repo, name, &before, &attic)?
            } else {
                reconciled(&before)?
            };
            changes.extend(change.map(|(content, what)| match content {
                Some(_) => Change { path: path.clone(), content, what: format!("{name}: {what}") },
                None => Change { path: top.join(name), content, what: format!("{name}: {what}") },
            }));
            seen.push(path);
        }
    }
    let prime = Path::new(beads::FOLDER).join("PRIME.md");
    if !options.no_prime && top.join(&prime).symlink_metadata().is_err() {
        let what = format!("{}: write it, since bd prime repeats the rule otherwise", prime.display());
        changes.push(Change { path: top.join(prime), content: Some(PRIME.into()), what });
    }
    let config = Config::read(&repo)?;
    let role = config.get(ROLE_KEY).is_none().then(|| format!("git config: set {ROLE_KEY} to maintainer"));
    if !options.dry_run {
        for Change { path, content, .. } in &changes {
            if options.skip_agents
                && let (Ok(before), Some(name)) = (std::fs::read(path), path.file_name())
            {
                std::fs::create_dir_all(&attic)?;
                std::fs::write(attic.join(name), before)?;
            }
            let written = content
                .as_ref()
                .map_or_else(|| std::fs::remove_file(path), |content| std::fs::write(path, content));
            written.with_context(|| format!("cannot change {}", path.display()))?;
        }
        settle_role(&repo, &config)?;
    }
    Ok(changes.into_iter().map(|change| change.what).chain(role).collect())
}

/// bd warns at every call until it has a role. One that the user chose stays.
pub fn settle_role(repo: &Repo, config: &Config) -> Result<()> {
    match config.get(ROLE_KEY) {
        Some(_) => Ok(()),
        None => repo.git(["config", "--local", ROLE_KEY, "maintainer"]).run(),
    }
}

fn contains(content: &[u8], words: &str) -> bool {
    content.windows(words.len()).any(|window| window == words.as_bytes())
}

/// Each line, and whether it is outside any fenced block.
fn lines(content: &[u8]) -> impl Iterator<Item = (&[u8], bool)> {
    let mut is_prose = true;
    content.split_inclusive(|&byte| byte == b'\n').map(move |line| {
        is_prose ^= [b"```", b"~~~"].iter().any(|fence| line.trim_ascii_start().starts_with(*fence));
        (line, is_prose)
    })
}

/// A line of the user's own that only mentions the rule is not bd's, and stays.
fn without_clause(content: &[u8]) -> Result<Vec<u8>> {
    let (clause, remainder) = (Regex::new(CLAUSE)?, Regex::new(REMAINDER)?);
    let mut out = Vec::new();
    for (line, is_prose) in lines(content) {
        let rest = clause.replace(line, b"");
        if !is_prose || rest == line {
            out.extend(line);
        } else if !remainder.is_match(&rest) {
            out.extend(if contains(line, "bd remember") { &rest } else { line });
        }
    }
    Ok(out)
}

type Edit = Option<(Option<Vec<u8>>, String)>;

fn reconciled(before: &[u8]) -> Result<Edit> {
    let mut content = without_clause(before)?;
    if content == before {
        return Ok(None);
    }
    let mut what = "remove the rule against MEMORY.md".to_owned();
    if !contains(&content, POLICY_HEADING) {
        let gap = if content.ends_with(b"\n") { "\n" } else { "\n\n" };
        let line_end = if contains(before, "\r\n") { "\r\n" } else { "\n" };
        content.extend(format!("{gap}{POLICY_HEADING}\n\n{POLICY}").replace('\n', line_end).bytes());
        what += ", and add the Memory Coexistence Policy";
    }
    Ok(Some((Some(content), what)))
}

/// Without bd's block and its rule.
pub fn without_bds(content: &[u8]) -> Result<Vec<u8>> {
    let (mark, rest) = content.split_at(if content.starts_with(BOM) { BOM.len() } else { 0 });
    let mut rest = rest.to_vec();
    for block in BLOCKS {
        rest = Regex::new(block)?.replace_all(&rest, b"$next").into_owned();
    }
    Ok([mark, &without_clause(&rest)?].concat())
}

fn purged(repo: &Repo, name: &str, before: &[u8], attic: &Path) -> Result<Edit> {
    let content = without_bds(before)?;
    let copy = format!("the old file is kept in {}", attic.display());
    if name == AGENTS && is_all_bds(repo, &content)? {
        return Ok(Some((None, format!("delete it; {copy}"))));
    }
    let stays = if name == AGENTS { ", and leave the rest, which may be yours" } else { "" };
    Ok((content != before).then(|| (Some(content), format!("remove bd's block{stays}; {copy}"))))
}

/// Whether every line of this AGENTS.md is from the one that bd made, or from the policy.
fn is_all_bds(repo: &Repo, content: &[u8]) -> Result<bool> {
    let grep = format!("--grep=^{BDS_COMMIT}");
    let added = ["log", "--all", "-1", "--format=%H", "--diff-filter=A", &grep, "--", &format!(":/{AGENTS}")];
    let made = match repo.git(added).text()?.as_str() {
        "" => String::new(),
        commit => repo.read_text(&commit.parse()?, AGENTS)?,
    };
    // bd commits a person's own untracked file too, with its block added.
    let made = if made.contains("bd onboard") { made.as_str() } else { "" };
    let known: HashSet<_> =
        made.lines().chain(POLICY.lines()).chain([POLICY_HEADING, ""]).map(str::trim).collect();
    Ok(text::from_file(content).lines().all(|line| known.contains(line.trim())))
}
