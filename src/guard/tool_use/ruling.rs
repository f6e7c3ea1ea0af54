//! What the hook decides about one command.

use crate::process::Actor;

/// A refusal sorts after a question, and outweighs it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Ruling {
    /// The user is asked. The text completes "this command …".
    Ask(String),
    /// `why` completes "this command …".
    Refuse { why: String, instead: &'static str },
}

impl Ruling {
    pub fn ask(why: impl Into<String>) -> Option<Self> {
        Some(Self::Ask(why.into()))
    }

    /// Stops a ticket's agent, for whom every question is a refusal, and leaves the user's own conversation alone.
    pub fn refuse_agents_only(why: &str) -> Option<Self> {
        if Actor::anywhere().is_person() { None } else { Self::ask(why) }
    }

    /// One ruling for a whole script. One yes lets all of it run, so a question names all that it covers.
    pub fn combine(mut rulings: Vec<Self>) -> Option<Self> {
        rulings.sort();
        rulings.dedup();
        rulings.into_iter().reduce(|earlier, later| match (earlier, later) {
            (Self::Ask(first), Self::Ask(second)) => Self::Ask(format!("{first}, and {second}")),
            (_, refusal) => refusal,
        })
    }
}
