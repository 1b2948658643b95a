//! What is kept of each row's past: its [motion], the feed's [marks], and its place in the [index](indexed).
//!
//! All are masks of rows for each page, so that an update records a whole page in a few
//! instructions. They lie outside the pages, and exist only while they are in use. This file makes
//! them follow their rows through the edits that move rows in memory.

mod masks;
mod marks;
mod motion;
mod indexed;

use std::sync::{Mutex, MutexGuard, PoisonError};

use pleach_simd::{Matrix, RowMask};

pub(crate) use self::indexed::{IndexMasks, IndexedRows};
pub(crate) use self::marks::{ChangedRows, Marks};
use self::masks::RowBits;
pub(crate) use self::motion::{Motion, PreviousColumns};
use super::shift::Shift;
use super::{Location, PageId, PageRows, Storage};
use crate::Changed;
use crate::base::memory::heap_bytes;
use crate::base::validate::{Validity, ensure};
use crate::types::Slot;

/// The history of every row.
#[derive(Debug, Default)]
pub(crate) struct History {
    /// `None` unless motion is tracked.
    pub(crate) motion: Option<Motion>,
    /// `None` unless the feed has a reader. A read has only `&Scene`, and takes the marks out under
    /// the lock. Edits have `&mut Scene`, and need no lock.
    marks: Mutex<Option<Marks>>,
    /// `None` unless the scene has a spatial index.
    pub(crate) index: Option<IndexMasks>,
    /// The history of the rows that are being moved in memory.
    pub(super) in_transit: Vec<RowHistory>,
}

/// One row's history, while the row is on its way to another place.
#[derive(Clone, Copy, Debug)]
pub(super) struct RowHistory {
    node: Slot,
    marks: RowBits,
    motion: RowBits,
    index: RowBits,
    /// The previous matrix, unless the row's stored world matrix is that and travels with it.
    previous: Option<Matrix>,
}

/// A snapshot has no history: a restore keeps the scene's own.
impl Clone for History {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl History {
    /// Notes that an attribute of some rows has changed, which the feed is to report as `changed`.
    #[inline(always)]
    pub(crate) fn attribute_changed(&mut self, part: PageRows, changed: Changed) {
        if let Some(marks) = self.marks_mut().filter(|_| changed != Changed::NONE) {
            marks.add(part, changed);
        }
        if let Some(index) = &mut self.index {
            index.attribute_changed(part);
        }
    }

    /// The marks, for a read of the feed.
    pub(crate) fn lock_marks(&self) -> MutexGuard<'_, Option<Marks>> {
        self.marks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline(always)]
    pub(crate) fn parts_mut(&mut self) -> (Option<&mut Motion>, Option<&mut Marks>) {
        let marks = self.marks.get_mut().unwrap_or_else(PoisonError::into_inner);
        (self.motion.as_mut(), marks.as_mut())
    }

    /// The marks, if the feed has a reader.
    #[inline(always)]
    pub(crate) fn marks_mut(&mut self) -> Option<&mut Marks> {
        self.parts_mut().1
    }

    /// Stops marking changes. The next read of the feed starts again, and reports everything.
    pub(crate) fn drop_marks(&mut self) {
        self.marks = Mutex::default();
    }

    #[inline(always)]
    pub(super) fn is_kept(&mut self) -> bool {
        self.index.is_some() || !matches!(self.parts_mut(), (None, None))
    }

    /// Forgets rows that are about to be made dead.
    #[cold]
    pub(super) fn clear(&mut self, page: PageId, rows: RowMask) {
        let (motion, marks) = self.parts_mut();
        if let Some(motion) = motion {
            motion.masks.clear(page, rows);
        }
        if let Some(marks) = marks {
            marks.masks.clear(page, rows);
        }
        if let Some(index) = &mut self.index {
            index.masks.clear(page, rows);
        }
    }

    /// Frees the masks, once every row's history has been lifted.
    pub(super) fn release_masks(&mut self) {
        let (motion, marks) = self.parts_mut();
        if let Some(motion) = motion {
            motion.masks.release();
        }
        if let Some(marks) = marks {
            marks.masks.release();
        }
        if let Some(index) = &mut self.index {
            index.masks.release();
        }
    }

