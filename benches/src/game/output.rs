//! What each side has made by the end of a frame.

use std::array;

use pleach::{Affine, GpuState, PreviousMatrix};

use super::assets::Assets;
use super::batches::Batches;
use super::meshes::MeshId;
use super::views::VIEWS;

/// A node's index in the GPU's buffers. Each side gives out its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Slot(pub(super) u32);

impl Slot {
    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The state of a slot that draws nothing.
pub(super) const VACANT: GpuState = GpuState {
    flags: 0,
    layers: 0,
    opacity: 0.0,
    geometry: 0,
};

/// Vectors that stand in for mapped memory. A frame writes them, and never reads them.
///
/// Only a node with a mesh needs its records.
pub(super) struct GpuBuffers {
    /// By slot.
    pub(super) worlds: Vec<Affine>,
    /// By slot.
    pub(super) previous: Vec<PreviousMatrix>,
    /// By slot.
    pub(super) states: Vec<GpuState>,
    /// One palette for each character, which its meshes share.
    pub(super) palettes: Vec<Affine>,
    /// Where each joint of each character is in `palettes`: by kind, and then by number.
    pub(super) joint_places: Vec<usize>,
    /// The mesh that each value of [`GpuState::geometry`] stands for.
    pub(super) meshes: Vec<MeshId>,
}

impl GpuBuffers {
    /// The palettes' matrices, in an order that both sides share.
    pub(super) fn joint_matrices(&self) -> impl Iterator<Item = &Affine> {
        self.joint_places.iter().map(|&place| &self.palettes[place])
    }

    pub(super) fn resize(&mut self, slots: usize) {
        self.worlds.resize(slots, Affine::IDENTITY);
        let previous = PreviousMatrix(Affine::IDENTITY);
        self.previous.resize(slots, previous);
        self.states.resize(slots, VACANT);
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Hit {
    pub(super) slot: Slot,
    pub(super) distance: f32,
}

pub(super) struct Output {
    pub(super) gpu: GpuBuffers,
    pub(super) views: [Batches; VIEWS],
    /// The nearest of each ray.
    pub(super) hits: Vec<Option<Hit>>,
}

impl Output {
    /// With no slots yet, and with `meshes` for [`GpuBuffers::meshes`].
    pub(super) fn new(assets: &Assets, meshes: Vec<MeshId>) -> Self {
        let kinds = assets.actors.iter().zip(assets.size.actors);
        let joints = kinds
            .map(|(model, actors)| model.binds.len() * actors)
            .sum();
        Self {
            gpu: GpuBuffers {
                worlds: Vec::new(),
                previous: Vec::new(),
                states: Vec::new(),
                palettes: vec![Affine::IDENTITY; joints],
                joint_places: (0..joints).collect(),
                meshes,
            },
            views: array::from_fn(|_| Batches::new(&assets.meshes)),
            hits: vec![None; assets.size.rays],
        }
    }
}
