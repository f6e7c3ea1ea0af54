//! Searching one version of a file by what a pack's delta says is new in it.
//!
//! Most of a history is the same text again and again. gix applies deltas too, but does not say what they copied.

use anyhow::{Context, Result, ensure};

use crate::publish::containers::{SHORTEST_RUN, may_hold_run};
use crate::publish::search::{AHEAD, BEHIND, Candidate, Searcher};

/// How far into a copied stretch base64 can be changed by what lies outside it.
const BASE64_REACH: usize = 2 * SHORTEST_RUN;

/// A blob, and the places in it where a rule may match.
pub struct Version {
    pub text: Vec<u8>,
    pub candidates: Vec<Candidate>,
    /// False for most files, which then need no search for base64.
    pub may_hold_base64: bool,
}

struct Copied {
    from: usize,
    to: usize,
    length: usize,
}

impl Version {
    pub fn whole(text: Vec<u8>, searcher: &mut Searcher) -> Result<Self> {
        let mut candidates = Vec::new();
        searcher.add_candidates(&text, 0..text.len(), &mut candidates)?;
        Ok(Self { may_hold_base64: may_hold_run(&text), text, candidates })
    }

    /// Well inside a copied stretch the candidates are the base's, so only the rest is searched.
    pub fn after(&self, delta: &[u8], searcher: &mut Searcher) -> Result<Self> {
        let (text, copies) = apply(&self.text, delta)?;
        let may_hold_base64 = self.may_hold_base64 || adds_base64(&text, &copies);
        let mut candidates = Vec::new();
        let mut done = 0;
        for Copied { from, to, length } in copies.into_iter().filter(|copy| copy.length > BEHIND + AHEAD) {
            searcher.add_candidates(&text, done..to + BEHIND, &mut candidates)?;
            let position = |at| self.candidates.partition_point(|candidate| candidate.at < at);
            let inherited = &self.candidates[position(from + BEHIND)..position(from + length - AHEAD)];
            candidates.extend(inherited.iter().map(|old| Candidate { at: old.at - from + to, ..*old }));
            done = to + length - AHEAD;
        }
        searcher.add_candidates(&text, done..text.len(), &mut candidates)?;
        Ok(Self { text, candidates, may_hold_base64 })
    }
}

/// Whether there may be base64 in the new parts of `text`, or where its copied stretches meet.
fn adds_base64(text: &[u8], copies: &[Copied]) -> bool {
    let mut done = 0;
    for copy in copies.iter().filter(|copy| copy.length > 2 * BASE64_REACH) {
        if may_hold_run(&text[done..copy.to + BASE64_REACH]) {
            return true;
        }
        done = copy.to + copy.length - BASE64_REACH;
    }
    may_hold_run(&text[done..])
}

pub fn size_of_result(mut delta: &[u8]) -> Result<usize> {
    size(&mut delta)?;
    size(&mut delta)
}

fn byte(delta: &mut &[u8]) -> Result<usize> {
    Ok(usize::from(*delta.split_off_first().context("a delta ends early")?))
}

fn size(delta: &mut &[u8]) -> Result<usize> {
    let mut size = 0;
    for shift in (0..usize::BITS).step_by(7) {
        let byte = byte(delta)?;
        size |= (byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    Ok(size)
}

/// A little-endian number of which only the bytes that `present` marks are stored.
fn sparse_number(delta: &mut &[u8], present: usize) -> Result<usize> {
    (0..4).filter(|place| present >> place & 1 == 1).map(|place| Ok(byte(delta)? << (8 * place))).sum()
}

/// The format is that of gitformat-pack(5).
fn apply(base: &[u8], mut delta: &[u8]) -> Result<(Vec<u8>, Vec<Copied>)> {
    ensure!(size(&mut delta)? == base.len(), "a delta is for another base");
    let promised = size(&mut delta)?;
    let (mut text, mut copies) = (Vec::with_capacity(promised), Vec::new());
    while !delta.is_empty() && text.len() <= promised {
        let command = byte(&mut delta)?;
        if command < 0x80 {
            text.extend_from_slice(
                delta.split_off(..command).filter(|_| command > 0).context("a delta is malformed")?,
            );
            continue;
        }
        let from = sparse_number(&mut delta, command & 0xf)?;
        let length = Some(sparse_number(&mut delta, command >> 4 & 0x7)?)
            .filter(|length| *length > 0)
            .unwrap_or(0x10000);
        copies.push(Copied { from, to: text.len(), length });
        text.extend_from_slice(base.get(from..from + length).context("a delta reaches beyond its base")?);
    }
    ensure!(text.len() == promised, "a delta gives another size than it says");
    Ok((text, copies))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::publish::rules::tests::{engine, samples};

    /// Cuts and joins at every kind of place, through secrets too.
    #[test]
    fn a_version_has_the_same_candidates_by_delta_as_by_itself() {
        let engine = engine();
        let (mut searcher, mut random) = (engine.searcher(), fastrand::Rng::with_seed(7));
        let text: String = samples().iter().map(|(_, sample)| format!("{sample}\n")).collect();
        let base = Version::whole(text.into_bytes(), &mut searcher).unwrap();
        assert!(base.candidates.len() >= samples().len());
        for _ in 0..300 {
            let (mut commands, mut expected) = (Vec::new(), Vec::new());
            for _ in 0..8 {
                let from = random.usize(..base.text.len());
                let piece = &base.text[from..base.text.len().min(from + random.usize(1..250))];
                if piece.len() < 0x80 && random.bool() {
                    commands.extend([piece.len() as u8].iter().chain(piece));
                } else {
                    commands.extend([0x93, from as u8, (from >> 8) as u8, piece.len() as u8]);
                }
                expected.extend(piece);
            }
            let sizes = [base.text.len(), expected.len()].map(|size| [size as u8 | 0x80, (size >> 7) as u8]);
            let derived = base.after(&[sizes.concat(), commands].concat(), &mut searcher).unwrap();
            let whole = Version::whole(expected, &mut searcher).unwrap();
            assert_eq!((derived.text, derived.candidates), (whole.text, whole.candidates));
        }
    }
}
