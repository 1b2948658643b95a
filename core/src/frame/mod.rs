//! Reading the world state of an updated scene.

mod collect;
mod filter;
mod ray;
mod region;
mod search;
mod view;

use std::fmt;

use pleach_simd::{Bounds, ROWS};

pub(crate) use self::collect::ScratchPool;
use self::collect::{Collector, Scratch};
pub use self::filter::Filter;
use self::filter::Sieve;
pub use self::ray::{Ray, RayHit};
use self::region::Region;
use self::search::Search;
pub use self::view::{Depth, View};
use crate::handle::Slot;
use crate::storage::{ATTACHED, Location, NO_GEOMETRY, PageId, Span, Storage};
use crate::{Aabb, Affine, Error, NodeId, NodeRef, Scene, UpdateStats, threads};

/// A scene whose world state is current, from [`Scene::update`] or [`Scene::frame`].
///
/// It borrows the scene, so nothing read from it is stale. Copies of it can cull and query on
/// several threads at once.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    scene: &'a Scene,
    /// The subtree that culls and queries look in.
    root: Slot,
    /// The one subtree that is up to date, if the whole scene is not.
    updated: Option<Slot>,
}

/// What a cull did. These counts pin its cost without a clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CullStats {
    /// How many boxes it tested, of nodes and of whole regions.
    pub boxes_tested: usize,
    /// How many nodes it listed.
    pub emitted: usize,
}

impl<'a> Frame<'a> {
    pub(crate) fn new(scene: &'a Scene) -> Self {
        Self {
            scene,
            root: ATTACHED,
            updated: None,
        }
    }

    /// The frame after a partial update.
    pub(crate) fn of_subtree(scene: &'a Scene, root: Slot) -> Self {
        let updated = (!scene.storage.is_clean()).then_some(root);
        Self {
            scene,
            root,
            updated,
        }
    }

