//! The stages of a frame, and their times.

use std::time::Duration;

use crate::meter::Meter;

/// A step of a frame. A side that does several in one pass counts them all as one of them.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stage {
    /// Tiles and bullets come and go.
    Churn,
    /// Clips are sampled, and poses written.
    Poses,
    /// World matrices, boxes and palettes.
    Update,
    /// Records and palettes go into the GPU's buffers.
    Upload,
    /// The five views: their culls, levels of detail and instanced batches, and the sort of blended draws.
    Batches,
    /// What an update spends on the spatial index.
    Upkeep,
    Rays,
    EndFrame,
}

impl Stage {
    pub(crate) const ALL: [Self; 8] = [
        Self::Churn,
        Self::Poses,
        Self::Update,
        Self::Upload,
        Self::Batches,
        Self::Upkeep,
        Self::Rays,
        Self::EndFrame,
    ];
}

/// The times of one side in one frame.
pub(crate) struct Stopwatch {
    meter: Meter,
    times: [Duration; Stage::ALL.len()],
}

impl Stopwatch {
    pub(super) fn new(meter: Meter) -> Self {
        let times = Default::default();
        Self { meter, times }
    }

    pub(super) fn time<T>(&mut self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let (mut work, mut result) = (Some(work), None);
        self.times[stage as usize] += (self.meter)(&mut || result = work.take().map(|work| work()));
        result.expect("the work has run once")
    }

    /// Counts part of one stage's time as another's.
    pub(super) fn transfer(&mut self, time: Duration, from: Stage, to: Stage) {
        let time = time.min(self.times[from as usize]);
        self.times[from as usize] -= time;
        self.times[to as usize] += time;
    }

    pub(crate) fn sum(&self, stages: &[Stage]) -> Duration {
        stages.iter().map(|&stage| self.times[stage as usize]).sum()
    }
}
