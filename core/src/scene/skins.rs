//! A skin's box needs the matrices of joints anywhere in the tree. So an update poses the stale
//! skins after all matrices, and then goes round again for just their boxes.

use pleach_simd::{Ahead, BoxColumn, prefetch};

use crate::skin::Job;
use crate::storage::{Location, PageRows};
use crate::threads::{self, Chunks};
use crate::{NodeRef, Scene};

impl Scene {
    /// Poses the stale skins once all matrices are current, or after a partial update all skins
    /// under its root. Returns how many.
    pub(super) fn pose_skins(&mut self, root: Option<Location>) -> usize {
        let (storage, skins) = (&self.storage, &mut self.side.skins);
        let mut jobs = match root {
            None => skins.lend_stale(),
            Some(root) => {
                let meshes = |PageRows { page, rows }| {
                    let page = storage.page(page);
                    (page.skinned() & rows)
                        .into_iter()
                        .map(move |row| page.ids[row].slot())
                };
                skins.lend(storage.pages_of(storage.subtree(root)).flat_map(meshes))
            }
        };
        let joints = jobs
            .iter()
            .map(|job| self.side.skins.subject(job).1.joints().len());
        let tasks = threads::task_count(joints.sum(), self.tuning.task_rows);
        threads::run(Chunks::new(&mut jobs, tasks), &|chunk| {
            self.pose_each(chunk.items)
        });
        let count = jobs.len();
        self.side.skins.store(jobs, &mut self.storage);
        count
    }

    /// Prefetches one link of the chain of misses for each of the next jobs. Returns what the
    /// kernel is to prefetch for the very next.
    fn look_ahead(&self, jobs: &[Job]) -> [Ahead; 2] {
        let storage = &self.storage;
        let subject = |distance: usize| Some(self.side.skins.subject(jobs.get(distance)?));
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

    fn pose_each(&self, jobs: &mut [Job]) {
        let (storage, mut boxes) = (&self.storage, BoxColumn::EMPTY);
        for index in 0..jobs.len() {
            let (ahead, job) = (self.look_ahead(&jobs[index..]), &mut jobs[index]);
            let (mesh, skin) = self.side.skins.subject(job);
            let at = storage.location(mesh);
            let whole = &self.geometries.bounds()[storage.geometry(at).index()];
            let node = NodeRef::new(self, at);
            // After a partial update, the stored matrix of a joint may be stale.
            let is_quick = storage.is_clean() && node.world_matrix().is_finite();
            if !is_quick
                || job
                    .pose
                    .compute(skin, whole, storage, self.kernels, &mut boxes, ahead)
                    .is_none()
            {
                job.pose.compute_slowly(skin, node);
            }
        }
    }
}
