//! The frame: an updated scene, and the bounds and palettes that can be read from it.

use std::fmt;

use crate::spatial::{AttributeFilter, Extent};
use crate::storage::{ATTACHED, Location, NO_GEOMETRY, PageRows, Span, Storage};
use crate::types::Slot;
use crate::update::Scope;
use crate::{Aabb, Affine, Error, Filter, NodeId, NodeRef, Scene, UpdateStats};

/// A scene whose world state is current, from [`Scene::update`] or [`Scene::frame`], or one subtree
/// of it, from [`Scene::update_subtree`].
///
/// It borrows the scene, so nothing read from it is stale. While it lives, read the scene through
/// [`scene`](Self::scene). Copies of it can cull and query on several threads at once.
///
/// The costs given here are those of a scene that [tracks bounds](Scene::track_bounds). Otherwise a
/// cull, a query or the bounds of a subtree take time linear in the nodes that they might find.
/// After a partial update, each world matrix that a call reads costs its node's depth.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub(super) scene: &'a Scene,
    /// The subtree that culls and queries look in.
    root: Slot,
    /// The one subtree that is up to date, if the whole scene is not.
    updated: Option<Slot>,
}

impl<'a> Frame<'a> {
    #[inline]
    fn new(scene: &'a Scene) -> Self {
        Self {
            scene,
            root: ATTACHED,
            updated: None,
        }
    }

    /// The frame after a partial update.
    fn of_subtree(scene: &'a Scene, root: Slot) -> Self {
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
    /// descendants. They find nothing if it is detached. This replaces any earlier confinement.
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

    #[inline]
    pub(super) fn storage(&self) -> &'a Storage {
        &self.scene.storage
    }

    /// Whether a row lies in the part of the scene that is known to be up to date.
    #[inline]
    fn is_updated(&self, at: Location) -> bool {
        let storage = self.storage();
        let covers_row = |root| storage.covers(storage.subtree(storage.location(root)), at);
        self.updated.is_none_or(covers_row)
    }

    /// The rows that culls and queries search, or `None` if the frame's root is detached.
    #[inline]
    pub(super) fn scope(&self) -> Option<Span> {
        if self.root == ATTACHED {
            return Some(self.storage().attached());
        }
        let (storage, root) = (self.storage(), self.storage().location(self.root));
        storage.is_attached(root).then(|| storage.subtree(root))
    }

    /// The [scope](Self::scope) without the subtree that `attributes` exclude, if that leaves any rows.
    #[inline]
    pub(super) fn extent(&self, attributes: &AttributeFilter) -> Option<Extent> {
        let excluded = attributes
            .excluded_subtree
            .and_then(|root| self.storage().locate(root).ok());
        Extent::new(self.storage(), self.scope()?, excluded)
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

/// # Updating
impl Scene {
    /// Brings world matrices and bounds up to date, with helpers from the current rayon pool or the
    /// [job system](Self::set_job_system) if there is much to do. It never waits for a busy pool.
    ///
    /// Its cost follows what has changed since the last update, and is constant if nothing has, unless it
    /// builds the [spatial index](Self::set_indexing).
    #[inline]
    pub fn update(&mut self) -> Frame<'_> {
        if self.is_idle() {
            self.last_update = UpdateStats::default();
        } else {
            self.last_update = self.run_update_with_index();
        }
        Frame::new(self)
    }

    /// Brings one node up to date with its ancestors and descendants, and leaves the rest for
    /// later.
    ///
    /// The frame is [confined](Frame::under) to that subtree. Its cost follows what has changed
    /// there, the node's depth, and how many children the moved ancestors have. In a scene with
    /// skins, it also poses all of those in the subtree, at the cost of each joint's depth.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn update_subtree(&mut self, node: NodeId) -> Result<Frame<'_>, Error> {
        let root = self.storage.locate(node)?;
        self.last_update = self.run_update_of(Scope::Subtree(root));
        Ok(Frame::of_subtree(self, node.slot()))
    }

    /// The frame of a scene that needs no update.
    ///
    /// It needs no `&mut`, so an engine can update in one system and cull in several.
    pub fn frame(&self) -> Option<Frame<'_>> {
        self.storage.is_clean().then(|| Frame::new(self))
    }
}

/// # Bounds
impl<'a> Frame<'a> {
    /// The world box of all attached nodes, or of those that it is [confined](Self::under) to,
    /// hidden or not. It is `None` if none has one, and takes time logarithmic in their number.
    pub fn bounds(&self) -> Option<Aabb> {
        self.scene.spatial().union(self.scope()?)
    }

