//! Operations that write to nodes.

use std::sync::atomic::{AtomicUsize, Ordering};

use pleach::{Affine, Error, GeometryId, NodeId, NodeMut, Transform, Vec3};
use rustc_hash::FxHashMap;

use super::subject::Subject;
use crate::input::Seed;
use crate::model::matrix::{Conditioning, is_moderate};
use crate::model::{Local, Verdict};

impl Subject {
    fn write(&mut self, id: NodeId, expected: Verdict, write: impl FnOnce(&mut NodeMut)) {
        self.expect(
            |scene| scene.node_mut(id).map(|mut node| write(&mut node)),
            expected,
        );
    }

    pub(super) fn set_position(&mut self, id: NodeId, seed: Seed) {
        let position = self.dice(seed).position();
        let expected = self.model.write(id, |t| t.position = position.into());
        self.write(id, expected, |node| _ = node.set_position(position));
    }

    pub(super) fn set_rotation(&mut self, id: NodeId, seed: Seed) {
        let rotation = self.dice(seed).rotation();
        let expected = self.model.write(id, |t| t.rotation = rotation.into());
        self.write(id, expected, |node| _ = node.set_rotation(rotation));
    }

    pub(super) fn set_scale(&mut self, id: NodeId, seed: Seed) {
        let scale = self.dice(seed).scale();
        let expected = self.model.write(id, |t| t.scale = scale.into());
        self.write(id, expected, |node| _ = node.set_scale(scale));
    }

    pub(super) fn set_transform(&mut self, id: NodeId, transform: Transform) {
        let expected = self.model.set_local(id, Local::Parts(transform));
        self.write(id, expected, |node| _ = node.set_transform(transform));
    }

    pub(super) fn set_local_matrix(&mut self, id: NodeId, seed: Seed) {
        let matrix = self.dice(seed).matrix();
        let expected = self.model.set_local(id, Local::Explicit(matrix));
        self.write(id, expected, |node| _ = node.set_local_matrix(matrix));
    }

    pub(super) fn set_name(&mut self, id: NodeId, name: &str) {
        let expected = self.model.set_name(id, name);
        self.write(id, expected, |node| _ = node.set_name(name));
    }

    pub(super) fn set_geometry(&mut self, id: NodeId, geometry: Option<GeometryId>) {
        let expected = self.model.set_geometry(id, geometry);
        self.expect(
            |scene| scene.node_mut(id)?.set_geometry(geometry).map(drop),
            expected,
        );
    }

    pub(super) fn set_position_batch(&mut self, count: u8, seed: Seed) {
        let items = self.batch(count / 4, seed, |id, dice| {
            (id, Vec3::from(dice.position()))
        });
        let expected = self
            .model
            .batch(&items, |model, (id, p)| model.write(id, |t| t.position = p));
        self.expect(|scene| scene.set_position_batch(&items), expected);
    }

    pub(super) fn set_transform_batch(&mut self, count: u8, seed: Seed) {
        let items = self.batch(count / 4, seed, |id, dice| (id, dice.transform()));
        let expected = self.model.batch(&items, |model, (id, t)| {
            model.set_local(id, Local::Parts(t))
        });
        self.expect(|scene| scene.set_transform_batch(&items), expected);
    }

    pub(super) fn set_parent_batch(&mut self, count: u8, seed: Seed) {
        let picks = self.dice(seed).picks(2 * usize::from(count % 12));
        let pairs = picks.as_chunks().0.iter();
        let moves: Vec<_> = pairs
            .map(|&[node, to]| (self.node(node), self.parent(to)))
            .collect();
        let expected = self
            .model
            .batch(&moves, |model, (node, to)| model.set_place(node, to.into()));
        self.expect(|scene| scene.set_parent_batch(&moves), expected);
    }

    /// Edits all nodes, half, a quarter and so on, so that both update paths follow.
    pub(super) fn edit_transforms(&mut self, rarity: u8, seed: Seed) {
        let mut dice = self.dice(seed);
        let mut positions = FxHashMap::default();
        for &id in &self.order {
            if dice.one_in(1 << (rarity % 6)) {
                positions.insert(id, Vec3::from(dice.calm().position()));
            }
        }
        let edit = |id: NodeId, t: &mut Transform| {
            t.position = positions.get(&id).copied().unwrap_or(t.position);
        };
        let calls = AtomicUsize::new(0);
        self.scene.edit_transforms(|id, t| {
            calls.fetch_add(1, Ordering::Relaxed);
            edit(id, t);
        });
        self.model.edit_transforms(edit);
        assert_eq!(calls.into_inner(), self.order.len(), "calls of the closure");
    }

    /// Many locals keep the pose, so the model takes the scene's once it is seen to do so.
    pub(super) fn keep_world(&mut self, id: NodeId, parent: Option<NodeId>) {
        let tree = &self.model.tree;
        let call = |scene: &mut pleach::Scene| scene.set_parent_keep_world(id, parent);
        if self.model.alive(parent.into_iter().chain([id])).is_err()
            || tree[id].place == parent.into()
        {
            let expected = self.model.set_place(id, parent.into());
            return self.expect_same(call, expected);
        }
        let before = tree.world(id);
        let parent_world = parent.map_or(Affine::IDENTITY, |parent| tree.world(parent));
        let conditioning = match Conditioning::of(parent_world) {
            // The local that keeps such a pose may overflow.
            Conditioning::Sound(_) if !is_moderate(before) => Conditioning::Doubtful,
            conditioning => conditioning,
        };

        let outcome = call(&mut self.scene);
        let singular = parent
            .map(Error::SingularParent)
            .filter(|error| match conditioning {
                Conditioning::Singular => true,
                Conditioning::Doubtful => outcome.as_ref().err() == Some(error),
                Conditioning::Sound(_) => false,
            });
        let mut faults = self.model.may_move(id, parent).err().unwrap_or_default();
        faults.extend(singular);
        let expected = if faults.is_empty() {
            Ok(())
        } else {
            Err(faults)
        };
        if self.expect(|_| outcome, expected).is_none() {
            return;
        }

        let node = self.scene.node(id).unwrap();
        let local = match node.has_explicit_matrix() {
            true => Local::Explicit(node.local_matrix()),
            false => Local::Parts(node.transform()),
        };

        self.model.set_place(id, parent.into()).unwrap();
        self.model.set_local(id, local).unwrap();
        if let Conditioning::Sound(factor) = conditioning {
            assert_same_pose(before, node.world_matrix(), parent_world, factor as f32);
        }
    }
}

/// Each column may be off by rounding, magnified by the parent's condition number.
fn assert_same_pose(before: Affine, after: Affine, parent: Affine, factor: f32) {
    let column = |matrix: Affine, col: usize| matrix.to_rows().map(|row| row[col]);
    let largest = |column: [f32; 3]| column.iter().fold(0.0, |most: f32, x| most.max(x.abs()));
    for col in 0..4 {
        let (old, new) = (column(before, col), column(after, col));
        let size = largest(old)
            + if col == 3 {
                largest(column(parent, 3))
            } else {
                0.0
            };
        let tolerance = 64.0 * f32::EPSILON * factor * size + 1e-30;
        let kept = (0..3).all(|row| (old[row] - new[row]).abs() <= tolerance);
        assert!(
            kept,
            "the pose went from {before:?} to {after:?} under {parent:?}"
        );
    }
}
