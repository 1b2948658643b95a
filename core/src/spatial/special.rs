//! The rows that a search cannot simply list: the occluded ones, and for a draw list, those that
//! have to be sorted or that lie under a clip.
//!
//! A search tells these apart by the masks of each page, so that a draw list never looks at the
//! other nodes.

use pleach_simd::RowMask;

use super::Region;
use crate::storage::{Flag, Page, PageId, attributes};

/// What becomes of the rows of one page that touch a region. Each is in exactly one of `listed`,
/// `to_sort` and `occluded`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SpecialRows {
    pub(crate) page: PageId,
    /// The index in the region's list at which the `listed` rows start.
    pub(crate) start: usize,
    /// The rows that the search lists.
    pub(crate) listed: RowMask,
    /// The rows that are blended or have an order. The sort adds them to the list.
    pub(crate) to_sort: RowMask,
    pub(crate) occluded: RowMask,
    /// Those of `listed` and `to_sort` that are clips or lie under one.
    pub(crate) clipped: RowMask,
}

/// What the lists of a search are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// They are the result, so only occluded rows are special.
    Listing,
    /// They become draw lists.
    Drawing,
    /// They stay empty. Every page that has a row to draw counts as special, for a later stage to list.
    Describing,
}

impl SpecialRows {
    /// Divides some `rows` of a page, or returns `None` if none of them is special. `start` is zero.
    #[inline(always)]
    pub(super) fn among(
        rows: RowMask,
        (id, page): (PageId, Page<'_>),
        region: &impl Region,
        purpose: Purpose,
    ) -> Option<Self> {
        let occluded = rows & region.attributes().occluded_rows(page);
        let seen = rows - occluded;
        let (mut to_sort, mut clipped) = (RowMask::NONE, RowMask::NONE);
        if purpose != Purpose::Listing {
            clipped = seen & page.flagged(Flag::ClipInTree);
            if region.is_sorted() {
                to_sort = seen & rows_to_sort(page);
            }
        }
        let special = match purpose {
            Purpose::Describing => rows,
            _ => occluded | to_sort | clipped,
        };
        (!special.is_empty()).then_some(Self {
            page: id,
            start: 0,
            listed: seen - to_sort,
            to_sort,
            occluded,
            clipped,
        })
    }
}

/// The rows that are blended or have an order. All others sort alike, and keep depth-first order.
#[inline(always)]
fn rows_to_sort(page: Page<'_>) -> RowMask {
    page.flagged(Flag::Blended)
        | attributes::RENDER_ORDER.rows_with_value(&page)
        | attributes::SUB_ORDER.rows_with_value(&page)
}
