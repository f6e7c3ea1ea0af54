//! Whether a commit's change survives in another commit, judged by the files alone.
//! A squash or a reworded rebase leaves no trace of the commit itself, and merging it again may conflict either way.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::{Oid, Repo};

impl Repo {
    /// Whether `tip` keeps the change that `commit` made to its first parent, in at least half of the files.
    pub fn keeps_change(&self, tip: &Oid, commit: &Oid) -> Result<bool> {
        let Some(parent) = self.parents(commit)?.into_iter().next() else { return Ok(true) };
        let files = self.changes(&parent, commit)?;
        let mut kept = 0;
        for file in &files {
            if self.file_keeps_change(&file.path, &parent, commit, tip)? {
                kept += 1;
            }
        }
        Ok(2 * kept >= files.len())
    }

    fn file_keeps_change(&self, file: &Path, before: &Oid, after: &Oid, now: &Oid) -> Result<bool> {
        let blob = self.blob(now, file)?;
        if blob == self.blob(after, file)? {
            return Ok(true);
        } else if blob == self.blob(before, file)? {
            return Ok(false);
        }
        let read = |commit| self.read(commit, file).map(Option::unwrap_or_default);
        Ok(keeps_lines(&read(before)?, &read(after)?, &read(now)?))
    }
}

/// Whether `now` keeps at least half of the change from `before` to `after`. An added line is kept if `now` has it,
/// and a removed line if `now` lacks it.
fn keeps_lines(before: &[u8], after: &[u8], now: &[u8]) -> bool {
    let (before, after, now) = (lines(before), lines(after), lines(now));
    let changed: Vec<_> = before.symmetric_difference(&after).collect();
    let kept = changed.iter().filter(|line| now.contains(**line) == after.contains(**line)).count();
    2 * kept >= changed.len()
}

/// The lines of a file without spaces and punctuation, so that a formatter's work does not count as a change.
fn lines(content: &[u8]) -> HashSet<Vec<u8>> {
    let is_wording = |byte: &u8| !byte.is_ascii_whitespace() && !byte.is_ascii_punctuation();
    let wording = |line: &[u8]| line.iter().copied().filter(is_wording).collect::<Vec<_>>();
    content.split(|&byte| byte == b'\n').map(wording).filter(|line| !line.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::keeps_lines;

    #[test]
    fn a_change_survives_edits_around_it_and_not_its_undoing() {
        for (before, after, now, is_kept) in [
            ("a", "a\nb", "a\nb\nc", true),
            ("a", "a\nb", "a\r\n    b\r\n", true),
            ("a", "a\nb('c')", "a\nb(\"c\");", true),
            ("a", "a\nb", "a\nc", false),
            ("a", "a\nb\nc\nd", "a\nb\nc\ne", true),
            ("a", "a\nb\nc\nd", "a\nb", false),
            ("a\nb", "a", "a\nc", true),
            ("a\nb", "a", "a\nb\nc", false),
            ("v1", "v2", "v3", true),
            ("v1", "v2", "v1\nc", false),
        ] {
            let found = keeps_lines(before.as_bytes(), after.as_bytes(), now.as_bytes());
            assert_eq!(found, is_kept, "{before:?} to {after:?}, now {now:?}");
        }
    }
}
