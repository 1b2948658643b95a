//! Gathers the source's buffers and images into one buffer, so that a save is one file that can go
//! to any folder. The bytes are never decoded, so compressed meshes stay as they are.

use std::io::{self, Write};
use std::sync::Arc;

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderStringWriter;
use hashbrown::HashMap;
use serde_json::{Value as Json, json};

use super::source::{Object, into_object, list, push, put, take_list, to_index};
use crate::gltf::error::Error;
use crate::gltf::read::{Assets, Content};
use crate::gltf::save::omission::{OmissionKind, Omissions};

/// The contents of the file's buffers, by index.
pub(super) struct Buffers(Vec<Content>);

/// The bytes of one buffer, in parts that each start at a multiple of [`Self::ALIGNMENT`].
#[derive(Default)]
pub(crate) struct Binary {
    parts: Vec<Arc<Vec<u8>>>,
    /// Where each part starts, by its address.
    offsets: HashMap<usize, u64>,
    len: u64,
}

impl Binary {
    /// glTF asks for 4, and `EXT_structural_metadata` for 8.
    pub(crate) const ALIGNMENT: u64 = 8;

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    /// Returns where the part starts.
    fn add(&mut self, part: &Arc<Vec<u8>>) -> u64 {
        let entry = self.offsets.entry(Arc::as_ptr(part).addr());
        *entry.or_insert_with(|| {
            let offset = self.len;
            self.len += (part.len() as u64).next_multiple_of(Self::ALIGNMENT);
            self.parts.push(part.clone());
            offset
        })
    }

    pub(crate) fn write(&self, file: &mut impl Write) -> io::Result<()> {
        const ZEROS: [u8; Binary::ALIGNMENT as usize] = [0; _];
        for part in &self.parts {
            file.write_all(part)?;
            file.write_all(&ZEROS[..part.len().wrapping_neg() % ZEROS.len()])?;
        }
        Ok(())
    }

    fn to_data_uri(&self) -> io::Result<Json> {
        let start = String::from("data:application/octet-stream;base64,");
        let mut uri = EncoderStringWriter::from_consumer(start, &STANDARD);
        self.write(&mut uri)?;
        Ok(uri.into_inner().into())
    }
}

/// Where the bytes of one of the source's buffers go.
#[derive(Clone, Copy)]
struct Placement {
    buffer: usize,
    offset: u64,
}

impl Buffers {
    pub(super) fn of(assets: &Assets) -> Self {
        Self(assets.buffers.clone())
    }

    /// Adds a buffer, and returns the index of a new view of all of it.
    pub(super) fn add_view(&mut self, root: &mut Object, bytes: Arc<Vec<u8>>) -> usize {
        let length = bytes.len();
        let buffer = push(root, "buffers", json!({"byteLength": length}));
        self.0.push(Content::Bytes(bytes));
        push(
            root,
            "bufferViews",
            json!({"buffer": buffer, "byteLength": length}),
        )
    }

    /// Moves each image that has a URI into a buffer view.
    pub(super) fn add_images(
        &mut self,
        root: &mut Object,
        assets: &Assets,
        omissions: &mut Omissions,
    ) {
        let mut images = take_list(root, "images");
        for (index, (image, content)) in images.iter_mut().zip(&assets.images).enumerate() {
            let mut omit = |cause: &str| {
                omissions.add_with_cause(
                    OmissionKind::File,
                    format!("images[{index}]"),
                    Some(cause),
                );
            };
            match (image.as_object_mut(), content) {
                (_, Content::Unavailable(cause)) => omit(cause),
                (_, Content::Bytes(bytes)) if bytes.is_empty() => omit("it is empty"),
                (Some(image), Content::Bytes(bytes)) => {
                    let uri = image.remove("uri").unwrap_or_default();
                    let stated = image.get("mimeType").and_then(Json::as_str);
                    let media_type = (sniff_media_type(bytes).or(stated)).or_else(|| {
                        uri.as_str()?
                            .strip_prefix("data:")?
                            .split([';', ','])
                            .next()
                    });
                    let media_type = Json::from(media_type.unwrap_or("application/octet-stream"));
                    put(image, "mimeType", media_type);
                    put(image, "bufferView", self.add_view(root, bytes.clone()));
                }
                _ => {}
            }
        }
        put(root, "images", images);
    }

