//! *Poses* skins: computes each palette of joint matrices, and the world box of each of its meshes.
//!
//! The plain algorithm is:
//!
//! ```text
//! for mesh in the stale meshes:
//!     for joint in its skin:  palette[joint] = world[joint] * inverse_bind[joint]
//!     box[mesh] = the union over the joints of palette[joint] * (the box of the joint's vertices)
//! ```
//!
//! A skin's joints may lie anywhere in the tree. So an update poses the stale skins after it has
//! computed all matrices, and then runs a [second round](super::skin_bounds) for just their boxes.
//!
//! - **Meshes share a palette,** which is computed once. A later mesh needs only its boxes, from the
//!   palette while that is in the cache, and nothing at all if its joints' boxes are the first's.
//! - **A palette remembers its joints' rows,** until their pages are rearranged.
//! - **The loop is a pipeline,** which prefetches for the next few palettes.
//! - **Many palettes are streamed:** each is computed in scratch space, and copied out past the cache
//!   a block at a time.

use std::mem;
use std::sync::Arc;

use pleach_simd::{
    Ahead, BLOCKS, Bounds, BoxColumn, Column, IDENTITY, LANES, Matrix, PaletteBlock, PoseAhead,
    ROWS, RowMask, StreamedPalette, Streamer, prefetch,
};

use super::skin_bounds::PosedMesh;
use super::{STREAM_THRESHOLD_TASKS, Scope, UpdateParams, Updater};
use crate::base::lookahead;
use crate::base::threads::Work;
use crate::storage::{Location, Storage};
use crate::tables::{JointMasks, Palette, PaletteId, SkinnedMesh, Skins};
use crate::{Aabb, Affine, Skin};

/// The longest palette that is streamed, in blocks. Its scratch space is on the stack.
const STREAMED_BLOCKS: usize = 32;

/// Holds the place of a mesh that is not stale. No mesh is in the row of the first hidden root.
fn not_posed(storage: &Storage) -> PosedMesh {
    PosedMesh {
        at: storage.everything().first,
        bounds: Bounds::ABSENT,
        has_flipped: false,
    }
}

impl Updater {
    /// Poses the stale meshes, or after a partial update all meshes under its root, and returns how
    /// many it posed. Call it after the update has computed its `matrices`.
    pub(crate) fn pose(
        &mut self,
        skins: &mut Skins,
        storage: &mut Storage,
        scope: Scope,
        matrices: usize,
        params: UpdateParams<'_>,
    ) -> usize {
        if let Scope::Subtree(root) = scope {
            skins.confine_stale(storage, storage.subtree(root));
        }
        let (ids, palettes) = skins.take_stale();
        if ids.is_empty() {
            return 0;
        }
        let (mut joints, mut meshes, blank) = (0, 0, not_posed(storage));
        for palette in ids.iter().map(|id| &palettes[id.index()]) {
            (joints, meshes) = (joints + palette.range.len(), meshes + palette.meshes.len());
        }
        self.posed.resize(meshes, blank);
        let stale = StalePalettes {
            tasks: params.threads.task_count(joints).min(ids.len()),
            ids,
            palettes,
            first: 0,
            posed: &mut self.posed,
        };
        // The update's own matrices have pushed the old palettes out of the cache, if they were many.
        let streams = params.kernels.can_stream()
            && joints.max(matrices) / STREAM_THRESHOLD_TASKS >= params.threads.task_rows;
        params.threads.run(stale, &|stale| {
            let mut poser = Poser {
                storage,
                params,
                streams,
                boxes: BoxColumn::EMPTY,
                worlds: [&IDENTITY; ROWS],
            };
            params.kernels.with_instructions(
                #[inline(always)]
                || poser.pose_all(stale),
            );
        });
        self.posed.retain(|mesh| mesh.at != blank.at);
        self.posed.len()
    }
}

/// Some palettes to pose, with the part of the table that holds them.
struct StalePalettes<'a> {
    /// In ascending order.
    ids: &'a [PaletteId],
    palettes: &'a mut [Palette],
    /// The index in the table of `palettes[0]`.
    first: usize,
    /// A place for each mesh of each of these palettes.
    posed: &'a mut [PosedMesh],
    tasks: usize,
}

