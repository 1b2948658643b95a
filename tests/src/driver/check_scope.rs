//! The checks of what a frame finds: its bounds and each query, against a flat list.

use std::fmt::Debug;

use pleach::{Aabb, Frame, NodeId};

use super::Reach;
use super::lookout::{Lookout, Net};
use crate::input::Dice;
use crate::model::query::{Answer, World, in_sphere, in_view, touches, union};
use crate::model::{Sieve, Tree};

/// A frame, and the nodes that it should answer for, in order.
pub(super) struct Scope<'a> {
    pub(super) frame: Frame<'a>,
    pub(super) nodes: Vec<NodeId>,
    pub(super) boxes: Vec<(NodeId, Aabb)>,
    pub(super) tree: &'a Tree,
    pub(super) world: &'a World,
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        frame: Frame<'a>,
        nodes: Vec<NodeId>,
        tree: &'a Tree,
        world: &'a World,
    ) -> Self {
        let mut boxes = Vec::with_capacity(nodes.len());
        boxes.extend(
            nodes
                .iter()
                .filter_map(|&id| Some((id, world[&id].own_box?))),
        );
        Self {
            frame,
            boxes,
            nodes,
            tree,
            world,
        }
    }

    /// Of a frame that is confined to `root`.
    pub(super) fn under(frame: Frame<'a>, root: NodeId, tree: &'a Tree, world: &'a World) -> Self {
        let roots = tree.is_attached(root).then_some(root);
        Self::new(frame, tree.walk(roots.as_slice()), tree, world)
    }

    /// Checks the frame's bounds, and the nodes that they leave out for not being finite.
    pub(super) fn check_bounds(&self, reach: &mut Reach) {
        let nodes = self.nodes.iter().copied();
        let spoiled: Vec<_> = nodes.filter(|id| self.world[id].spoiled).collect();
        assert_eq!(
            Vec::from_iter(self.frame.non_finite_nodes()),
            spoiled,
            "non-finite nodes"
        );
        reach.spoiled += spoiled.len();
        let boxes = self.boxes.iter().map(|&(_, bounds)| Some(bounds));
        assert_eq!(self.frame.bounds(), union(boxes), "the bounds of a frame");
    }

    /// Checks filtered bounds, a cull and each query, and gives the visible nodes.
    pub(super) fn check_queries(
        &self,
        lookout: &Lookout,
        dice: &mut Dice,
        reach: &mut Reach,
    ) -> Vec<NodeId> {
        let net = Net::new(dice);
        self.check_filtered_bounds(&net);
        self.check_rays(&net, dice, reach);
        // Few rays hit a triangle.
        for _ in 0..if self.tree.surfaces.is_empty() { 0 } else { 3 } {
            self.check_rays(&Net::new(dice), dice, reach);
        }
        match dice.below(3) {
            0 => self.check_box_query(&net, dice),
            1 => reach.render.in_spheres += self.check_sphere_query(&net, dice),
            _ => reach.render.overlaps += self.check_overlaps(&net, dice),
        }
        self.check_derived_queries(&net, dice, reach);
        self.check_cad_queries(&net, dice, reach);
        let visible = self.check_cull(lookout, reach);
        self.check_unordered_cull(&lookout.view, &visible);
        let is_boxless = !self.frame.scene().tracks_bounds();
        reach.render.kept_without_bounds += usize::from(is_boxless && !visible.is_empty());
        visible
    }

    /// The boxes whose nodes a view or a filter takes.
    pub(super) fn sieved(&self, sieve: Sieve) -> impl Iterator<Item = (NodeId, Aabb)> {
        let takes =
            move |(id, _): &(NodeId, Aabb)| sieve.takes(self.tree[*id].state, &self.world[id]);
        self.boxes.iter().copied().filter(takes)
    }

    pub(super) fn some_box(&self, dice: &mut Dice) -> Option<Aabb> {
        (!self.boxes.is_empty()).then(|| dice.choose(&self.boxes).1)
    }

    /// A list that is not empty, to show that a query clears it.
    pub(super) fn stale_list(&self) -> Vec<NodeId> {
        self.frame.scene().roots().take(1).collect()
    }

    fn answers(
        &self,
        net: &Net,
        sieve: Sieve,
        test: impl Fn(Aabb) -> Answer,
    ) -> Vec<(NodeId, Answer)> {
        let answer = |(id, bounds)| (id, test(bounds).min(in_view(&net.sections, bounds)));
        self.sieved(sieve).map(answer).collect()
    }

    /// They lie between the union of the boxes that must count and that of those that may.
    fn check_filtered_bounds(&self, net: &Net) {
        let answers = self.answers(net, net.sieve, |_| Answer::Yes);
        let union_of = |is_counted: fn(Answer) -> bool| {
            let counted = answers.iter().filter(|(_, answer)| is_counted(*answer));
            union(counted.map(|(id, _)| self.world[id].own_box))
        };
        let least = union_of(|answer| answer == Answer::Yes);
        let most = union_of(|answer| answer != Answer::No);
        let actual = self.frame.bounds_of(&net.filter);
        assert!(
            union([least, actual]) == actual && union([actual, most]) == most,
            "the filtered bounds {actual:?} are not between {least:?} and {most:?}"
        );
    }

    fn check_box_query(&self, net: &Net, dice: &mut Dice) {
        let (target, mut found) = (self.some_box(dice), self.stale_list());
        let region = dice.region(target);
        self.frame.query_box(&region, &net.filter, &mut found);
        let answers = self.answers(net, net.sieve, |bounds| touches(region, bounds));
        assert_lists(&found, &answers, &region);
    }

    fn check_sphere_query(&self, net: &Net, dice: &mut Dice) -> usize {
        let (target, mut found) = (self.some_box(dice), self.stale_list());
        let sphere = dice.sphere(target);
        self.frame.query_sphere(&sphere, &net.filter, &mut found);
        let answers = self.answers(net, net.sieve, |bounds| in_sphere(sphere, bounds));
        assert_lists(&found, &answers, &sphere);
        found.len()
    }

    fn check_overlaps(&self, net: &Net, dice: &mut Dice) -> usize {
        // At times of a node that is out of the scope, and perhaps not updated.
        let mut nodes = self.stale_list();
        nodes.extend(self.nodes.iter().chain(self.tree.detached.first()));
        if nodes.is_empty() {
            return 0;
        }
        let (id, mut overlaps) = (dice.choose(&nodes), Vec::new());
        for _ in 0..2 {
            self.frame
                .query_overlaps(id, &net.filter, &mut overlaps)
                .unwrap();
        }
        let own = self.tree[id].state;
        let region = self.world[&id].own_box.filter(|_| own.collidable);
        let sieve = Sieve {
            colliding_with: Some(own.collision),
            ..net.sieve
        };
        let test = |bounds| region.map_or(Answer::No, |region| touches(region, bounds));
        let mut answers = self.answers(net, sieve, test);
        answers.retain(|answer| answer.0 != id);
        let found: Vec<_> = overlaps.iter().map(|overlap| overlap.node).collect();
        assert_lists(&found, &answers, &id);
        for overlap in overlaps {
            assert_eq!(overlap.is_trigger, self.tree[overlap.node].state.trigger);
        }
        found.len()
    }
}

/// `found` has to be those of `answers` that it may be, in their order.
#[track_caller]
pub(crate) fn assert_lists(found: &[NodeId], answers: &[(NodeId, Answer)], region: &dyn Debug) {
    let mut rest = found.iter().peekable();
    for (id, answer) in answers {
        let is_listed = rest.next_if_eq(&id).is_some();
        assert!(
            answer.admits(is_listed),
            "{id:?} in {region:?}: listed is {is_listed}"
        );
    }
    assert_eq!(
        rest.next(),
        None,
        "a node is out of order or has no place in {region:?}"
    );
}
