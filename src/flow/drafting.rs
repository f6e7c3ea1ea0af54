//! Writing a spec: from the template for a person to fill in, or drafted by the agent.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::calls::Request;
use super::event::{Event, PinnedSpec};
use super::readiness::Decisions;
use super::run::Run;
use super::{Options, Project};
use crate::agent::{Access, Outline, Template};
use crate::error::Failure;
use crate::text;
use crate::ticket::spec::{self, Flaw, Spec, Tier, writing};
use crate::ticket::{self, Author, Criterion, Draft, State, Ticket, TicketId, Type};

pub const ROLE: &str = "spec";
const LONGEST_SLUG: usize = 50;

/// Who writes the spec.
pub enum Writer<'a> {
    Agent,
    /// Given the file.
    Person(&'a dyn Fn(&Path) -> Result<()>),
}

/// Writes or revises a ticket's spec. Returns its file and what it says.
pub fn spec(project: &Project, id: &TicketId, writer: Writer, options: Options) -> Result<(PathBuf, Spec)> {
    project.actor.must_be_person("write a spec")?;
    let mut run = Run::begin(project, id, options)?;
    let ticket = run.ticket()?;
    if ticket.state.has_landed() {
        bail!(
            Failure::refused(format!("{id} is {}", ticket.state))
                .hint("to reopen it", ["reject", id.as_str(), "REASON"])
        );
    }
    let (dir, path) = match writer {
        Writer::Agent => run.draft(&ticket)?,
        Writer::Person(edit) => {
            let (dir, path, text) = run.spec_to_work_on(&ticket)?;
            if !dir.join(&path).exists() {
                run.save_spec(&ticket, &dir, &path, &text)?;
            }
            edit(&dir.join(&path))?;
            (dir, path)
        }
    };
    let text = text::from_file(&std::fs::read(dir.join(&path))?).into_owned();
    let source = run.progress.claim.as_ref().and_then(|claim| claim.spec.clone()?.source);
    let mut spec = PinnedSpec { path: path.clone(), text, source };
    if run.progress.claim.is_some() || !matches!(run.options.decisions, Decisions::Asked) {
        spec = run.decide_in(&dir, spec)?;
    }
    let parsed = run.parse_spec(&spec)?;
    if run.progress.claim.is_some() {
        let mut dropped = run.pinned_spec()?.criteria;
        dropped.retain(|text| !parsed.criteria.contains(text));
        run.merge_criteria(&spec)?;
        let ticket = project.tracker.update(id, &mut |ticket| {
            let is_kept =
                |criterion: &Criterion| criterion.check.is_some() || !dropped.contains(&criterion.text);
            if ticket.criteria.iter().any(is_kept) {
                ticket.criteria.retain(is_kept);
            }
            Ok(())
        })?;
        run.commit_spec(spec)?;
        run.record(Event::Repinned { criteria: ticket.criteria })?;
    }
    Ok((dir.join(path), parsed))
}

/// A ticket for a sentence. The same words give the same ticket while that is open, so that the same
/// command carries on.
pub fn ticket_from_words(project: &Project, words: &str) -> Result<TicketId> {
    const LONGEST_TITLE: usize = 72;
    project.actor.must_be_person("start a flow")?;
    let words = words.trim();
    let Some(first_line) = words.lines().next() else {
        bail!(
            Failure::usage("say what is wanted")
                .hint("for example", ["flow", "-m", "Skip watering after rain"])
        );
    };
    let title = ticket::title(&text::shorten(first_line, LONGEST_TITLE))?;
    let description = if title == words { String::new() } else { words.to_owned() };
    let mut tickets = project.tracker.all()?.into_iter();
    if let Some(open) = tickets
        .find(|ticket| ticket.state.blocks() && ticket.title == title && ticket.description == description)
    {
        return Ok(open.id);
    }
    let (needs, labels, criteria) = Default::default();
    let draft = Draft {
        title,
        description,
        state: State::Backlog,
        priority: 2,
        kind: Type::Task,
        parent: None,
        needs,
        labels,
        criteria,
        blocks: None,
    };
    let id = super::create(project, draft)?;
    project.reporter.done(format!("Wrote the ticket {id}"));
    Ok(id)
}

