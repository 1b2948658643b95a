//! Each node's world matrix at the end of the last rendered frame.
//!
//! The plain algorithm copies every world matrix to a second column at the end of each frame. Here
//! the end of a frame copies nothing. A row that has not moved since is its own previous matrix, and
//! an update saves the old matrix of a row only as it first overwrites it in a frame:
//!
//! - **If it overwrites a whole page, the page's two columns trade places.** Nothing is copied.
//! - **Otherwise the rows are copied,** by the task that is about to recompute them.

use std::mem;

use pleach_simd::{Column, Matrix, RowMask};

use super::masks::PageMasks;
use crate::math::{Precise, add_scaled, difference, narrow, widen};
use crate::storage::{Location, PageId, PageRows, Storage};
use crate::{Affine, Changed, NodeId};

/// The rows that have a previous matrix: they were attached at the end of the last frame, and have
/// not teleported since.
const HAS_PAST: usize = 0;
/// The rows whose previous matrix the end of this frame changes. Those among them that have a past
/// keep it in the second column.
const MOVED: usize = 1;
/// The skinned rows that have been posed in this frame.
const POSED: usize = 2;
const SETS: usize = 3;

/// Which rows have a previous matrix, and where.
#[derive(Debug)]
pub(crate) struct Motion {
    pub(super) masks: PageMasks<SETS>,
    /// The scene's origin at the end of the last frame.
    origin: Option<Precise>,
}

impl Motion {
    /// The rows of a page that have a previous matrix.
    #[inline]
    pub(crate) fn with_past(&self, page: PageId) -> RowMask {
        self.masks.get(page)[HAS_PAST]
    }

    /// The rows of a page whose previous matrix is in the second column.
    #[inline]
    pub(crate) fn saved(&self, page: PageId) -> RowMask {
        let sets = self.masks.get(page);
        sets[HAS_PAST] & sets[MOVED]
    }

    /// Leaves some rows without a previous matrix until the end of the frame.
    pub(crate) fn forget_past(&mut self, PageRows { page, rows }: PageRows) {
        let sets = self.masks.list(page);
        sets[HAS_PAST] -= rows;
        sets[MOVED] |= rows;
    }

    #[inline]
    pub(crate) fn add_posed(&mut self, PageRows { page, rows }: PageRows) {
        self.masks.list(page)[POSED] |= rows;
    }

    /// Converts a present world matrix to the origin that the last frame had. This is the previous
    /// matrix of a node without a past.
    #[inline]
    pub(crate) fn relative_to_previous_origin(&self, world: Affine, storage: &Storage) -> Affine {
        let Some(old) = self.origin.filter(|&old| old != storage.origin()) else {
            return world;
        };
        let shift = difference(storage.origin(), old);
        let position = add_scaled(widen(world.translation().into()), 1.0, shift);
        world.with_translation(narrow(position))
    }
}

/// The previous matrices of one page.
#[derive(Clone, Copy)]
pub(crate) struct PreviousColumns<'a> {
    with_past: RowMask,
    saved: RowMask,
    /// The world matrices, and the second column.
    columns: [&'a Column<Matrix>; 2],
}

impl<'a> PreviousColumns<'a> {
    /// The column that has the previous matrices of all of some rows, if one does.
    #[inline(always)]
    pub(crate) fn only_column(&self, rows: RowMask) -> Option<&'a Column<Matrix>> {
        match rows & self.saved {
            RowMask::NONE => Some(self.columns[0]),
            saved => (saved == rows).then_some(self.columns[1]),
        }
    }

    /// A row's previous matrix, if it has a past.
    #[inline(always)]
    pub(crate) fn get(&self, row: usize) -> Option<&'a Matrix> {
        let column = self.columns[usize::from(self.saved.contains(row))];
        self.with_past.contains(row).then(|| &column[row])
    }
}

/// The previous matrices of a scene's nodes, apart from their rows.
pub(in crate::storage) struct Past {
    matrices: Vec<(NodeId, Matrix)>,
    origin: Option<Precise>,
}

