//! Draw lists: what views see, in the order to draw it, with the stencil bits of its clips.

use std::iter::FusedIterator;
use std::ops::Range;
use std::{fmt, slice};

use super::clips::ClipPath;
use super::sort::{SortKey, draw_distance, sort_draws};
use crate::spatial::{MAX_REGIONS, Order, Output, SpecialRows};
use crate::{ClipMask, CullStats, Diagnostic, Frame, NodeId, NodeRef, Scene, View};

/// The memory of [draw lists](Frame::draw_lists). Keep one from frame to frame, so that they
/// allocate nothing.
#[derive(Default)]
pub struct DrawBuffer {
    /// The nodes to draw, by view.
    nodes: Vec<Vec<NodeId>>,
    /// The rest of each list, by view.
    details: Vec<ListDetails>,
    /// Scratch space for what one search sets aside, by view.
    special: [Vec<SpecialRows>; MAX_REGIONS],
    /// Scratch space for sorting.
    keys: Vec<SortKey>,
    /// Scratch space for assigning stencil bits.
    path: ClipPath,
}

/// How many nodes a draw list has looked at one by one, for tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DrawCounters {
    /// The draws that it sorted.
    pub sorted: usize,
    /// The draws and the ancestors in which it looked for a clip.
    pub clip_visits: usize,
}

/// What a list has besides its nodes.
#[derive(Default)]
pub(super) struct ListDetails {
    /// For each node, the stencil bits that it tests. It is empty if no node tests any.
    pub(super) stencil_tests: Vec<u8>,
    pub(super) masks: Vec<ClipMask>,
    occluded: Vec<NodeId>,
    pub(super) diagnostics: Vec<Diagnostic>,
    stats: CullStats,
    pub(super) counters: DrawCounters,
}

impl ListDetails {
    fn clear(&mut self) {
        self.stencil_tests.clear();
        self.masks.clear();
        self.occluded.clear();
        self.diagnostics.clear();
        self.counters = DrawCounters::default();
    }

    fn list_occluded(&mut self, scene: &Scene, special: &[SpecialRows]) {
        for rows in special {
            let ids = scene.storage.page(rows.page).ids;
            self.occluded
                .extend(rows.occluded.counted().map(|row| ids[row]));
        }
    }
}

impl DrawBuffer {
    /// An empty buffer.
    pub fn new() -> Self {
        Self::default()
    }
}

impl fmt::Debug for DrawBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DrawBuffer").finish_non_exhaustive()
    }
}

/// # Draw lists
impl<'a> Frame<'a> {
    /// The nodes that [`cull`](Self::cull) gives, in the order to draw them and with what is needed
    /// to draw them.
    ///
    /// The order is by render order; then opaque before blended; blended from far to near, by
    /// their [distances](Draw::distance); then by sub-order; and last depth first.
    ///
    /// It costs what `cull` does, since a [`Draw`] works out only what it is asked. Beyond that, it
    /// sorts just the draws that are blended or have an order. It visits each draw at or under a
    /// clip, and the nodes between the two. If a clip masks any draw, every draw takes a byte more.
    pub fn draw_list<'b>(&self, view: &'b View, buffer: &'b mut DrawBuffer) -> DrawList<'b>
    where
        'a: 'b,
    {
        let mut lists = self.draw_lists(slice::from_ref(view), buffer);
        lists.next().expect("there is one for each view")
    }

    /// A [draw list](Self::draw_list) for each view, such as a camera and its shadow cascades.
    ///
    /// Up to eight views share one pass over the scene's boxes. That pass finds their
    /// [occluded](DrawList::occluded) nodes too.
    pub fn draw_lists<'b>(&self, views: &'b [View], buffer: &'b mut DrawBuffer) -> DrawLists<'b>
    where
        'a: 'b,
    {
        let DrawBuffer {
            nodes,
            details,
            special,
            keys,
            path,
        } = &mut *buffer;
        nodes.resize_with(nodes.len().max(views.len()), Vec::new);
        details.resize_with(nodes.len(), ListDetails::default);
        let (scene, mut all_details) = (self.scene(), details.iter_mut());
        let lists = nodes[..views.len()].chunks_mut(MAX_REGIONS);
        for (views, lists) in views.chunks(MAX_REGIONS).zip(lists) {
            let special = &mut special[..views.len()];
            let stats = self.cull_several(views, Order::DepthFirst, Output { lists, special });
            for (index, (view, details)) in views.iter().zip(&mut all_details).enumerate() {
                let (nodes, special) = (&mut lists[index], &special[index][..]);
                details.clear();
                if !special.is_empty() {
                    details.list_occluded(scene, special);
                    details.assign_stencil_bits(scene, view, special, nodes.len(), path);
                    sort_draws(
                        scene,
                        view,
                        special,
                        nodes,
                        &mut details.stencil_tests,
                        keys,
                    );
                    details.counters.sorted = keys.len();
                }
                details.stats = CullStats::of(stats[index], nodes.len());
            }
        }
        DrawLists {
            scene,
            views,
            buffer,
            remaining: 0..views.len(),
        }
    }
}

/// The list of each view in turn, from [`Frame::draw_lists`](crate::Frame::draw_lists).
#[derive(Clone)]
pub struct DrawLists<'a> {
    scene: &'a Scene,
    views: &'a [View],
    buffer: &'a DrawBuffer,
    remaining: Range<usize>,
}

impl<'a> Iterator for DrawLists<'a> {
    type Item = DrawList<'a>;

