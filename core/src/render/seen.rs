//! Finds what views draw, with their levels of detail. Batches start from this, and so do the draw lists of a
//! scene that has levels.

use super::describe::{Task, describe};
use super::levels::LevelMemory;
use crate::spatial::{MAX_REGIONS, Order, Output, Purpose, SearchStats, SpecialRows};
use crate::storage::Flag;
use crate::tables::SideTable;
use crate::{Frame, NodeId, View};

/// The memory of that.
#[derive(Default)]
pub(super) struct Seen {
    pub(super) levels: LevelMemory,
    /// The views, changed to take the coarser levels of groups too.
    widened: Vec<View>,
    /// By view, the pages that it sees.
    pages: Vec<Vec<SpecialRows>>,
    stats: Vec<SearchStats>,
    tasks: Vec<Task>,
}

impl Seen {
    /// Returns the tasks that hold the draws, in the order of their views, and what each view's search did.
    pub(super) fn find(
        &mut self,
        frame: Frame<'_>,
        views: &[View],
    ) -> (&mut [Task], &[SearchStats]) {
        let (scene, mut searched) = (frame.scene(), views);
        if !scene.tables.level_groups.is_empty() {
            views.clone_into(&mut self.widened);
            self.widened
                .iter_mut()
                .for_each(|view| view.attributes.excluded -= Flag::CoarseInTree.into());
            searched = &self.widened;
        }
        self.pages
            .resize_with(self.pages.len().max(views.len()), Vec::new);
        let pages = &mut self.pages[..views.len()];
        self.stats.clear();
        let mut no_lists: [Vec<NodeId>; MAX_REGIONS] = Default::default();
        for (views, special) in searched
            .chunks(MAX_REGIONS)
            .zip(pages.chunks_mut(MAX_REGIONS))
        {
            let output = Output {
                lists: &mut no_lists[..views.len()],
                special,
                purpose: Purpose::Describing,
            };
            self.stats
                .extend(&frame.cull_several(views, Order::DepthFirst, output)[..views.len()]);
        }
        self.levels.prepare(scene, views);
        (
            describe(scene, views, pages, &self.levels, &mut self.tasks),
            &self.stats,
        )
    }
}
