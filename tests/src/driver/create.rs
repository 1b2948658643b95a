//! Operations that make handles.

use pleach::{GeometryId, NewNode, NodeId, NodeMap};

use super::subject::Subject;
use crate::input::{Checks, Dice, Pick, Seed};
use crate::model::Sprout;

/// A parent array in which parents come first: flat, a chain, two parents by turns, or at random.
fn shape(count: usize, dice: &mut Dice) -> Vec<Option<usize>> {
    let kind = dice.below(8);
    let parent = |index: usize| match kind {
        0 => None,
        1 => index.checked_sub(1),
        2 => (index >= 2).then_some(index % 2),
        3 => index.checked_sub(1).map(|index| index / 3),
        4 | 5 => index.checked_sub(1 + dice.below(4)),
        _ => dice.below(index + 1).checked_sub(1),
    };
    (0..count).map(parent).collect()
}

impl Subject {
    pub(super) fn add_geometry(&mut self, seed: Seed) {
        let bounds = self.dice(seed).bounds();
        let expected = self.model.may_add_geometry(bounds);
        if let Some(id) = self.expect(|scene| scene.add_geometry(bounds), expected) {
            self.geometries.record([id]);
            self.model.tree.geometries.insert(id, bounds);
        }
    }

    pub(super) fn spawn(&mut self, parent: Option<NodeId>) -> Option<NodeId> {
        let id = self.expect(|scene| scene.spawn(parent), self.model.may_spawn(&[parent]))?;
        self.nodes.record([id]);
        self.model.spawn(parent, id);
        Some(id)
    }

    fn sprouts(&self, count: u8, dice: &mut Dice) -> Vec<Sprout> {
        let mut geometries: Vec<Option<GeometryId>> = vec![None];
        geometries.extend(self.live_geometries().repeat(3).into_iter().map(Some));
        let parents = shape(self.scaled(count), dice);
        let sprout = |parent| Sprout {
            parent,
            transform: dice.calm().transform(),
            geometry: dice.choose(&geometries),
        };
        parents.into_iter().map(sprout).collect()
    }

    pub(super) fn spawn_run(&mut self, under: Option<NodeId>, count: u8, seed: Seed) {
        let mut spawned = Vec::new();
        for sprout in self.sprouts(count, &mut self.dice(seed)) {
            let parent = sprout.parent.map(|index| spawned[index]).or(under);
            let Some(id) = self.spawn(parent) else { return };
            self.set_transform(id, sprout.transform);
            self.set_geometry(id, sprout.geometry);
            spawned.push(id);
        }
    }

    pub(super) fn spawn_batch(&mut self, count: u8, seed: Seed) {
        let picks = self.dice(seed).picks(self.scaled(count / 2));
        let parents: Vec<_> = picks.into_iter().map(|pick| self.parent(pick)).collect();
        let mut spawned = vec![self.node(Pick(0))];
        let expected = self.model.may_spawn(&parents);
        if self
            .expect(|scene| scene.spawn_batch(&parents, &mut spawned), expected)
            .is_some()
        {
            assert_eq!(spawned.len(), parents.len(), "handles from a batch");
            self.nodes.record(spawned.iter().copied());
            for (parent, id) in parents.into_iter().zip(spawned) {
                self.model.spawn(parent, id);
            }
        }
    }

    pub(super) fn spawn_forest(&mut self, under: Option<NodeId>, count: u8, seed: Seed) {
        let mut dice = self.dice(seed);
        let mut sprouts = self.sprouts(count, &mut dice);
        let count = sprouts.len();
        if dice.one_in(2) {
            sprouts = shuffled(&sprouts, &mut dice);
        }
        if count > 0 && dice.one_in(8) {
            let victim = &mut sprouts[dice.below(count)];
            match dice.below(4) {
                0 => victim.geometry = Some(self.some_geometry(Pick(u8::MAX))),
                1 => victim.parent = Some(dice.choose(&[count, u32::MAX as usize, usize::MAX])),
                _ => victim.parent = Some(dice.below(count)),
            }
        }
        let new_node = |sprout: &Sprout| {
            NewNode::new()
                .with_parent(sprout.parent)
                .with_transform(sprout.transform)
                .with_geometry(sprout.geometry)
        };
        let nodes: Vec<NewNode> = sprouts.iter().map(new_node).collect();
        let expected = self.model.may_spawn_forest(under, &sprouts);
        if let Some(ids) = self.expect(|scene| scene.spawn_forest(under, &nodes), expected) {
            self.nodes.record(ids.iter().copied());
            self.model.spawn_forest(under, &sprouts, &ids);
        }
    }

