//! Picking: rays against nodes' own shapes, in their own spaces.

use ultraviolet::Vec3;

use super::cast::Cast;
use crate::{Error, Filter, Frame, NodeId, Probe, Ray, SurfaceHit};

/// Where a ray hits a node.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PickHit {
    /// The node.
    pub node: NodeId,
    /// How far along the ray, in world units.
    pub distance: f32,
    /// The point, in the world. For a line or a point it lies on that, and so beside the ray.
    pub point: Vec3,
    /// The unit normal of the surface's front, in the world. For a line or a point, and where the
    /// ray starts inside a box, it points back along the ray. Where a [plane](Filter::with_plane)
    /// cuts a box, it is the cut's.
    pub normal: Vec3,
    /// Whether the ray came from the front. Mirroring a node does not change which side that is.
    pub is_front_face: bool,
    /// The index of the triangle among all the geometry's, if it was one.
    pub triangle: Option<usize>,
    /// The index of the [line segment](crate::Lines) among all the geometry's, if it was one.
    pub segment: Option<usize>,
    /// The index of the [point](crate::Points) among all the geometry's, if it was one.
    pub vertex: Option<usize>,
    /// The [primitive](crate::Triangles::with_primitives) that the triangle, the segment or the
    /// point belongs to.
    pub primitive: Option<usize>,
    /// The weights that make the point of a triangle's three corners, in their order. They sum to
    /// 1. For a segment the last is zero, and for a point the last two are.
    pub barycentrics: Option<[f32; 3]>,
    /// The index of the [instance](crate::Instances), if one was hit.
    pub instance: Option<usize>,
}

/// # Picking
///
/// A pick tests the [pickable](crate::NodeRef::is_pickable) nodes by their [`HitMode`](crate::HitMode)s. Of those
/// at one distance, the one with the least handle counts as nearest.
///
/// A geometry's triangles, lines and points are tested once the ray has met its box, which should
/// hold them. A geometry with none of those and no mask is picked by its box, even if it was made
/// from a sphere. The test is in f64, so it places a corner to about 1e-15 of its distance from the
/// ray's origin. It is watertight: no ray slips through an edge or a corner that triangles share.
/// Of a node's hits at one distance, that on the first instance counts, and there a point before a
/// segment before a triangle, and the first of those.
///
/// A skinned node is tested in its pose if its triangles, lines and points all have
/// [weights](crate::VertexWeights), its skin has the joints that they name, and it has no
/// instances. Otherwise it is tested by its world box, and they count as missing. Its mask always
/// does.
///
/// A pick takes time by the boxes near the ray: those of nodes, and in the nodes that it meets,
/// those of instances and elements. For a large mesh that is about logarithmic, and linear only if
/// the ray meets the boxes of most of its elements. A posed mesh costs a step for each joint of
/// every 32 consecutive elements, and then those of the 32 that the ray comes near. If over 14
/// joints move those 32, they are always tested.
impl Frame<'_> {
    /// The nearest hit. It looks at near nodes first, and at none beyond a hit. For many rays use
    /// [`pick_batch`](Self::pick_batch), and for a line of sight [`hits_any`](Self::hits_any).
    ///
    /// # Errors
    /// [`Error::MissingPickData`], if the ray meets the box of such a node before any hit.
    pub fn pick(&self, ray: &Ray, filter: &Filter) -> Result<Option<PickHit>, Error> {
        self.pick_with(ray, filter, |probe| probe.test())
    }

    /// Replaces `picks` with each node's nearest hit, nearest first.
    ///
    /// # Errors
    /// [`Error::MissingPickData`], if the ray meets the box of such a node. `picks` is then empty.
    pub fn pick_all(
        &self,
        ray: &Ray,
        filter: &Filter,
        picks: &mut Vec<PickHit>,
    ) -> Result<(), Error> {
        self.pick_all_with(ray, filter, |probe| probe.test(), picks)
    }

    /// As [`pick`](Self::pick), with the caller's test of each node whose box the ray meets. It can
    /// leave a node to [`Probe::test`].
    ///
    /// # Errors
    /// That of `test`, for a node whose box the ray meets before any hit.
    pub fn pick_with(
        &self,
        ray: &Ray,
        filter: &Filter,
        test: impl FnMut(&Probe<'_>) -> Result<Option<SurfaceHit>, Error>,
    ) -> Result<Option<PickHit>, Error> {
        let mut nearest = None;
        if let Some(mut cast) = Cast::new(*self, ray, filter) {
            cast.run(filter, test, |outcome| {
                Some(outcome.keep_if_nearer(&mut nearest))
            });
        }
        nearest.map(|outcome| outcome.result).transpose()
    }

    /// As [`pick_all`](Self::pick_all), with the caller's test.
    ///
    /// # Errors
    /// That of `test` for the nearest node that has one. `picks` is then empty.
    pub fn pick_all_with(
        &self,
        ray: &Ray,
        filter: &Filter,
        test: impl FnMut(&Probe<'_>) -> Result<Option<SurfaceHit>, Error>,
        picks: &mut Vec<PickHit>,
    ) -> Result<(), Error> {
        picks.clear();
        let (Some(mut cast), mut failure) = (Cast::new(*self, ray, filter), None) else {
            return Ok(());
        };
        cast.run(filter, test, |outcome| {
            let Ok(pick) = outcome.result else {
                return Some(outcome.keep_if_nearer(&mut failure));
            };
            picks.push(pick);
            None
        });
        if let Some(failure) = failure {
            picks.clear();
            return failure.result.map(drop);
        }
        picks.sort_unstable_by(|a, b| a.distance.total_cmp(&b.distance).then(a.node.cmp(&b.node)));
        Ok(())
    }
}
