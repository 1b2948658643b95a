//! What the update works out about a page as a whole.

use pleach_simd::{BoxBlock, Column, ParentRow, ROWS, RowMask};

use crate::handle::Slot;

/// Unlike a column, it does not follow the rows: it is stale once one has come or gone.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub(crate) struct Summary {
    /// The union of each segment's boxes. One box for a whole page would be huge wherever the
    /// page holds the end of one object and the start of a distant one.
    pub(crate) segments: BoxBlock,
    pub(crate) links: Links,
}

/// Whether a page's rows all have one geometry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sharing {
    All(Slot),
    Mixed,
}

/// Where each row's parent and geometry are.
#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub(crate) struct Links {
    /// A parent in an earlier page goes by the first of its children in this one.
    pub(crate) parents: Column<ParentRow>,
    /// The rows whose parent is in an earlier page.
    pub(crate) outer: RowMask,
    /// The first child in this page of each such parent.
    pub(crate) eldest: RowMask,
    /// Found out when a whole page is first updated with these links.
    pub(crate) geometry: Option<Sharing>,
}

impl Summary {
    pub(super) const BLANK: Self = Self {
        segments: BoxBlock::EMPTY,
        links: Links::BLANK,
    };
}

impl Links {
    pub(crate) const BLANK: Self = Self {
        parents: [ParentRow::outside(0); ROWS],
        outer: RowMask::NONE,
        eldest: RowMask::NONE,
        geometry: None,
    };

    /// The parent of all `live` rows, if they are siblings.
    #[inline(always)]
    pub(crate) fn only_parent(&self, live: RowMask) -> Option<ParentRow> {
        let eldest = self.eldest.first()?;
        let are_siblings = self.outer == live && self.eldest == RowMask::only(eldest);
        are_siblings.then_some(ParentRow::outside(eldest))
    }

    /// Of `rows`, the first under each parent that is in an earlier page.
    #[inline(always)]
    pub(crate) fn askers(&self, rows: RowMask) -> RowMask {
        if (self.eldest - rows).is_empty() {
            return self.eldest;
        }
        let mut last = None;
        let outer = (self.outer & rows).into_iter();
        outer
            .filter(|&row| last.replace(self.parents[row]) != Some(self.parents[row]))
            .collect()
    }
}

/// The runs of rows that `cuts` divide a page into: one more than there are cuts.
#[inline(always)]
pub(crate) fn runs(cuts: RowMask) -> impl Iterator<Item = RowMask> {
    let (mut ends, mut rest) = (cuts.into_iter(), RowMask::ALL);
    std::iter::from_fn(move || {
        let run = ends.next().map_or(rest, |end| rest & RowMask::before(end));
        (!rest.is_empty()).then(|| {
            rest -= run;
            run
        })
    })
}

/// The rows of those runs, from the one that holds `first` to the one that holds `last`.
#[inline(always)]
pub(crate) fn runs_between(cuts: RowMask, first: usize, last: usize) -> RowMask {
    let start = (cuts - RowMask::after(first)).last().unwrap_or(0);
    let end = (cuts & RowMask::after(last)).first().unwrap_or(ROWS);
    RowMask::before(end) - RowMask::before(start)
}
