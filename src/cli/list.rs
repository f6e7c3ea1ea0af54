use anyhow::Result;

use super::args::{self, Format};
use crate::error::Hint;
use crate::project::Project;
use crate::ticket::{Graph, Node, State, Ticket, Type};
use crate::ui;

/// List tickets, oldest first, each under its parent
///
/// A ticket with children shows how many of the tickets below it are done. With several filters, a
/// ticket must pass them all.
#[derive(clap::Args)]
pub struct Args {
    /// Only those whose id, title, description or criteria have all these words, in any letter case
    #[arg(value_name = "TEXT")]
    words: Vec<String>,
    /// The same, for text that starts with a dash
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    text: Vec<String>,
    /// Only those in this state (repeatable)
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    state: Vec<State>,
    /// Only those with this label (repeatable; they must have all)
    #[arg(long, value_delimiter = ',')]
    label: Vec<String>,
    /// Only those of this kind (repeatable)
    #[arg(short = 't', long = "type", value_name = "TYPE", value_delimiter = ',', ignore_case = true)]
    kind: Vec<Type>,
    /// Only those below this ticket, at any depth
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Args {
    fn admits(&self, ticket: &Ticket, words: &[String]) -> bool {
        let has_words = || {
            let criteria = ticket.criteria.iter().map(|criterion| criterion.text.as_str());
            let fields = [ticket.id.as_str(), &ticket.title, &ticket.description].into_iter().chain(criteria);
            let text = fields.collect::<Vec<_>>().join("\n").to_lowercase();
            words.iter().all(|word| text.contains(word))
        };
        (self.state.is_empty() || self.state.contains(&ticket.state))
            && (self.kind.is_empty() || self.kind.contains(&ticket.kind))
            && self
                .label
                .iter()
                .all(|wanted| ticket.labels.iter().any(|label| label.eq_ignore_ascii_case(wanted)))
            && (words.is_empty() || has_words())
    }
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let parent = args::ids(project, args.parent.as_slice())?.pop();
    let tickets = project.tracker.all()?;
    let is_parent = |ticket: &Ticket| Some(&ticket.id) == parent.as_ref();
    let mut shown: Vec<_> = tickets.iter().map(|ticket| parent.is_none() || is_parent(ticket)).collect();
    if parent.is_some() {
        Graph::new(&tickets.iter().map(Node::from).collect::<Vec<_>>()).mark_descendants(&mut shown);
    }
    let words: Vec<_> = args.words.iter().chain(&args.text).map(|word| word.to_lowercase()).collect();
    for (shown, ticket) in shown.iter_mut().zip(&tickets) {
        // The parent heads the tree, but is not among its own children.
        *shown &= if is_parent(ticket) { !args.format.json } else { args.admits(ticket, &words) };
    }
    if args.format.json {
        let listed: Vec<_> =
            tickets.into_iter().zip(shown).filter_map(|(ticket, shown)| shown.then_some(ticket)).collect();
        return args.format.list(project, &listed);
    }
    if tickets.is_empty() {
        ui::hint(&Hint::tf("there are no tickets; to write one", ["new", "TITLE", "--check", "COMMAND"]));
    } else if !shown.contains(&true) {
        ui::hint(&Hint::tf("no ticket matches; to see them all", ["list"]));
    } else {
        ui::answer(ui::tree::table(&tickets, &shown)?)?;
    }
    Ok(())
}
