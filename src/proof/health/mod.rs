//! Whether trunk is green where tickets are verified, and if it is not, why.

mod causes;
mod copies;
mod other_copy;
mod python;
mod report;

use std::path::PathBuf;

use anyhow::Result;

use super::cache::Purpose;
use super::flakes::{self, Settled};
use super::layout::{Kind, Layout};
use super::result::CommandResult;
use super::session::{Opened, Session};
use super::verifier::Verifier;
use crate::exec::{self, Blocked, Reuse, Task};
use crate::repo::Oid;
pub use report::{Cause, Health, TrunkReport};

/// Runs setup and the recipe on `trunk`, as a ticket's verification would. No earlier result is used.
pub fn check_trunk(verifier: Verifier, trunk: &Oid) -> Result<TrunkReport> {
    let mut health = health_of(verifier, trunk)?;
    let blocked = match &mut health {
        Health::Red(recipe) => std::mem::take(&mut recipe.blocked),
        Health::SetupFails(setup) => std::mem::take(&mut setup.blocked),
        _ => Vec::new(),
    };
    let mut causes: Vec<_> =
        blocked.iter().map(|what| Cause { what: what.to_string(), cure: what.cure() }).collect();
    // That some connection failed is only a guess at the cause.
    if blocked.iter().all(|what| *what == Blocked::SomePort) {
        causes.extend(causes::of(verifier, trunk, &health)?);
    }
    Ok(TrunkReport { commit: trunk.clone(), health, causes })
}

fn health_of(verifier: Verifier, trunk: &Oid) -> Result<Health> {
    let host = verifier.host();
    let mut opened = Session::try_open(verifier, trunk, Reuse::IfUntouched, &[])?;
    if let Opened::SetupFails(_) = opened {
        host.reporter.done("The setup command failed; trying it again");
        opened = Session::try_open(verifier, trunk, Reuse::Nothing, &[])?;
    }
    let mut session = match opened {
        Opened::Ready(session) => session,
        Opened::SetupFails(setup) => return Ok(Health::SetupFails(setup)),
    };
    let recipe = Task::recipe(host.settings)?.labelled("on trunk");
    let files = host.repo.files(trunk)?;
    let (first, reads) = exec::reads_during(verifier.checkout()?.dir(), &files, || session.run(&recipe));
    let first = first?;
    let layout = Layout::of(host.settings)?;
    if !first.passed() && !has_tests(verifier, trunk, &layout, &files, &first)? {
        return Ok(Health::NoTestsYet(first));
    }
    let Settled { result, flaked } = flakes::settle(&mut session, &recipe, Some(first))?;
    if let Some(failure) = &flaked {
        flakes::record_on_trunk(verifier, failure, trunk)?;
    }
    if !result.passed() {
        return Ok(Health::Red(result));
    }
    if flaked.is_none() {
        let untested =
            other_copy::untested_imports(verifier, trunk, &layout, &files, reads.as_ref(), &result)?;
        if !untested.is_empty() {
            return Ok(Health::TestsAnotherCopy(result, untested));
        }
    }
    verifier.cache(&host.repo.tree_of(trunk)?, Purpose::Sweep).remember(&result)?;
    Ok(Health::Green(result))
}

fn has_tests(
    verifier: Verifier,
    trunk: &Oid,
    layout: &Layout,
    files: &[PathBuf],
    failure: &CommandResult,
) -> Result<bool> {
    if !failure.failures.is_empty() || !failure.blocked.is_empty() {
        return Ok(true);
    }
    let is_placeholder =
        |path: &PathBuf| [".gitkeep", ".keep", "__init__.py"].iter().any(|name| path.ends_with(name));
    if files.iter().any(|path| layout.kind(path) == Kind::Test && !is_placeholder(path)) {
        return Ok(true);
    }
    let inline_tests = verifier.host().repo.git(["grep", "-l", "-F", "test]", trunk.as_str(), "--", "*.rs"]);
    Ok(inline_tests.optional()?.is_some())
}
