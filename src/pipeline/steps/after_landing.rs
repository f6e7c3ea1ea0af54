//! The steps after a landing: close, deploy and release.

use anyhow::Result;

use crate::landing;
use crate::lifecycle::Event;
use crate::project::{Action, LockedTicket};
use crate::workspace::release::{self, Remains};

pub fn close(ticket: &mut LockedTicket) -> Result<()> {
    ticket.record_with(|view| {
        let evidence = view.state.landed.as_ref().map(|landed| &landed.evidence);
        let closed = landing::close::close(view.project, &view.id, evidence)?;
        Ok(Event::Closed { state: closed.state })
    })
}

pub fn deploy(ticket: &mut LockedTicket) -> Result<()> {
    let retry = ticket.hint("to deploy again and tidy up", Action::Finish);
    landing::deploy::deploy(ticket, &format!("{} has landed", ticket.id), retry)?;
    ticket.record(Event::Deployed)
}

pub fn release(ticket: &mut LockedTicket) -> Result<()> {
    let remains = release::remove_after_landing(ticket)?;
    release::end_claim(ticket, remains, |_, Remains { archive, kept }| Ok(Event::Released { archive, kept }))
}
