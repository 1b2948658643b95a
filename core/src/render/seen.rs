//! Finds what views draw, with their levels of detail. Batches start from this, and so do the draw lists of a
//! scene that has levels.
//!
//! Describing a draw is mostly waiting for its row, and views that overlap see the same rows. So the work is cut
//! by pages and not by views: each [`Share`] takes a short stretch of the scene through one view after another,
//! while that is in the cache.

use std::mem;
use std::ops::Range;

use super::describe::{Described, Describer};
use super::levels::LevelMemory;
use crate::base::threads::Chunks;
use crate::spatial::{MAX_REGIONS, Order, Output, Purpose, SearchStats, SpecialRows};
use crate::storage::Flag;
use crate::tables::SideTable;
use crate::{Frame, NodeId, Scene, View};

/// Describing what a view sees of a page takes about as long as updating this many rows.
const PAGE_COST: usize = 128;

/// The memory of that.
#[derive(Default)]
pub(super) struct Seen {
    pub(super) levels: LevelMemory,
    /// The views, changed to take the coarser levels of groups too.
    widened: Vec<View>,
    /// By view, the pages that it sees.
    pages: Vec<Vec<SpecialRows>>,
    /// By view, what its search did.
    pub(super) stats: Vec<SearchStats>,
    /// By their first view, and then in depth-first order. Only the first `share_count` are in use.
    shares: Vec<Share>,
    share_count: usize,
}

/// A stretch of the depth-first order, and what up to [`MAX_REGIONS`] consecutive views draw there.
#[derive(Default)]
struct Share {
    views: Range<usize>,
    /// For each of those, its part of the pages that the view sees.
    pages: [Range<usize>; MAX_REGIONS],
    /// It has a run for each view.
    describer: Describer,
}

impl Seen {
    /// Finds and describes the draws of some views.
    pub(super) fn find(&mut self, frame: Frame<'_>, views: &[View]) {
        self.search(frame, views);
        self.levels.prepare(frame.scene(), views);
        self.share_count = 0;
        for first in (0..views.len()).step_by(MAX_REGIONS) {
            self.add_shares(frame.scene(), first..views.len().min(first + MAX_REGIONS));
        }
        self.describe(frame.scene(), views);
    }

    /// What the view with this index draws, in depth-first order.
    pub(super) fn draws(&self, view: usize) -> impl Iterator<Item = Described<'_>> + Clone {
        let shares = &self.shares[..self.share_count];
        shares[shares.partition_point(|share| share.views.end <= view)..]
            .iter()
            .take_while(move |share| share.views.contains(&view))
            .map(move |share| share.describer.draws(view - share.views.start))
    }

    fn search(&mut self, frame: Frame<'_>, views: &[View]) {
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
    }

    /// Cuts the pages of some views into shares. Each ends as soon as one view has a task's worth of pages in it.
    fn add_shares(&mut self, scene: &Scene, views: Range<usize>) {
        let seen = &self.pages[views.clone()];
        let most = scene.threads.task_rows.div_ceil(PAGE_COST);
        let rank = |rows: &SpecialRows| scene.storage.directory.rank(rows.page);
        let mut parts: [Range<usize>; MAX_REGIONS] = Default::default();
        while seen
            .iter()
            .zip(&parts)
            .any(|(all, part)| part.end < all.len())
        {
            let beyond = seen
                .iter()
                .zip(&parts)
                .filter_map(|(all, part)| all.get(part.end + most));
            let end = beyond.map(rank).min();
            for (all, part) in seen.iter().zip(&mut parts) {
                let next = &all[part.end..all.len().min(part.end + most)];
                let count = end.map_or(next.len(), |end| {
                    next.partition_point(|rows| rank(rows) < end)
                });
                *part = part.end..part.end + count;
            }
            if self.share_count == self.shares.len() {
                self.shares.push(Share::default());
            }
            let share = &mut self.shares[self.share_count];
            (share.views, share.pages) = (views.clone(), parts.clone());
            self.share_count += 1;
        }
    }

    fn describe(&mut self, scene: &Scene, views: &[View]) {
        let (seen, levels) = (&self.pages[..views.len()], &self.levels);
        let pages: usize = seen.iter().map(Vec::len).sum();
        let tasks = scene.threads.task_count(PAGE_COST * pages);
        let shares = Chunks::new(&mut self.shares[..self.share_count], tasks);
        scene.threads.run(shares, &|task| {
            for share in task.items {
                // The shares lie side by side, so growing their lists in place would make cores fight over their lines.
                let mut describer = mem::take(&mut share.describer);
                describer.clear();
                for (view, part) in share.views.clone().zip(share.pages.clone()) {
                    describer.run(scene, levels.chooser(scene, views, view), &seen[view][part]);
                }
                share.describer = describer;
            }
        });
    }
}
