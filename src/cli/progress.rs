//! The bar that shows how far a search or a drill has come. It draws on stderr, and only if that is a terminal.

use indicatif::{ProgressBar, ProgressStyle};

const STEPS: f64 = 1000.0;

pub fn bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {percent:>3}%  {msg}").expect("the template is well formed");
    ProgressBar::new(STEPS as u64).with_style(style)
}

/// `done` is from 0 to 1.
pub fn show(bar: &ProgressBar, done: f64, message: String) {
    bar.set_message(message);
    bar.set_position((done * STEPS) as u64);
}
