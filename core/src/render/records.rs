//! The records of a renderer's buffers: what each slot holds, laid out as shaders read it.

use std::borrow::Borrow;
use std::mem;

use bytemuck::{Pod, Zeroable};

use pleach_simd::{LANES, prefetch};

use crate::base::lookahead;
use crate::base::threads::Work;
use crate::storage::{Flag, Flags, Location, PageId, Storage};
use crate::types::Slot;
use crate::{Affine, Changed, Error, Frame, NodeRef, Scene};

/// Plain data that a renderer can keep for each [slot](crate::NodeId::gpu_slot): the world matrix
/// as an [`Affine`], a [`PreviousMatrix`], [`GpuBounds`], [`GpuState`] or [`GpuSkin`].
///
/// Each is a multiple of 16 bytes, with the same layout in WGSL, in GLSL's std140 and std430, and
/// in an HLSL structured buffer. A matrix is a `mat3x4` in the first two, and has to be a
/// `row_major float3x4` in HLSL. A slot without an attached node is all zeros.
///
/// Implement it for a struct of your own to fill one buffer with several. The feed reports changes
/// to what those hold. If yours holds more, [mark](crate::NodeMut::mark_changed) a node when
/// that changes.
///
/// ```
/// use bytemuck::{Pod, Zeroable}; // with its `derive` feature
/// use pleach::{Affine, Changed, GpuRecord, NodeRef};
///
/// #[derive(Clone, Copy, Pod, Zeroable)]
/// #[repr(C)]
/// struct Instance {
///     world: Affine,
///     tint: [f32; 4],
/// }
///
/// impl GpuRecord for Instance {
///     const DEPENDS_ON: Changed = Affine::DEPENDS_ON;
///
///     fn of(node: NodeRef<'_>) -> Self {
///         let tint = if node.has_tag("selected") { [1.0, 0.5, 0.0, 1.0] } else { [1.0; 4] };
///         Self { world: Affine::of(node), tint }
///     }
/// }
/// ```
pub trait GpuRecord: Pod + Send + Sync {
    /// What the record is made from. An [upload](crate::Upload::records) writes it again if one of
    /// these has changed, or its node is added or [marked](crate::NodeMut::mark_changed).
    const DEPENDS_ON: Changed = Changed::ALL;

    /// A node's record. The library's own records cost what the node's [world
    /// matrix](NodeRef::world_matrix) or its [own box](NodeRef::own_world_bounds) does.
    ///
    /// A large [`Patch`](crate::Patch) calls it on several threads, in no particular order.
    fn of(node: NodeRef<'_>) -> Self;

    /// Whether it is one of the library's records, whose `of` can run on any thread. A caller's may read a
    /// thread-local, which [`Frame::write_records`] has to keep working.
    #[doc(hidden)]
    const IS_BUILT_IN: bool = false;

    /// A function from a row of a page to its record, which finds the page's columns only once.
    #[doc(hidden)]
    #[inline(always)]
    fn of_rows(page: RecordPage<'_>) -> impl Fn(usize) -> Self {
        move |row| Self::of(NodeRef::new(page.scene, Location::new(page.id, row)))
    }
}

/// A page of an updated scene. No other crate can name it, and so none can implement `of_rows`.
#[derive(Clone, Copy)]
#[allow(unreachable_pub, missing_debug_implementations)]
pub struct RecordPage<'a> {
    pub(super) scene: &'a Scene,
    pub(super) id: PageId,
}

impl GpuRecord for Affine {
    const DEPENDS_ON: Changed = Changed::MATRIX;
    const IS_BUILT_IN: bool = true;

    #[inline(always)]
    fn of_rows(page: RecordPage<'_>) -> impl Fn(usize) -> Self {
        let matrices = page.scene.storage.world(page.id).matrices;
        move |row| Self::from_rows(matrices[row])
    }

    #[inline]
    fn of(node: NodeRef<'_>) -> Self {
        node.world_matrix()
    }
}

