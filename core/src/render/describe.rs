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
//! - **Every lane first becomes a plain draw,** in a loop that knows nothing of pages. The few rows that are blended,
//!   ordered or keyed are put right afterwards, and the rest are copied out in runs.
//! - **The rows are prefetched some pages ahead,** since nearly every one is a cache miss.

use std::{mem, slice};

use pleach_simd::{Ahead, Column, IDENTITY, LANES, LocalSphere, Matrix, ROWS, RowMask, prefetch};

use super::ancestors::AncestorBits;
use super::levels::{Chooser, Chosen, leading_matrix};
use super::look::{Item, Look, Variant};
use crate::base::lookahead;
use crate::spatial::SpecialRows;
use crate::storage::{Flag, Location, attributes};
use crate::tables::{DrawTables, GeometryLevels, SideTable};
use crate::types::Slot;
use crate::{Affine, NodeId, Scene};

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
    levels: Column<&'a GeometryLevels>,
    nodes: Column<NodeId>,
    geometries: Column<Slot>,
    squared_sizes: Column<f32>,
    items: Column<Item>,
    /// How many are in use.
    count: usize,
}

/// The lanes that one page's rows have, in order.
#[derive(Clone, Copy)]
struct PageLanes {
    rows: RowMask,
    first: usize,
}

impl PageLanes {
    #[inline(always)]
    fn lane_of(self, row: usize) -> usize {
        (self.first + self.rows.count_before(row)) % ROWS
    }

    /// The lanes of some of the rows.
    #[inline(always)]
    fn lanes_of(self, rows: RowMask) -> RowMask {
        rows.into_iter().map(|row| self.lane_of(row)).collect()
    }

    /// The rows that have some of the lanes.
    #[inline(always)]
    fn rows_of(self, lanes: RowMask) -> RowMask {
        let is_among = |&row: &usize| lanes.contains(self.lane_of(row));
        self.rows.into_iter().filter(is_among).collect()
    }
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
            levels: [&GeometryLevels::NONE; ROWS],
            nodes: [NodeId::DEAD; ROWS],
            geometries: [Slot(0); ROWS],
            squared_sizes: [0.0; ROWS],
            items: [Item::BLANK; ROWS],
            count: 0,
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
            let (first, mut passed_over) = (done, RowMask::NONE);
            lanes.count = 0;
            while let Some(page) = pages
                .get(done)
                .filter(|page| lanes.count + all_rows(page).len() <= ROWS)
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
                let own = lanes.gather(scene, page, &mut unused);
                if !scene.tables.level_groups.is_empty() {
                    passed_over |= own.lanes_of(self.passed_over(scene, chooser, page));
                }
                done += 1;
            }
            let drawn = lanes.choose(scene, chooser, RowMask::before(lanes.count) - passed_over);
            let (mut listed, mut lane) = (drawn, 0);
            for seen in &pages[first..done] {
                let own = PageLanes {
                    rows: all_rows(seen),
                    first: lane,
                };
                lane += own.rows.len();
                self.set_aside(scene, *seen, own, &mut lanes.items, drawn, &mut listed);
            }
            for run in listed.runs() {
                self.listed.extend_from_slice(&lanes.items[run]);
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

    /// Puts right the items of one page's rows that are not plain, and takes those that are not to be listed out of the
    /// `listed` lanes. `drawn` has the lanes whose levels draw anything.
    #[inline(always)]
    fn set_aside(
        &mut self,
        scene: &Scene,
        mut seen: SpecialRows,
        own: PageLanes,
        items: &mut Column<Item>,
        drawn: RowMask,
        listed: &mut RowMask,
    ) {
        let page = scene.storage.page(seen.page);
        for row in own.rows & page.flagged(Flag::Blended) {
            items[own.lane_of(row)].look.variant.make_blended();
        }
        for row in own.rows & attributes::BATCH_KEY.rows_with_value(&page) {
            let key = &mut items[own.lane_of(row)].look.key;
            *key = attributes::BATCH_KEY.get_in(&page, row).unwrap_or(*key);
        }
        if (seen.to_sort | seen.occluded | seen.clipped).is_empty() {
            return;
        }
        seen.start = self.listed.len() + listed.count_before(own.first);
        *listed -= own.lanes_of(seen.to_sort | seen.occluded);
        let to_sort = own.lanes_of(seen.to_sort) & drawn;
        self.to_sort
            .extend(to_sort.counted().map(|lane| items[lane]));
        let dropped = RowMask::between(own.first, own.first + own.rows.len() - 1) - drawn;
        if !dropped.is_empty() {
            let dropped = own.rows_of(dropped);
            for rows in [
                &mut seen.listed,
                &mut seen.to_sort,
                &mut seen.occluded,
                &mut seen.clipped,
            ] {
                *rows -= dropped;
            }
        }
        if !(seen.to_sort | seen.occluded | seen.clipped).is_empty() {
            self.special.push(seen);
        }
    }

    /// The rows of a page that lie in a level which its group does not draw.
    #[inline(never)]
    fn passed_over(&mut self, scene: &Scene, chooser: Chooser<'_>, seen: &SpecialRows) -> RowMask {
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
        (all_rows(seen) & storage.page(seen.page).flagged(Flag::LevelInTree))
            .into_iter()
            .filter(is_passed_over)
            .collect()
    }
}

