//! The spatial index: a second way to the nodes near a place, which does not depend on their order.
//!
//! The directory finds nodes quickly only while neighbours in the tree are neighbours in space. The index
//! has each node that has a box in one of two trees of boxes:
//!
//! | A node is | While it | Its tree holds | And is |
//! |---|---|---|---|
//! | *settled* | stays near its place | slots, so rows may shift | edited in place |
//! | *[loose]* | is new, or travels | rows, an object at a time | built anew when they change |
//!
//! Both only propose candidates, which a search then tests as it tests the directory's. So the index changes
//! no result, and its trees need to know nothing of flags, layers or the hierarchy. Only its [`handles`] do.
//!
//! [`upkeep`] follows each update, [`usage`] decides whether the index is worth having, and [`lookup`]
//! goes through it for a region.

mod usage;
mod handles;
mod items;
mod loose;
mod upkeep;
mod lookup;
mod validate;

use pleach_simd::{Kernels, RowMask};

pub(super) use self::lookup::{Found, Lead, LeafCount};
use self::upkeep::Outcome;
pub(super) use self::upkeep::Trees;
pub use self::usage::Indexing;
use self::usage::Usage;
use super::Extent;
use crate::base::box_tree::{BoxTree, Workers};
use crate::base::threads::Threads;
use crate::base::tuning::Tuning;
use crate::storage::{IndexMasks, PageId, Span, StaleRows, Storage};

/// A scene's index, if it has one, and what decides that.
#[derive(Debug)]
pub(crate) struct Index {
    /// The storage has the index's masks just while this is present.
    trees: Option<Box<Trees>>,
    usage: Usage,
}

/// The nodes that stay near their places, for a search that wants to know which lie together.
#[derive(Clone, Copy)]
pub(crate) struct Settled<'a> {
    /// Its ids are slots.
    pub(crate) tree: &'a BoxTree,
    masks: &'a IndexMasks,
}

impl Settled<'_> {
    /// The rows of a page that the tree holds.
    #[inline]
    pub(crate) fn rows(self, page: PageId) -> RowMask {
        self.masks.get(page).settled
    }
}

/// What building and upkeep need besides the storage.
#[derive(Clone, Copy)]
pub(crate) struct IndexParams<'a> {
    pub(crate) kernels: Kernels,
    pub(crate) threads: &'a Threads,
    pub(crate) tuning: &'a Tuning,
}

impl<'a> IndexParams<'a> {
    fn workers(self) -> Workers<'a> {
        let (kernels, threads) = (self.kernels, self.threads);
        Workers { kernels, threads }
    }
}

impl Index {
    pub(crate) fn new(tuning: &Tuning) -> Self {
        let usage = Usage::new(tuning);
        Self { trees: None, usage }
    }

    pub(crate) fn indexing(&self) -> Indexing {
        self.usage.indexing()
    }

    pub(crate) fn set_indexing(&mut self, storage: &mut Storage, indexing: Indexing) {
        self.usage.set_indexing(indexing, storage.len());
        if indexing == Indexing::Never {
            self.discard(storage);
        }
    }

    #[inline]
    pub(crate) fn is_built(&self) -> bool {
        self.trees.is_some()
    }

    /// The trees, if they are current and suit a search of `extent`.
    #[inline]
    pub(super) fn trees(&self, storage: &Storage, extent: &Extent) -> Option<&Trees> {
        let trees = self.trees.as_deref().filter(|trees| trees.are_current())?;
        (storage.is_clean() && extent.suits_index(storage)).then_some(trees)
    }

    /// The settled nodes, if the trees are current.
    pub(crate) fn settled<'a>(&'a self, storage: &'a Storage) -> Option<Settled<'a>> {
        let trees = self.trees.as_deref().filter(|trees| trees.are_current())?;
        let (tree, masks) = (trees.settled.tree(), storage.history.index.as_ref()?);
        storage.is_clean().then_some(Settled { tree, masks })
    }

