//! Two boxes for each page that *straddles* two objects, which means that it has exactly two segments.
//!
//! Among objects of a page's size or more, such as characters, nearly every page holds the end of one and the start of
//! the next. If those lie far apart, the page's one box rules out little, and a search would have to fetch the page's
//! header and its segments. So a branch keeps a copy of such a page's two segments.

use pleach_simd::{Bounds, BoxBlock, BoxColumn, Column, ROWS, RowMask};

use super::Branch;
use crate::base::validate::{Validity, ensure};
use crate::storage::Header;

/// The cut of a page that does not straddle.
const NO_CUT: u8 = ROWS as u8;

/// The box of an entry, or those of its two segments if it is a page that straddles.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EntryBoxes {
    /// Without a cut, the first is that of the whole entry, and the second means nothing.
    boxes: [Bounds; 2],
    /// The row at which the second segment starts.
    cut: u8,
}

impl EntryBoxes {
    pub(crate) const EMPTY: Self = Self {
        boxes: [Bounds::EMPTY; 2],
        cut: NO_CUT,
    };

    /// Takes the box of a page's segment. [`EntryBoxes::set_page`] must follow the last.
    #[inline(always)]
    pub(crate) fn set_segment(&mut self, index: usize, bounds: Bounds) {
        if let Some(own) = self.boxes.get_mut(index) {
            *own = bounds;
        }
    }

    /// Keeps the segments' boxes if the page straddles, and otherwise takes that of the whole page.
    #[inline(always)]
    pub(crate) fn set_page(&mut self, bounds: Bounds, segment_starts: RowMask) {
        match segment_starts.first() {
            Some(row) if segment_starts.len() == 1 => self.cut = row as u8,
            _ => (self.boxes[0], self.cut) = (bounds, NO_CUT),
        }
    }
}

/// The straddles of a branch's entries, as columns.
///
/// Any other entry stands here as a page with only a first segment, so that two tests serve the whole branch. But
/// while no entry straddles, those boxes are not kept up.
#[derive(Clone, Debug)]
pub(crate) struct Straddles {
    pub(crate) firsts: BoxColumn,
    pub(crate) seconds: BoxColumn,
    cuts: Column<u8>,
}

impl Straddles {
    pub(super) const NONE: Self = Self {
        firsts: BoxColumn::EMPTY,
        seconds: BoxColumn::EMPTY,
        cuts: [NO_CUT; ROWS],
    };

    /// The rows of an entry's first segment.
    #[inline(always)]
    pub(crate) fn first_rows(&self, index: usize) -> RowMask {
        RowMask::before(self.cuts[index].into())
    }
}

impl Branch {
    #[inline]
    pub(super) fn entry_boxes(&self, index: usize) -> EntryBoxes {
        let Straddles {
            firsts,
            seconds,
            cuts,
        } = &self.straddles;
        let (boxes, cut) = match self.straddling.contains(index) {
            true => ([firsts.get(index), seconds.get(index)], cuts[index]),
            false => ([self.boxes.get(index), Bounds::EMPTY], NO_CUT),
        };
        EntryBoxes { boxes, cut }
    }

    #[inline(always)]
    pub(super) fn set_boxes(&mut self, index: usize, EntryBoxes { boxes, cut }: &EntryBoxes) {
        if *cut == NO_CUT {
            self.set_bounds(index, boxes[0]);
            if self.straddling.is_empty() {
                return;
            }
            self.straddling -= RowMask::only(index);
        } else {
            if self.straddling.is_empty() {
                self.straddles.firsts.clone_from(&self.boxes);
            }
            self.straddling |= RowMask::only(index);
            self.set_bounds(index, boxes[0].union(boxes[1]));
            self.straddles.seconds.set(index, boxes[1]);
        }
        self.straddles.firsts.set(index, boxes[0]);
        self.straddles.cuts[index] = *cut;
    }

    /// Checks an entry against its page, which is up to date.
    pub(super) fn validate_straddle(
        &self,
        index: usize,
        page: &Header,
        segments: &BoxBlock,
    ) -> Validity {
        let Straddles {
            firsts,
            seconds,
            cuts,
        } = &self.straddles;
        if self.straddling.contains(index) {
            ensure!(page.segment_starts == RowMask::only(cuts[index].into()));
            ensure!([firsts.get(index), seconds.get(index)] == [segments.get(0), segments.get(1)]);
        } else {
            ensure!(page.segment_starts.len() != 1 || !self.has_box.contains(index));
            ensure!(cuts[index] == NO_CUT);
            ensure!(self.straddling.is_empty() || firsts.get(index) == self.boxes.get(index));
        }
        Ok(())
    }
}
