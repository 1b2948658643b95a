//! Starts and stops the consumers of [`Changes`].

use super::propagation::Propagations;
use super::removals::Removals;
use super::{Changes, Watchers};
use crate::storage::Storage;

impl Changes {
    #[inline]
    pub(crate) fn is_watched_by(&self, watcher: Watchers) -> bool {
        self.watching.any(watcher)
    }

    /// Whether a write to a transform has to be recorded, for tests.
    pub(crate) fn records_writes(&self) -> bool {
        self.watching.any(Self::write_watchers())
    }

    pub(crate) fn track_motion(&mut self, storage: &mut Storage, track: bool) {
        if track != self.watching.any(Watchers::MOTION) {
            self.watching.set(Watchers::MOTION, track);
            storage.track_motion(track);
            self.epochs.forget_previous();
            // Any previous matrix may have changed, and the next read is to report them all.
            self.stop_feed(storage);
        }
    }

    /// Stops recording changes for the feed if its last reader has gone.
    #[inline]
    pub(crate) fn stop_unread_feed(&mut self, storage: &mut Storage) {
        if self.watching.any(Watchers::FEED) && !self.backlogs.is_shared() {
            self.stop_feed(storage);
        }
    }

    #[cold]
    fn stop_feed(&mut self, storage: &mut Storage) {
        self.watching.set(Watchers::FEED, false);
        storage.history.drop_marks();
    }

    pub(crate) fn record_undo(&mut self, is_recording: bool) {
        self.watching.set(Watchers::UNDO, is_recording);
    }

    pub(crate) fn track_removals(&mut self, track: bool) {
        self.watching.set(Watchers::REMOVALS, track);
        if !track {
            self.removals = Removals::default();
        }
    }

    pub(crate) fn track_hierarchy(&mut self, track: bool) {
        self.watching.set(Watchers::HIERARCHY_LOG, track);
        if !track {
            self.hierarchy_log = Vec::new();
        }
    }

    /// Calls `edit` to add, remove or run propagations, and then updates their watcher bit.
    pub(crate) fn edit_propagations<T>(&mut self, edit: impl FnOnce(&mut Propagations) -> T) -> T {
        let result = edit(&mut self.propagations);
        self.watching
            .set(Watchers::PROPAGATIONS, !self.propagations.is_empty());
        result
    }
}
