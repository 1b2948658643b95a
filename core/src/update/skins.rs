//! A skin's box needs the matrices of joints anywhere in the tree. So an update poses the stale
//! skins after all matrices, and then goes round again for just their boxes.

use pleach_simd::{
    Ahead, BLOCKS, Bounds, BoxColumn, IDENTITY, Kernels, LANES, PoseAhead, ROWS, prefetch,
};

use super::{Plan, Scope, UpdateParams, world_matrix};
use crate::base::lookahead;
use crate::base::threads::{self, Chunks};
use crate::storage::{Location, PageRows, Storage};
use crate::tables::{Pose, PoseJob, Skins};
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

    /// Poses the stale skins once all matrices are current, or after a partial update all skins
    /// under its root. Returns how many.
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
        let tasks = threads::task_count(joints.sum(), params.task_rows);
        threads::run(Chunks::new(&mut jobs, tasks), &|chunk| {
            self.pose_each(storage, params, chunk.items)
        });
        let count = jobs.len();
        self.store(jobs, storage);
        // Before the round that takes the new boxes in, whose kernels may overwrite the box of any
        // row that is marked, and of no other.
        self.defer_stale(storage);
        count
    }

    /// Prefetches one link of the chain of misses for each of the next jobs. Returns what the
    /// kernel is to prefetch for the very next.
    fn look_ahead(&self, storage: &Storage, jobs: &[PoseJob]) -> PoseAhead {
        let mesh_and_skin = |distance: usize| Some(self.mesh_and_skin(jobs.get(distance)?));
        if let Some((mesh, skin)) = mesh_and_skin(lookahead::POSE_HANDLES) {
            storage.prefetch_slot(mesh);
            skin.prefetch_joints();
        }
        if let Some((mesh, skin)) = mesh_and_skin(lookahead::POSE_SLOTS) {
            let at = storage.location(mesh);
            prefetch(storage.local(at));
            prefetch(&storage.world(at.page()).matrices[at.row()]);
            skin.prefetch_slots(storage);
        }
        mesh_and_skin(lookahead::POSE_MATRICES).map_or(PoseAhead::NONE, |(_, skin)| {
            jobs[lookahead::POSE_MATRICES].pose.ahead(skin, storage)
        })
    }

    fn pose_each(&self, storage: &Storage, params: UpdateParams<'_>, jobs: &mut [PoseJob]) {
        let mut boxes = BoxColumn::EMPTY;
        for index in 0..jobs.len() {
            let (ahead, job) = (self.look_ahead(storage, &jobs[index..]), &mut jobs[index]);
            let (mesh, skin) = self.mesh_and_skin(job);
            let at = storage.location(mesh);
            let whole = &params.local_boxes[storage.geometry(at).index()];
            // After a partial update, the stored matrix of a joint may be stale.
            let is_quick = storage.is_clean() && world_matrix(storage, at).is_finite();
            if !is_quick
                || job
                    .pose
                    .compute(skin, whole, storage, params.kernels, &mut boxes, ahead)
                    .is_none()
            {
                job.pose.compute_slowly(skin, whole, storage, at);
            }
        }
    }
}

impl Skin {
    /// Starts to load the handles of its joints.
    pub(super) fn prefetch_joints(&self) {
        self.nodes.iter().step_by(LANES).for_each(prefetch);
    }

    /// The same for their slots, of which neighbours share a cache line.
    pub(super) fn prefetch_slots(&self, storage: &Storage) {
        for node in self.nodes.iter().step_by(LANES) {
            storage.prefetch_slot(node.slot());
        }
    }
}

impl Pose {
    /// The palette and, if the joints lie together as they mostly do, their matrices.
    pub(super) fn ahead(&self, skin: &Skin, storage: &Storage) -> PoseAhead {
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

    /// From the stored world matrices. It gives up on a skin that has lost a joint or moves nothing.
    pub(super) fn compute(
        &mut self,
        skin: &Skin,
        whole: &Bounds,
        storage: &Storage,
        kernels: Kernels,
        boxes: &mut BoxColumn,
        mut ahead: PoseAhead,
    ) -> Option<()> {
        let (mut union, mut is_finite) = (Bounds::EMPTY, whole.is_finite());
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
            let unboxed = (whole, masks.any);
            let finite = kernels.pose_joints(&worlds, binds, unboxed, palette, boxes, &mut ahead);
            let moving = masks.within | masks.any;
            is_finite &= (moving - finite).is_empty();
            union = union.union(kernels.union(&boxes.0, moving & finite));
        }
        self.bounds = if is_finite { union } else { Bounds::ABSENT };
        (!self.bounds.is_empty()).then_some(())
    }

    /// With the same bits, from reads that are current in any scene.
    #[cold]
    pub(super) fn compute_slowly(
        &mut self,
        skin: &Skin,
        whole: &Bounds,
        storage: &Storage,
        mesh: Location,
    ) {
        let places = self.palette.as_flattened_mut().iter_mut();
        for (place, matrix) in places.zip(skin.current_palette(storage, mesh)) {
            *place = matrix.to_rows();
        }
        let whole = whole.is_finite().then(|| bytemuck::cast(*whole));
        self.bounds = whole
            .and_then(|whole| skin.current_bounds(storage, mesh, whole))
            .map_or(Bounds::ABSENT, Aabb::to_bounds);
    }
}

impl Skin {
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

    /// The box that an update would give `mesh`, whose local box is `whole`, if that is finite.
    pub(crate) fn current_bounds(
        &self,
        storage: &Storage,
        mesh: Location,
        whole: Aabb,
    ) -> Option<Aabb> {
        let world = Some(world_matrix(storage, mesh)).filter(Affine::is_finite)?;
        let posed = self.joints().zip(self.current_palette(storage, mesh));
        let boxes =
            posed.filter_map(|(joint, matrix)| Some(joint.bounds.or(whole)?.transformed(&matrix)));
        let mut finite = boxes.map(|bounds| bounds.is_valid().then_some(bounds));
        // With no joint that moves a vertex, it is as if there were no skin.
        let unskinned = || Some(whole.transformed(&world)).filter(Aabb::is_valid);
        let first = finite.next().unwrap_or_else(unskinned)?;
        finite.try_fold(first, |union, bounds| Some(union.union(bounds?)))
    }
}
