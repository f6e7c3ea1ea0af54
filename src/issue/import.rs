//! `import --issues`: the forge's open issues as tickets. Nothing from them is run.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use serde::Serialize;

use super::intake::title;
use crate::forge::Issue;
use crate::project::Project;
use crate::publish::Upstream;
use crate::text;
use crate::ticket::{Criterion, Draft, State, TicketId, Type, acceptance};

/// In characters, as on GitHub.
const LONGEST_BODY: usize = 65_536;

#[derive(Default, Serialize)]
pub struct Imported {
    pub imported: usize,
    pub already_here: usize,
    /// The new tickets whose author has no write access.
    pub inbox: Vec<TicketId>,
}

pub fn import(project: &Project, label: Option<&str>) -> Result<Imported> {
    project.actor.must_be_person("import tickets")?;
    let forge =
        Upstream::for_pull_request(&project.repo, &project.settings()?.trunk, project.reporter)?.forge;
    let issues = forge.open_issues(label)?;
    let known: HashSet<_> = project.tracker.all()?.into_iter().flat_map(|ticket| ticket.labels).collect();
    let mut outcome = Imported::default();
    let mut access = HashMap::new();
    let mut drafts = Vec::new();
    for issue in &issues {
        let label = format!("{}{}", forge.issue_label(), issue.number);
        if known.contains(&label) {
            outcome.already_here += 1;
            continue;
        }
        let login = issue.opening.login();
        if let Some(login) = login.filter(|login| !access.contains_key(login)) {
            access.insert(login, forge.can_write(login)? == Some(true));
        }
        drafts.push(draft(issue, label, login.is_some_and(|login| access[login])));
    }
    for draft in drafts {
        let is_strangers = draft.state == State::Inbox;
        let id = project.create_ticket(draft)?;
        outcome.imported += 1;
        outcome.inbox.extend(is_strangers.then_some(id));
    }
    Ok(outcome)
}

/// The body is quoted, so that no line of it names a spec or a branch. Comments stay out, since anyone may write one.
fn draft(issue: &Issue, label: String, is_by_writer: bool) -> Draft {
    let body = text::shorten(issue.opening.body.trim(), LONGEST_BODY);
    let mut criteria = Vec::new();
    // With more than a ticket may have, a person has to split it.
    let fits = Criterion::merge(&mut criteria, &acceptance::in_description(&text::printable(&body))).is_ok();
    let author = issue.opening.login().unwrap_or("a deleted user");
    Draft {
        title: title(issue),
        description: format!("From {}, by {author}:\n\n{}", issue.url, text::quoted(&body)),
        state: if is_by_writer && fits { State::Backlog } else { State::Inbox },
        priority: 2,
        kind: Type::Task,
        parent: None,
        needs: Vec::new(),
        labels: vec![label],
        criteria,
        blocks: None,
    }
}
