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
use crate::base::memory::{heap_bytes, push_compact, release_excess, reserve_compact};
use crate::base::threads::{Partition, TaskState};
use crate::storage::{PageId, PageRows, Storage, segment_rows};

/// The cost of making the clumps of one page, in rows of an update.
const PAGE_COST: usize = 8;

/// The loose nodes. It names rows, and so holds only until the next edit of the hierarchy.
#[derive(Debug, Default)]
pub(in crate::spatial) struct Loose {
    /// Its ids are indexes into `clumps`.
    pub(in crate::spatial) tree: BoxTree,
    pub(in crate::spatial) clumps: Vec<PageRows>,
    /// The loose rows, in the order of their pages' ids.
    pub(super) pages: Vec<PageRows>,
    clumpers: Vec<TaskState<Clumper>>,
    builder: Builder,
}

impl Loose {
    /// Makes clumps of `pages`, none with a [`girth`] over `most` unless it is one row, and returns their count. The
    /// tree then has to be [built](Self::build).
    pub(super) fn make_clumps(
        &mut self,
        storage: &Storage,
        most: f32,
        params: IndexParams<'_>,
    ) -> usize {
        let tasks = params.threads.task_count(PAGE_COST * self.pages.len());
        self.clumpers.resize_with(tasks, TaskState::default);
        let states = &mut self.clumpers[..];
        for (task, state) in states.iter_mut().enumerate() {
            state.start = task * self.pages.len() / tasks;
        }
        let items = &mut self.pages[..];
        params.threads.run(Partition { items, states }, &|task| {
            // The tasks' states share cache lines, so each task works on its own stack.
            let mut clumper = mem::take(&mut task.states[0].scratch);
            params.kernels.with_instructions(
                #[inline(always)]
                || clumper.run(storage, task.items, most),
            );
            task.states[0].scratch = clumper;
        });
        clump_count(&self.clumpers)
    }

    /// Builds the tree of the new clumps. Its first steps take just one thread, so another does `meanwhile`.
    pub(super) fn build(&mut self, params: IndexParams<'_>, mut meanwhile: impl FnMut() + Send) {
        let layout = Layout {
            leaf_items: params.tuning.leaf_rows,
            width: params.tuning.branch_width.min(LANES),
            margin: 0.0,
        };
        let count = clump_count(&self.clumpers);
        let made = || self.clumpers.iter().map(|state| &state.scratch);
        let build_tree = || {
            let items = &mut self.builder.items;
            reserve_compact(items, count);
            for Clumper { boxes, .. } in made() {
                let numbered = boxes.iter().zip(items.len() as u32..);
                items.extend(numbered.map(|(&bounds, id)| Item { bounds, id }));
            }
            (self.tree).rebuild(&mut self.builder, layout, params.workers());
            self.builder.fit_to(count);
        };
        params.threads.join(count, build_tree, || {
            self.clumps.clear();
            release_excess(&mut self.clumps, count);
            reserve_compact(&mut self.clumps, count);
            made().for_each(|own| self.clumps.extend_from_slice(&own.clumps));
            meanwhile();
        });
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let clumpers = self.clumpers.iter().map(|state| &state.scratch);
        let lists = clumpers.map(|own| heap_bytes(&own.clumps) + heap_bytes(&own.boxes));
        self.tree.heap_bytes()
            + lists.sum::<usize>()
            + heap_bytes(&self.clumpers)
            + heap_bytes(&self.clumps)
            + heap_bytes(&self.pages)
            + self.builder.heap_bytes()
    }
}

fn clump_count(clumpers: &[TaskState<Clumper>]) -> usize {
    clumpers
        .iter()
        .map(|state| state.scratch.clumps.len())
        .sum()
}

/// The clumps that one task has made, and their boxes.
#[derive(Debug, Default)]
struct Clumper {
    clumps: Vec<PageRows>,
    boxes: Vec<Bounds>,
}

impl Clumper {
    #[inline(always)]
    fn run(&mut self, storage: &Storage, pages: &[PageRows], most: f32) {
        self.clumps.clear();
        self.boxes.clear();
        // A page trails its prefetches, so the first turns only fill the pipeline.
        let page =
            |turn: usize, delay| pages.get(turn.wrapping_sub(delay * lookahead::INDEX_PAGES));
        for turn in 0..pages.len() + 2 * lookahead::INDEX_PAGES {
            if let Some(coming) = page(turn, 0) {
                prefetch(&storage[coming.page]);
                prefetch(&storage.world(coming.page).summary.segments);
            }
            if let Some(&coming) = page(turn, 1) {
                let boxes = &storage.world(coming.page).boxes.0;
                let wide = segments(storage, coming).filter(|segment| !segment.is_tight(most));
                let rows = wide.fold(RowMask::NONE, |all, segment| all | segment.rows);
                rows.blocks().for_each(|block| prefetch(&boxes[block]));
            }
            let Some(&part) = page(turn, 2) else {
                continue;
            };
            for segment in segments(storage, part) {
                if segment.is_tight(most) {
                    self.add(part.page, segment);
                } else {
                    // These rows may be unrelated, and near each other only by chance.
                    self.add_by_rows(storage, part.page, segment.rows, most / 2.0);
                }
            }
        }
        release_excess(&mut self.clumps, self.boxes.len());
        release_excess(&mut self.boxes, self.clumps.len());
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
        push_compact(&mut self.clumps, PageRows { page, rows });
        push_compact(&mut self.boxes, bounds);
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
