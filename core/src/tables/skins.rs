//! The skins of a scene, their poses, and which of them are stale. `update/skins.rs` computes the
//! poses.

use std::mem;

use hashbrown::{HashMap, HashSet};
use pleach_simd::{Bounds, IDENTITY, LANES, Matrix, RowMask};

use super::{NodeSet, SideTable};
use crate::base::lookahead;
use crate::base::memory::{ShrinkingMap, entry_at, heap_bytes, release_excess};
use crate::base::panics::CaughtPanic;
use crate::base::validate::{Validity, ensure};
use crate::storage::{ATTACHED, DETACHED, Page, SkinBoxLink, StaleRows, Storage};
use crate::types::Slot;
use crate::{Affine, NodeMap, Skin};

/// A node that has a skin. Such a node is called a *mesh* in this file.
#[derive(Clone)]
struct Skinned {
    mesh: Slot,
    skin: Skin,
    /// `None` while an update has taken the pose out as a [`PoseJob`].
    pose: Option<Pose>,
    /// Whether the mesh is listed in [`Skins::stale`] and has yet to be posed.
    is_stale: bool,
}

/// A pose that has been taken out of the table, so that an update can recompute it on any thread.
#[derive(Clone)]
pub(crate) struct PoseJob {
    /// Where the pose belongs in [`Skins::all`].
    index: usize,
    pub(crate) pose: Pose,
}

/// The table of skins.
#[derive(Clone, Default)]
pub(crate) struct Skins {
    all: Vec<Skinned>,
    /// Each mesh's index into `all`.
    indexes: HashMap<Slot, usize>,
    users: JointUsers,
    /// The meshes that the update in progress has to pose. It is empty between updates, when the
    /// dirty marks on the rows of meshes and joints tell which skins are stale.
    stale: Vec<Slot>,
    /// Whether the update in progress has to pose every skin, which saves listing each in `stale`.
    are_all_stale: bool,
    /// The buffer for jobs, kept so that a steady frame allocates nothing.
    jobs: Vec<PoseJob>,
}

impl Skins {
    pub(crate) fn get(&self, mesh: Slot) -> Option<&Skin> {
        Some(&self.all[*self.indexes.get(&mesh)?].skin)
    }

    /// A mesh's palette as of the last update. It is empty if the node has no skin.
    pub(crate) fn palette(&self, mesh: Slot) -> &[Affine] {
        let skinned = self.indexes.get(&mesh).map(|&index| &self.all[index]);
        let palette = skinned.and_then(|s| Some(s.pose.as_ref()?.palette(&s.skin)));
        palette.unwrap_or_default()
    }

    /// Sets or removes a node's skin. This marks the node's box as dirty, so the next update poses
    /// the skin.
    pub(crate) fn replace(&mut self, storage: &mut Storage, mesh: Slot, skin: Option<Skin>) {
        self.take(mesh, storage);
        storage.set_skin_box(
            storage.location(mesh),
            skin.as_ref().map(|_| Bounds::ABSENT),
        );
        let Some(skin) = skin else { return };
        for joint in living_joints(&skin, storage) {
            self.users.add(joint, mesh);
        }
        self.indexes.insert(mesh, self.all.len());
        self.all.push(Skinned {
            mesh,
            pose: Some(Pose::blank(&skin)),
            skin,
            is_stale: false,
        });
    }

    /// Finds the skins whose joints or meshes an update is about to move.
    pub(crate) fn find_stale(&mut self, storage: &Storage, stale: impl Iterator<Item = StaleRows>) {
        for StaleRows {
            page,
            matrices,
            boxes,
        } in stale
        {
            self.find_stale_in(storage.page(page), matrices, boxes);
        }
    }

    /// Marks the skins of the meshes among `boxes`, and the skins with a joint among `matrices`.
    fn find_stale_in(&mut self, page: Page<'_>, matrices: RowMask, boxes: RowMask) {
        let mut mark = |mesh: Slot| {
            if !mem::replace(&mut self.all[self.indexes[&mesh]].is_stale, true) {
                self.stale.push(mesh);
            }
        };
        let mut last = NONE;
        for row in page.skinned() & boxes {
            last = page.ids[row].slot();
            mark(last);
        }
        for row in matrices {
            self.users
                .for_each_unless_repeated(page.ids[row].slot(), &mut last, &mut mark);
        }
    }

    /// Stands in for [`Skins::find_stale`] when an update moves every node.
    pub(crate) fn mark_all_stale(&mut self) {
        self.are_all_stale = true;
    }

    /// The mesh and the skin of a job.
    #[inline]
    pub(crate) fn mesh_and_skin(&self, job: &PoseJob) -> (Slot, &Skin) {
        let Skinned { mesh, skin, .. } = &self.all[job.index];
        (*mesh, skin)
    }

