//! *Poses* skins: computes each skin's palette of joint matrices, and its world box.
//!
//! A skin's box needs the matrices of joints anywhere in the tree. So an update poses the stale
//! skins after it has computed all matrices, and then runs a second round for just their boxes.

use pleach_simd::{
    Ahead, BLOCKS, Bounds, BoxColumn, IDENTITY, Kernels, LANES, PoseAhead, ROWS, prefetch,
};

use super::{Plan, Scope, UpdateParams, world_matrix};
use crate::base::lookahead;
use crate::base::threads::Chunks;
use crate::storage::{Location, PageRows, Storage};
use crate::tables::{JointBounds, Pose, PoseJob, Skins};
use crate::{Aabb, Affine, Skin};

impl Skins {
    /// Finds the skins that a planned update makes stale.
    pub(crate) fn find_stale_in_plan(&mut self, storage: &Storage, plan: &Plan<'_>) {
        if plan.moves_every_node(storage) {
            self.mark_all_stale();
        } else {
            self.find_stale(storage, plan.stale_rows());
        }
    }

    /// Poses the stale skins, or after a partial update all skins under its root, and returns how
    /// many it posed. Call it after the update has computed the matrices.
    pub(crate) fn pose(
        &mut self,
        storage: &mut Storage,
        scope: Scope,
        params: UpdateParams<'_>,
    ) -> usize {
        let mut jobs = match scope {
            Scope::Scene => self.take_stale_jobs(),
            Scope::Subtree(root) => {
                let meshes = |PageRows { page, rows }| {
                    let page = storage.page(page);
                    (page.skinned() & rows)
                        .into_iter()
                        .map(move |row| page.ids[row].slot())
                };
                self.take_jobs(storage.pages_of(storage.subtree(root)).flat_map(meshes))
            }
        };
        let joints = jobs
            .iter()
            .map(|job| self.mesh_and_skin(job).1.joints().len());
        let tasks = params.threads.task_count(joints.sum());
        params.threads.run(Chunks::new(&mut jobs, tasks), &|chunk| {
            self.pose_each(storage, params, chunk.items)
        });
        let count = jobs.len();
        self.store(jobs, storage);
        // A partial update poses only the skins under its root. The others stay marked for later.
        self.defer_stale(storage);
        count
    }

    /// Prefetches one link of the chain of cache misses for each of the few jobs after `jobs[0]`.
    /// Returns what the kernel is to prefetch for the next job.
    fn prefetch_jobs(&self, storage: &Storage, jobs: &[PoseJob]) -> PoseAhead {
        let mesh_and_skin = |distance: usize| Some(self.mesh_and_skin(jobs.get(distance)?));
        if let Some((mesh, skin)) = mesh_and_skin(lookahead::POSE_HANDLES) {
            storage.prefetch_slot(mesh);
            skin.prefetch_joints();
        }
        if let Some((mesh, skin)) = mesh_and_skin(lookahead::POSE_SLOTS) {
            let at = storage.location(mesh);
            prefetch(storage.local(at));
            skin.prefetch_slots(storage);
        }
        mesh_and_skin(lookahead::POSE_MATRICES).map_or(PoseAhead::NONE, |(_, skin)| {
            jobs[lookahead::POSE_MATRICES].pose.ahead(skin, storage)
        })
    }

    /// Poses the skins of one task.
    fn pose_each(&self, storage: &Storage, params: UpdateParams<'_>, jobs: &mut [PoseJob]) {
        let mut boxes = BoxColumn::EMPTY;
        for index in 0..jobs.len() {
            let (ahead, job) = (
                self.prefetch_jobs(storage, &jobs[index..]),
                &mut jobs[index],
            );
            let (mesh, skin) = self.mesh_and_skin(job);
            let at = storage.location(mesh);
            let mesh_box = &params.local_boxes[storage.geometry(at).index()];
            // After a partial update, the stored matrix of a joint may be stale.
            if !storage.is_clean()
                || job
                    .pose
                    .compute_from_stored(skin, mesh_box, storage, params.kernels, &mut boxes, ahead)
                    .is_none()
            {
                job.pose.compute_from_current(skin, mesh_box, storage, at);
            }
        }
    }
}

impl Pose {
    /// What the kernel is to prefetch for this pose: the palette, and the joints' matrices on the
    /// assumption that the joints lie in consecutive rows, as they mostly do.
    fn ahead(&self, skin: &Skin, storage: &Storage) -> PoseAhead {
        let first = skin
            .nodes
            .first()
            .and_then(|&node| storage.locate(node).ok());
        let matrices = first.map_or(Ahead::NONE, |at| {
            let first = &storage.world(at.page()).matrices[at.row()];
            Ahead::of_many(first, self.palette.as_flattened().len())
        });
        PoseAhead {
            palette: Ahead::of_many(self.palette.as_ptr(), self.palette.len()),
            joint_matrices: matrices,
        }
    }