    /// The world box of the nodes that a filter takes, as for zooming to what is shown. It takes
    /// time linear in the size of the scene.
    ///
    /// A box that the filter's planes cut counts whole.
    pub fn bounds_of(&self, filter: &Filter) -> Option<Aabb> {
        let everywhere = Aabb::new([f32::NEG_INFINITY; 3], [f32::INFINITY; 3]);
        self.with_spare_list(|nodes| {
            self.query_box(&everywhere, filter, nodes);
            let boxes = nodes
                .iter()
                .filter_map(|&node| self.own_world_bounds(node).ok()?);
            boxes.reduce(Aabb::union)
        })
    }

    /// The world box of a node and its descendants, or `None` if none of them has one.
    ///
    /// It takes time logarithmic in the size of the subtree. Outside a partial update, it costs what
    /// [`NodeRef::world_bounds`] does.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn world_bounds(&self, node: NodeId) -> Result<Option<Aabb>, Error> {
        let at = self.storage().locate(node)?;
        if !self.is_updated(at) {
            return Ok(NodeRef::new(self.scene, at).world_bounds());
        }
        Ok(self.scene.spatial().union(self.storage().subtree(at)))
    }

    /// The world box of a node's own geometry, or `None` if it has none or that is not finite.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    #[inline]
    pub fn own_world_bounds(&self, node: NodeId) -> Result<Option<Aabb>, Error> {
        let at = self.storage().locate(node)?;
        if self.is_updated(at) {
            return Ok(self.scene.spatial().own_box(at));
        }
        Ok(NodeRef::new(self.scene, at).own_world_bounds())
    }

    /// The nodes whose world matrix or world box is not finite, in depth-first order.
    ///
    /// Such a node is in no bounds, cull or query, unless a skin gives it a finite box. The first
    /// of each subtree is the one to blame. This is a diagnostic, and looks at every node that a
    /// cull might find.
    pub fn non_finite_nodes(&self) -> impl Iterator<Item = NodeId> + use<'a> {
        let (frame, storage) = (*self, self.storage());
        let pages = self.scope().into_iter().flat_map(|s| storage.pages_of(s));
        pages.flat_map(move |part @ PageRows { page, rows }| {
            let has_box = frame.scene.spatial().with_boxes(part, |_, has_box| has_box);
            let is_non_finite = move |at: &Location| {
                let lost_box = storage.geometry(*at) != NO_GEOMETRY && !has_box.contains(at.row());
                lost_box || !Affine::from_rows(storage.world(page).matrices[at.row()]).is_finite()
            };
            let rows = rows.into_iter().map(move |row| Location::new(page, row));
            rows.filter(is_non_finite).map(|at| storage.id(at))
        })
    }
}

/// # Skins
impl<'a> Frame<'a> {
    /// For each joint of a node's skin, its world matrix times its inverse bind matrix. These take
    /// a vertex straight to the world. Without a skin there are none. To keep all palettes in one GPU buffer,
    /// use [`Upload::palettes`](crate::Upload::palettes).
    ///
    /// # Errors
    /// [`Error::DeadNode`], and [`Error::NotUpdated`] outside a partial update.
    pub fn palette(&self, mesh: NodeId) -> Result<&'a [Affine], Error> {
        self.under(mesh)?;
        let skins = &self.scene().tables.skins;
        let palette = skins.palette_of(mesh.slot());
        Ok(palette.map_or(&[], |id| skins.palette(id).matrices()))
    }

    /// The [palette](Self::palette) that the joints' [previous world
    /// matrices](NodeRef::previous_world_matrix) give, for motion vectors. Each matrix is worked out as
    /// it is asked for.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn previous_palette(
        &self,
        mesh: NodeId,
    ) -> Result<impl Iterator<Item = Affine> + Clone + use<'a>, Error> {
        let (storage, at) = (self.storage(), self.storage().locate(mesh)?);
        let skin = self.node(mesh)?.skin().into_iter();
        Ok(skin.flat_map(move |skin| skin.previous_palette(storage, at)))
    }

    /// The [palette](Self::palette) for a shader that applies the node's world matrix afterwards.
    /// If that matrix has no inverse, it is the palette as it is. Each matrix is worked out as it
    /// is asked for.
    ///
    /// # Errors
    /// Those of `palette`.
    pub fn palette_in_mesh_space(
        &self,
        mesh: NodeId,
    ) -> Result<impl ExactSizeIterator<Item = Affine> + Clone + use<'a>, Error> {
        let (palette, world) = (self.palette(mesh)?, self.node(mesh)?.world_matrix());
        Ok(palette
            .iter()
            .map(move |joint| world.solve(joint).unwrap_or(*joint)))
    }
}
