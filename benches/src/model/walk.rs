//! World matrices and boxes in f64, worked out from scratch.

use glam::{DAffine3, DVec3, DVec4, Quat, Vec3};

use crate::{BOX, Node};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bounds {
    pub(crate) min: DVec3,
    pub(crate) max: DVec3,
}

impl Bounds {
    /// The world box of a node, as the hull of its eight corners.
    pub(crate) fn of(matrix: &DAffine3) -> Self {
        let corner = |bits: usize| {
            let local = [1, 2, 4].map(|axis| f64::from(if bits & axis == 0 { -BOX } else { BOX }));
            let point = matrix.transform_point3(local.into());
            Self {
                min: point,
                max: point,
            }
        };
        (1..8).map(corner).fold(corner(0), Self::union)
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    /// How far the box reaches past the plane that it is least inside; negative if it is culled.
    pub(crate) fn reach(&self, planes: &[DVec4]) -> f64 {
        let past = |plane: &DVec4| {
            let normal = plane.truncate();
            (normal * self.min).max(normal * self.max).element_sum() + plane.w
        };
        planes.iter().map(past).fold(f64::INFINITY, f64::min)
    }
}

/// The right answers for a scene, by node index.
#[derive(Debug)]
pub(crate) struct Walk {
    pub(crate) matrices: Vec<DAffine3>,
    pub(crate) boxes: Vec<Bounds>,
    pub(crate) subtree_boxes: Vec<Bounds>,
    pub(crate) depths: Vec<u32>,
}

impl Walk {
    pub(crate) fn new(nodes: &[Node]) -> Self {
        let order = depth_first(nodes);
        let matrices = world_matrices(nodes, &order);
        let boxes: Vec<Bounds> = matrices.iter().map(Bounds::of).collect();
        let links = order
            .iter()
            .filter_map(|&node| Some((node, nodes[node].parent?)));

        let mut depths = vec![0; nodes.len()];
        for (node, parent) in links.clone() {
            depths[node] = depths[parent] + 1;
        }
        let mut subtree_boxes = boxes.clone();
        for (node, parent) in links.rev() {
            subtree_boxes[parent] = subtree_boxes[parent].union(subtree_boxes[node]);
        }
        Self {
            matrices,
            boxes,
            subtree_boxes,
            depths,
        }
    }
}

/// Node indexes in depth-first order, siblings by index.
pub(super) fn depth_first(nodes: &[Node]) -> Vec<usize> {
    let mut first_root = None;
    let mut first_child = vec![None; nodes.len()];
    let mut next_sibling = vec![None; nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        let first = node
            .parent
            .map_or(&mut first_root, |parent| &mut first_child[parent]);
        next_sibling[index] = first.replace(index);
    }
    let mut order = Vec::with_capacity(nodes.len());
    let mut pending = Vec::from_iter(first_root);
    while let Some(node) = pending.pop() {
        order.push(node);
        pending.extend(next_sibling[node]);
        pending.extend(first_child[node]);
    }
    order
}

pub(super) fn world_matrices(nodes: &[Node], order: &[usize]) -> Vec<DAffine3> {
    let mut matrices = vec![DAffine3::IDENTITY; nodes.len()];
    for &index in order {
        let Node { parent, transform } = nodes[index];
        let local = DAffine3::from_scale_rotation_translation(
            Vec3::from_array(transform.scale.into()).as_dvec3(),
            Quat::from_array(transform.rotation.into())
                .as_dquat()
                .normalize(),
            Vec3::from_array(transform.position.into()).as_dvec3(),
        );
        matrices[index] = parent.map_or(local, |parent| matrices[parent] * local);
    }
    matrices
}

#[cfg(test)]
mod tests {
    use pleach::Transform;

    use super::*;

    #[test]
    fn a_child_listed_before_its_turned_and_stretched_parent_lands_where_it_should() {
        let quarter_turn = [0.0, 0.0, 1.0, 1.0];
        let child = Transform::new([1.0, 0.0, 0.0], [0.0, 0.0, 0.0, 1.0], [1.0; 3]);
        let parent = Transform::new([10.0, 0.0, 0.0], quarter_turn, [4.0, 2.0, 1.0]);
        let walk = Walk::new(&[
            Node {
                parent: Some(1),
                transform: child,
            },
            Node {
                parent: None,
                transform: parent,
            },
        ]);
        let near = |found: DVec3, right: [f64; 3]| found.abs_diff_eq(right.into(), 1e-12);

        assert_eq!(walk.depths, [1, 0]);
        assert!(near(walk.matrices[0].translation, [10.0, 4.0, 0.0]));
        assert!(near(walk.boxes[0].min, [9.0, 2.0, -0.5]));
        assert!(near(walk.subtree_boxes[1].min, [9.0, -2.0, -0.5]));
        assert!(near(walk.subtree_boxes[1].max, [11.0, 6.0, 0.5]));
        let beyond_x_14 = DVec4::new(1.0, 0.0, 0.0, -14.0);
        assert!((walk.boxes[0].reach(&[beyond_x_14]) + 3.0).abs() < 1e-12);
    }
}
