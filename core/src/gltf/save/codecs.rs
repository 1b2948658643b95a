//! Components, to and from plain values.

use std::any::{Any, TypeId};
use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Checked;
use super::format::{NAME, SavedComponent, SavedNode};
use crate::gltf::json::{self, AsJson, Free, Id};
use crate::gltf::{Error, Imported};
use crate::hooks::Erased;
use crate::{Component, NodeId, NodeRef, Scene, Value};

/// Turns the handles in a component into values that can be saved, and back.
#[derive(Clone, Copy)]
pub struct Handles<'a>(Way<'a>);

#[derive(Clone, Copy)]
enum Way<'a> {
    Saving(&'a Scene),
    /// No node has been spawned yet.
    Checking,
    Loading(&'a Checked, &'a Imported),
}

impl<'a> Handles<'a> {
    pub(in crate::gltf) fn of(saved: &'a Checked, imported: &'a Imported) -> Self {
        Self(Way::Loading(saved, imported))
    }

    /// While saving, the value that stands for a node: its stable id, or null if it is dead.
    pub fn to_value(&self, node: NodeId) -> Value {
        let Way::Saving(scene) = self.0 else {
            return Value::Null;
        };
        let id = scene.node(node).map(|node| Id(node.stable_id().0));
        id.map_or(Value::Null, Id::to_value)
    }

    /// While loading, the node that a value stands for. If there is none, it is a dead handle.
    pub fn to_node(&self, value: &Value) -> NodeId {
        let Way::Loading(saved, imported) = self.0 else {
            return NodeId::DEAD;
        };
        let node = Id::from_value(value).and_then(|id| imported.node(saved.node_with(id)?));
        node.unwrap_or(NodeId::DEAD)
    }
}

impl fmt::Debug for Handles<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handles").finish_non_exhaustive()
    }
}

