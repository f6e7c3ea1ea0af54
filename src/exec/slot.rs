//! A number and ten ports for each checkout, so that commands in different checkouts need share no
//! database and no port.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::store::Store;

const FILE: &str = "slots.json";
const PORTS_A_SLOT: u16 = 10;
/// The ports from here on lie above the usual ones of dev servers, and below those that Linux hands out itself.
const FIRST_PORT: u16 = 20_000;
const BLOCKS: u16 = 1_200;

/// It stays the same from setup to teardown, since setup may have written it into a file.
#[derive(Clone, Serialize, Deserialize)]
struct Slot {
    checkout: PathBuf,
    number: u32,
    port: u16,
}

/// Sets `GIT_TF_SLOT` and `GIT_TF_PORT` for a command that runs in `checkout`. Returns its ports.
pub fn assign(store: &Store, checkout: &Path, command: &mut Command) -> Result<Range<u16>> {
    let slot = with_slots(store, |slots| {
        if let Some(own) = slots.iter().find(|slot| slot.checkout == checkout) {
            return Ok(own.clone());
        }
        slots.retain(|slot| slot.checkout.exists());
        let number = (1..).find(|number| slots.iter().all(|slot| slot.number != *number)).unwrap_or_default();
        let slot = Slot { checkout: checkout.into(), number, port: free_ports(checkout, slots)? };
        slots.push(slot.clone());
        Ok(slot)
    })?;
    command.env("GIT_TF_SLOT", slot.number.to_string()).env("GIT_TF_PORT", slot.port.to_string());
    Ok(slot.port..slot.port + PORTS_A_SLOT)
}

/// Lets the next command in `checkout` get ports that are free by then.
pub fn release(store: &Store, checkout: &Path) -> Result<()> {
    with_slots(store, |slots| {
        slots.retain(|slot| slot.checkout != checkout);
        Ok(())
    })
}

fn with_slots<T>(store: &Store, change: impl FnOnce(&mut Vec<Slot>) -> Result<T>) -> Result<T> {
    let path = store.dir().join(FILE);
    let lock = File::options().append(true).create(true).open(&path)?;
    lock.lock()?;
    let saved = fs::read(&path)?;
    // A file that a kill has cut short only costs each checkout its old number.
    let mut slots = serde_json::from_slice(&saved).unwrap_or_default();
    let value = change(&mut slots);
    let now = serde_json::to_vec(&slots)?;
    if now != saved {
        fs::write(&path, now)?;
    }
    lock.unlock()?;
    value
}

/// The first of ten free ports. The search starts at a place of the checkout's own, as other projects search too.
fn free_ports(checkout: &Path, taken: &[Slot]) -> Result<u16> {
    let mut hasher = DefaultHasher::new();
    checkout.hash(&mut hasher);
    let start = (hasher.finish() % u64::from(BLOCKS)) as u16;
    let is_free = |first: &u16| {
        taken.iter().all(|slot| slot.port != *first)
            && (*first..first + PORTS_A_SLOT).all(|port| !is_in_use(port))
    };
    let mut blocks = (0..BLOCKS).map(|offset| FIRST_PORT + (start + offset) % BLOCKS * PORTS_A_SLOT);
    blocks.find(is_free).context("no ten ports in a row are free for GIT_TF_PORT")
}

pub fn is_in_use(port: u16) -> bool {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .is_err_and(|error| error.kind() == std::io::ErrorKind::AddrInUse)
}