impl<'a> StalePalettes<'a> {
    /// The palette that is `distance` places from the next.
    #[inline(always)]
    fn peek(&self, distance: usize) -> Option<&Palette> {
        Some(&self.palettes[self.ids.get(distance)?.index() - self.first])
    }

    /// Takes out the next palette, with the places for its meshes.
    #[inline(always)]
    fn pop(&mut self) -> Option<(&'a mut Palette, &'a mut [PosedMesh])> {
        let end = self.ids.split_off_first()?.index() + 1;
        let passed = self
            .palettes
            .split_off_mut(..end - mem::replace(&mut self.first, end))?;
        let palette = passed.last_mut()?;
        let posed = self.posed.split_off_mut(..palette.meshes.len())?;
        Some((palette, posed))
    }
}

impl Work for StalePalettes<'_> {
    fn tasks(&self) -> usize {
        self.tasks
    }

    fn split_first(self) -> [Self; 2] {
        let count = self.ids.len() / self.tasks;
        let meshes = (0..count)
            .flat_map(|index| self.peek(index))
            .map(|all| all.meshes.len());
        let meshes = meshes.sum();
        let (ids, posed) = (self.ids.split_at(count), self.posed.split_at_mut(meshes));
        let middle = ids.1[0].index();
        let palettes = self.palettes.split_at_mut(middle - self.first);
        let front = (ids.0, palettes.0, self.first, posed.0, 1);
        let back = (ids.1, palettes.1, middle, posed.1, self.tasks - 1);
        [front, back].map(|(ids, palettes, first, posed, tasks)| Self {
            ids,
            palettes,
            first,
            posed,
            tasks,
        })
    }
}

/// What one task poses with.
struct Poser<'a> {
    storage: &'a Storage,
    params: UpdateParams<'a>,
    streams: bool,
    /// Scratch for the boxes of up to a column of joints.
    boxes: BoxColumn,
    /// Scratch for their world matrices. Those beyond the last joint are left from earlier skins, and
    /// fill only the padding of a palette.
    worlds: Column<&'a Matrix>,
}

/// Where a palette is computed.
struct Output<'a> {
    blocks: &'a mut [PaletteBlock],
    /// The palette itself, if `blocks` is scratch space.
    copy: StreamedPalette<'a>,
}

/// A mesh that is being posed.
#[derive(Clone, Copy)]
struct StaleMesh<'a> {
    at: Location,
    skin: &'a Skin,
    /// The box of its geometry, which stands in for a joint without a box of its own.
    local: &'a Bounds,
}

impl StaleMesh<'_> {
    /// Whether one palette gives both meshes the same box. If no joint moves a vertex, each has the box of
    /// its own place.
    #[inline(always)]
    fn has_box_of(self, other: Self) -> bool {
        let has_joint = |kind: fn(&JointMasks) -> RowMask| {
            self.skin
                .binding
                .masks
                .iter()
                .any(|masks| !kind(masks).is_empty())
        };
        Arc::ptr_eq(&self.skin.binding, &other.skin.binding)
            && if has_joint(|masks| masks.any) {
                self.local == other.local
            } else {
                has_joint(|masks| masks.within) && self.local.is_finite() && other.local.is_finite()
            }
    }
}

/// The union of the boxes of a mesh's joints so far.
struct MeshBox {
    union: Bounds,
    is_finite: bool,
}

impl MeshBox {
    #[inline(always)]
    fn new(mesh: StaleMesh<'_>) -> Self {
        Self {
            union: Bounds::EMPTY,
            is_finite: mesh.local.is_finite(),
        }
    }

    /// The mesh's box, or `None` if no joint moves a vertex.
    #[inline(always)]
    fn finish(self) -> Option<Bounds> {
        let bounds = if self.is_finite {
            self.union
        } else {
            Bounds::ABSENT
        };
        (!bounds.is_empty()).then_some(bounds)
    }
}

