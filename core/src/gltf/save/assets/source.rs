//! [`Source`], the file whose assets a save carries over, and helpers for its JSON.
//!
//! The reader has checked only the parts that an import needs. So any other value may be of any
//! type, and one that makes no sense is left as it is.

use serde_json::{Map, Value as Json};

use crate::gltf::error::Error;
use crate::gltf::json::{self, AsJson, FromJson, Members, Span};
use crate::gltf::memory::Budget;
use crate::gltf::note::Notes;
use crate::gltf::read::{Assets, Document};
use crate::{AssetRefs, NodeRef, Value};

pub(super) type Object = Map<String, Json>;

pub(crate) struct Source<'a> {
    pub(super) document: &'a Document,
    pub(super) assets: &'a Assets,
    /// The number that the references of its nodes have.
    file: Option<u32>,
    /// The text of each node. There may be millions, so each is parsed only when it is needed.
    nodes: Vec<&'a [u8]>,
    /// The text of each other property of the root.
    properties: Vec<(String, &'a [u8])>,
}

impl<'a> Source<'a> {
    pub(crate) fn new(document: &'a Document, file: Option<u32>) -> Result<Self, Error> {
        let assets = document.assets.as_deref().ok_or(Error::NoAssets)?;
        let (mut nodes, mut properties) = (Vec::new(), Vec::new());
        for (key, Span(span)) in parse::<Members>(&assets.json, assets)?.0 {
            let text = &assets.json[span];
            if key == "nodes" {
                let spans = parse::<Option<Vec<Span>>>(text, assets)?.into_iter();
                nodes = spans.flatten().map(|Span(span)| &text[span]).collect();
            } else {
                properties.push((key, text));
            }
        }
        Ok(Self {
            document,
            assets,
            file,
            nodes,
            properties,
        })
    }

    /// The root, without its nodes.
    pub(super) fn root(&self) -> Result<Object, Error> {
        let properties = self.properties.iter();
        properties
            .map(|(key, text)| Ok((key.clone(), self.parse_value(text)?)))
            .collect()
    }

    pub(super) fn node(&self, index: usize) -> Result<Object, Error> {
        Ok(into_object(self.parse_value(self.nodes[index])?))
    }

    fn parse_value(&self, text: &[u8]) -> Result<Json, Error> {
        Ok(to_json(&parse(text, self.assets)?))
    }

    /// The index in the source of the node that `node` is an import of, or a clone of one.
    pub(super) fn index_of(&self, node: NodeRef<'_>) -> Option<usize> {
        let mark = node.source_node()?;
        let index = mark.index as usize;
        (mark == self.assets.mark(index) && index < self.nodes.len()).then_some(index)
    }

    /// Whether the references of `node` are meant as indexes into the source.
    pub(super) fn is_referred_to_by(&self, node: NodeRef<'_>) -> bool {
        let refs = node.asset_refs();
        let is_own = match self.index_of(node) {
            Some(index) => !self.only_passes_on(index, refs),
            None => node.source_node().is_none(),
        };
        is_own && refs.file() == self.file
    }

    /// Whether the source is a save in which `nodes[index]` refers by `refs` to a yet earlier file.
    fn only_passes_on(&self, index: usize, refs: AssetRefs) -> bool {
        let nodes = &self.document.nodes;
        let saved = nodes.saved(index).map(|saved| AssetRefs::from(saved.refs));
        saved.is_some_and(|saved| saved.with_file(refs.file()) == refs)
            && !nodes[index].has_assets()
    }
}

fn parse<T: FromJson>(text: &[u8], assets: &Assets) -> Result<T, Error> {
    let mut memory = Budget::for_file(assets.json.len(), None);
    json::parse(text, &mut memory, &mut Notes::default())
}

/// A number that is not finite becomes `null`.
pub(super) fn to_json(value: &Value) -> Json {
    serde_json::to_value(AsJson(value)).unwrap_or_default()
}

/// An index or an offset, in any of the forms that the reader takes.
pub(super) fn to_index(value: &Json) -> Option<usize> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    (f64::from(number as u32) == number).then_some(number as usize)
}

pub(super) fn into_object(value: Json) -> Object {
    match value {
        Json::Object(object) => object,
        _ => Object::new(),
    }
}

pub(super) fn take_object(owner: &mut Object, key: &str) -> Object {
    owner.remove(key).map(into_object).unwrap_or_default()
}

pub(super) fn take_list(owner: &mut Object, key: &str) -> Vec<Json> {
    match owner.remove(key) {
        Some(Json::Array(list)) => list,
        _ => Vec::new(),
    }
}

/// Sets a property, unless it would be an empty array or object. glTF allows no empty array.
pub(super) fn put(owner: &mut Object, key: &str, value: impl Into<Json>) {
    match value.into() {
        Json::Array(list) if list.is_empty() => {}
        Json::Object(object) if object.is_empty() => {}
        value => _ = owner.insert(key.to_owned(), value),
    }
}

/// The elements of what should be an array.
pub(super) fn list(value: Option<&Json>) -> &[Json] {
    value.and_then(Json::as_array).map_or(&[], Vec::as_slice)
}

/// Appends to the array `key`, and returns the index of the new element.
pub(super) fn push(owner: &mut Object, key: &str, element: Json) -> usize {
    let mut list = take_list(owner, key);
    list.push(element);
    let index = list.len() - 1;
    put(owner, key, list);
    index
}
