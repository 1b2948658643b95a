//! The two kinds of tree that obvhs has.
//!
//! Both name a primitive by its *place*, which [`Tree::order`] turns into the index of its box.

use std::time::Duration;

use glam::Vec3A;
use obvhs::aabb::Aabb;
use obvhs::bvh2::builder::build_bvh2;
use obvhs::bvh2::node::Bvh2Node;
use obvhs::cwbvh::builder::build_cwbvh;
use obvhs::ploc::PlocBuilder;
use obvhs::ray::{Ray, RayHit};
use obvhs::{BvhBuildParams, traverse};

use super::to_obvhs;
use crate::sides::frustum::{Frustum, Verdict};
use crate::sides::{Move, REFIT_ALL_ABOVE_ONE_IN};

pub(crate) type Binary = obvhs::bvh2::Bvh2;
pub(crate) type Wide = obvhs::cwbvh::CwBvh;

pub(crate) trait Tree: Default + Sync {
    fn build(boxes: &[Aabb], params: BvhBuildParams) -> Self;

    fn order(&self) -> &[u32];

    /// Every place, with neighbours in space close together.
    fn places_in_spatial_order(&self) -> Vec<u32> {
        (0..self.order().len() as u32).collect()
    }

    /// The least distance that `test` gives for a place whose leaf the ray meets.
    fn cast(&self, ray: Ray, test: impl FnMut(&Ray, usize) -> f32) -> f32;

    /// Visits the places whose leaves touch a region.
    fn near(&self, region: &Aabb, visit: impl FnMut(usize));

    /// Visits the places whose leaves are not outside, each with the verdict on its leaf.
    fn cull(&self, frustum: &Frustum, visit: impl FnMut(usize, Verdict));

    /// Refits a tree with one box to a leaf.
    fn follow(&mut self, moves: &[Move]);
}

fn places(leaf: &Bvh2Node) -> impl Iterator<Item = usize> {
    (leaf.first_index..leaf.first_index + leaf.prim_count).map(|place| place as usize)
}

/// The verdict on a box whose parent has the verdict `above`.
#[inline(always)]
fn verdict_below(above: Verdict, frustum: &Frustum, bounds: impl FnOnce() -> Aabb) -> Verdict {
    if above == Verdict::Inside {
        return above;
    }
    let Aabb { min, max } = bounds();
    frustum.classify(min, max)
}

impl Tree for Binary {
    fn build(boxes: &[Aabb], params: BvhBuildParams) -> Self {
        if params.max_prims_per_leaf > 1 {
            let mut tree = build_bvh2(boxes, params, &mut Duration::default());
            tree.reorder_in_stack_traversal_order();
            return tree;
        }
        // As obvhs's physics example does, with none of the passes that improve a tree.
        PlocBuilder::with_capacity(boxes.len()).build(
            params.ploc_search_distance,
            boxes,
            (0..boxes.len() as u32).collect(),
            params.sort_precision,
            params.search_depth_threshold,
        )
    }

    #[inline]
    fn order(&self) -> &[u32] {
        &self.primitive_indices
    }

    fn places_in_spatial_order(&self) -> Vec<u32> {
        let all = self.nodes.iter().flat_map(places);
        all.map(|place| place as u32).collect()
    }

    #[inline]
    fn cast(&self, ray: Ray, test: impl FnMut(&Ray, usize) -> f32) -> f32 {
        let mut hit = RayHit::none();
        self.ray_traverse(ray, &mut hit, test);
        hit.t
    }

    #[inline]
    fn near(&self, region: &Aabb, mut visit: impl FnMut(usize)) {
        self.aabb_traverse(*region, |tree, leaf| {
            places(&tree.nodes[leaf as usize]).for_each(&mut visit);
            true
        });
    }

    fn cull(&self, frustum: &Frustum, mut visit: impl FnMut(usize, Verdict)) {
        let mut stack = Vec::with_capacity(self.max_depth);
        stack.push((0, Verdict::Cut));
        while let Some((index, above)) = stack.pop() {
            let node = &self.nodes[index as usize];
            match verdict_below(above, frustum, || *node.aabb()) {
                Verdict::Outside => {}
                verdict if node.is_leaf() => places(node).for_each(|place| visit(place, verdict)),
                verdict => stack.extend([1, 0].map(|child| (node.first_index + child, verdict))),
            }
        }
    }

    fn follow(&mut self, moves: &[Move]) {
        self.init_primitives_to_nodes_if_uninit();
        let refits_all = moves.len() * REFIT_ALL_ABOVE_ONE_IN > self.order().len();
        for Move { part, bounds } in moves {
            let leaf = self.primitives_to_nodes[*part as usize] as usize;
            if refits_all {
                self.nodes[leaf].set_aabb(to_obvhs(bounds));
            } else {
                self.resize_node(leaf, to_obvhs(bounds));
            }
        }
        if refits_all {
            self.refit_all();
        }
    }
}

impl Tree for Wide {
    fn build(boxes: &[Aabb], params: BvhBuildParams) -> Self {
        build_cwbvh(boxes, params, &mut Duration::default())
    }

    #[inline]
    fn order(&self) -> &[u32] {
        &self.primitive_indices
    }

    #[inline]
    fn cast(&self, ray: Ray, test: impl FnMut(&Ray, usize) -> f32) -> f32 {
        let mut hit = RayHit::none();
        self.ray_traverse(ray, &mut hit, test);
        hit.t
    }

    #[inline]
    fn near(&self, region: &Aabb, mut visit: impl FnMut(usize)) {
        // The macro names this type without a path.
        use glam::UVec2;
        let mut state = self.new_traversal(Vec3A::ZERO);
        let mut node;
        traverse!(
            self,
            node,
            state,
            node.intersect_aabb(region, state.oct_inv4),
            {
                visit(state.primitive_id as usize);
            }
        );
    }

    fn cull(&self, frustum: &Frustum, mut visit: impl FnMut(usize, Verdict)) {
        let mut stack = Vec::with_capacity(256);
        stack.push((0, Verdict::Cut));
        while let Some((index, above)) = stack.pop() {
            let node = &self.nodes[index as usize];
            for child in (0..8).filter(|&child| !node.is_child_empty(child)) {
                match verdict_below(above, frustum, || node.child_aabb(child)) {
                    Verdict::Outside => {}
                    verdict if node.is_leaf(child) => {
                        let (first, count) = node.child_primitives(child);
                        (first..first + count).for_each(|place| visit(place as usize, verdict));
                    }
                    verdict => stack.push((node.child_node_index(child), verdict)),
                }
            }
        }
    }

    fn follow(&mut self, _: &[Move]) {
        unreachable!("obvhs cannot refit a compressed tree, so no row asks for it");
    }
}
