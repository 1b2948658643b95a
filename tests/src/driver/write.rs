//! Operations that write to nodes.

use std::sync::atomic::{AtomicUsize, Ordering};

use pleach::{Affine, Authority, GeometryId, NodeId, NodeMut, Scene, Transform, Vec3};
use rustc_hash::FxHashMap;

use super::subject::Subject;
use crate::input::Seed;
use crate::model::Verdict;

impl Subject {
    pub(super) fn write(
        &mut self,
        id: NodeId,
        expected: Verdict,
        write: impl FnOnce(&mut NodeMut),
    ) {
        self.expect(
            |scene| scene.node_mut(id).map(|mut node| write(&mut node)),
            expected,
        );
    }

    pub(super) fn set_position(&mut self, id: NodeId, position: [f32; 3]) {
        let expected = self.model.set_position(id, position.into());
        self.write(id, expected, |node| _ = node.set_position(position));
    }

    pub(super) fn translate(&mut self, id: NodeId, offset: [f32; 3]) {
        let expected = self.model.translate(id, offset.into());
        self.write(id, expected, |node| _ = node.translate(offset));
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
        let expected = self.model.write(id, |t| *t = transform);
        self.write(id, expected, |node| _ = node.set_transform(transform));
    }

    pub(super) fn set_local_matrix(&mut self, id: NodeId, matrix: Affine) {
        let expected = self.model.set_local(id, |local| local.with_matrix(matrix));
        self.write(id, expected, |node| _ = node.set_local_matrix(matrix));
    }

    pub(super) fn set_pivot(&mut self, id: NodeId, pivot: [f32; 3]) {
        let expected = self
            .model
            .set_local(id, |local| local.with_pivot(pivot.into()));
        self.write(id, expected, |node| _ = node.set_pivot(pivot));
    }

    pub(super) fn write_as(&mut self, id: NodeId, seed: Seed) {
        let mut dice = self.dice(seed);
        let (writer, transform) = (dice.authority(), dice.transform());
        let expected = self.model.write_as(writer, &[(id, transform)]);
        let call = |scene: &mut Scene| {
            scene
                .node_mut(id)?
                .write_as(writer)?
                .set_transform(transform);
            Ok(())
        };
        self.expect(call, expected);
        if dice.one_in(2) {
            self.edit_transforms(Some(writer), dice.choose(&[0, 1]), seed);
        }
        if dice.one_in(2) {
            self.set_transform_batch_as(writer, dice.seed());
        }
    }

    /// Mostly of nodes that the writer owns, as one that it does not refuses the whole batch.
    fn set_transform_batch_as(&mut self, writer: Authority, seed: Seed) {
        let mut items = self.batch(6, seed, |id, dice| (id, dice.transform()));
        if !self.dice(seed).one_in(4) {
            let nodes = &self.model.tree.nodes;
            items.retain(|(id, _)| nodes.get(id).is_some_and(|node| node.owner == writer));
        }
        let expected = self.model.write_as(writer, &items);
        self.expect(
            |scene| scene.set_transform_batch_as(writer, &items),
            expected,
        );
    }

    pub(super) fn set_geometry(&mut self, id: NodeId, geometry: Option<GeometryId>) {
        let expected = self.model.set_geometry(id, geometry);
        self.expect(
            |scene| scene.node_mut(id)?.set_geometry(geometry).map(drop),
            expected,
        );
    }

    pub(super) fn remove_unused_geometries(&mut self) {
        let mut expected = self.model.remove_unused_geometries();
        let mut removed = self.scene.remove_unused_geometries();
        expected.sort();
        removed.sort();
        assert_eq!(removed, expected, "the unused geometries");
    }

    pub(super) fn set_position_batch(&mut self, count: u8, seed: Seed) {
        let items = self.batch(count / 4, seed, |id, dice| {
            (id, Vec3::from(dice.position()))
        });
        let expected = self
            .model
            .batch(&items, |model, (id, p)| model.set_position(id, p));
        self.expect(|scene| scene.set_position_batch(&items), expected);
    }

    pub(super) fn set_transform_batch(&mut self, count: u8, seed: Seed) {
        let items = self.batch(count / 4, seed, |id, dice| (id, dice.transform()));
        let expected = self
            .model
            .batch(&items, |model, (id, t)| model.write(id, |parts| *parts = t));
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
    pub(super) fn edit_transforms(&mut self, owner: Option<Authority>, rarity: u8, seed: Seed) {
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
        let counted = |id, t: &mut Transform| {
            calls.fetch_add(1, Ordering::Relaxed);
            edit(id, t);
        };
        match owner {
            Some(owner) => self.scene.edit_transforms_as(owner, counted),
            None => self.scene.edit_transforms(counted),
        }
        let expected = self.model.edit_transforms(owner, edit);
        assert_eq!(calls.into_inner(), expected, "calls of the closure");
    }
}
