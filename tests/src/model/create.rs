//! Edits that make handles: spawns, bulk builds, clones, grafts and new geometry.

use pleach::{Aabb, Error, GeometryId, Limit, NodeId, NodeMap, StableId, Transform};

use super::edit::invalid_bounds;
use super::{Change, Local, Model, Node, Place, Tree, Verdict, verdict};

/// One entry of a parent array.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sprout {
    pub(crate) parent: Option<usize>,
    pub(crate) transform: Transform,
    pub(crate) geometry: Option<GeometryId>,
}

impl Model {
    fn too_many_nodes(&self, more: usize) -> Option<Error> {
        let total = self.tree.len().saturating_add(more);
        (total > self.limits.max_nodes).then_some(Error::Limit(Limit::Nodes))
    }

    /// What is wrong with so many more nodes, each with a new stable id.
    fn no_room(&self, more: usize) -> impl Iterator<Item = Error> + use<> {
        let is_exhausted = self.next_id.checked_add(more as u64).is_none();
        let ids = is_exhausted.then_some(Error::StableIdsExhausted);
        self.too_many_nodes(more).into_iter().chain(ids)
    }

    fn issue_id(&mut self) -> StableId {
        self.next_id += 1;
        StableId(self.next_id - 1)
    }

    fn too_many_geometries(&self, more: usize) -> Option<Error> {
        let total = self.tree.geometries.len() + more;
        (total > self.limits.max_geometries).then_some(Error::Limit(Limit::Geometries))
    }

    /// What is wrong with putting a tree of this height, if there is one, under `parent`.
    fn bad_parent(&self, parent: Option<NodeId>, height: Option<usize>) -> Option<Error> {
        self.dead_nodes(parent).next().or_else(|| {
            let deepest = self.tree.depth_under(parent) + height?;
            (deepest > self.limits.max_depth).then_some(Error::Limit(Limit::Depth))
        })
    }

    pub(crate) fn may_add_geometry(&self, bounds: Aabb) -> Verdict {
        verdict(
            invalid_bounds(bounds)
                .into_iter()
                .chain(self.too_many_geometries(1)),
        )
    }

    pub(crate) fn may_hold(&self, more: usize) -> Verdict {
        verdict(self.no_room(more))
    }

    pub(crate) fn may_spawn(&self, parents: &[Option<NodeId>]) -> Verdict {
        let faults = parents
            .iter()
            .filter_map(|&parent| self.bad_parent(parent, Some(0)));
        verdict(faults.chain(self.no_room(parents.len())))
    }

    pub(crate) fn may_spawn_forest(&self, under: Option<NodeId>, sprouts: &[Sprout]) -> Verdict {
        let count = sprouts.len();
        let mut faults = Vec::from_iter(self.no_room(count));
        let mut height = None;
        for (index, sprout) in sprouts.iter().enumerate() {
            faults.extend(self.dead_geometry(sprout.geometry));
            if let Some(parent) = sprout.parent.filter(|&parent| parent >= count) {
                faults.push(Error::ParentIndex { index, parent });
            }
            let ancestors = std::iter::successors(sprout.parent, |&i| sprouts.get(i)?.parent);
            match ancestors.take(count + 1).count() {
                depth if depth > count => faults.push(Error::ParentCycle { index }),
                depth => height = height.max(Some(depth)),
            }
        }
        faults.extend(self.bad_parent(under, height));
        verdict(faults)
    }

    pub(crate) fn spawn_forest(
        &mut self,
        under: Option<NodeId>,
        sprouts: &[Sprout],
        ids: &[NodeId],
    ) {
        assert_eq!(ids.len(), sprouts.len(), "handles from a bulk build");
        for (sprout, &id) in sprouts.iter().zip(ids) {
            let node = Node {
                stable_id: self.issue_id(),
                name: "",
                tags: Default::default(),
                local: Local::default().with_parts(sprout.transform),
                anchored: None,
                owner: Default::default(),
                state: Default::default(),
                parts: Vec::new(),
                geometry: sprout.geometry,
                skin: None,
                morph_weights: Vec::new(),
                player: None,
                group: None,
                place: sprout.parent.map(|index| ids[index]).or(under).into(),
                children: Vec::new(),
                news: Default::default(),
                change: Change::Certain,
            };
            self.tree.nodes.insert(id, node);
        }
        for &id in ids {
            self.tree.siblings(self.tree[id].place).push(id);
        }
        let tops = ids
            .iter()
            .filter(|&&id| self.tree[id].place == under.into());
        for id in self.tree.walk(&Vec::from_iter(tops.copied())) {
            self.log.added(id, self.tree[id].place);
        }
    }

    pub(crate) fn spawn(&mut self, parent: Option<NodeId>, id: NodeId) {
        self.spawn_forest(parent, &[Sprout::default()], &[id]);
    }

