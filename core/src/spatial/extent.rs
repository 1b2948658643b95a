//! The part of a scene that a search looks in.

use pleach_simd::RowMask;

use crate::storage::{ATTACHED, DETACHED, Location, PageId, Span, Storage};

/// The index serves a subtree with at least this share of the scene. It would find mostly other nodes for
/// a smaller one, which is quick to scan.
const LEAST_INDEXED_SHARE: f32 = 1.0 / 64.0;

/// A subtree, perhaps without one of its own subtrees.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    whole: Span,
    /// It does not hold the first row of `whole`.
    hole: Option<Span>,
    /// Whether `whole` has every node of the scene.
    is_scene: bool,
    /// Whether `whole` has every attached node.
    is_attached: bool,
}

impl Extent {
    /// The subtree `whole` without that of `excluded`, or `None` if that leaves nothing.
    #[inline]
    pub(crate) fn new(storage: &Storage, whole: Span, excluded: Option<Location>) -> Option<Self> {
        let hole = excluded.map(|root| storage.subtree(root));
        if hole.is_some_and(|hole| storage.covers(hole, whole.first)) {
            return None;
        }
        let is_attached = whole.first == storage.location(ATTACHED);
        Some(Self {
            whole,
            hole: hole.filter(|hole| storage.covers(whole, hole.first)),
            is_scene: is_attached && storage.previous(whole.first) == storage.location(DETACHED),
            is_attached,
        })
    }

    /// The subtree, with its hole.
    #[inline]
    pub(super) fn whole(&self) -> Span {
        self.whole
    }

    /// Whether it has every node of the scene.
    #[inline]
    pub(super) fn is_scene(&self) -> bool {
        self.is_scene && self.hole.is_none()
    }

    /// Whether it has every attached node.
    #[inline]
    pub(super) fn has_all_attached(&self) -> bool {
        self.is_attached && self.hole.is_none()
    }

    /// Its one or two spans, in order.
    #[inline]
    pub(super) fn spans(self, storage: &Storage) -> impl Iterator<Item = Span> {
        let Span { first, last } = self.whole;
        let Some(hole) = self.hole else {
            return [Some(self.whole), None].into_iter().flatten();
        };
        let before = Span {
            first,
            last: storage.previous(hole.first),
        };
        let after = storage.next(hole.last).filter(|_| hole.last != last);
        [Some(before), after.map(|first| Span { first, last })]
            .into_iter()
            .flatten()
    }

    /// Its rows in any page that is in use. The result may include dead rows.
    #[inline]
    pub(super) fn rows_in(&self, storage: &Storage, page: PageId) -> RowMask {
        let rows = match self.is_scene {
            true => RowMask::ALL,
            false => storage.covered_rows(self.whole, page),
        };
        self.hole
            .map_or(rows, |hole| rows - storage.covered_rows(hole, page))
    }

    /// Whether it is large enough for the index to serve.
    #[inline]
    pub(super) fn suits_index(&self, storage: &Storage) -> bool {
        let (first, last) = (self.whole.first.page(), self.whole.last.page());
        self.is_scene || storage.directory.share(first, last) >= LEAST_INDEXED_SHARE
    }
}
