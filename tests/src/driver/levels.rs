//! Operations on levels of detail and batch keys.

use pleach::{Level, LevelGroup, NodeId, Sphere};

use super::subject::Subject;
use crate::input::{Dice, Seed};
use crate::model::Group;

impl Subject {
    /// Gives a few geometries keys and levels, many nodes keys and orders, and a few nodes groups.
    pub(super) fn set_levels(&mut self, seed: Seed) {
        let mut dice = self.dice(seed);
        for _ in 0..dice.below(3) {
            self.add_geometry(dice.seed());
        }
        for pick in dice.picks(3) {
            let (id, key) = (self.some_geometry(pick), dice.batch_key());
            let expected = self.model.set_geometry_batch_key(id, key);
            self.expect(|scene| scene.set_geometry_batch_key(id, key), expected);
            if !dice.one_in(3) {
                let picks = some_count(&mut dice);
                let picks = dice.picks(picks).into_iter();
                let levels = with_sizes(picks.map(|pick| self.some_geometry(pick)), &mut dice);
                let expected = self.model.set_geometry_levels(id, &levels);
                self.expect(|scene| scene.set_geometry_levels(id, levels), expected);
            }
        }
        for id in self.batch(dice.choose(&[0, 8, 24]), seed, |id, _| id) {
            self.set_batch_attribute(id, &mut dice);
        }
        let mut nodes = self.batch(dice.choose(&[0, 1, 2]), dice.seed(), |id, _| id);
        let has_group = |id: &&NodeId| self.model.tree[**id].group.is_some();
        nodes.extend(self.order.iter().filter(has_group).nth(dice.below(4)));
        // Most nodes have too few children for a coarser level.
        let is_fork = |id: &&NodeId| self.model.tree[**id].children.len() > 1;
        let forks = Vec::from_iter(self.order.iter().filter(is_fork).copied());
        nodes.extend((0..forks.len().min(3)).map(|_| dice.choose(&forks)));
        for &id in &nodes {
            self.set_level_group(id, &mut dice);
        }
        if let Some(&id) = nodes.first().filter(|_| dice.one_in(2)) {
            self.check();
            self.disturb_group(id, &mut dice);
        }
        if dice.one_in(4) {
            self.reloaded();
            self.reach.levels.reloaded += 1;
        }
    }

    /// Mostly of the node's children, so that a clone takes them along.
    fn set_level_group(&mut self, id: NodeId, dice: &mut Dice) {
        let (tree, count) = (&self.model.tree, some_count(dice));
        let mut roots = self.batch(count as u8, dice.seed(), |id, _| id);
        let mut relatives = Vec::new();
        if tree.contains(id) && !dice.one_in(4) {
            relatives = [&tree[id].children[..], &[id]].concat();
        }
        for (root, &relative) in roots.iter_mut().zip(&relatives) {
            *root = relative;
        }
        for root in roots.iter_mut().skip(1).filter(|_| dice.one_in(12)) {
            *root = NodeId::DEAD;
        }
        if dice.one_in(2) {
            // Few views would see them otherwise.
            for (&root, pick) in roots.iter().zip(dice.picks(count)) {
                self.set_geometry(root, self.geometry(pick));
                self.never_cull(root);
            }
        }
        let finest = relatives.first().filter(|_| count > 0 && dice.one_in(2));
        let default_sphere = finest.map(|&finest| self.model.tree.default_sphere(id, finest));
        let radius = match dice.one_in(6) {
            true => dice.distance(),
            false => dice.choose(&[1.0, 2.0, 4.0]),
        };
        let sphere = default_sphere.unwrap_or(Sphere::new(dice.pivot(), radius));

        let levels = with_sizes(roots, dice);
        let mut given = LevelGroup::new(levels.iter().copied());
        if default_sphere.is_none() {
            given = given.with_sphere(sphere);
        }
        let both = (given, Group { levels, sphere });
        let (given, group) = Some(both).filter(|_| !dice.one_in(8)).unzip();
        let expected = self.model.set_level_group(id, group);
        self.expect(
            |scene| scene.node_mut(id)?.set_level_group(given).map(drop),
            expected,
        );
    }

    /// Clones or takes away a group's node or one of its roots.
    fn disturb_group(&mut self, id: NodeId, dice: &mut Dice) {
        let node = self.model.tree.nodes.get(&id);
        let levels = node
            .iter()
            .flat_map(|node| &node.group)
            .flat_map(|group| &group.levels);
        let nodes = Vec::from_iter(levels.map(|level| level.content).chain([id, id]));
        match (dice.choose(&nodes), dice.one_in(2)) {
            (node, true) => self.clone_tree(node),
            (node, false) => self.take_away(node, dice),
        }
    }
}

/// How many levels a list has. It is rarely the most that it may, or one more.
fn some_count(dice: &mut Dice) -> usize {
    match dice.one_in(12) {
        true => dice.choose(&[0, 8, 9]),
        false => dice.choose(&[1, 2, 2, 3, 3]),
    }
}

/// Sizes that fall through those which the random views see, and are rarely not valid.
fn with_sizes<T>(contents: impl IntoIterator<Item = T>, dice: &mut Dice) -> Vec<Level<T>> {
    let mut size = dice.choose(&[0.5, 1.0, 2.0]);
    let level = |content| {
        size *= match dice.one_in(40) {
            true => dice.choose(&[-1.0, 3.0, f32::NAN, f32::INFINITY]),
            false => dice.choose(&[0.0, 0.125, 0.25, 0.25, 0.5, 1.0]),
        };
        Level::new(content, size)
    };
    contents.into_iter().map(level).collect()
}
