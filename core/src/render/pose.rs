//! Where the vertices of a morphed or skinned node are.

use std::ops::Range;

use crate::math::{Precise, WideAffine, WideBox, add_scaled, widen};
use crate::tables::{Elements, MorphReach, Run};
use crate::{Affine, Influence};

/// What moves the vertices of a node's mesh one by one: its morph weights, and then its skin.
///
/// With a skin they end up in the world. Without one they stay in the mesh's space.
#[derive(Clone, Copy)]
pub(crate) struct Pose<'a> {
    /// It is empty unless they move something.
    pub(crate) morph_weights: &'a [f32],
    pub(crate) skin: Option<SkinPose<'a>>,
}

/// The matrices that take the vertices of a skinned node to the world.
#[derive(Clone, Copy)]
pub(crate) struct SkinPose<'a> {
    /// It has every joint that the node's mesh names.
    pub(crate) palette: &'a [Affine],
    /// The node's own, for the vertices that no joint moves.
    pub(crate) world: Affine,
    pub(crate) is_mirrored: bool,
}

impl Pose<'_> {
    /// Whether the posed corners of a triangle run clockwise, seen from its front.
    pub(crate) fn is_mirrored(&self) -> bool {
        self.skin.is_some_and(|skin| skin.is_mirrored)
    }

    /// Whether it may take these elements away from where their tree has them.
    pub(crate) fn moves<const N: usize>(&self, elements: &Elements<N>) -> bool {
        self.skin.is_some() || elements.morph_targets().is_some()
    }

    /// The corners of an element of the node's mesh. A vertex comes out the same in each element that
    /// has it.
    #[inline]
    pub(crate) fn corners<const N: usize>(
        &self,
        elements: &Elements<N>,
        element: usize,
    ) -> [Precise; N] {
        let targets = elements
            .morph_targets()
            .filter(|_| !self.morph_weights.is_empty());
        let weights = elements.vertex_weights();
        elements.indices()[element].map(|corner| {
            let vertex = corner as usize;
            let stored = widen(elements.vertices()[vertex]);
            let point = targets.map_or(stored, |all| {
                all.morphed(vertex, stored, self.morph_weights)
            });
            match &self.skin {
                Some(skin) => skin.point(point, weights.map_or(&[], |all| all.of(vertex))),
                None => point,
            }
        })
    }

    /// The elements of each run, and a box that holds their finite [corners](Self::corners) if one is known.
    pub(crate) fn runs<const N: usize>(
        &self,
        elements: &Elements<N>,
    ) -> impl Iterator<Item = (Range<usize>, Option<WideBox>)> {
        /// More than a posed vertex can be rounded by, relative to the farthest of its places.
        const ROUNDING: f64 = 1e-13;
        let (reaches, margins) = (
            elements.reaches(),
            MorphReach::margins_at(self.morph_weights),
        );
        let bounds = move |index: usize, run: &Run| {
            let mut bounds = WideBox::from(run.bounds);
            if let Some(reach) = reaches
                .get(index)
                .filter(|_| !self.morph_weights.is_empty())
            {
                bounds = bounds.grown(margins.as_ref()?(reach));
            }
            let bounds = self.skin.map_or(bounds, |skin| skin.bounds(bounds, run));
            Some(bounds.grown([ROUNDING * bounds.magnitude(); 3]))
        };
        let runs = elements.runs().enumerate();
        runs.map(move |(index, (range, run))| (range, run.and_then(|run| bounds(index, run))))
    }
}

impl SkinPose<'_> {
    #[inline]
    fn point(&self, point: Precise, influences: &[Influence]) -> Precise {
        if influences.is_empty() {
            return WideAffine::from(self.world).point(point);
        }
        let (mut sum, mut total) = ([0.0; 3], 0.0);
        for influence in influences {
            let moved = WideAffine::from(self.palette[influence.joint as usize]).point(point);
            sum = add_scaled(sum, influence.weight.into(), moved);
            total += f64::from(influence.weight);
        }
        sum.map(|n| n / total)
    }

    /// The union of the places where a run's joints take a box of its vertices.
    fn bounds(&self, bounds: WideBox, run: &Run) -> WideBox {
        let joints = run
            .joints()
            .iter()
            .map(|&joint| self.palette[joint as usize]);
        let matrices = joints.chain(run.follows_node.then_some(self.world));
        let boxes = matrices.map(|matrix| bounds.transformed(&matrix.into()));
        boxes.reduce(WideBox::union).unwrap_or(bounds)
    }
}
