//! A glTF file's JSON, and the bytes that it names.

use std::cell::{Cell, OnceCell, RefCell};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use gltf::json;
use pleach::gltf::Folder;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A small file can ask for any amount of memory, by naming the same data over and over.
const MOST_BYTES: usize = 1 << 31;

/// Its parts are parsed and checked one at a time, so that a fault spoils only what rests on it.
/// `gltf::Document` would refuse the whole file, and many that pleach loads.
pub(super) struct File {
    pub(super) json: Value,
    /// The other files that have been read.
    pub(super) companions: RefCell<Vec<PathBuf>>,
    folder: Folder,
    buffers: Vec<OnceCell<Result<Vec<u8>>>>,
    bytes_left: Cell<usize>,
}

/// The bytes of a buffer view.
pub(super) struct View<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) stride: Option<usize>,
}

impl File {
    pub(super) fn open(path: &Path) -> Result<Self> {
        ensure!(path.is_file(), "a pipe cannot be read a second time");
        let bytes = fs::read(path)?;
        let (text, chunk) = if bytes.starts_with(b"glTF") {
            let glb = gltf::Glb::from_slice(&bytes)?;
            (glb.json, glb.bin)
        } else {
            (bytes[..].into(), None)
        };
        let text = String::from_utf8_lossy(&text);
        let json: Value = serde_json::from_str(text.trim_matches(['\u{feff}', '\0']))?;

        let buffers = json["buffers"].as_array().into_iter().flatten();
        let mut chunk = chunk.map(|chunk| Ok(chunk.into_owned()));
        let buffers = buffers.map(|buffer| {
            // Only the first buffer can be the binary chunk.
            let own = chunk.take().filter(|_| buffer["uri"].is_null());
            own.map_or_else(OnceCell::new, OnceCell::from)
        });
        Ok(Self {
            buffers: buffers.collect(),
            json,
            companions: RefCell::default(),
            folder: Folder::new(Path::new(".").join(path).parent().unwrap_or(path)),
            bytes_left: Cell::new(MOST_BYTES),
        })
    }

    /// An element of one of the top-level arrays.
    pub(super) fn item<T: DeserializeOwned>(&self, array: &str, index: usize) -> Result<T> {
        let value = &self.json[array][index];
        ensure!(!value.is_null(), "{array}[{index}] does not exist");
        T::deserialize(value).with_context(|| format!("{array}[{index}]"))
    }

    pub(super) fn view(&self, index: usize) -> Result<View<'_>> {
        let view: json::buffer::View = self.item("bufferViews", index)?;
        let start = view.byte_offset.map_or(0, |offset| offset.0 as usize);
        let rest = self.buffer(view.buffer.value())?.get(start..);
        let rest = rest.with_context(|| format!("bufferViews[{index}] is outside its buffer"))?;
        Ok(View {
            bytes: &rest[..rest.len().min(view.byte_length.0 as usize)],
            stride: view.byte_stride.map(|stride| stride.0),
        })
    }

    fn buffer(&self, index: usize) -> Result<&[u8]> {
        let buffer = self.buffers.get(index);
        let buffer = buffer.with_context(|| format!("buffers[{index}] does not exist"))?;
        let bytes = buffer.get_or_init(|| match self.json["buffers"][index]["uri"].as_str() {
            Some(uri) => self.fetch(uri),
            None => Err(self.no_data()),
        });
        bytes.as_deref().map_err(|cause| anyhow!("{cause:#}"))
    }

    /// The bytes of a data URI, or of a file in the model's folder.
    pub(super) fn fetch(&self, uri: &str) -> Result<Vec<u8>> {
        if uri.starts_with("data:") {
            let Some((_, text)) = uri.split_once(";base64,") else {
                bail!("a data URI is not in base64");
            };
            return Ok(STANDARD_NO_PAD.decode(text.trim_end_matches('='))?);
        }
        let name = || format!("cannot read {uri:?}");
        let path = self.folder.locate(uri).with_context(name)?;
        self.reserve::<u8>(fs::metadata(&path).with_context(name)?.len() as usize)?;
        self.companions.borrow_mut().push(path.clone());
        fs::read(path).with_context(name)
    }

    /// Why an accessor or a buffer has no bytes.
    pub(super) fn no_data(&self) -> anyhow::Error {
        let used = self.json["extensionsUsed"].as_array().into_iter().flatten();
        let mut names = used.filter_map(Value::as_str);
        match names.find(|name| name.ends_with("_compression")) {
            Some(name) => anyhow!("the viewer does not decode {name}"),
            None => anyhow!("the file has no data for it"),
        }
    }

    /// Call it before making room for `count` values.
    pub(super) fn reserve<T>(&self, count: usize) -> Result<()> {
        let bytes = count.saturating_mul(size_of::<T>());
        let left = self.bytes_left.get().checked_sub(bytes);
        let left = left.with_context(|| format!("the file needs over {} GiB", MOST_BYTES >> 30))?;
        self.bytes_left.set(left);
        Ok(())
    }
}