    fn next(&mut self) -> Option<DrawList<'a>> {
        let index = self.remaining.next()?;
        Some(DrawList {
            scene: self.scene,
            view: &self.views[index],
            nodes: &self.buffer.nodes[index],
            details: &self.buffer.details[index],
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.remaining.size_hint()
    }
}

impl ExactSizeIterator for DrawLists<'_> {}

impl FusedIterator for DrawLists<'_> {}

impl fmt::Debug for DrawLists<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

/// What one view draws, from [`Frame::draw_list`](crate::Frame::draw_list).
///
/// Draw its [masks](Self::masks) first, and then its [draws](Self::iter) in order.
#[derive(Clone, Copy)]
pub struct DrawList<'a> {
    scene: &'a Scene,
    view: &'a View,
    nodes: &'a [NodeId],
    details: &'a ListDetails,
}

impl<'a> DrawList<'a> {
    /// The nodes to draw, in order.
    pub fn nodes(&self) -> &'a [NodeId] {
        self.nodes
    }

    /// The same nodes, each with what drawing it takes.
    pub fn iter(&self) -> Draws<'a> {
        Draws {
            list: *self,
            remaining: 0..self.len(),
        }
    }

    #[inline]
    fn draw(&self, index: usize) -> Draw<'a> {
        Draw {
            scene: self.scene,
            view: self.view,
            node: self.nodes[index],
            stencil_test: self.details.stencil_tests.get(index).copied().unwrap_or(0),
        }
    }

    /// How many nodes there are to draw.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The [clips](NodeRef::clips) that have a stencil bit, in depth-first order. There are at most
    /// eight: the first that are drawn or have a descendant that is.
    pub fn masks(&self) -> &'a [ClipMask] {
        &self.details.masks
    }

    /// The nodes that are left out only for being [occluded](NodeRef::is_occluded), in depth-first
    /// order. Test these again.
    pub fn occluded(&self) -> &'a [NodeId] {
        &self.details.occluded
    }

    /// The clips that mask nothing in this list, and why.
    pub fn diagnostics(&self) -> &'a [Diagnostic] {
        &self.details.diagnostics
    }

    /// What the cull did.
    pub fn stats(&self) -> CullStats {
        self.details.stats
    }

    pub(crate) fn counters(&self) -> DrawCounters {
        self.details.counters
    }
}

impl fmt::Debug for DrawList<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DrawList")
            .field("masks", &self.masks())
            .field("nodes", &self.nodes)
            .finish_non_exhaustive()
    }
}

impl<'a> IntoIterator for DrawList<'a> {
    type Item = Draw<'a>;
    type IntoIter = Draws<'a>;

    fn into_iter(self) -> Draws<'a> {
        self.iter()
    }
}

impl<'a> IntoIterator for &DrawList<'a> {
    type Item = Draw<'a>;
    type IntoIter = Draws<'a>;

    fn into_iter(self) -> Draws<'a> {
        self.iter()
    }
}

/// The draws of a list in turn, from [`DrawList::iter`].
#[derive(Clone, Debug)]
pub struct Draws<'a> {
    list: DrawList<'a>,
    remaining: Range<usize>,
}

impl<'a> Iterator for Draws<'a> {
    type Item = Draw<'a>;

    #[inline]
    fn next(&mut self) -> Option<Draw<'a>> {
        self.remaining.next().map(|index| self.list.draw(index))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.remaining.size_hint()
    }
}

impl DoubleEndedIterator for Draws<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.remaining
            .next_back()
            .map(|index| self.list.draw(index))
    }
}

impl ExactSizeIterator for Draws<'_> {}

impl FusedIterator for Draws<'_> {}

/// One node of a [`DrawList`].
#[derive(Clone, Copy)]
pub struct Draw<'a> {
    scene: &'a Scene,
    view: &'a View,
    node: NodeId,
    stencil_test: u8,
}

impl<'a> Draw<'a> {
    /// Its node's handle.
    #[inline]
    pub fn id(&self) -> NodeId {
        self.node
    }

    /// Its node's [slot](NodeId::gpu_slot).
    #[inline]
    pub fn gpu_slot(&self) -> u32 {
        self.node.gpu_slot()
    }

    /// Reads its node: the geometry, the world matrix, the opacity and so on.
    #[inline]
    pub fn node(&self) -> NodeRef<'a> {
        NodeRef::new(self.scene, self.scene.storage.location(self.node.slot()))
    }

    /// The stencil bits that must all be set where it is drawn: those of its ancestors' masks.
    #[inline]
    pub fn stencil_test(&self) -> u8 {
        self.stencil_test
    }

    /// Whether its triangles [wind the other way](NodeRef::is_mirrored).
    #[inline]
    pub fn is_mirrored(&self) -> bool {
        self.node().is_mirrored()
    }

    /// The [projected size](View::projected_size) of its world box, to choose a level of detail by.
    #[inline]
    pub fn projected_size(&self) -> f32 {
        let bounds = self.node().own_world_bounds();
        bounds.map_or(0.0, |bounds| self.view.projected_size(&bounds))
    }

    /// The [distance](View::distance_to) to its origin. It is to the centre of its world box if it
    /// has a skin, or if the view is [sorted by bounds](View::sorted_by_bounds).
    #[inline]
    pub fn distance(&self) -> f32 {
        draw_distance(self.view, self.node())
    }
}

impl fmt::Debug for Draw<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draw")
            .field("node", &self.node)
            .field("stencil_test", &self.stencil_test)
            .finish_non_exhaustive()
    }
}
