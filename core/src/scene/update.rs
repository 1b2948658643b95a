//! An update, as a list of stages.
//!
//! The plan is a list of pages, each with masks of its stale rows. Every later stage works from that
//! list, and so costs nothing for a page that has not changed.

use crate::changes::Watchers;
use crate::spatial::IndexParams;
use crate::tables::SideTable;
use crate::update::{Scope, StageClock, UpdateParams};
use crate::{Scene, StageTimes, UpdateStats};

/// # Timing updates
impl Scene {
    /// Whether the stages of updates are timed.
    pub fn tracks_stage_times(&self) -> bool {
        self.stage_times.is_some()
    }

    /// Starts or stops timing the stages of updates. It is off at first.
    pub fn track_stage_times(&mut self, track: bool) {
        self.stage_times = track.then(StageTimes::default);
    }

    /// How long each stage of the latest update took, if that is
    /// [tracked](Self::track_stage_times). An update with nothing to do, such as that of an
    /// [`end_frame`](Self::end_frame) straight after another, leaves the times as they are.
    ///
    /// On `wasm32-unknown-unknown`, which has no clock, they are zero.
    pub fn stage_times(&self) -> Option<StageTimes> {
        self.stage_times
    }
}

impl Scene {
    /// Brings the whole scene up to date. It leaves [`Scene::last_update`] to the caller, since the
    /// library also updates for its own purposes.
    #[inline]
    pub(crate) fn run_update(&mut self) -> UpdateStats {
        self.run_update_of(Scope::Scene)
    }

    /// Brings the scene or one subtree up to date.
    #[inline]
    pub(crate) fn run_update_of(&mut self, scope: Scope) -> UpdateStats {
        if self.storage.is_clean() {
            return UpdateStats::default();
        }
        self.run_stages(scope)
    }

    fn run_stages(&mut self, scope: Scope) -> UpdateStats {
        let Self {
            storage,
            updater,
            changes,
            index,
            ..
        } = self;
        let mut clock = StageClock::start(self.stage_times.is_some());
        let skins = &mut self.tables.skins;
        changes.stop_unread_feed(storage);
        let params = UpdateParams {
            local_boxes: self.geometries.bounds(),
            kernels: self.kernels,
            threads: &self.threads,
            finds_mirrored: changes.is_watched_by(Watchers::FEED),
        };

        // 1. Find the stale rows.
        let mut plan = updater.plan(storage, scope, params.kernels);
        clock.ended(|times| &mut times.plan);

        // 2. Arrange for their old matrices to be kept.
        if changes.is_watched_by(Watchers::MOTION) {
            plan.keep_previous_matrices(storage);
            clock.ended(|times| &mut times.tracking);
        }

        // 3. Recompute their matrices and boxes, in parallel, and refit the directory.
        let mut stats = plan.run(storage, params);
        clock.ended(|times| &mut times.matrices);

        // 4. Report them.
        changes.updated(storage, plan.stale_rows());
        index.updated(storage, plan.stale_rows());
        if !self.tables.players.is_empty() {
            self.tables.players.updated(plan.stale_rows());
        }
        clock.ended(|times| &mut times.tracking);

        // 5. Pose the stale skins. A joint may lie anywhere, so this waits for all matrices.
        if !skins.is_empty() {
            skins.find_stale(storage, plan.stale_rows());
            stats.skins_changed = updater.pose(skins, storage, scope, stats.nodes_changed, params);
            clock.ended(|times| &mut times.palettes);
        }

        // 6. Take the boxes of the posed nodes into their pages and the directory, and report them.
        if stats.skins_changed > 0 {
            let mut plan = updater.plan_skin_bounds(storage, scope);
            plan.run(storage, params);
            changes.posed(storage, plan.stale_rows(), plan.flipped_meshes());
            index.updated(storage, plan.stale_rows());
            clock.ended(|times| &mut times.skin_bounds);
        }

        // 7. Make the spatial index follow the new boxes.
        let (kernels, threads, tuning) = (self.kernels, &self.threads, &self.tuning);
        index.follow(
            storage,
            stats.boxes_changed,
            IndexParams {
                kernels,
                threads,
                tuning,
            },
        );
        clock.ended(|times| &mut times.index);

        if let Some(times) = &mut self.stage_times {
            *times = clock.times;
        }
        stats
    }
}
