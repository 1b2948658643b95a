//! Spawning for importers, which must know beforehand that all their nodes will fit.

use crate::storage::{ATTACHED, DETACHED};
use crate::tables::{Activity, DynComponent, LayerNames};
use crate::{Cause, Error, Layers, NodeId, NodeMut, Player, Scene, Skin, StableId};

/// What an import is about to add, for [`Scene::admit`] to check against the scene's limits.
pub(crate) struct Arrivals<'a> {
    /// The parent of the imported roots, or `None` to make them roots of the scene.
    pub(crate) under: Option<NodeId>,
    pub(crate) nodes: usize,
    /// How many stable ids the scene has to issue.
    pub(crate) new_ids: usize,
    /// The greatest level among the attached nodes, where a root's is 0, or `None` if there are
    /// none.
    pub(crate) attached_height: Option<u32>,
    /// The greatest level among the detached nodes, or `None` if there are none.
    pub(crate) detached_height: Option<u32>,
    pub(crate) geometries: usize,
    pub(crate) layer_names: &'a LayerNames,
}

impl Scene {
    /// Checks that an import is within every limit, and then defines its layers. Returns the
    /// function that converts the import's layer masks to this scene's.
    pub(crate) fn admit(
        &mut self,
        arrivals: &Arrivals<'_>,
    ) -> Result<impl Fn(Layers) -> Layers + use<>, Error> {
        let parent = self.locate_parent(arrivals.under)?;
        self.check_node_room(arrivals.nodes)?;
        self.stable_ids.check_room(arrivals.new_ids)?;
        self.check_levels(parent, arrivals.attached_height.into_iter())?;
        let detached = self.storage.location(DETACHED);
        self.check_levels(detached, arrivals.detached_height.into_iter())?;
        self.check_geometry_room(arrivals.geometries)?;
        let names = self.layer_names.joined_with(arrivals.layer_names)?;
        let translate = names.translator(arrivals.layer_names);
        self.layer_names = names;
        Ok(translate)
    }

    /// Spawns a node that [`Scene::admit`] has allowed for. A saved `id` must be unique, and below
    /// the scene's next id. `is_detached` matters only without a parent.
    #[inline]
    pub(crate) fn spawn_admitted(
        &mut self,
        parent: Option<NodeId>,
        is_detached: bool,
        id: Option<StableId>,
    ) -> NodeMut<'_> {
        let root = if is_detached { DETACHED } else { ATTACHED };
        let parent = self.storage.location(parent.map_or(root, NodeId::slot));
        let node = self.append(parent, id);
        NodeMut::new(self, self.storage.location(node.slot()))
    }

    /// The ancestor `levels` levels above a live node, which must be at least that deep.
    #[inline]
    pub(crate) fn nth_ancestor(&self, node: NodeId, levels: u32) -> NodeId {
        let mut self_and_ancestors = self
            .storage
            .self_and_ancestors(self.storage.location(node.slot()));
        let ancestor = self_and_ancestors
            .nth(levels as usize)
            .expect("it is that deep");
        self.storage.id(ancestor)
    }

    /// Gives a node a skin, which may have dead joints.
    pub(crate) fn put_skin(&mut self, node: NodeId, skin: Skin) {
        self.tables
            .skins
            .replace(&mut self.storage, node.slot(), Some(skin));
    }

    /// Gives a node a player that has been checked. One that `is_still` writes nothing until it is changed.
    pub(crate) fn put_player(&mut self, node: NodeId, player: Player, is_still: bool) {
        let players = &mut self.tables.players;
        players.insert(node.slot(), player);
        if is_still {
            players.put_to_sleep(node.slot(), Activity::Still);
        }
    }

    /// Gives new nodes their components, and then runs the attach hooks. The components of each
    /// node must be consecutive in the list.
    pub(crate) fn attach_all(&mut self, components: Vec<(NodeId, Box<dyn DynComponent>)>) {
        let mut nodes: Vec<NodeId> = components.iter().map(|(node, _)| *node).collect();
        nodes.dedup();
        for (node, component) in components {
            self.tables.components.push(node.slot(), component);
        }
        for node in nodes {
            self.run_attach_hooks(node, Cause::Load);
        }
        self.finish_edit();
    }
}
