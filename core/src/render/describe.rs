//! Turns the rows that views see into draws: what each is drawn with, if its level draws anything.
//!
//! The plain algorithm is:
//!
//! ```text
//! for view in views, for row in the rows that it sees:
//!     skip it if it lies in a level that its group does not draw
//!     level = by the size of its geometry's sphere; skip it if that level draws nothing
//!     emit (its key or the level's, the level's geometry, level, winding, slot)
//! ```
//!
//! - **It works on pages and masks,** straight from the search, so it looks no handle up.
//! - **The rows of several pages fill the lanes together.** A view sees only a few of most pages' rows.
//! - **The rows are prefetched some pages ahead,** since nearly every one is a cache miss.

use std::ops::Range;
use std::{mem, slice};

use pleach_simd::{
    Ahead, Column, IDENTITY, LocalSphere, Matrix, ROWS, RowMask, Windings, prefetch,
};

use super::ancestors::AncestorBits;
use super::levels::{Chooser, Chosen, LevelMemory, leading_matrix};
use crate::base::lookahead;
use crate::base::threads::Chunks;
use crate::spatial::SpecialRows;
use crate::storage::{Flag, Location, Page, attributes};
use crate::tables::SideTable;
use crate::types::Slot;
use crate::{Affine, Scene, View};

/// What the draws of one batch have in common. Batches of opaque draws are in the order of this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Look {
    pub(super) key: u32,
    pub(super) geometry: u32,
    pub(super) variant: Variant,
}

/// The rest of a [`Look`], packed from the most significant down: the level, the winding, whether it is
/// blended, and the stencil bits that it tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Variant(pub(super) u32);

impl Variant {
    const BLENDED: u32 = 1 << 8;
    const MIRRORED: u32 = 1 << 9;
    const LEVEL_SHIFT: u32 = 10;

    #[inline(always)]
    fn new(level: u8, is_mirrored: bool, is_blended: bool) -> Self {
        let flags =
            (u32::from(is_mirrored) * Self::MIRRORED) | (u32::from(is_blended) * Self::BLENDED);
        Self(u32::from(level) << Self::LEVEL_SHIFT | flags)
    }

    pub(super) fn add_stencil_test(&mut self, bits: u8) {
        self.0 |= u32::from(bits);
    }

    pub(super) fn stencil_test(self) -> u8 {
        self.0 as u8
    }

    pub(super) fn is_blended(self) -> bool {
        self.0 & Self::BLENDED != 0
    }

    pub(super) fn is_mirrored(self) -> bool {
        self.0 & Self::MIRRORED != 0
    }

    pub(super) fn level(self) -> u8 {
        (self.0 >> Self::LEVEL_SHIFT) as u8
    }
}

/// One draw.
#[derive(Clone, Copy, Debug)]
pub(super) struct Item {
    pub(super) look: Look,
    pub(super) node: Slot,
}

/// Some of the pages that one view sees, and their draws. Each list is in depth-first order.
#[derive(Default)]
pub(super) struct Task {
    pub(super) view: usize,
    /// Its part of the view's pages.
    pages: Range<usize>,
    /// The draws that all sort alike.
    pub(super) listed: Vec<Item>,
    /// The draws that are blended or have an order.
    pub(super) to_sort: Vec<Item>,
    /// The pages that have special rows left. Their starts are indexes into `listed`.
    pub(super) special: Vec<SpecialRows>,
    path: AncestorBits,
    /// The nodes that have a skin, and the matrices that stand in for theirs.
    skinned: Vec<Slot>,
    leading: Vec<Matrix>,
}

/// Describes what some views see. `seen` has each one's pages. Returns the tasks that hold the draws, by view.
pub(super) fn describe<'t>(
    scene: &Scene,
    views: &[View],
    seen: &[Vec<SpecialRows>],
    memory: &LevelMemory,
    tasks: &'t mut Vec<Task>,
) -> &'t mut [Task] {
    /// A page takes about as long as updating this many rows.
    const PAGE_COST: usize = 32;

    let (pages_a_task, mut count) = (scene.threads.task_rows.div_ceil(PAGE_COST), 0);
    for (view, pages) in seen.iter().enumerate() {
        for first in (0..pages.len()).step_by(pages_a_task) {
            tasks.resize_with(tasks.len().max(count + 1), Task::default);
            (tasks[count].view, tasks[count].pages) =
                (view, first..pages.len().min(first + pages_a_task));
            count += 1;
        }
    }
    let tasks = &mut tasks[..count];
    let shares = scene
        .threads
        .task_count(PAGE_COST * seen.iter().map(Vec::len).sum::<usize>());
    scene.threads.run(Chunks::new(tasks, shares), &|share| {
        for place in share.items {
            // The tasks lie side by side, so growing their lists in place would make cores fight over their lines.
            let mut task = mem::take(place);
            let chooser = memory.chooser(scene, views, task.view);
            let pages = &seen[task.view][task.pages.clone()];
            scene.kernels.with_instructions(
                #[inline(always)]
                || task.run(scene, chooser, pages),
            );
            *place = task;
        }
    });
    tasks
}

