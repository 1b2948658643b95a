//! The world box of a subtree, in a scene that waits for an update.
//!
//! The plain algorithm works out the matrix and the box of every node of the subtree. But the boxes
//! of the last update still hold if the edits since have missed it, and there are two ways to find
//! out:
//!
//! - **By the edits.** Look at each page that they have marked. If nothing there bears on the
//!   subtree, the directory gives its box as it would after an update.
//! - **By the subtree.** Look at each of its own pages, and join their stored boxes.
//!
//! The first gives up once it has taken as many steps as the second would.

use pleach_simd::Bounds;

use crate::storage::{Location, Page, PageId, PageRows, Span};
use crate::tables::SideTable;
use crate::update::{self, AnchorResolver};
use crate::{Aabb, NodeRef};

/// The part of a read's work that grows with the size of the subtree, for tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BoundsCounters {
    /// The pages whose boxes it joined one by one.
    pub pages_joined: usize,
    /// The nodes whose boxes it worked out.
    pub boxes_computed: usize,
}

impl NodeRef<'_> {
    /// [`NodeRef::world_bounds`], in a scene that need not be updated.
    pub(crate) fn pending_world_bounds(&self, counters: &mut BoundsCounters) -> Option<Aabb> {
        let (storage, subtree) = (self.storage(), self.storage().subtree(self.at));
        if storage.keeps_boxes() && !update::is_matrix_stale(storage, self.at) {
            let stored = self.stored_box_by_edits(subtree);
            if let Some(union) = stored.or_else(|| self.stored_box_by_pages(subtree, counters)) {
                return Aabb::from_bounds(union);
            }
        }
        counters.boxes_computed += storage.count(subtree);
        let mut anchors = AnchorResolver::default();
        let step = |parent: &_, at| anchors.step(storage, parent, at);
        self.subtree_box(self.world_matrix(), step, |world| world)
    }

    /// The box from the directory. It is `None` if an edit has changed a box in the subtree, or if
    /// there are too many edits to look at.
    fn stored_box_by_edits(&self, subtree: Span) -> Option<Bounds> {
        let (storage, skins) = (self.storage(), &self.scene.tables.skins);
        let mut steps_left = storage.pages_of(subtree);
        let mut dirty: Vec<PageId> = Vec::new();
        storage.try_for_each_dirty_page(|id| {
            steps_left.next()?;
            let page = storage.page(id);
            if storage.reaches(subtree, id) {
                if has_stale_box(page, storage.rows_of(subtree, id)) {
                    return None;
                }
                if id != subtree.first.page() && id != subtree.last.page() {
                    dirty.push(id);
                }
            }
            // A skin's box follows its joints, wherever they are.
            for row in page.moved.into_iter().take_while(|_| !skins.is_empty()) {
                let moved = storage.subtree(Location::new(id, row));
                for part in storage.pages_of(moved) {
                    steps_left.next()?;
                    if skins.has_joint_among(storage, subtree, part) {
                        return None;
                    }
                }
            }
            Some(())
        })?;
        dirty.sort_unstable_by(|&a, &b| storage.directory.compare(a, b));
        Some(self.scene.spatial().union_around(subtree, &dirty))
    }

    /// The box from the subtree's pages, or `None` if a row of it has been edited. The boxes of
    /// skins are worked out again, since their joints may have moved.
    fn stored_box_by_pages(&self, subtree: Span, counters: &mut BoundsCounters) -> Option<Bounds> {
        let (storage, mut union) = (self.storage(), Bounds::EMPTY);
        for part in storage.pages_of(subtree) {
            let page = storage.page(part.page);
            if has_stale_box(page, part) {
                return None;
            }
            let skinned = part.rows & page.skinned();
            let rows = part.rows - skinned;
            union = union.union(
                self.scene
                    .spatial()
                    .union_of_rows(PageRows { rows, ..part }),
            );
            let meshes = skinned
                .into_iter()
                .map(|row| NodeRef::new(self.scene, Location::new(part.page, row)));
            let posed = meshes.filter_map(|mesh| mesh.own_world_bounds());
            union = posed.map(|own| own.to_bounds()).fold(union, Bounds::union);
            counters.pages_joined += 1;
            counters.boxes_computed += skinned.len();
        }
        Some(union)
    }
}

/// Whether any of some rows of `page` has moved or has got other bounds since the last update.
fn has_stale_box(page: Page<'_>, part: PageRows) -> bool {
    !((page.moved | page.bounds_dirty) & part.rows).is_empty()
}
