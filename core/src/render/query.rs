//! Finding the nodes whose boxes touch a box, a sphere, another node or a ray.

use pleach_simd::RoughRay;

use crate::spatial::{Around, AttributeFilter, Gauge, Met, NearestFirst, Query, QueryShape, Reads};
use crate::storage::Flag;
use crate::{Aabb, Error, Filter, Frame, NodeId, NodeRef, Ray, Sphere};

/// A search for the nearest nodes gives up on the index once it has looked up one node in so many in vain, and at
/// least so many. That has taken about a third as long as a scan which rules pages out by their attributes.
const SCAN_NODES_PER_LOOK_UP: usize = 256;
const LEAST_PATIENCE: usize = 16;

/// A node whose world box a ray meets.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RayHit {
    /// The node.
    pub node: NodeId,
    /// How far along the ray it enters the box, in world units. Zero if it starts inside.
    pub distance: f32,
}

/// A node near a point, from [`Frame::query_nearest`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neighbor {
    /// The node.
    pub node: NodeId,
    /// How far its world box is from the point, in world units. Zero if it holds the point.
    pub distance: f32,
}

/// A node whose world box touches another's, from [`Frame::query_overlaps`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Overlap {
    /// The node.
    pub node: NodeId,
    /// Whether it is a [trigger](NodeRef::is_trigger).
    pub is_trigger: bool,
}

/// # Queries
///
/// These test world boxes, and [`Frame::node`] gives a result's world matrix. With a [spatial
/// index](crate::Scene::set_indexing), which a scene builds by itself once it would pay, each takes time by the
/// nodes that it finds and those near them, even if its filter refuses those. Without one, that holds only if
/// neighbours in the tree are neighbours in space, and otherwise it tests every box.
impl<'a> Frame<'a> {
    /// Replaces `found` with the nodes whose world boxes touch `region`, in depth-first order.
    ///
    /// The region may be infinite. One that is inverted or holds a NaN touches nothing.
    pub fn query_box(&self, region: &Aabb, filter: &Filter, found: &mut Vec<NodeId>) {
        found.clear();
        let region = region.to_bounds();
        if (0..3).all(|axis| region.min[axis] <= region.max[axis]) {
            self.query(QueryShape::Box(region), filter, filter.attributes, found);
        }
    }

    /// Replaces `found` with the nodes whose world boxes touch `region`, in depth-first order.
    ///
    /// One with a negative radius, or a centre that is not finite, touches nothing. For the nearest few nodes,
    /// use [`query_nearest`](Self::query_nearest).
    pub fn query_sphere(&self, region: &Sphere, filter: &Filter, found: &mut Vec<NodeId>) {
        found.clear();
        if region.is_valid() {
            self.query(
                QueryShape::Sphere(*region),
                filter,
                filter.attributes,
                found,
            );
        }
    }

    /// Replaces `found` with the other nodes whose world boxes touch `node`'s own and that it can
    /// collide with, in depth-first order: both are collidable, and their layers and masks
    /// [interact](crate::Collision::interacts_with).
    ///
    /// The node's own collision layer and mask take the place of any in the filter. For the overlaps of all
    /// nodes, use [`query_pairs`](Self::query_pairs).
    ///
    /// # Errors
    /// [`Error::DeadNode`]. `found` is then empty.
    pub fn query_overlaps(
        &self,
        node: NodeId,
        filter: &Filter,
        found: &mut Vec<Overlap>,
    ) -> Result<(), Error> {
        found.clear();
        let own = self.node(node)?;
        let Some(bounds) = own.own_world_bounds().filter(|_| own.is_collidable()) else {
            return Ok(());
        };
        let mut attributes = filter.attributes;
        attributes.excluded |= Flag::NotCollidable.into();
        attributes.collision = Some(own.collision());
        self.with_spare_list(|list| {
            self.query(
                QueryShape::Box(bounds.to_bounds()),
                filter,
                attributes,
                list,
            );
            found.extend(list.iter().filter(|&&other| other != node).map(|&node| {
                let at = self.storage().location(node.slot());
                let is_trigger = NodeRef::new(self.scene, at).is_trigger();
                Overlap { node, is_trigger }
            }));
        });
        Ok(())
    }

    /// Replaces `hits` with the nodes whose world boxes the ray meets, nearest first. Nodes at one
    /// distance come in the order of their handles.
    ///
    /// For the nearest alone, or for exact shapes, see [`pick`](Self::pick).
    pub fn query_ray(&self, ray: &Ray, filter: &Filter, hits: &mut Vec<RayHit>) {
        hits.clear();
        if let Some(segment) = ray.segment(filter)
            && let Some(mut search) = self.nearest_first(
                RoughRay::new(segment.ray),
                filter.attributes,
                Reads::Handles,
            )
        {
            search.run(|Met { node, distance, .. }| {
                hits.push(RayHit { node, distance });
                None
            });
        }
        // A stable sort would allocate.
        hits.sort_unstable_by(|a, b| a.distance.total_cmp(&b.distance).then(a.node.cmp(&b.node)));
    }

    /// Replaces `found` with the `count` nodes whose world boxes are nearest to the centre of `region`, of
    /// those that reach into it, nearest first. Nodes at one distance come in the order of their handles.
    ///
    /// The radius may be infinite. A negative one, or a centre that is not finite, finds nothing.
    pub fn query_nearest(
        &self,
        region: &Sphere,
        count: usize,
        filter: &Filter,
        found: &mut Vec<Neighbor>,
    ) {
        found.clear();
        if !region.is_valid() || count == 0 {
            return;
        }
        let order = |a: &Neighbor, b: &Neighbor| {
            a.distance.total_cmp(&b.distance).then(a.node.cmp(&b.node))
        };
        let (center, radius) = (region.center.into(), region.radius);
        // The second search is a scan, which rules out whole pages by their attributes.
        for patience in [
            (self.scene.len() / SCAN_NODES_PER_LOOK_UP).max(LEAST_PATIENCE),
            0,
        ] {
            let around = Around {
                center,
                radius,
                filter,
                patience,
            };
            let Some(mut search) = self.nearest_first(around, filter.attributes, Reads::Handles)
            else {
                return;
            };
            let mut next_trim = count;
            found.clear();
            search.run(|Met { node, distance, .. }| {
                found.push(Neighbor { node, distance });
                // Trimming only now and then keeps the time for each node constant.
                (found.len() >= next_trim).then(|| {
                    found.select_nth_unstable_by(count - 1, order);
                    found.truncate(count);
                    next_trim = count + count.div_ceil(4);
                    found[count - 1].distance
                })
            });
            if !search.has_given_up() {
                break;
            }
        }
        found.sort_unstable_by(order);
        found.truncate(count);
    }

    /// A search of the nodes that pass `attributes`, or `None` if the frame has none to search.
    #[inline]
    pub(super) fn nearest_first<G: Gauge>(
        &self,
        gauge: G,
        attributes: AttributeFilter,
        reads: Reads,
    ) -> Option<NearestFirst<'a, G>> {
        let (source, extent) = (self.scene.spatial(), self.extent(&attributes)?);
        Some(NearestFirst::new(source, extent, gauge, attributes, reads))
    }

    /// Replaces `found` with the nodes that pass `attributes` and touch what the filter's section
    /// planes leave of `shape`.
    fn query(
        &self,
        shape: QueryShape,
        filter: &Filter,
        attributes: AttributeFilter,
        found: &mut Vec<NodeId>,
    ) {
        self.list(
            &Query {
                shape,
                filter,
                attributes,
            },
            found,
        );
    }
}