/// Up to a column of rows from any pages, side by side for the kernel.
struct Lanes<'a> {
    worlds: Column<&'a Matrix>,
    spheres: Column<&'a LocalSphere>,
    geometries: Column<Slot>,
    squared_sizes: Column<f32>,
    windings: Windings,
}

#[inline(always)]
fn all_rows(page: &SpecialRows) -> RowMask {
    page.listed | page.to_sort | page.occluded
}

impl Task {
    #[inline(always)]
    fn run(&mut self, scene: &Scene, chooser: Chooser<'_>, pages: &[SpecialRows]) {
        self.listed.clear();
        self.to_sort.clear();
        self.special.clear();
        self.path.clear();
        let mut lanes = Lanes {
            worlds: [&IDENTITY; ROWS],
            spheres: [&[0.0; 4]; ROWS],
            geometries: [Slot(0); ROWS],
            squared_sizes: [0.0; ROWS],
            windings: Windings::default(),
        };
        self.find_leading_matrices(scene, pages);
        let leading = mem::take(&mut self.leading);
        let mut unused = leading.iter();
        pages
            .iter()
            .take(lookahead::DRAW_ROWS)
            .for_each(|page| prefetch_rows(scene, page));
        let mut done = 0;
        while done < pages.len() {
            let (first, mut count) = (done, 0);
            while let Some(page) = pages
                .get(done)
                .filter(|page| count + all_rows(page).len() <= ROWS)
            {
                if done % lookahead::TRANSLATED_PAGES == 0 {
                    warm_tlb(
                        scene,
                        pages.get(done + lookahead::DRAW_ROWS..).unwrap_or_default(),
                    );
                }
                if let Some(coming) = pages.get(done + lookahead::DRAW_ROWS) {
                    prefetch_rows(scene, coming);
                }
                count = lanes.gather(scene, page, &mut unused, count);
                done += 1;
            }
            let Lanes {
                worlds,
                spheres,
                squared_sizes,
                ..
            } = &mut lanes;
            lanes.windings =
                scene
                    .kernels
                    .measure(&chooser.lens, worlds, spheres, count, squared_sizes);
            for lane in lanes
                .windings
                .doubtful
                .into_iter()
                .take_while(|&lane| lane < count)
            {
                lanes
                    .windings
                    .mirrored
                    .set(lane, Affine::from_rows(*lanes.worlds[lane]).mirrors());
            }
            let mut lane = 0;
            for page in &pages[first..done] {
                self.emit(scene, chooser, *page, &lanes, lane);
                lane += all_rows(page).len();
            }
        }
        self.leading = leading;
    }

    /// Each is at the end of a chain of cache misses, which overlap in a loop that does nothing else.
    #[inline(always)]
    fn find_leading_matrices(&mut self, scene: &Scene, pages: &[SpecialRows]) {
        self.skinned.clear();
        self.leading.clear();
        if scene.tables.skins.is_empty() {
            return;
        }
        for seen in pages {
            let page = scene.storage.page(seen.page);
            self.skinned.extend(
                (all_rows(seen) & page.skinned())
                    .into_iter()
                    .map(|row| page.ids[row].slot()),
            );
        }
        self.leading.extend(
            self.skinned
                .iter()
                .map(|&mesh| *leading_matrix(scene, mesh)),
        );
    }

