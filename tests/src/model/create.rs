//! Edits that make handles: spawns, bulk builds, clones, grafts and new geometry.

use pleach::{Aabb, Error, GeometryId, Limit, NodeId, NodeMap, Transform};

use super::edit::invalid_bounds;
use super::tree::Node;
use super::{Change, Local, Model, Place, Tree, Verdict, verdict};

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
        verdict(self.too_many_nodes(more))
    }

    pub(crate) fn may_spawn(&self, parents: &[Option<NodeId>]) -> Verdict {
        let faults = parents
            .iter()
            .filter_map(|&parent| self.bad_parent(parent, Some(0)));
        verdict(faults.chain(self.too_many_nodes(parents.len())))
    }

    pub(crate) fn may_spawn_forest(&self, under: Option<NodeId>, sprouts: &[Sprout]) -> Verdict {
        let count = sprouts.len();
        let mut faults = Vec::from_iter(self.too_many_nodes(count));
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
        self.clock += 1;
        for (sprout, &id) in sprouts.iter().zip(ids) {
            let node = Node {
                name: String::new(),
                local: Local::Parts(sprout.transform),
                geometry: sprout.geometry,
                place: sprout.parent.map(|index| ids[index]).or(under).into(),
                children: Vec::new(),
                born: self.clock,
                change: Change::Certain,
            };
            self.tree.nodes.insert(id, node);
        }
        for &id in ids {
            self.tree.siblings(self.tree[id].place).push(id);
        }
    }

    pub(crate) fn spawn(&mut self, parent: Option<NodeId>, id: NodeId) {
        self.spawn_forest(parent, &[Sprout::default()], &[id]);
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
            node.born = self.clock;
            node.change = Change::Certain;
            self.tree.siblings(node.place).push(renamed(old));
            self.tree.nodes.insert(renamed(old), node);
        }
    }

    pub(crate) fn may_clone(&self, node: NodeId) -> Verdict {
        self.alive([node])?;
        self.may_hold(self.tree.walk(&[node]).len())
    }

    pub(crate) fn clone_tree(&mut self, node: NodeId, map: &NodeMap) {
        self.clock += 1;
        self.copy(&self.tree.clone(), &[node], Place::Root, map);
    }

    pub(crate) fn may_graft(&self, under: Option<NodeId>, donor: &Tree) -> Verdict {
        let height = donor.roots.iter().map(|&root| donor.height(root)).max();
        let faults = [
            self.bad_parent(under, height),
            self.too_many_nodes(donor.len()),
            self.too_many_geometries(donor.geometries.len()),
        ];
        verdict(faults.into_iter().flatten())
    }

    pub(crate) fn graft(&mut self, under: Option<NodeId>, donor: &mut Model, map: &NodeMap) {
        let mut source = donor.clear();

        let renamed = |old| map.geometry(old).expect("a copy of every geometry");
        let geometries = source
            .geometries
            .iter()
            .map(|(&old, &bounds)| (renamed(old), bounds));
        self.tree.geometries.extend(geometries);
        for node in source.nodes.values_mut() {
            node.geometry = node.geometry.map(renamed);
        }
        self.clock += 1;
        self.copy(&source, &source.roots, under.into(), map);
        self.copy(&source, &source.detached, Place::Detached, map);
    }
}
