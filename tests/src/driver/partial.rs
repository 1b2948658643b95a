//! Partial updates.

use pleach::{Error, NodeId};

use super::check_frame::check_derived;
use super::check_scope::Scope;
use super::lookout::Lookout;
use super::subject::Subject;
use crate::input::{Checks, Dice, Op, Seed};
use crate::model::Tree;

/// The edits that leave each kind of mark, with a partial update after most.
pub(super) fn flurry(count: u8, mut dice: Dice) -> Vec<Op> {
    let mut ops = Vec::new();
    for _ in 0..2 + count % 6 {
        let ([node, other, root], seed) = (dice.picks(3).try_into().unwrap(), dice.seed());
        ops.push(match dice.below(12) {
            0 => Op::SetGeometry(node, other),
            1 => Op::SetGeometryBounds(other, seed),
            2 => Op::Spawn(node),
            3 => Op::Despawn(node),
            4 => Op::SetParent(node, other),
            5 => Op::EditTransforms(2 + other.0 % 3, seed),
            6 | 7 => Op::SpawnForest(node, other.0, seed),
            _ => Op::SetPosition(node, seed),
        });
        // Into the slot that has just come free.
        if matches!(ops.last(), Some(Op::Despawn(_))) && dice.one_in(2) {
            ops.push(Op::Spawn(other));
        }
        if !dice.one_in(4) {
            ops.push(Op::UpdateSubtree(dice.choose(&[node, root]), seed));
        }
    }
    ops
}

/// Most nodes are leaves, so this goes up from one, or down the heaviest path from the top.
fn some_root(tree: &Tree, picked: NodeId, dice: &mut Dice) -> NodeId {
    let steps = dice.choose(&[1, 1, 2, 2, 3, 8]);
    if !dice.one_in(3) {
        return tree.lineage(picked).take(steps).last().unwrap();
    }
    let heaviest = |nodes: &[NodeId]| nodes.iter().copied().max_by_key(|&id| tree.size(id));
    let path = std::iter::successors(heaviest(&tree.roots), |&id| heaviest(&tree[id].children));
    path.take(steps).last().unwrap_or(picked)
}

impl Subject {
    pub(super) fn update_subtree(&mut self, picked: NodeId, seed: Seed) {
        if let Err(faults) = self.model.alive([picked]) {
            self.expect(|scene| scene.update_subtree(picked).map(drop), Err(faults));
            return;
        }
        let (mut dice, tree) = (self.dice(seed), &mut self.model.tree);
        let root = some_root(tree, picked, &mut dice);
        let (subtree, ancestors) = (
            tree.walk(&[root]),
            Vec::from_iter(tree.lineage(root).skip(1)),
        );
        let has_stale_ancestor = tree.is_any_certain(&ancestors);
        let changed = tree.take_changes(&[&ancestors[..], &subtree].concat());
        let left_work = tree.is_any_certain(&self.order);

        let reads_outside = self.are_slow_checks_due();
        let frame = self.scene.update_subtree(root).unwrap();
        let stats = frame.stats();
        assert!(
            changed.contains(&stats.nodes_changed),
            "{stats:?} under {root:?}, expected {changed:?} changed"
        );
        let tree = &self.model.tree;
        let world = if reads_outside {
            tree.derive()
        } else {
            let from_the_top = ancestors.iter().rev().chain(&subtree);
            tree.derive_nodes(&Vec::from_iter(from_the_top.copied()))
        };
        let mut read = subtree.clone();
        if reads_outside {
            // A read outside the subtree costs the size of the node's own, so only some are made.
            read.extend(ancestors.iter().take(2));
            read.extend(
                self.nodes
                    .issued()
                    .iter()
                    .skip(self.check_count % 4)
                    .step_by(4),
            );
        }
        check_derived(frame, tree, &world, &read, self.checks);

        let scope = Scope::under(frame, root, tree, &world);
        scope.check_bounds(&mut self.reach);
        let lookout = (self.checks == Checks::All).then(|| Lookout::new(&mut dice));
        if let Some(lookout) = &lookout {
            scope.check_queries(lookout, &mut dice, &mut self.reach);
            if dice.one_in(6) || scope.tree.has_levels() {
                scope.check_draws(&mut self.draws, &mut dice, &mut self.reach);
            }
            if dice.one_in(2) {
                self.readers.check(
                    frame,
                    (&self.model, &world),
                    &scope.nodes,
                    &mut dice,
                    &mut self.reach,
                );
            }
        }
        self.reach.render.partial_skins += stats.skins_changed;
        let is_clean = frame.scene().frame().is_some();
        let parent = ancestors.first().copied();
        for other in [dice.choose(&subtree), dice.choose(&self.order)]
            .into_iter()
            .chain(parent)
        {
            let is_inside = subtree.contains(&other);
            if !is_clean && !is_inside {
                assert_eq!(frame.under(other).err(), Some(Error::NotUpdated(other)));
                self.reach.errors.push(Error::NotUpdated(other));
            } else if is_inside || reads_outside {
                let scope = Scope::under(frame.under(other).unwrap(), other, tree, &world);
                scope.check_bounds(&mut self.reach);
                if let Some(lookout) = &lookout {
                    scope.check_queries(lookout, &mut dice, &mut self.reach);
                }
            }
        }

        let (reach, tuning) = (&mut self.reach.partial, self.model.limits);
        if *changed.start() > 0 {
            let is_wide = subtree.len() > tuning.page_rows * tuning.branch_width;
            reach.left_work += usize::from(left_work);
            reach.stale_ancestors += usize::from(has_stale_ancestor);
            reach.resumed += usize::from(self.is_half_updated);
            reach.across_branches += usize::from(left_work && is_wide);
        }
        self.is_half_updated = left_work;
    }
}