/// A node's [world matrix of the last frame](NodeRef::previous_world_matrix), 48 bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct PreviousMatrix(pub Affine);

impl GpuRecord for PreviousMatrix {
    const DEPENDS_ON: Changed = Changed::PREVIOUS_MATRIX;
    const IS_BUILT_IN: bool = true;

    #[inline(always)]
    fn of_rows(page: RecordPage<'_>) -> impl Fn(usize) -> Self {
        let columns = page.scene.storage.previous_columns(page.id);
        move |row| match columns.get(row) {
            Some(&matrix) => Self(Affine::from_rows(matrix)),
            None => Self::of(NodeRef::new(page.scene, Location::new(page.id, row))),
        }
    }

    #[inline]
    fn of(node: NodeRef<'_>) -> Self {
        Self(node.previous_world_matrix())
    }
}

/// A node's own world box, 32 bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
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
    const DEPENDS_ON: Changed = Changed::BOUNDS;
    const IS_BUILT_IN: bool = true;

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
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
    /// It and all its ancestors are visible and enabled, and none is a coarser [level](crate::LevelGroup).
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
    const DEPENDS_ON: Changed = Changed::STATE;
    const IS_BUILT_IN: bool = true;

    #[inline]
    fn of(node: NodeRef<'_>) -> Self {
        let bit = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
        let own = node.flags();
        let flags = Self::PRESENT
            | bit(node.has_geometry(), Self::HAS_GEOMETRY)
            | bit((own & Flags::NOT_SHOWN).is_empty(), Self::SHOWN)
            | bit(node.is_mirrored(), Self::MIRRORED)
            | bit(own.contains(Flag::Blended), Self::BLENDED)
            | bit(!own.contains(Flag::CastsNoShadow), Self::CASTS_SHADOW)
            | bit(!own.contains(Flag::ReceivesNoShadow), Self::RECEIVES_SHADOW)
            | bit(own.contains(Flag::NeverCull), Self::NEVER_CULLED)
            | bit(own.contains(Flag::Occluded), Self::OCCLUDED)
            | bit(own.contains(Flag::Clip), Self::CLIPS)
            | bit(!own.contains(Flag::NotPickable), Self::PICKABLE)
            | bit(own.contains(Flag::Skinned), Self::SKINNED);
        Self {
            flags,
            layers: node.layers().bits(),
            opacity: node.opacity(),
            geometry: node.geometry().map_or(0, |geometry| geometry.gpu_slot()),
        }
    }
}

/// Where a node's palette lies in the [buffer of palettes](crate::Upload::palettes), 16 bytes. It is
/// all zeros for a node without a skin.
///
/// Nodes that share a palette have the same record. It stays as it is until the node gets another
/// skin, one of its joints is despawned, or the scene is restored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct GpuSkin {
    /// At byte 0: the index of the first joint's matrix.
    pub offset: u32,
    /// At byte 4: how many joints there are.
    pub joint_count: u32,
    /// Zeros. A later release may use them.
    pub reserved: [u32; 2],
}

impl GpuRecord for GpuSkin {
    const DEPENDS_ON: Changed = Changed::PALETTE;
    const IS_BUILT_IN: bool = true;

    #[inline]
    fn of(node: NodeRef<'_>) -> Self {
        let skins = &node.scene().tables.skins;
        let palette = node.skin().and_then(|_| skins.palette_of(node.id().slot()));
        let range = palette.map_or(0..0, |id| skins.palette(id).range.clone());
        Self {
            offset: range.start,
            joint_count: range.end - range.start,
            reserved: [0; 2],
        }
    }
}

