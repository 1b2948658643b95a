//! [`Assets`]: a file's text, buffers and images, which a document keeps on request so that a save
//! can carry them over, whatever has become of the files by then.

use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use hashbrown::HashMap;

use super::buffers::{Resolver, clean_uri, decode_data_uri, is_data_uri};
use super::schema::Root;
use crate::gltf::container::Container;
use crate::gltf::error::{Error, shorten};
use crate::gltf::json::{self, Lenient, objects};
use crate::gltf::memory::{Budget, cost};
use crate::gltf::note::Notes;
use crate::types::SourceNode;

objects! {
    struct Images {
        "images" => images: Lenient<Vec<Lenient<Image>>>,
    }

    struct Image {
        "uri" => uri: Option<String>,
    }
}

/// What lies behind the URI of a buffer or an image.
#[derive(Clone)]
pub(crate) enum Content {
    /// It has no URI: an image in a buffer view, or a buffer that a decoder fills.
    Elsewhere,
    Bytes(Arc<Vec<u8>>),
    /// With the URI and the cause.
    Unavailable(Arc<str>),
}

pub(crate) struct Assets {
    pub(crate) json: Box<[u8]>,
    pub(crate) buffers: Vec<Content>,
    pub(crate) images: Vec<Content>,
    /// A hash of `json`. The nodes of a file that is read again unchanged are thus still its own,
    /// and those of one that has changed are not.
    fingerprint: u32,
}

impl Assets {
    /// What cannot be fetched is no error, since an import does not need it.
    pub(super) fn read(
        container: &Container<'_>,
        root: &Root,
        resolver: &mut Option<&mut dyn Resolver>,
        memory: &mut Budget,
    ) -> Result<Self, Error> {
        let Images { images } = json::parse(container.json, memory, &mut Notes::default())?;
        let own_bytes = container.json.len() + container.binary.map_or(0, <[u8]>::len);
        memory.take(own_bytes).map_err(|over| over.at("file"))?;
        let mut fetcher = Fetcher {
            resolver,
            memory,
            files: HashMap::new(),
            room: u32::MAX as usize,
        };

        // A `byteLength` may be too small for the buffer's views. Buffers may also share a file.
        let mut lengths = Vec::from_iter(root.buffers.iter().map(|buffer| buffer.length.get()));
        for view in &root.views {
            if let Some(length) = lengths.get_mut(view.buffer.get()) {
                *length = view.end().clamp(*length as u64, u32::MAX.into()) as usize;
            }
        }
        let mut buffers = Vec::new();
        for (index, (buffer, length)) in root.buffers.iter().zip(lengths).enumerate() {
            buffers.push(
                match (&buffer.uri, container.binary.filter(|_| index == 0)) {
                    (Some(uri), _) => fetcher.fetch(uri, Some(length), "buffers")?,
                    (None, Some(chunk)) => Content::Bytes(chunk.to_vec().into()),
                    (None, None) => Content::Elsewhere,
                },
            );
        }
        let uris = images.0.into_iter().flatten();
        let images = uris.map(|image| match image.0.and_then(|image| image.uri) {
            Some(mut uri) => {
                clean_uri(&mut uri);
                fetcher.fetch(&uri, None, "images")
            }
            None => Ok(Content::Elsewhere),
        });

        let mut hasher = DefaultHasher::new();
        hasher.write(container.json);
        Ok(Self {
            json: container.json.into(),
            buffers,
            images: images.collect::<Result<_, _>>()?,
            fingerprint: hasher.finish() as u32,
        })
    }

    /// What an import marks its copy of `nodes[index]` with.
    pub(crate) fn mark(&self, index: usize) -> SourceNode {
        SourceNode {
            document: self.fingerprint,
            index: index as u32,
        }
    }
}

struct Fetcher<'a, 'r> {
    resolver: &'a mut Option<&'r mut dyn Resolver>,
    memory: &'a mut Budget,
    /// By the URI and the length asked for, since many images may name one file.
    files: HashMap<(String, Option<usize>), Content>,
    /// How many more bytes could go into a save.
    room: usize,
}

impl Fetcher<'_, '_> {
    /// `length` is `None` for all of a file. `place` is for the error of the limit on memory.
    fn fetch(&mut self, uri: &str, length: Option<usize>, place: &str) -> Result<Content, Error> {
        let content = if is_data_uri(uri) {
            match decode_data_uri(uri, "the data URI", &mut Notes::default()) {
                Ok(bytes) => Content::Bytes(bytes.into()),
                Err(error) => Content::Unavailable(error.to_string().into()),
            }
        } else {
            let key = (uri.to_owned(), length);
            if let Some(known) = self.files.get(&key) {
                return Ok(known.clone());
            }
            let content = match self.resolve(uri, length) {
                Ok(bytes) => Content::Bytes(bytes.into()),
                Err(cause) => Content::Unavailable(shorten(format!("{uri}: {cause}")).into()),
            };
            self.files.insert(key, content.clone());
            content
        };
        let bytes = match &content {
            Content::Bytes(bytes) => bytes.len(),
            _ => uri.len(),
        };
        let taken = self.memory.take(bytes + 2 * cost::ENTRY);
        taken.map_err(|over| over.at(place))?;
        Ok(content)
    }

    fn resolve(&mut self, uri: &str, length: Option<usize>) -> Result<Vec<u8>, String> {
        const NO_ROOM: &str = "the assets take over 4 GiB";
        let resolver = self.resolver.as_mut().ok_or("there is no resolver")?;
        let length = length.unwrap_or(self.room);
        if length > self.room {
            return Err(NO_ROOM.into());
        }
        let bytes = resolver
            .fetch(uri, length)
            .map_err(|cause| cause.to_string())?;
        // One that fills the room may have been cut to fit.
        if bytes.len() >= self.room {
            return Err(NO_ROOM.into());
        }
        self.room -= bytes.len();
        self.memory.grow_for_input(bytes.len());
        Ok(bytes)
    }
}
