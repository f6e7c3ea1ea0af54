//! A loop's wait for CI on the pull requests that it has opened.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::events::{Console, Control, QueueEvent};
use super::selection::Selection;
use crate::pipeline::Options;
use crate::process::interrupt;
use crate::project::{Invocation, Project, TicketView};
use crate::proof::Deadline;
use crate::pull::{self, News};
use crate::runs::Run;
use crate::text;
use crate::ticket::TicketId;

/// How long a loop waits for the first sign of CI, and its shortest and longest pause between two looks.
const CI_STARTS_WITHIN: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// The tickets that the run has taken, whose pull requests are open and wait for no person.
pub fn with_open_pull(project: &Project, selection: &Selection) -> Result<Vec<TicketId>> {
    let mut ids = Vec::new();
    for (id, _) in project.store.workspaces()?.into_iter().filter(|(id, _)| selection.tried.contains(id)) {
        if project.state(&id)?.open_pull().is_some() && project.parked_for(&id)?.is_none() {
            ids.push(id);
        }
    }
    Ok(ids)
}

/// Waits while CI runs on the pull requests of `tickets`. Returns those that are merged or have new feedback, which
/// is none once nothing is left to wait for.
pub fn wait_for_news(
    project: &Project,
    run: &Run,
    options: &Options,
    tickets: &[TicketId],
    console: &mut dyn Console,
) -> Result<Vec<TicketId>> {
    let (start, mut pause) = (Instant::now(), FIRST_PAUSE);
    loop {
        let (mut news, mut awaited) = (Vec::new(), Vec::new());
        for id in tickets {
            match pull::news_of(&TicketView::read(project, &options.settings, id, Invocation::default())?)? {
                News::Some => news.push(id.clone()),
                News::CiIsRunning => awaited.push(id),
                News::CiHasNotStarted if start.elapsed() < CI_STARTS_WITHIN => awaited.push(id),
                News::CiHasNotStarted | News::None => {}
            }
        }
        let is_late = start.elapsed() > options.settings.timeout || run.budget.out_of_time().is_some();
        if !news.is_empty() || awaited.is_empty() || is_late {
            return Ok(news);
        }
        for id in awaited.into_iter().filter(|_| pause == FIRST_PAUSE) {
            let text = format!(
                "Waiting for CI on its pull request, for up to {}",
                text::duration(options.settings.timeout)
            );
            console.tell(Some(id), QueueEvent::Message { text })?;
        }
        let next_look = Instant::now() + pause;
        while Instant::now() < next_look {
            if console.poll(&run.budget)? == Control::Quit {
                interrupt::request();
            }
            interrupt::sleep(Duration::from_millis(100))?;
        }
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
