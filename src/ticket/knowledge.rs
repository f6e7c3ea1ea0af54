//! What a project has learned, and which of it bears on a ticket.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::Serialize;
use strum::{Display, EnumString};

use super::TicketId;
use crate::text;

const LONGEST_KEY_SLUG: usize = 32;
const AGENT_OF: &str = " (recorded by the agent of ";
/// Words are compared by their first letters, so that "watering" finds "waters".
const STEM: usize = 5;
const COMMON_WORDS: &str = "about after all also and any are been before but can does each for from had has have \
    into its may must new not one only our should than that the their them then there these they this too use \
    was were what when where which while will with would you your";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum KnowledgeType {
    Decision,
    Learned,
    Pattern,
    Investigation,
    Deviation,
    Fact,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Knowledge {
    pub key: String,
    /// None for an entry that was made with `bd remember` and names no type.
    #[serde(rename = "type")]
    pub kind: Option<KnowledgeType>,
    pub text: String,
    /// The ticket whose agent recorded it.
    pub agent_of: Option<TicketId>,
}

impl Knowledge {
    /// The key comes from the content, so recording the same again adds nothing.
    pub fn new(kind: KnowledgeType, text: &str, agent_of: Option<TicketId>) -> Self {
        // FNV-1a, because a key must be the same on every machine and in every release.
        let hash = format!("{kind}{text}")
            .bytes()
            .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        let key = format!("{}-{hash:08x}", text::slug(text, LONGEST_KEY_SLUG));
        Self { key: key.trim_start_matches('-').into(), kind: Some(kind), text: text.into(), agent_of }
    }

    /// The reverse of `Display`, which is the form that trackers store.
    pub fn parse(key: String, value: &str) -> Self {
        let typed =
            value.split_once(':').and_then(|(kind, text)| Some((kind.trim().parse().ok()?, text.trim())));
        let (kind, text) = typed.map_or((None, value), |(kind, text)| (Some(kind), text));
        let signed = text
            .rsplit_once(AGENT_OF)
            .and_then(|(text, id)| Some((text, TicketId::checked(id.strip_suffix(')')?).ok()?)));
        let (text, agent_of) = signed.map_or((text, None), |(text, id)| (text, Some(id)));
        Self { key, kind, text: text.into(), agent_of }
    }

    /// The entries that share words with `subject` or come from a `related` ticket, best first, and
    /// then the others. A word that few entries have counts for more.
    pub fn by_relevance<'a>(
        all: &'a [Self],
        subject: &str,
        related: &[TicketId],
    ) -> (Vec<&'a Self>, Vec<&'a Self>) {
        let wanted = stems(subject);
        let shared: Vec<_> = all.iter().map(|entry| &stems(&entry.text) & &wanted).collect();
        let mut entries_with = HashMap::<_, usize>::new();
        for stem in shared.iter().flatten() {
            *entries_with.entry(stem).or_default() += 1;
        }
        // In whole numbers, so that the order does not depend on the order of adding.
        let weight = |entries: usize| (100.0 * (1.0 + all.len() as f64 / entries as f64).ln()) as usize;
        let score = |(entry, stems): (&'a Self, &HashSet<String>)| {
            let is_related = entry.agent_of.as_ref().is_some_and(|id| related.contains(id));
            let words: usize = stems.iter().map(|stem| weight(entries_with[stem])).sum();
            (words + if is_related { 2 * weight(1) } else { 0 }, entry)
        };
        let mut scored: Vec<_> = all.iter().zip(&shared).map(score).collect();
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        let relevant = scored.partition_point(|(score, _)| *score > 0);
        let mut ranked: Vec<_> = scored.into_iter().map(|(_, entry)| entry).collect();
        let others = ranked.split_off(relevant);
        (ranked, others)
    }
}

impl fmt::Display for Knowledge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(kind) = self.kind {
            write!(f, "{kind}: ")?;
        }
        f.write_str(&self.text)?;
        if let Some(id) = &self.agent_of {
            write!(f, "{AGENT_OF}{id})")?;
        }
        Ok(())
    }
}

fn stems(text: &str) -> HashSet<String> {
    let is_telling = |word: &&str| word.len() > 2 && !COMMON_WORDS.split(' ').any(|common| common == *word);
    let text = text.to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(is_telling);
    words.map(|word| word.strip_suffix('s').unwrap_or(word).chars().take(STEM).collect()).collect()
}
