//! The nodes, as columns in depth-first order.
//!
//! A node is a *row* of the columns. The columns are cut into [pages](mod@page) of up to 64 rows
//! with gaps between them, and a [directory] keeps the pages in order. A node's *slot* is the index
//! in its handle, which never changes, and the slot table maps it to the node's current row. A row
//! stores its depth and its parent's slot, but not the position of any other row, so moving a row
//! only has to repair its own entry in the slot table. A subtree ends before the next row that is
//! no deeper than its root.
//!
//! Two *hidden roots*, [`DETACHED`] and then [`ATTACHED`], are rows of depth 0 that callers never
//! see. All nodes descend from them. So every node has a parent and a row before it, and the scene
//! is one subtree.
//!
//! Nothing here checks its arguments: `scene` does that before it changes anything.

// The data structures.
mod location;
mod shift;
mod columns;
pub(crate) mod attributes;
mod summary;
mod page;
mod slab;
mod world;
mod arena;
mod directory;
mod history;
mod claims;
mod shared;

// The operations of `Storage`, by topic.
mod order;
mod children;
mod dirty;
mod local_state;
mod parking;
mod write;
mod large_world;
mod inherit;
mod sweep;
mod subtrees;
mod posing;
mod edit;
mod validate;

use std::ops::Index;

use pleach_simd::{Bounds, Local, Matrix, RowMask, prefetch, single};

pub(crate) use self::arena::Arena;
pub(crate) use self::attributes::{ColumnAttribute, Flag, FlagAttribute, OptionalColumns};
pub(crate) use self::claims::Claims;
pub(crate) use self::columns::{Flags, OptionalColumn};
pub(crate) use self::directory::{Branch, Child, Directory, EntryBoxes, PageRange, Straddles};
pub(crate) use self::edit::{Destination, ForestNode, NO_GEOMETRY, RowContent, RowExtras};
use self::edit::{EditCounters, ExtrasStack, PageLayout, Row};
use self::history::History;
pub(crate) use self::history::{ChangedRows, IndexMasks, IndexedRows, Marks, PreviousColumns};
pub(crate) use self::local_state::LocalState;
pub(crate) use self::location::{Location, PageId, PageRows, Span, StaleRows};
pub(crate) use self::order::AncestorPath;
pub(crate) use self::page::{Header, NO_DEPTH, Page};
pub(crate) use self::shared::{Claim, SharedStorage};
pub(crate) use self::summary::{
    PageGeometry, ParentLinks, segment_at, segment_rows, segment_rows_between,
};
pub(crate) use self::world::{PageAccess, PageWriter, WorldColumns, WorldColumnsMut};
use crate::base::memory::heap_bytes;
use crate::base::slots::SlotTable;
use crate::base::tuning::Tuning;
use crate::math::Precise;
use crate::types::{HIDDEN_ROOTS, Key, Result, Slot};
use crate::{Error, NodeId};

/// The hidden parent of the detached roots.
pub(crate) const DETACHED: Slot = Slot(0);
/// The hidden parent of the scene's roots. It comes second, so that appending to the scene has no
/// row to push aside.
pub(crate) const ATTACHED: Slot = Slot(1);

/// The hierarchy, the transforms, the plain attributes and the world state of all nodes.
#[derive(Clone, Debug)]
pub(crate) struct Storage {
    pub(crate) pages: Arena,
    pub(crate) directory: Directory,
    pub(crate) history: History,
    /// Maps each handle to its node's current row.
    slots: SlotTable<Location>,
    layout: PageLayout,
    /// The f64 point that world matrices are relative to: see [`large_world`].
    origin: Precise,
    /// Whether an origin or an f64 position has ever been set.
    is_large_world: bool,
    keeps_boxes: bool,
    pub(crate) counters: EditCounters,
    /// Scratch for the rows of a small subtree that is being moved.
    in_transit: Vec<Row>,
    /// Scratch for the rows of a page split or a respread, which may happen during such a move.
    unplaced: Vec<Row>,
    extras_stack: ExtrasStack,
    /// By page id, the rows that the last [`Storage::edit_transforms`] changed.
    written: Vec<RowMask>,
}

