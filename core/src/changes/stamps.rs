//! When each slot last changed, in a form that gives the recent ones without a scan.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use pleach_simd::RowMask;

use crate::base::memory::{entry_at, heap_bytes};
use crate::storage::Page;
use crate::types::Slot;

/// How many stamps the one above sums up. They fill two cache lines.
const FAN_OUT: usize = 16;
const LEVELS: usize = 6;

/// A count of looks at the feed. A change bears the count that it came after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Epoch(u64);

impl Epoch {
    const NEVER: Self = Self(0);
}

/// Nothing is kept until the first look, which takes in everything anyway.
#[derive(Debug, Default)]
pub(crate) struct Stamps {
    /// A look has only `&self`.
    looks: AtomicU64,
    /// The first level is by slot. Each stamp of a later one is the latest of those below it.
    levels: [Vec<Epoch>; LEVELS],
    /// When every slot last changed.
    all: Option<Epoch>,
}

impl Stamps {
    /// Returns the time that changes from now on will bear, at least.
    pub(crate) fn look(&self) -> Epoch {
        Epoch(self.looks.fetch_add(1, Ordering::Relaxed) + 1)
    }

    #[inline]
    pub(crate) fn touch_rows(&mut self, page: Page<'_>, rows: RowMask) {
        for row in rows {
            self.touch(page.ids[row].slot());
        }
    }

    pub(crate) fn touch_all(&mut self) {
        self.all = Some(Epoch(*self.looks.get_mut()));
    }

    #[inline]
    pub(super) fn touch(&mut self, node: Slot) {
        let (now, mut index) = (Epoch(*self.looks.get_mut()), node.index());
        for level in &mut self.levels {
            if std::mem::replace(entry_at(level, index, Epoch::NEVER), now) == now {
                return;
            }
            index /= FAN_OUT;
        }
    }

    pub(crate) fn has_all_changed_since(&self, time: Epoch) -> bool {
        self.all >= Some(time)
    }

    /// Visits the slots that were touched one by one, in ascending order.
    pub(crate) fn changed_since(&self, time: Epoch, visit: &mut impl FnMut(Slot)) {
        self.descend(LEVELS - 1, 0..usize::MAX, time, visit);
    }

    #[inline]
    fn descend(
        &self,
        level: usize,
        range: Range<usize>,
        time: Epoch,
        visit: &mut impl FnMut(Slot),
    ) {
        let stamps = &self.levels[level][range.start..];
        let newer = range.zip(stamps).filter(|(_, stamp)| **stamp >= time);
        let Some(below) = level.checked_sub(1) else {
            return newer.for_each(|(index, _)| visit(Slot(index as u32)));
        };
        for (index, _) in newer {
            self.descend(below, index * FAN_OUT..(index + 1) * FAN_OUT, time, visit);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.levels.iter().map(heap_bytes).sum()
    }
}
