use anyhow::{Result, bail};

use super::args::Format;
use crate::commands::knowledge;
use crate::error::{Failure, Hint};
use crate::project::Project;
use crate::ticket::{Knowledge, KnowledgeType};
use crate::{text, ui};

/// Record what later tickets should know, or list it
///
/// An agent's prompt carries the entries that bear on its ticket. Agents can record them too.
#[derive(clap::Args)]
pub struct Args {
    /// DECISION, LEARNED, PATTERN, INVESTIGATION, DEVIATION or FACT; alone, it lists that type
    #[arg(value_name = "TYPE")]
    kind: Option<String>,
    /// A sentence or two
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    /// Remove the entry with this key
    #[arg(long, value_name = "KEY", conflicts_with = "kind")]
    forget: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    if let Some(key) = &args.forget {
        knowledge::forget(project, key)?;
        ui::say(format!("Forgot {key}"));
        return Ok(());
    }
    let Some(typed) = &args.kind else { return list(project, None, &args.format) };
    // `LEARNED: the text`, as an entry is shown, works too.
    let (name, attached) = typed.split_once(':').unwrap_or((typed, ""));
    let Ok(kind) = name.trim().parse() else {
        bail!(
            Failure::usage(format!(
                "'{}' is no type; use DECISION, LEARNED, PATTERN, INVESTIGATION, DEVIATION or FACT",
                text::shorten(name, 40)
            ))
            .hint("for example", ["remember", "FACT", args.text.as_ref().unwrap_or(typed)])
        );
    };
    let entry = match args.text {
        None if attached.is_empty() => return list(project, Some(kind), &args.format),
        text => knowledge::remember(project, kind, &format!("{attached} {}", text.unwrap_or_default()))?,
    };
    if args.format.json {
        return ui::answer_json(&entry);
    }
    ui::say(format!("Remembered as {}", entry.key));
    Ok(())
}

fn list(project: &Project, kind: Option<KnowledgeType>, format: &Format) -> Result<()> {
    let mut entries = project.tracker.knowledge()?;
    entries.retain(|entry| kind.is_none() || entry.kind == kind);
    if format.json {
        return ui::answer_json(&entries);
    } else if entries.is_empty() {
        let kind = kind.unwrap_or(KnowledgeType::Learned).to_string();
        ui::hint(&Hint::tf("nothing is recorded; to record something", ["remember", &kind, "TEXT"]));
        return Ok(());
    }
    let show = |entry: &Knowledge| format!("{}\n{}\n", entry.key, text::indented(&entry.to_string(), 4));
    ui::answer(entries.iter().map(show).collect::<String>())
}