impl Storage {
    pub(crate) fn new(tuning: &Tuning) -> Self {
        let mut pages = Arena::default();
        let first = pages.allocate();
        let mut storage = Self {
            pages,
            directory: Directory::new(first, tuning.branch_width),
            history: History::default(),
            slots: SlotTable::new(tuning.max_generation),
            layout: PageLayout::new(tuning.page_rows),
            origin: [0.0; 3],
            is_large_world: false,
            keeps_boxes: true,
            counters: EditCounters::default(),
            in_transit: Vec::new(),
            unplaced: Vec::new(),
            extras_stack: ExtrasStack::default(),
            written: Vec::new(),
        };
        for row in 0..HIDDEN_ROOTS {
            let at = Location::new(first, row);
            let id = NodeId(storage.slots.insert(at));
            storage.put(at, &Row::hidden_root(id));
        }
        storage
    }

    /// How many nodes there are, the hidden roots aside.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.slots.len() - HIDDEN_ROOTS
    }

    /// How many rows a page can hold.
    #[inline]
    pub(crate) fn page_rows(&self) -> usize {
        self.layout.capacity
    }

    /// A node's row, or an error if its handle is dead.
    #[inline]
    pub(crate) fn locate(&self, node: NodeId) -> Result<Location> {
        self.slots.get(node.0).ok_or(Error::DeadNode(node))
    }

    /// The slots of all nodes, in no useful order.
    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot> {
        self.slots.keys().skip(HIDDEN_ROOTS).map(Key::slot)
    }

    #[inline]
    pub(crate) fn is_alive(&self, slot: Slot) -> bool {
        self.occupant(slot).is_some()
    }

    /// The node that has a slot now, or `None` if the slot is vacant or was never issued.
    #[inline]
    pub(crate) fn occupant(&self, slot: Slot) -> Option<NodeId> {
        self.slots.occupant(slot).map(NodeId)
    }

    /// One more than the greatest slot ever issued.
    pub(crate) fn slot_count(&self) -> usize {
        self.slots.slot_count()
    }

    /// Whether the update stores world boxes. If not, no row has a box once an update has run.
    #[inline]
    pub(crate) fn keeps_boxes(&self) -> bool {
        self.keeps_boxes
    }

    /// The world box that the last update stored for a row, if the row has one.
    #[inline]
    pub(crate) fn stored_box(&self, at: Location) -> Option<Bounds> {
        let has_box = self[at.page()].has_box.contains(at.row());
        has_box.then(|| self.world(at.page()).boxes.get(at.row()))
    }

    /// The box that an update would give a row whose world matrix is `world`, if that box is
    /// finite. `local_boxes` holds the local box of each geometry, indexed by the geometry's slot.
    /// For a skinned row it is the box of its last pose.
    pub(crate) fn compute_world_box(
        &self,
        at: Location,
        world: &Matrix,
        local_boxes: &[Bounds],
    ) -> Option<Bounds> {
        let bounds = match self.has_flag(at, Flag::Skinned) {
            true => self.world(at.page()).boxes.get(at.row()),
            false => single::world_box(world, &local_boxes[self.geometry(at).index()]),
        };
        bounds.is_finite().then_some(bounds)
    }

    /// The row of a live slot.
    #[inline]
    pub(crate) fn location(&self, slot: Slot) -> Location {
        self.slots.value(slot)
    }

    /// The handle of a live slot that is not a hidden root's.
    #[inline]
    pub(crate) fn node(&self, slot: Slot) -> NodeId {
        NodeId(self.slots.key(slot))
    }

    /// The handle of a live slot, unless it is a hidden root's.
    #[inline]
    pub(crate) fn handle(&self, slot: Slot) -> Option<NodeId> {
        (slot.index() >= HIDDEN_ROOTS).then(|| self.node(slot))
    }

    #[inline(always)]
    pub(crate) fn page(&self, id: PageId) -> Page<'_> {
        self.pages.get(id)
    }

    /// The header of each page, by its id.
    pub(crate) fn headers(&self) -> &[Header] {
        &self.pages.headers
    }

    #[inline(always)]
    pub(crate) fn world(&self, id: PageId) -> WorldColumns<'_> {
        self.pages.worlds.get(id)
    }

    /// Points the first of `matrices` at the stored world matrices of `rows`. Rows that follow each
    /// other in one page share the look-up of its column.
    #[inline]
    pub(crate) fn gather_matrices<'a>(&'a self, rows: &[Location], matrices: &mut [&'a Matrix]) {
        let Some(mut page) = rows.first().map(|at| at.page()) else {
            return;
        };
        let mut column = self.world(page).matrices;
        for (matrix, at) in matrices.iter_mut().zip(rows) {
            if at.page() != page {
                (page, column) = (at.page(), self.world(at.page()).matrices);
            }
            *matrix = &column[at.row()];
        }
    }

    #[inline]
    pub(crate) fn local(&self, at: Location) -> &Local {
        &self.page(at.page()).locals[at.row()]
    }

    #[inline]
    pub(crate) fn id(&self, at: Location) -> NodeId {
        self.page(at.page()).ids[at.row()]
    }

    #[inline]
    pub(crate) fn slot(&self, at: Location) -> Slot {
        self.id(at).slot()
    }

    #[inline]
    pub(crate) fn depth(&self, at: Location) -> u32 {
        self.page(at.page()).depths[at.row()]
    }

    #[inline]
    pub(crate) fn parent(&self, at: Location) -> Slot {
        Slot(self.local(at).parent)
    }

    #[inline]
    pub(crate) fn geometry(&self, at: Location) -> Slot {
        Slot(self.local(at).geometry)
    }

    #[inline]
    pub(crate) fn has_flag(&self, at: Location, flag: Flag) -> bool {
        self.page(at.page()).flagged(flag).contains(at.row())
    }

    #[inline]
    pub(crate) fn prefetch_slot(&self, slot: Slot) {
        self.slots.prefetch(slot);
    }

    /// Starts to load what removing a row touches, so that the misses overlap.
    #[inline]
    pub(crate) fn prefetch_removal(&self, at: Location) {
        let page = self.page(at.page());
        prefetch(page.header);
        prefetch(page.depths);
        prefetch(&page.locals[at.row()]);
        prefetch(&page.ids[at.row()]);
    }

    /// Makes room for appending `nodes` more nodes.
    pub(crate) fn reserve(&mut self, nodes: usize) -> Result<()> {
        let pages = nodes.div_ceil(self.layout.fill);
        self.pages.reserve(pages)?;
        self.directory.reserve(pages)?;
        self.slots.reserve(nodes)
    }

    /// Takes on the contents of `saved`, a copy of this storage from another time. Handles that
    /// were issued in between are never issued again.
    pub(crate) fn restore(&mut self, saved: &Self) {
        let past = self.past();
        self.slots.restore(&saved.slots);
        self.pages = saved.pages.clone();
        self.directory = saved.directory.clone();
        self.history = History::default();
        if let Some(past) = past {
            self.resume_motion(past);
        }

        // The origin and `keeps_boxes` are not restored. Where `saved` had other values, its world
        // state has to be recomputed with the current ones.
        if saved.origin != self.origin {
            self.set_origin(self.origin);
        }
        if saved.keeps_boxes != self.keeps_boxes {
            self.set_keeps_boxes(self.keeps_boxes);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.pages.heap_bytes()
            + self.directory.heap_bytes()
            + self.history.heap_bytes()
            + self.slots.heap_bytes()
            + heap_bytes(&self.in_transit)
            + heap_bytes(&self.unplaced)
            + heap_bytes(&self.extras_stack.0)
            + heap_bytes(&self.written)
    }
}

/// Gives a page's header.
impl Index<PageId> for Storage {
    type Output = Header;

    #[inline]
    fn index(&self, id: PageId) -> &Header {
        &self.pages[id]
    }
}
