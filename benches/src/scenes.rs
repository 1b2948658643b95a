//! The seeded scenes.

use std::f32::consts::TAU;
use std::{fmt, iter};

use pleach::{Transform, Vec3};
use rand::Rng;

use crate::Random;

/// Every node's box reaches this far from its origin on each axis: a unit box.
pub const BOX: f32 = 0.5;

/// Half the size of the slab in which objects lie.
const SLAB: [f32; 3] = [2000.0, 20.0, 2000.0];

const CHAIN_LINKS: usize = 1000;

/// A node of a scene held as an array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node {
    /// The parent's index.
    pub parent: Option<usize>,
    /// The local transform.
    pub transform: Transform,
}

/// A kind of scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Shape {
    /// One root, whose children lie in no spatial order
    Flat,
    /// A complete 4-ary tree; offsets halve at each level
    Tree4,
    /// 67-node skeletons, 12 deep
    Rigs,
    /// Chains of 1,000
    Chains,
    /// Objects of 3 to 30 nodes
    Props,
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::value_name(self))
    }
}

impl Shape {
    /// Exactly `count` nodes in depth-first order; the last object may be cut short.
    pub fn generate(self, count: usize) -> Vec<Node> {
        let depths = match self {
            Self::Flat => (0..count).map(|index| index.min(1)).collect(),
            Self::Tree4 => tree4_depths(count),
            Self::Rigs => rig_depths().into_iter().cycle().take(count).collect(),
            Self::Chains => (0..CHAIN_LINKS).cycle().take(count).collect(),
            Self::Props => prop_depths(count),
        };
        self.grow(depths)
    }

    /// Turns depths, in depth-first order, into nodes placed in this shape's manner.
    pub(crate) fn grow(self, depths: impl IntoIterator<Item = usize>) -> Vec<Node> {
        let mut random = crate::seeded(&self.to_string());
        let mut path = Vec::new();
        let node = |(index, depth)| {
            path.truncate(depth);
            let parent = path.last().copied();
            path.push(index);
            let transform = self.place(depth, &mut random);
            Node { parent, transform }
        };
        depths.into_iter().enumerate().map(node).collect()
    }

    fn place(self, depth: usize, random: &mut Random) -> Transform {
        let reach = match (self, depth) {
            (Self::Flat | Self::Tree4, 0) => [0.0; 3],
            (Self::Tree4, _) => [2000.0 * 0.5f32.powi(depth as i32); 3],
            (Self::Flat, _) | (_, 0) => SLAB,
            _ => [1.0; 3],
        };
        let mut transform = self.transform(reach, random);
        if (self, depth) == (Self::Flat, 0) {
            // The root turns about the vertical only, so that the slab stays level.
            let (sin, cos) = 0.1f32.sin_cos();
            transform.rotation = [0.0, sin, 0.0, cos].into();
        }
        transform
    }

    /// Any rotation, a non-uniform scale, and a position within `reach` of the parent.
    pub(crate) fn transform(self, reach: [f32; 3], random: &mut Random) -> Transform {
        let stretch = if self == Self::Chains { 0.005 } else { 0.1 };
        let scale = Vec3::one() + offset([stretch; 3], random);
        Transform::new(offset(reach, random), rotation(random), scale)
    }
}

/// A uniformly distributed offset of up to `reach` either way on each axis.
pub fn offset(reach: [f32; 3], random: &mut Random) -> Vec3 {
    reach
        .map(|reach| reach * (2.0 * random.random::<f32>() - 1.0))
        .into()
}

/// A uniformly distributed unit quaternion (Shoemake's method).
fn rotation(random: &mut Random) -> [f32; 4] {
    let [split, first, second]: [f32; 3] = random.random();
    let (a, b) = ((1.0 - split).sqrt(), split.sqrt());
    let (first, second) = ((TAU * first).sin_cos(), (TAU * second).sin_cos());
    [a * first.0, a * first.1, b * second.0, b * second.1]
}

fn tree4_depths(count: usize) -> Vec<usize> {
    let mut depths = Vec::with_capacity(count);
    // Nodes are numbered level by level, as in a heap.
    let mut pending = vec![(0, 0)];
    while let Some((number, depth)) = pending.pop() {
        if number < count {
            depths.push(depth);
            pending.extend((1..=4).rev().map(|child| (4 * number + child, depth + 1)));
        }
    }
    depths
}

/// A humanoid with fingers.
fn rig_depths() -> Vec<usize> {
    let hips_and_spine = 0..4;
    let head = [4, 5, 6, 6, 6];
    let arm = (4..8).chain(iter::repeat_n(8..12, 5).flatten());
    let leg = 1..6;
    hips_and_spine
        .chain(head)
        .chain(iter::repeat_n(arm, 2).flatten())
        .chain(iter::repeat_n(leg, 2).flatten())
        .collect()
}

fn prop_depths(count: usize) -> Vec<usize> {
    let mut random = crate::seeded("prop depths");
    let mut depths = Vec::new();
    while depths.len() < count {
        let mut depth = 0;
        for _ in 0..random.random_range(3..=30) {
            depths.push(depth);
            depth = random.random_range(1..=depth + 1);
        }
    }
    depths.truncate(count);
    depths
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    fn object_sizes(nodes: &[Node]) -> Vec<usize> {
        let objects = nodes.chunk_by(|_, next| next.parent.is_some());
        objects.map(<[Node]>::len).collect()
    }

    #[test]
    fn scenes_are_repeatable_and_of_the_size_asked_for() {
        for &shape in Shape::value_variants() {
            let nodes = shape.generate(2345);
            assert_eq!(nodes.len(), 2345);
            assert!(nodes == shape.generate(2345), "{shape}");
        }
    }

    #[test]
    fn scenes_have_their_documented_shapes() {
        assert!(
            Shape::Flat.generate(50)[1..]
                .iter()
                .all(|node| node.parent == Some(0))
        );
        assert_eq!(tree4_depths(11), [0, 1, 2, 2, 2, 2, 1, 2, 2, 1, 1]);
        assert_eq!(object_sizes(&Shape::Rigs.generate(140)), [67, 67, 6]);
        assert_eq!(rig_depths().into_iter().max(), Some(11));
        assert_eq!(object_sizes(&Shape::Chains.generate(2000)), [1000, 1000]);

        let mut props = object_sizes(&Shape::Props.generate(5000));
        props.pop();
        assert_eq!(
            (props.iter().min(), props.iter().max()),
            (Some(&3), Some(&30))
        );
    }
}
