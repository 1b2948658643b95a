//! Batches: what views see, as instanced draw calls.

use std::cmp::Reverse;
use std::ops::Range;
use std::{array, fmt};

use bytemuck::{Pod, Zeroable};

use super::grouping::{Grouper, Instances};
use crate::base::threads::Chunks;
use crate::spatial::MAX_REGIONS;
use crate::{ClipMask, CullStats, Diagnostic, DrawBuffer, Frame, GeometryId, NodeId, View};

/// # Batches
impl Frame<'_> {
    /// The nodes of each view's [draw list](Self::draw_lists), grouped into instanced draw calls.
    ///
    /// The batches are in the order to draw them. Render order, blending, distance and sub-order decide as in a
    /// draw list. The opaque draws that tie in those go by key, then by geometry, level and winding, and
    /// within a batch depth first. Blended draws share a batch only where they follow each other.
    ///
    /// Beyond the cull, it takes a short step for each draw, in parallel, and sorts the batches. As a draw list
    /// does, it also sorts the draws that are blended or have an order.
    ///
    /// ```
    /// use pleach::{Aabb, DrawBuffer, Scene, View};
    ///
    /// let mut scene = Scene::new();
    /// let rock = scene.add_geometry(Aabb::new([-1.0; 3], [1.0; 3]))?;
    /// scene.set_geometry_batch_key(rock, 7)?; // its material
    /// for _ in 0..100 {
    ///     let node = scene.spawn(None)?;
    ///     scene.node_mut(node)?.set_geometry(Some(rock))?;
    /// }
    ///
    /// let mut buffer = DrawBuffer::new();
    /// let batches = scene.update().batches(&[View::from_planes([])], &mut buffer);
    /// assert_eq!(batches.slots().len(), 100); // Upload these: an instance's index finds its node's records.
    /// for list in batches.lists() {
    ///     let [batch] = list.batches() else { unreachable!() };
    ///     assert_eq!((batch.key, batch.geometry, batch.instance_range()), (7, rock, 0..100));
    /// }
    /// # Ok::<(), pleach::Error>(())
    /// ```
    pub fn batches<'b>(&self, views: &[View], buffer: &'b mut DrawBuffer) -> Batches<'b> {
        let DrawBuffer {
            seen,
            groupers,
            slots,
            ..
        } = buffer;
        seen.find(*self, views);
        groupers.resize_with(groupers.len().max(views.len()), Grouper::default);
        let (scene, groupers) = (self.scene(), &mut groupers[..views.len()]);
        let draw_count = |view| -> usize {
            let parts = seen.draws(view);
            parts
                .map(|part| part.listed.len() + part.to_sort.len())
                .sum()
        };
        slots.resize((0..views.len()).map(draw_count).sum(), 0);

        let tasks = scene.threads.task_count(slots.len());
        let mut rest = Instances { slots, start: 0 };
        let mut jobs = groupers.iter_mut().enumerate().map(|(view, grouper)| Job {
            view,
            grouper,
            instances: rest.take(draw_count(view)),
        });
        while jobs.len() > 0 {
            let count = jobs.len().min(MAX_REGIONS);
            let mut round: [Option<Job<'_>>; MAX_REGIONS] = array::from_fn(|_| jobs.next());
            // One thread groups a whole view, so the threads end closest together if the largest go first.
            round.sort_unstable_by_key(|job| {
                Reverse(job.as_ref().map(|job| job.instances.slots.len()))
            });
            scene
                .threads
                .run(Chunks::new(&mut round[..count], tasks), &|task| {
                    for Job {
                        view,
                        grouper,
                        instances,
                    } in task.items.iter_mut().flatten()
                    {
                        grouper.run(scene, &views[*view], seen.draws(*view), instances);
                        grouper
                            .details
                            .set_stats(seen.stats[*view], instances.slots.len());
                    }
                });
        }
        Batches { slots, groupers }
    }
}

/// A view whose draws have yet to be grouped.
struct Job<'a> {
    view: usize,
    grouper: &'a mut Grouper,
    instances: Instances<'a>,
}

/// The batches of some views, from [`Frame::batches`].
#[derive(Clone, Copy)]
pub struct Batches<'a> {
    slots: &'a [u32],
    groupers: &'a [Grouper],
}

