//! A full update, and the checks of what any update derives.

use pleach::{Aabb, Affine, Error, Frame, NodeId};

use super::check_scope::Scope;
use super::lookout::Lookout;
use super::subject::Subject;
use crate::input::{Checks, Seed};
use crate::model::Tree;
use crate::model::matrix::{Bits, Matrix};
use crate::model::query::World;

impl Subject {
    pub(super) fn update(&mut self, under: NodeId, seed: Seed) {
        let world = self.model.tree.derive();
        if self.are_slow_checks_due() {
            self.check_reads_before_update(&world);
        }

        let was_indexed = self.scene.is_indexed();
        let stats = self.scene.update().stats();
        self.check_indexing(was_indexed);
        let changed = self.model.tree.take_changes(&self.order);
        self.is_half_updated = false;
        assert!(
            changed.contains(&stats.nodes_changed),
            "{stats:?}, expected {changed:?} changed"
        );
        let frame = self.scene.frame().expect("a frame after an update");
        check_derived(
            frame,
            &self.model.tree,
            &world,
            self.nodes.issued(),
            self.checks,
        );

        let tree = &self.model.tree;
        self.reach.tasks = self.reach.tasks.max(stats.tasks);
        for node in tree.nodes.values().filter(|node| node.local.has_pivot()) {
            self.reach.pivots += 1;
            self.reach.pivoted_matrices += usize::from(node.local.explicit.is_some());
        }

        for node in tree.nodes.values().filter(|node| node.geometry.is_some()) {
            for bone in node.skin.iter().flatten() {
                match tree.living_joint(bone) {
                    Some(joint) => {
                        self.reach.render.detached_joints += usize::from(!tree.is_attached(joint))
                    }
                    None => self.reach.render.dead_joints += 1,
                }
            }
        }

        let whole = Scope::new(frame, tree.walk(&tree.roots), tree, &world);
        whole.check_bounds(&mut self.reach);
        let part = if tree.contains(under) {
            self.check_relatives(under);
            if self.are_slow_checks_due() {
                self.check_bounds(under);
            }
            let part = Scope::under(frame.under(under).unwrap(), under, tree, &world);
            part.check_bounds(&mut self.reach);
            Some(part)
        } else {
            assert_eq!(frame.under(under).err(), Some(Error::DeadNode(under)));
            None
        };
        if self.checks == Checks::Hierarchy {
            return;
        }

        let mut dice = self.dice(seed);
        self.readers.check(
            frame,
            (&self.model, &world),
            &whole.nodes,
            &mut dice,
            &mut self.reach,
        );
        if dice.one_in(2) || whole.tree.has_levels() {
            whole.check_draws(&mut self.draws, &mut dice, &mut self.reach);
        }
        let lookout = Lookout::new(&mut dice);
        let mut visible = whole.check_queries(&lookout, &mut dice, &mut self.reach);
        if let Some(part) = part {
            // Even a verdict that is too close to call must not depend on the scope.
            visible.retain(|id| part.nodes.contains(id));
            assert_eq!(
                part.check_queries(&lookout, &mut dice, &mut self.reach),
                visible,
                "a cull under {under:?}"
            );
        }
        // A renderer ends its frame straight after its reads, which keeps its cursor in step.
        if dice.one_in(2) {
            self.end_frame();
            if self.model.past.is_some() && !self.order.is_empty() && dice.one_in(2) {
                self.teleport(dice.choose(&self.order));
            }
        }
    }

    fn check_reads_before_update(&self, world: &World) {
        // A read from a dirty scene costs its depth, so only some are made.
        for id in self.order.iter().skip(self.check_count % 4).step_by(4) {
            let read = self.scene.node(*id).unwrap().world_matrix();
            assert_eq!(
                read.bits(),
                world[id].world.bits(),
                "{id:?} before the update"
            );
        }
        for id in self
            .order
            .iter()
            .filter(|&&id| self.model.tree[id].skin.is_some())
        {
            let read = self.scene.node(*id).unwrap().own_world_bounds();
            assert_eq!(
                read, world[id].own_box,
                "the skin of {id:?} before the update"
            );
        }
        // A scene that claims to be clean must be right as it stands.
        if let Some(frame) = self.scene.frame() {
            check_derived(
                frame,
                &self.model.tree,
                world,
                self.nodes.issued(),
                self.checks,
            );
        }
    }
}

/// Checks what a frame says of some nodes, dead or alive.
pub(super) fn check_derived(
    frame: Frame,
    tree: &Tree,
    world: &World,
    nodes: &[NodeId],
    checks: Checks,
) {
    let references = (checks == Checks::All).then(|| tree.reference_matrices());
    for &id in nodes {
        assert_eq!(
            frame.scene().contains(id),
            tree.contains(id),
            "whether {id:?} is alive"
        );
        let Some(expected) = world.get(&id) else {
            let errors = [
                frame.node(id).err(),
                frame.world_bounds(id).err(),
                frame.own_world_bounds(id).err(),
            ];
            assert!(
                errors
                    .iter()
                    .all(|error| *error == Some(Error::DeadNode(id)))
            );
            continue;
        };
        let matrix = frame.node(id).unwrap().world_matrix();
        assert_eq!(
            matrix.bits(),
            expected.world.bits(),
            "the world matrix of {id:?}"
        );

        let own = frame.own_world_bounds(id).unwrap();
        assert_eq!(
            own.map(|b| b.bits()),
            expected.own_box.map(|b| b.bits()),
            "the box of {id:?}"
        );
        assert_eq!(
            frame.world_bounds(id),
            Ok(expected.subtree_box),
            "the bounds of {id:?}"
        );
        if let Some(references) = &references {
            check_rounding(tree, id, &references[&id], matrix, own);
            check_palette(frame, tree, world, id);
        }
    }
}

/// A node's world matrix and own box must lie within the error bounds of their values in f64.
fn check_rounding(tree: &Tree, id: NodeId, reference: &Matrix, matrix: Affine, own: Option<Aabb>) {
    assert!(reference.admits(matrix), "{matrix:?} is not {reference:?}");
    if let Some(local) = tree.local_box(id).filter(|_| tree[id].skin.is_none()) {
        let right = Matrix::exact(matrix).admits_box(local, own);
        assert!(right, "{local:?} under {matrix:?} is not {own:?}");
    }
}

fn check_palette(frame: Frame, tree: &Tree, world: &World, id: NodeId) {
    if frame.under(id).is_ok() {
        let (palette, expected) = (
            frame.palette(id).unwrap(),
            tree.palette(id, |id| world[&id].world),
        );
        let is_same = palette
            .iter()
            .map(Bits::bits)
            .eq(expected.iter().map(Bits::bits));
        assert!(
            is_same,
            "the palette of {id:?} is {palette:?}, not {expected:?}"
        );
    } else {
        assert_eq!(frame.palette(id), Err(Error::NotUpdated(id)));
    }
}
