//! The nodes that are new or that travel, in a tree that is built anew whenever they change.
//!
//! Following a traveller in place would stretch its leaf across the scene, and moving it from leaf to leaf
//! costs several cache misses each time. Building takes much less for each item, and needs no memory of
//! the last frame. So the items can be *clumps*: rows of one page that lie close together, such as the parts
//! of a character. The update has already made a box for each segment of a page, and where that is small, no
//! row's box is read at all.

use std::mem;

use pleach_simd::{Bounds, LANES, RowMask, prefetch};

use super::IndexParams;
use crate::base::box_tree::{BoxTree, Builder, Item, Layout, girth};
use crate::base::lookahead;
use crate::base::memory::{heap_bytes, release_excess};
use crate::storage::{PageId, PageRows, Storage, segment_rows};

/// The loose nodes. It names rows, and so holds only until the next edit of the hierarchy.
#[derive(Debug, Default)]
pub(in crate::spatial) struct Loose {
    /// Its ids are indexes into `clumps`.
    pub(in crate::spatial) tree: BoxTree,
    pub(in crate::spatial) clumps: Vec<PageRows>,
    /// The loose rows, in the order of their pages' ids.
    pub(super) pages: Vec<PageRows>,
    builder: Builder,
}

impl Loose {
    /// Makes clumps of `pages`, none with a [`girth`] over `most` unless it is one row. The tree then has to
    /// be [built](Self::build).
    #[inline(always)]
    pub(super) fn make_clumps(&mut self, storage: &Storage, most: f32) {
        self.clumps.clear();
        let pages = mem::take(&mut self.pages);
        for (index, &part) in pages.iter().enumerate() {
            if let Some(coming) = pages.get(index + 2 * lookahead::INDEX_PAGES) {
                prefetch(&storage[coming.page]);
                prefetch(&storage.world(coming.page).summary.segments);
            }
            if let Some(&coming) = pages.get(index + lookahead::INDEX_PAGES) {
                let boxes = &storage.world(coming.page).boxes.0;
                let wide = segments(storage, coming).filter(|segment| !segment.is_tight(most));
                let rows = wide.fold(RowMask::NONE, |all, segment| all | segment.rows);
                rows.blocks().for_each(|block| prefetch(&boxes[block]));
            }
            for segment in segments(storage, part) {
                if segment.is_tight(most) {
                    self.add(part.page, segment);
                } else {
                    // These rows may be unrelated, and near each other only by chance.
                    self.add_by_rows(storage, part.page, segment.rows, most / 2.0);
                }
            }
        }
        self.pages = pages;
        release_excess(&mut self.clumps, self.builder.items.len());
    }

    /// Joins consecutive rows for as long as their box stays small.
    #[inline(always)]
    fn add_by_rows(&mut self, storage: &Storage, page: PageId, rows: RowMask, most: f32) {
        let boxes = storage.world(page).boxes;
        let mut singles = rows.into_iter().map(|row| Clump {
            rows: RowMask::only(row),
            bounds: boxes.get(row),
        });
        let Some(mut open) = singles.next() else {
            return;
        };
        for single in singles {
            let joined = Clump {
                rows: open.rows | single.rows,
                bounds: open.bounds.union(single.bounds),
            };
            if joined.is_tight(most) {
                open = joined;
            } else {
                self.add(page, mem::replace(&mut open, single));
            }
        }
        self.add(page, open);
    }

    #[inline]
    fn add(&mut self, page: PageId, Clump { rows, bounds }: Clump) {
        let id = self.clumps.len() as u32;
        self.clumps.push(PageRows { page, rows });
        self.builder.items.push(Item { bounds, id });
    }

    pub(super) fn build(&mut self, params: IndexParams<'_>) {
        let layout = Layout {
            leaf_items: params.tuning.leaf_rows,
            width: params.tuning.branch_width.min(LANES),
            margin: 0.0,
        };
        self.tree.rebuild(&mut self.builder, layout, params.threads);
        self.builder.fit_to(self.clumps.len());
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.tree.heap_bytes()
            + heap_bytes(&self.clumps)
            + heap_bytes(&self.pages)
            + self.builder.heap_bytes()
    }
}

/// Some rows of a page, and a box that holds them.
#[derive(Clone, Copy)]
pub(super) struct Clump {
    pub(super) rows: RowMask,
    bounds: Bounds,
}

impl Clump {
    #[inline]
    pub(super) fn is_tight(&self, most: f32) -> bool {
        girth(self.bounds) <= most
    }
}

/// Some rows that have boxes, cut up by the segments of their page.
#[inline]
pub(super) fn segments(storage: &Storage, part: PageRows) -> impl Iterator<Item = Clump> {
    let boxes = &storage.world(part.page).summary.segments;
    let numbered = (0..LANES).zip(segment_rows(storage[part.page].segment_starts));
    numbered.filter_map(move |(lane, rows)| {
        let rows = rows & part.rows;
        (!rows.is_empty()).then(|| Clump {
            rows,
            bounds: boxes.get(lane),
        })
    })
}