    pub(crate) fn may_spawn_with_id(&self, parent: Option<NodeId>, id: StableId) -> Verdict {
        let faults = [
            self.bad_parent(parent, Some(0)),
            self.too_many_nodes(1),
            self.tree
                .find_by_stable_id(id)
                .map(|_| Error::DuplicateStableId(id)),
            (id.0 == u64::MAX).then_some(Error::StableIdsExhausted),
        ];
        verdict(faults.into_iter().flatten())
    }

    pub(crate) fn spawn_with_stable_id(
        &mut self,
        parent: Option<NodeId>,
        id: NodeId,
        stable: StableId,
    ) {
        let next = std::mem::replace(&mut self.next_id, stable.0);
        self.spawn(parent, id);
        self.next_id = self.next_id.max(next);
    }

    /// Copies the subtrees of `tops` to the end of `to`. Geometry handles stay as they are.
    fn copy(&mut self, source: &Tree, tops: &[NodeId], to: Place, map: &NodeMap) {
        let renamed = |old| map.get(old).expect("a copy of every node");
        for old in source.walk(tops) {
            let mut node = source[old].clone();
            node.place = match node.place {
                Place::Under(parent) if !tops.contains(&old) => Place::Under(renamed(parent)),
                _ => to,
            };
            node.children.clear();
            node.state.occluded = false;
            node.anchored = None;
            for bone in node.skin.iter_mut().flatten() {
                bone.node = bone.node.map(|joint| map.get(joint).unwrap_or(joint));
            }
            for target in node
                .player
                .iter_mut()
                .flat_map(|player| &mut player.targets)
            {
                *target = map.get(*target).unwrap_or(*target);
            }
            for level in node.group.iter_mut().flat_map(|group| &mut group.levels) {
                level.content = map.get(level.content).unwrap_or(NodeId::DEAD);
            }
            self.is_large |= node.local.precise.is_some();
            node.stable_id = self.issue_id();
            node.change = Change::Certain;
            self.tree.siblings(node.place).push(renamed(old));
            self.log.added(renamed(old), node.place);
            self.tree.nodes.insert(renamed(old), node);
            self.attach_all(&[renamed(old)]);
        }
    }

    pub(crate) fn may_clone(&self, node: NodeId) -> Verdict {
        self.alive([node])?;
        self.may_hold(self.tree.walk(&[node]).len())
    }

    pub(crate) fn clone_tree(&mut self, node: NodeId, map: &NodeMap) {
        let mut source = self.tree.clone();
        for node in source.nodes.values_mut() {
            node.parts.retain(|part| part.follows_clones());
        }
        self.copy(&source, &[node], Place::Root, map);
    }

    pub(crate) fn may_graft(&self, under: Option<NodeId>, donor: &Model) -> Verdict {
        let layers = self.layer_names.joined(&donor.layer_names).err();
        let donor = &donor.tree;
        let height = donor.roots.iter().map(|&root| donor.height(root)).max();
        let faults = [
            self.bad_parent(under, height),
            self.too_many_geometries(donor.geometries.len()),
        ];
        let faults = faults
            .into_iter()
            .flatten()
            .chain(self.no_room(donor.len()));
        verdict(faults.chain(layers.into_iter().flatten()))
    }

    pub(crate) fn graft(&mut self, under: Option<NodeId>, donor: &mut Model, map: &NodeMap) {
        let mut source = donor.clear();
        self.hook_calls.append(&mut donor.hook_calls);
        self.layer_names = self.layer_names.joined(&donor.layer_names).unwrap();

        let renamed = |old| map.geometry(old).expect("a copy of every geometry");
        let geometries = source
            .geometries
            .iter()
            .map(|(&old, &bounds)| (renamed(old), bounds));
        self.tree.geometries.extend(geometries);
        let surfaces = source
            .surfaces
            .drain()
            .map(|(old, surface)| (renamed(old), surface));
        self.tree.surfaces.extend(surfaces);
        for (old, key) in source.batch_keys.drain() {
            self.tree.batch_keys.insert(renamed(old), key);
        }
        for (old, mut levels) in source.levels.drain() {
            for level in &mut levels {
                level.content = renamed(level.content);
            }
            self.tree.levels.insert(renamed(old), levels);
        }
        for node in source.nodes.values_mut() {
            for bone in node.skin.iter_mut().flatten() {
                bone.node = bone.node.filter(|&joint| map.get(joint).is_some());
            }
            let targets = node
                .player
                .iter_mut()
                .flat_map(|player| &mut player.targets);
            for target in targets.filter(|target| map.get(**target).is_none()) {
                *target = NodeId::DEAD;
            }
            node.geometry = node.geometry.map(renamed);
            node.state.layers = self
                .layer_names
                .translate(&donor.layer_names, node.state.layers);
        }
        self.copy(&source, &source.roots, under.into(), map);
        self.copy(&source, &source.detached, Place::Detached, map);
    }
}
