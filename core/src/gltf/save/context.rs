//! What a codec is given, to turn the handles in a component into values and back.

use std::fmt;

use super::Checked;
use crate::gltf::Imported;
use crate::gltf::json::Id;
use crate::{NodeId, Scene, Value};

/// What a [codec](super::Codecs) can ask while it saves a component.
pub struct SaveContext<'a>(pub(super) &'a Scene);

impl SaveContext<'_> {
    /// The value that stands for a node: its stable id, or null if it is dead.
    pub fn value_of(&self, node: NodeId) -> Value {
        let id = self.0.node(node).map(|node| Id(node.stable_id().0));
        id.map_or(Value::Null, Id::to_value)
    }
}

/// What a [codec](super::Codecs) can ask while it loads a component.
pub struct LoadContext<'a>(Option<Spawned<'a>>);

struct Spawned<'a> {
    saved: &'a Checked,
    imported: &'a Imported,
}

impl<'a> LoadContext<'a> {
    /// For the check that comes before any node is spawned.
    pub(super) const EARLY: Self = Self(None);

    pub(in crate::gltf) fn of(saved: &'a Checked, imported: &'a Imported) -> Self {
        Self(Some(Spawned { saved, imported }))
    }

    /// The node that a [value](SaveContext::value_of) stands for. If there is none, it is
    /// [`NodeId::DEAD`].
    pub fn node_of(&self, value: &Value) -> NodeId {
        let find = |Spawned { saved, imported }: &Spawned<'_>| {
            imported.node(saved.node_with(Id::from_value(value)?)?)
        };
        self.0.as_ref().and_then(find).unwrap_or(NodeId::DEAD)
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