    /// Checks that a map covers `originals` in order, and records its new handles.
    fn record_copies(&mut self, map: &NodeMap, originals: &[NodeId]) {
        let (old, new): (Vec<_>, Vec<_>) = map.iter().unzip();
        assert_eq!(old, originals, "the nodes in a map");
        assert_eq!((map.len(), map.is_empty()), (old.len(), old.is_empty()));
        assert!(map.iter().all(|(old, new)| map.get(old) == Some(new)));
        self.nodes.record(new);
    }

    pub(super) fn clone_tree(&mut self, node: NodeId) {
        let tree = &self.model.tree;
        let originals = if tree.contains(node) {
            tree.walk(&[node])
        } else {
            Vec::new()
        };
        if originals.len() > self.room() {
            return;
        }
        if let Some(map) = self.expect(|scene| scene.clone_tree(node), self.model.may_clone(node)) {
            let mapped = self
                .nodes
                .issued()
                .iter()
                .filter(|&&id| map.get(id).is_some());
            assert_eq!(mapped.count(), originals.len(), "a map knows other nodes");
            self.record_copies(&map, &originals);
            self.model.clone_tree(node, &map);
        }
    }

    /// Gives the donor nodes, and at times attributes, data, or layers that are named otherwise here.
    pub(super) fn grow_and_graft(
        &mut self,
        under: Option<NodeId>,
        donor: &mut Self,
        count: u8,
        seed: Seed,
    ) {
        let mut dice = self.dice(seed);
        donor.add_geometry(seed);
        donor.spawn_forest(None, count / 4, seed);
        donor.check();
        if dice.one_in(2) {
            donor.set_attributes(count, dice.seed());
        }
        let uses_data = self.checks == Checks::All;
        if uses_data && dice.one_in(2) {
            donor.set_data(count / 2, dice.seed());
        }
        // Only once this scene has them, so that some programs never do.
        if self.model.is_rendered() && dice.one_in(2) {
            donor.set_render_state(count, dice.seed());
            donor.set_skins(count, dice.seed());
            if self.model.is_large {
                donor.set_precise_positions(count, dice.seed());
            }
        }
        if uses_data && !dice.one_in(3) {
            self.define_layers(dice.seed());
            donor.define_layers(dice.seed());
            for id in donor.order.clone() {
                donor.apply_layers(id, dice.seed());
            }
        }
        donor.check();
        if self
            .model
            .tree
            .nodes
            .values()
            .any(|node| node.player.is_some())
        {
            donor.set_players(dice.seed());
            donor.animate(dice.seed());
        }
        if !self.model.tree.batch_keys.is_empty() {
            donor.set_levels(dice.seed());
            donor.check();
        }
        self.graft(under, donor);
        // First, as this model has the calls of both scenes' hooks.
        self.check();
        donor.check();
    }

    fn graft(&mut self, under: Option<NodeId>, donor: &mut Self) {
        if self.room() == 0 {
            return;
        }
        let expected = self.model.may_graft(under, &donor.model);
        if let Some(map) = self.expect(|scene| scene.graft(under, &mut donor.scene), expected) {
            self.record_copies(&map, &donor.model.tree.order());
            let copies: Vec<_> = donor
                .geometries
                .issued()
                .iter()
                .filter_map(|&id| map.geometry(id))
                .collect();
            assert_eq!(
                copies.len(),
                donor.model.tree.geometries.len(),
                "the geometries in a map"
            );
            self.geometries.record(copies);
            let before = donor.model.tree.clone();
            self.model.graft(under, &mut donor.model, &map);
            let differs =
                |&(old, new): &_| before[old].state.layers != self.model.tree[new].state.layers;
            self.reach.translated += map.iter().filter(differs).count();
        }
    }
}

/// The same forest with its entries in another order.
fn shuffled(sprouts: &[Sprout], dice: &mut Dice) -> Vec<Sprout> {
    let mut new_index: Vec<usize> = (0..sprouts.len()).collect();
    new_index.sort_by_cached_key(|_| dice.seed().0);
    let mut result = sprouts.to_vec();
    for (sprout, &index) in sprouts.iter().zip(&new_index) {
        result[index] = Sprout {
            parent: sprout.parent.map(|old| new_index[old]),
            ..*sprout
        };
    }
    result
}
