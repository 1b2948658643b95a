//! An update, as a list of stages.

use crate::tables::SideTable;
use crate::update::{Scope, UpdateParams};
use crate::{Scene, UpdateStats};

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
            ..
        } = self;
        let skins = &mut self.tables.skins;
        let params = UpdateParams {
            local_boxes: self.geometries.bounds(),
            kernels: self.kernels,
            threads: &self.threads,
        };

        // 1. Plan: find the stale rows.
        let mut plan = updater.plan(storage, scope, params.kernels);
        // 2. Report them now, since running the plan consumes it.
        changes.updating(storage, plan.stale_rows());
        if !skins.is_empty() {
            skins.find_stale_in_plan(storage, &plan);
        }
        // 3. Recompute their matrices and boxes, in parallel, and refit the directory.
        let mut stats = plan.run(storage, params);

        // 4. Pose the stale skins. A joint may lie anywhere, so this waits for all matrices.
        if !skins.is_empty() {
            stats.skins_changed = skins.pose(storage, scope, params);
        }
        // 5. Posing has marked the boxes of the skinned nodes. Take just those through 1 to 3.
        if stats.skins_changed > 0 {
            plan = updater.plan(storage, scope, params.kernels);
            changes.updating(storage, plan.stale_rows());
            plan.run(storage, params);
        }
        stats
    }
}
