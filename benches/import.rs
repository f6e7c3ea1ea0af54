//! Whether `git tf import` takes time in proportion to the number of tickets.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod support;

use std::fs;

use support::backlog;
use support::scratch::Scratch;
use support::timing::{compare, interleave, time};

const SIZES: [usize; 2] = [5_000, 50_000];
const ROUNDS: usize = 5;
/// Ten times the tickets, with half as much again for caches and indexes. Quadratic would be 100.
const TARGET: f64 = 15.0;

fn main() {
    let scratch = Scratch::with_files(1);
    for size in SIZES {
        let (records, folder) = (backlog::records(size), scratch.root.join(size.to_string()));
        fs::create_dir_all(folder.join(".tick/issues")).unwrap();
        fs::write(folder.join("issues.jsonl"), backlog::jsonl(&records)).unwrap();
        fs::write(folder.join("KANBAN.md"), backlog::board(&records)).unwrap();
        for (number, record) in records.iter().enumerate() {
            fs::write(folder.join(format!(".tick/issues/{number}.json")), backlog::ticker_task(record))
                .unwrap();
        }
    }
    println!("import: into an empty built-in tracker");
    for source in ["issues.jsonl", "KANBAN.md", ".tick"] {
        let import = |size: usize| {
            scratch
                .shell("rm -rf .git/tf .git/tf-backup; git tf init --verify true --agent true --prefix app");
            let mut answer = String::new();
            let elapsed = time(|| answer = scratch.git(&["tf", "import", &format!("../{size}/{source}")]));
            assert_eq!(answer, format!("Imported {size} tickets\n"));
            elapsed
        };
        let [few, many] = interleave(ROUNDS, [&mut || import(SIZES[0]), &mut || import(SIZES[1])]);
        let [few_name, many_name] = SIZES.map(|size| format!("{source}, {size} tickets"));
        compare((&many_name, &many), (&few_name, &few), Some(TARGET));
    }
}
