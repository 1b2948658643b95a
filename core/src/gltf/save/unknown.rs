//! Keeps the saved components that no codec has read.

use std::fmt;

use super::context::{NODE_KEY, tagged, visit_handles};
use super::format::SavedComponent;
use super::{LoadContext, SaveContext};
use crate::{Component, GeometryId, NodeId, NodeMap, Value};

/// The component that holds a node's saved components that had no codec. A save writes them back.
///
/// The [handles](SaveContext::value_of_node) in them follow an import, a clone and a graft, as if a
/// [`remap`](Component::remap) resolved each.
#[derive(Clone)]
pub struct UnknownComponents {
    components: Vec<SavedComponent>,
    /// What each handle in those stands for now, in the order of [`visit_handles`].
    handles: Vec<Handle>,
}

#[derive(Clone, Copy)]
enum Handle {
    Node(NodeId),
    Geometry(GeometryId),
}

impl UnknownComponents {
    pub(super) fn new(mut components: Vec<SavedComponent>, context: &LoadContext<'_>) -> Self {
        let mut handles = Vec::new();
        for saved in &mut components {
            visit_handles(&mut saved.value.0, &mut |value| {
                handles.push(match tagged(value, NODE_KEY) {
                    Some(_) => Handle::Node(context.node_of(value)),
                    None => Handle::Geometry(context.geometry_of(value)),
                });
            });
        }
        Self {
            components,
            handles,
        }
    }

    /// The name and the value of each, as the file had them.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> + Clone {
        let all = self.components.iter();
        all.map(|saved| (saved.name.as_str(), &saved.value.0))
    }

    pub(super) fn encode(&self, context: &SaveContext<'_>) -> Vec<SavedComponent> {
        let (mut components, mut handles) = (self.components.clone(), self.handles.iter());
        for saved in &mut components {
            visit_handles(&mut saved.value.0, &mut |value| {
                *value = match *handles.next().expect("the load met as many") {
                    Handle::Node(node) => context.value_of_node(node),
                    Handle::Geometry(geometry) => context.value_of_geometry(geometry),
                };
            });
        }
        components
    }
}

impl Component for UnknownComponents {
    fn name() -> &'static str {
        "UnknownComponents"
    }

    fn remap(&mut self, map: &NodeMap) {
        for handle in &mut self.handles {
            *handle = match *handle {
                Handle::Node(node) => Handle::Node(map.resolve(node)),
                Handle::Geometry(geometry) => Handle::Geometry(map.resolve_geometry(geometry)),
            };
        }
    }
}

impl fmt::Debug for UnknownComponents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