    /// Follows a page that has got another id.
    pub(super) fn rename(&mut self, old: PageId, new: PageId) {
        let (motion, marks) = self.parts_mut();
        if let Some(motion) = motion {
            motion.masks.rename(old, new);
        }
        if let Some(marks) = marks {
            marks.masks.rename(old, new);
        }
        if let Some(index) = &mut self.index {
            index.masks.rename(old, new);
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let motion = self.motion.as_ref().map(|all| all.masks.heap_bytes());
        let marks = self.lock_marks().as_ref().map(Marks::heap_bytes);
        let index = self.index.as_ref().map(|all| all.masks.heap_bytes());
        [motion, marks, index].into_iter().flatten().sum::<usize>() + heap_bytes(&self.in_transit)
    }
}

impl Storage {
    /// Applies a shift of a page's rows to their history.
    #[cold]
    pub(super) fn shift_history(&mut self, page: PageId, shift: &Shift) {
        let (motion, marks) = self.history.parts_mut();
        if let Some(motion) = motion {
            if !(motion.saved(page) & shift.touched).is_empty() {
                shift.column(self.pages.worlds.previous_mut(page));
            }
            motion.masks.shift(page, shift);
        }
        if let Some(marks) = marks {
            marks.masks.shift(page, shift);
        }
        if let Some(index) = &mut self.history.index {
            index.masks.shift(page, shift);
        }
    }

    /// Takes out the history of rows that are about to move to other places.
    #[cold]
    pub(super) fn lift_history(&mut self, PageRows { page, rows }: PageRows) {
        // A row that is marked as moved leaves its stored matrix behind.
        let saved = self.history.motion.as_ref().map(|all| all.saved(page));
        let carried = self.page(page).moved | saved.unwrap_or_default();
        for row in rows {
            let at = Location::new(page, row);
            let previous = carried
                .contains(row)
                .then(|| self.previous_matrix(at).copied());
            let node = self.slot(at);
            let index = self.history.index.as_ref().map(|all| all.masks.read(at));
            let (motion, marks) = self.history.parts_mut();
            let lifted = RowHistory {
                node,
                marks: marks.map(|all| all.masks.read(at)).unwrap_or_default(),
                motion: motion.map(|all| all.masks.read(at)).unwrap_or_default(),
                index: index.unwrap_or_default(),
                previous: previous.flatten(),
            };
            self.history.in_transit.push(lifted);
        }
        self.history.clear(page, rows);
    }

    /// Puts back all but the first `height` rows' history that was lifted. Their nodes must have
    /// been placed.
    #[cold]
    pub(super) fn land_history(&mut self, height: usize) {
        for index in height..self.history.in_transit.len() {
            let lifted = self.history.in_transit[index];
            let at = self.location(lifted.node);
            let (motion, marks) = self.history.parts_mut();
            if let Some(motion) = motion {
                motion.masks.write(at, lifted.motion);
            }
            if let Some(marks) = marks {
                marks.masks.write(at, lifted.marks);
            }
            if let Some(index) = &mut self.history.index {
                index.masks.write(at, lifted.index);
            }
            if let Some(previous) = lifted.previous {
                self.set_previous_matrix(at, previous);
            }
        }
        self.history.in_transit.truncate(height);
    }

    pub(super) fn validate_history(&self) -> Validity {
        let marks = self.history.lock_marks();
        let of_marks = marks.iter().flat_map(|all| all.masks.occupied());
        let of_motion = self
            .history
            .motion
            .iter()
            .flat_map(|all| all.masks.occupied());
        let of_index = self
            .history
            .index
            .iter()
            .flat_map(|all| all.masks.occupied());
        for (page, rows) in of_marks.chain(of_motion).chain(of_index) {
            let live = self.pages.headers.get(page.index()).map(|all| all.live);
            ensure!((rows - live.unwrap_or_default()).is_empty(), "{page:?}");
        }
        ensure!(self.history.in_transit.is_empty());
        Ok(())
    }
}