    /// The scene.
    pub fn scene(&self) -> &'a Scene {
        self.scene
    }

    /// What the last update did.
    pub fn stats(&self) -> UpdateStats {
        self.scene.last_update
    }

    /// Reads a node.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    #[inline]
    pub fn node(&self, node: NodeId) -> Result<NodeRef<'a>, Error> {
        self.scene.node(node)
    }

    /// This frame with its [`bounds`](Self::bounds), culls and queries confined to `node` and its
    /// descendants. They find nothing if it is detached.
    ///
    /// # Errors
    /// [`Error::DeadNode`], and [`Error::NotUpdated`] outside a [partial](Scene::update_subtree)
    /// update.
    pub fn under(&self, node: NodeId) -> Result<Self, Error> {
        if !self.is_updated(self.storage().locate(node)?) {
            return Err(Error::NotUpdated(node));
        }
        let root = node.slot();
        Ok(Self { root, ..*self })
    }

    /// The world box of all attached nodes, or `None` if none has one.
    pub fn bounds(&self) -> Option<Aabb> {
        self.union(self.scope()?)
    }

    /// The world box of a node and its descendants, or `None` if none of them has one.
    ///
    /// It takes time logarithmic in the size of the subtree.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn world_bounds(&self, node: NodeId) -> Result<Option<Aabb>, Error> {
        let at = self.storage().locate(node)?;
        if !self.is_updated(at) {
            return Ok(NodeRef::new(self.scene, at).world_bounds());
        }
        Ok(self.union(self.storage().subtree(at)))
    }

    /// The world box of a node's own geometry, or `None` if it has none or that is not finite.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    #[inline]
    pub fn own_world_bounds(&self, node: NodeId) -> Result<Option<Aabb>, Error> {
        let at = self.storage().locate(node)?;
        if !self.is_updated(at) {
            return Ok(NodeRef::new(self.scene, at).own_world_bounds());
        }
        let has_box = self.storage()[at.page()].boxed.contains(at.row());
        let boxes = self.storage().world(at.page()).boxes;
        Ok(has_box.then(|| bytemuck::cast(boxes.get(at.row()))))
    }

    /// Replaces `visible` with the nodes whose world boxes the view may see, in depth-first order.
    ///
    /// A box is dropped only if it lies wholly outside one of the view's planes, by more than
    /// rounding can account for: about a millionth of its largest coordinate. So no box that
    /// touches the view is dropped, and one that lies off a corner of it may be kept.
    pub fn cull(&self, view: &View, visible: &mut Vec<NodeId>) -> CullStats {
        visible.clear();
        let boxes_tested = self.collect(view, view.sieve, visible);
        CullStats {
            boxes_tested,
            emitted: visible.len(),
        }
    }

    /// Replaces `found` with the nodes whose world boxes touch `region`, in depth-first order.
    ///
    /// The region may be infinite. One that is inverted or holds a NaN touches nothing.
    pub fn query_box(&self, region: &Aabb, filter: &Filter, found: &mut Vec<NodeId>) {
        found.clear();
        let region = region.to_bounds();
        if (0..3).all(|axis| region.min[axis] <= region.max[axis]) {
            self.collect(&region, filter.sieve, found);
        }
    }

    /// Replaces `hits` with the nodes whose world boxes the ray meets, nearest first. Nodes at one
    /// distance come in the order of their handles.
    pub fn query_ray(&self, ray: &Ray, filter: &Filter, hits: &mut Vec<RayHit>) {
        hits.clear();
        let Some(ray) = ray.to_unit() else { return };
        self.scene.query_scratch.with(|scratch| {
            self.search(&ray, filter.sieve, scratch);
            let mut distances = [0.0; ROWS];
            for candidate in &scratch.candidates {
                let page = self.storage().page(candidate.page);
                let boxes = &self.storage().world(candidate.page).boxes.0;
                let kernels = self.scene.kernels;
                for row in kernels.hit_by_ray(&ray, boxes, candidate.undecided, &mut distances) {
                    let (node, distance) = (page.ids[row], distances[row]);
                    hits.push(RayHit { node, distance });
                }
            }
        });
        // A stable sort would allocate.
        hits.sort_unstable_by(|a, b| a.distance.total_cmp(&b.distance).then(a.node.cmp(&b.node)));
    }

    /// The nodes whose world matrix or world box is not finite, in depth-first order.
    ///
    /// Such a node is in no bounds, cull or query. The first of each subtree is the one to blame.
    /// This is a diagnostic, and looks at every node.
    pub fn non_finite_nodes(&self) -> impl Iterator<Item = NodeId> + use<'a> {
        let storage = self.storage();
        let is_spoilt = move |at: &Location| {
            let (page, world) = (&storage[at.page()], storage.world(at.page()));
            let lost_box = storage.geometry(*at) != NO_GEOMETRY && !page.boxed.contains(at.row());
            lost_box || !Affine::from_rows(world.matrices[at.row()]).is_finite()
        };
        let rows = self.scope().into_iter().flat_map(|span| storage.walk(span));
        rows.filter(is_spoilt).map(|at| storage.id(at))
    }

    #[inline]
    fn storage(&self) -> &'a Storage {
        &self.scene.storage
    }

    #[inline]
    fn is_updated(&self, at: Location) -> bool {
        let storage = self.storage();
        let holds_it = |root| storage.covers(storage.subtree(storage.location(root)), at);
        self.updated.is_none_or(holds_it)
    }

    fn scope(&self) -> Option<Span> {
        let (storage, root) = (self.storage(), self.storage().location(self.root));
        storage.is_attached(root).then(|| storage.subtree(root))
    }

    /// The union of two partial pages and of the directory entries between them.
    pub(crate) fn union(&self, span: Span) -> Option<Aabb> {
        let (storage, kernels) = (self.storage(), self.scene.kernels);
        let of_end = |page: PageId| -> Bounds {
            let rows = storage[page].boxed & span.rows_in(page);
            kernels.union(&storage.world(page).boxes.0, rows)
        };
        let (first, last) = (span.first.page(), span.last.page());
        let mut union = of_end(first);
        if first != last {
            union = union.union(of_end(last));
            storage
                .directory
                .between(first, last, &mut |branch, entries| {
                    union = union.union(kernels.union(&branch.boxes.0, branch.boxed & entries));
                });
        }
        Aabb::from_bounds(union)
    }

    /// Fills the scratch's candidates, and returns how many boxes that tested.
    fn search(&self, region: &impl Region, sieve: Sieve, scratch: &mut Scratch) -> usize {
        scratch.candidates.clear();
        let mut search = Search {
            storage: self.storage(),
            kernels: self.scene.kernels,
            region,
            sieve,
            candidates: &mut scratch.candidates,
            boxes_tested: 0,
        };
        if let Some(span) = self.scope() {
            search.run(span);
        }
        search.boxes_tested
    }

    /// Appends the nodes that touch a region, and returns how many boxes that tested.
    fn collect(&self, region: &impl Region, sieve: Sieve, nodes: &mut Vec<NodeId>) -> usize {
        self.scene.query_scratch.with(|scratch| {
            let regions_tested = self.search(region, sieve, scratch);
            let rows: usize = scratch.candidates.iter().map(|c| c.undecided.len()).sum();
            // Testing a box takes about an eighth of the time of updating a row.
            let tasks = threads::task_count(rows / 8, self.scene.tuning.task_rows);
            let collector = Collector {
                storage: self.storage(),
                kernels: self.scene.kernels,
                region,
            };
            collector.collect(scratch, tasks, nodes);
            regions_tested + rows
        })
    }
}

impl fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frame")
            .field("under", &self.storage().handle(self.root))
            .field("stats", &self.stats())
            .finish_non_exhaustive()
    }
}