/// Prefetches the columns that the records of some rows are made from.
#[inline(always)]
pub(super) fn prefetch_sources<R: GpuRecord>(
    storage: &Storage,
    page: PageId,
    rows: impl IntoIterator<Item = usize> + Copy,
) {
    // A record that does not say what it depends on most likely holds the matrix.
    let sources = match R::DEPENDS_ON {
        Changed::ALL => Changed::MATRIX,
        stated => stated,
    };
    if sources.intersects(Changed::MATRIX | Changed::STATE) {
        let matrices = storage.world(page).matrices;
        rows.into_iter().for_each(|row| prefetch(&matrices[row]));
    }
    if sources.contains(Changed::PREVIOUS_MATRIX) {
        let columns = storage.previous_columns(page);
        rows.into_iter()
            .filter_map(|row| columns.get(row))
            .for_each(prefetch);
    }
    if sources.contains(Changed::BOUNDS) {
        let boxes = storage.world(page).boxes;
        rows.into_iter()
            .for_each(|row| prefetch(&boxes.0[row / LANES]));
    }
    if sources.contains(Changed::STATE) {
        prefetch(&storage[page]);
        rows.into_iter()
            .for_each(|row| prefetch(&storage.page(page).locals[row]));
    }
}

/// # The GPU feed
impl Frame<'_> {
    /// The record of each slot, made as it is asked for. Any number is a slot, and all zeros if no
    /// attached node has it. To keep a buffer current, [`upload`](Self::upload) is quicker.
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
    /// `staging`, which may be mapped GPU memory. For the library's own records, it shares many slots
    /// between threads. [`Patch::pack`](crate::Patch::pack) does so for what has changed, and is quicker.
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
        if staging.len() <= lookahead::RECORD_SLOTS {
            for (place, record) in staging.iter_mut().zip(self.records(slots)) {
                *place = record;
            }
            return Ok(());
        }
        let (scene, pool) = (self.scene(), self.scene().spatial().scratch);
        pool.with(|scratch| {
            scratch.slots.clear();
            scratch
                .slots
                .extend(slots.take(staging.len()).map(|slot| *slot.borrow()));
            let work = SlotRecords {
                tasks: match R::IS_BUILT_IN {
                    true => scene
                        .threads
                        .task_count(scratch.slots.len())
                        .min(scratch.slots.len()),
                    false => 1,
                },
                slots: &scratch.slots,
                staging,
            };
            scene.threads.run(work, &|task| task.write(scene));
        });
        Ok(())
    }
}

/// Some slots, and the places for their records.
struct SlotRecords<'a, R> {
    slots: &'a [u32],
    staging: &'a mut [R],
    tasks: usize,
}

impl<R: Send> Work for SlotRecords<'_, R> {
    fn tasks(&self) -> usize {
        self.tasks
    }

    fn split_first(self) -> [Self; 2] {
        let count = self.slots.len() / self.tasks;
        let (slots, staging) = (self.slots.split_at(count), self.staging.split_at_mut(count));
        let parts = [
            (slots.0, staging.0, 1),
            (slots.1, staging.1, self.tasks - 1),
        ];
        parts.map(|(slots, staging, tasks)| Self {
            slots,
            staging,
            tasks,
        })
    }
}

impl<R: GpuRecord> SlotRecords<'_, R> {
    fn write(self, scene: &Scene) {
        let (storage, present) = (&scene.storage, scene.storage.attached_rows());
        // The rows of the next few slots. A slot's entry is at its index, modulo the length.
        let mut rows = [None; lookahead::RECORD_ROWS];
        for (row, &slot) in rows.iter_mut().zip(self.slots) {
            *row = present(Slot::of_gpu_slot(slot));
        }
        for (index, place) in self.staging.iter_mut().enumerate() {
            if let Some(&far) = self.slots.get(index + lookahead::RECORD_SLOTS) {
                storage.prefetch_slot(Slot::of_gpu_slot(far));
            }
            let near = self.slots.get(index + lookahead::RECORD_ROWS);
            let near = near.and_then(|&slot| present(Slot::of_gpu_slot(slot)));
            if let Some(at) = near {
                prefetch_sources::<R>(storage, at.page(), [at.row()]);
            }
            let at = mem::replace(&mut rows[index % lookahead::RECORD_ROWS], near);
            *place = at.map_or(R::zeroed(), |at| R::of(NodeRef::new(scene, at)));
        }
    }
}
