//! The checks of culls and draw lists, and the views that batches are checked with.

use pleach::{Aabb, Diagnostic, DrawBuffer, DrawList, NodeId};
use rustc_hash::FxHashMap;

use super::Reach;
use super::check_batches::{ExpectedBatches, check_batches};
use super::check_levels::Listed;
use super::check_scope::{Scope, assert_lists};
use super::lookout::Lookout;
use crate::input::Dice;
use crate::model::matrix::widen;
use crate::model::query::{Answer, in_view};
use crate::model::{Lack, Past, Sieve};

impl Lookout {
    fn is_large_enough(&self, bounds: Aabb) -> Answer {
        let (Some(camera), Some(least)) = (self.camera, self.min_size) else {
            return Answer::Yes;
        };
        let sizes = camera.sizes_of(bounds);
        Answer::of(*sizes.start() >= least, *sizes.end() < least)
    }
}

impl Scope<'_> {
    /// Whether a view should have each node that is held back for its occlusion, or each other one.
    pub(super) fn sighted(
        &self,
        lookout: &Lookout,
        sieve: Sieve,
        is_held_back: bool,
    ) -> Vec<(NodeId, Answer)> {
        let answer = |(id, bounds): (NodeId, Aabb)| {
            let state = self.tree[id].state;
            let is_occluded = state.occluded && lookout.heeds_occlusion && !state.never_cull;
            (is_occluded == is_held_back).then(|| match state.never_cull {
                true => (id, Answer::Yes),
                false => {
                    let inside = in_view(lookout.view.planes(), bounds);
                    (id, inside.min(lookout.is_large_enough(bounds)))
                }
            })
        };
        self.sieved(sieve).filter_map(answer).collect()
    }

    /// Gives the visible nodes.
    pub(super) fn check_cull(&self, lookout: &Lookout, reach: &mut Reach) -> Vec<NodeId> {
        let mut visible = self.stale_list();
        let stats = self.frame.cull(&lookout.view, &mut visible);
        let answers = self.sighted(lookout, lookout.sieve, false);
        assert_lists(&visible, &answers, &lookout.view);
        assert_eq!(stats.emitted, visible.len());
        let seen = self.frame.scene().nodes().take(64);
        let seen = Vec::from_iter(seen.filter(|&id| self.frame.sees(&lookout.view, id)));
        let early = |id: &&NodeId| self.frame.scene().nodes().take(64).any(|node| node == **id);
        assert!(visible.iter().take(64).filter(early).eq(&seen));

        let held_back = self.sighted(lookout, lookout.sieve, true);
        let count = |least| held_back.iter().filter(|entry| entry.1 >= least).count();
        let counts = count(Answer::Yes)..=count(Answer::Either);
        assert!(
            counts.contains(&stats.occluded),
            "{stats:?}, not {counts:?}"
        );

        reach.kept += visible.len();
        reach.culled += answers.len() - visible.len();
        reach.sieved += self.boxes.len() - answers.len() - held_back.len();
        for &(id, answer) in &answers {
            let (bounds, reach) = (self.world[&id].own_box.unwrap(), &mut reach.render);
            let is_outside = || in_view(lookout.view.planes(), bounds) == Answer::No;
            reach.never_culled += usize::from(self.tree[id].state.never_cull && is_outside());
            let may_be_small = answer == Answer::No && lookout.min_size.is_some();
            reach.too_small += usize::from(may_be_small && !is_outside());
        }
        visible
    }

    /// `buffer` has served other views before.
    pub(super) fn check_draws(&self, buffer: &mut DrawBuffer, dice: &mut Dice, reach: &mut Reach) {
        let count = dice.choose(&[1, 1, 1, 2, 2, 3, 5, 8, 9, 10]);
        let (mut lookouts, mut aside) = (Vec::new(), dice.aside());
        for _ in 0..count {
            lookouts.push(Lookout::new(dice).with_levels(lookouts.first(), &mut aside));
        }
        if !self.tree.has_levels() {
            return self.check_lists(&mut lookouts, buffer, reach);
        }
        if aside.one_in(4) {
            *buffer = DrawBuffer::new();
            for lookout in &mut lookouts {
                lookout.last_levels.of_others = Past::Nothing;
            }
        }
        self.check_lists(&mut lookouts, buffer, reach);
        // The levels of that call are known, so hysteresis leaves the next no choice. One factor for
        // all keeps the views alike that share what it keeps.
        let factor = aside.choose(&[0.375, 0.75, 1.5, 2.5]);
        lookouts.iter_mut().for_each(|lookout| lookout.zoom(factor));
        self.check_lists(&mut lookouts, buffer, reach);
    }

    /// Checks the draw lists and the batches of some views, and notes the levels that each has chosen.
    fn check_lists(&self, lookouts: &mut [Lookout], buffer: &mut DrawBuffer, reach: &mut Reach) {
        let count = lookouts.len();
        let views: Vec<_> = lookouts.iter().map(|each| each.view.clone()).collect();
        let lists = self.frame.draw_lists(&views, buffer);
        assert_eq!(lists.len(), count, "the number of lists");
        let mut expected = Vec::new();
        for (list, lookout) in lists.zip(lookouts) {
            // Even a verdict that is too close to call must not depend on the other views.
            let visible = self.check_cull(lookout, reach);
            let Listed { drawn, levels } = self.check_levels(list, lookout, &visible, reach);
            self.check_order(list, lookout, &drawn, reach);
            self.check_stencil(list, lookout, &drawn, reach);
            let counts = (list.stats().emitted, list.stats().occluded);
            assert_eq!(counts, (drawn.len(), list.occluded().len()));
            reach.render.occluded += list.occluded().len();
            reach.render.many_views += usize::from(count > 8 && !drawn.is_empty());
            expected.push(ExpectedBatches::of(list, lookout, self.tree));
            lookout.last_levels = levels;
        }
        // With the same buffer, hysteresis keeps the levels that it has just chosen.
        check_batches(self.frame.batches(&views, buffer), &expected, reach);
    }

    fn check_order(&self, list: DrawList, lookout: &Lookout, drawn: &[NodeId], reach: &mut Reach) {
        let mut expected = drawn.to_vec();
        if lookout.is_sorted {
            let distances = list.iter().map(|draw| (draw.id(), draw.distance()));
            let distances: FxHashMap<_, _> = distances.collect();
            let distance = |id| *distances.get(&id).expect("a draw of each visible node");
            self.tree.sort_draws(&mut expected, distance);
        }
        assert_eq!(list.nodes(), expected, "the order of draws");
        assert!(list.iter().map(|draw| draw.id()).eq(expected));
        reach.render.reordered += usize::from(list.nodes() != drawn);

        for draw in list.iter() {
            let derived = &self.world[&draw.id()];
            let is_mirrored = self.tree.is_mirrored(draw.id(), |id| self.world[&id].world);
            assert_eq!(draw.is_mirrored(), is_mirrored, "the winding of {draw:?}");
            let Some(camera) = lookout.camera else {
                continue;
            };
            let (size, sizes) = (
                draw.projected_size(),
                camera.sizes_of(derived.own_box.unwrap()),
            );
            assert!(sizes.contains(&size.into()), "{size} is not in {sizes:?}");
            let point = match lookout.sorts_by_bounds || self.tree[draw.id()].skin.is_some() {
                true => derived.own_box.unwrap().center(),
                false => derived.world.translation(),
            };
            let distance = draw.distance();
            let is_right = camera.admits_distance(widen(point), distance.into());
            assert!(is_right, "{point:?} is not {distance} from {camera:?}");
        }
    }

    fn check_stencil(
        &self,
        list: DrawList,
        lookout: &Lookout,
        drawn: &[NodeId],
        reach: &mut Reach,
    ) {
        let stencil = self.tree.stencil(drawn, lookout.has_stencil);
        let masks = list.masks().iter().map(|mask| (mask.node, mask.bit));
        assert_eq!(Vec::from_iter(masks), stencil.masks, "the masks of clips");
        let refused = list.diagnostics().iter().map(|report| match *report {
            Diagnostic::ClipWithoutGeometry { node, .. } => (node, Lack::Geometry),
            Diagnostic::ClipWithoutStencil { node, .. } => (node, Lack::Stencil),
            Diagnostic::ClipWithoutBit { node, .. } => (node, Lack::Bit),
            ref other => panic!("{other}"),
        });
        assert_eq!(Vec::from_iter(refused), stencil.refused, "idle clips");
        for draw in list.iter() {
            let expected = stencil.test(self.tree, draw.id());
            assert_eq!(draw.stencil_test(), expected, "{draw:?}");
            reach.render.clipped += usize::from(expected != 0);
        }
        reach.render.out_of_bits += stencil.refused.iter().filter(|r| r.1 == Lack::Bit).count();
    }
}
