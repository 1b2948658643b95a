//! Timing several sides by turns.

use std::time::{Duration, Instant};

use anyhow::Result;

pub(crate) fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// The times of each side's steps.
pub(crate) struct Race {
    times: Vec<Vec<Duration>>,
    rounds: usize,
}

impl Race {
    pub(crate) fn new(sides: usize) -> Self {
        let times = vec![Vec::new(); sides];
        Self { times, rounds: 0 }
    }

    /// Lets each side play `steps` steps in a row, with another side first than in the last round.
    /// `play` takes the numbers of a side and a step.
    pub(crate) fn round(
        &mut self,
        steps: usize,
        mut play: impl FnMut(usize, usize) -> Result<Duration>,
    ) -> Result<()> {
        let sides = self.times.len();
        for side in (0..sides).map(|turn| (self.rounds + turn) % sides) {
            for step in 0..steps {
                self.times[side].push(play(side, step)?);
            }
        }
        self.rounds += 1;
        Ok(())
    }

    /// By side.
    pub(crate) fn medians(self) -> Vec<Duration> {
        let median = |mut times: Vec<Duration>| {
            times.sort_unstable();
            times[times.len() / 2]
        };
        self.times.into_iter().map(median).collect()
    }
}