impl<'a> Batches<'a> {
    /// The [slot](NodeId::gpu_slot) of each instance, of all batches of all views. Upload it as a vertex buffer
    /// that steps by instance, or as a storage buffer that the instance's index looks into.
    pub fn slots(&self) -> &'a [u32] {
        self.slots
    }

    /// The batches of the view with an index in the call.
    pub fn list(&self, view: usize) -> Option<BatchList<'a>> {
        self.groupers.get(view).map(BatchList)
    }

    /// The batches of each view in turn.
    pub fn lists(&self) -> impl ExactSizeIterator<Item = BatchList<'a>> + Clone + use<'a> {
        self.groupers.iter().map(BatchList)
    }
}

impl fmt::Debug for Batches<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.lists()).finish()
    }
}

/// What one view draws, from [`Batches::lists`].
///
/// Draw its [masks](Self::masks) first, and then its [batches](Self::batches) in order.
#[derive(Clone, Copy)]
pub struct BatchList<'a>(&'a Grouper);

impl<'a> BatchList<'a> {
    /// Its draw calls, in order. None is empty, and each one's instances follow those of the one before.
    pub fn batches(&self) -> &'a [Batch] {
        &self.0.batches
    }

    /// As [`DrawList::masks`](crate::DrawList::masks).
    pub fn masks(&self) -> &'a [ClipMask] {
        &self.0.details.masks
    }

    /// As [`DrawList::occluded`](crate::DrawList::occluded).
    pub fn occluded(&self) -> &'a [NodeId] {
        &self.0.details.occluded
    }

    /// As [`DrawList::diagnostics`](crate::DrawList::diagnostics).
    pub fn diagnostics(&self) -> &'a [Diagnostic] {
        &self.0.details.diagnostics
    }

    /// What the cull did.
    pub fn stats(&self) -> CullStats {
        self.0.details.stats
    }
}

impl fmt::Debug for BatchList<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchList")
            .field("masks", &self.masks())
            .field("batches", &self.batches())
            .finish_non_exhaustive()
    }
}

/// One instanced draw call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Batch {
    /// The [key](crate::NodeRef::batch_key) of its nodes, or else that of `geometry`.
    pub key: u32,
    /// What to draw: the nodes' geometry, or the [level](crate::Scene::set_geometry_levels) that stands in for it.
    pub geometry: GeometryId,
    /// The index of that level. It is zero for a geometry without levels.
    pub level: u8,
    /// Whether its triangles [wind the other way](crate::NodeRef::is_mirrored).
    pub is_mirrored: bool,
    /// Whether its nodes are [blended](crate::NodeRef::is_blended).
    pub is_blended: bool,
    /// As [`Draw::stencil_test`](crate::Draw::stencil_test).
    pub stencil_test: u8,
    /// Its nodes' [render order](crate::NodeRef::render_order), or zero in an [unsorted](View::unsorted) view.
    pub render_order: i32,
    /// The index of its first instance in [`Batches::slots`].
    pub first_instance: u32,
    /// How many instances it has.
    pub instance_count: u32,
}

impl Batch {
    /// Its instances, as a range of [`Batches::slots`].
    #[inline]
    pub fn instance_range(&self) -> Range<u32> {
        self.first_instance..self.first_instance + self.instance_count
    }

    /// The arguments of an indirect draw of its instances, with a range of your vertex buffer.
    #[inline]
    pub fn indirect(&self, vertices: Range<u32>) -> DrawIndirect {
        DrawIndirect {
            vertex_count: vertices.len() as u32,
            instance_count: self.instance_count,
            first_vertex: vertices.start,
            first_instance: self.first_instance,
        }
    }

    /// The same with a range of your index buffer, and the number to add to each index.
    #[inline]
    pub fn indexed_indirect(&self, indices: Range<u32>, base_vertex: i32) -> DrawIndexedIndirect {
        DrawIndexedIndirect {
            index_count: indices.len() as u32,
            instance_count: self.instance_count,
            first_index: indices.start,
            base_vertex,
            first_instance: self.first_instance,
        }
    }
}

/// The arguments of an indirect draw, as Vulkan, Direct3D 12, Metal and WebGPU read them: 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DrawIndirect {
    /// How many vertices each instance has.
    pub vertex_count: u32,
    /// How many instances there are.
    pub instance_count: u32,
    /// The index of the first vertex.
    pub first_vertex: u32,
    /// The index of the first instance.
    pub first_instance: u32,
}

/// The arguments of an indexed indirect draw, as Vulkan, Direct3D 12, Metal and WebGPU read them: 20 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DrawIndexedIndirect {
    /// How many indices each instance has.
    pub index_count: u32,
    /// How many instances there are.
    pub instance_count: u32,
    /// The place of the first index.
    pub first_index: u32,
    /// What is added to each index.
    pub base_vertex: i32,
    /// The index of the first instance.
    pub first_instance: u32,
}
