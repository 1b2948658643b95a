//! Copying a subtree, and moving in the nodes of another scene.

use crate::storage::{ATTACHED, DETACHED, ForestNode, NO_GEOMETRY, Storage, attributes};
use crate::tables::{Geometries, SideTable};
use crate::types::Slot;
use crate::{Cause, Error, GeometryId, NodeId, NodeMap, Scene};

/// # Copying
impl Scene {
    /// Copies a node and its descendants, in time linear in their number. The copy is the last
    /// root, keeps the local transform, and shares the geometry. To put it beside the original,
    /// [move](Self::move_after) the map's one [root](NodeMap::roots) there.
    ///
    /// The copies get new stable ids, and all attributes and data except uuids, listeners and
    /// occlusion. The components that [follow clones](crate::Component::follows_clones) are copied,
    /// and then their attach hooks run. Skins and players use the copies of the joints and targets that are
    /// copied, and a group of levels keeps just the levels that are.
    ///
    /// # Errors
    /// [`Error::DeadNode`], [`Error::Limit`] and [`Error::StableIdsExhausted`].
    pub fn clone_tree(&mut self, node: NodeId) -> Result<NodeMap, Error> {
        let subtree = self.storage.subtree(self.storage.locate(node)?);
        let count = self.storage.count(subtree);
        self.check_room(count)?;
        let mut map = NodeMap::default();
        map.old.extend(self.storage.ids(subtree));
        // Cloning a component runs the caller's code, which may panic. So it comes before any
        // change.
        let copies = self.tables.copy(&map.old);
        // The originals are looked up by handle, because adding the copies may move their rows.
        let top = self.storage.depth(subtree.first);
        let describe = |storage: &Storage, index: usize| forest_node(storage, map.old[index], top);
        self.storage
            .append_forest(ATTACHED, count, describe, &mut map.new);
        map.roots.push(map.new[0]);
        if self.is_recording() {
            self.record_spawn(map.new[0]);
        }
        self.register_copies(&map);
        for (old, new) in map.iter() {
            let [old, new] = [old, new].map(|node| self.storage.location(node.slot()));
            if let Some(extras) = self.storage.extras(old) {
                self.storage.copy_extras_to(new, extras);
            }
        }
        self.tables.paste(copies, &map, &mut self.storage);
        self.announce_copies(&map, Cause::Clone);
        self.finish_edit();
        Ok(map)
    }

    /// Moves all nodes and geometry of `other` here, in time linear in their number, and leaves it
    /// empty. This is how a scene that was built on another thread joins this one. To share geometry with it,
    /// use [`graft_sharing`](Self::graft_sharing).
    ///
    /// Its roots become the last children of `under`, or the last roots. Its detached nodes stay
    /// detached. They get new stable ids, and bring along all else but occlusion. Components are
    /// detached there and attached here.
    ///
    /// Layers are matched by name, and the names are defined here if need be. A bit without a name
    /// stays where it is, unless a named layer moves there, and then it moves to a bit that the
    /// named layers left. So name all the layers that two scenes use, or none.
    ///
    /// Listeners come along, and each node hears that it is [`Added`](crate::Added). A handle from
    /// `other` may name some unrelated node here, and one in a closure cannot be
    /// [remapped](crate::Component::remap). So such a listener has to find its nodes through its
    /// context: as its own, by name, or in a component.
    ///
    /// # Errors
    /// [`Error::DeadNode`], [`Error::Limit`] and [`Error::StableIdsExhausted`]. Both scenes are
    /// then as they were.
    pub fn graft(&mut self, under: Option<NodeId>, other: &mut Self) -> Result<NodeMap, Error> {
        self.graft_sharing(under, other, [])
    }

