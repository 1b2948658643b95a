//! Edits that make no handle: of geometry, moves and despawns.

use pleach::{Aabb, Error, GeometryId, Limit, NodeId};

use super::{Change, Model, Place, Tree, Verdict, verdict};

/// Where among its new siblings a node goes.
#[derive(Clone, Copy)]
enum Rank {
    Last,
    At(usize),
    Before(NodeId),
    After(NodeId),
}

pub(super) fn invalid_bounds(bounds: Aabb) -> Option<Error> {
    let (min, max) = (bounds.min.as_array(), bounds.max.as_array());
    let valid = (0..3).all(|i| min[i].is_finite() && max[i].is_finite() && min[i] <= max[i]);
    (!valid).then_some(Error::InvalidBounds)
}

impl Model {
    pub(crate) fn set_geometry(&mut self, id: NodeId, geometry: Option<GeometryId>) -> Verdict {
        verdict(self.dead_nodes([id]).chain(self.dead_geometry(geometry)))?;
        self.tree[id].geometry = geometry;
        Ok(())
    }

    pub(crate) fn set_geometry_bounds(&mut self, id: GeometryId, bounds: Aabb) -> Verdict {
        verdict(
            self.dead_geometry(Some(id))
                .into_iter()
                .chain(invalid_bounds(bounds)),
        )?;
        self.tree.geometries.insert(id, bounds);
        Ok(())
    }

    pub(crate) fn remove_geometry(&mut self, id: GeometryId) -> Verdict {
        let mut nodes = self.tree.nodes.values();
        let used = nodes.any(|node| node.geometry == Some(id)) || self.tree.is_level(id);
        verdict(
            self.dead_geometry(Some(id))
                .or(used.then_some(Error::GeometryInUse(id))),
        )?;
        self.forget_geometry(id);
        Ok(())
    }

    /// Returns them in no order.
    pub(crate) fn remove_unused_geometries(&mut self) -> Vec<GeometryId> {
        let needed = self.tree.needed_geometries();
        let all = self.tree.geometries.keys().copied();
        let unused = Vec::from_iter(all.filter(|id| !needed.contains(id)));
        unused.iter().for_each(|&id| self.forget_geometry(id));
        unused
    }

    fn forget_geometry(&mut self, id: GeometryId) {
        self.tree.geometries.remove(&id);
        self.tree.surfaces.remove(&id);
        self.tree.batch_keys.remove(&id);
        self.tree.levels.remove(&id);
    }

    pub(crate) fn may_move(&self, node: NodeId, parent: Option<NodeId>) -> Verdict {
        self.alive(parent.into_iter().chain([node]))?;
        if let Some(parent) = parent
            && self.tree.lineage(parent).any(|id| id == node)
        {
            return Err(vec![Error::Cycle { node, parent }]);
        }
        let deepest = self.tree.depth_under(parent) + self.tree.height(node);
        verdict((deepest > self.limits.max_depth).then_some(Error::Limit(Limit::Depth)))
    }

    fn relocate(&mut self, node: NodeId, to: Place, rank: Rank) -> Verdict {
        self.may_move(node, to.parent())?;
        let from = self.tree[node].place;
        let was_attached = self.tree.is_attached(node);

        self.tree.siblings(from).retain(|&id| id != node);
        let siblings = self.tree.siblings(to);
        let index_of = |sibling| siblings.iter().position(|&id| id == sibling).unwrap();
        let index = match rank {
            Rank::Last => siblings.len(),
            Rank::At(index) => index,
            Rank::Before(sibling) => index_of(sibling),
            Rank::After(sibling) => index_of(sibling) + 1,
        };
        siblings.insert(index, node);
        self.tree[node].place = to;

        if from != to {
            self.tree[node].news.reparented = true;
            self.log.removed(node, from);
            self.log.added(node, to);
        }
        let reparented = from.parent() != to.parent();
        self.tree[node].touch(if reparented {
            Change::Certain
        } else {
            Change::Possible
        });
        match (was_attached, self.tree.is_attached(node)) {
            (true, false) => self.removals.report(self.tree.walk(&[node])),
            (false, true) => self.removals.forget(&self.tree.walk(&[node])),
            _ => {}
        }
        Ok(())
    }