impl<'a> Poser<'a> {
    #[inline(always)]
    fn pose_all(&mut self, mut stale: StalePalettes<'_>) {
        let mut scratch = [PaletteBlock::IDENTITY; STREAMED_BLOCKS];
        let mut coming_worlds = [&IDENTITY; ROWS];
        Streamer::scope(
            #[inline(always)]
            |streamer| {
                while let Some((palette, posed)) = stale.pop() {
                    let ahead = self.prefetch_next(&stale, &mut coming_worlds);
                    // After a partial update, the stored matrix of a joint may be stale.
                    let uses_stored =
                        self.storage.is_clean() && palette.find_joint_rows(self.storage);
                    let blocks = &mut palette.blocks[..];
                    let mut output = match scratch.get_mut(..blocks.len()).filter(|_| self.streams)
                    {
                        Some(staged) => Output {
                            blocks: staged,
                            copy: streamer.fill(blocks),
                        },
                        None => Output {
                            blocks,
                            copy: StreamedPalette::default(),
                        },
                    };
                    if mem::take(&mut palette.has_moved) {
                        palette
                            .meshes
                            .iter_mut()
                            .for_each(|mesh| mesh.is_stale = true);
                    }
                    let joint_rows = uses_stored.then_some(&palette.joint_rows[..]);
                    self.pose(&mut palette.meshes, joint_rows, &mut output, posed, ahead);
                    output.copy.finish(output.blocks);
                }
            },
        );
    }

