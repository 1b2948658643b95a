//! Chooses a view's levels of detail, and remembers them for its hysteresis.

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use pleach_simd::{IDENTITY, Lens, Matrix, single};

use crate::spatial::Detail;
use crate::storage::{Flag, Location};
use crate::tables::{GeometryLevels, Membership, SideTable, Switches};
use crate::types::Slot;
use crate::{NodeId, NodeRef, Scene, View};

/// The level that each node had when a view last looked at it, by slot.
///
/// Several tasks may look at one node, for views that share this. They all come to the same level, whether they
/// read the old entry or the new one, so relaxed atomics are enough.
#[derive(Default)]
struct LastLevels(Vec<AtomicU16>);

impl LastLevels {
    /// An entry holds one more than the level in this many bits, or zero. The others tell apart the nodes that
    /// have had the slot.
    const LEVEL_BITS: u32 = 4;

    fn cover(&mut self, scene: &Scene) {
        self.0
            .resize_with(scene.storage.slot_count(), AtomicU16::default);
    }

    /// Replaces a node's level with what `choose` makes of its last one, and returns that.
    #[inline(always)]
    fn replace(&self, node: NodeId, choose: impl FnOnce(Option<u8>) -> u8) -> u8 {
        let (entry, owner) = (
            &self.0[node.slot().index()],
            (node.0.generation() as u16) << Self::LEVEL_BITS,
        );
        let old = entry.load(Relaxed);
        let stored = Some(old ^ owner).filter(|stored| stored >> Self::LEVEL_BITS == 0);
        let level = choose(stored.and_then(|stored| (stored as u8).checked_sub(1)));
        let new = owner | u16::from(level + 1);
        // Most levels stay as they are, and a store would take the cache line from the other cores.
        if new != old {
            entry.store(new, Relaxed);
        }
        level
    }
}

/// What the hysteresis of one view keeps. A node may have both a geometry with levels and a group.
#[derive(Default)]
struct ViewMemory {
    geometries: LastLevels,
    groups: LastLevels,
}

/// What the hysteresis of all views keeps, by their place in a call.
#[derive(Default)]
pub(super) struct LevelMemory(Vec<ViewMemory>);

impl LevelMemory {
    pub(super) fn prepare(&mut self, scene: &Scene, views: &[View]) {
        self.0
            .resize_with(self.0.len().max(views.len()), ViewMemory::default);
        for (index, memory) in self.0.iter_mut().enumerate().take(views.len()) {
            if views[index].detail.hysteresis > 0.0 && first_alike(views, index) == index {
                if scene.geometries.has_levels() {
                    memory.geometries.cover(scene);
                }
                if !scene.tables.level_groups.is_empty() {
                    memory.groups.cover(scene);
                }
            }
        }
    }

    /// The chooser for one of the views that it has been [prepared](Self::prepare) for.
    pub(super) fn chooser<'a>(
        &'a self,
        scene: &'a Scene,
        views: &[View],
        index: usize,
    ) -> Chooser<'a> {
        let detail: Detail = views[index].detail;
        let square = |factor: f32| factor * factor;
        Chooser {
            scene,
            lens: detail.lens(),
            slack: [1.0 + detail.hysteresis, 1.0 - detail.hysteresis].map(square),
            memory: (detail.hysteresis > 0.0).then(|| &self.0[first_alike(views, index)]),
        }
    }
}

/// The first view that chooses as the one at `index` does.
fn first_alike(views: &[View], index: usize) -> usize {
    views
        .iter()
        .position(|view| view.detail == views[index].detail)
        .unwrap_or(index)
}

/// Chooses the levels of one view. Asking twice gives the same answer.
#[derive(Clone, Copy)]
pub(super) struct Chooser<'a> {
    scene: &'a Scene,
    pub(super) lens: Lens,
    /// Times these, the square of a size gives the finest and the coarsest level that a node may keep.
    slack: [f32; 2],
    memory: Option<&'a ViewMemory>,
}

/// The level of a node's geometry that a view has chosen.
#[derive(Clone, Copy)]
pub(super) struct Chosen {
    pub(super) level: u8,
    pub(super) geometry: Slot,
}

impl Chooser<'_> {
    #[inline(always)]
    pub(super) fn has_hysteresis(&self) -> bool {
        self.memory.is_some()
    }

    #[inline(always)]
    pub(super) fn without_hysteresis(self) -> Self {
        let memory = None;
        Self { memory, ..self }
    }

    #[inline(always)]
    fn choose(
        &self,
        node: NodeId,
        switches: &Switches,
        squared_size: f32,
        last: Option<&LastLevels>,
    ) -> u8 {
        let Some(last) = last else {
            return switches.level_at(squared_size);
        };
        last.replace(
            node,
            #[inline(always)]
            |last| match last {
                Some(last) => {
                    let [finest, coarsest] = self
                        .slack
                        .map(|slack| switches.level_at(squared_size * slack));
                    last.max(finest).min(coarsest)
                }
                None => switches.level_at(squared_size),
            },
        )
    }

    /// What a node with a geometry, which has these levels, is drawn with, if anything.
    #[inline(always)]
    pub(super) fn of_geometry(
        &self,
        node: NodeId,
        geometry: Slot,
        levels: &GeometryLevels,
        squared_size: f32,
    ) -> Option<Chosen> {
        if levels.is_empty() {
            return Some(Chosen { level: 0, geometry });
        }
        let level = self.choose(
            node,
            &levels.switches,
            squared_size,
            self.memory.map(|all| &all.geometries),
        );
        Some(Chosen {
            level,
            geometry: levels.geometry(level)?,
        })
    }

    /// The same for one row on its own.
    pub(super) fn of_row(&self, at: Location) -> Option<Chosen> {
        let (storage, geometry) = (&self.scene.storage, self.scene.storage.geometry(at));
        let world = match storage.has_flag(at, Flag::Skinned) {
            true => leading_matrix(self.scene, storage.slot(at)),
            false => &storage.world(at.page()).matrices[at.row()],
        };
        let size = single::squared_size(&self.lens, world, self.scene.geometries.sphere(geometry));
        self.of_geometry(
            storage.id(at),
            geometry,
            self.scene.geometries.levels(geometry),
            size,
        )
    }

    /// Whether a node is the root of a level that its group does not draw.
    pub(super) fn passes_over(&self, root: Slot) -> bool {
        let (scene, groups) = (self.scene, &self.scene.tables.level_groups);
        let is_passed_over = |Membership { group, level }| {
            let placed = groups.get(group.slot())?;
            let world = NodeRef::new(scene, scene.storage.location(group.slot())).world_matrix();
            let size = single::squared_size(
                &self.lens,
                &world.to_rows(),
                &placed.group.sphere?.to_array(),
            );
            Some(
                level
                    != self.choose(
                        group,
                        &placed.switches,
                        size,
                        self.memory.map(|all| &all.groups),
                    ),
            )
        };
        groups.membership(root).and_then(is_passed_over) == Some(true)
    }
}

/// The matrix that decides the winding of a row with a skin, and carries its geometry's sphere.
#[inline]
pub(super) fn leading_matrix(scene: &Scene, mesh: Slot) -> &Matrix {
    scene
        .tables
        .skins
        .mesh(mesh)
        .map_or(&IDENTITY, |mesh| bytemuck::cast_ref(&mesh.leading_matrix))
}
