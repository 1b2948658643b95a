//! What triangles, line segments and points have in common.

use std::array::from_fn;
use std::iter;
use std::ops::Range;
use std::sync::Arc;

use super::{
    FeatureIds, MorphReach, MorphTargets, Run, Tally, VertexWeights, items_of, tree_by_medians,
};
use crate::base::box_tree::BoxTree;
use crate::math::{Precise, widen};
use crate::{Aabb, Error};

/// The *elements* of a mesh that have `N` corners each: its points, segments or triangles.
#[derive(Clone)]
pub(crate) struct Elements<const N: usize> {
    vertices: Arc<[[f32; 3]]>,
    indices: Arc<[[u32; N]]>,
    tree: Option<Arc<BoxTree>>,
    details: Option<Arc<Details>>,
}

/// What most meshes lack.
#[derive(Clone, Default)]
struct Details {
    /// Where each primitive's elements end. It is empty if they are all of the first.
    primitive_ends: Box<[usize]>,
    weights: Option<VertexWeights>,
    morph_targets: Option<MorphTargets>,
    feature_ids: Box<[FeatureIds]>,
    /// With weights or morph targets, an entry for every [`Run::LEN`] elements.
    runs: Box<[Option<Run>]>,
    /// With morph targets, an entry for each run.
    reaches: Box<[MorphReach]>,
}

impl<const N: usize> Elements<N> {
    pub(crate) fn new(vertices: Arc<[[f32; 3]]>, indices: Arc<[[u32; N]]>) -> Result<Self, Error> {
        let mut all = indices.as_flattened().iter().map(|&index| index as usize);
        if let Some(index) = all.find(|&index| index >= vertices.len()) {
            let vertices = vertices.len();
            return Err(Error::VertexIndex { index, vertices });
        }
        let items = items_of(&indices, |corners| {
            let points = corners.map(|corner| vertices[corner as usize]);
            let is_finite = points.as_flattened().iter().all(|n| n.is_finite());
            let boxes = points.into_iter().map(|point| Aabb::new(point, point));
            boxes.reduce(Aabb::union).filter(|_| is_finite)
        });
        let tree = items.map(if N == 1 {
            tree_by_medians
        } else {
            BoxTree::by_area
        });
        Ok(Self {
            vertices,
            indices,
            tree: tree.map(Arc::new),
            details: None,
        })
    }

    /// Gives each primitive in turn as many elements as `counts` says.
    pub(crate) fn with_primitives(
        mut self,
        counts: impl IntoIterator<Item = usize>,
    ) -> Result<Self, Error> {
        let (mut counted, elements) = (0_usize, self.len());
        let add = |count| {
            counted = counted.saturating_add(count);
            counted
        };
        let ends: Box<[usize]> = counts.into_iter().map(add).collect();
        if counted != elements {
            return Err(Error::PrimitiveCounts {
                needed: elements,
                given: counted,
            });
        }
        if ends.len() > 1 {
            self.details_mut().primitive_ends = ends;
        } else if self.details.is_some() {
            self.details_mut().primitive_ends = Box::default();
        }
        Ok(self)
    }

    pub(crate) fn with_vertex_weights(mut self, weights: VertexWeights) -> Result<Self, Error> {
        let (needed, given) = (self.vertices.len(), weights.vertex_count());
        if given != needed {
            return Err(Error::VertexWeightCount { needed, given });
        }
        self.details_mut().weights = Some(weights);
        self.make_runs();
        Ok(self)
    }

    pub(crate) fn with_morph_targets(mut self, targets: MorphTargets) -> Result<Self, Error> {
        let (offsets, vertices) = (targets.vertex_count(), self.vertices.len());
        // An empty list of targets has nothing to count vertices by, and fits any mesh.
        if targets.target_count() == 0 {
            let details = self.details_mut();
            (details.morph_targets, details.reaches) = Default::default();
            return Ok(self);
        }
        if offsets != vertices {
            return Err(Error::MorphOffsetCount {
                needed: vertices,
                given: offsets,
            });
        }
        let by_vertex =
            Vec::from_iter((0..vertices).map(|vertex| MorphReach::of_vertex(&targets, vertex)));
        let reaches = self.indices.chunks(Run::LEN).map(|elements| {
            let corners = elements.as_flattened().iter();
            let reaches = corners.map(|&corner| by_vertex[corner as usize]);
            reaches.fold(MorphReach::default(), MorphReach::union)
        });
        let reaches = reaches.collect();
        let details = self.details_mut();
        (details.morph_targets, details.reaches) = (Some(targets), reaches);
        if details.runs.is_empty() {
            self.make_runs();
        }
        Ok(self)
    }

    pub(crate) fn with_feature_ids(
        mut self,
        sets: impl IntoIterator<Item = FeatureIds>,
    ) -> Result<Self, Error> {
        let sets = FeatureIds::checked(sets, self.vertices.len())?;
        if !sets.is_empty() || self.details.is_some() {
            self.details_mut().feature_ids = sets;
        }
        Ok(self)
    }

