//! The skins of a scene, and which of them are stale.

use std::mem;

use hashbrown::{HashMap, HashSet};
use pleach_simd::{Bounds, IDENTITY, LANES, Matrix, RowMask};

use super::{NodeSet, SideTable};
use crate::base::lookahead;
use crate::base::memory::{ShrinkingMap, entry_at, heap_bytes, release_excess};
use crate::base::validate::{Validity, ensure};
use crate::storage::{ATTACHED, DETACHED, Page, SkinBoxLink, StaleRows, Storage};
use crate::types::Slot;
use crate::{Affine, NodeMap, Skin};

#[derive(Clone)]
struct Skinned {
    mesh: Slot,
    skin: Skin,
    /// `None` while it is being worked out.
    pose: Option<Pose>,
    is_stale: bool,
}

/// A pose on its way through an update.
#[derive(Clone)]
pub(crate) struct PoseJob {
    index: usize,
    pub(crate) pose: Pose,
}

#[derive(Clone, Default)]
pub(crate) struct Skins {
    all: Vec<Skinned>,
    /// Into `all`, by mesh.
    indexes: HashMap<Slot, usize>,
    users: JointUsers,
    /// During an update, the meshes whose skins are stale. Between updates, marked rows say so.
    stale: Vec<Slot>,
    /// Whether all are, which saves finding each.
    are_all_stale: bool,
    jobs: Vec<PoseJob>,
}

impl Skins {
    pub(crate) fn get(&self, mesh: Slot) -> Option<&Skin> {
        Some(&self.all[*self.indexes.get(&mesh)?].skin)
    }

    pub(crate) fn palette(&self, mesh: Slot) -> &[crate::Affine] {
        let skinned = self.indexes.get(&mesh).map(|&index| &self.all[index]);
        let palette = skinned.and_then(|s| Some(s.pose.as_ref()?.palette(&s.skin)));
        palette.unwrap_or_default()
    }

    /// Sets a node's skin. The update that this calls for finds it stale.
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
                .each_unless_repeated(page.ids[row].slot(), &mut last, &mut mark);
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

    /// Takes out the poses of the stale skins, until [`Skins::store`].
    pub(crate) fn take_stale_jobs(&mut self) -> Vec<PoseJob> {
        if mem::take(&mut self.are_all_stale) {
            for (index, skinned) in self.all.iter_mut().enumerate() {
                let pose = skinned.pose.take();
                self.jobs.extend(pose.map(|pose| PoseJob { index, pose }));
            }
        }
        let mut stale = mem::take(&mut self.stale);
        // They were found in depth-first order, which is how their joints mostly lie in memory.
        let jobs = self.take_jobs(stale.drain(..));
        self.stale = stale;
        jobs
    }

    /// The same for those of some meshes.
    pub(crate) fn take_jobs(&mut self, meshes: impl Iterator<Item = Slot>) -> Vec<PoseJob> {
        meshes.for_each(|mesh| self.take_job(mesh));
        mem::take(&mut self.jobs)
    }

    /// Puts poses back, and marks their meshes for the round that takes their boxes in.
    pub(crate) fn store(&mut self, mut jobs: Vec<PoseJob>, storage: &mut Storage) {
        let mut coming = jobs.drain(..);
        while let Some(PoseJob { index, pose }) = coming.next() {
            for (link, distance) in SkinBoxLink::ALL.into_iter().zip(lookahead::SKIN_BOX_LINKS) {
                if let Some(job) = coming.as_slice().get(distance) {
                    storage.prefetch_skin_box(self.all[job.index].mesh, link);
                }
            }
            let skinned = &mut self.all[index];
            storage.set_skin_box(storage.location(skinned.mesh), Some(pose.bounds));
            (skinned.pose, skinned.is_stale) = (Some(pose), false);
        }
        drop(coming);
        self.jobs = jobs;
    }

