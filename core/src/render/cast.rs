//! One ray's way through the scene: each node whose box it meets is probed.

use pleach_simd::{RoughRay, UnitRay};

use super::probe::BOX_SLACK;
use crate::spatial::{Frontier, Met, NearestFirst, RaySegment, Reads};
use crate::storage::Flag;
use crate::{
    Error, Filter, Frame, HitMode, NodeId, NodeRef, PickHit, Probe, Ray, Scene, SurfaceHit,
};

/// The result of testing one node: a hit or an error. An error's distance is that of the node's
/// box.
pub(super) struct Outcome {
    distance: f32,
    node: NodeId,
    pub(super) result: Result<PickHit, Error>,
}

impl Outcome {
    /// Leaves the nearer of `self` and `nearest` in `nearest`, and returns its distance. A tie goes
    /// to the lesser handle.
    #[inline]
    pub(super) fn keep_if_nearer(self, nearest: &mut Option<Self>) -> f32 {
        nearest.take_if(|other| (self.distance, self.node) < (other.distance, other.node));
        nearest.get_or_insert(self).distance
    }
}

/// A ray that is being cast. Each of its calls takes the filter that it was made with.
pub(super) struct Cast<'a> {
    scene: &'a Scene,
    segment: RaySegment,
    search: NearestFirst<'a, RoughRay>,
}

impl<'a> Cast<'a> {
    /// `None` if the filter leaves nothing of the ray or of the frame.
    #[inline]
    pub(super) fn new(frame: Frame<'a>, ray: &Ray, filter: &Filter) -> Option<Self> {
        let (segment, mut attributes) = (ray.segment(filter)?, filter.attributes);
        attributes.excluded |= Flag::NotPickable.into();
        let gauge = RoughRay::new(UnitRay {
            box_slack: BOX_SLACK,
            box_margin: filter.tolerance * (1.0 + BOX_SLACK),
            ..segment.ray
        });
        Some(Self {
            scene: frame.scene,
            segment,
            search: frame.nearest_first(gauge, attributes, Reads::Shapes)?,
        })
    }

    /// Runs `test` on each pickable node whose box the ray meets, and passes each hit or error to
    /// `report`. If `report` returns a distance, nodes beyond it are left out from then on.
    #[inline]
    pub(super) fn run(
        &mut self,
        filter: &Filter,
        mut test: impl FnMut(&Probe<'_>) -> Result<Option<SurfaceHit>, Error>,
        mut report: impl FnMut(Outcome) -> Option<f32>,
    ) {
        let mut frontier = None;
        while self.advance(&mut frontier, filter, &mut test, &mut report) {}
    }

    /// Does [a part](NearestFirst::advance) of [`Cast::run`], and returns whether any is left.
    #[inline(always)]
    pub(super) fn advance(
        &mut self,
        frontier: &mut Option<Frontier>,
        filter: &Filter,
        mut test: impl FnMut(&Probe<'_>) -> Result<Option<SurfaceHit>, Error>,
        mut report: impl FnMut(Outcome) -> Option<f32>,
    ) -> bool {
        self.search.advance(frontier, &mut |met: Met| {
            let node = NodeRef::new(self.scene, met.at);
            if node.hit_mode() == HitMode::Gpu {
                return None;
            }
            let probe = Probe::new(node, self.segment, met.distance, filter)?;
            let result = match test(&probe) {
                Ok(hit) => Ok(probe.to_world(met.node, hit?)?),
                Err(error) => Err(error),
            };
            let distance = result
                .as_ref()
                .map_or(probe.box_distance(), |pick| pick.distance);
            report(Outcome {
                distance,
                node: met.node,
                result,
            })
        })
    }
}