    /// Joins the buffers into the first. Unless that is `is_embedded` as a data URI, it is returned, for
    /// the binary chunk.
    ///
    /// A buffer stays apart if its bytes are not all there, or if it has extensions or extras, as the
    /// fallback of meshopt has.
    pub(super) fn join(
        self,
        root: &mut Object,
        is_embedded: bool,
        omissions: &mut Omissions,
    ) -> Result<Binary, Error> {
        let ends = view_ends(root, self.0.len());
        let buffers = take_list(root, "buffers").into_iter().map(into_object);
        let (mut joined, mut first, mut apart) = (Binary::default(), None, Vec::new());
        let mut placements = Vec::new();
        for (index, (mut buffer, content)) in buffers.zip(&self.0).enumerate() {
            let mut omit = |cause: &str| {
                omissions.add_with_cause(
                    OmissionKind::File,
                    format!("buffers[{index}]"),
                    Some(cause),
                );
            };
            match content {
                Content::Elsewhere => {}
                Content::Unavailable(cause) => omit(cause),
                Content::Bytes(bytes) => {
                    let is_whole = bytes.len() as u64 >= ends[index].max(1);
                    let is_plain = !["extensions", "extras"]
                        .iter()
                        .any(|key| buffer.contains_key(*key));
                    let is_chunk = first.is_none() && !buffer.contains_key("uri");
                    if is_whole && (is_plain || is_chunk) {
                        let offset = joined.add(bytes);
                        placements.push(Placement { buffer: 0, offset });
                        first.get_or_insert(buffer);
                        continue;
                    }
                    if !is_whole {
                        omit("it is cut short, and is saved as far as it goes");
                    }
                    let mut alone = Binary::default();
                    alone.add(bytes);
                    put(&mut buffer, "uri", alone.to_data_uri()?);
                }
            }
            apart.push(Json::Object(buffer));
            let (buffer, offset) = (apart.len(), 0);
            placements.push(Placement { buffer, offset });
        }
        if joined.len > u32::MAX.into() {
            return Err(Error::TooLarge);
        }
        match &mut first {
            Some(first) => {
                first.remove("uri");
                put(first, "byteLength", joined.len);
                if is_embedded {
                    put(first, "uri", std::mem::take(&mut joined).to_data_uri()?);
                }
            }
            None => placements.iter_mut().for_each(|to| to.buffer -= 1),
        }
        let buffers = first.map(Json::Object).into_iter().chain(apart);
        put(root, "buffers", Vec::from_iter(buffers));

        let mut views = take_list(root, "bufferViews");
        for view in views.iter_mut().filter_map(Json::as_object_mut) {
            move_range(view, &placements);
            // Meshopt has a range of its own there.
            let extensions = view.get_mut("extensions").and_then(Json::as_object_mut);
            let extensions = extensions.into_iter().flat_map(|all| all.values_mut());
            for range in extensions.filter_map(Json::as_object_mut) {
                move_range(range, &placements);
            }
        }
        put(root, "bufferViews", views);
        Ok(joined)
    }
}

/// How far the views reach into each buffer.
fn view_ends(root: &Object, buffer_count: usize) -> Vec<u64> {
    let mut ends = vec![0; buffer_count];
    for view in list(root.get("bufferViews")) {
        let extensions = view.get("extensions").and_then(Json::as_object);
        for range in extensions
            .into_iter()
            .flat_map(|all| all.values())
            .chain([view])
        {
            let number = |key| range.get(key).and_then(to_index);
            if let Some(end) = number("buffer").and_then(|buffer| ends.get_mut(buffer)) {
                let parts = ["byteOffset", "byteLength"].map(|key| number(key).unwrap_or(0) as u64);
                *end = (parts[0] + parts[1]).max(*end);
            }
        }
    }
    ends
}

/// Makes an object with a `buffer` and a `byteOffset` follow its bytes.
fn move_range(range: &mut Object, placements: &[Placement]) {
    let number = |key| range.get(key).and_then(to_index);
    let Some(to) = number("buffer").and_then(|buffer| placements.get(buffer)) else {
        return;
    };
    if to.offset > 0 {
        let offset = to.offset + number("byteOffset").unwrap_or(0) as u64;
        put(range, "byteOffset", offset);
    }
    put(range, "buffer", to.buffer);
}

/// An image in a buffer view must state its type, which one in a file need not.
fn sniff_media_type(image: &[u8]) -> Option<&'static str> {
    const SIGNATURES: [(usize, &[u8], &str); 6] = [
        (0, b"\x89PNG", "image/png"),
        (0, b"\xff\xd8\xff", "image/jpeg"),
        (8, b"WEBP", "image/webp"),
        (0, b"\xabKTX 20", "image/ktx2"),
        (4, b"ftypavif", "image/avif"),
        (0, b"DDS ", "image/vnd-ms.dds"),
    ];
    SIGNATURES.iter().find_map(|&(start, signature, name)| {
        image.get(start..)?.starts_with(signature).then_some(name)
    })
}