impl<'a> Lanes<'a> {
    /// Adds the rows of a page. `leading` has the matrices of the rows with a skin.
    #[inline(always)]
    fn gather(
        &mut self,
        scene: &'a Scene,
        seen: &SpecialRows,
        leading: &mut slice::Iter<'a, Matrix>,
    ) -> PageLanes {
        let (page, worlds) = (
            scene.storage.page(seen.page),
            scene.storage.world(seen.page).matrices,
        );
        let (rows, first) = (all_rows(seen), self.count);
        for (lane, row) in (first..ROWS).zip(rows.counted()) {
            (self.worlds[lane], self.nodes[lane]) = (&worlds[row], page.ids[row]);
            self.geometries[lane] = Slot(page.locals[row].geometry);
        }
        let own = PageLanes { rows, first };
        for (row, matrix) in (rows & page.skinned()).into_iter().zip(leading) {
            self.worlds[own.lane_of(row)] = matrix;
        }
        self.count += rows.len();
        own
    }

    /// Makes the items of the `wanted` lanes, as if their rows had no attributes. Returns those whose levels draw
    /// anything.
    #[inline(always)]
    fn choose(&mut self, scene: &'a Scene, chooser: Chooser<'_>, wanted: RowMask) -> RowMask {
        let tables = scene.geometries.draw_tables();
        for lane in 0..self.count.min(ROWS) {
            let geometry = self.geometries[lane];
            (self.spheres[lane], self.levels[lane]) =
                (tables.sphere(geometry), tables.levels(geometry));
            prefetch(self.spheres[lane]);
            prefetch(self.levels[lane]);
        }
        let (worlds, sizes) = (&self.worlds, &mut self.squared_sizes);
        let windings =
            (scene.kernels).measure(&chooser.lens, worlds, &self.spheres, self.count, sizes);
        let mut mirrored = windings.mirrored;
        for lane in windings.doubtful & wanted {
            mirrored.set(lane, Affine::from_rows(*worlds[lane]).mirrors());
        }
        // The loop is built twice, so that a view without hysteresis tests for it only here.
        scene.kernels.with_instructions(
            #[inline(always)]
            move || match chooser.has_hysteresis() {
                true => self.make_items(tables, chooser, wanted, mirrored),
                false => self.make_items(tables, chooser.without_hysteresis(), wanted, mirrored),
            },
        )
    }

    #[inline(always)]
    fn make_items(
        &mut self,
        tables: DrawTables<'_>,
        chooser: Chooser<'_>,
        wanted: RowMask,
        mirrored: RowMask,
    ) -> RowMask {
        let mut drawn = wanted;
        for lane in wanted {
            let (node, own) = (self.nodes[lane], self.geometries[lane]);
            let Some(Chosen { level, geometry }) =
                chooser.of_geometry(node, own, self.levels[lane], self.squared_sizes[lane])
            else {
                drawn.set(lane, false);
                continue;
            };
            let look = Look {
                key: tables.batch_key(geometry),
                geometry: geometry.0,
                variant: Variant::new(level, mirrored.contains(lane)),
            };
            let node = node.slot();
            self.items[lane] = Item { look, node };
        }
        drawn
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
