//! Tells the performance gate which work belongs to which figure.

use std::time::Duration;

use anyhow::Result;

/// What the measured function has done since the last stretch ended.
#[derive(Clone, Copy, Debug)]
pub enum Stretch<'a> {
    /// Work that belongs to no figure.
    SetUp,
    /// The work of one figure.
    Figure {
        /// Its name within the scene.
        name: &'a str,
        /// How many steps it is the sum of.
        steps: usize,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Counter(pub(super) fn(Stretch<'_>));

impl Counter {
    /// Makes a figure of the timed parts of these numbered steps, and of nothing before them.
    pub(super) fn count(
        self,
        name: &str,
        steps: usize,
        mut play: impl FnMut(usize) -> Result<Duration>,
    ) -> Result<()> {
        self.0(Stretch::SetUp);
        (0..steps).try_for_each(|step| play(step).map(drop))?;
        self.0(Stretch::Figure { name, steps });
        Ok(())
    }

    /// The same, after playing the steps once to grow their buffers. Whether growth copies is the
    /// luck of the heap's layout, and would move a small figure by 2%.
    pub(super) fn count_warm(
        self,
        name: &str,
        steps: usize,
        mut play: impl FnMut(usize) -> Result<Duration>,
    ) -> Result<()> {
        (0..steps).try_for_each(|step| play(step).map(drop))?;
        self.count(name, steps, play)
    }
}
