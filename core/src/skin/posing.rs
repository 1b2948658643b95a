//! A skin's box needs the matrices of joints anywhere in the tree. So an update poses the stale
//! skins after all matrices, and then goes round again for just their boxes.

use pleach_simd::{Ahead, BoxColumn, prefetch};

use super::Skins;
use super::store::Job;
use crate::storage::{Location, PageRows, Storage};
use crate::threads::{self, Chunks};
use crate::update::{Setting, world_matrix};

impl Skins {
    /// Poses the stale skins once all matrices are current, or after a partial update all skins
    /// under its root. Returns how many.
    pub(crate) fn pose(
        &mut self,
        storage: &mut Storage,
        root: Option<Location>,
        setting: Setting<'_>,
    ) -> usize {
        let mut jobs = match root {
            None => self.lend_stale(),
            Some(root) => {
                let meshes = |PageRows { page, rows }| {
                    let page = storage.page(page);
                    (page.skinned() & rows)
                        .into_iter()
                        .map(move |row| page.ids[row].slot())
                };
                self.lend(storage.pages_of(storage.subtree(root)).flat_map(meshes))
            }
        };
        let joints = jobs.iter().map(|job| self.subject(job).1.joints().len());
        let tasks = threads::task_count(joints.sum(), setting.task_rows);
        threads::run(Chunks::new(&mut jobs, tasks), &|chunk| {
            self.pose_each(storage, setting, chunk.items)
        });
        let count = jobs.len();
        self.store(jobs, storage);
        count
    }

    /// Prefetches one link of the chain of misses for each of the next jobs. Returns what the
    /// kernel is to prefetch for the very next.
    fn look_ahead(&self, storage: &Storage, jobs: &[Job]) -> [Ahead; 2] {
        let subject = |distance: usize| Some(self.subject(jobs.get(distance)?));
        if let Some((mesh, skin)) = subject(3) {
            storage.prefetch_slot(mesh);
            skin.prefetch_joints();
        }
        if let Some((mesh, skin)) = subject(2) {
            let at = storage.location(mesh);
            prefetch(storage.local(at));
            prefetch(&storage.world(at.page()).matrices[at.row()]);
            skin.prefetch_slots(storage);
        }
        subject(1).map_or([Ahead::NONE; 2], |(_, skin)| {
            jobs[1].pose.ahead(skin, storage)
        })
    }

    fn pose_each(&self, storage: &Storage, setting: Setting<'_>, jobs: &mut [Job]) {
        let mut boxes = BoxColumn::EMPTY;
        for index in 0..jobs.len() {
            let (ahead, job) = (self.look_ahead(storage, &jobs[index..]), &mut jobs[index]);
            let (mesh, skin) = self.subject(job);
            let at = storage.location(mesh);
            let whole = &setting.local_boxes[storage.geometry(at).index()];
            // After a partial update, the stored matrix of a joint may be stale.
            let is_quick = storage.is_clean() && world_matrix(storage, at).is_finite();
            if !is_quick
                || job
                    .pose
                    .compute(skin, whole, storage, setting.kernels, &mut boxes, ahead)
                    .is_none()
            {
                job.pose.compute_slowly(skin, whole, storage, at);
            }
        }
    }
}
