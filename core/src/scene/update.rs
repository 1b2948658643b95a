//! Runs an update, and tells the parts that follow its changes.

use pleach_simd::Kernels;

use crate::base::tuning::Tuning;
use crate::storage::{Location, Page};
use crate::tables::Geometries;
use crate::update::{Stale, UpdateParams};
use crate::{Scene, UpdateStats};

impl Scene {
    /// Updates, without making that the last update.
    #[inline]
    pub(crate) fn run_update(&mut self) -> UpdateStats {
        self.run_update_under(None)
    }

    #[inline]
    pub(crate) fn run_update_under(&mut self, root: Option<Location>) -> UpdateStats {
        if self.storage.is_clean() {
            return UpdateStats::default();
        }
        let has_skins = !self.side.skins.is_empty();
        let mut stats = self.run_updater(root, has_skins);
        if has_skins {
            self.update_skins(root, &mut stats);
        }
        stats
    }

    /// Poses skins now that the matrices are current, and takes their boxes in.
    #[cold]
    fn update_skins(&mut self, root: Option<Location>, stats: &mut UpdateStats) {
        let params = params(&self.geometries, self.kernels, &self.tuning);
        stats.skins_changed = self.side.skins.pose(&mut self.storage, root, params);
        // First, as the second round may overwrite their boxes, which only a marked row allows.
        self.side.skins.defer_stale(&mut self.storage);
        if stats.skins_changed > 0 {
            self.run_updater(root, false);
        }
    }

    #[inline]
    fn run_updater(&mut self, root: Option<Location>, finds_skins: bool) -> UpdateStats {
        let has_moves = self.versions.has_moves();
        let is_watched = has_moves | self.stamps.is_watched() | self.motion.is_some() | finds_skins;
        let witness = &mut |page: Page<'_>,
                            Stale {
                                matrices,
                                boxes,
                                is_all,
                            }| {
            if has_moves {
                self.versions.pass_down(page, matrices);
            }
            self.stamps.touch_rows(page, boxes);
            if let Some(motion) = &mut self.motion {
                motion.note_rows_moved(page, matrices);
            }
            if finds_skins && is_all && root.is_none() {
                self.side.skins.note_all_updated();
            } else if finds_skins {
                self.side.skins.note_updated(page, matrices, boxes);
            }
        };
        let witness = is_watched.then_some(witness as _);
        let params = params(&self.geometries, self.kernels, &self.tuning);
        match root {
            None => self.updater.run(&mut self.storage, params, witness),
            Some(root) => self
                .updater
                .run_under(&mut self.storage, root, params, witness),
        }
    }
}

#[inline]
fn params<'a>(geometries: &'a Geometries, kernels: Kernels, tuning: &Tuning) -> UpdateParams<'a> {
    UpdateParams {
        local_boxes: geometries.bounds(),
        kernels,
        task_rows: tuning.task_rows,
    }
}
