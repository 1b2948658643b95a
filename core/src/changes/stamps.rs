//! When each slot last changed, for the feed. The stamps form a tree, so that the recently changed
//! slots can be listed without a scan of all.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use pleach_simd::RowMask;

use crate::base::memory::{entry_at, heap_bytes};
use crate::storage::Page;
use crate::types::Slot;

/// How many stamps of one level a stamp of the next level covers. They fill two cache lines.
const FAN_OUT: usize = 16;
const LEVELS: usize = 6;

/// A count of reads of the feed, by any cursor. A change is stamped with the count at its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Epoch(u64);

impl Epoch {
    /// The stamp of a slot that has not changed since stamping began. Every read has a later epoch.
    const NEVER: Self = Self(0);
}

/// The epoch of each slot's last change. Nothing is stamped until the first read of the feed, which
/// reports every node anyway.
#[derive(Debug, Default)]
pub(crate) struct Stamps {
    /// The present epoch. It is atomic because a read of the feed has only `&self`.
    reads: AtomicU64,
    /// The first level is by slot. A stamp of a later level is the latest of the [`FAN_OUT`] stamps
    /// below it.
    levels: [Vec<Epoch>; LEVELS],
    /// The last epoch in which all slots changed at once, as they do in a restore.
    all: Option<Epoch>,
}

impl Stamps {
    /// Counts a read of the feed, and returns the new epoch. Every later change is stamped with at
    /// least that.
    pub(crate) fn begin_read(&self) -> Epoch {
        Epoch(self.reads.fetch_add(1, Ordering::Relaxed) + 1)
    }

    #[inline]
    pub(super) fn touch_rows(&mut self, page: Page<'_>, rows: RowMask) {
        for row in rows {
            self.touch(page.ids[row].slot());
        }
    }

    pub(super) fn touch_all(&mut self) {
        self.all = Some(Epoch(*self.reads.get_mut()));
    }

    /// Stamps a slot and the levels above it, up to the first that has the present epoch already.
    #[inline]
    pub(super) fn touch(&mut self, node: Slot) {
        let (now, mut index) = (Epoch(*self.reads.get_mut()), node.index());
        for level in &mut self.levels {
            if std::mem::replace(entry_at(level, index, Epoch::NEVER), now) == now {
                return;
            }
            index /= FAN_OUT;
        }
    }

    pub(crate) fn has_all_changed_since(&self, epoch: Epoch) -> bool {
        self.all >= Some(epoch)
    }

    /// Visits the slots stamped with `epoch` or later, in ascending order. It leaves out the effect
    /// of [`Stamps::touch_all`]: ask [`Stamps::has_all_changed_since`] first.
    pub(crate) fn changed_since(&self, epoch: Epoch, visit: &mut impl FnMut(Slot)) {
        self.descend(LEVELS - 1, 0..usize::MAX, epoch, visit);
    }

    /// Visits the changed slots below a range of the stamps of one level.
    #[inline]
    fn descend(
        &self,
        level: usize,
        range: Range<usize>,
        epoch: Epoch,
        visit: &mut impl FnMut(Slot),
    ) {
        let stamps = &self.levels[level][range.start..];
        let newer = range.zip(stamps).filter(|(_, stamp)| **stamp >= epoch);
        let Some(below) = level.checked_sub(1) else {
            return newer.for_each(|(index, _)| visit(Slot(index as u32)));
        };
        for (index, _) in newer {
            self.descend(below, index * FAN_OUT..(index + 1) * FAN_OUT, epoch, visit);
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.levels.iter().map(heap_bytes).sum()
    }
}
