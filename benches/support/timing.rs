//! Timings that are taken in turns, so that a busy spell of the machine hits every contender alike.

use std::fmt;
use std::time::{Duration, Instant};

pub fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// The CPU time that the whole machine spends during `work`, on Linux. No process is told of a sandbox's share.
pub fn machine_cpu(work: impl FnOnce()) -> Duration {
    let ticks = || -> u64 {
        let totals = std::fs::read_to_string("/proc/stat").unwrap();
        totals.split_whitespace().skip(1).take(3).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    };
    let before = ticks();
    work();
    Duration::from_millis(10 * (ticks() - before))
}

/// One contender's timings, shortest first.
pub struct Samples(Vec<Duration>);

impl Samples {
    fn milliseconds_at(&self, quartile: usize) -> f64 {
        self.0[(self.0.len() - 1) * quartile / 4].as_secs_f64() * 1000.0
    }

    pub fn median(&self) -> f64 {
        self.milliseconds_at(2)
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, median, high] = [1, 2, 3].map(|quartile| self.milliseconds_at(quartile));
        write!(f, "{median:7.1} ms  (quartiles {low:.1} to {high:.1}, {} runs)", self.0.len())
    }
}

/// Runs each contender once a round, after one round that only warms caches.
///
/// A contender times itself, so that it can leave out its preparation and its checks.
pub fn interleave<const N: usize>(
    rounds: usize,
    contenders: [&mut dyn FnMut() -> Duration; N],
) -> [Samples; N] {
    let mut timings = [const { Vec::new() }; N];
    let mut order: [usize; N] = std::array::from_fn(|index| index);
    // Shuffled, so that none always inherits the same neighbour's unfinished disk writes.
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..=rounds {
        random.shuffle(&mut order);
        for index in order {
            let elapsed = contenders[index]();
            if round > 0 {
                timings[index].push(elapsed);
            }
        }
    }
    timings.map(|mut timings| {
        timings.sort();
        Samples(timings)
    })
}

/// Prints the ratio of the medians, and whether it is at most `target`.
pub fn compare(subject: (&str, &Samples), baseline: (&str, &Samples), target: Option<f64>) {
    println!();
    for (name, samples) in [subject, baseline] {
        println!("  {name:48}{samples}");
    }
    let ratio = subject.1.median() / baseline.1.median();
    let verdict = match target {
        Some(target) if ratio <= target => format!("target at most {target}x: met"),
        Some(target) => format!("target at most {target}x: MISSED"),
        None => "no target".into(),
    };
    println!("  ratio {ratio:.2}x, {verdict}");
}
