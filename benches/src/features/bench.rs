//! Times the sides of a feature against each other.

use std::time::Duration;

use anyhow::Result;

use super::row::Row;
use crate::Shape;
use crate::arena::rotated;
use crate::meter::median;
use crate::plan::Plan;

/// Steps in a turn. The first finds the caches full of another side's data.
const BURST: usize = 3;

/// One feature's run on one scene.
pub(super) struct Bench<'a> {
    pub(super) plan: &'a Plan,
    pub(super) shape: Shape,
    pub(super) report: fn(Shape, Row),
}

impl Bench<'_> {
    /// How many steps each side of a race plays.
    pub(super) fn steps(&self) -> usize {
        self.plan.rounds * BURST
    }

    /// Plays the same numbered steps on each side by turns, and returns the median of each.
    pub(super) fn race<S, const N: usize>(
        &self,
        sides: &mut [S; N],
        mut play: impl FnMut(&mut S, usize) -> Result<Duration>,
    ) -> Result<[Duration; N]> {
        let mut times = [const { Vec::new() }; N];
        for round in 0..self.plan.rounds {
            for side in rotated(N, round) {
                for step in round * BURST..(round + 1) * BURST {
                    times[side].push(play(&mut sides[side], step)?);
                }
            }
        }
        Ok(times.map(|mut times| median(&mut times)))
    }

    pub(super) fn report(&self, row: Row) {
        (self.report)(self.shape, row);
    }
}
