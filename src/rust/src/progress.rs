//! One line on R's console that shows how far a long call has come.

use extendr_api::{print_r_error, reprint};
use numeric::workers::Progress;
use std::time::{Duration, Instant};

const FIRST_SHOWN: Duration = Duration::from_secs(2);
const REDRAWN: Duration = Duration::from_millis(250);
const WIDTH: usize = 50;

/// Made, shown and dropped on R's own thread.
pub struct Line {
    start: Instant,
    due: Duration,
}

impl Line {
    pub fn new() -> Self {
        Self { start: Instant::now(), due: FIRST_SHOWN }
    }

    pub fn show(&mut self, Progress { pass, done, tasks }: Progress) {
        let elapsed = self.start.elapsed();
        if elapsed > self.due {
            self.due = elapsed + REDRAWN;
            let text =
                format!("auxlong: {} s, pass {pass}, part {done} of {tasks}", elapsed.as_secs());
            reprint!("\r{text:WIDTH$}");
        }
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        if self.due > FIRST_SHOWN {
            reprint!("\r{:WIDTH$}\r", "");
        }
    }
}