    /// Prefetches one link of the chain of cache misses for each of the next few palettes. Returns what
    /// the kernel is to prefetch as it works. `worlds` is scratch space for that.
    #[inline(always)]
    fn prefetch_next<'w>(
        &self,
        stale: &StalePalettes<'_>,
        worlds: &'w mut Column<&'a Matrix>,
    ) -> PoseAhead<'w> {
        let (storage, coming) = (self.storage, |distance: usize| stale.peek(distance - 1));
        // Few palettes have more meshes, and one that has very many would flush the cache.
        let meshes = |distance| {
            coming(distance)
                .into_iter()
                .flat_map(|all| all.meshes.iter().take(4))
        };
        meshes(lookahead::POSE_MESHES).for_each(prefetch);
        meshes(lookahead::POSE_JOINT_ROWS).for_each(|mesh| storage.prefetch_slot(mesh.node));
        meshes(lookahead::POSE_MESH_ROWS)
            .for_each(|mesh| prefetch(&storage.local(storage.location(mesh.node)).geometry));
        if let Some(palette) = coming(lookahead::POSE_JOINT_ROWS) {
            Ahead::of_many(palette.joint_rows.as_ptr(), palette.joint_rows.len()).finish();
        }
        let Some(next) = coming(lookahead::POSE_MATRICES) else {
            return PoseAhead::NONE;
        };
        let mut joint_matrices = &[][..];
        if storage.is_clean() {
            storage.gather_matrices(&next.joint_rows, worlds);
            joint_matrices = &worlds[..next.joint_rows.len().next_multiple_of(LANES).min(ROWS)];
        }
        let written = if self.streams { 0 } else { next.blocks.len() };
        PoseAhead {
            palette: Ahead::of_many(next.blocks.as_ptr(), written),
            joint_matrices,
        }
    }

    /// Computes a palette, and the boxes of its stale meshes into `posed`. It has `joint_rows` if all
    /// joints are alive, and their stored matrices are current.
    #[inline(always)]
    fn pose(
        &mut self,
        meshes: &mut [SkinnedMesh],
        joint_rows: Option<&[Location]>,
        output: &mut Output<'_>,
        posed: &mut [PosedMesh],
        ahead: PoseAhead<'_>,
    ) {
        let (storage, local_boxes) = (self.storage, self.params.local_boxes);
        let mut first: Option<(StaleMesh<'_>, Bounds)> = None;
        for (entry, posed) in meshes.iter_mut().zip(posed) {
            if !mem::take(&mut entry.is_stale) {
                continue;
            }
            let at = storage.location(entry.node);
            let local = &local_boxes[storage.geometry(at).index()];
            let mesh = StaleMesh {
                at,
                skin: &entry.skin,
                local,
            };
            let bounds = match (first, joint_rows) {
                (None, Some(rows)) => self.palette_and_box(mesh, rows, output, ahead),
                (None, None) => {
                    self.palette_from_current(mesh, output.blocks);
                    None
                }
                (Some(_), None) => None,
                (Some((first, bounds)), _) if mesh.has_box_of(first) => Some(bounds),
                (Some(_), _) => self.box_from(mesh, output.blocks),
            };
            let bounds = bounds.unwrap_or_else(|| self.box_from_current(mesh));
            let first_moving = mesh
                .skin
                .binding
                .first_moving()
                .filter(|_| joint_rows.is_some());
            let leading = match first_moving {
                Some(joint) => Affine::from_rows(PaletteBlock::flatten(output.blocks)[joint]),
                None => mesh.skin.leading_matrix(storage, at),
            };
            let has_flipped =
                mem::replace(&mut entry.leading_matrix, leading).mirrors() != leading.mirrors();
            *posed = PosedMesh {
                at,
                bounds,
                has_flipped,
            };
            first.get_or_insert((mesh, bounds));
        }
    }

    /// Computes a palette and a mesh's box from the stored world matrices, with the SIMD kernels. The box
    /// is `None` if no joint moves a vertex.
    #[inline(always)]
    fn palette_and_box(
        &mut self,
        mesh: StaleMesh<'_>,
        joint_rows: &[Location],
        Output { blocks, copy }: &mut Output<'_>,
        mut ahead: PoseAhead<'_>,
    ) -> Option<Bounds> {
        let (kernels, binding) = (self.params.kernels, &mesh.skin.binding);
        let mut mesh_box = MeshBox::new(mesh);
        let inputs = joint_rows.chunks(ROWS).zip(binding.blocks.chunks(BLOCKS));
        let outputs = blocks.chunks_mut(BLOCKS).zip(&binding.masks);
        for ((rows, binds), (palette, masks)) in inputs.zip(outputs) {
            self.storage.gather_matrices(rows, &mut self.worlds);
            let unboxed = (mesh.local, masks.any);
            let finite = kernels.pose_joints(
                &self.worlds,
                binds,
                unboxed,
                (palette, copy),
                &mut self.boxes,
                &mut ahead,
            );
            self.add_boxes(&mut mesh_box, masks, finite);
        }
        mesh_box.finish()
    }

    /// As [`Poser::palette_and_box`], for a palette that has been computed.
    fn box_from(&mut self, mesh: StaleMesh<'_>, blocks: &[PaletteBlock]) -> Option<Bounds> {
        let (mut mesh_box, binding) = (MeshBox::new(mesh), &mesh.skin.binding);
        let columns = blocks.chunks(BLOCKS).zip(binding.blocks.chunks(BLOCKS));
        for ((palette, binds), masks) in columns.zip(&binding.masks) {
            let unboxed = (mesh.local, masks.any);
            let finite = self
                .params
                .kernels
                .joint_boxes(palette, binds, unboxed, &mut self.boxes);
            self.add_boxes(&mut mesh_box, masks, finite);
        }
        mesh_box.finish()
    }

    /// Adds the column of boxes that a kernel has just written.
    #[inline(always)]
    fn add_boxes(&self, mesh_box: &mut MeshBox, masks: &JointMasks, finite: RowMask) {
        let moving = masks.within | masks.any;
        mesh_box.is_finite &= (moving - finite).is_empty();
        let union = self.params.kernels.union(&self.boxes.0, moving & finite);
        mesh_box.union = mesh_box.union.union(union);
    }

    /// Computes a palette with the kernels' bits, more slowly. It handles dead joints, and works even if
    /// the stored matrices are stale.
    #[cold]
    fn palette_from_current(&self, mesh: StaleMesh<'_>, blocks: &mut [PaletteBlock]) {
        let matrices = mesh.skin.current_palette(self.storage, mesh.at);
        for (entry, matrix) in blocks
            .iter_mut()
            .flat_map(|block| &mut block.0)
            .zip(matrices)
        {
            *entry = matrix.to_rows();
        }
    }

    /// The same for a mesh's box.
    #[cold]
    fn box_from_current(&self, mesh: StaleMesh<'_>) -> Bounds {
        let local = mesh.local.is_finite().then(|| bytemuck::cast(*mesh.local));
        let bounds = local.and_then(|local| mesh.skin.current_bounds(self.storage, mesh.at, local));
        bounds.map_or(Bounds::ABSENT, Aabb::to_bounds)
    }
}
