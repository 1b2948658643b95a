//! What the shape of a page's rows implies. It is worked out again only when that shape changes.

use std::hint::select_unpredictable;

use pleach_simd::{LANES, ParentRow, ROWS, RowMask, rows_no_deeper};

use crate::handle::Slot;
use crate::storage::{Links, NO_DEPTH, Page, Sharing};

/// Finds each row's parent from the depths alone.
pub(super) fn links(page: Page<'_>) -> Links {
    let mut links = Links::BLANK;
    // The ancestors of a row that are in its page, and the next one up, span at most `ROWS` depths.
    let mut last_at_depth = [ParentRow::inside(0); ROWS];
    let mut least = NO_DEPTH;
    for row in page.live {
        let depth = page.depths[row];
        let parent = &mut last_at_depth[depth.wrapping_sub(1) as usize % ROWS];
        *parent = select_unpredictable(depth < least, ParentRow::outside(row), *parent);
        links.parents[row] = *parent;
        last_at_depth[depth as usize % ROWS] = ParentRow::inside(row);
        links.outer.0 |= u64::from(depth <= least) << row;
        links.eldest.0 |= u64::from(depth < least) << row;
        least = least.min(depth);
    }
    links
}

pub(super) fn sharing(page: Page<'_>) -> Sharing {
    let first = page.locals[page.first_row()].geometry;
    if page
        .live
        .into_iter()
        .all(|row| page.locals[row].geometry == first)
    {
        Sharing::All(Slot(first))
    } else {
        Sharing::Mixed
    }
}

/// The rows at which to cut a page into segments: its shallowest, where whole objects start.
pub(super) fn cuts(page: Page<'_>) -> RowMask {
    let shallowest = rows_no_deeper(page.depths, page.min_depth);
    let starts = shallowest & RowMask::after(page.first_row());
    // With this many, a segment would hold several objects, and rule out little more than the page.
    if starts.len() > 2 * LANES {
        return RowMask::NONE;
    }
    starts.into_iter().take(LANES - 1).collect()
}
