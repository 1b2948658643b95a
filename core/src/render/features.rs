//! The features that a hit lies on.

use crate::tables::{Elements, Surface};
use crate::{FeatureIds, PickHit, Scene};

/// A part of a merged mesh, or an instance, by its id in one set of [`FeatureIds`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Feature<'a> {
    /// The id.
    pub id: u32,
    /// Whether the set is one of the geometry's instances, and not of its vertices.
    pub is_of_instance: bool,
    /// The index of the set among those that cover the vertex or the instance. For a glTF file that is its
    /// index in the `featureIds` of the primitive or the node.
    pub set: usize,
    /// The set's [name](FeatureIds::label).
    pub label: Option<&'a str>,
    /// The set's [table](FeatureIds::property_table).
    pub property_table: Option<u32>,
}

impl PickHit {
    /// The features that were hit: the instance's in the order of their sets, and then the mesh's. A set
    /// that has no feature there is left out. Where an element's corners differ, the one with the greatest
    /// [weight](Self::barycentrics) counts.
    ///
    /// It reads the node's geometry as it is now, in time linear in its sets, and gives nothing for a dead
    /// node.
    pub fn features<'a>(&self, scene: &'a Scene) -> impl Iterator<Item = Feature<'a>> + use<'a> {
        let geometry = scene.node(self.node).ok().and_then(|node| node.geometry());
        let surface = geometry.and_then(|geometry| scene.surface(geometry).ok()?);
        let entries = surface.map(|all| [self.instance_entry(all), self.vertex_entry(all)]);
        entries
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(Entry::features)
    }

    fn instance_entry<'a>(&self, surface: &'a Surface) -> Option<Entry<'a>> {
        Some(Entry {
            sets: surface.instances.as_ref()?.feature_ids(),
            index: self.instance?,
            is_of_instance: true,
        })
    }

    fn vertex_entry<'a>(&self, Surface { mesh, .. }: &'a Surface) -> Option<Entry<'a>> {
        match (self.triangle, self.segment) {
            (Some(triangle), _) => self.nearest_corner(mesh.triangles()?, triangle),
            (_, Some(segment)) => self.nearest_corner(mesh.segments()?, segment),
            _ => self.nearest_corner(mesh.points()?, self.vertex?),
        }
    }

    fn nearest_corner<'a, const N: usize>(
        &self,
        elements: &'a Elements<N>,
        element: usize,
    ) -> Option<Entry<'a>> {
        let weights = self.barycentrics.unwrap_or_default();
        let heavier = |a: usize, b: usize| if weights[b] > weights[a] { b } else { a };
        Some(Entry {
            sets: elements.feature_ids(),
            index: elements.indices().get(element)?[(0..N).fold(0, heavier)] as usize,
            is_of_instance: false,
        })
    }
}

/// One vertex or instance, and the sets that may cover it.
#[derive(Clone, Copy)]
struct Entry<'a> {
    sets: &'a [FeatureIds],
    index: usize,
    is_of_instance: bool,
}

impl<'a> Entry<'a> {
    fn features(self) -> impl Iterator<Item = Feature<'a>> {
        let covering = self
            .sets
            .iter()
            .filter(move |ids| ids.range().contains(&self.index));
        covering.enumerate().filter_map(move |(set, ids)| {
            Some(Feature {
                id: ids.get(self.index)?,
                is_of_instance: self.is_of_instance,
                set,
                label: ids.label(),
                property_table: ids.property_table(),
            })
        })
    }
}
