//! Triangles, lines and points: the public faces of [`Elements`].

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{Elements, FeatureIds, MorphTargets, Tally, VertexWeights};
use crate::Error;

/// A geometry's triangles, in its own space. Seen from the front, their corners run anticlockwise.
///
/// Clones share the data, and the tree that picks search it by.
#[derive(Clone, PartialEq)]
pub struct Triangles(Elements<3>);

/// A geometry's line segments, in its own space. A pick hits them within a
/// [tolerance](crate::Filter::with_tolerance).
///
/// Clones share the data, and the tree that picks search it by.
// Few geometries have lines or points, so those are kept to the size of a pointer.
#[derive(Clone, PartialEq)]
pub struct Lines(Arc<Elements<2>>);

/// A geometry's points, in its own space. A pick hits them within a
/// [tolerance](crate::Filter::with_tolerance).
///
/// Clones share the data, and the tree that picks search it by.
#[derive(Clone, PartialEq)]
pub struct Points(Arc<Elements<1>>);

impl Triangles {
    /// The triangles with these corners, which are indexes into `vertices`. It copies both.
    ///
    /// Over 16 triangles also get a tree, of up to 17 bytes each. It is built here, on this
    /// thread, in time n log n. Clone the result rather than make it again.
    ///
    /// # Errors
    /// [`Error::VertexIndex`].
    pub fn new<P: Into<[f32; 3]>>(
        vertices: impl IntoIterator<Item = P>,
        indices: impl IntoIterator<Item = [u32; 3]>,
    ) -> Result<Self, Error> {
        let vertices = vertices.into_iter().map(P::into).collect();
        Elements::new(vertices, indices.into_iter().collect()).map(Self::from_elements)
    }

    /// Each triangle's three indexes.
    pub fn indices(&self) -> &[[u32; 3]] {
        self.0.indices()
    }

    fn into_elements(self) -> Elements<3> {
        self.0
    }
}

impl Lines {
    /// The segments with these ends, which are indexes into `vertices`. It copies both, and costs
    /// what [`Triangles::new`] does.
    ///
    /// ```
    /// let square = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]];
    /// let strip = pleach::Lines::new(square, (0..3).map(|i| [i, i + 1]))?;
    /// let closed = pleach::Lines::new(square, (0..4).map(|i| [i, (i + 1) % 4]))?;
    /// assert_eq!(closed.indices()[..3], *strip.indices());
    /// # Ok::<(), pleach::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::VertexIndex`].
    pub fn new<P: Into<[f32; 3]>>(
        vertices: impl IntoIterator<Item = P>,
        indices: impl IntoIterator<Item = [u32; 2]>,
    ) -> Result<Self, Error> {
        let vertices = vertices.into_iter().map(P::into).collect();
        Elements::new(vertices, indices.into_iter().collect()).map(Self::from_elements)
    }

    /// Each segment's two indexes.
    pub fn indices(&self) -> &[[u32; 2]] {
        self.0.indices()
    }

    fn into_elements(self) -> Elements<2> {
        Arc::unwrap_or_clone(self.0)
    }

    pub(super) fn add_to(&self, tally: &mut Tally) {
        tally.add(&self.0).inspect(|all| all.add_to(tally));
    }
}

impl Points {
    /// A point at each of these vertices, or of the first 2³² if there are more. It copies them,
    /// and costs what [`Triangles::new`] does.
    pub fn new<P: Into<[f32; 3]>>(vertices: impl IntoIterator<Item = P>) -> Self {
        let vertices: Arc<[_]> = vertices.into_iter().map(P::into).collect();
        let indices = (0..=u32::MAX).take(vertices.len()).map(|index| [index]);
        let elements = Elements::new(vertices, indices.collect());
        Self::from_elements(elements.expect("each index is that of a vertex"))
    }

    fn into_elements(self) -> Elements<1> {
        Arc::unwrap_or_clone(self.0)
    }

    pub(super) fn add_to(&self, tally: &mut Tally) {
        tally.add(&self.0).inspect(|all| all.add_to(tally));
    }
}

/// Defines what the three types have in common.
macro_rules! common_methods {
    ($($type:ident of $corners:literal corners, $noun:literal;)*) => {$(
        impl $type {
            /// The vertices.
            pub fn vertices(&self) -> &[[f32; 3]] {
                self.0.vertices()
            }

            #[doc = concat!("Divides the ", $noun, " among the mesh's primitives, which a")]
            /// [hit](crate::PickHit::primitive) then names. `counts` says how many each primitive
            /// has, in order, and may hold zeros. At first they are all of primitive 0.
            ///
            /// # Errors
            /// [`Error::PrimitiveCounts`].
            pub fn with_primitives(
                self,
                counts: impl IntoIterator<Item = usize>,
            ) -> Result<Self, Error> {
                self.into_elements().with_primitives(counts).map(Self::from_elements)
            }

            #[doc = concat!("The indexes of a primitive's ", $noun, ", or `None` if there is no")]
            /// such primitive.
            pub fn primitive(&self, primitive: usize) -> Option<Range<usize>> {
                self.0.primitive(primitive)
            }

            /// Gives the vertices their joints, so that a node with a [`Skin`](crate::Skin) is
            #[doc = concat!("picked in its pose. It takes time linear in the ", $noun, ".")]
            ///
            /// # Errors
            /// [`Error::VertexWeightCount`].
            pub fn with_vertex_weights(self, weights: VertexWeights) -> Result<Self, Error> {
                self.into_elements().with_vertex_weights(weights).map(Self::from_elements)
            }

            /// The joints of the vertices, if they have been given.
            pub fn vertex_weights(&self) -> Option<&VertexWeights> {
                self.0.vertex_weights()
            }

            /// Gives the vertices their morph targets, or with an empty list takes those away. A node is
            /// then picked in the shape that its [morph weights](crate::NodeRef::morph_weights) give it.
            #[doc = concat!("It takes time linear in the ", $noun, " and the offsets.")]
            ///
            /// # Errors
            /// [`Error::MorphOffsetCount`].
            pub fn with_morph_targets(self, targets: MorphTargets) -> Result<Self, Error> {
                self.into_elements().with_morph_targets(targets).map(Self::from_elements)
            }

            /// The morph targets, if any have been given.
            pub fn morph_targets(&self) -> Option<&MorphTargets> {
                self.0.morph_targets()
            }

            /// Gives the vertices these sets of feature ids, in place of any that they had.
            ///
            /// # Errors
            /// [`Error::FeatureRange`].
            pub fn with_feature_ids(
                self,
                sets: impl IntoIterator<Item = FeatureIds>,
            ) -> Result<Self, Error> {
                self.into_elements().with_feature_ids(sets).map(Self::from_elements)
            }

            /// The vertices' sets of feature ids.
            pub fn feature_ids(&self) -> &[FeatureIds] {
                self.0.feature_ids()
            }

            #[inline]
            pub(crate) fn elements(&self) -> &Elements<$corners> {
                &self.0
            }

            pub(crate) fn from_elements(elements: Elements<$corners>) -> Self {
                Self(elements.into())
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{} {}", self.0.len(), $noun)
            }
        }
    )*};
}

common_methods! {
    Triangles of 3 corners, "triangles";
    Lines of 2 corners, "segments";
    Points of 1 corners, "points";
}
