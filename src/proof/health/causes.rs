//! Why trunk may be green for the user and not where tickets are verified. Nothing runs in the user's checkout.

use std::path::Path;

use anyhow::Result;

use super::report::{Cause, Health};
use super::{copies, python};
use crate::error::Hint;
use crate::exec::{Host, Reuse, Task, is_manifest};
use crate::proof::result::{CommandResult, limits_for_broken_code};
use crate::proof::session::{Opened, Session};
use crate::proof::verifier::Verifier;
use crate::repo::{Checkout, Key, Oid, Presence};
use crate::text;

pub fn of(verifier: Verifier, trunk: &Oid, health: &Health) -> Result<Vec<Cause>> {
    let host = verifier.host();
    let Some(user_checkout) = verifier.checkout()?.user_checkout() else { return Ok(Vec::new()) };
    let (output, failure) = match health {
        Health::Green(pass) if pass.ran.tests.is_some_and(|counts| counts.skipped > 0) => {
            return copies::needed_to_skip_less(verifier, trunk, user_checkout, pass);
        }
        Health::Green(_) | Health::NoTestsYet(_) => return Ok(Vec::new()),
        Health::TestsAnotherCopy(..) => return Ok(vec![other_copy(host, trunk)?]),
        Health::Red(failure) if !failure.ran.has_finished() => return Ok(vec![time_limit(failure)]),
        Health::Red(failure) => (failure.output.join("\n"), Some(failure)),
        Health::SetupFails(setup) => (setup.output.clone(), None),
    };
    // What the output shows costs nothing; each of the others takes at least one more run.
    let mut causes = Vec::from_iter(sibling(host, trunk, user_checkout, &output)?);
    causes.extend(python::extra_that_installs(host, trunk, &output)?);
    if causes.is_empty() {
        causes = copies::needed_to_pass(verifier, trunk, user_checkout)?;
    }
    if let Some(failure) = failure.filter(|_| causes.is_empty()) {
        causes.extend(ci_variable(verifier, trunk, failure)?);
    }
    if causes.is_empty() {
        causes.extend(missing_program(host, &output).filter(|_| failure.is_some()));
        causes.extend(uncommitted_edits(user_checkout, trunk)?);
    }
    Ok(causes)
}

fn other_copy(host: Host, trunk: &Oid) -> Result<Cause> {
    let what =
        "the project may be installed elsewhere in editable mode, or the tests may use a running server"
            .into();
    let recipe = host.settings.recipe()?;
    let is_python =
        host.repo.files(trunk)?.iter().any(|path| path.extension().is_some_and(|end| end == "py"));
    let cure = if is_python {
        let folder = if host.repo.names_in(trunk, "src")?.is_empty() { "$PWD" } else { "$PWD/src" };
        Key::Verify
            .hint("to test the checkout's own code", &format!("export PYTHONPATH=\"{folder}\"; {recipe}"))
    } else {
        Key::Setup.hint("to install the checkout's own code before the tests", "COMMAND")
    };
    Ok(Cause { what, cure })
}

fn time_limit(failure: &CommandResult) -> Cause {
    Cause {
        what: format!("the recipe {}, which says nothing about the code", failure.ran),
        cure: Key::Timeout.hint("if it only needs longer", "2h"),
    }
}

/// A folder beside the project, which the output or a manifest names and which no checkout of git tf has beside it.
fn sibling(host: Host, trunk: &Oid, user_checkout: &Path, output: &str) -> Result<Option<Cause>> {
    let root = host.repo.worktree_root(host.settings)?;
    let Some(parent) = user_checkout.parent().filter(|parent| *parent != root) else { return Ok(None) };
    let mut mentions = output.to_owned();
    for file in host.repo.files(trunk)?.iter().filter(|file| is_manifest(file) && file.iter().count() == 1) {
        mentions += &host.repo.read_text(trunk, file)?;
    }
    let names_it = |path: &str| {
        let is_name_char = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
        mentions.match_indices(path).any(|(at, _)| !mentions[at + path.len()..].starts_with(is_name_char))
    };
    for entry in std::fs::read_dir(parent)?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let missing = root.join(&name);
        if entry.path() != root
            && !missing.exists()
            && (names_it(&format!("../{name}")) || names_it(&missing.to_string_lossy()))
        {
            return Ok(Some(Cause {
                what: format!(
                    "it needs ../{name}, which lies beside your checkout and not beside those of git tf"
                ),
                cure: Key::WorktreeRoot.hint("to put them beside yours", ".."),
            }));
        }
    }
    Ok(None)
}

fn ci_variable(verifier: Verifier, trunk: &Oid, failure: &CommandResult) -> Result<Option<Cause>> {
    if std::env::var_os("CI").is_some() {
        return Ok(None);
    }
    let recipe = Task::recipe(verifier.host().settings)?.labelled("without CI=true");
    let recipe = Task { command: format!("unset CI; {}", recipe.command), ..recipe };
    let Opened::Ready(mut session) = Session::try_open(verifier, trunk, Reuse::IfUntouched, &[])? else {
        return Ok(None);
    };
    // Without the variable a runner may watch for changes, and never end.
    let limits = limits_for_broken_code(std::slice::from_ref(failure), verifier.host().settings);
    session.limits.time = limits.time.min(copies::TIME_LIMIT);
    Ok(session.run(&recipe)?.passed().then(|| Cause {
        what: "it passes without CI=true, which git tf sets as a CI server does".into(),
        cure: Key::Verify.hint("to run it without", &recipe.command),
    }))
}

fn missing_program(host: Host, output: &str) -> Option<Cause> {
    const SIGNS: [&str; 5] =
        [": not found", "command not found", "No module named", "Cannot find module", "Cannot find package"];
    let line = output.lines().find(|line| SIGNS.iter().any(|sign| line.contains(sign)))?;
    let line = text::shorten(line.trim(), 160);
    Some(match &host.settings.setup {
        None => Cause {
            what: format!(
                "something is not installed in a fresh clone, and no setup command is set ({line})"
            ),
            cure: Key::Setup.hint("to name the command that installs the dependencies", "COMMAND"),
        },
        Some(setup) => Cause {
            what: format!("the setup command does not install all that the recipe needs ({line})"),
            cure: Key::Setup.hint("to install that too", &format!("{setup} && COMMAND")),
        },
    })
}

fn uncommitted_edits(user_checkout: &Path, trunk: &Oid) -> Result<Option<Cause>> {
    let checkout = Checkout::new(user_checkout);
    let mut edits = checkout.edits()?;
    edits.retain(|edit| matches!(edit.presence, Presence::Tracked { .. }));
    if edits.is_empty() || checkout.head()?.as_ref() != Some(trunk) {
        return Ok(None);
    }
    let names: Vec<_> = edits.iter().map(|edit| edit.name()).collect();
    Ok(Some(Cause {
        what: format!(
            "your checkout has edits that trunk lacks, in {}",
            text::shorten(&names.join(", "), 200)
        ),
        cure: Hint::git("if the tests need them", ["commit", "--all"]),
    }))
}
