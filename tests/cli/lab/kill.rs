//! `kill -9` at a chosen point of a run.
//!
//! A test that only watches and then kills can be outrun, and then tests nothing. Here a trigger in the store
//! stalls the run at its next journal entry, so it is still running when the signal comes.

use std::time::{Duration, Instant};

use rusqlite::Connection;
use rustix::process::Signal;

use super::{Lab, finish, signal_group, wait_until};

impl Lab {
    /// Kills `script` after its first journal entry of the kind `event`, and before the entry after that.
    #[track_caller]
    pub fn kill_after_event(&self, script: &str, event: &str) {
        let store = self.store();
        let start = journal_length(&store);
        let reached = format!(
            "EXISTS (SELECT 1 FROM journal WHERE position > {start} AND event ->> 'event' = '{event}')"
        );
        self.kill_while_stalled(script, &store, &reached, || wait_until(event, || holds(&store, &reached)));
    }

    /// Kills `script` a random moment after a random number of journal entries, which is `most_entries` at most.
    /// The run must have more entries than that to write.
    #[track_caller]
    pub fn kill_at_random(&self, script: &str, most_entries: u32, random: &mut fastrand::Rng) {
        let store = self.store();
        let last = journal_length(&store) + random.u32(0..=most_entries);
        let reached = format!("(SELECT count(*) FROM journal) >= {last}");
        self.kill_while_stalled(script, &store, &reached, || {
            // The stall may come inside a transaction, whose entries never show. Any moment will do for the kill.
            let start = Instant::now();
            while !holds(&store, &reached) && start.elapsed() < Duration::from_secs(10) {
                std::thread::sleep(Duration::from_millis(2));
            }
            std::thread::sleep(Duration::from_millis(random.u64(0..60)));
        });
    }

    /// Starts `script`, which can write no journal entry once the SQL `condition` holds, and kills it after `wait`.
    #[track_caller]
    fn kill_while_stalled(&self, script: &str, store: &Connection, condition: &str, wait: impl FnOnce()) {
        let endless = "WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n FROM endless) SELECT count(*) FROM endless";
        let trigger = format!(
            "CREATE TRIGGER stall BEFORE INSERT ON journal WHEN {condition} BEGIN SELECT ({endless}); END"
        );
        store.execute_batch(&trigger).unwrap();
        let run = self.spawn(script);
        wait();
        signal_group(&run, Signal::KILL);
        let ran = finish(run);
        assert_eq!(ran.code, 137, "it ended before the kill, at {condition}:\n{}{}", ran.stderr, ran.stdout);
        store.execute_batch("DROP TRIGGER stall").unwrap();
    }

    fn store(&self) -> Connection {
        let store = Connection::open(self.repo.join(".git/tf/tf.sqlite")).unwrap();
        store.busy_timeout(Duration::from_secs(60)).unwrap();
        store
    }
}

fn journal_length(store: &Connection) -> u32 {
    store.query_row("SELECT count(*) FROM journal", [], |row| row.get(0)).unwrap()
}

fn holds(store: &Connection, condition: &str) -> bool {
    store.query_row(&format!("SELECT {condition}"), [], |row| row.get(0)).unwrap()
}
