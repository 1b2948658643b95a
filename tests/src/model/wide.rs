//! Large worlds: the origin, and poses in f64.

use std::array::from_fn;

use pleach::{Error, NodeId};
use rustc_hash::FxHashMap;

use super::matrix::{axes, dot, length, minus, rotate, widen};
use super::{Change, Local, Model, Tree, Verdict};

/// A matrix in f64, and what bounds its rounding.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wide {
    axes: [[f64; 3]; 3],
    pub(crate) position: [f64; 3],
    /// No vector grows by more than this factor.
    stretch: f64,
    /// The sum of the lengths that make up the position.
    span: f64,
    depth: f64,
}

impl Wide {
    const IDENTITY: Self = Self {
        axes: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
        position: [0.0; 3],
        stretch: 1.0,
        span: 0.0,
        depth: 0.0,
    };

    fn child(&self, local: Local) -> Self {
        let (own, stretch, pivot) = if let Some(matrix) = local.explicit {
            let own = axes(matrix);
            (own, length(own.map(length)), [0.0; 3])
        } else {
            let rotation = <[f32; 4]>::from(local.parts.rotation).map(f64::from);
            let scale = widen(local.parts.scale);
            let own = from_fn(|i| rotate(rotation, Self::IDENTITY.axes[i]).map(|x| x * scale[i]));
            let stretch = scale.iter().fold(0.0, |most, x| x.abs().max(most));
            // As in f32, a quaternion whose square underflows is no rotation to speak of.
            let norm: f64 = rotation.iter().map(|x| x * x).sum();
            let stretch = if norm > 0.0 && norm < 1e-30 {
                f64::INFINITY
            } else {
                stretch
            };
            (own, stretch, widen(local.pivot))
        };
        let position = local.precise_position();
        let origin = minus(position, minus(turn(own, pivot), pivot));
        let offset = turn(self.axes, origin);
        Self {
            axes: own.map(|axis| turn(self.axes, axis)),
            position: from_fn(|i| self.position[i] + offset[i]),
            stretch: self.stretch * stretch,
            span: self.span + self.stretch * (length(position) + length(pivot) * (1.0 + stretch)),
            depth: self.depth + 1.0,
        }
    }

    /// How far another honest f64 evaluation of the position can stray. It may be NaN.
    pub(crate) fn error(&self) -> f64 {
        32.0 * f64::EPSILON * self.depth * self.span
    }

    /// Whether `point` is its position, give or take `slack`. Nothing is promised near overflow.
    pub(crate) fn is_at(&self, point: [f64; 3], slack: f64) -> bool {
        let tolerance = self.error() + slack + 1e-200;
        let is_known = tolerance < 1e80 && self.position.iter().all(|x| x.is_finite());
        !is_known || length(minus(point, self.position)) <= tolerance
    }
}

fn turn(axes: [[f64; 3]; 3], vector: [f64; 3]) -> [f64; 3] {
    from_fn(|i| dot(axes.map(|axis| axis[i]), vector))
}

impl Tree {
    pub(crate) fn wide(&self, id: NodeId) -> Wide {
        let lineage: Vec<_> = self.lineage(id).collect();
        let step = |parent: Wide, &id: &NodeId| parent.child(self[id].local);
        lineage.iter().rev().fold(Wide::IDENTITY, step)
    }

    /// The same for every node. Parents come first in `order`.
    pub(crate) fn all_wide(&self, order: &[NodeId]) -> FxHashMap<NodeId, Wide> {
        let mut all = FxHashMap::default();
        for &id in order {
            let parent = self[id].place.parent();
            let parent = parent.map_or(Wide::IDENTITY, |parent| all[&parent]);
            all.insert(id, parent.child(self[id].local));
        }
        all
    }
}

impl Model {
    /// Whether a node's world position is worked out in f64.
    pub(crate) fn is_anchor(&self, id: NodeId) -> bool {
        let node = &self.tree[id];
        node.local.precise.is_some() || (node.place.parent().is_none() && self.origin != [0.0; 3])
    }

    pub(crate) fn set_origin(&mut self, origin: [f64; 3]) -> Verdict {
        if !origin.iter().all(|x| x.is_finite()) {
            return Err(vec![Error::InvalidOrigin]);
        }
        if origin != self.origin {
            (self.origin, self.is_large) = (origin, true);
            for id in [&self.tree.roots[..], &self.tree.detached].concat() {
                self.tree[id].touch(Change::Certain);
                self.tree[id].news.reparented = true;
            }
        }
        Ok(())
    }
}