    /// Computes the palette and the box from the stored world matrices, with the SIMD kernels.
    /// `mesh_box` is the mesh's local box, which stands in for a joint without a box of its own.
    ///
    /// Returns `None` if a joint has been despawned, or if no joint moves a vertex. The caller then
    /// falls back to [`Pose::compute_from_current`].
    fn compute_from_stored(
        &mut self,
        skin: &Skin,
        mesh_box: &Bounds,
        storage: &Storage,
        kernels: Kernels,
        boxes: &mut BoxColumn,
        mut ahead: PoseAhead,
    ) -> Option<()> {
        let (mut union, mut is_finite) = (Bounds::EMPTY, mesh_box.is_finite());
        let mut worlds = [&IDENTITY; ROWS];
        let columns = skin
            .nodes
            .chunks(ROWS)
            .zip(skin.binding.blocks.chunks(BLOCKS));
        let outputs = self.palette.chunks_mut(BLOCKS).zip(&skin.binding.masks);
        for ((nodes, binds), (palette, masks)) in columns.zip(outputs) {
            for (world, &node) in worlds.iter_mut().zip(nodes) {
                let at = storage.locate(node).ok()?;
                *world = &storage.world(at.page()).matrices[at.row()];
            }
            let fallback_box = (mesh_box, masks.any);
            let finite =
                kernels.pose_joints(&worlds, binds, fallback_box, palette, boxes, &mut ahead);
            let moving = masks.within | masks.any;
            is_finite &= (moving - finite).is_empty();
            union = union.union(kernels.union(&boxes.0, moving & finite));
        }
        self.bounds = if is_finite { union } else { Bounds::ABSENT };
        (!self.bounds.is_empty()).then_some(())
    }

    /// Gives the same bits as [`Pose::compute_from_stored`], more slowly. It handles every skin,
    /// and works even if the stored matrices are stale.
    #[cold]
    fn compute_from_current(
        &mut self,
        skin: &Skin,
        mesh_box: &Bounds,
        storage: &Storage,
        mesh: Location,
    ) {
        let palette = self.palette.as_flattened_mut().iter_mut();
        for (entry, matrix) in palette.zip(skin.current_palette(storage, mesh)) {
            *entry = matrix.to_rows();
        }
        let mesh_box = mesh_box.is_finite().then(|| bytemuck::cast(*mesh_box));
        self.bounds = mesh_box
            .and_then(|mesh_box| skin.current_bounds(storage, mesh, mesh_box))
            .map_or(Bounds::ABSENT, Aabb::to_bounds);
    }
}

impl Skin {
    /// Prefetches the handles of the skin's joints.
    fn prefetch_joints(&self) {
        self.nodes.iter().step_by(LANES).for_each(prefetch);
    }

    /// Prefetches the slots of the skin's joints. Neighbouring slots share a cache line, so it asks
    /// for only one in eight.
    fn prefetch_slots(&self, storage: &Storage) {
        for node in self.nodes.iter().step_by(LANES) {
            storage.prefetch_slot(node.slot());
        }
    }

    /// The palette that an update would give `mesh`.
    pub(crate) fn current_palette(
        &self,
        storage: &Storage,
        mesh: Location,
    ) -> impl Iterator<Item = Affine> {
        self.joints()
            .map(move |joint| match storage.locate(joint.node()) {
                Ok(at) => world_matrix(storage, at) * joint.inverse_bind(),
                Err(_) => world_matrix(storage, mesh),
            })
    }

    /// The palette's matrix for the first living joint that moves a vertex.
    pub(crate) fn first_moving_matrix(&self, storage: &Storage) -> Option<Affine> {
        let mut moving = self
            .joints()
            .filter(|joint| joint.bounds != JointBounds::Nothing);
        moving.find_map(|joint| {
            let at = storage.locate(joint.node()).ok()?;
            Some(world_matrix(storage, at) * joint.inverse_bind())
        })
    }

    /// The world box that an update would give `mesh`, or `None` if that box is not finite.
    /// `mesh_box` is the mesh's local box.
    pub(crate) fn current_bounds(
        &self,
        storage: &Storage,
        mesh: Location,
        mesh_box: Aabb,
    ) -> Option<Aabb> {
        let posed = self.joints().zip(self.current_palette(storage, mesh));
        let boxes = posed
            .filter_map(|(joint, matrix)| Some(joint.bounds.or(mesh_box)?.transformed(&matrix)));
        let mut finite = boxes.map(|bounds| bounds.is_valid().then_some(bounds));
        // With no joint that moves a vertex, it is as if there were no skin.
        let unskinned =
            || Some(mesh_box.transformed(&world_matrix(storage, mesh))).filter(Aabb::is_valid);
        let first = finite.next().unwrap_or_else(unskinned)?;
        finite.try_fold(first, |union, bounds| Some(union.union(bounds?)))
    }
}
