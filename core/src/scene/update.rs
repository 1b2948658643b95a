use pleach_simd::RowMask;

use crate::storage::{Location, Page};
use crate::update::Setting;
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
    /// there, and how many children the moved ancestors have.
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
        let has_moves = self.revisions.has_moves();
        let pass_down = &mut |page: Page<'_>, rows: RowMask| self.revisions.pass_down(page, rows);
        let setting = Setting {
            local_boxes: self.geometries.bounds(),
            kernels: self.kernels,
            task_rows: self.tuning.task_rows,
            witness: if has_moves { Some(pass_down) } else { None },
        };
        match root {
            None => self.updater.run(&mut self.storage, setting),
            Some(root) => self.updater.run_under(&mut self.storage, root, setting),
        }
    }
}
