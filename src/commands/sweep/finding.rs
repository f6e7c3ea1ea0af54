//! What a sweep finds for a ticket.

use serde::Serialize;

use crate::ticket::TicketId;

#[derive(Serialize)]
pub struct Swept {
    pub id: TicketId,
    pub title: String,
    #[serde(flatten)]
    pub result: Finding,
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Finding {
    Closed,
    /// Still in Testing. `why` is a clause.
    Waiting {
        why: String,
    },
    Holds,
    Regressed {
        criteria: Vec<Regression>,
    },
}

#[derive(Serialize)]
pub struct Regression {
    pub id: String,
    pub command: String,
    pub why: String,
}