    /// Takes out the poses of the stale skins, as jobs. [`Skins::store`] puts them back.
    pub(crate) fn take_stale_jobs(&mut self) -> Vec<PoseJob> {
        if mem::take(&mut self.are_all_stale) {
            for (index, skinned) in self.all.iter_mut().enumerate() {
                let pose = skinned.pose.take();
                self.jobs.extend(pose.map(|pose| PoseJob { index, pose }));
            }
        }
        let mut stale = mem::take(&mut self.stale);
        // The meshes were found in depth-first order, which is mostly the order of their joints in
        // memory too.
        let jobs = self.take_jobs(stale.drain(..));
        self.stale = stale;
        jobs
    }

    /// Takes out the poses of the given meshes, stale or not, as jobs.
    pub(crate) fn take_jobs(&mut self, meshes: impl Iterator<Item = Slot>) -> Vec<PoseJob> {
        meshes.for_each(|mesh| self.take_job(mesh));
        mem::take(&mut self.jobs)
    }

    /// Puts recomputed poses back, and marks their meshes' boxes as dirty, so that the update's
    /// second round brings the new boxes into the pages and the directory.
    pub(crate) fn store(&mut self, mut jobs: Vec<PoseJob>, storage: &mut Storage) {
        let mut remaining = jobs.drain(..);
        while let Some(PoseJob { index, pose }) = remaining.next() {
            for (link, distance) in SkinBoxLink::ALL.into_iter().zip(lookahead::SKIN_BOX_LINKS) {
                if let Some(job) = remaining.as_slice().get(distance) {
                    storage.prefetch_skin_box(self.all[job.index].mesh, link);
                }
            }
            let skinned = &mut self.all[index];
            storage.set_skin_box(storage.location(skinned.mesh), Some(pose.bounds));
            (skinned.pose, skinned.is_stale) = (Some(pose), false);
        }
        drop(remaining);
        self.jobs = jobs;
    }

    /// Leaves the stale skins that a partial update has not posed to a later update, by marking
    /// their meshes' boxes as dirty.
    pub(crate) fn defer_stale(&mut self, storage: &mut Storage) {
        for mesh in self.stale.drain(..) {
            if mem::take(&mut self.all[self.indexes[&mesh]].is_stale) {
                storage.mark_bounds_dirty(storage.location(mesh));
            }
        }
    }

    fn take_job(&mut self, mesh: Slot) {
        if let Some(&index) = self.indexes.get(&mesh)
            && let Some(pose) = self.all[index].pose.take()
        {
            self.jobs.push(PoseJob { index, pose });
        }
    }
}

impl SideTable for Skins {
    type Entry = Skin;

    #[inline]
    fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    fn copy(&self, mesh: Slot) -> Option<Skin> {
        self.get(mesh).cloned()
    }

    fn take(&mut self, mesh: Slot, storage: &mut Storage) -> Option<Skin> {
        let index = self.indexes.remove_and_shrink(&mesh)?;
        let skin = self.all.swap_remove(index).skin;
        for joint in living_joints(&skin, storage) {
            self.users.remove(joint, mesh);
        }
        if let Some(moved) = self.all.get(index) {
            self.indexes.insert(moved.mesh, index);
        }
        let needed = self.all.len();
        release_excess(&mut self.all, needed);
        release_excess(&mut self.jobs, needed);
        Some(skin)
    }

    fn put(&mut self, mesh: Slot, skin: Skin, map: &NodeMap, storage: &mut Storage) {
        let skin = skin.retargeted(|joint| map.resolve(joint));
        self.replace(storage, mesh, Some(skin));
    }

    /// The node may also be a joint. The meshes that lose it have to be posed again.
    fn remove(&mut self, node: Slot, storage: &mut Storage, _: &mut CaughtPanic) {
        self.take(node, storage);
        let mark = |mesh| storage.mark_bounds_dirty(storage.location(mesh));
        self.users.for_each(node, mark);
        self.users.clear(node);
    }

    fn snapshot(&self) -> Self {
        self.clone()
    }

    /// A binding counts once, however many skins share it.
    fn heap_bytes(&self) -> usize {
        let mut counted = HashSet::new();
        let bytes = |Skinned { skin, pose, .. }: &Skinned| {
            let is_new = counted.insert(skin.binding_key());
            let binding = if is_new { skin.binding.heap_bytes() } else { 0 };
            binding + size_of_val(&*skin.nodes) + pose.as_ref().map_or(0, Pose::heap_bytes)
        };
        self.all.iter().map(bytes).sum::<usize>()
            + heap_bytes(&self.all)
            + self.indexes.allocation_size()
            + self.users.heap_bytes()
            + heap_bytes(&self.stale)
            + heap_bytes(&self.jobs)
    }

