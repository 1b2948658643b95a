//! The world matrices of parents, wherever they lie.

use pleach_simd::{IDENTITY, Matrix, ParentRow, Workbench};

use super::Anchors;
use crate::memory::{heap_bytes, release_excess};
use crate::storage::{Links, Loan, Location, PageId, Storage};

/// The world matrices, by depth, of the ancestors of a task's first row whose parent is in another
/// task's page.
///
/// Any later row's parent in such a page is one of these too. The task computes them again for
/// itself, with the same bits, and so waits for no other.
#[derive(Debug, Default)]
pub(super) struct Spine {
    worlds: Vec<Matrix>,
    /// Scratch.
    rows: Vec<Location>,
    anchors: Anchors,
}

impl Spine {
    /// The world matrix of the parent of `child`.
    #[cold]
    fn get(&mut self, storage: &Storage, child: Location) -> Matrix {
        if self.worlds.is_empty() {
            self.compute(storage, child);
        }
        self.worlds[storage.depth(child) as usize - 1]
    }

    fn compute(&mut self, storage: &Storage, child: Location) {
        self.rows.extend(storage.lineage(child).skip(1));
        let mut world = IDENTITY;
        self.worlds.push(world);
        for at in self.rows.drain(..).rev() {
            world = self.anchors.step(storage, &world, at);
            self.worlds.push(world);
        }
    }

    /// Forgets what an update found.
    #[inline]
    pub(super) fn fit_to(&mut self, storage: &Storage) {
        let room = storage.len() / 16;
        self.worlds.clear();
        release_excess(&mut self.worlds, room);
        release_excess(&mut self.rows, room);
        self.anchors.forget(room);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.worlds) + heap_bytes(&self.rows) + self.anchors.heap_bytes()
    }
}

/// How many ancestors a task remembers.
const REMEMBERED: usize = 16;
/// How many of those one page may add.
const MOST_ADDED: usize = 8;

/// Finds parents' current world matrices for one task.
pub(super) struct Parents<'a> {
    spine: &'a mut Spine,
    /// Rows that later ones are likely to descend from, highest first. Reading one back from a streamed
    /// page would take a fence and a cache miss.
    path: [(Location, Matrix); REMEMBERED],
    path_len: usize,
    /// The page whose matrices the workbench has a copy of.
    on_bench: Option<PageId>,
}

impl<'a> Parents<'a> {
    pub(super) fn new(spine: &'a mut Spine) -> Self {
        Self {
            spine,
            path: [(Location::from(0), IDENTITY); REMEMBERED],
            path_len: 0,
            on_bench: None,
        }
    }

    #[inline]
    pub(super) fn anchors(&mut self) -> &mut Anchors {
        &mut self.spine.anchors
    }

    /// The current world matrix of the parent of `child`.
    #[inline(always)]
    pub(super) fn of(
        &mut self,
        child: Location,
        storage: &Storage,
        loan: &Loan<'_>,
        bench: &Workbench,
    ) -> Matrix {
        let at = storage.location(storage.parent(child));
        let known = &self.path[..self.path_len];
        if let Some(index) = known.iter().rposition(|(row, _)| *row == at) {
            self.path_len = index + 1;
            return self.path[index].1;
        }
        if self.on_bench == Some(at.page()) {
            return bench.worlds()[at.row()];
        }
        let world = match loan.get(at.page()) {
            Some(world) => world.matrices[at.row()],
            None => self.spine.get(storage, child),
        };
        (self.path[0], self.path_len) = ((at, world), 1);
        world
    }

    /// Notes that the workbench has the matrices of a whole page, which ends at `last`.
    #[inline(always)]
    pub(super) fn note_whole(&mut self, last: Location, links: &Links, bench: &Workbench) {
        self.on_bench = Some(last.page());
        let (mut rows, mut link) = ([0; MOST_ADDED], ParentRow::inside(last.row()));
        for count in 0..MOST_ADDED {
            if link.is_outside() {
                if self.path_len + count > REMEMBERED {
                    self.path_len = 0;
                }
                for &row in rows[..count].iter().rev() {
                    let at = Location::new(last.page(), row);
                    self.path[self.path_len] = (at, bench.worlds()[row]);
                    self.path_len += 1;
                }
                return;
            }
            (rows[count], link) = (link.row(), links.parents[link.row()]);
        }
    }
}
