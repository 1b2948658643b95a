//! Draw lists: what views see, in the order to draw it, with the stencil bits of its clips.

use std::iter::FusedIterator;
use std::ops::Range;
use std::{fmt, slice};

use super::ancestors::AncestorBits;
use super::describe::Described;
use super::grouping::Grouper;
use super::levels::{Chosen, LevelMemory};
use super::seen::Seen;
use super::sort::{SortKey, draw_distance, sort_draws};
use crate::spatial::{MAX_REGIONS, Order, Output, Purpose, SearchStats, SpecialRows};
use crate::tables::SideTable;
use crate::{ClipMask, CullStats, Diagnostic, Frame, GeometryId, NodeId, NodeRef, Scene, View};

/// The memory of [draw lists](Frame::draw_lists) and [batches](Frame::batches). Keep one from frame to
/// frame, so that they allocate nothing, and so that [hysteresis](View::with_hysteresis) works.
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
    path: AncestorBits,
    pub(super) seen: Seen,
    /// The batches, by view.
    pub(super) groupers: Vec<Grouper>,
    /// The instances of all batches.
    pub(super) slots: Vec<u32>,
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
    pub(super) occluded: Vec<NodeId>,
    pub(super) diagnostics: Vec<Diagnostic>,
    pub(super) stats: CullStats,
    pub(super) counters: DrawCounters,
}

impl ListDetails {
    /// Starts afresh, with the occluded nodes and the clips among a view's special rows. `listed` is the number
    /// of its draws that need no sorting.
    fn note_special(
        &mut self,
        scene: &Scene,
        view: &View,
        special: &[SpecialRows],
        listed: usize,
        path: &mut AncestorBits,
    ) {
        self.stencil_tests.clear();
        self.masks.clear();
        self.occluded.clear();
        self.diagnostics.clear();
        self.counters = DrawCounters::default();
        if special.is_empty() {
            return;
        }
        for rows in special {
            let ids = scene.storage.page(rows.page).ids;
            self.occluded
                .extend(rows.occluded.counted().map(|row| ids[row]));
        }
        self.assign_stencil_bits(scene, view, special, listed, path);
    }

