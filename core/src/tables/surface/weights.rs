//! Which joints move each vertex of a skinned mesh.

use std::fmt;
use std::sync::Arc;

use super::Tally;
use crate::Error;

/// One joint's share in moving a vertex.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Influence {
    /// The joint's position in the node's [`Skin`](crate::Skin).
    pub joint: u32,
    /// Its weight.
    pub weight: f32,
}

impl Influence {
    /// The influence of a joint with a weight.
    pub fn new(joint: u32, weight: f32) -> Self {
        Self { joint, weight }
    }
}

/// The joints that move each vertex of a mesh, so that a pick can meet it in its pose.
///
/// A vertex goes to the mean of the places where its joints take it, so its weights need not sum
/// to 1. One without any weight stays where it would be without a skin. The node's box follows its
/// joints alone, so for a pick to find such a vertex, make the node one of its own joints.
///
/// Clones share the data.
///
/// ```
/// use pleach::{Influence, Triangles, VertexWeights};
///
/// let [hip, knee] = [0, 1].map(|joint| Influence::new(joint, 1.0));
/// let weights = VertexWeights::new([vec![hip], vec![hip, knee], vec![knee]])?;
/// let corners = [[0.0, 2.0, 0.0], [1.0, 1.0, 0.0], [0.0, 0.0, 0.0]];
/// let leg = Triangles::new(corners, [[0, 2, 1]])?.with_vertex_weights(weights)?;
/// assert_eq!(leg.vertex_weights().unwrap().influences(1), Some(&[hip, knee][..]));
/// # Ok::<(), pleach::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct VertexWeights {
    influences: Arc<[Influence]>,
    /// Where each vertex's influences start, and then where the last one's end.
    starts: Arc<[usize]>,
    joint_count: usize,
}

impl VertexWeights {
    /// How many joints may move one vertex. A later release may raise it.
    pub const MAX_INFLUENCES: usize = 32;

    /// The weights of vertices that have these influences. Those of weight zero are left out.
    ///
    /// # Errors
    /// [`Error::InvalidVertexWeights`].
    pub fn new(
        vertices: impl IntoIterator<Item = impl IntoIterator<Item = Influence>>,
    ) -> Result<Self, Error> {
        let (mut influences, mut starts, mut joint_count) = (Vec::new(), vec![0], 0);
        for (vertex, own) in vertices.into_iter().enumerate() {
            let moving = own.into_iter().filter(|own| own.weight != 0.0);
            for (rank, influence @ Influence { joint, weight }) in moving.enumerate() {
                if rank == Self::MAX_INFLUENCES || weight < 0.0 || !weight.is_finite() {
                    return Err(Error::InvalidVertexWeights { vertex });
                }
                joint_count = joint_count.max((joint as usize).saturating_add(1));
                influences.push(influence);
            }
            starts.push(influences.len());
        }
        Ok(Self {
            influences: influences.into(),
            starts: starts.into(),
            joint_count,
        })
    }

    /// How many vertices it has weights for.
    pub fn vertex_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// How many joints a skin needs for these weights: one more than the greatest that they name.
    pub fn joint_count(&self) -> usize {
        self.joint_count
    }

    /// The influences on a vertex, or `None` if there is no such vertex.
    pub fn influences(&self, vertex: usize) -> Option<&[Influence]> {
        (vertex < self.vertex_count()).then(|| self.of(vertex))
    }

    /// The influences on a vertex that exists.
    #[inline]
    pub(crate) fn of(&self, vertex: usize) -> &[Influence] {
        &self.influences[self.starts[vertex]..self.starts[vertex + 1]]
    }

    pub(super) fn add_to(&self, tally: &mut Tally) {
        tally.add(&self.influences);
        tally.add(&self.starts);
    }
}

impl fmt::Debug for VertexWeights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "weights of {} vertices", self.vertex_count())
    }
}
