//! What exists only for users of the tools that `git tf` replaces: their logs, and the work that they began.

mod inherited;
mod logs;

use anyhow::Result;
use jiff::Timestamp;

use crate::pipeline::Extension;
use crate::project::TicketView;
use crate::repo::Oid;
use crate::ticket::Ticket;
use crate::workspace::placement::Place;

pub struct TicketFlow;

impl Extension for TicketFlow {
    fn begun_elsewhere(&self, view: &TicketView, ticket: &Ticket, trunk: &Oid) -> Result<Option<Place>> {
        inherited::inherit(view, ticket, trunk)
    }

    fn call_judged(&self, view: &TicketView) {
        logs::finished_agent(view);
    }

    fn usage_limit_met(&self, resets_at: Option<Timestamp>) {
        logs::quota("StopFailure", "rate_limit", resets_at);
    }

    fn usage_limit_ended(&self) {
        logs::quota("Notification", "quota_auto_resume_fired", None);
    }
}
