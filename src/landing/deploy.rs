//! Running the user's deploy command after trunk has moved.

use anyhow::{Result, bail};

use crate::error::{Failure, Hint};
use crate::exec::{self, Host, Task, VerifyCheckout};
use crate::repo::Key;

/// Deploys trunk from a clean checkout, since the user's own may hold unverified edits.
/// `landed` says what moved trunk, such as "drip-7 has landed", and `retry` deploys again.
pub fn deploy(host: Host, landed: &str, retry: Hint) -> Result<()> {
    let Some(deploy) = Task::deploy(host.settings) else { return Ok(()) };
    let _lock = host.store.lock_deploy(host.reporter)?;
    let checkout = VerifyCheckout::holding(&host.settings.trunk_tip(host.repo)?, host)?;
    for task in Task::setup(host.settings).iter().chain([&deploy]) {
        let execution = exec::run_as_user(host, task, checkout.dir())?;
        if !execution.ran.passed() {
            bail!(
                Failure::error(format!("{landed}, but {}", execution.summary()))
                    .general()
                    .details(execution.evidence())
                    .with(Key::Deploy.hint("to change it", "COMMAND"))
                    .with(retry)
            );
        }
    }
    host.reporter.done("Deployed");
    Ok(())
}
