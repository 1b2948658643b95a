//! Takes the boxes of posed meshes into their pages: the update's second round.
//!
//! The plain algorithm is:
//!
//! ```text
//! for mesh in the posed meshes:  box[mesh] = mesh.bounds
//! refit the segments of their pages, and the directory
//! ```
//!
//! It makes a job of each such page, and so shares the first round's tasks and its way to the directory.
//! It reads no transform and no matrix.

use pleach_simd::{Bounds, RowMask, prefetch};

use super::bounds::find_segment_starts;
use super::job::PageJob;
use super::schedule::Tasks;
use super::{Plan, Scope, TaskInputs, Updater};
use crate::UpdateStats;
use crate::base::lookahead;
use crate::base::memory::push_compact;
use crate::storage::{Location, PageRange, Storage};

/// What posing has made of a mesh.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PosedMesh {
    pub(super) at: Location,
    /// Its world box. It is [`Bounds::ABSENT`] if the mesh has no geometry, or if the box is not finite.
    pub(super) bounds: Bounds,
    /// Whether its winding differs from that of its last pose.
    pub(super) has_flipped: bool,
}

impl Updater {
    /// Makes a job of each page that has a mesh that has just been [posed](Self::pose).
    pub(crate) fn plan_skin_bounds(&mut self, storage: &mut Storage, scope: Scope) -> Plan<'_> {
        self.jobs.clear();
        self.posed.sort_unstable_by_key(|mesh| u32::from(mesh.at));
        for meshes in self.posed.chunk_by(|a, b| a.at.page() == b.at.page()) {
            let (page, rows) = (meshes[0].at.page(), meshes.iter().map(|mesh| mesh.at.row()));
            storage.pages.worlds.assign(page, Some(self.jobs.len()));
            storage.directory.mark(page);
            let job = PageJob::new(page, RowMask::NONE, rows.collect(), false, false);
            push_compact(&mut self.jobs, job);
        }
        Plan {
            subtree: match scope {
                Scope::Scene => None,
                Scope::Subtree(root) => Some(PageRange::of(storage.subtree(root))),
            },
            stats: UpdateStats {
                boxes_changed: self.posed.len(),
                ..UpdateStats::default()
            },
            updater: self,
        }
    }
}

impl Plan<'_> {
    /// The posed meshes whose winding has changed.
    pub(crate) fn flipped_meshes(&self) -> impl Iterator<Item = Location> {
        let flipped = self.updater.posed.iter().filter(|mesh| mesh.has_flipped);
        flipped.map(|mesh| mesh.at)
    }
}

impl Tasks<'_> {
    /// Runs a single task of the second round. `posed` is in the order of the jobs and their rows.
    #[inline(always)]
    pub(super) fn store_skin_bounds(self, inputs: TaskInputs<'_>, posed: &[PosedMesh]) {
        let (storage, jobs) = (inputs.storage, self.jobs.items);
        let mut writer = self.access.into_writer();
        let first = posed.partition_point(|mesh| mesh.at.page() < jobs[0].page);
        let mut meshes = posed[first..].iter();
        for index in 0..jobs.len() {
            if let Some(coming) = jobs.get(index + lookahead::JOB_HEADERS) {
                let world = writer.get_mut(coming.page);
                prefetch(&storage[coming.page]);
                prefetch(&world.summary.segments);
                coming
                    .boxes
                    .blocks()
                    .for_each(|block| prefetch(&world.boxes.0[block]));
            }
            let job = &mut jobs[index];
            let (page, world) = (storage.page(job.page), writer.get_mut(job.page));
            job.prepare(&page, storage.page_rows(), inputs.is_partial);
            if job.segments_dirty {
                job.segment_starts = find_segment_starts(page);
            } else if job.outdated.is_empty() {
                // However many boxes come, the segments only grow.
                job.refit_rows = RowMask::NONE;
            } else if job.refit_rows.is_empty() {
                job.add_refit_rows(world.boxes, &world.summary.segments);
            }
            for (row, mesh) in job.boxes.into_iter().zip(&mut meshes) {
                world.boxes.set(row, mesh.bounds);
                job.has_box
                    .set(row, inputs.writes_boxes && mesh.bounds.is_finite());
            }
            if inputs.writes_boxes {
                job.fit_segments(inputs.kernels, world.boxes, &mut world.summary.segments);
            }
        }
    }
}
