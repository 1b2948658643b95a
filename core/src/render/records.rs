//! The records of a renderer's buffers: what each slot holds, laid out as shaders read it.

use std::borrow::Borrow;

use bytemuck::{Pod, Zeroable};

use crate::types::Slot;
use crate::{Affine, Error, Frame, NodeRef};

/// Plain data that a renderer can keep for each [slot](crate::NodeId::gpu_slot): the world matrix
/// as an [`Affine`], a [`PreviousMatrix`], [`GpuBounds`] or [`GpuState`].
///
/// Each is a multiple of 16 bytes, with the same layout in WGSL, in GLSL's std140 and std430, and
/// in an HLSL structured buffer. A matrix is a `mat3x4` in the first two, and has to be a
/// `row_major float3x4` in HLSL. A slot without an attached node is all zeros.
///
/// Implement it for a struct of your own to fill one buffer with several. The feed reports changes
/// to what the four hold. If yours holds more, [mark](crate::NodeMut::mark_changed) a node when
/// that changes.
///
/// ```
/// use bytemuck::{Pod, Zeroable}; // with its `derive` feature
/// use pleach::{Affine, GpuRecord, NodeRef};
///
/// #[derive(Clone, Copy, Pod, Zeroable)]
/// #[repr(C)]
/// struct Instance {
///     world: Affine,
///     tint: [f32; 4],
/// }
///
/// impl GpuRecord for Instance {
///     fn of(node: NodeRef<'_>) -> Self {
///         let tint = if node.has_tag("selected") { [1.0, 0.5, 0.0, 1.0] } else { [1.0; 4] };
///         Self { world: Affine::of(node), tint }
///     }
/// }
/// ```
pub trait GpuRecord: Pod + Send + Sync {
    /// A node's record. The library's own records cost what the node's [world
    /// matrix](NodeRef::world_matrix) or its [own box](NodeRef::own_world_bounds) does.
    fn of(node: NodeRef<'_>) -> Self;
}

impl GpuRecord for Affine {
    #[inline]
    fn of(node: NodeRef<'_>) -> Self {
        node.world_matrix()
    }
}

/// A node's [world matrix of the last frame](NodeRef::previous_world_matrix), 48 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct PreviousMatrix(pub Affine);

impl GpuRecord for PreviousMatrix {
    #[inline]
    fn of(node: NodeRef<'_>) -> Self {
        Self(node.previous_world_matrix())
    }
}

/// A node's own world box, 32 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct GpuBounds {
    /// The least corner, at byte 0.
    pub min: [f32; 3],
    /// At byte 12: 1 if the node has a box, and 0 if it has no geometry or is not finite.
    pub is_present: u32,
    /// The greatest corner, at byte 16.
    pub max: [f32; 3],
    /// Zero. A later release may use it.
    pub reserved: u32,
}

impl GpuRecord for GpuBounds {
    #[inline]
    fn of(node: NodeRef<'_>) -> Self {
        node.own_world_bounds()
            .map_or(Self::zeroed(), |bounds| Self {
                min: bounds.min.into(),
                is_present: 1,
                max: bounds.max.into(),
                reserved: 0,
            })
    }
}

/// A node's render state, 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct GpuState {
    /// At byte 0: the bits that this type's constants name. A later release may use the others.
    pub flags: u32,
    /// At byte 4: its [layers](NodeRef::layers).
    pub layers: u32,
    /// At byte 8: its [opacity](NodeRef::opacity).
    pub opacity: f32,
    /// At byte 12: its geometry's [slot](crate::GeometryId::gpu_slot), or zero if it has none.
    pub geometry: u32,
}

impl GpuState {
    /// The slot holds an attached node.
    pub const PRESENT: u32 = 1;
    /// It has geometry.
    pub const HAS_GEOMETRY: u32 = 1 << 1;
    /// It and all its ancestors are visible and enabled.
    pub const SHOWN: u32 = 1 << 2;
    /// It is [mirrored](NodeRef::is_mirrored), so its triangles wind the other way.
    pub const MIRRORED: u32 = 1 << 3;
    /// It is [blended](NodeRef::is_blended).
    pub const BLENDED: u32 = 1 << 4;
    /// It [casts a shadow](NodeRef::casts_shadow).
    pub const CASTS_SHADOW: u32 = 1 << 5;
    /// It [receives shadows](NodeRef::receives_shadow).
    pub const RECEIVES_SHADOW: u32 = 1 << 6;
    /// It is [never culled](NodeRef::is_never_culled).
    pub const NEVER_CULLED: u32 = 1 << 7;
    /// It is [occluded](NodeRef::is_occluded).
    pub const OCCLUDED: u32 = 1 << 8;
    /// It [clips](NodeRef::clips) its descendants.
    pub const CLIPS: u32 = 1 << 9;
    /// It is [pickable](NodeRef::is_pickable).
    pub const PICKABLE: u32 = 1 << 10;
    /// It has a [skin](NodeRef::skin).
    pub const SKINNED: u32 = 1 << 11;
}

impl GpuRecord for GpuState {
    fn of(node: NodeRef<'_>) -> Self {
        let bit = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
        let is_shown = node.is_visible_in_tree() && node.is_enabled_in_tree();
        let flags = Self::PRESENT
            | bit(node.has_geometry(), Self::HAS_GEOMETRY)
            | bit(is_shown, Self::SHOWN)
            | bit(node.is_mirrored(), Self::MIRRORED)
            | bit(node.is_blended(), Self::BLENDED)
            | bit(node.casts_shadow(), Self::CASTS_SHADOW)
            | bit(node.receives_shadow(), Self::RECEIVES_SHADOW)
            | bit(node.is_never_culled(), Self::NEVER_CULLED)
            | bit(node.is_occluded(), Self::OCCLUDED)
            | bit(node.clips(), Self::CLIPS)
            | bit(node.is_pickable(), Self::PICKABLE)
            | bit(node.skin().is_some(), Self::SKINNED);
        Self {
            flags,
            layers: node.layers().bits(),
            opacity: node.opacity(),
            geometry: node.geometry().map_or(0, |geometry| geometry.gpu_slot()),
        }
    }
}

/// # The GPU feed
impl Frame<'_> {
    /// The record of each slot, made as it is asked for. Any number is a slot, and all zeros if no
    /// attached node has it.
    pub fn records<R: GpuRecord>(
        self,
        slots: impl IntoIterator<Item: Borrow<u32>>,
    ) -> impl Iterator<Item = R> {
        let (scene, present) = (self.scene(), self.scene().storage.attached_rows());
        let record = move |slot: u32| {
            let at = present(Slot::of_gpu_slot(slot));
            at.map_or(R::zeroed(), |at| R::of(NodeRef::new(scene, at)))
        };
        slots.into_iter().map(move |slot| record(*slot.borrow()))
    }

    /// Writes the [records](Self::records) of some slots one after another, and never reads
    /// `staging`, which may be mapped GPU memory.
    ///
    /// # Errors
    /// [`Error::StagingLength`], unless it has room for just that many.
    pub fn write_records<R: GpuRecord>(
        &self,
        slots: impl IntoIterator<Item: Borrow<u32>, IntoIter: ExactSizeIterator>,
        staging: &mut [R],
    ) -> Result<(), Error> {
        let slots = slots.into_iter();
        if slots.len() != staging.len() {
            let (needed, given) = (slots.len(), staging.len());
            return Err(Error::StagingLength { needed, given });
        }
        for (place, record) in staging.iter_mut().zip(self.records(slots)) {
            *place = record;
        }
        Ok(())
    }
}
