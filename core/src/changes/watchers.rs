//! The bits that say who wants to hear of changes.

use std::ops::BitOr;
use std::sync::atomic::{AtomicU16, Ordering};

/// A set of the consumers of changes. Each constant says when its consumer watches.
///
/// The two for versions never stop: a caller may hold a version for any time, and the scene cannot
/// tell when the last has been dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Watchers(u16);

impl Watchers {
    /// From the first read of a node's local version.
    pub(super) const LOCAL_VERSIONS: Self = Self(1);
    /// From the first read of a node's world version.
    pub(super) const WORLD_VERSIONS: Self = Self(1 << 1);
    /// From a read of the feed, until the scene has no reader left.
    pub(crate) const FEED: Self = Self(1 << 2);
    /// While motion is tracked.
    pub(crate) const MOTION: Self = Self(1 << 3);
    /// While removals are tracked.
    pub(crate) const REMOVALS: Self = Self(1 << 4);
    /// While changes of the hierarchy are logged.
    pub(crate) const HIERARCHY_LOG: Self = Self(1 << 5);
    /// While there is a propagation.
    pub(super) const PROPAGATIONS: Self = Self(1 << 6);
    /// While a system owns a transform, and until the update after that. Writes are then checked
    /// against their nodes' owners.
    pub(super) const OWNERSHIP: Self = Self(1 << 7);
    /// While a living node has had a conflict of ownership, which its despawn has to forget.
    pub(super) const CONFLICTS: Self = Self(1 << 8);
    /// While the nodes of all dormant players are known to be disabled or detached still. An edit that may
    /// change that stops it, and the next step of the players then looks at each.
    pub(crate) const DORMANCY: Self = Self(1 << 9);
    /// While an undo step records edits. The scene does that itself, since a record needs all of it.
    pub(crate) const UNDO: Self = Self(1 << 10);
    /// While the count of some node's children is remembered.
    pub(super) const CHILD_COUNTS: Self = Self(1 << 11);
}

impl BitOr for Watchers {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The consumers that are watching now. It is atomic because a read, which has only `&self`, can
/// start a watcher. Changes are reported through `&mut self`, so relaxed ordering is enough.
#[derive(Debug, Default)]
pub(super) struct Watching(AtomicU16);

impl Watching {
    /// Whether any of `watchers` is watching.
    #[inline(always)]
    pub(super) fn any(&self, watchers: Watchers) -> bool {
        self.0.load(Ordering::Relaxed) & watchers.0 != 0
    }

    /// Starts a watcher from a read, which may run on several threads at once.
    pub(super) fn start(&self, watcher: Watchers) {
        // Testing first keeps reading threads from fighting over the cache line.
        if !self.any(watcher) {
            self.0.fetch_or(watcher.0, Ordering::Relaxed);
        }
    }

    /// Starts or stops a watcher.
    pub(super) fn set(&mut self, watcher: Watchers, is_watching: bool) {
        let others = *self.0.get_mut() & !watcher.0;
        *self.0.get_mut() = others | if is_watching { watcher.0 } else { 0 };
    }
}