    /// Adds the draws of one page, whose rows start at a lane.
    #[inline(always)]
    fn emit(
        &mut self,
        scene: &Scene,
        chooser: Chooser<'_>,
        mut seen: SpecialRows,
        lanes: &Lanes<'_>,
        first: usize,
    ) {
        let (page, rows) = (scene.storage.page(seen.page), all_rows(&seen));
        let mut dropped = RowMask::NONE;
        if !(rows & page.flagged(Flag::LevelInTree)).is_empty() {
            dropped = self.passed_over(scene, chooser, &seen, page);
        }
        let (blended, keyed) = (
            page.flagged(Flag::Blended),
            attributes::BATCH_KEY.rows_with_value(&page),
        );
        seen.start = self.listed.len();
        for (lane, row) in (first..).map(|lane| lane % ROWS).zip(rows) {
            if dropped.contains(row) {
                continue;
            }
            let node = page.ids[row];
            let Some(Chosen { level, geometry }) =
                chooser.of_geometry(node, lanes.geometries[lane], lanes.squared_sizes[lane])
            else {
                dropped |= RowMask::only(row);
                continue;
            };
            let own_key = keyed
                .contains(row)
                .then(|| attributes::BATCH_KEY.get_in(&page, row));
            let look = Look {
                key: own_key
                    .flatten()
                    .unwrap_or_else(|| scene.geometries.batch_key(geometry)),
                geometry: geometry.0,
                variant: Variant::new(
                    level,
                    lanes.windings.mirrored.contains(lane),
                    blended.contains(row),
                ),
            };
            let item = Item {
                look,
                node: node.slot(),
            };
            if seen.listed.contains(row) {
                self.listed.push(item);
            } else if seen.to_sort.contains(row) {
                self.to_sort.push(item);
            }
        }
        for rows in [
            &mut seen.listed,
            &mut seen.to_sort,
            &mut seen.occluded,
            &mut seen.clipped,
        ] {
            *rows -= dropped;
        }
        if !(seen.to_sort | seen.occluded | seen.clipped).is_empty() {
            self.special.push(seen);
        }
    }

    /// The rows of a page that lie in a level which its group does not draw.
    #[inline(never)]
    fn passed_over(
        &mut self,
        scene: &Scene,
        chooser: Chooser<'_>,
        seen: &SpecialRows,
        page: Page<'_>,
    ) -> RowMask {
        let storage = &scene.storage;
        let own_bit = |at| {
            u8::from(storage.has_flag(at, Flag::Level) && chooser.passes_over(storage.slot(at)))
        };
        let is_passed_over = |&row: &usize| {
            self.path
                .visit(
                    storage,
                    Flag::LevelInTree,
                    Location::new(seen.page, row),
                    own_bit,
                )
                .with_own
                != 0
        };
        (all_rows(seen) & page.flagged(Flag::LevelInTree))
            .into_iter()
            .filter(is_passed_over)
            .collect()
    }
}

impl<'a> Lanes<'a> {
    /// Adds the rows of a page from lane `first` on, and returns the lane after the last. `leading` has the
    /// matrices of the rows with a skin.
    #[inline(always)]
    fn gather(
        &mut self,
        scene: &'a Scene,
        seen: &SpecialRows,
        leading: &mut slice::Iter<'a, Matrix>,
        first: usize,
    ) -> usize {
        let (page, worlds, rows) = (
            scene.storage.page(seen.page),
            scene.storage.world(seen.page).matrices,
            all_rows(seen),
        );
        for (lane, row) in (first..).map(|lane| lane % ROWS).zip(rows) {
            let geometry = Slot(page.locals[row].geometry);
            (self.worlds[lane], self.geometries[lane]) = (&worlds[row], geometry);
            self.spheres[lane] = scene.geometries.sphere(geometry);
            scene.geometries.prefetch_for_draw(geometry);
        }
        for (row, matrix) in (rows & page.skinned()).into_iter().zip(leading) {
            self.worlds[first + (rows & RowMask::before(row)).len()] = matrix;
        }
        first + rows.len()
    }
}

/// Loads the addresses of the first few pages' columns into the TLB. Each miss there stalls the processor, even
/// for a prefetch, but misses that come together share the wait. So the addresses are all worked out first.
#[inline(always)]
fn warm_tlb(scene: &Scene, pages: &[SpecialRows]) {
    let mut places = [[Ahead::NONE; 3]; lookahead::TRANSLATED_PAGES];
    for (places, seen) in places.iter_mut().zip(pages) {
        let (page, row) = (
            scene.storage.page(seen.page),
            all_rows(seen).first().unwrap_or(0),
        );
        let world = &scene.storage.world(seen.page).matrices[row];
        *places = [
            Ahead::of(&page.locals[row].geometry),
            Ahead::of(world),
            Ahead::of(&page.ids[row]),
        ];
    }
    places
        .iter()
        .take(pages.len())
        .flatten()
        .for_each(|place| place.touch());
}

#[inline(always)]
fn prefetch_rows(scene: &Scene, seen: &SpecialRows) {
    let (page, worlds) = (
        scene.storage.page(seen.page),
        scene.storage.world(seen.page).matrices,
    );
    prefetch(&*page);
    for row in all_rows(seen) {
        prefetch(&page.locals[row].geometry);
        prefetch(&worlds[row]);
        prefetch(&page.ids[row]);
    }
}
