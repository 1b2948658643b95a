//! The checks of which levels of detail a draw list has.

use std::ops::RangeInclusive;

use pleach::{DrawList, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Reach;
use super::check_scope::{Scope, assert_lists};
use super::lookout::{LastLevels, Lookout};
use crate::model::query::Answer;
use crate::model::{Membership, Past, Sieve, possible_levels};

/// What a draw list has been found to hold.
pub(super) struct Listed {
    /// In depth-first order.
    pub(super) drawn: Vec<NodeId>,
    pub(super) levels: LastLevels,
}

impl Scope<'_> {
    /// `visible` is the cull of the same view.
    pub(super) fn check_levels(
        &self,
        list: DrawList,
        lookout: &Lookout,
        visible: &[NodeId],
        reach: &mut Reach,
    ) -> Listed {
        let members = self.tree.memberships();
        let memberships = |id| self.tree.lineage(id).filter_map(|id| members.get(&id));
        let with_levels = |(id, answer): (NodeId, Answer)| {
            let of_groups = memberships(id).map(|&member| self.is_chosen(member, lookout));
            let answer = answer.min(self.has_level_to_draw(id, lookout));
            (id, of_groups.fold(answer, Answer::min))
        };
        let sieve = Sieve {
            include_coarse: true,
            ..lookout.sieve
        };
        let held_back = self.sighted(lookout, sieve, true).into_iter();
        let held_back = Vec::from_iter(held_back.map(with_levels));
        assert_lists(list.occluded(), &held_back, &lookout.view);

        // Even a verdict that is too close to call must be that of the cull, if the cull has one.
        let as_culled = |(id, answer): (NodeId, Answer)| match self.world[&id].is_coarse {
            true => (id, answer),
            false => (id, Answer::of(visible.contains(&id), true)),
        };
        let answers = self.sighted(lookout, sieve, false).into_iter();
        let answers = Vec::from_iter(answers.map(as_culled).map(with_levels));
        let listed = FxHashSet::from_iter(list.nodes());
        let drawn = Vec::from_iter(self.nodes.iter().copied().filter(|id| listed.contains(id)));
        assert_lists(&drawn, &answers, &lookout.view);

        let mut chosen = FxHashMap::default();
        let nodes = drawn.iter().chain(list.occluded());
        for &Membership { group, level } in nodes.flat_map(|&id| memberships(id)) {
            let other = chosen.insert(group, level).unwrap_or(level);
            assert_eq!(level, other, "two levels of {group:?}");
        }
        self.check_geometry_levels(list, lookout, reach);
        reach.levels.coarse_subtrees += chosen.values().filter(|&&level| level > 0).count();
        reach.levels.left_out += visible.iter().filter(|id| !listed.contains(id)).count();
        let of_geometries = list
            .iter()
            .map(|draw| (draw.id(), Past::Level(draw.level().into())));
        let of_groups = chosen
            .into_iter()
            .map(|(group, level)| (group, Past::Level(level)));
        let levels = LastLevels {
            of_geometries: of_geometries.collect(),
            of_groups: of_groups.collect(),
            of_others: Past::Unknown,
        };
        Listed { drawn, levels }
    }

    fn check_geometry_levels(&self, list: DrawList, lookout: &Lookout, reach: &mut Reach) {
        for draw in list {
            let (own, level) = (self.tree[draw.id()].geometry, usize::from(draw.level()));
            let possible = self.geometry_levels(draw.id(), lookout);
            assert!(
                possible.contains(&level),
                "{draw:?} has level {level}, not {possible:?}"
            );
            let expected = match self.tree.levels_of(own.unwrap()) {
                [] => own.unwrap(),
                levels => levels[level].content,
            };
            assert_eq!(draw.geometry(), expected, "the geometry of {draw:?}");
            reach.levels.coarse_geometries += usize::from(level > 0);
            let afresh = self.geometry_levels_after(Past::Nothing, draw.id(), lookout);
            reach.levels.held +=
                usize::from(possible == (level..=level) && !afresh.contains(&level));
        }
    }

    fn geometry_levels(&self, id: NodeId, lookout: &Lookout) -> RangeInclusive<usize> {
        let last = &lookout.last_levels;
        let past = last.of_geometries.get(&id).unwrap_or(&last.of_others);
        self.geometry_levels_after(*past, id, lookout)
    }

    fn geometry_levels_after(
        &self,
        past: Past,
        id: NodeId,
        lookout: &Lookout,
    ) -> RangeInclusive<usize> {
        let geometry = self.tree[id].geometry.unwrap();
        let matrix = self.tree.leading_matrix(id, |id| self.world[&id].world);
        let sphere = self.tree.geometries[&geometry].enclosing_sphere();
        let size = lookout.view.level_size(matrix, sphere);
        possible_levels(
            self.tree.levels_of(geometry),
            size,
            lookout.hysteresis,
            past,
        )
    }

    fn has_level_to_draw(&self, id: NodeId, lookout: &Lookout) -> Answer {
        let count = self.tree.levels_of(self.tree[id].geometry.unwrap()).len();
        if count == 0 {
            return Answer::Yes;
        }
        let possible = self.geometry_levels(id, lookout);
        Answer::of(*possible.end() < count, *possible.start() == count)
    }

    fn is_chosen(&self, Membership { group, level }: Membership, lookout: &Lookout) -> Answer {
        let last = &lookout.last_levels;
        let past = last.of_groups.get(&group).unwrap_or(&last.of_others);
        let (matrix, group) = (
            self.world[&group].world,
            self.tree[group].group.as_ref().unwrap(),
        );
        let size = lookout.view.level_size(matrix, group.sphere);
        let possible = possible_levels(&group.levels, size, lookout.hysteresis, *past);
        Answer::of(possible == (level..=level), !possible.contains(&level))
    }
}
