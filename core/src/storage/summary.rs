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

    /// The eldest siblings of those of `rows` whose parents are in earlier pages.
    #[inline]
    pub(crate) fn eldest_of(&self, rows: RowMask) -> RowMask {
        if (self.outer - rows).is_empty() {
            return self.eldest;
        }
        let outer = (self.outer & rows).into_iter();
        outer.map(|row| self.parents[row].row()).collect()
    }
}

/// The runs of rows that `cuts` divide a page into: one more than there are cuts.
#[inline]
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
