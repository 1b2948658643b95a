//! The table that is printed, a line at a time.

use std::time::Duration;

use pleach_benches::report::{Ratio, Time};

/// A side's name and its median time.
pub(crate) struct Timing {
    pub(crate) side: String,
    pub(crate) time: Duration,
}

pub(crate) fn print_heading() {
    let heading = ["scene", "row", "pleach", "best other", "speed-up", "which"];
    print_cells(heading);
}

/// Prints pleach, which is the first of `timings`, beside the fastest of the others. The rest of
/// those go on a second line, after the note.
pub(crate) fn print_row(scene: &str, row: &str, mut timings: Vec<Timing>, note: &str) {
    let own = timings.remove(0).time;
    timings.sort_by_key(|timing| timing.time);
    let (time, ratio, side) = timings.first().map_or_else(Default::default, |best| {
        let ratio = Ratio::of(best.time, own).to_string();
        (Time(best.time).to_string(), ratio, best.side.as_str())
    });
    print_cells([scene, row, &Time(own).to_string(), &time, &ratio, side]);
    let rest = timings.iter().skip(1);
    let rest: String = rest
        .map(|Timing { side, time }| format!("; {side} {}", Time(*time)))
        .collect();
    println!("{:15}{note}{rest}", "");
}

fn print_cells([scene, row, own, other, ratio, side]: [&str; 6]) {
    println!("{scene:<13}{row:<17}{own:>11}{other:>13}{ratio:>11}   {side}");
}
