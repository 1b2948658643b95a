//! Saves and loads components. [`Codecs`] turn them into plain values and back, two contexts do the
//! same for the handles in them, and [`UnknownComponents`] keeps any that have no codec.

use std::any::{Any, TypeId};
use std::fmt;

use hashbrown::{HashMap, HashSet};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::Error;
use super::format::{EXTENSION, SavedComponent, SavedNode, repeated_name};
use super::json::{self, AsJson, Id, JsonValue, Uint};
use super::read::DecodedSave;
use crate::tables::DynComponent;
use crate::{Component, GeometryId, NodeId, NodeMap, NodeRef, Scene, Value};

/// Why a codec refuses a value.
type CodecError = Box<dyn std::error::Error + Send + Sync>;
type Encode = dyn Fn(&dyn Any, &SaveContext<'_>) -> Result<Value, CodecError> + Send + Sync;
type Decode =
    dyn Fn(&Value, &LoadContext<'_>) -> Result<Box<dyn DynComponent>, CodecError> + Send + Sync;

struct Codec {
    name: String,
    type_id: TypeId,
    encode: Box<Encode>,
    decode: Box<Decode>,
}

/// How to save and load each type of component.
///
/// ```
/// use pleach::gltf::Codecs;
/// use pleach::{Component, NodeId, NodeMap};
///
/// #[derive(Clone)]
/// struct Follows(NodeId);
/// impl Component for Follows {
///     fn remap(&mut self, map: &NodeMap) {
///         self.0 = map.resolve(self.0);
///     }
/// }
///
/// let mut codecs = Codecs::new();
/// codecs.register(
///     "follows",
///     |follows: &Follows, context| Ok(context.value_of_node(follows.0)),
///     |value, context| Ok(Follows(context.node_of(value))),
/// );
/// ```
#[derive(Default)]
pub struct Codecs(Vec<Codec>);

impl Codecs {
    /// An empty set of codecs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Saves components of type `C` under a name, which has to stay the same for files to load. It
    /// replaces any codec with that type or that name.
    ///
    /// Either function may return any error. `decode` may be called more than once for a component:
    /// first with dead handles, to find any error while the scene is still unchanged.
    ///
    /// An object whose one key is `PLEACH_node` or `PLEACH_geometry` is reserved for
    /// [handles](SaveContext::value_of_node). A component that holds handles also needs a
    /// [`remap`](Component::remap), for clones and grafts.
    pub fn register<C: Component>(
        &mut self,
        name: &str,
        encode: impl Fn(&C, &SaveContext<'_>) -> Result<Value, CodecError> + Send + Sync + 'static,
        decode: impl Fn(&Value, &LoadContext<'_>) -> Result<C, CodecError> + Send + Sync + 'static,
    ) -> &mut Self {
        let type_id = TypeId::of::<C>();
        self.0
            .retain(|codec| codec.name != name && codec.type_id != type_id);
        self.0.push(Codec {
            name: name.to_owned(),
            type_id,
            encode: Box::new(move |any, context| {
                encode(any.downcast_ref().expect("it was found by type"), context)
            }),
            decode: Box::new(move |value, context| Ok(Box::new(decode(value, context)?))),
        });
        self
    }

    /// [Registers](Self::register) a type through serde. The type cannot hold handles, and a save
    /// refuses a value that looks like a handle.
    pub fn register_serde<C: Component + Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
    ) -> &mut Self {
        let decode = |value: &Value| -> Result<C, CodecError> {
            let text = serde_json::to_vec(&AsJson(value))?;
            Ok(serde_json::from_slice(&text)?)
        };
        let encode = move |component: &C, _: &SaveContext<'_>| {
            let text = serde_json::to_vec(component)?;
            let (mut value, mut has_handle) = (json::parse_own(&text)?, false);
            visit_handles(&mut value, &mut |_| has_handle = true);
            if has_handle {
                return Err("it has an object in the form that is reserved for handles".into());
            }
            // Decode the value as a check: serde_json writes null for a float that is not finite,
            // and then refuses to read null as a float.
            decode(&value).map_err(|cause| format!("it would not load again: {cause}"))?;
            Ok(value)
        };
        self.register(name, encode, move |value, _| decode(value))
    }

    fn by_name(&self, name: &str) -> Option<&Codec> {
        self.0.iter().find(|codec| codec.name == name)
    }

    /// The geometries that the components of a scene have handles of.
    pub(super) fn geometries_in_components(
        &self,
        scene: &Scene,
    ) -> Result<HashSet<GeometryId>, Error> {
        let all = Vec::from_iter(scene.geometries());
        let geometries = &all.iter().copied().zip((0..).map(Uint::from)).collect();
        let (context, mut found) = (SaveContext { scene, geometries }, HashSet::new());
        for root in scene.roots().chain(scene.detached_roots()) {
            for node in scene.node(root)?.subtree() {
                for mut saved in self.encode(scene.node(node)?, &context)? {
                    visit_handles(&mut saved.value.0, &mut |value| {
                        let index = handle_id(value, GEOMETRY_KEY);
                        found.extend(index.and_then(|Id(index)| all.get(index as usize).copied()));
                    });
                }
            }
        }
        Ok(found)
    }

    pub(super) fn encode(
        &self,
        node: NodeRef<'_>,
        context: &SaveContext<'_>,
    ) -> Result<Vec<SavedComponent>, Error> {
        if node.components().count() != node.scene().tables.components.count(node.id().slot()) {
            let cause = "a component whose hook is running; save in a deferred edit";
            return Err(Error::unsavable(node, cause));
        }
        let mut saved = Vec::new();
        for component in node.components() {
            if let Some(unknown) = component.downcast_ref::<UnknownComponents>() {
                saved.extend(unknown.encode(context));
                continue;
            }
            let (any, name) = (component.0 as &dyn Any, component.name());
            let codec = self.0.iter().find(|codec| codec.type_id == any.type_id());
            let codec = codec.ok_or(Error::NoCodec {
                node: node.stable_id(),
                component: name,
            })?;
            let unsavable =
                |cause| Error::unsavable(node, format_args!("its component {name}: {cause}"));
            saved.push(SavedComponent {
                name: codec.name.clone(),
                value: JsonValue((codec.encode)(any, context).map_err(unsavable)?),
            });
        }
        if let Some(name) = repeated_name(&saved) {
            let cause =
                format_args!("two components named {name:?}, one of them loaded without a codec");
            return Err(Error::unsavable(node, cause));
        }
        Ok(saved)
    }

    /// Decodes the components of `nodes[index]` with dead handles, to find the errors that
    /// [`Codecs::decode`] would meet while the scene is still unchanged.
    pub(super) fn check(&self, index: usize, node: &SavedNode) -> Result<(), Error> {
        for (slot, saved) in node
            .data()
            .into_iter()
            .flat_map(|data| data.components.iter().enumerate())
        {
            if let Some(codec) = self.by_name(&saved.name) {
                (codec.decode)(&saved.value.0, &LoadContext::DRY_RUN).map_err(|cause| {
                    let place =
                        format!("nodes[{index}].extensions.{EXTENSION}.data.components[{slot}]");
                    Error::invalid(
                        place,
                        format_args!("{:?}: {}", saved.name, cause.to_string().escape_debug()),
                    )
                })?;
            }
        }
        Ok(())
    }

    /// Decodes a node's components. Any without a codec come last, in one [`UnknownComponents`].
    pub(super) fn decode(
        &self,
        node: &SavedNode,
        context: &LoadContext<'_>,
    ) -> impl Iterator<Item = Box<dyn DynComponent>> + use<> {
        let (mut known, mut unknown) = (Vec::new(), Vec::new());
        for saved in node.data().into_iter().flat_map(|data| &data.components) {
            // If a codec passed the check and fails now, its component is kept as unknown, so
            // nothing is lost.
            let codec = self.by_name(&saved.name);
            match codec.and_then(|codec| (codec.decode)(&saved.value.0, context).ok()) {
                Some(component) => known.push(component),
                None => unknown.push(saved.clone()),
            }
        }
        let unknown =
            (!unknown.is_empty()).then(|| Box::new(UnknownComponents::new(unknown, context)) as _);
        known.into_iter().chain(unknown)
    }
}

impl fmt::Debug for Codecs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set()
            .entries(self.0.iter().map(|codec| &codec.name))
            .finish()
    }
}

