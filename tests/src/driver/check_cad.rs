//! The checks of pairs, clashes and selections.

use pleach::{Error, NodeId, PairQuery, Pairs};

use super::Reach;
use super::check_scope::Scope;
use super::lookout::Net;
use crate::brute_force::{Selection, check_clashes, pairs_of, taken};
use crate::input::Dice;

impl Scope<'_> {
    pub(super) fn check_cad_queries(&self, net: &Net, dice: &mut Dice, reach: &mut Reach) {
        match dice.below(4) {
            0 => self.check_pairs(net, dice, reach),
            1 => self.check_selection(net, dice, reach),
            _ => {}
        }
    }

    fn some_node(&self, dice: &mut Dice, odds: usize) -> Option<NodeId> {
        (!self.nodes.is_empty() && dice.one_in(odds)).then(|| dice.choose(&self.nodes))
    }

    fn check_pairs(&self, net: &Net, dice: &mut Dice, reach: &mut Reach) {
        let frame = self.frame;
        let mut filters = [net.filter.clone(), net.filter.clone()];
        if dice.one_in(2) {
            filters[dice.below(2)] = Net::new(dice).filter;
        }
        if let Some(root) = self.some_node(dice, 4) {
            let filter = &mut filters[dice.below(2)];
            *filter = filter.clone().with_excluded_subtree(root);
        }
        let roots = [(); 2].map(|()| self.some_node(dice, 5));
        let [first, second] = [0, 1].map(|set| {
            let frame = roots[set].map_or(frame, |root| frame.under(root).unwrap());
            taken(frame, &filters[set])
        });
        let clearance = if dice.one_in(2) {
            0.0
        } else {
            dice.distance() / 4.0
        };
        let [first_filter, second_filter] = filters;
        let mut query = PairQuery::between(first_filter, second_filter).with_clearance(clearance);
        query = roots[0].into_iter().fold(query, PairQuery::first_under);
        query = roots[1].into_iter().fold(query, PairQuery::second_under);

        let mut pairs = Pairs::new();
        let outcome = frame.query_pairs(&query, &mut pairs);
        if clearance.is_nan() || clearance < 0.0 {
            return assert_eq!(outcome, Err(Error::InvalidClearance));
        }
        let expected = pairs_of(frame, [&first, &second], clearance);
        assert_eq!(
            (outcome, pairs.len()),
            (Ok(()), expected.len()),
            "{query:?}"
        );
        assert_eq!(Vec::from_iter(pairs.iter()), expected, "{query:?}");
        reach.cad.pairs += expected.len();

        // Brute force is slow on triangles, so it takes one pair of these and one of any nodes.
        let near = (!expected.is_empty()).then(|| dice.choose(&expected));
        let any = self.some_node(dice, 2).zip(self.some_node(dice, 1));
        for distance in check_clashes(frame, near.as_slice(), clearance) {
            reach.cad.crossings += usize::from(distance == 0.0);
        }
        for distance in check_clashes(frame, any.map(<[_; 2]>::from).as_slice(), f32::INFINITY) {
            reach.cad.gaps += usize::from(distance > 0.0);
        }
    }

    fn check_selection(&self, net: &Net, dice: &mut Dice, reach: &mut Reach) {
        let camera = dice.camera();
        let matrix = camera.view_projection();
        if !matrix.iter().all(|n| n.is_finite()) {
            return;
        }
        let mut edge = |start: f32| start * (dice.below(17) as f32 / 8.0 - 0.5);
        let selection = Selection {
            matrix,
            depth: camera.depth,
            corners: [[edge(-1.0), edge(1.0)], [edge(1.0), edge(-1.0)]],
            filter: &net.filter,
            sections: &net.sections,
        };
        let selected = selection.check(self.frame, dice.one_in(2));
        reach.cad.enclosed += selected.enclosed;
        reach.cad.only_touched += selected.touching - selected.enclosed;
    }
}