    fn validate(&self, storage: &Storage) -> Validity {
        let pages = storage.pages_of(storage.everything());
        let rows: usize = pages
            .map(|part| storage.page(part.page).skinned().len())
            .sum();
        ensure!(rows == self.all.len() && rows == self.indexes.len() && self.jobs.is_empty());
        for (
            index,
            Skinned {
                mesh,
                skin,
                is_stale,
                ..
            },
        ) in self.all.iter().enumerate()
        {
            ensure!(self.indexes.get(mesh) == Some(&index) && storage.is_alive(*mesh));
            ensure!(!is_stale && self.stale.is_empty());
            for joint in living_joints(skin, storage) {
                let mut is_listed = false;
                self.users
                    .for_each(joint, |user| is_listed |= user == *mesh);
                ensure!(is_listed, "{joint:?} of {mesh:?}");
            }
        }
        Ok(())
    }
}

/// The slots of a skin's joints that have not been despawned.
fn living_joints(skin: &Skin, storage: &Storage) -> impl Iterator<Item = Slot> {
    let living = skin
        .nodes
        .iter()
        .filter(|&&node| storage.locate(node).is_ok());
    living.map(|node| node.slot())
}

/// In [`JointUsers::single`], a joint that moves no mesh. This and [`SEVERAL`] are the slots of the
/// hidden roots, which no mesh can have.
const NONE: Slot = DETACHED;
/// In [`JointUsers::single`], a joint whose meshes are listed in [`JointUsers::several`].
const SEVERAL: Slot = ATTACHED;

/// For each joint, the meshes whose skins use it.
#[derive(Clone, Debug, Default)]
struct JointUsers {
    /// By the joint's slot: the one mesh that it moves, as is usual, or [`NONE`] or [`SEVERAL`].
    single: Vec<Slot>,
    /// The meshes of each joint that is marked [`SEVERAL`].
    several: HashMap<Slot, NodeSet>,
}

impl JointUsers {
    /// Visits the meshes that a joint moves.
    fn for_each(&self, joint: Slot, visit: impl FnMut(Slot)) {
        self.for_each_unless_repeated(joint, &mut { NONE }, visit);
    }

    /// As [`JointUsers::for_each`], for a run of joints. Neighbouring joints mostly move the same
    /// single mesh, so a joint's only mesh is skipped if it equals `last`, which remembers the
    /// previous such mesh between calls.
    #[inline]
    fn for_each_unless_repeated(&self, joint: Slot, last: &mut Slot, mut visit: impl FnMut(Slot)) {
        match self.single.get(joint.index()).copied().unwrap_or(NONE) {
            NONE => {}
            SEVERAL => self.several[&joint].iter().for_each(visit),
            mesh if mem::replace(last, mesh) == mesh => {}
            mesh => visit(mesh),
        }
    }

    /// Records that `joint` moves `mesh`. Repeating this is harmless, as a skin can name a joint
    /// twice.
    fn add(&mut self, joint: Slot, mesh: Slot) {
        let single = entry_at(&mut self.single, joint.index(), NONE);
        if *single == NONE || *single == mesh {
            *single = mesh;
            return;
        }
        let first = NodeSet::One(mem::replace(single, SEVERAL));
        self.several.entry(joint).or_insert(first).insert(mesh);
    }

    /// Records that `joint` no longer moves `mesh`. The pair may be absent already: a skin can name
    /// a joint twice, and a despawn may have cleared the joint before it reaches the mesh.
    fn remove(&mut self, joint: Slot, mesh: Slot) {
        if let Some(meshes) = self.several.get_mut(&joint) {
            meshes.remove(mesh);
            if meshes.len() == 0 {
                self.clear(joint);
            }
        } else if self.single[joint.index()] == mesh {
            self.clear(joint);
        }
    }

    /// Forgets all meshes of a joint.
    fn clear(&mut self, joint: Slot) {
        if let Some(single) = self.single.get_mut(joint.index()) {
            *single = NONE;
            self.several.remove_and_shrink(&joint);
        }
    }

    fn heap_bytes(&self) -> usize {
        let sets: usize = self.several.values().map(NodeSet::heap_bytes).sum();
        heap_bytes(&self.single) + self.several.allocation_size() + sets
    }
}

/// What an update derives for a skin.
#[derive(Clone)]
pub(crate) struct Pose {
    /// Each joint's world matrix times its inverse bind matrix. The last block is padded.
    pub(crate) palette: Box<[[Matrix; LANES]]>,
    /// The mesh's world box. It is [`Bounds::ABSENT`] if the mesh has no geometry, or if the box is
    /// not finite.
    pub(crate) bounds: Bounds,
}

impl Pose {
    /// A pose of the right size for a skin, for the next update to fill.
    pub(crate) fn blank(skin: &Skin) -> Self {
        Self {
            palette: vec![[IDENTITY; LANES]; skin.binding.blocks.len()].into(),
            bounds: Bounds::ABSENT,
        }
    }

    /// The palette without its padding.
    fn palette(&self, skin: &Skin) -> &[Affine] {
        bytemuck::cast_slice(&self.palette.as_flattened()[..skin.nodes.len()])
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.palette)
    }
}
