//! Seeded mutations of a sample, for fuzzing parsers. `TEST_SEEDS` multiplies their number.

const ODDITIES: [&str; 22] = [
    "",
    "\n",
    "\r\n",
    "\r",
    "\t",
    " ",
    "é",
    "雨",
    "\u{feff}",
    "\0",
    "|",
    "\\",
    "\"",
    "'",
    "`",
    "(",
    ")",
    "[",
    "{",
    "#",
    "<!--",
    "99999999999999999999",
];

pub fn mangled(sample: &str, count: u64) -> impl Iterator<Item = String> {
    let pieces: Vec<_> = sample.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
    let times = std::env::var("TEST_SEEDS").ok().and_then(|seeds| seeds.parse().ok()).unwrap_or(1_u64);
    (0..count * times).map(move |seed| {
        let (mut random, mut mangled) = (fastrand::Rng::with_seed(seed), pieces.clone());
        for _ in 0..random.usize(1..6) {
            let piece = if random.bool() {
                pieces[random.usize(..pieces.len())]
            } else {
                ODDITIES[random.usize(..ODDITIES.len())]
            };
            let at = random.usize(..mangled.len());
            if random.bool() { mangled[at] = piece } else { mangled.insert(at, piece) }
        }
        mangled.concat()
    })
}
