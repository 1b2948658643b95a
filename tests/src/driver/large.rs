//! The operations and checks of large worlds.
//!
//! Two f64 evaluations may round to different f32s. So the model takes each anchor's world position
//! from the scene, measures it in f64, and holds all later reads and updates to those bits.

use std::array::from_fn;

use pleach::NodeId;

use super::subject::Subject;
use crate::input::{Checks, Seed};
use crate::model::matrix::{EPSILON, HUGE, TINY, length, minus, widen};

impl Subject {
    /// Mostly takes the roots along, so that the scene stays in view.
    pub(super) fn set_origin(&mut self, seed: Seed) {
        let mut dice = self.dice(seed);
        let origin = dice.origin();
        let expected = self.model.set_origin(origin);
        self.expect_same(|scene| scene.set_origin(origin), expected);
        if !dice.one_in(4) {
            for root in self.model.tree.roots.clone() {
                self.place_precisely(root, dice.calm().near(self.model.origin));
            }
        }
    }

    fn place_precisely(&mut self, id: NodeId, position: [f64; 3]) {
        let expected = self
            .model
            .set_local(id, |local| local.with_precise(position));
        self.write(id, expected, |node| _ = node.set_precise_position(position));
    }

    /// Gives some nodes f64 positions, and follows some with a write that may make those give way.
    pub(super) fn set_precise_positions(&mut self, count: u8, seed: Seed) {
        let mut dice = self.dice(seed);
        for id in self.batch(1 + count / 32, seed, |id, _| id) {
            let centre = dice.at_times(8, |dice| dice.origin());
            self.place_precisely(id, dice.calm().near(centre.unwrap_or_default()));
            let Some(old) = self.model.tree.nodes.get(&id).map(|node| node.local) else {
                continue;
            };
            match dice.below(12) {
                0 => self.set_position(id, old.parts.position.into()),
                1 => self.set_transform(id, old.parts),
                2 => self.set_local_matrix(id, old.matrix()),
                3 => self.set_scale(id, dice.seed()),
                // Away and back must not revive it.
                4 => {
                    self.set_transform(id, dice.calm().transform());
                    self.set_transform(id, old.parts);
                }
                5 => self.look_at(id, dice.seed()),
                6 => self.set_world_position(id, dice.seed()),
                7 | 8 => self.set_precise_world_position(id, dice.seed()),
                9 => self.translate(id, dice.position()),
                _ => {}
            }
            let now = self.model.tree[id].local.precise;
            self.reach.render.gave_way += usize::from(old.precise.is_some() && now.is_none());
        }
    }

    /// Gives the model the world position that the scene has for each anchor.
    pub(super) fn adopt_anchors(&mut self) {
        if !self.model.is_large {
            return;
        }
        let order = self.model.tree.order();
        for &id in &order {
            let read = || self.scene.node(id).unwrap().world_position();
            self.model.tree[id].anchored = self.model.is_anchor(id).then(read);
        }
        if self.checks == Checks::All {
            self.measure_anchors(&order);
        }
    }

    /// Each adopted position must be the f64 one less the origin, rounded once.
    fn measure_anchors(&mut self, order: &[NodeId]) {
        let (all, origin) = (self.model.tree.all_wide(order), self.model.origin);
        for &id in order {
            let (Some(position), wide) = (self.model.tree[id].anchored, all[&id]) else {
                continue;
            };
            let distance = length(minus(wide.position, origin));
            let slack = EPSILON * distance + 2.0 * f64::EPSILON * length(origin) + TINY;
            let point = from_fn(|i| origin[i] + widen(position)[i]);
            assert!(
                distance + wide.error() >= HUGE || wide.is_at(point, slack),
                "{id:?} is at {position:?} from {origin:?}, expected {wide:?}"
            );
            self.reach.render.far_anchors += usize::from(length(origin) > 1e6 && distance < 1e2);
        }
    }

    pub(super) fn check_precise_position(&self, id: NodeId) {
        let (node, tree) = (self.scene.node(id).unwrap(), &self.model.tree);
        let bits = |point: [f64; 3]| point.map(|x| (!x.is_nan()).then(|| x.to_bits()));
        assert_eq!(
            bits(node.precise_position()),
            bits(tree[id].local.precise_position()),
            "the f64 position of {id:?}"
        );
        let (actual, wide) = (node.precise_world_position(), tree.wide(id));
        assert!(wide.is_at(actual, 0.0), "{actual:?} is not {wide:?}");
    }
}
