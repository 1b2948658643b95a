//! Operations on what the side tables hold, and searches by it.

use pleach::{Match, NodeId, StableId};

use super::components::{Inert, Ticking};
use super::subject::Subject;
use crate::input::{Dice, Seed};
use crate::model::{Kind, Node};

const NAMES: [&str; 4] = ["", "hand", "é", "hands"];
pub(super) const TAGS: [&str; 3] = ["enemy", "", "hand"];

/// A [`Match`] that the model can read.
#[derive(Clone, Copy, Debug)]
struct Wanted {
    name: Option<&'static str>,
    tags: [Option<&'static str>; 2],
    kinds: [Option<Kind>; 2],
    geometry: bool,
}

impl Wanted {
    fn new(dice: &mut Dice) -> Self {
        Self {
            name: dice.at_times(2, |dice| dice.choose(&NAMES)),
            tags: [3, 6].map(|n| dice.at_times(n, |dice| dice.choose(&TAGS))),
            kinds: [3, 6]
                .map(|n| dice.at_times(n, |dice| dice.choose(&[Kind::Inert, Kind::Ticking]))),
            geometry: dice.one_in(4),
        }
    }

    fn takes(self, node: &Node) -> bool {
        self.name.is_none_or(|name| name == node.name)
            && self
                .tags
                .iter()
                .flatten()
                .all(|tag| node.tags.contains(tag))
            && self
                .kinds
                .iter()
                .flatten()
                .all(|&kind| node.part(kind).is_some())
            && (node.geometry.is_some() || !self.geometry)
    }

    fn to_match(self) -> Match<'static> {
        let mut wanted = self.name.map_or(Match::new(), Match::from);
        for tag in self.tags.into_iter().flatten() {
            wanted = wanted.with_tag(tag);
        }
        if self.geometry {
            wanted = wanted.with_geometry();
        }
        self.kinds.iter().fold(wanted, |wanted, kind| match kind {
            Some(Kind::Inert) => wanted.with_component::<Inert>(),
            Some(Kind::Ticking) => wanted.with_component::<Ticking>(),
            None => wanted,
        })
    }
}

impl Subject {
    fn set_datum(&mut self, id: NodeId, dice: &mut Dice) {
        let (name, tag, owner) = (dice.choose(&NAMES), dice.choose(&TAGS), dice.authority());
        match dice.below(12) {
            0 | 1 => {
                let expected = self.model.edit(id, |node| node.name = name);
                self.write(id, expected, |node| _ = node.set_name(name));
            }
            2 | 3 => {
                let expected = self.model.edit(id, |node| _ = node.tags.insert(tag));
                self.write(id, expected, |node| _ = node.add_tag(tag));
            }
            4 => {
                let expected = self.model.edit(id, |node| _ = node.tags.remove(tag));
                self.write(id, expected, |node| _ = node.remove_tag(tag));
            }
            5 | 6 => {
                let expected = self.model.edit(id, |node| node.owner = owner);
                self.write(id, expected, |node| _ = node.set_authority(owner));
            }
            7 | 8 => self.edit_component::<false>(id, dice),
            _ => self.edit_component::<true>(id, dice),
        }
    }

    /// Writes names, tags, owners and components of many nodes.
    pub(super) fn set_data(&mut self, count: u8, seed: Seed) {
        let mut dice = self.dice(seed);
        for id in self.batch(count / 8, seed, |id, _| id) {
            for _ in 0..=dice.below(6) {
                self.set_datum(id, &mut dice);
            }
        }
    }

    /// An id that is, was or will soon be in use.
    fn some_id(&self, dice: &mut Dice) -> StableId {
        let next = self.model.next_id;
        StableId(match dice.below(16) {
            0 => u64::MAX - dice.choose(&[0, 0, 1, 20]),
            1..5 => next.saturating_add(dice.below(4) as u64),
            _ => dice.below(next.min(1 << 10) as usize) as u64,
        })
    }

    pub(super) fn spawn_with_stable_id(&mut self, parent: Option<NodeId>, seed: Seed) {
        let stable = self.some_id(&mut self.dice(seed));
        let expected = self.model.may_spawn_with_id(parent, stable);
        if let Some(id) = self.expect(|scene| scene.spawn_with_stable_id(parent, stable), expected)
        {
            self.nodes.record([id]);
            self.model.spawn_with_stable_id(parent, id, stable);
        }
    }

    /// Searches build indexes, so they are an operation and not part of every check.
    pub(super) fn find(&mut self, under: NodeId, seed: Seed) {
        let (scene, tree, mut dice) = (&self.scene, &self.model.tree, self.dice(seed));
        let mut found = vec![under];
        for _ in 0..=dice.below(6) {
            let stable = self.some_id(&mut dice);
            assert_eq!(
                scene.find_by_stable_id(stable),
                tree.find_by_stable_id(stable),
                "{stable}"
            );

            let wanted = Wanted::new(&mut dice);
            let among = |tops: &[NodeId]| {
                let mut nodes = tree.walk(tops);
                nodes.retain(|&id| wanted.takes(&tree[id]));
                (nodes.first().copied(), nodes)
            };
            scene.find_all(wanted.to_match(), &mut found);
            let first = scene.find(wanted.to_match());
            assert_eq!((first, found.clone()), among(&tree.roots), "{wanted:?}");
            if wanted.tags != [None; 2] || wanted.kinds != [None; 2] {
                self.reach.found += found.len();
            }

            if let Ok(node) = scene.node(under) {
                node.find_all(wanted.to_match(), &mut found);
                let actual = (node.find(wanted.to_match()), found.clone());
                assert_eq!(
                    actual,
                    among(&tree[under].children),
                    "{wanted:?} under {under:?}"
                );
            }
        }
    }
}
