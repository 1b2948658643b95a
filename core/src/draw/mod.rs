//! Draw lists: what views see, in the order to draw it, with the stencil bits of its clips.

mod clips;
mod list;
mod sort;

use std::{fmt, slice};

use self::clips::Ancestor;
pub use self::clips::ClipMask;
pub use self::list::{Draw, DrawList, DrawLists, Draws};
use self::sort::Key;
use crate::search::MOST_REGIONS;
use crate::storage::Flag;
use crate::{CullStats, Diagnostic, Frame, NodeId, View};

/// The memory of [draw lists](Frame::draw_lists). Keep one from frame to frame, so that they
/// allocate nothing.
#[derive(Default)]
pub struct DrawBuffer {
    /// By view, as are the details.
    nodes: Vec<Vec<NodeId>>,
    details: Vec<Details>,
    keys: Vec<Key>,
    path: Vec<Ancestor>,
}

/// What a list has besides its nodes.
#[derive(Default)]
struct Details {
    /// For each node, the bits that it tests. Empty if there is no mask.
    stencil_tests: Vec<u8>,
    masks: Vec<ClipMask>,
    occluded: Vec<NodeId>,
    diagnostics: Vec<Diagnostic>,
    stats: CullStats,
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
    /// The nodes that [`cull`](Self::cull) gives, in the order to draw them and with all that takes.
    ///
    /// The order is by render order; then opaque before blended; blended from far to near, by
    /// their origins; then by sub-order; and last depth first. [Unsorted](View::unsorted) and
    /// without clips, it costs what `cull` does: a [`Draw`] works out only what it is asked. Sorting
    /// looks at each node, and sorts those that are blended or have an order. Clips take a visit
    /// to each node and each of their ancestors.
    pub fn draw_list<'b>(&self, view: &'b View, buffer: &'b mut DrawBuffer) -> DrawList<'b>
    where
        'a: 'b,
    {
        let mut lists = self.draw_lists(slice::from_ref(view), buffer);
        lists.next().expect("there is one for each view")
    }

    /// A [draw list](Self::draw_list) for each view, such as a camera and its shadow cascades.
    ///
    /// Up to eight views share one pass over the scene's boxes. Once any node has been
    /// [occluded](crate::NodeMut::set_occluded), each view that heeds that makes one more of its own.
    pub fn draw_lists<'b>(&self, views: &'b [View], buffer: &'b mut DrawBuffer) -> DrawLists<'b>
    where
        'a: 'b,
    {
        let DrawBuffer {
            nodes,
            details,
            keys,
            path,
        } = &mut *buffer;
        nodes.resize_with(nodes.len().max(views.len()), Vec::new);
        details.resize_with(nodes.len(), Details::default);
        let (scene, mut all_details) = (self.scene(), details.iter_mut());
        let lists = nodes[..views.len()].chunks_mut(MOST_REGIONS);
        for (views, lists) in views.chunks(MOST_REGIONS).zip(lists) {
            let tallies = self.cull_several(views, lists);
            for (((view, nodes), tally), details) in
                views.iter().zip(lists).zip(tallies).zip(&mut all_details)
            {
                self.list_occluded(view, &mut details.occluded);
                details.stats = CullStats::of(tally, nodes.len(), details.occluded.len());
                details.stencil_tests.clear();
                details.masks.clear();
                details.diagnostics.clear();
                if scene.storage.has_seen(Flag::Clip) {
                    details.give_out_stencil_bits(scene, view, nodes, path);
                }
                // Nodes without attributes all sort alike.
                if view.is_sorted && tally.met_attributes {
                    sort::sort(scene, view, nodes, &mut details.stencil_tests, keys);
                }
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
