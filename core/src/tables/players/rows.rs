//! Where a player's targets lie, so that posing them takes no look-up of a handle.

use pleach_simd::{Ahead, RowMask};

use crate::NodeId;
use crate::base::memory::{entry_at, heap_bytes};
use crate::storage::{Header, Location, PageId, PageRows, StaleRows};

/// A count of the updates that have found a rearranged page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LayoutVersion(u64);

/// When each page was last rearranged. Until an update has seen that, the page's header tells.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layouts {
    now: LayoutVersion,
    /// No rows that were found before this are current.
    all_changed: LayoutVersion,
    /// By page id.
    changed: Vec<LayoutVersion>,
}

impl Layouts {
    pub(super) fn updated(&mut self, pages: impl Iterator<Item = StaleRows>) {
        let next = LayoutVersion(self.now.0 + 1);
        for stale in pages.filter(|stale| stale.is_rearranged) {
            *entry_at(
                &mut self.changed,
                stale.page.index(),
                LayoutVersion::default(),
            ) = next;
            self.now = next;
        }
    }

    pub(super) fn change_all(&mut self) {
        self.now.0 += 1;
        self.all_changed = self.now;
    }

    #[inline(always)]
    fn has_changed(&self, page: PageId, since: LayoutVersion) -> bool {
        self.changed
            .get(page.index())
            .is_some_and(|&changed| changed > since)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.changed)
    }
}

/// The rows of a player's living targets. A rig is a run of rows, so it mostly takes one or two pages.
#[derive(Debug, Default)]
pub(crate) struct TargetRows {
    pub(crate) pages: Vec<PageRows>,
    /// The target in each of those rows in turn.
    pub(crate) targets: Vec<u32>,
    /// `None` until they have been found.
    found_at: Option<LayoutVersion>,
}

/// A target and its row, while the rows are sorted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TargetRow {
    at: Location,
    target: u32,
}

impl TargetRows {
    /// Whether the targets are still in these rows. `headers` is by page id.
    #[inline(always)]
    pub(crate) fn are_current(&self, headers: &[Header], layouts: &Layouts) -> bool {
        let Some(found_at) = self.found_at.filter(|&at| at >= layouts.all_changed) else {
            return false;
        };
        self.pages.iter().all(|part| {
            // No update comes to a page that has been emptied, and then it has no live row.
            let is_intact =
                |header: &Header| !header.layout_dirty && (part.rows - header.live).is_empty();
            headers.get(part.page.index()).is_some_and(is_intact)
                && !layouts.has_changed(part.page, found_at)
        })
    }

    /// Looks the targets up. `locate` gives a node's row, if it is alive.
    #[cold]
    pub(crate) fn find(
        &mut self,
        targets: &[NodeId],
        layouts: &Layouts,
        sorted: &mut Vec<TargetRow>,
        mut locate: impl FnMut(NodeId) -> Option<Location>,
    ) {
        sorted.clear();
        sorted.extend((0..).zip(targets).filter_map(|(target, &node)| {
            Some(TargetRow {
                at: locate(node)?,
                target,
            })
        }));
        sorted.sort_unstable_by_key(|row| u32::from(row.at));
        self.targets.clear();
        self.targets.extend(sorted.iter().map(|row| row.target));
        self.pages.clear();
        let pages = sorted.chunk_by(|a, b| a.at.page() == b.at.page());
        self.pages.extend(pages.map(|rows| PageRows {
            page: rows[0].at.page(),
            rows: rows.iter().map(|row| row.at.row()).collect::<RowMask>(),
        }));
        self.found_at = Some(layouts.now);
    }

    #[inline(always)]
    pub(super) fn prefetch(&self) {
        Ahead::of_many(self.pages.as_ptr(), self.pages.len()).ends();
        Ahead::of_many(
            self.targets.as_ptr(),
            self.targets.len().min(pleach_simd::ROWS),
        )
        .finish();
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.pages) + heap_bytes(&self.targets)
    }
}
