use crate::storage::{Location, Page};
use crate::update::{Setting, Stale};
use crate::{Error, Frame, NodeId, Scene, UpdateStats};

/// # Updating
impl Scene {
    /// Brings world matrices and bounds up to date, on the current rayon pool if there is much to
    /// do.
    ///
    /// Its cost follows what has changed since the last update, and is constant if nothing has.
    pub fn update(&mut self) -> Frame<'_> {
        self.last_update = self.settle();
        Frame::new(self)
    }

    /// Brings one node up to date with its ancestors and descendants, and leaves the rest for later.
    ///
    /// The frame is [confined](Frame::under) to that subtree. Its cost follows what has changed
    /// there, the node's depth, and how many children the moved ancestors have. In a scene with
    /// skins, it also poses all of those in the subtree, at the cost of each joint's depth.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn update_subtree(&mut self, node: NodeId) -> Result<Frame<'_>, Error> {
        let root = self.storage.locate(node)?;
        self.last_update = self.settle_under(Some(root));
        Ok(Frame::of_subtree(self, node.slot()))
    }

    /// The frame of a scene that needs no update.
    ///
    /// It needs no `&mut`, so an engine can update in one system and cull in several.
    pub fn frame(&self) -> Option<Frame<'_>> {
        self.storage.is_clean().then(|| Frame::new(self))
    }

    /// Updates, without making that the last update.
    #[inline]
    pub(super) fn settle(&mut self) -> UpdateStats {
        self.settle_under(None)
    }

    #[inline]
    fn settle_under(&mut self, root: Option<Location>) -> UpdateStats {
        if self.storage.is_clean() {
            return UpdateStats::idle(&mut self.storage);
        }
        let has_skins = !self.side.skins.is_empty();
        let mut stats = self.run_updater(root, has_skins);
        if has_skins {
            self.settle_skins(root, &mut stats);
        }
        stats
    }

    /// Poses skins now that the matrices are current, and takes their boxes in.
    #[cold]
    fn settle_skins(&mut self, root: Option<Location>, stats: &mut UpdateStats) {
        stats.skins_changed = self.pose_skins(root);
        // First, as the second round may overwrite their boxes, which only a marked row allows.
        self.side.skins.defer_stale(&mut self.storage);
        if stats.skins_changed > 0 {
            self.run_updater(root, false);
        }
    }

    #[inline]
    fn run_updater(&mut self, root: Option<Location>, finds_skins: bool) -> UpdateStats {
        let has_moves = self.revisions.has_moves();
        let is_watched = has_moves | self.stamps.is_watched() | self.motion.is_some() | finds_skins;
        let witness = &mut |page: Page<'_>,
                            Stale {
                                matrices,
                                boxes,
                                is_all,
                            }| {
            if has_moves {
                self.revisions.pass_down(page, matrices);
            }
            self.stamps.touch_rows(page, boxes);
            if let Some(motion) = &mut self.motion {
                motion.note_rows_moved(page, matrices);
            }
            if finds_skins && is_all && root.is_none() {
                self.side.skins.note_all_updated();
            } else if finds_skins {
                self.side.skins.note_updated(page, matrices, boxes);
            }
        };
        let setting = Setting {
            local_boxes: self.geometries.bounds(),
            kernels: self.kernels,
            task_rows: self.tuning.task_rows,
            witness: if is_watched { Some(witness) } else { None },
        };
        match root {
            None => self.updater.run(&mut self.storage, setting),
            Some(root) => self.updater.run_under(&mut self.storage, root, setting),
        }
    }
}
