//! Many tickets in one run. Every agent here is a script.

mod budget;
mod crashes;
mod dashboard;
mod night;
mod report;
mod running;
mod status;
mod steering;
mod train;

use crate::lab::{CLAIM, Lab};

/// Does any ticket of [`queue`].
const WORK: &str = "echo $GIT_TF_TICKET >> $LAB/order; echo done > $GIT_TF_TICKET";

/// The tickets drip-1 to drip-`count`, each asking for a file of its name. The agent runs `first` first.
fn queue(count: u32, first: &str) -> Lab {
    let lab = Lab::project().initialized();
    lab.agent(&format!("{first}\n{WORK}; {CLAIM}"));
    lab.ok(&format!("for n in $(seq {count}); do git tf new \"Job $n\" --check \"test -f drip-$n\"; done"));
    lab
}

fn states(lab: &Lab) -> Vec<String> {
    let tickets = lab.json("git tf list --json");
    tickets.as_array().unwrap().iter().map(|ticket| ticket["state"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_all_landed_once(lab: &Lab, count: u32) {
    assert_eq!(states(lab), vec!["done"; count as usize]);
    let merges = lab
        .out("git log --merges --format='%(trailers:key=Ticket,valueonly)' main | grep . | sort | uniq -u");
    assert_eq!(merges.lines().count(), count as usize, "{merges}");
    lab.assert_nothing_left_behind();
}
