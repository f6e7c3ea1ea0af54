//! One row for each `flow` command, however often it was resumed. The table is called `shifts`.

use anyhow::Result;
use jiff::Timestamp;

use super::Store;

/// `route`, `plan` and `ending` are JSON.
pub struct RunRow {
    pub number: i64,
    pub route: String,
    pub plan: String,
    pub seen_at: Timestamp,
    pub seconds: f64,
    pub ending: Option<String>,
}

/// Which runs to read.
pub enum Runs<'a> {
    All,
    Numbered(i64),
    LastOfRoute(&'a str),
    /// Those that have not ended, and the last one of each route.
    UnendedOrLast,
}

impl Store {
    /// Newest first.
    pub fn runs(&self, which: Runs) -> Result<Vec<RunRow>> {
        match which {
            Runs::All => self.select_runs("", []),
            Runs::Numbered(number) => self.select_runs("WHERE number = ?", [number]),
            Runs::LastOfRoute(route) => {
                self.select_runs("WHERE number = (SELECT max(number) FROM shifts WHERE route = ?)", [route])
            }
            Runs::UnendedOrLast => self.select_runs(
                "WHERE ending IS NULL OR number IN (SELECT max(number) FROM shifts GROUP BY route)",
                [],
            ),
        }
    }

    fn select_runs(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<RunRow>> {
        let mut query = self.db().prepare(&format!(
            "SELECT number, route, plan, seen_at, seconds, ending FROM shifts {condition} ORDER BY number DESC"
        ))?;
        let rows = query.query_and_then(parameters, |row| {
            Ok(RunRow {
                number: row.get(0)?,
                route: row.get(1)?,
                plan: row.get(2)?,
                seen_at: row.get_ref(3)?.as_str()?.parse()?,
                seconds: row.get(4)?,
                ending: row.get(5)?,
            })
        })?;
        rows.collect()
    }

    /// Returns the new run's number.
    pub fn add_run(&self, route: &str, plan: &str) -> Result<i64> {
        let row = [route, plan, &Timestamp::now().to_string()];
        self.db().execute("INSERT INTO shifts VALUES (NULL, ?1, ?2, ?3, 0, NULL)", row)?;
        Ok(self.db().last_insert_rowid())
    }

    pub fn reopen_run(&self, number: i64, plan: &str) -> Result<()> {
        self.db().execute("UPDATE shifts SET plan = ?, ending = NULL WHERE number = ?", (plan, number))?;
        Ok(())
    }

    /// Notes that the run is alive, and has been running for `seconds`.
    pub fn touch_run(&self, number: i64, seconds: f64) -> Result<()> {
        let row = (Timestamp::now().to_string(), seconds, number);
        self.db().execute("UPDATE shifts SET seen_at = ?, seconds = ? WHERE number = ?", row)?;
        Ok(())
    }

    pub fn end_run(&self, number: i64, ending: &str) -> Result<()> {
        self.db().execute("UPDATE shifts SET ending = ? WHERE number = ?", (ending, number))?;
        Ok(())
    }
}
