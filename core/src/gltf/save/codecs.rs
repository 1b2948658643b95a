//! Components, to and from plain values.

use std::any::{Any, TypeId};
use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::context::visit_handles;
use super::format::{NAME, SavedComponent, SavedNode};
use super::{LoadContext, SaveContext, UnknownComponents};
use crate::gltf::Error;
use crate::gltf::json::{self, AsJson, Free};
use crate::tables::DynComponent;
use crate::{Component, NodeRef, Value};

/// Why a codec refuses a value.
type Refusal = Box<dyn std::error::Error + Send + Sync>;
type Encode = dyn Fn(&dyn Any, &SaveContext<'_>) -> Result<Value, Refusal> + Send + Sync;
type Decode =
    dyn Fn(&Value, &LoadContext<'_>) -> Result<Box<dyn DynComponent>, Refusal> + Send + Sync;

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
    /// No codec.
    pub fn new() -> Self {
        Self::default()
    }

    /// Saves components of type `C` under a name, which has to stay the same for files to load. It
    /// replaces any codec with that type or that name.
    ///
    /// Either function may return any error. `decode` may be called more than once for a component:
    /// first with dead handles, to find any error while the scene is still unchanged.
    ///
    /// An object whose one key is `PLEACH_node` or `PLEACH_geometry` is reserved for the
    /// [handles](SaveContext::value_of_node). A component that holds any also needs a
    /// [`remap`](Component::remap), for clones and grafts.
    pub fn register<C: Component>(
        &mut self,
        name: &str,
        encode: impl Fn(&C, &SaveContext<'_>) -> Result<Value, Refusal> + Send + Sync + 'static,
        decode: impl Fn(&Value, &LoadContext<'_>) -> Result<C, Refusal> + Send + Sync + 'static,
    ) -> &mut Self {
        let kind = TypeId::of::<C>();
        self.0
            .retain(|codec| codec.name != name && codec.kind != kind);
        self.0.push(Codec {
            name: name.to_owned(),
            kind,
            encode: Box::new(move |any, context| {
                encode(any.downcast_ref().expect("it was found by type"), context)
            }),
            decode: Box::new(move |value, context| Ok(Box::new(decode(value, context)?))),
        });
        self
    }

    /// [Registers](Self::register) a type through serde. It cannot hold handles, and a save
    /// refuses what looks like one.
    pub fn register_serde<C: Component + Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
    ) -> &mut Self {
        let decode = |value: &Value| -> Result<C, Refusal> {
            let text = serde_json::to_vec(&AsJson(value))?;
            Ok(serde_json::from_slice(&text)?)
        };
        let encode = move |component: &C, _: &SaveContext<'_>| {
            let text = serde_json::to_vec(component)?;
            let (mut value, mut has_handle) = (json::parse(&text)?, false);
            visit_handles(&mut value, &mut |_| has_handle = true);
            if has_handle {
                return Err("it has an object in the form that is reserved for handles".into());
            }
            // serde_json writes null for a float that is not finite, and then refuses that.
            decode(&value).map_err(|cause| format!("it would not load again: {cause}"))?;
            Ok(value)
        };
        self.register(name, encode, move |value, _| decode(value))
    }

    fn named(&self, name: &str) -> Option<&Codec> {
        self.0.iter().find(|codec| codec.name == name)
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
            let codec = self.0.iter().find(|codec| codec.kind == any.type_id());
            let codec = codec.ok_or(Error::NoCodec {
                node: node.stable_id(),
                component: name,
            })?;
            let unsavable =
                |cause| Error::unsavable(node, format_args!("its component {name}: {cause}"));
            saved.push(SavedComponent {
                name: codec.name.clone(),
                value: Free((codec.encode)(any, context).map_err(unsavable)?),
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
                (codec.decode)(&saved.value.0, &LoadContext::EARLY).map_err(|cause| {
                    let place = format!("nodes[{index}].extensions.{NAME}.data.components[{slot}]");
                    Error::invalid(
                        place,
                        format_args!("{:?}: {}", saved.name, cause.to_string().escape_debug()),
                    )
                })?;
            }
        }
        Ok(())
    }

    pub(in crate::gltf) fn decode(
        &self,
        node: &SavedNode,
        context: &LoadContext<'_>,
    ) -> impl Iterator<Item = Box<dyn DynComponent>> + use<> {
        let (mut known, mut unknown) = (Vec::new(), Vec::new());
        for saved in node.data().into_iter().flat_map(|data| &data.components) {
            // A codec that fails only the second time loses nothing either.
            let codec = self.named(&saved.name);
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
