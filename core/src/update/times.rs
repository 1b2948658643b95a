//! How long each stage of an update takes, for a caller who asks.

use std::time::{Duration, Instant};

/// How long each stage of an update took, from [`Scene::stage_times`](crate::Scene::stage_times).
///
/// A later release may add stages, or move work between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageTimes {
    /// Finding the nodes to recompute.
    pub plan: Duration,
    /// Computing their world matrices and boxes.
    pub matrices: Duration,
    /// Recording what has changed, for motion, the feed and world versions.
    pub tracking: Duration,
    /// Finding the stale skins, and computing their palettes and boxes.
    pub palettes: Duration,
    /// Taking the boxes of skinned nodes into the bounds of the scene.
    pub skin_bounds: Duration,
    /// Building the [spatial index](crate::Scene::set_indexing), and keeping it up.
    pub index: Duration,
}

/// Times the stages of one update, or does nothing.
pub(crate) struct StageClock {
    /// When the last stage ended. It is `None` if stages are not timed.
    last: Option<Instant>,
    pub(crate) times: StageTimes,
}

impl StageClock {
    #[inline]
    pub(crate) fn start(is_timed: bool) -> Self {
        // In a browser, the standard library has no clock, and panics if it is asked the time.
        let has_clock = !cfg!(all(target_family = "wasm", target_os = "unknown"));
        Self {
            last: (is_timed && has_clock).then(Instant::now),
            times: StageTimes::default(),
        }
    }

    /// Adds the time since the last stage ended to one stage.
    #[inline]
    pub(crate) fn ended(&mut self, stage: impl FnOnce(&mut StageTimes) -> &mut Duration) {
        if let Some(last) = &mut self.last {
            let now = Instant::now();
            *stage(&mut self.times) += now - std::mem::replace(last, now);
        }
    }
}
