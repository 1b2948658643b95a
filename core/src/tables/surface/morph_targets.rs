//! How far each morph target moves each vertex of a mesh.

use std::fmt;
use std::sync::Arc;

use super::Tally;
use crate::Error;
use crate::math::{Precise, add_scaled, widen};

/// The other shapes of a mesh, so that a pick can meet it as a node's
/// [morph weights](crate::NodeRef::morph_weights) have it.
///
/// A target has an offset for each vertex. A vertex moves by each of its offsets times that target's
/// weight, and then a skin or an instance places it. The node's box does not follow its weights, so the
/// geometry's bounds, and those of its joints, have to hold every shape that it takes.
///
/// Only the offsets that are not zero take memory. Clones share the data.
///
/// ```
/// use pleach::{MorphTargets, Triangles};
///
/// let corners = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
/// let (wide, tall) = ([[0.0; 3], [2.0, 0.0, 0.0], [0.0; 3]], [[0.0; 3], [0.0; 3], [0.0, 3.0, 0.0]]);
/// let sail = Triangles::new(corners, [[0, 1, 2]])?.with_morph_targets(MorphTargets::new([wide, tall])?)?;
/// assert_eq!(sail.morph_targets().unwrap().offset(1, 2), Some([0.0, 3.0, 0.0]));
/// # Ok::<(), pleach::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct MorphTargets {
    /// By vertex, and then by target.
    offsets: Arc<[MorphOffset]>,
    /// Where each vertex's offsets start, and then where the last one's end.
    starts: Arc<[usize]>,
    target_count: usize,
}

/// How far one target moves a vertex.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct MorphOffset {
    pub(crate) target: u32,
    pub(crate) offset: [f32; 3],
}

impl MorphTargets {
    /// These targets, or the first 2³² if there are more, each with an offset for every vertex. It takes
    /// time linear in the offsets, and n log n in those that are not zero.
    ///
    /// # Errors
    /// [`Error::InvalidMorphTarget`].
    pub fn new<P: Into<[f32; 3]>>(
        targets: impl IntoIterator<Item = impl IntoIterator<Item = P>>,
    ) -> Result<Self, Error> {
        let (mut moved, mut vertex_count, mut target_count) = (Vec::new(), None, 0);
        for (target, offsets) in (0..=u32::MAX).zip(targets) {
            let mut vertex = 0;
            for offset in offsets.into_iter().map(P::into) {
                if offset != [0.0; 3] {
                    moved.push((vertex, MorphOffset { target, offset }));
                }
                vertex += 1;
            }
            if *vertex_count.get_or_insert(vertex) != vertex {
                let target = target_count;
                return Err(Error::InvalidMorphTarget { target });
            }
            target_count += 1;
        }
        moved.sort_by_key(|&(vertex, _)| vertex);
        let mut later = &moved[..];
        let by_vertex = (0..vertex_count.unwrap_or(0)).map(|vertex| {
            let count = later.iter().take_while(|(of, _)| *of == vertex).count();
            let own = later.split_off(..count).unwrap_or_default();
            own.iter().map(|&(_, offset)| offset)
        });
        Self::by_vertex(target_count, by_vertex)
    }

    /// How many targets there are.
    pub fn target_count(&self) -> usize {
        self.target_count
    }

    /// How many vertices each has offsets for.
    pub fn vertex_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// How far a target moves a vertex at a weight of one, or `None` if either does not exist.
    pub fn offset(&self, target: usize, vertex: usize) -> Option<[f32; 3]> {
        (target < self.target_count && vertex < self.vertex_count()).then(|| {
            let own = self.of(vertex);
            let found = own.binary_search_by_key(&target, |each| each.target as usize);
            found.map_or([0.0; 3], |index| own[index].offset)
        })
    }
}

impl MorphTargets {
    /// From the offsets of each vertex in turn, which have to be in the order of their targets.
    pub(crate) fn by_vertex(
        target_count: usize,
        vertices: impl IntoIterator<Item = impl IntoIterator<Item = MorphOffset>>,
    ) -> Result<Self, Error> {
        let (mut offsets, mut starts) = (Vec::new(), vec![0]);
        for own in vertices {
            let mut allowed = 0..target_count;
            for each in own.into_iter().filter(|each| each.offset != [0.0; 3]) {
                let target = each.target as usize;
                if !allowed.contains(&target) || !each.offset.iter().all(|n| n.is_finite()) {
                    return Err(Error::InvalidMorphTarget { target });
                }
                allowed.start = target + 1;
                offsets.push(each);
            }
            starts.push(offsets.len());
        }
        Ok(Self {
            offsets: offsets.into(),
            starts: starts.into(),
            target_count,
        })
    }

    /// The offsets of a vertex that exists, without those that are zero.
    #[inline]
    pub(crate) fn of(&self, vertex: usize) -> &[MorphOffset] {
        &self.offsets[self.starts[vertex]..self.starts[vertex + 1]]
    }

    /// Where `weights` take a vertex from the place where it is stored.
    pub(crate) fn morphed(&self, vertex: usize, stored: Precise, weights: &[f32]) -> Precise {
        self.of(vertex).iter().fold(stored, |point, each| {
            let weight = weights.get(each.target as usize).copied().unwrap_or(0.0);
            add_scaled(point, weight.into(), widen(each.offset))
        })
    }

    pub(super) fn add_to(&self, tally: &mut Tally) {
        tally.add(&self.offsets);
        tally.add(&self.starts);
    }
}

impl fmt::Debug for MorphTargets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (targets, vertices) = (self.target_count, self.vertex_count());
        write!(f, "{targets} morph targets of {vertices} vertices")
    }
}
