//! What commits say of themselves. Reading that starts no process.

use anyhow::Result;

use super::{Oid, Repo};

/// A commit's subject and author. A rebase keeps both.
#[derive(Clone, Debug)]
pub struct Headline {
    pub oid: Oid,
    pub subject: String,
    pub author_email: String,
    /// In seconds since 1970.
    pub authored_at: i64,
    pub is_merge: bool,
}

impl Headline {
    pub fn may_be_copy_of(&self, original: &Self) -> bool {
        (&self.subject, &self.author_email, self.authored_at)
            == (&original.subject, &original.author_email, original.authored_at)
    }
}

impl Repo {
    pub fn headline(&self, commit: &Oid) -> Result<Headline> {
        let object = self.objects.find_commit(commit.binary()?)?;
        let author = object.author()?;
        Ok(Headline {
            oid: commit.clone(),
            subject: object.message()?.summary().to_string(),
            author_email: author.email.to_string(),
            authored_at: author.seconds(),
            is_merge: object.parent_ids().count() > 1,
        })
    }

    /// Those of up to `most` commits that `tip` reaches and `hidden` do not, the nearest first.
    pub fn headlines(&self, tip: &Oid, hidden: &[Oid], most: usize) -> Result<Vec<Headline>> {
        let mut ends = Vec::new();
        for commit in hidden {
            if self.has(commit)? {
                ends.push(commit.binary()?);
            }
        }
        let walk = self.objects.rev_walk([tip.binary()?]).with_hidden(ends).all()?;
        walk.take(most).map(|info| self.headline(&info?.id().into())).collect()
    }

    pub fn message_of(&self, commit: &Oid) -> Result<String> {
        Ok(self.objects.find_commit(commit.binary()?)?.message_raw()?.to_string())
    }
}
