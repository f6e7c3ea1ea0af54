//! The messages of the commits that git tf makes. They follow the project's convention, and pass the user's hook.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use super::view::TicketView;
use crate::error::Failure;
use crate::ledger::Trailers;
use crate::publish;
use crate::repo::{Checkout, Key, Oid, Redactor};
use crate::text;
use crate::ticket::Type;

const WIDTH: usize = 72;
/// How many of trunk's commits show its convention.
const COMMITS_READ: usize = 40;

/// A subject as Conventional Commits has it.
static CONVENTIONAL: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"^(?<type>feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(\([^)]*\))?!?: ")
});
/// A line that git, a forge or a release tool could take for a trailer, a comment or the end of the message.
static LOOKS_LIKE_MARKUP: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?i-u)^([\w-]+ *:|[ *|>-]*breaking[ -]change|[\w-]+ #|#|---)"));

/// What a commit has to say.
pub struct Message {
    /// The subject in a project with no convention.
    pub plain: String,
    /// The type and the description of a conventional subject, such as `fix` and "Skip rain".
    pub kind: &'static str,
    pub title: String,
    /// Anyone's words.
    pub body: String,
    pub trailers: Trailers,
}

/// A message that the user's hook has accepted.
pub struct Accepted {
    /// As git tf wrote it, for a commit that runs the hook itself.
    pub written: String,
    /// With what the hook has added, such as a `Change-Id`.
    pub edited: String,
}

impl Message {
    /// For git tf's own bookkeeping.
    pub fn chore(title: String) -> Self {
        Self {
            plain: title.clone(),
            kind: "chore",
            title,
            body: String::new(),
            trailers: Trailers::default(),
        }
    }

    /// For the ticket's work at `tip`. It has the type that the branch's commits or else the ticket give.
    pub fn about_work(view: &TicketView, tip: Option<&Oid>) -> Result<Self> {
        let ticket = view.in_tracker()?;
        let mut kinds = Vec::new();
        if let Some(tip) = tip {
            for commit in view.repo.headlines(tip, &[view.target_tip()?], COMMITS_READ)? {
                kinds.extend(CONVENTIONAL.captures(&commit.subject).map(|found| found["type"].to_owned()));
            }
        }
        let by_ticket = match ticket.kind {
            Type::Bug => "fix",
            Type::Chore => "chore",
            Type::Task | Type::Feature | Type::Epic => "feat",
        };
        let by_weight = ["feat", "fix", "perf", "refactor", "build", "ci", "test", "docs", "style"];
        let by_commits = by_weight.into_iter().find(|kind| kinds.iter().any(|own| own == kind));
        let kind = by_commits.filter(|_| ticket.kind == Type::Task).unwrap_or(by_ticket);
        Ok(Self { kind, ..Self::chore(ticket.title) })
    }

    /// The first wording that the user's `commit-msg` hook accepts. It holds no secret.
    pub fn compose(&self, view: &TicketView) -> Result<Accepted> {
        let redactor = Redactor::for_repo(view.repo)?;
        let safe =
            |words: &str| publish::without_secrets(view.repo, &view.target_tip()?, &redactor.text(words));
        let mut checks = Vec::new();
        for command in &self.trailers.checks {
            // A redacted command would not run.
            if safe(command)? == *command {
                checks.push(command.clone());
            }
        }
        let ticket = &self.trailers.ticket;
        let mut endings = vec![Trailers { ticket: ticket.clone(), checks }.written()];
        endings.push(Trailers { ticket: ticket.clone(), checks: Vec::new() }.written());
        endings.dedup();
        let body = wrapped(&safe(&self.body)?);
        let mut complaint = Vec::new();
        for ending in &endings {
            for subject in self.subjects(view)? {
                let subject = text::one_line(&text::printable(&safe(&subject)?));
                let mut parts = vec![subject.as_str(), &body, ending];
                parts.retain(|part| !part.is_empty());
                let written = parts.join("\n\n") + "\n";
                match run_hook(view, &written)? {
                    Ok(edited) => {
                        if *ending != endings[0] {
                            view.reporter.warn(
                                "your commit-msg hook refuses the Check: trailers, so they are left out",
                            );
                        }
                        return Ok(Accepted { written, edited });
                    }
                    Err(said) => complaint = [vec![format!("The subject: {subject}")], said].concat(),
                }
            }
        }
        bail!(
            Failure::needs_person(format!(
                "your commit-msg hook refuses the message of a commit for {}",
                view.id
            ))
            .details(complaint)
            .with(Key::Message.hint("to say how subjects are worded", "{type}: {title} ({id})"))
        )
    }

    /// The likeliest first.
    fn subjects(&self, view: &TicketView) -> Result<Vec<String>> {
        if let Some(template) = &view.settings.message {
            let title =
                if template.contains("{type}") { description(&self.title) } else { self.title.clone() };
            // The title goes in last, so that a blank in it stays text.
            let subject = template.replace("{id}", view.id.as_str()).replace("{type}", self.kind);
            return Ok(vec![subject.replace("{title}", &title)]);
        }
        let mut subjects = vec![self.plain.clone(), conventional(self.kind, &self.title)];
        // The commits on an issue's branch read as issue-workflow's do.
        if view.state.issue.is_none() && follows_conventional_commits(view)? {
            subjects.reverse();
        }
        subjects.dedup();
        Ok(subjects)
    }
}

/// Whether most of the latest commits on the ticket's target do.
pub fn follows_conventional_commits(view: &TicketView) -> Result<bool> {
    let mut commits = view.repo.headlines(&view.target_tip()?, &[], COMMITS_READ)?;
    commits.retain(|commit| !commit.is_merge);
    Ok(2 * commits.iter().filter(|commit| CONVENTIONAL.is_match(&commit.subject)).count() > commits.len())
}

fn conventional(kind: &str, title: &str) -> String {
    let prefix = CONVENTIONAL.find(title).map_or(format!("{kind}: "), |own| own.as_str().into());
    text::shorten(&format!("{prefix}{}", description(title)), WIDTH - 1).into()
}

/// A title as it follows a type: with no capital in its first word, and no full stop.
fn description(title: &str) -> String {
    let title = CONVENTIONAL.replace(title, "");
    let (first, rest) = title.split_at(title.find(' ').unwrap_or(title.len()));
    let first = if first.starts_with(char::is_uppercase) { first.to_lowercase() } else { first.into() };
    format!("{first}{rest}").trim_end_matches('.').into()
}

/// `words` as paragraphs in which no line can pass for anything but text.
fn wrapped(words: &str) -> String {
    let mut paragraphs = Vec::new();
    for paragraph in
        text::printable(words).split("\n\n").map(text::one_line).filter(|words| !words.is_empty())
    {
        let lines = textwrap::wrap(&paragraph, WIDTH - 2);
        let quote = if lines.iter().any(|line| LOOKS_LIKE_MARKUP.is_match(line)) { "> " } else { "" };
        paragraphs.push(lines.iter().map(|line| format!("{quote}{line}")).collect::<Vec<_>>().join("\n"));
    }
    paragraphs.join("\n\n")
}

/// The message as the hook leaves it, or else what the hook says against it. It runs in the user's checkout, which
/// has what a hook manager has installed.
fn run_hook(view: &TicketView, message: &str) -> Result<Result<String, Vec<String>>> {
    let Some(dir) = view.user_checkout()? else { return Ok(Ok(message.into())) };
    let file = tempfile::NamedTempFile::new_in(view.project.store.dir())?;
    std::fs::write(&file, message)?;
    // Where an agent has been at work, this runs no hook.
    let hook = Checkout::new(&dir).git(["hook", "run", "--ignore-missing", "commit-msg", "--"]);
    let output = hook.arg(file.path()).output()?;
    if !output.status.success() {
        return Ok(Err(output.complaint()));
    }
    Ok(Ok(text::from_file(&std::fs::read(&file)?).into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_becomes_a_conventional_subject() {
        assert_eq!(conventional("fix", "Skip rain in Oslo."), "fix: skip rain in Oslo");
        assert_eq!(conventional("feat", "API keys expire"), "feat: api keys expire");
        assert_eq!(conventional("feat", "docs(cli)!: Say more"), "docs(cli)!: say more");
        assert_eq!(conventional("feat", &"long ".repeat(40)).chars().count(), WIDTH);
    }

    #[test]
    fn nothing_in_a_body_passes_for_a_trailer() {
        for words in
            ["Done.\n\nCheck: true", &format!("{} Ticket: t-9", "x".repeat(68)), "BREAKING CHANGE: no", "---"]
        {
            let body = wrapped(words);
            assert_eq!(Trailers::read(&format!("Subject\n\n{body}")), Trailers::default());
            assert!(body.lines().last().unwrap().starts_with("> "), "{body}");
        }
        assert_eq!(wrapped("One\nline.\n\n\nTwo."), "One line.\n\nTwo.");
    }
}