/// A handle is saved as an object whose only key is this or [`GEOMETRY_KEY`]. A program without the
/// codec can then still find the handles in a component, and keep them up to date.
const NODE_KEY: &str = "PLEACH_node";
const GEOMETRY_KEY: &str = "PLEACH_geometry";

/// The id under `key`, if `value` is an object with only that key.
fn handle_id(value: &Value, key: &str) -> Option<Id> {
    Id::from_value(value.as_map().filter(|map| map.len() == 1)?.get(key)?)
}

/// Visits the handles in a value. The reader's limit on nesting bounds the recursion.
fn visit_handles(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    if handle_id(value, NODE_KEY)
        .or(handle_id(value, GEOMETRY_KEY))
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

/// The saved form of a handle, which is null for a dead handle.
fn handle_value(key: &str, id: Option<Id>) -> Value {
    id.map_or(Value::Null, |id| Value::from_iter([(key, id.to_value())]))
}

/// What a [codec](Codecs) can ask while it saves a component.
pub struct SaveContext<'a> {
    pub(super) scene: &'a Scene,
    /// The index of each geometry in the file.
    pub(super) geometries: &'a HashMap<GeometryId, Uint>,
}

impl SaveContext<'_> {
    /// The value that stands for a node: `{"PLEACH_node": id}` with its stable id, or null if it is
    /// dead.
    pub fn value_of_node(&self, node: NodeId) -> Value {
        let node = self.scene.node(node).ok();
        handle_value(NODE_KEY, node.map(|node| Id(node.stable_id().0)))
    }

    /// The value that stands for a geometry: `{"PLEACH_geometry": index}` with its place among the
    /// [scene's](crate::Scene::geometries), or null if it is dead.
    pub fn value_of_geometry(&self, geometry: GeometryId) -> Value {
        let index = self.geometries.get(&geometry);
        handle_value(GEOMETRY_KEY, index.map(|index| Id(index.get() as u64)))
    }
}