impl Storage {
    /// Starts keeping previous matrices, with none until the end of the frame, or stops.
    pub(crate) fn track_motion(&mut self, track: bool) {
        self.pages.worlds.keep_previous(track);
        self.history.motion = track.then(|| {
            let mut masks = PageMasks::with_room(self.pages.headers.len());
            for PageRows { page, rows } in self.node_pages() {
                let sets = masks.list(page);
                (sets[MOVED], sets[POSED]) = (rows, self.page(page).skinned());
            }
            Motion {
                masks,
                origin: None,
            }
        });
    }

    /// A row's previous world matrix, if motion is tracked and the row has a past.
    #[inline]
    pub(crate) fn previous_matrix(&self, at: Location) -> Option<&Matrix> {
        self.previous_columns(at.page()).get(at.row())
    }

    /// Where the previous matrices of a page's rows are.
    #[inline(always)]
    pub(crate) fn previous_columns(&self, page: PageId) -> PreviousColumns<'_> {
        let current = self.world(page).matrices;
        let Some(motion) = &self.history.motion else {
            return PreviousColumns {
                with_past: RowMask::NONE,
                saved: RowMask::NONE,
                columns: [current; 2],
            };
        };
        PreviousColumns {
            with_past: motion.with_past(page),
            saved: motion.saved(page),
            columns: [current, self.pages.worlds.previous(page)],
        }
    }

    /// Prepares for an update that overwrites the matrices of some rows. Returns the rows that it
    /// has to [save](crate::storage::PageWriter::save_previous) first.
    #[inline(always)]
    pub(crate) fn begin_motion(&mut self, PageRows { page, rows }: PageRows) -> RowMask {
        let Some(motion) = &mut self.history.motion else {
            return RowMask::NONE;
        };
        let sets = motion.masks.list(page);
        let unsaved = (rows & sets[HAS_PAST]) - sets[MOVED];
        sets[MOVED] |= rows;
        if unsaved == sets[HAS_PAST] && rows == self.pages[page].live {
            self.pages.worlds.flip(page);
            return RowMask::NONE;
        }
        unsaved
    }

    /// Makes the world matrices of an updated scene the previous ones.
    ///
    /// A detached node was not drawn, so it gets none, and has no motion when it enters the scene.
    /// Detaching and attaching both move a whole subtree, so all its rows come through here.
    pub(crate) fn end_frame(&mut self) {
        let mut history = mem::take(&mut self.history);
        let (motion, mut marks) = history.parts_mut();
        if let Some(motion) = motion {
            let attached = self.attached_in();
            motion.masks.drain(|page, sets| {
                let (moved, posed) = (mem::take(&mut sets[MOVED]), mem::take(&mut sets[POSED]));
                if (moved | posed).is_empty() {
                    return;
                }
                sets[HAS_PAST] = (sets[HAS_PAST] - moved) | (moved & attached(page));
                if let Some(marks) = &mut marks {
                    marks.add(PageRows { page, rows: moved }, Changed::PREVIOUS_MATRIX);
                    if !posed.is_empty() {
                        marks.add(PageRows { page, rows: posed }, Changed::PALETTE);
                    }
                }
            });
            motion.origin = Some(self.origin());
        }
        self.history = history;
    }

    /// Gives a row a previous matrix that differs from its stored one.
    pub(super) fn set_previous_matrix(&mut self, at: Location, matrix: Matrix) {
        if let Some(motion) = &mut self.history.motion {
            let sets = motion.masks.list(at.page());
            sets[HAS_PAST] |= RowMask::only(at.row());
            sets[MOVED] |= RowMask::only(at.row());
            self.pages.worlds.previous_mut(at.page())[at.row()] = matrix;
        }
    }

    /// Copies the previous matrices out, if motion is tracked, before all rows are replaced.
    pub(in crate::storage) fn past(&self) -> Option<Past> {
        let origin = self.history.motion.as_ref()?.origin;
        let with_node = |at| Some((self.id(at), *self.previous_matrix(at)?));
        let matrices = self.walk(self.everything()).filter_map(with_node).collect();
        Some(Past { matrices, origin })
    }

    /// Tracks motion in new rows, and gives the nodes that are still alive their previous matrices.
    pub(in crate::storage) fn resume_motion(&mut self, past: Past) {
        self.track_motion(true);
        for (node, matrix) in past.matrices {
            if let Ok(at) = self.locate(node) {
                self.set_previous_matrix(at, matrix);
            }
        }
        if let Some(motion) = &mut self.history.motion {
            motion.origin = past.origin;
        }
    }
}
