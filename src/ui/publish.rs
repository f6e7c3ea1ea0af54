//! Scan reports, how publishing stands, and the question before it changes.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::DecimalBytes;

use crate::error::{Failure, Hint};
use crate::forge::Audience;
use crate::publish::{Check, Consent, Kind, Overview, Visibility};
use crate::text;

const MOST_PLACES: usize = 5;

fn heading(kind: Kind) -> &'static str {
    match kind {
        Kind::Secret => "Secrets. Revoke any that has ever been pushed, and take each out of the history:",
        Kind::Private => "Private. Take each out of the history:",
        Kind::File => "Files that look local. Take each out of the history, or stop ignoring it:",
        Kind::SideHistory => "Side history. Delete each, or keep it out of what is published:",
    }
}

pub fn check(check: &Check) -> String {
    let mut lines = Vec::new();
    for findings in check.findings.chunk_by(|a, b| a.kind == b.kind) {
        lines.push(heading(findings[0].kind).to_owned());
        lines.extend(
            findings.iter().flat_map(|finding| finding.lines(MOST_PLACES)).map(|line| format!("  {line}")),
        );
        lines.push(String::new());
    }
    let unread = check.unread_files();
    if !unread.is_empty() {
        lines.push("Not read in full. Look into each yourself:".into());
        lines.extend(unread.iter().map(|line| format!("  {line}")));
        lines.push(String::new());
    }
    let scanned = check.scanned;
    lines.push(format!(
        "Scanned {}, {} and {} ({}) in {}",
        text::count(scanned.refs, "ref"),
        text::count(scanned.commits, "commit"),
        text::count(scanned.blobs, "file version"),
        DecimalBytes(scanned.bytes),
        text::duration(Duration::from_secs_f64(check.seconds))
    ));
    lines.push(format!("Rules: {}", check.rules));
    if check.own_refs > 0 {
        lines.push(format!(
            "Left out: {} of git tf's own, which stay on this machine",
            text::count(check.own_refs, "ref")
        ));
    }
    if check.allowed > 0 {
        lines.push(format!("Allowed earlier: {}", text::count(check.allowed, "finding")));
    }
    if check.allowed_unread > 0 {
        lines.push(format!("Not read, and allowed earlier: {}", text::count(check.allowed_unread, "file")));
    }
    if check.objection().is_none() {
        lines.push(if check.allowed_unread > 0 { "Nothing found in the rest" } else { "No findings" }.into());
    }
    lines.join("\n")
}

pub fn overview(overview: &Overview) -> String {
    let effect = match overview.visibility {
        Visibility::Local => "every push is refused",
        Visibility::Private => "pushes to this remote pass, and any others are scanned",
        Visibility::Public | Visibility::Unknown => "every push is scanned",
    };
    let mut rows = vec![("Visibility", format!("{}: {effect}", overview.visibility))];
    match &overview.remote {
        None => rows.push(("Remote", "none".into())),
        Some(remote) => {
            rows.push(("Remote", format!("{}  {}", remote.name, remote.url)));
            let answer = remote.github.map(|audience| audience.to_string()).or(remote.github_error.clone());
            rows.extend(answer.map(|answer| ("GitHub", answer)));
            rows.extend(
                remote
                    .unpushed
                    .map(|commits| ("Unpushed", format!("{} on trunk", text::count(commits, "commit")))),
            );
        }
    }
    rows.push(("Rules", overview.rules.to_string()));
    rows.extend(
        overview.allowed.iter().map(|allowed| ("Allowed", format!("{}  {}", allowed.id, allowed.summary))),
    );
    rows.iter().map(|(name, value)| format!("{name:12}{value}")).collect::<Vec<_>>().join("\n")
}

/// Warns of a record that GitHub contradicts, and says what can be done next.
pub fn advise(Overview { visibility, remote, .. }: &Overview) {
    let publish = |purpose, word| super::hint(&Hint::tf(purpose, ["publish", word]));
    let Some(remote) = remote else {
        publish("to see what publishing would show", "check");
        return super::hint(&Hint::tf(
            "to create it on GitHub, private or public",
            ["publish", "OWNER/NAME", "private"],
        ));
    };
    match (visibility, remote.github) {
        (Visibility::Private, Some(audience @ (Audience::Public | Audience::Internal))) => {
            super::warn(&format!("GitHub says that it is {audience}, but pushes to it are not scanned"));
            publish("to make it private again", "private");
            super::hint(&crate::repo::Key::Visibility.hint("to have pushes scanned", "public"));
        }
        (Visibility::Local | Visibility::Unknown, _) => {
            publish("if only you and yours are to see the remote", "private");
            publish("if anyone may see it", "public");
        }
        _ if remote.unpushed.is_some_and(|commits| commits > 0) => {
            super::hint(&Hint::tf("to push trunk", ["push"]))
        }
        _ => publish("to scan the whole history", "check"),
    }
}

/// Asks on the terminal, where the answer is no unless the person says otherwise.
pub struct Asker {
    pub yes: bool,
    /// The arguments of this command, after `git tf`.
    pub command: Vec<String>,
}

impl Consent for Asker {
    fn show(&self, shown: &Check) -> Result<()> {
        super::answer(check(shown))
    }

    fn ask(&self, question: &str) -> Result<()> {
        if self.yes {
            return Ok(());
        }
        let command = || self.command.iter().map(String::as_str);
        if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
            bail!(
                Failure::needs_person(
                    "this needs your yes, and there is no terminal to ask on; nothing was changed"
                )
                .details([question])
                .hint("to say yes", command().chain(["--yes"]))
            );
        }
        if !super::narrator::confirm(question, false)? {
            bail!(Failure::needs_person("nothing was changed").hint("to be asked again", command()));
        }
        Ok(())
    }
}