/// What a [codec](Codecs) can ask while it loads a component.
pub struct LoadContext<'a>(Option<Spawned<'a>>);

/// What an import has added to the scene.
struct Spawned<'a> {
    saved: &'a DecodedSave,
    /// By index in the file.
    nodes: &'a [Option<NodeId>],
    /// By index among the saved geometries.
    geometries: &'a [Option<GeometryId>],
}

impl<'a> LoadContext<'a> {
    /// The context for [`Codecs::check`], before any node is spawned. Every handle is dead.
    const DRY_RUN: Self = Self(None);

    pub(super) fn new(
        saved: &'a DecodedSave,
        nodes: &'a [Option<NodeId>],
        geometries: &'a [Option<GeometryId>],
    ) -> Self {
        Self(Some(Spawned {
            saved,
            nodes,
            geometries,
        }))
    }

    /// The node that a [value](SaveContext::value_of_node) stands for. If there is none, it is
    /// [`NodeId::DEAD`].
    pub fn node_of(&self, value: &Value) -> NodeId {
        let find = |all: &Spawned<'_>| {
            let id = handle_id(value, NODE_KEY)?;
            *all.nodes.get(all.saved.node_with_id(id)?)?
        };
        self.0.as_ref().and_then(find).unwrap_or(NodeId::DEAD)
    }

    /// The geometry that a [value](SaveContext::value_of_geometry) stands for. If there is none, it
    /// is [`GeometryId::DEAD`].
    pub fn geometry_of(&self, value: &Value) -> GeometryId {
        let find = |all: &Spawned<'_>| {
            let Id(index) = handle_id(value, GEOMETRY_KEY)?;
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

/// The component that holds a node's saved components that had no codec. A save writes them back.
///
/// The [handles](SaveContext::value_of_node) in them follow an import, a clone and a graft, as if a
/// [`remap`](Component::remap) resolved each.
#[derive(Clone)]
pub struct UnknownComponents {
    components: Vec<SavedComponent>,
    /// What each handle in `components` refers to now, in the order of [`visit_handles`].
    handles: Vec<Handle>,
}

#[derive(Clone, Copy)]
enum Handle {
    Node(NodeId),
    Geometry(GeometryId),
}

impl UnknownComponents {
    fn new(mut components: Vec<SavedComponent>, context: &LoadContext<'_>) -> Self {
        let mut handles = Vec::new();
        for saved in &mut components {
            visit_handles(&mut saved.value.0, &mut |value| {
                handles.push(match handle_id(value, NODE_KEY) {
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

    /// The name and the value of each component, as the file had them.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> + Clone {
        let all = self.components.iter();
        all.map(|saved| (saved.name.as_str(), &saved.value.0))
    }

    fn encode(&self, context: &SaveContext<'_>) -> Vec<SavedComponent> {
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