    /// As [`graft`](Self::graft), for a tile that uses geometry which this scene has already.
    ///
    /// `shared` pairs geometries of `other` with those here that take their place. Only the rest of `other`'s are
    /// added. So tiles that other threads build of the same meshes leave one geometry for each mesh.
    ///
    /// ```
    /// use pleach::{Aabb, Scene};
    ///
    /// let bounds = Aabb::new([-1.0; 3], [1.0; 3]);
    /// let (mut world, mut tile) = (Scene::new(), Scene::new());
    /// let (rock, tile_rock) = (world.add_geometry(bounds)?, tile.add_geometry(bounds)?);
    /// let node = tile.spawn(None)?;
    /// tile.node_mut(node)?.set_geometry(Some(tile_rock))?;
    ///
    /// let map = world.graft_sharing(None, &mut tile, [(tile_rock, rock)])?;
    /// assert_eq!(world.node(map.resolve(node))?.geometry(), Some(rock));
    /// assert_eq!(world.geometry_count(), 1);
    /// # Ok::<(), pleach::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of `graft`, and [`Error::DeadGeometry`] if one that takes the place of a living one is dead.
    pub fn graft_sharing(
        &mut self,
        under: Option<NodeId>,
        other: &mut Self,
        shared: impl IntoIterator<Item = (GeometryId, GeometryId)>,
    ) -> Result<NodeMap, Error> {
        let mut map = NodeMap::default();
        map.is_graft = true;
        for (theirs, own) in shared {
            if other.geometries.slot(Some(theirs)).is_ok() {
                self.geometries.slot(Some(own))?;
                map.geometries.insert(theirs, own);
            }
        }
        let parent = self.storage.slot(self.locate_parent(under)?);
        self.check_room(other.len())?;
        self.check_geometry_room(other.geometry_count() - map.geometries.len())?;
        let layer_names = self.layer_names.joined_with(&other.layer_names)?;
        let source = &other.storage;
        // The attached and the detached nodes of `other`, each with the slot of their new parent.
        let forests = [(ATTACHED, parent), (DETACHED, DETACHED)]
            .map(|(from, to)| Some((source.all_under(from)?, to)));
        for &(span, to) in forests.iter().flatten() {
            let levels = source.walk(span).map(|at| source.depth(at) - 1);
            self.check_levels(self.storage.location(to), levels)?;
        }

        // All checks have passed, and nothing fails from here on.
        other.forget_journal();
        other.run_all_detach_hooks(Cause::Graft);
        let source = &other.storage;
        let translate = layer_names.translator(&other.layer_names);
        let new_geometry_slots = self.add_geometries_of(&other.geometries, &mut map);
        for &(span, to) in forests.iter().flatten() {
            let start = map.old.len();
            map.old.extend(source.ids(span));
            let describe = |_: &Storage, index: usize| {
                let mut copy = forest_node(source, map.old[start + index], 1);
                copy.content.geometry = new_geometry_slots[copy.content.geometry.index()];
                copy
            };
            self.storage
                .append_forest(to, map.old.len() - start, describe, &mut map.new);
        }
        let is_root =
            |&(old, _): &(NodeId, NodeId)| source.parent(source.location(old.slot())) == ATTACHED;
        map.roots = map.iter().filter(is_root).map(|(_, new)| new).collect();

        if self.is_recording() {
            let is_top =
                |&(old, _): &(NodeId, NodeId)| source.depth(source.location(old.slot())) == 1;
            map.iter()
                .filter(is_top)
                .for_each(|(_, new)| self.record_spawn(new));
        }
        self.register_copies(&map);
        for (old, new) in map.iter() {
            if let Some(mut extras) = source.extras(source.location(old.slot())) {
                if let Some(optional) = &mut extras.optional {
                    optional.layers = optional.layers.map(&translate);
                }
                let at = self.storage.location(new.slot());
                self.storage.copy_extras_to(at, extras);
            }
        }
        self.layer_names = layer_names;
        self.tables.graft(
            &mut self.storage,
            &mut other.tables,
            &mut other.storage,
            &map,
        );
        other.remove_all();
        self.announce_copies(&map, Cause::Graft);
        self.finish_edit_with(other);
        Ok(map)
    }

    /// Adds those of another scene's geometries that `map` lacks, and maps them. Returns the slot here for each slot
    /// there.
    fn add_geometries_of(&mut self, other: &Geometries, map: &mut NodeMap) -> Vec<Slot> {
        let missing = Vec::from_iter(
            other
                .handles()
                .filter(|old| !map.geometries.contains_key(old)),
        );
        for &old in &missing {
            let new = self.geometries.add(other.shape(old.0.slot()));
            if self.is_recording() {
                self.record_new_geometry(new);
            }
            if let Some(surface) = other.surface(old.0.slot()) {
                self.geometries
                    .surface_mut(new.0.slot())
                    .clone_from(surface);
            }
            self.geometries
                .set_batch_key(new.0.slot(), other.batch_key(old.0.slot()));
            self.changes
                .geometry_changed(&mut self.storage, new.0.slot());
            map.geometries.insert(old, new);
        }
        let mut new_slots = vec![NO_GEOMETRY; other.bounds().len()];
        for (old, new) in &map.geometries {
            new_slots[old.0.slot().index()] = new.0.slot();
        }
        for old in missing
            .iter()
            .filter(|old| !other.levels(old.0.slot()).is_empty())
        {
            let (new, levels) = (map.geometries[old], other.levels(old.0.slot()));
            self.keep_geometry_levels(new);
            self.geometries
                .set_levels(new.0.slot(), levels.map(|old| new_slots[old.index()]));
        }
        new_slots
    }

    /// Gives the nodes that a clone or a graft brought their stable ids, and counts them as users
    /// of their geometries.
    fn register_copies(&mut self, map: &NodeMap) {
        for &node in &map.new {
            let at = self.storage.location(node.slot());
            self.register(node, self.storage.geometry(at));
        }
    }

    /// Reports new nodes that have their attributes already.
    pub(super) fn announce(&mut self, nodes: &[NodeId]) {
        for &node in nodes {
            let owner =
                attributes::AUTHORITY.get(&self.storage, self.storage.location(node.slot()));
            self.changes
                .owner_changed(attributes::AUTHORITY.default, owner);
            self.changes
                .spawned(&mut self.storage, &self.tables.listeners, node);
        }
    }

    /// Reports the nodes that a clone or a graft brought as spawned, remaps their components, and
    /// runs the attach hooks.
    fn announce_copies(&mut self, map: &NodeMap, cause: Cause) {
        self.announce(&map.new);
        if !self.tables.components.is_empty() {
            for &node in &map.new {
                self.remap_components(node, map);
            }
            // A hook may read the handles in any component, so all are remapped before any hook
            // runs.
            for &node in &map.new {
                self.run_attach_hooks(node, cause);
            }
        }
    }
}

/// Describes an existing node for [`Storage::append_forest`]. `top` is the depth of the roots of
/// the forest that is being copied.
fn forest_node(storage: &Storage, node: NodeId, top: u32) -> ForestNode {
    let at = storage.location(node.slot());
    ForestNode {
        level: storage.depth(at) - top,
        content: storage.page(at.page()).content(at.row()),
    }
}
