//! The part of a page that the update writes and a frame reads.

use pleach_simd::{BoxBlock, BoxColumn, Column, IDENTITY, Matrix, ROWS, RowMask};

use crate::memory::Boxed;

/// A page's world state.
#[derive(Clone, Debug)]
pub(crate) struct Derived {
    pub(crate) world: Boxed<WorldColumns>,
    /// The rows that have a finite world box. Other rows' boxes mean nothing.
    pub(crate) boxed: RowMask,
    /// The rows at which a new segment starts, the first segment aside.
    pub(crate) cuts: RowMask,
}

#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct WorldColumns {
    pub(crate) matrices: Column<Matrix>,
    pub(crate) boxes: BoxColumn,
    pub(crate) summary: Summary,
}

/// What is known of a page as a whole. Unlike the columns, it is stale once a row has moved.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub(crate) struct Summary {
    /// The union of each segment's boxes. One box for a whole page would be huge wherever the
    /// page holds the end of one object and the start of a distant one.
    pub(crate) segments: BoxBlock,
    pub(crate) links: Links,
}

/// Where each row's parent is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub(crate) struct Links {
    /// The parent's row, for the rows that are not `outer`.
    pub(crate) parent_rows: Column<u8>,
    /// The rows whose parent is in an earlier page.
    pub(crate) outer: RowMask,
    /// The outer rows whose parent is not that of the outer row before them.
    pub(crate) families: RowMask,
}

impl WorldColumns {
    pub(super) const BLANK: Self = Self {
        matrices: [IDENTITY; ROWS],
        boxes: BoxColumn::EMPTY,
        summary: Summary {
            segments: BoxBlock::EMPTY,
            links: Links::BLANK,
        },
    };
}

impl Links {
    pub(crate) const BLANK: Self = Self {
        parent_rows: [0; ROWS],
        outer: RowMask::NONE,
        families: RowMask::NONE,
    };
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
