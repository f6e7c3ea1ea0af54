//! Landings that still wait for a person, read from the journal.

use anyhow::Result;

use super::Store;
use crate::ticket::TicketId;

impl Store {
    /// The ticket and the commit of each landing that was not followed by Done or an acceptance, oldest first.
    pub fn unaccepted_landings(&self) -> Result<Vec<(TicketId, String)>> {
        // Every push asks this, so the events are matched by how they start, and not parsed.
        let mut query = self.db.prepare_cached(
            r#"SELECT ticket, event ->> 'merge' FROM journal AS landing
               WHERE event GLOB '{"event":"landed"*' AND NOT EXISTS (
                   SELECT 1 FROM journal WHERE ticket = landing.ticket AND position > landing.position
                   AND (event GLOB '{"event":"accepted"*' OR event GLOB '{"event":"closed","state":"done"*'))
               ORDER BY position"#,
        )?;
        let rows = query.query_map([], |row| Ok((TicketId::new(row.get::<_, String>(0)?), row.get(1)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
