//! Which feature, such as a building, each vertex or instance belongs to.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::Tally;
use crate::Error;

/// What is stored for a vertex or an instance that belongs to no feature.
const NO_FEATURE: u32 = u32::MAX;

/// One set of feature ids: the feature, such as a building, that each vertex of a merged mesh or each
/// instance belongs to. [A hit](crate::PickHit::features) then names it.
///
/// A mesh may have several sets, such as one of buildings and one of storeys. Each takes 4 bytes for an
/// id, and clones share those.
///
/// ```
/// use pleach::{Aabb, FeatureIds, Filter, Ray, Scene, Triangles};
///
/// let roof = |x: f32| [[x, 0.0, 0.0], [x + 1.0, 0.0, 0.0], [x, 1.0, 0.0]];
/// let buildings = FeatureIds::new([17, 17, 17, 42, 42, 42]).with_label("building");
/// let roofs = Triangles::new([roof(0.0), roof(5.0)].concat(), [[0, 1, 2], [3, 4, 5]])?;
///
/// let mut scene = Scene::new();
/// let geometry = scene.add_geometry(Aabb::new([0.0; 3], [6.0, 1.0, 0.0]))?;
/// scene.set_geometry_triangles(geometry, Some(roofs.with_feature_ids([buildings])?))?;
/// let tile = scene.spawn(None)?;
/// scene.node_mut(tile)?.set_geometry(Some(geometry))?;
///
/// let ray = Ray::new([5.2, 0.2, 9.0], [0.0, 0.0, -1.0]);
/// let hit = scene.update().pick(&ray, &Filter::new())?.unwrap();
/// let feature = hit.features(&scene).next().unwrap();
/// assert_eq!((feature.label, feature.id), (Some("building"), 42));
/// # Ok::<(), pleach::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct FeatureIds {
    ids: Arc<[u32]>,
    first: usize,
    label: Option<Arc<str>>,
    property_table: Option<u32>,
}

impl FeatureIds {
    /// An id for each vertex or instance in turn. `None` and `u32::MAX` stand for no feature. It copies
    /// them.
    pub fn new<I: Into<Option<u32>>>(ids: impl IntoIterator<Item = I>) -> Self {
        let ids = ids.into_iter().map(|id| id.into().unwrap_or(NO_FEATURE));
        Self {
            ids: ids.collect(),
            first: 0,
            label: None,
            property_table: None,
        }
    }

    /// Gives the ids to the vertices or instances from `first` on, and not from 0. In this way each
    /// primitive of a mesh can have sets of its own.
    #[must_use]
    pub fn starting_at(self, first: usize) -> Self {
        Self { first, ..self }
    }

    /// Names the set.
    #[must_use]
    pub fn with_label(self, label: &str) -> Self {
        let label = Some(label.into());
        Self { label, ..self }
    }

    /// Says which table of yours the ids are rows of. In glTF it is one of `EXT_structural_metadata`.
    #[must_use]
    pub fn with_property_table(self, table: u32) -> Self {
        let property_table = Some(table);
        Self {
            property_table,
            ..self
        }
    }

    /// The indexes of the vertices or instances that it covers.
    pub fn range(&self) -> Range<usize> {
        self.first..self.first.saturating_add(self.ids.len())
    }

    /// The id of a vertex or an instance. `None` if that has no feature, or is outside the
    /// [range](Self::range).
    pub fn get(&self, index: usize) -> Option<u32> {
        let id = *self.ids.get(index.checked_sub(self.first)?)?;
        (id != NO_FEATURE).then_some(id)
    }

    /// The set's name, if it has one.
    pub fn label(&self) -> Option<&str> {
        self.label.as_deref()
    }

    /// The index of its table, if it has one.
    pub fn property_table(&self) -> Option<u32> {
        self.property_table
    }

    #[cfg(feature = "gltf")]
    pub(crate) fn described(self, label: Option<&str>, property_table: Option<u32>) -> Self {
        let label = label.map(Arc::from);
        Self {
            label,
            property_table,
            ..self
        }
    }

    /// Collects sets for something that has `len` vertices or instances.
    pub(super) fn checked(
        sets: impl IntoIterator<Item = Self>,
        len: usize,
    ) -> Result<Box<[Self]>, Error> {
        let check = |set: Self| match set.range().end {
            end if end > len => Err(Error::FeatureRange { end, len }),
            _ => Ok(set),
        };
        sets.into_iter().map(check).collect()
    }

    pub(super) fn add_to(&self, tally: &mut Tally) {
        tally.bytes += size_of::<Self>();
        tally.add(&self.ids);
        self.label.iter().for_each(|label| _ = tally.add(label));
    }
}

impl fmt::Debug for FeatureIds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FeatureIds")
            .field("range", &self.range())
            .field("label", &self.label)
            .field("property_table", &self.property_table)
            .finish_non_exhaustive()
    }
}
