//! Skins: palettes, and the boxes that follow them.

use pleach::{Aabb, Affine, Error, NodeId};

use super::edit::invalid_bounds;
use super::matrix::{axes, cross, dot};
use super::query::{placed, union};
use super::{Model, Tree, Verdict, verdict};

/// Which vertices a joint moves.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Moves {
    Any,
    Within(Aabb),
    Nothing,
}

/// One joint of a skin.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bone {
    /// It may be dead. `None` is one that died in another scene.
    pub(crate) node: Option<NodeId>,
    pub(crate) inverse_bind: Affine,
    pub(crate) moves: Moves,
}

impl Tree {
    pub(crate) fn living_joint(&self, bone: &Bone) -> Option<NodeId> {
        bone.node.filter(|&joint| self.contains(joint))
    }

    /// `world` gives any node's world matrix.
    pub(crate) fn palette(&self, mesh: NodeId, world: impl Fn(NodeId) -> Affine) -> Vec<Affine> {
        let matrix = |bone: &Bone| match self.living_joint(bone) {
            Some(joint) => world(joint) * bone.inverse_bind,
            None => world(mesh),
        };
        self[mesh].skin.iter().flatten().map(matrix).collect()
    }

    /// A node's own world box, with or without a skin, if that is finite.
    pub(crate) fn own_box(&self, id: NodeId, world: impl Fn(NodeId) -> Affine) -> Option<Aabb> {
        let whole = self.local_box(id)?;
        let Some(bones) = &self[id].skin else {
            return placed(whole, world(id));
        };
        let posed = bones.iter().zip(self.palette(id, &world));
        let boxes = posed.filter_map(|(bone, matrix)| match bone.moves {
            Moves::Any => Some(placed(whole, matrix)),
            Moves::Within(part) => Some(placed(part, matrix)),
            Moves::Nothing => None,
        });
        let boxes: Vec<_> = boxes.collect();
        if boxes.is_empty() {
            return placed(whole, world(id));
        }
        let is_finite = !boxes.contains(&None);
        union(boxes).filter(|_| is_finite)
    }

    /// The matrix that decides a node's winding, and carries its geometry's sphere.
    pub(crate) fn leading_matrix(&self, id: NodeId, world: impl Fn(NodeId) -> Affine) -> Affine {
        let posed = self[id].skin.iter().flatten().zip(self.palette(id, &world));
        let first = posed
            .filter(|(bone, _)| self.living_joint(bone).is_some())
            .find_map(|(bone, matrix)| (!matches!(bone.moves, Moves::Nothing)).then_some(matrix));
        first.unwrap_or_else(|| world(id))
    }

    pub(crate) fn is_mirrored(&self, id: NodeId, world: impl Fn(NodeId) -> Affine) -> bool {
        let [x, y, z] = axes(self.leading_matrix(id, world));
        dot(x, cross(y, z)) < 0.0
    }
}

impl Model {
    pub(crate) fn set_skin(&mut self, mesh: NodeId, skin: Option<Vec<Bone>>) -> Verdict {
        let bones = || skin.iter().flatten();
        let bad_box = |bone: &Bone| match bone.moves {
            Moves::Within(bounds) => invalid_bounds(bounds),
            _ => None,
        };
        let nodes = bones().filter_map(|bone| bone.node).chain([mesh]);
        let faults: Vec<Error> = self.dead_nodes(nodes).collect();
        verdict(faults.into_iter().chain(bones().filter_map(bad_box)))?;
        self.tree[mesh].skin = skin;
        Ok(())
    }
}