    fn make_runs(&mut self) {
        let run =
            |all: &[[u32; N]]| Run::new(all.as_flattened(), &self.vertices, self.vertex_weights());
        self.details_mut().runs = self.indices.chunks(Run::LEN).map(run).collect();
    }

    fn details_mut(&mut self) -> &mut Details {
        Arc::make_mut(self.details.get_or_insert_default())
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.indices.len()
    }

    #[inline]
    pub(crate) fn vertices(&self) -> &[[f32; 3]] {
        &self.vertices
    }

    #[inline]
    pub(crate) fn indices(&self) -> &[[u32; N]] {
        &self.indices
    }

    /// The corners of one element, as they are stored.
    #[inline(always)]
    pub(crate) fn corners(&self, element: usize) -> [[f32; 3]; N] {
        let corners = &self.indices[element];
        from_fn(|corner| self.vertices[corners[corner] as usize])
    }

    /// The same in f64.
    #[inline(always)]
    pub(crate) fn wide_corners(&self, element: usize) -> [Precise; N] {
        let corners = self.corners(element);
        from_fn(|corner| widen(corners[corner]))
    }

    /// The tree of the elements' stored boxes, whose ids are their indexes. It leaves out those
    /// that are not finite. A small mesh has none.
    #[inline]
    pub(crate) fn tree(&self) -> Option<&BoxTree> {
        self.tree.as_deref()
    }

    pub(crate) fn vertex_weights(&self) -> Option<&VertexWeights> {
        self.details.as_ref()?.weights.as_ref()
    }

    #[inline]
    pub(crate) fn morph_targets(&self) -> Option<&MorphTargets> {
        self.details.as_ref()?.morph_targets.as_ref()
    }

    pub(crate) fn feature_ids(&self) -> &[FeatureIds] {
        self.details.as_ref().map_or(&[], |all| &all.feature_ids)
    }

    /// How far morph targets can move each run. It is empty without them.
    pub(crate) fn reaches(&self) -> &[MorphReach] {
        self.details.as_ref().map_or(&[], |all| &all.reaches)
    }

    /// The elements of each run, and what bounds the run if anything does.
    pub(crate) fn runs(&self) -> impl Iterator<Item = (Range<usize>, Option<&Run>)> {
        let runs = self.details.as_ref().map_or(&[][..], |all| &all.runs);
        let starts = (0..self.len()).step_by(Run::LEN);
        starts.map(|start| {
            let run = runs.get(start / Run::LEN).and_then(Option::as_ref);
            (start..self.len().min(start + Run::LEN), run)
        })
    }

    fn primitive_ends(&self) -> &[usize] {
        self.details.as_ref().map_or(&[], |all| &all.primitive_ends)
    }

    /// The elements of a primitive, if there is such a primitive.
    pub(crate) fn primitive(&self, primitive: usize) -> Option<Range<usize>> {
        match (self.primitive_ends(), primitive) {
            ([], 0) => Some(0..self.len()),
            ([end, ..], 0) => Some(0..*end),
            (ends, _) => Some(*ends.get(primitive - 1)?..*ends.get(primitive)?),
        }
    }

    /// The elements of each primitive in turn.
    pub(crate) fn primitives(&self) -> impl Iterator<Item = Range<usize>> {
        iter::successors(Some(0), |primitive| Some(primitive + 1))
            .map_while(|primitive| self.primitive(primitive))
    }

    pub(crate) fn primitive_of(&self, element: usize) -> usize {
        self.primitive_ends().partition_point(|&end| end <= element)
    }

    pub(super) fn add_to(&self, tally: &mut Tally) {
        tally.add(&self.vertices);
        tally.add(&self.indices);
        if let Some(tree) = self.tree.as_ref().and_then(|tree| tally.add(tree)) {
            tally.bytes += tree.heap_bytes();
        }
        if let Some(details) = self.details.as_ref().and_then(|all| tally.add(all)) {
            tally.bytes += size_of_val(&*details.primitive_ends) + size_of_val(&*details.runs);
            tally.bytes += size_of_val(&*details.reaches);
            details.feature_ids.iter().for_each(|set| set.add_to(tally));
            details.weights.iter().for_each(|all| all.add_to(tally));
            details
                .morph_targets
                .iter()
                .for_each(|all| all.add_to(tally));
        }
    }

    /// A value that is equal for two lists of elements exactly if one is a clone of the other.
    #[cfg(feature = "gltf")]
    pub(crate) fn identity(&self) -> [usize; 2] {
        let details = self.details.as_ref();
        let details = details.map_or(0, |all| Arc::as_ptr(all).addr());
        [Arc::as_ptr(&self.indices).addr(), details]
    }
}

impl<const N: usize> PartialEq for Elements<N> {
    fn eq(&self, other: &Self) -> bool {
        self.vertices == other.vertices
            && self.indices == other.indices
            && self.primitives().eq(other.primitives())
            && self.vertex_weights() == other.vertex_weights()
            && self.morph_targets() == other.morph_targets()
            && self.feature_ids() == other.feature_ids()
    }
}
