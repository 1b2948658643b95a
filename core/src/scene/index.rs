//! The switches of the spatial index.

use crate::spatial::IndexParams;
use crate::update::StageClock;
use crate::{Indexing, Scene, UpdateStats};

/// # The spatial index
///
/// Without an index, a search is quick only while nodes that are neighbours in the tree are neighbours in
/// space. Among siblings in no such order, it tests every box. With one, it takes time by the nodes near what
/// it looks for. The index changes no result, and takes about 19 bytes a node.
impl Scene {
    /// Chooses when the scene has a spatial index. At first that is [automatic](Indexing::Automatic).
    ///
    /// An [`update`](Self::update) builds it, even of an unchanged scene, in about the time of ten updates of
    /// every node. To spend that while loading, choose [`Indexing::Always`] and update. Going back to
    /// `Automatic` then keeps the index for as long as it pays. A scene that has only [partial
    /// updates](Self::update_subtree) never gets one.
    ///
    /// From then on, each update also takes time by the nodes that have moved, come or gone, and by the
    /// objects that have travelled in the last 16 updates. A scene that does not [track
    /// bounds](Self::track_bounds) has no index.
    pub fn set_indexing(&mut self, indexing: Indexing) {
        self.index.set_indexing(&mut self.storage, indexing);
    }

    /// When the scene has a spatial index.
    pub fn indexing(&self) -> Indexing {
        self.index.indexing()
    }

    /// Whether it has one now.
    pub fn is_indexed(&self) -> bool {
        self.index.is_built()
    }

    /// Whether it is known that an update has nothing to do.
    #[inline]
    pub(crate) fn is_idle(&mut self) -> bool {
        self.storage.is_clean() && self.index.is_dormant()
    }

    /// Brings the whole scene up to date, and then does the index's work that no stale row calls for: a build that is
    /// due, or following such edits as a change of an attribute.
    #[inline(never)]
    pub(crate) fn run_update_with_index(&mut self) -> UpdateStats {
        let was_clean = self.storage.is_clean();
        let stats = self.run_update();
        if self.index.is_behind(&self.storage) {
            self.catch_up_index(was_clean);
        }
        stats
    }

    /// `is_only_stage` says that the update has had nothing else to do.
    #[cold]
    fn catch_up_index(&mut self, is_only_stage: bool) {
        let mut clock = StageClock::start(self.stage_times.is_some());
        if let Some(earlier) = self.stage_times.filter(|_| !is_only_stage) {
            clock.times = earlier;
        }
        let params = IndexParams {
            kernels: self.kernels,
            threads: &self.threads,
            tuning: &self.tuning,
        };
        self.index.catch_up(&mut self.storage, params);
        clock.ended(|times| &mut times.index);
        if let Some(times) = &mut self.stage_times {
            *times = clock.times;
        }
    }
}
