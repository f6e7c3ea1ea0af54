//! The end of `flow --issue`.

use anyhow::Result;

use crate::error::Hint;
use crate::issue::Reached;
use crate::ticket::State;
use crate::ui;

pub fn print(number: u32, reached: &Reached) -> Result<()> {
    let typed = number.to_string();
    let again = |purpose: &str| ui::hint(&Hint::tf(purpose, ["flow", "--issue", &typed]));
    match reached {
        Reached::Declined => again("nothing was started; to read it again"),
        Reached::Ready { ticket, pull, evidence } => {
            ui::answer(match evidence {
                Some(evidence) => {
                    let criteria = ui::evidence::describe(evidence, evidence.earns() == State::Testing)?;
                    format!("{} is ready ({})\n{criteria}", pull.url, evidence.size)
                }
                None => format!("{} is ready, and says that it is unverified", pull.url),
            })?;
            again(&format!("once it is merged, to close {ticket}"));
        }
        Reached::Closed { ticket, state: State::Testing } => {
            ui::answer(format!("Issue {number} has landed, and {ticket} is in testing"))?;
            ui::hint(&Hint::tf("to see what is left to check", ["show", ticket.as_str()]));
        }
        Reached::Closed { ticket, state } => {
            ui::answer(format!("Issue {number} has landed, and {ticket} is {state}"))?
        }
    }
    Ok(())
}
