//! A page's summary: what the update works out about the page as a whole.
//!
//! It has two parts. The *segments* are up to eight runs of consecutive rows, each with the union
//! of its rows' world boxes, which let a search accept or reject many rows with one test. The
//! *parent links* say where each row's parent is, which saves the update a look-up in the slot
//! table.

use std::hint::select_unpredictable;

use pleach_simd::{BoxBlock, Column, ParentRow, ROWS, RowMask};

use crate::types::Slot;

/// A page's segment boxes and parent links. Unlike a column, it does not move with the rows, so it
/// is stale once a row has come or gone.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub(crate) struct Summary {
    /// The union of each segment's boxes. One box for a whole page would be huge wherever the
    /// page holds the end of one object and the start of a distant one.
    pub(crate) segments: BoxBlock,
    pub(crate) links: ParentLinks,
}

/// Whether a page's rows all have one geometry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PageGeometry {
    All(Slot),
    Mixed,
}

/// Where each row's parent and geometry are.
#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub(crate) struct ParentLinks {
    /// Each row's parent. A parent in this page is named by its row. A parent in an earlier page is
    /// named by the row of its first child in this page.
    pub(crate) parents: Column<ParentRow>,
    /// The rows whose parent is in an earlier page.
    pub(crate) outside: RowMask,
    /// For each parent in an earlier page, its first child in this page.
    pub(crate) first_outside: RowMask,
    /// Whether the rows share a geometry. It is `None` until the first update that recomputes the
    /// whole page with these links.
    pub(crate) geometry: Option<PageGeometry>,
}

impl Summary {
    pub(super) const BLANK: Self = Self {
        segments: BoxBlock::EMPTY,
        links: ParentLinks::BLANK,
    };
}

impl ParentLinks {
    pub(crate) const BLANK: Self = Self {
        parents: [ParentRow::outside(0); ROWS],
        outside: RowMask::NONE,
        first_outside: RowMask::NONE,
        geometry: None,
    };

    /// The parent of all `live` rows, if they are siblings.
    #[inline(always)]
    pub(crate) fn only_parent(&self, live: RowMask) -> Option<ParentRow> {
        let first_outside = self.first_outside.first()?;
        let are_siblings =
            self.outside == live && self.first_outside == RowMask::only(first_outside);
        are_siblings.then_some(ParentRow::outside(first_outside))
    }

    /// The rows among `rows` whose parents have to be fetched from earlier pages: one row for each
    /// such parent.
    #[inline(always)]
    pub(crate) fn outside_lookups(&self, rows: RowMask) -> RowMask {
        if (self.first_outside - rows).is_empty() {
            return self.first_outside;
        }
        let mut last = None;
        let outside = (self.outside & rows).into_iter();
        outside
            .filter(|&row| last.replace(self.parents[row]) != Some(self.parents[row]))
            .collect()
    }
}

/// The rows of each segment of a page, in order. The first segment starts at row 0, and each row in
/// `segment_starts` starts another.
#[inline(always)]
pub(crate) fn segment_rows(segment_starts: RowMask) -> impl Iterator<Item = RowMask> + Clone {
    let (mut ends, mut rest) = (segment_starts.into_iter(), RowMask::ALL);
    std::iter::from_fn(move || {
        let run = ends.next().map_or(rest, |end| rest & RowMask::before(end));
        (!rest.is_empty()).then(|| {
            rest -= run;
            run
        })
    })
}

/// The item of [`segment_rows`] at `index`, which is under eight, found without a branch.
#[inline(always)]
pub(crate) fn segment_at(segment_starts: RowMask, index: usize) -> RowMask {
    let without_lowest = |starts: u64| starts & starts.wrapping_sub(1);
    let lowest = |starts: u64| starts & starts.wrapping_neg();
    let mut starts = segment_starts.0 | 1;
    for count in [4, 2, 1] {
        let later = (0..count).fold(starts, |starts, _| without_lowest(starts));
        starts = select_unpredictable(index & count != 0, later, starts);
    }
    // After the last segment no start is left, and the difference wraps around to the end of the page.
    RowMask(lowest(without_lowest(starts)).wrapping_sub(lowest(starts)))
}

/// All rows of the segments from the one that holds row `first` to the one that holds row `last`.
#[inline(always)]
pub(crate) fn segment_rows_between(segment_starts: RowMask, first: usize, last: usize) -> RowMask {
    let start = (segment_starts - RowMask::after(first)).last().unwrap_or(0);
    let end = (segment_starts & RowMask::after(last))
        .first()
        .unwrap_or(ROWS);
    RowMask::before(end) - RowMask::before(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_by_its_index_is_the_one_in_the_list() {
        let rows = [1, 2, 17, 31, 32, 62, 63];
        for chosen in 0..1 << rows.len() {
            let starts: RowMask = RowMask(chosen)
                .into_iter()
                .map(|index| rows[index])
                .collect();
            for (index, segment) in segment_rows(starts).enumerate() {
                assert_eq!(segment_at(starts, index), segment, "{starts:?}");
            }
        }
    }
}
