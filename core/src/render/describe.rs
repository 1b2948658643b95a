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

use std::{mem, slice};

use pleach_simd::{
    Ahead, Column, IDENTITY, LANES, LocalSphere, Matrix, ROWS, RowMask, Windings, prefetch,
};

use super::ancestors::AncestorBits;
use super::levels::{Chooser, Chosen, leading_matrix};
use super::look::{Item, Look, Variant};
use crate::base::lookahead;
use crate::spatial::SpecialRows;
use crate::storage::{Flag, Location, Page, attributes};
use crate::tables::SideTable;
use crate::types::Slot;
use crate::{Affine, Scene};

/// Turns rows into draws, and holds them. Each list has the draws of one run after those of another.
#[derive(Default)]
pub(super) struct Describer {
    listed: Vec<Item>,
    to_sort: Vec<Item>,
    special: Vec<SpecialRows>,
    /// The lengths of those lists after each run.
    ends: Vec<Lengths>,
    path: AncestorBits,
    /// The nodes that have a skin, and the matrices that stand in for theirs.
    skinned: Vec<Slot>,
    leading: Vec<Matrix>,
}

#[derive(Clone, Copy, Default)]
struct Lengths {
    listed: usize,
    to_sort: usize,
    special: usize,
}

/// What a view draws of some pages. Each list is in depth-first order.
#[derive(Clone, Copy)]
pub(super) struct Described<'a> {
    /// The draws that all sort alike.
    pub(super) listed: &'a [Item],
    /// The draws that are blended or have an order.
    pub(super) to_sort: &'a [Item],
    /// The pages that have special rows left. Their starts are indexes into `listed`.
    pub(super) special: &'a [SpecialRows],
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

impl Describer {
    pub(super) fn clear(&mut self) {
        self.listed.clear();
        self.to_sort.clear();
        self.special.clear();
        self.ends.clear();
    }

    /// The draws of the run with this index.
    pub(super) fn draws(&self, run: usize) -> Described<'_> {
        let start = self.ends[..run].last().copied().unwrap_or_default();
        let end = self.ends[run];
        Described {
            listed: &self.listed[start.listed..end.listed],
            to_sort: &self.to_sort[start.to_sort..end.to_sort],
            special: &self.special[start.special..end.special],
        }
    }

    /// Adds the draws of some pages that one view sees.
    pub(super) fn run(&mut self, scene: &Scene, chooser: Chooser<'_>, pages: &[SpecialRows]) {
        let (listed, special) = (self.listed.len(), self.special.len());
        if !pages.is_empty() {
            scene.kernels.with_instructions(
                #[inline(always)]
                || self.describe(scene, chooser, pages),
            );
        }
        for rows in &mut self.special[special..] {
            rows.start -= listed;
        }
        self.ends.push(Lengths {
            listed: self.listed.len(),
            to_sort: self.to_sort.len(),
            special: self.special.len(),
        });
    }

    #[inline(always)]
    fn describe(&mut self, scene: &Scene, chooser: Chooser<'_>, pages: &[SpecialRows]) {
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
        warm_tlb(scene, &pages[..pages.len().min(lookahead::DRAW_ROWS)]);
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
            prefetch(&scene.storage[seen.page]);
        }
        for seen in pages {
            scene.storage.page(seen.page).prefetch_flag(Flag::Skinned);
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
    page.prefetch_flag(Flag::Blended);
    let rows = all_rows(seen);
    for block in rows.blocks() {
        prefetch(&page.ids[block * LANES]);
    }
    for row in rows {
        prefetch(&page.locals[row].geometry);
        prefetch(&worlds[row]);
    }
}
