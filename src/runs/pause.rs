//! Holding back agent calls while a provider turns them away, and handing them to the fallback agent. Pure.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

/// The provider's clock may be behind this one.
const AFTER_RESET: SignedDuration = SignedDuration::from_secs(2);
/// After so many pauses in an outage, about two minutes, the fallback takes over.
const PAUSES_BEFORE_FALLBACK: u32 = 6;
/// How long the fallback works before the first agent is tried again, if no time of reset is known.
const FALLBACKS_TURN: SignedDuration = SignedDuration::from_mins(30);

/// Why a provider turned a call away.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    UsageLimit { resets_at: Option<Timestamp> },
    Outage,
}

impl Refusal {
    /// The pause after so many in a row, which doubles up to a longest. None after about six hours of them.
    fn pause(self, earlier: u32) -> Option<SignedDuration> {
        let (first, longest, most) = match self {
            Self::UsageLimit { .. } => (30, 30 * 60, 16),
            Self::Outage => (2, 5 * 60, 80),
        };
        (earlier < most).then(|| SignedDuration::from_secs((first << earlier.min(16)).min(longest)))
    }

    fn reset_after(self, now: Timestamp) -> Option<Timestamp> {
        let Self::UsageLimit { resets_at: Some(reset) } = self else { return None };
        reset.checked_add(AFTER_RESET).ok().filter(|_| reset > now)
    }
}

/// What a run does about a refusal.
#[derive(Debug, PartialEq)]
pub enum Remedy {
    Wait,
    FallBack,
    None,
}

#[derive(Default)]
pub struct Pauses {
    current: Option<(Refusal, Timestamp)>,
    in_a_row: u32,
    /// By an agent's name, until when the fallback plays its part.
    replaced: HashMap<String, Timestamp>,
}

impl Pauses {
    /// `replaceable` names the agent that was refused, if a fallback could take over from it. `end` is the run's.
    pub fn meet(
        &mut self,
        refusal: Refusal,
        replaceable: Option<&str>,
        now: Timestamp,
        end: Option<Timestamp>,
    ) -> Remedy {
        let waiting = self.current(now).map(|(_, until)| until);
        let after_pause = refusal.pause(self.in_a_row).and_then(|pause| now.checked_add(pause).ok());
        let until = waiting.max(refusal.reset_after(now)).or(after_pause).filter(|_| after_pause.is_some());
        // An agent that the fallback stands in for may be back sooner than the fallback.
        let first_back = self.replaced.values().copied().filter(|back| *back > now).min();
        let until = until.map(|until| first_back.map_or(until, |back| back.min(until)));
        let until = until.filter(|until| end.is_none_or(|end| *until < end));

        let is_brief =
            refusal == Refusal::Outage && self.in_a_row < PAUSES_BEFORE_FALLBACK && until.is_some();
        if let Some(name) = replaceable.filter(|_| !is_brief) {
            let back = refusal.reset_after(now).or(now.checked_add(FALLBACKS_TURN).ok());
            self.replaced.insert(name.into(), back.unwrap_or(Timestamp::MAX));
            self.in_a_row = 0;
            return Remedy::FallBack;
        }
        self.in_a_row += u32::from(waiting.is_none());
        self.current = until.map(|until| (refusal, until));
        if until.is_some() { Remedy::Wait } else { Remedy::None }
    }

    /// A call was served.
    pub fn reset(&mut self) {
        self.in_a_row = 0;
    }

    pub fn current(&self, now: Timestamp) -> Option<(Refusal, Timestamp)> {
        self.current.filter(|(_, until)| *until > now)
    }

    /// What was waited out, once after each pause.
    pub fn take_ended(&mut self, now: Timestamp) -> Option<Refusal> {
        self.current.take_if(|(_, until)| *until <= now).map(|(refusal, _)| refusal)
    }

    pub fn is_replaced(&self, name: &str, now: Timestamp) -> bool {
        self.replaced.get(name).is_some_and(|back| *back > now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// The seconds at which an outage is met, and what ends the waiting.
    fn outage(replaceable: Option<&str>, end: Option<i64>) -> (Vec<i64>, Remedy) {
        let (mut pauses, mut now, mut times) = (Pauses::default(), at(0), Vec::new());
        loop {
            times.push(now.as_second());
            match pauses.meet(Refusal::Outage, replaceable, now, end.map(at)) {
                Remedy::Wait => now = pauses.current(now).unwrap().1,
                other => return (times, other),
            }
        }
    }

    #[test]
    fn an_outage_is_waited_out_with_growing_pauses_until_time_is_up_or_a_fallback_takes_over() {
        assert_eq!(outage(None, Some(20)), (vec![0, 2, 6, 14], Remedy::None));
        assert_eq!(outage(Some("claude"), Some(20)), (vec![0, 2, 6, 14], Remedy::FallBack));
        assert_eq!(outage(Some("claude"), None), (vec![0, 2, 6, 14, 30, 62, 126], Remedy::FallBack));
        assert_eq!(outage(None, None).0.last().unwrap() / 3600, 6);
    }

    #[test]
    fn the_first_agent_is_back_at_its_reset_even_if_the_fallback_is_not() {
        let limit = |second| Refusal::UsageLimit { resets_at: Some(at(second)) };
        let mut pauses = Pauses::default();
        assert_eq!(pauses.meet(limit(100), Some("claude"), at(0), None), Remedy::FallBack);
        assert_eq!(pauses.meet(limit(9_000), None, at(10), None), Remedy::Wait);
        assert_eq!(pauses.current(at(10)).unwrap().1, at(102));
        assert!(pauses.is_replaced("claude", at(101)) && !pauses.is_replaced("claude", at(102)));
    }
}
