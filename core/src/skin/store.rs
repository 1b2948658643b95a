//! The skins of a scene, and which of them are stale.

use std::mem;

use hashbrown::{HashMap, HashSet};
use pleach_simd::{Bounds, RowMask};

use super::Skin;
use super::pose::Pose;
use super::users::JointUsers;
use crate::NodeId;
use crate::check::{Checked, ensure};
use crate::handle::Slot;
use crate::memory::{Table, heap_bytes, release_excess};
use crate::storage::{DETACHED, Page, SkinBoxLink, Storage};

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
pub(super) struct Job {
    index: usize,
    pub(super) pose: Pose,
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
    jobs: Vec<Job>,
}

impl Skins {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(crate) fn get(&self, mesh: Slot) -> Option<&Skin> {
        Some(&self.all[*self.indexes.get(&mesh)?].skin)
    }

    pub(crate) fn palette(&self, mesh: Slot) -> &[crate::Affine] {
        let skinned = self.indexes.get(&mesh).map(|&index| &self.all[index]);
        let palette = skinned.and_then(|s| Some(s.pose.as_ref()?.palette(&s.skin)));
        palette.unwrap_or_default()
    }

    /// Sets a node's skin. The update that this calls for finds it stale.
    pub(crate) fn replace(&mut self, storage: &mut Storage, mesh: NodeId, skin: Option<Skin>) {
        let (mesh, at) = (mesh.slot(), storage.location(mesh.slot()));
        self.remove(storage, mesh);
        storage.set_skin_box(at, skin.as_ref().map(|_| Bounds::ABSENT));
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

    fn remove(&mut self, storage: &Storage, mesh: Slot) {
        let Some(index) = self.indexes.take_out(&mesh) else {
            return;
        };
        for joint in living_joints(&self.all.swap_remove(index).skin, storage) {
            self.users.remove(joint, mesh);
        }
        if let Some(moved) = self.all.get(index) {
            self.indexes.insert(moved.mesh, index);
        }
        let needed = self.all.len();
        release_excess(&mut self.all, needed);
        release_excess(&mut self.jobs, needed);
    }

    /// Drops a dying node's skin, and marks the meshes that it is a joint of.
    pub(crate) fn forget(&mut self, storage: &mut Storage, node: Slot) {
        if !self.is_empty() {
            self.remove(storage, node);
            let mark = |mesh| storage.mark_reboxed(storage.location(mesh));
            self.users.each(node, &mut { DETACHED }, mark);
            self.users.clear(node);
        }
    }

    /// Notes rows whose world matrices, and whose boxes, an update replaces.
    pub(crate) fn note_updated(&mut self, page: Page<'_>, matrices: RowMask, boxes: RowMask) {
        let mut mark = |mesh: Slot| {
            if !mem::replace(&mut self.all[self.indexes[&mesh]].is_stale, true) {
                self.stale.push(mesh);
            }
        };
        let mut last = DETACHED;
        for row in page.skinned() & boxes {
            last = page.ids[row].slot();
            mark(last);
        }
        for row in matrices {
            self.users.each(page.ids[row].slot(), &mut last, &mut mark);
        }
    }

    pub(crate) fn note_all_updated(&mut self) {
        self.are_all_stale = true;
    }

    /// The mesh and the skin of a job.
    #[inline]
    pub(super) fn subject(&self, job: &Job) -> (Slot, &Skin) {
        let Skinned { mesh, skin, .. } = &self.all[job.index];
        (*mesh, skin)
    }

    /// Takes out the poses of the stale skins, until [`Skins::store`].
    pub(super) fn lend_stale(&mut self) -> Vec<Job> {
        if mem::take(&mut self.are_all_stale) {
            for (index, skinned) in self.all.iter_mut().enumerate() {
                let pose = skinned.pose.take();
                self.jobs.extend(pose.map(|pose| Job { index, pose }));
            }
        }
        let mut stale = mem::take(&mut self.stale);
        // They were found in depth-first order, which is how their joints mostly lie in memory.
        let jobs = self.lend(stale.drain(..));
        self.stale = stale;
        jobs
    }

    /// The same for those of some meshes.
    pub(super) fn lend(&mut self, meshes: impl Iterator<Item = Slot>) -> Vec<Job> {
        meshes.for_each(|mesh| self.take_job(mesh));
        mem::take(&mut self.jobs)
    }

    /// Puts poses back, and marks their meshes for the round that takes their boxes in.
    pub(super) fn store(&mut self, mut jobs: Vec<Job>, storage: &mut Storage) {
        let mut coming = jobs.drain(..);
        while let Some(Job { index, pose }) = coming.next() {
            for (link, distance) in SkinBoxLink::ALL.into_iter().zip([16, 12, 8, 4]) {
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
                storage.mark_reboxed(storage.location(mesh));
            }
        }
    }

    fn take_job(&mut self, mesh: Slot) {
        if let Some(&index) = self.indexes.get(&mesh)
            && let Some(pose) = self.all[index].pose.take()
        {
            self.jobs.push(Job { index, pose });
        }
    }

    /// A binding counts once, however many skins share it.
    pub(crate) fn heap_bytes(&self) -> usize {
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

    pub(crate) fn validate(&self, storage: &Storage) -> Checked {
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
                    .each(joint, &mut { DETACHED }, |user| is_listed |= user == *mesh);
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