    /// The same for described draws, whose special rows it joins in `special`. Returns `listed`.
    pub(super) fn collect_special<'a>(
        &mut self,
        scene: &Scene,
        view: &View,
        draws: impl Iterator<Item = Described<'a>>,
        special: &mut Vec<SpecialRows>,
        path: &mut AncestorBits,
    ) -> usize {
        special.clear();
        let mut listed = 0;
        for part in draws {
            special.extend(part.special.iter().map(|&rows| SpecialRows {
                start: listed + rows.start,
                ..rows
            }));
            listed += part.listed.len();
        }
        self.note_special(scene, view, special, listed, path);
        listed
    }

    pub(super) fn set_stats(&mut self, search: SearchStats, emitted: usize) {
        self.stats = CullStats {
            occluded: self.occluded.len(),
            ..CullStats::of(search, emitted)
        };
    }

    /// Adds the draws that have to be sorted to `nodes`.
    fn sort(
        &mut self,
        scene: &Scene,
        view: &View,
        special: &[SpecialRows],
        nodes: &mut Vec<NodeId>,
        keys: &mut Vec<SortKey>,
    ) {
        if !special.is_empty() {
            sort_draws(scene, view, special, nodes, &mut self.stencil_tests, keys);
            self.counters.sorted = keys.len();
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
    /// to draw them. Where there are [levels of detail](crate::Level), it has those that the view chooses.
    /// For instanced draws, use [`batches`](Self::batches).
    ///
    /// The order is by render order; then opaque before blended; blended from far to near, by
    /// their [distances](Draw::distance); then by sub-order; and last depth first.
    ///
    /// It costs what `cull` does, since a [`Draw`] works out only what it is asked. Beyond that, it
    /// sorts just the draws that are blended or have an order. It visits each draw at or under a
    /// clip, and the nodes between the two. If a clip masks any draw, every draw takes a byte more. In a scene
    /// with levels, every draw takes the step that it does in [`batches`](Self::batches).
    pub fn draw_list<'b>(&self, view: &'b View, buffer: &'b mut DrawBuffer) -> DrawList<'b>
    where
        'a: 'b,
    {
        let mut lists = self.draw_lists(slice::from_ref(view), buffer);
        lists.next().expect("there is one for each view")
    }

    /// A [draw list](Self::draw_list) for each view, such as a camera and its shadow cascades. For instanced draws, use
    /// [`batches`](Self::batches).
    ///
    /// Up to eight views share one pass over the scene's boxes. That pass finds their
    /// [occluded](DrawList::occluded) nodes too.
    pub fn draw_lists<'b>(&self, views: &'b [View], buffer: &'b mut DrawBuffer) -> DrawLists<'b>
    where
        'a: 'b,
    {
        let (scene, count) = (self.scene(), buffer.nodes.len().max(views.len()));
        buffer.nodes.resize_with(count, Vec::new);
        buffer.details.resize_with(count, ListDetails::default);
        if scene.geometries.has_levels() || !scene.tables.level_groups.is_empty() {
            self.list_with_levels(views, buffer);
        } else {
            self.list_without_levels(views, buffer);
        }
        DrawLists {
            scene,
            views,
            buffer,
            remaining: 0..views.len(),
        }
    }

    #[inline]
    fn list_without_levels(&self, views: &[View], buffer: &mut DrawBuffer) {
        let DrawBuffer {
            nodes,
            details,
            special,
            keys,
            path,
            ..
        } = buffer;
        let (scene, mut all_details) = (self.scene(), details.iter_mut());
        let lists = nodes[..views.len()].chunks_mut(MAX_REGIONS);
        for (views, lists) in views.chunks(MAX_REGIONS).zip(lists) {
            let special = &mut special[..views.len()];
            let stats = self.cull_several(
                views,
                Order::DepthFirst,
                Output {
                    lists,
                    special,
                    purpose: Purpose::Drawing,
                },
            );
            for (index, (view, details)) in views.iter().zip(&mut all_details).enumerate() {
                let (nodes, special) = (&mut lists[index], &special[index][..]);
                details.note_special(scene, view, special, nodes.len(), path);
                details.sort(scene, view, special, nodes, keys);
                details.set_stats(stats[index], nodes.len());
            }
        }
    }

    fn list_with_levels(&self, views: &[View], buffer: &mut DrawBuffer) {
        let DrawBuffer {
            nodes,
            details,
            special: [special, ..],
            keys,
            path,
            seen,
            ..
        } = buffer;
        let scene = self.scene();
        seen.find(*self, views);
        for (index, (view, (nodes, details))) in
            views.iter().zip(nodes.iter_mut().zip(details)).enumerate()
        {
            nodes.clear();
            for part in seen.draws(index) {
                nodes.extend(part.listed.iter().map(|item| scene.storage.node(item.node)));
            }
            details.collect_special(scene, view, seen.draws(index), special, path);
            details.sort(scene, view, special, nodes, keys);
            details.set_stats(seen.stats[index], nodes.len());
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
            views: self.views,
            index,
            levels: &self.buffer.seen.levels,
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
    /// All views of the call, and the index of its own. Views may share their levels.
    views: &'a [View],
    index: usize,
    levels: &'a LevelMemory,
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
            views: self.views,
            view: self.index,
            levels: self.levels,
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
    views: &'a [View],
    view: usize,
    levels: &'a LevelMemory,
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

    /// Reads its node: the world matrix, the opacity and so on. With levels of detail, what is to be drawn is
    /// [`geometry`](Self::geometry), which need not be the node's own.
    #[inline]
    pub fn node(&self) -> NodeRef<'a> {
        NodeRef::new(self.scene, self.scene.storage.location(self.node.slot()))
    }

    /// What to draw: its node's geometry, or the [level](Scene::set_geometry_levels) that stands in for it.
    pub fn geometry(&self) -> GeometryId {
        self.scene
            .geometries
            .handle(self.chosen().geometry)
            .unwrap_or(GeometryId::DEAD)
    }

    /// The index of that level. It is zero for a geometry without levels.
    pub fn level(&self) -> u8 {
        self.chosen().level
    }

    fn chosen(&self) -> Chosen {
        let (scene, at) = (self.scene, self.scene.storage.location(self.node.slot()));
        let own = Chosen {
            level: 0,
            geometry: scene.storage.geometry(at),
        };
        if scene.geometries.levels(own.geometry).is_empty() {
            return own;
        }
        self.levels
            .chooser(scene, self.views, self.view)
            .of_row(at)
            .unwrap_or(own)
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

    /// The [projected size](View::projected_size) of its world box. It changes as the camera turns, so for
    /// levels of detail prefer [`level`](Self::level).
    #[inline]
    pub fn projected_size(&self) -> f32 {
        let bounds = self.node().own_world_bounds();
        bounds.map_or(0.0, |bounds| self.views[self.view].projected_size(&bounds))
    }

    /// The [distance](View::distance_to) to its origin. It is to the centre of its world box if it
    /// has a skin, or if the view is [sorted by bounds](View::sorted_by_bounds).
    #[inline]
    pub fn distance(&self) -> f32 {
        draw_distance(&self.views[self.view], self.node())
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
