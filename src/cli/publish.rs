use std::path::PathBuf;

use anyhow::Result;

use super::args::Format;
use crate::forge::{Audience, RepoName};
use crate::publish::{Publisher, Scope};
use crate::repo::Repo;
use crate::report::Reporter;
use crate::ui;
use crate::ui::publish::Asker;

/// Say who can see this repository, scan its history, or publish it
///
/// By itself it reports the visibility, the remote and the rules, and changes nothing. With
/// OWNER/NAME and a visibility it creates that repository on GitHub, makes it origin and pushes
/// trunk; run it again to complete what a failure left.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// The repository to create on GitHub
    #[arg(value_name = "OWNER/NAME", requires = "visibility", value_parser = repository, conflicts_with = "json")]
    repository: Option<RepoName>,
    /// Who can see it
    visibility: Option<Audience>,
    #[command(flatten)]
    yes: Yes,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
struct Yes {
    /// Go on without asking. Findings still refuse
    #[arg(long, short)]
    yes: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Scan the history for secrets and private things, without a network
    ///
    /// Exits 1 if there are findings, or if part of the history is not here or cannot be read.
    Check {
        /// Scan every ref, not only branches and tags
        #[arg(long)]
        all_refs: bool,
        /// Private patterns, one a line [default: .ticket-flow-private-patterns]
        #[arg(long, value_name = "FILE")]
        patterns: Option<PathBuf>,
        #[command(flatten)]
        format: Format,
    },
    /// Scan all that the remote holds, then make it public
    Public(Yes),
    /// Make the remote private, so that pushes to it need no scan
    Private(Yes),
    /// Refuse every push
    Local(Yes),
    /// Let findings be published, in any commit from now on
    Allow {
        /// The id of a finding or an unread file, or a ticket whose unlanded branch may be pushed
        #[arg(required = true, value_name = "FINDING")]
        findings: Vec<String>,
        /// Take that back
        #[arg(long)]
        revoke: bool,
    },
}

fn repository(typed: &str) -> Result<RepoName, &'static str> {
    if typed.contains('/') {
        typed.parse()
    } else {
        Err("give OWNER/NAME, or one of check, public, private, local and allow")
    }
}

pub fn run(args: Args, reporter: &dyn Reporter) -> Result<()> {
    let repo = Repo::discover()?;
    let publisher = &Publisher::new(&repo, reporter);
    let asker = |Yes { yes }, words: &[&str]| Asker {
        yes,
        command: ["publish"].iter().chain(words).map(|word| word.to_string()).collect(),
    };
    match (args.action, args.repository.zip(args.visibility)) {
        (Some(Action::Check { all_refs, patterns, format }), _) => {
            check(publisher, &Scope { all_refs, patterns }, &format)
        }
        (Some(Action::Public(yes)), _) => publisher.make_public(&asker(yes, &["public"])),
        (Some(Action::Private(yes)), _) => publisher.make_private(&asker(yes, &["private"])),
        (Some(Action::Local(_)), _) => publisher.make_local(),
        (Some(Action::Allow { findings, revoke }), _) => {
            for allowed in publisher.set_allowed(&findings, !revoke)? {
                ui::say(format!(
                    "{} {}  {}",
                    if revoke { "No longer allowed:" } else { "Allowed" },
                    allowed.id,
                    allowed.summary
                ));
            }
            Ok(())
        }
        (None, Some((name, audience))) => {
            publisher.create(&name, audience, &asker(args.yes, &[&name.to_string(), &audience.to_string()]))
        }
        (None, None) if args.format.json => ui::answer_json(&publisher.overview()?),
        (None, None) => {
            let overview = publisher.overview()?;
            ui::answer(ui::publish::overview(&overview))?;
            ui::publish::advise(&overview);
            Ok(())
        }
    }
}

fn check(publisher: &Publisher, scope: &Scope, format: &Format) -> Result<()> {
    let check = publisher.check(scope)?;
    if format.json { ui::answer_json(&check) } else { ui::answer(ui::publish::check(&check)) }?;
    check.objection().map_or(Ok(()), |objection| Err(objection.into()))
}