    /// Leaves the skins that a partial update has not posed to a later one, by marking their rows.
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
    fn remove(&mut self, node: Slot, storage: &mut Storage) {
        self.take(node, storage);
        let mark = |mesh| storage.mark_bounds_dirty(storage.location(mesh));
        self.users.each(node, mark);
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
                self.users.each(joint, |user| is_listed |= user == *mesh);
                ensure!(is_listed, "{joint:?} of {mesh:?}");
            }
        }
        Ok(())
    }
}

fn living_joints(skin: &Skin, storage: &Storage) -> impl Iterator<Item = Slot> {
    let living = skin
        .nodes
        .iter()
        .filter(|&&node| storage.locate(node).is_ok());
    living.map(|node| node.slot())
}

/// No mesh lies in the slot of a hidden root.
const NONE: Slot = DETACHED;
const SEVERAL: Slot = ATTACHED;

#[derive(Clone, Debug, Default)]
pub(crate) struct JointUsers {
    /// By the joint's slot, the one mesh that it moves, as is usual.
    single: Vec<Slot>,
    several: HashMap<Slot, NodeSet>,
}

impl JointUsers {
    /// Visits the meshes that a joint moves.
    fn each(&self, joint: Slot, visit: impl FnMut(Slot)) {
        self.each_unless_repeated(joint, &mut { NONE }, visit);
    }

    /// As [`JointUsers::each`], for a run of joints. Neighbouring joints mostly move the same one
    /// mesh, which is visited for the first of them alone: `last` remembers it between calls.
    #[inline]
    fn each_unless_repeated(&self, joint: Slot, last: &mut Slot, mut visit: impl FnMut(Slot)) {
        match self.single.get(joint.index()).copied().unwrap_or(NONE) {
            NONE => {}
            SEVERAL => self.several[&joint].iter().for_each(visit),
            mesh if std::mem::replace(last, mesh) == mesh => {}
            mesh => visit(mesh),
        }
    }

    /// It may be there already, since a skin can name a joint twice.
    pub(crate) fn add(&mut self, joint: Slot, mesh: Slot) {
        let single = entry_at(&mut self.single, joint.index(), NONE);
        if *single == NONE || *single == mesh {
            *single = mesh;
            return;
        }
        let first = NodeSet::One(std::mem::replace(single, SEVERAL));
        self.several.entry(joint).or_insert(first).insert(mesh);
    }

    /// It may be gone already.
    pub(crate) fn remove(&mut self, joint: Slot, mesh: Slot) {
        if let Some(meshes) = self.several.get_mut(&joint) {
            meshes.remove(mesh);
            if meshes.len() == 0 {
                self.clear(joint);
            }
        } else if self.single[joint.index()] == mesh {
            self.clear(joint);
        }
    }

    pub(crate) fn clear(&mut self, joint: Slot) {
        if let Some(single) = self.single.get_mut(joint.index()) {
            *single = NONE;
            self.several.remove_and_shrink(&joint);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let sets: usize = self.several.values().map(NodeSet::heap_bytes).sum();
        heap_bytes(&self.single) + self.several.allocation_size() + sets
    }
}

/// What an update derives for a skin.
#[derive(Clone)]
pub(crate) struct Pose {
    /// The last block is padded.
    pub(crate) palette: Box<[[Matrix; LANES]]>,
    /// [`Bounds::ABSENT`] without geometry, or if it is not finite.
    pub(crate) bounds: Bounds,
}

impl Pose {
    pub(crate) fn blank(skin: &Skin) -> Self {
        Self {
            palette: vec![[IDENTITY; LANES]; skin.binding.blocks.len()].into(),
            bounds: Bounds::ABSENT,
        }
    }

    pub(crate) fn palette(&self, skin: &Skin) -> &[Affine] {
        bytemuck::cast_slice(&self.palette.as_flattened()[..skin.nodes.len()])
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        size_of_val(&*self.palette)
    }
}
