//! Keeping new tickets from getting an id that another clone has used.

use anyhow::Result;

use super::open::Project;
use crate::ledger::Trailers;
use crate::repo::{Key, Oid};
use crate::ticket::{Draft, TicketId, spec};
use crate::tracker::{Backend, Builtin};

/// A key among the store's metadata: the id prefix, and the tips whose history has been read for it.
const HISTORY_READ: &str = "ids_read_up_to";
const MOST_COMMITS_READ: usize = 10_000;

impl Project<'_> {
    /// Makes a ticket under an id that no branch, no commit of trunk and no spec on trunk has.
    pub fn create_ticket(&self, draft: Draft) -> Result<TicketId> {
        // Beads has one list of ids for all clones.
        if Backend::of(&self.store)? == Backend::Builtin {
            self.store.atomically(|| {
                let numbers = self.numbers_in_use()?;
                Builtin(self.store.clone()).reserve_numbers(numbers.iter().map(String::as_str))
            })?;
        }
        self.tracker.create(draft)
    }

    /// Those in the names of branches, and those that trunk has gained here or on a remote since the last call.
    fn numbers_in_use(&self) -> Result<Vec<String>> {
        let (repo, prefix) = (&self.repo, self.tracker.id_prefix()?);
        // Any of these may start with an id.
        let mut names = Vec::new();
        for (branch, _) in repo.all_branches()? {
            names.extend(branch.split_once("/tf/").map(|(_, name)| name.to_owned()));
        }
        let trunk = repo.setting(Key::Trunk).unwrap_or_default();
        let mut tips = Vec::from_iter(repo.tip(&trunk)?);
        if !tips.is_empty() {
            tips.extend(repo.remote_tips_of(&trunk)?);
        }
        let read = self.store.meta(HISTORY_READ)?.unwrap_or_default();
        let read = read.strip_prefix(&format!("{prefix} ")).unwrap_or_default();
        let mut read: Vec<Oid> = read.split_whitespace().map(str::parse).collect::<Result<_>>()?;
        let has_news = tips.iter().any(|tip| !read.contains(tip));
        let folder = repo.setting(Key::SpecDir).unwrap_or(spec::FOLDER.into());
        for tip in &tips {
            if read.contains(tip) {
                continue;
            }
            names.extend(repo.names_in(tip, folder.trim_start_matches("./").trim_end_matches('/'))?);
            for commit in repo.headlines(tip, &read, MOST_COMMITS_READ)? {
                names.extend(Trailers::read(&repo.message_of(&commit.oid)?).ticket);
            }
            read.push(tip.clone());
        }
        if has_news {
            let tips: Vec<_> = tips.iter().map(Oid::as_str).collect();
            self.store.set_meta(HISTORY_READ, &format!("{prefix} {}", tips.join(" ")))?;
        }
        let start = format!("{}-", prefix.to_lowercase());
        let number = |name: &String| {
            let rest = name.to_lowercase().strip_prefix(&start)?.to_owned();
            rest.split(['-', '.']).next().map(str::to_owned)
        };
        Ok(names.iter().filter_map(number).collect())
    }
}