    /// A search has gone through the trees.
    #[inline]
    pub(super) fn record_use(&self) {
        self.usage.record_use();
    }

    /// A search has gone through the directory, and tested `excess` more boxes than it would have spent on
    /// its results with the index.
    #[inline]
    pub(super) fn record_scan(&self, storage: &Storage, extent: &Extent, excess: usize) {
        if self.usage.is_wasteful(excess) && self.trees.is_none() && extent.suits_index(storage) {
            self.usage.record_scan(excess, storage.len());
        }
    }

    /// Whether it has no trees and is to get none.
    #[inline]
    pub(crate) fn is_dormant(&mut self) -> bool {
        self.trees.is_none() && !self.usage.is_due()
    }

    /// Whether it has to [catch up](Self::catch_up) with a scene that needs no update.
    #[inline]
    pub(crate) fn is_behind(&mut self, storage: &Storage) -> bool {
        (self.usage.is_due() && storage.keeps_boxes()) || self.has_missed_edits(storage)
    }

    /// Whether the trees have yet to follow some edit, even if that has left no row stale.
    #[inline]
    fn has_missed_edits(&self, storage: &Storage) -> bool {
        let mut both = self.trees.iter().zip(&storage.history.index);
        both.any(|(trees, masks)| !trees.are_current() || masks.is_behind)
    }

    /// Follows the edits that an updated scene has had, and builds the trees if that is due.
    pub(crate) fn catch_up(&mut self, storage: &mut Storage, params: IndexParams<'_>) {
        if self.has_missed_edits(storage) {
            self.keep_up(storage, params);
        }
        if self.usage.is_due() && storage.keeps_boxes() {
            self.trees
                .get_or_insert_with(|| Box::new(Trees::build(storage, params)));
            self.usage.built(storage.len());
        }
    }

    /// Frees the trees, since they no longer describe the storage. If the account can pay for new ones, those
    /// are then due.
    pub(crate) fn invalidate(&mut self, storage: &mut Storage) {
        if self.is_built() {
            self.discard(storage);
            self.usage.order_rebuild(storage.len());
        }
    }

    fn discard(&mut self, storage: &mut Storage) {
        (self.trees, storage.history.index) = (None, None);
    }

    /// An update has recomputed the boxes of these rows.
    #[inline]
    pub(crate) fn updated(
        &mut self,
        storage: &mut Storage,
        pages: impl Iterator<Item = StaleRows>,
    ) {
        if let Some(trees) = &mut self.trees {
            trees.note_stale(storage, pages);
        }
    }

    /// The nodes of a span are about to be despawned.
    #[inline]
    pub(crate) fn removing(&mut self, storage: &Storage, span: Span) {
        if let Some(trees) = &mut self.trees {
            trees.remove(storage, span);
        }
    }

    /// Takes in what has been [updated](Self::updated), once the whole scene is. The last update
    /// recomputed `boxes` boxes.
    #[inline]
    pub(crate) fn follow(&mut self, storage: &mut Storage, boxes: usize, params: IndexParams<'_>) {
        match self.trees {
            None => self.usage.spare_upkeep(boxes),
            Some(_) if !storage.is_clean() => {}
            Some(_) => self.keep_up(storage, params),
        }
    }

    fn keep_up(&mut self, storage: &mut Storage, params: IndexParams<'_>) {
        let Some(trees) = self.trees.as_mut().filter(|_| storage.keeps_boxes()) else {
            return self.invalidate(storage);
        };
        self.usage.start_upkeep(storage.len());
        let outcome = trees.follow(storage, &mut self.usage, params);
        if outcome == Outcome::Followed {
            return;
        }
        self.discard(storage);
        if outcome == Outcome::NeedsBuild && self.usage.pay_for_build() {
            self.trees = Some(Box::new(Trees::build(storage, params)));
        } else {
            self.usage.dropped();
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let bytes = |trees: &Trees| size_of::<Trees>() + trees.heap_bytes();
        self.trees.as_deref().map_or(0, bytes)
    }
}