type Encode = dyn Fn(&dyn Any, &Handles<'_>) -> Result<Value, String> + Send + Sync;
type Decode = dyn Fn(&Value, &Handles<'_>) -> Result<Box<dyn Erased>, String> + Send + Sync;

struct Codec {
    name: String,
    kind: TypeId,
    encode: Box<Encode>,
    decode: Box<Decode>,
}

/// How to save and load each type of component.
///
/// ```
/// use pleach::gltf::Codecs;
/// use pleach::{Component, NodeId};
///
/// #[derive(Clone)]
/// struct Follows(NodeId);
/// impl Component for Follows {}
///
/// let mut codecs = Codecs::new();
/// codecs.register(
///     "follows",
///     |follows: &Follows, handles| Ok(handles.to_value(follows.0)),
///     |value, handles| Ok(Follows(handles.to_node(value))),
/// );
/// ```
#[derive(Default)]
pub struct Codecs(Vec<Codec>);

impl Codecs {
    /// No codec.
    pub fn new() -> Self {
        Self::default()
    }

    /// Saves components of type `C` under a name, which has to stay the same for files to load. It
    /// replaces any codec with that type or that name.
    ///
    /// `decode` is called twice for each component: first with dead handles, to find any error
    /// while the scene is still unchanged.
    pub fn register<C: Component>(
        &mut self,
        name: &str,
        encode: impl Fn(&C, &Handles<'_>) -> Result<Value, String> + Send + Sync + 'static,
        decode: impl Fn(&Value, &Handles<'_>) -> Result<C, String> + Send + Sync + 'static,
    ) -> &mut Self {
        let kind = TypeId::of::<C>();
        self.0
            .retain(|codec| codec.name != name && codec.kind != kind);
        self.0.push(Codec {
            name: name.to_owned(),
            kind,
            encode: Box::new(move |any, handles| {
                encode(any.downcast_ref().expect("it was found by type"), handles)
            }),
            decode: Box::new(move |value, handles| Ok(Box::new(decode(value, handles)?))),
        });
        self
    }

    /// [Registers](Self::register) a type through serde. It cannot hold handles.
    pub fn register_serde<C: Component + Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
    ) -> &mut Self {
        let decode = |value: &Value| -> Result<C, String> {
            let text = serde_json::to_vec(&AsJson(value)).map_err(|e| e.to_string())?;
            serde_json::from_slice(&text).map_err(|e| e.to_string())
        };
        let encode = move |component: &C, _: &Handles<'_>| {
            let text = serde_json::to_vec(component).map_err(|e| e.to_string())?;
            let value = json::parse(&text).map_err(|e| e.to_string())?;
            // serde_json writes null for a float that is not finite, and then refuses that.
            decode(&value).map_err(|cause| format!("it would not load again: {cause}"))?;
            Ok(value)
        };
        self.register(name, encode, move |value, _| decode(value))
    }

    fn named(&self, name: &str) -> Option<&Codec> {
        self.0.iter().find(|codec| codec.name == name)
    }

    pub(super) fn encode(&self, node: NodeRef<'_>) -> Result<Vec<SavedComponent>, Error> {
        let (mut saved, handles) = (Vec::new(), Handles(Way::Saving(node.scene())));
        for component in node.components() {
            if let Some(unknown) = component.downcast_ref::<UnknownComponents>() {
                saved.extend(unknown.0.iter().cloned());
                continue;
            }
            let (any, name) = (component.0 as &dyn Any, component.name());
            let codec = self.0.iter().find(|codec| codec.kind == any.type_id());
            let codec = codec.ok_or(Error::NoCodec {
                node: node.stable_id(),
                component: name,
            })?;
            let unsavable =
                |cause| Error::unsavable(node, format_args!("its component {name}: {cause}"));
            saved.push(SavedComponent {
                name: codec.name.clone(),
                value: Free((codec.encode)(any, &handles).map_err(unsavable)?),
            });
        }
        if let Some(name) = repeated_name(&saved) {
            let cause =
                format_args!("two components named {name:?}, one of them loaded without a codec");
            return Err(Error::unsavable(node, cause));
        }
        Ok(saved)
    }

    /// Finds the errors that [`Codecs::decode`] would meet.
    pub(in crate::gltf) fn check(&self, index: usize, node: &SavedNode) -> Result<(), Error> {
        for (slot, saved) in node
            .data()
            .into_iter()
            .flat_map(|data| data.components.iter().enumerate())
        {
            if let Some(codec) = self.named(&saved.name) {
                (codec.decode)(&saved.value.0, &Handles(Way::Checking)).map_err(|cause| {
                    let place = format!("nodes[{index}].extensions.{NAME}.data.components[{slot}]");
                    Error::invalid(
                        place,
                        format_args!("{:?}: {}", saved.name, cause.escape_debug()),
                    )
                })?;
            }
        }
        Ok(())
    }

    pub(in crate::gltf) fn decode(
        &self,
        node: &SavedNode,
        handles: &Handles<'_>,
    ) -> impl Iterator<Item = Box<dyn Erased>> + use<> {
        let (mut known, mut unknown) = (Vec::new(), Vec::new());
        for saved in node.data().into_iter().flat_map(|data| &data.components) {
            // A codec that fails only the second time loses nothing either.
            let codec = self.named(&saved.name);
            match codec.and_then(|codec| (codec.decode)(&saved.value.0, handles).ok()) {
                Some(component) => known.push(component),
                None => unknown.push(saved.clone()),
            }
        }
        let unknown = (!unknown.is_empty()).then(|| Box::new(UnknownComponents(unknown)) as _);
        known.into_iter().chain(unknown)
    }
}

pub(super) fn repeated_name(components: &[SavedComponent]) -> Option<&str> {
    let mut names: Vec<&str> = components.iter().map(|saved| saved.name.as_str()).collect();
    names.sort_unstable();
    names
        .windows(2)
        .find(|pair| pair[0] == pair[1])
        .map(|pair| pair[0])
}

impl fmt::Debug for Codecs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set()
            .entries(self.0.iter().map(|codec| &codec.name))
            .finish()
    }
}

/// The component that holds a node's saved components that had no codec. A save writes them back.
///
/// The stable ids in them stay right as long as the scene is [loaded](crate::gltf::Importer::load),
/// and not imported, which gives new ones.
#[derive(Clone)]
pub struct UnknownComponents(Vec<SavedComponent>);

impl UnknownComponents {
    /// The name and the value of each.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> + Clone {
        self.0
            .iter()
            .map(|saved| (saved.name.as_str(), &saved.value.0))
    }
}

impl Component for UnknownComponents {
    fn name() -> &'static str {
        "UnknownComponents"
    }
}

impl fmt::Debug for UnknownComponents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
