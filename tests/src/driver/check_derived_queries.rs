//! The checks of the queries whose answers follow from those of simpler ones, which the other checks hold to
//! brute force.

use std::slice;

use pleach::{Filter, Neighbor, NodeId, Ray, View};

use super::Reach;
use super::check_scope::Scope;
use super::lookout::Net;
use crate::brute_force::taken;
use crate::input::Dice;
use crate::model::matrix::{Bits, length, widen};

impl Scope<'_> {
    pub(super) fn check_derived_queries(&self, net: &Net, dice: &mut Dice, reach: &mut Reach) {
        let rays = [(); 3].map(|()| {
            let target = self.some_box(dice);
            dice.ray(target).0
        });
        match dice.below(3) {
            0 => reach.index.neighbors += self.check_nearest(net, dice),
            1 => reach.index.excluded += self.check_exclusion(&rays[0], &net.filter, dice),
            _ => self.check_batches(&rays, &net.filter),
        }
    }

    pub(super) fn check_unordered_cull(&self, view: &View, visible: &[NodeId]) {
        let mut lists = vec![self.stale_list(); 2];
        self.frame.cull_unordered(slice::from_ref(view), &mut lists);
        let mut expected = visible.to_vec();
        expected.sort();
        lists[0].sort();
        assert_eq!(lists, [expected], "the unordered cull of {view:?}");
    }

    fn check_nearest(&self, net: &Net, dice: &mut Dice) -> usize {
        let target = self.some_box(dice);
        let (mut sphere, count) = (
            dice.sphere(target),
            dice.choose(&[0, 1, 1, 2, 5, 13, usize::MAX]),
        );
        if dice.one_in(2) {
            sphere.radius = f32::INFINITY;
        }
        let with_distance = |node: NodeId| {
            let bounds = self.world[&node].own_box.unwrap();
            let [min, max, center] = [bounds.min, bounds.max, sphere.center].map(widen);
            let gaps = [0, 1, 2].map(|i| (min[i] - center[i]).max(center[i] - max[i]).max(0.0));
            (length(gaps) as f32, node)
        };
        let mut expected = Vec::from_iter(
            taken(self.frame, &net.filter)
                .into_iter()
                .map(with_distance),
        );
        expected.retain(|&(distance, _)| distance <= sphere.radius && sphere.center.all_finite());
        expected.sort_by(|a, b| a.partial_cmp(b).unwrap());
        expected.truncate(count);

        let mut found = Vec::new();
        for _ in 0..2 {
            self.frame
                .query_nearest(&sphere, count, &net.filter, &mut found);
        }
        let found = Vec::from_iter(
            found
                .iter()
                .map(|&Neighbor { node, distance, .. }| (distance, node)),
        );
        assert_eq!(found, expected, "the {count} nearest in {sphere:?}");
        found.len()
    }

    /// Returns how many nodes the exclusion has left out.
    fn check_exclusion(&self, ray: &Ray, filter: &Filter, dice: &mut Dice) -> usize {
        let everyone = self.tree.order();
        if everyone.is_empty() {
            return 0;
        }
        let root = dice.choose(&everyone);
        let (subtree, without) = (
            self.tree.walk(&[root]),
            filter.clone().with_excluded_subtree(root),
        );
        let mut expected = taken(self.frame, filter);
        let before = expected.len();
        expected.retain(|node| !subtree.contains(node));
        assert_eq!(taken(self.frame, &without), expected, "without {root:?}");

        let [mut all, rest] = [filter, &without].map(|filter| {
            let mut hits = Vec::new();
            self.frame.query_ray(ray, filter, &mut hits);
            hits
        });
        all.retain(|hit| !subtree.contains(&hit.node));
        assert_eq!(rest, all, "{ray:?} without {root:?}");
        before - expected.len()
    }

    fn check_batches(&self, rays: &[Ray], filter: &Filter) {
        let frame = self.frame;
        let mut picks = vec![None];
        let outcome = frame.pick_batch(rays, |_| filter, &mut picks);
        assert!(outcome.is_ok() || picks.is_empty());
        let singly = rays.iter().map(|ray| frame.pick(ray, filter));
        assert_eq!(
            outcome.map(|()| picks),
            singly.collect(),
            "a batch of {rays:?}"
        );

        let hits_any = |ray: &Ray| {
            let mut picks = Vec::new();
            let lenient = frame.pick_all_with(
                ray,
                filter,
                |probe| Ok(probe.test().unwrap_or(None)),
                &mut picks,
            );
            lenient.unwrap();
            match picks.is_empty() {
                true => frame.pick(ray, filter).map(|_| false),
                false => Ok(true),
            }
        };
        let mut hits = vec![true];
        let outcome = frame.hits_any_batch(rays, |_| filter, &mut hits);
        assert_eq!(
            outcome.map(|()| hits),
            rays.iter().map(hits_any).collect(),
            "any hit of {rays:?}"
        );
    }
}
