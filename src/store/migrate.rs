//! The schema version, kept in SQLite's `user_version`.

use anyhow::{Result, bail};
use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::error::Failure;

/// Step N takes version N to N + 1. A released step never changes. The JSON in the tables is part
/// of the format: a new kind of event needs a new step, even an empty one.
const STEPS: [&str; 2] = [include_str!("schema-1.sql"), include_str!("schema-2.sql")];

pub fn to_latest(db: &Connection) -> Result<()> {
    to_version(db, STEPS.len())
}

pub fn to_version(db: &Connection, wanted: usize) -> Result<()> {
    if version(db)? >= wanted {
        return Ok(());
    }
    let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
    // Another process may have migrated while this one waited.
    for (step, reached) in STEPS.iter().zip(1_u32..).take(wanted).skip(version(db)?) {
        db.execute_batch(step)?;
        db.pragma_update(None, "user_version", reached)?;
    }
    Ok(transaction.commit()?)
}

/// 0 for a database with no tables. Fails for one that a newer release wrote.
pub fn version(db: &Connection) -> Result<usize> {
    let version = db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    if version > STEPS.len() {
        let known = STEPS.len();
        bail!(
            Failure::error(format!(
                "a newer git tf wrote it (format {version}; this one reads up to {known}), so it was left untouched"
            ))
            .hint("to get the newer release", ["upgrade"])
        );
    }
    Ok(version)
}
