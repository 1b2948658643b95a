//! The record of every handle that a scene has issued, and what a pick means.

use std::fmt::Debug;
use std::hash::Hash;

use rustc_hash::FxHashSet;

use crate::input::Pick;

impl Pick {
    /// Picks up to this one name a live handle, if there is any.
    pub(crate) const LAST_LIVE: u8 = 229;
    /// Picks from there to this one name a recent handle, and the rest a dead one.
    const LAST_RECENT: u8 = 243;

    pub(super) fn is_none(self) -> bool {
        self.0.is_multiple_of(8)
    }
}

pub(super) struct Handles<T> {
    /// Oldest first, and never empty.
    issued: Vec<T>,
    seen: FxHashSet<T>,
}

impl<T: Copy + Debug + Eq + Hash> Handles<T> {
    pub(super) fn new(first: T) -> Self {
        Self {
            issued: vec![first],
            seen: FxHashSet::from_iter([first]),
        }
    }

    pub(super) fn issued(&self) -> &[T] {
        &self.issued
    }

    pub(super) fn record(&mut self, handles: impl IntoIterator<Item = T>) {
        for handle in handles {
            assert!(self.seen.insert(handle), "{handle:?} was issued twice");
            self.issued.push(handle);
        }
    }

    pub(super) fn pick(&self, Pick(pick): Pick, live: &[T]) -> T {
        let newest_first = self.issued.iter().rev();
        let found = if pick <= Pick::LAST_LIVE {
            live.get(usize::from(pick) * live.len() / (usize::from(Pick::LAST_LIVE) + 1))
        } else if pick <= Pick::LAST_RECENT {
            newest_first
                .take(usize::from(pick - Pick::LAST_LIVE))
                .next_back()
        } else {
            let dead = newest_first.filter(|handle| !live.contains(handle));
            dead.take(usize::from(pick - Pick::LAST_RECENT)).last()
        };
        *found.unwrap_or(&self.issued[0])
    }
}
