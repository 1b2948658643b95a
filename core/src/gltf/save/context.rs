//! What a codec is given, to turn the handles in a component into values and back.

use std::fmt;

use super::Checked;
use super::scene::Tables;
use crate::gltf::Imported;
use crate::gltf::json::Id;
use crate::{GeometryId, NodeId, Value};

/// The only key of the object that stands for a handle. It lets a program without the codec find
/// the handles in a component, and keep them right.
pub(super) const NODE_KEY: &str = "PLEACH_node";
const GEOMETRY_KEY: &str = "PLEACH_geometry";

/// The number under `key`, if the value is an object with that alone.
pub(super) fn tagged(value: &Value, key: &str) -> Option<Id> {
    Id::from_value(value.as_map().filter(|map| map.len() == 1)?.get(key)?)
}

/// Visits the handles in a value. The reader's limit on nesting bounds the recursion.
pub(super) fn visit_handles(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    if tagged(value, NODE_KEY)
        .or(tagged(value, GEOMETRY_KEY))
        .is_some()
    {
        return visit(value);
    }
    match value {
        Value::List(parts) => parts.iter_mut().for_each(|v| visit_handles(v, visit)),
        Value::Map(parts) => parts.values_mut().for_each(|v| visit_handles(v, visit)),
        _ => {}
    }
}

fn tag(key: &str, id: Option<Id>) -> Value {
    id.map_or(Value::Null, |id| Value::from_iter([(key, id.to_value())]))
}

/// What a [codec](super::Codecs) can ask while it saves a component.
pub struct SaveContext<'a>(pub(super) &'a Tables<'a>);

impl SaveContext<'_> {
    /// The value that stands for a node: `{"PLEACH_node": id}` with its stable id, or null if it is
    /// dead.
    pub fn value_of_node(&self, node: NodeId) -> Value {
        let node = self.0.scene.node(node).ok();
        tag(NODE_KEY, node.map(|node| Id(node.stable_id().0)))
    }

    /// The value that stands for a geometry: `{"PLEACH_geometry": index}` with its place among the
    /// [scene's](crate::Scene::geometries), or null if it is dead.
    pub fn value_of_geometry(&self, geometry: GeometryId) -> Value {
        let index = self.0.geometry(geometry);
        tag(GEOMETRY_KEY, index.map(|index| Id(index.get() as u64)))
    }
}

/// What a [codec](super::Codecs) can ask while it loads a component.
pub struct LoadContext<'a>(Option<Spawned<'a>>);

struct Spawned<'a> {
    saved: &'a Checked,
    imported: &'a Imported,
    /// By index into the saved ones.
    geometries: &'a [Option<GeometryId>],
}

impl<'a> LoadContext<'a> {
    /// For the check that comes before any node is spawned.
    pub(super) const EARLY: Self = Self(None);

    pub(in crate::gltf) fn of(
        saved: &'a Checked,
        imported: &'a Imported,
        geometries: &'a [Option<GeometryId>],
    ) -> Self {
        Self(Some(Spawned {
            saved,
            imported,
            geometries,
        }))
    }

    /// The node that a [value](SaveContext::value_of_node) stands for. If there is none, it is
    /// [`NodeId::DEAD`].
    pub fn node_of(&self, value: &Value) -> NodeId {
        let find = |all: &Spawned<'_>| {
            let id = tagged(value, NODE_KEY)?;
            all.imported.node(all.saved.node_with(id)?)
        };
        self.0.as_ref().and_then(find).unwrap_or(NodeId::DEAD)
    }

    /// The geometry that a [value](SaveContext::value_of_geometry) stands for. If there is none, it
    /// is [`GeometryId::DEAD`].
    pub fn geometry_of(&self, value: &Value) -> GeometryId {
        let find = |all: &Spawned<'_>| {
            let Id(index) = tagged(value, GEOMETRY_KEY)?;
            *all.geometries.get(usize::try_from(index).ok()?)?
        };
        self.0.as_ref().and_then(find).unwrap_or(GeometryId::DEAD)
    }
}

impl fmt::Debug for SaveContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SaveContext").finish_non_exhaustive()
    }
}

impl fmt::Debug for LoadContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoadContext").finish_non_exhaustive()
    }
}
