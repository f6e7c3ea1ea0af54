//! Running the user's deploy command after trunk has moved.

use std::path::Path;

use anyhow::{Result, bail};

use crate::error::{Failure, Hint};
use crate::exec::{self, Installation, Reuse, Task, VerifyCheckout};
use crate::project::TicketView;
use crate::repo::Key;

/// Deploys trunk from a clean checkout, since the user's own may hold unverified edits.
/// `landed` says what moved trunk, such as "drip-7 has landed", and `retry` deploys again.
pub fn deploy(view: &TicketView, landed: &str, retry: Hint) -> Result<()> {
    // A landing on another branch has not changed trunk.
    if view.target().name != view.settings.trunk {
        return Ok(());
    }
    let host = view.host();
    let Some(deploy) = Task::deploy(host.settings) else { return Ok(()) };
    let _lock = host.store.lock_deploy(host.reporter)?;
    let checkout = VerifyCheckout::for_deploy(host)?;
    let trunk = host.settings.trunk_tip(host.repo)?;
    let run = |task: &Task, dir: &Path| exec::run_as_user(host, task, dir);
    let execution = match exec::install(host, &checkout, &trunk, Reuse::IfUntouched, &[], &run)? {
        Installation::SetupFails(setup) => setup,
        Installation::Made | Installation::Reused => run(&deploy, checkout.dir())?,
    };
    exec::tear_down(host, &checkout, &run)?;
    if !execution.ran.passed() {
        bail!(
            Failure::error(format!("{landed}, but {}", execution.summary()))
                .general()
                .details(execution.evidence())
                .with(Key::Deploy.hint("to change it", "COMMAND"))
                .with(retry)
        );
    }
    host.reporter.done("Deployed");
    Ok(())
}