impl Run<'_> {
    pub fn draft_if_missing(&mut self) -> Result<()> {
        let ticket = self.ticket()?;
        self.check_ready(&ticket)?;
        let is_missing = match self.find_spec(&ticket)?.map(|spec| self.parse_spec(&spec)).transpose()? {
            Some(spec) => ticket.criteria.is_empty() && spec.criteria.is_empty() && spec.sub_items.is_empty(),
            None => ticket.criteria.is_empty() || self.project.tracker.markers(&ticket)?.awaits_spec,
        };
        if is_missing { self.draft(&ticket).map(drop) } else { Ok(()) }
    }

    /// The checkout, the path in it, and the text so far: a new spec's is the template's.
    fn spec_to_work_on(&self, ticket: &Ticket) -> Result<(PathBuf, String, String)> {
        let found = match &self.progress.claim {
            Some(claim) => claim.spec.clone(),
            None => self.find_spec(ticket)?,
        };
        let worktree = self.progress.claim.as_ref().map(|claim| claim.workspace.worktree.clone());
        let source = found.as_ref().and_then(|spec| Some(spec.source.clone()?.0));
        let dir = worktree.or(source).or(self.spec_places()?.into_iter().next()).context(
            Failure::error("no checkout of trunk could hold the spec").with(crate::error::Hint::git(
                "to make one",
                ["worktree", "add", "FOLDER", &self.settings.trunk],
            )),
        )?;
        if let Some(spec) = found {
            return Ok((dir, spec.path, spec.text));
        }
        let template = self.read_spec(spec::TEMPLATE_FILE)?.map_or(spec::TEMPLATE.into(), |own| own.text);
        let text = writing::begin(&template, ticket, &text::today())
            .map_err(|flaw| self.flawed(spec::TEMPLATE_FILE, flaw))?;
        let stem = format!("{}-{}", self.id, text::slug(&ticket.title, LONGEST_SLUG));
        Ok((dir, format!("{}/{}.md", spec::FOLDER, stem.trim_end_matches('-')), text))
    }

    fn save_spec(&self, ticket: &Ticket, dir: &Path, path: &str, text: &str) -> Result<()> {
        self.write_spec(dir, path, text)?;
        if self.project.tracker.markers(ticket)?.spec.as_deref() != Some(path) {
            self.project.tracker.add_note(&self.id, Author::GitTf, &format!("[Spec]({path})"))?;
        }
        Ok(())
    }

    /// What a person has written in the spec stays.
    fn draft(&mut self, ticket: &Ticket) -> Result<(PathBuf, String)> {
        let (_, path, text) = self.spec_to_work_on(ticket)?;
        let own = Spec::parse(&text).map_err(|flaw| self.flawed(&path, flaw))?.criteria;
        if own.iter().any(|text| !ticket.criteria.iter().any(|criterion| criterion.text == *text)) {
            bail!(
                Failure::refused(format!("{} already has a spec with criteria, {path}", self.id))
                    .with(self.hint("to edit it", "spec"))
            );
        }
        let agent = self.agent(self.settings.agent.as_deref())?;
        let context = super::context::for_prompt(self.project, ticket)?;
        let request = Request {
            role: ROLE,
            doing: "drafting the spec of",
            access: Access::Read,
            agent: agent.as_ref(),
            tier: Tier::Complex,
            tuning: &self.options.tuning.clone(),
            prompt: &self.prompt(Template::SPEC, agent.as_ref(), &[("context", &context)])?,
        };
        let outline = self.consult_at::<Outline>(&self.trunk_tip()?, request)?.map_err(|why| {
            Failure::refused(format!("{} has no spec: the agent {why}", self.id))
                .with(self.hint("to see what it said", "log"))
                .with(self.hint("to write it yourself", "spec"))
        })?;
        // Read again: the user may have saved the file in the meantime.
        let (dir, path, text) = self.spec_to_work_on(ticket)?;
        self.save_spec(
            ticket,
            &dir,
            &path,
            &filled(&text, &outline).map_err(|flaw| self.flawed(&path, flaw))?,
        )?;
        let criteria: String =
            outline.criteria.iter().map(|criterion| format!("\n  - {}", text::one_line(criterion))).collect();
        self.reporter.done(format!("Drafted {path}{criteria}"));
        Ok((dir, path))
    }
}

fn filled(text: &str, outline: &Outline) -> Result<String, Flaw> {
    let mut text = writing::without_hints(text);
    if let Some(tier) = outline.tier() {
        text = writing::with_tier(&text, tier);
    }
    if !outline.summary.trim().is_empty() {
        text = writing::with_context(&text, &outline.summary)?;
    }
    writing::with_decisions(&writing::with_criteria(&text, &outline.criteria)?, &outline.decisions)
}