    /// Appends a node to `to`, unless it is there already.
    pub(crate) fn set_place(&mut self, node: NodeId, to: Place) -> Verdict {
        if self.tree.contains(node) && self.tree[node].place == to {
            return Ok(());
        }
        self.relocate(node, to, Rank::Last)
    }

    pub(crate) fn set_parent_at(
        &mut self,
        node: NodeId,
        parent: Option<NodeId>,
        index: usize,
    ) -> Verdict {
        self.alive(parent.into_iter().chain([node]))?;
        let children = self
            .tree
            .siblings(parent.into())
            .iter()
            .filter(|&&id| id != node)
            .count();
        if index > children {
            let mut faults = self.may_move(node, parent).err().unwrap_or_default();
            faults.push(Error::ChildIndex { index, children });
            return Err(faults);
        }
        self.relocate(node, parent.into(), Rank::At(index))
    }

    fn move_beside(&mut self, node: NodeId, sibling: NodeId, rank: Rank) -> Verdict {
        self.alive([node, sibling])?;
        if node == sibling {
            return Ok(());
        }
        self.relocate(node, self.tree[sibling].place, rank)
    }

    pub(crate) fn move_before(&mut self, node: NodeId, sibling: NodeId) -> Verdict {
        self.move_beside(node, sibling, Rank::Before(sibling))
    }

    pub(crate) fn move_after(&mut self, node: NodeId, sibling: NodeId) -> Verdict {
        self.move_beside(node, sibling, Rank::After(sibling))
    }

    pub(crate) fn move_to_end(&mut self, node: NodeId) -> Verdict {
        self.alive([node])?;
        self.relocate(node, self.tree[node].place, Rank::Last)
    }

    pub(crate) fn detach_child(&mut self, parent: NodeId, child: NodeId) -> Verdict<bool> {
        self.alive([parent, child])?;
        let is_child = self.tree[child].place == Place::Under(parent);
        if is_child {
            self.set_place(child, Place::Detached)?;
        }
        Ok(is_child)
    }

    pub(crate) fn despawn(&mut self, node: NodeId) -> Verdict {
        self.alive([node])?;
        let to = if self.tree.is_attached(node) {
            Place::Root
        } else {
            Place::Detached
        };
        for child in self.tree[node].children.clone() {
            self.set_place(child, to)?;
        }
        self.despawn_trees(&[node])
    }

    /// Despawns everything, and returns what there was.
    pub(crate) fn clear(&mut self) -> Tree {
        self.detach_all(&self.tree.detached_first());
        let tree = self.tree.clone();
        self.remove(&tree.walk(&tree.roots));
        self.remove(&tree.walk(&tree.detached));
        self.tree = Tree::default();
        tree
    }

    /// Last first. Their hooks have run, and the caller unlinks them.
    fn remove(&mut self, nodes: &[NodeId]) {
        for &id in nodes.iter().rev() {
            let node = self.tree.nodes.remove(&id).expect("a live node");
            self.removals.report([id]);
            self.log.removed(id, node.place);
            self.forget(id);
        }
    }

    pub(crate) fn despawn_trees(&mut self, tops: &[NodeId]) -> Verdict {
        self.alive(tops.iter().copied())?;
        for &top in tops {
            if !self.tree.contains(top) {
                continue;
            }
            self.tree
                .siblings(self.tree[top].place)
                .retain(|&id| id != top);
            let subtree = self.tree.walk(&[top]);
            self.detach_all(&subtree);
            self.remove(&subtree);
        }
        Ok(())
    }
}
