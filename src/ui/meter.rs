//! A progress bar that appears only on a terminal, and only once the work has proved long.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Meter(RefCell<Option<(Instant, Option<ProgressBar>)>>);

impl Meter {
    pub fn show(&self, label: &str, done: usize, total: usize) {
        let mut state = self.0.borrow_mut();
        let (start, bar) = state.get_or_insert_with(|| (Instant::now(), None));
        if start.elapsed() < PATIENCE {
            return;
        }
        let bar = bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{msg:15} {wide_bar} {human_pos}/{human_len}");
            ProgressBar::no_length().with_style(style.expect("the template is a constant that parses"))
        });
        bar.update(|state| {
            state.set_len(total as u64);
            state.set_pos(done as u64);
        });
        bar.set_message(label.to_owned());
    }

    pub fn clear(&self) {
        self.0.take().and_then(|(_, bar)| bar).iter().for_each(ProgressBar::finish_and_clear);
    }
}
