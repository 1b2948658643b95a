//! Finding which pairs of nodes have surfaces that cross or come near each other.

use super::body::Body;
use super::clearance::distance_within;
use super::pair_query::check_clearance;
use crate::base::threads::Chunks;
use crate::{Error, Frame, NodeId};

/// The cost of measuring one pair, in rows of an update. Two meshes of a dozen triangles take a tenth of this, but
/// two large ones take far more, so even a few pairs are shared out.
const PAIR_COST: usize = 2048;

/// Two nodes whose surfaces lie within a clearance of each other, from [`Frame::query_clashes`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Clash {
    /// The nodes, in the order in which they were given.
    pub nodes: [NodeId; 2],
    /// The least distance between their surfaces, in world units. Zero if those touch or cross.
    pub distance: f32,
}

/// # Clashes
impl Frame<'_> {
    /// Replaces `clashes` with those of `pairs` whose surfaces are at most `clearance` apart, in the order given.
    ///
    /// Take the pairs from [`query_pairs`](Self::query_pairs) with the same clearance, less any that are meant to
    /// touch. With an infinite clearance, it measures the distance between any two nodes.
    ///
    /// | A node with | Counts as |
    /// |---|---|
    /// | Triangles, lines or points | All of those, [morphed](crate::MorphTargets) by its weights. The geometry's box should hold them. |
    /// | None of them | The six faces of its geometry's box, turned and stretched with the node. |
    /// | [Instances](crate::Instances) | Either of the above, for each instance. |
    /// | A skin | Its pose if a [pick](crate::Frame#picking) would use that, or else the faces of its world box. |
    /// | No world box | Nothing. |
    ///
    /// Hit modes and alpha masks play no part. Surfaces are hollow: a solid that lies wholly inside another is as
    /// far from it as their surfaces are. The test is in f64, from the world matrices. It finds every crossing, and
    /// surfaces count as touching within 1e-13 of their coordinates. World matrices and boxes are rounded to f32, so
    /// to find faces that are meant to abut, give a clearance of a millionth of their coordinates.
    ///
    /// Pairs are shared between threads, and each is measured by one. It goes down both meshes' trees, and takes time
    /// by the pairs of triangles whose boxes are nearer than both the clearance and the surfaces. It stops at the first
    /// touch. A posed mesh also costs a step for each joint of every 32 elements, and n log n for a tree of the n
    /// near the other node's box.
    ///
    /// ```
    /// use pleach::{Aabb, Filter, PairQuery, Pairs, Quat, Scene};
    ///
    /// let mut scene = Scene::new();
    /// let cube = scene.add_geometry(Aabb::new([-0.5; 3], [0.5; 3]))?;
    /// let [a, b] = [scene.spawn(None)?, scene.spawn(None)?];
    /// let turn = Quat::from_axis_angle([0.0, 0.0, 1.0], 45_f32.to_radians());
    /// scene.node_mut(a)?.set_geometry(Some(cube))?;
    /// scene.node_mut(b)?.set_position([1.0, 1.0, 0.0]).set_rotation(turn).set_geometry(Some(cube))?;
    ///
    /// let (frame, mut pairs, mut clashes) = (scene.update(), Pairs::new(), Vec::new());
    /// frame.query_pairs(&PairQuery::within(Filter::new()), &mut pairs)?;
    /// frame.query_clashes(pairs.iter(), 0.0, &mut clashes)?;
    /// // Their world boxes overlap, and they do not.
    /// assert_eq!((pairs.len(), clashes.len()), (1, 0));
    ///
    /// frame.query_clashes([[a, b]], f32::INFINITY, &mut clashes)?;
    /// assert!((clashes[0].distance - 0.2071).abs() < 1e-4);
    /// # Ok::<(), pleach::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidClearance`], and those of [`under`](Self::under) for the first node that has one. `clashes`
    /// is then empty.
    pub fn query_clashes(
        &self,
        pairs: impl IntoIterator<Item = [NodeId; 2]>,
        clearance: f32,
        clashes: &mut Vec<Clash>,
    ) -> Result<(), Error> {
        clashes.clear();
        check_clearance(clearance)?;
        for nodes in pairs {
            if let Err(error) = self.under(nodes[0]).and(self.under(nodes[1])) {
                clashes.clear();
                return Err(error);
            }
            let distance = f32::NAN;
            clashes.push(Clash { nodes, distance });
        }
        let source = self.scene.spatial();
        let tasks = source
            .threads
            .task_count(clashes.len().saturating_mul(PAIR_COST));
        source.threads.run(Chunks::new(clashes, tasks), &|task| {
            source.scratch.with(|scratch| {
                for clash in task.items {
                    if let [Some(first), Some(second)] = clash.nodes.map(|node| self.body(node)) {
                        let (bodies, limit) = ([first, second], clearance.into());
                        let distance = distance_within(bodies, limit, &mut scratch.surfaces);
                        clash.distance = distance.map_or(f32::NAN, |distance| distance as f32);
                    }
                }
            });
        });
        clashes.retain(|clash| !clash.distance.is_nan());
        Ok(())
    }

    /// The surface of a node that is up to date, if it is alive and has a world box.
    pub(super) fn body(&self, node: NodeId) -> Option<Body<'_>> {
        let world_box = self.own_world_bounds(node).ok()??;
        Some(Body::new(self.node(node).ok()?, world_box))
    }
}
