//! The meshopt views of one file, each decoded when it is first needed.

use hashbrown::HashMap;

use super::meshopt;
use super::schema::{BufferView, MeshoptView};
use super::supply::Supply;
use crate::gltf::error::Error;
use crate::gltf::memory::cost;
use crate::gltf::note::{Note, Notes};

/// By the index of the view. `None` is for one that cannot be decoded.
#[derive(Default)]
pub(super) struct MeshoptViews(HashMap<usize, Option<Vec<u8>>>);

impl MeshoptViews {
    /// Decodes `view`, which is `bufferViews[index]`, unless that has been tried. Returns whether its
    /// [bytes](Self::bytes) are there. A fault gets a note, and only a limit is an error.
    pub(super) fn decode(
        &mut self,
        index: usize,
        view: &BufferView,
        supply: &mut Supply<'_, '_>,
        notes: &mut Notes,
    ) -> Result<bool, Error> {
        let extensions = &view.extensions;
        let Some(extension) =
            (extensions.ratified_meshopt.as_ref()).or(extensions.meshopt.as_ref())
        else {
            return Ok(false);
        };
        if !self.0.contains_key(&index) {
            let place = &format!("bufferViews[{index}]");
            supply.keep(2, cost::ENTRY, place)?;
            let decoded = match decode_view(view, extension.0.as_deref(), place, supply, notes) {
                Ok(bytes) => Some(bytes),
                Err(fault) => notes.undecoded(fault).map(|()| None)?,
            };
            self.0.insert(index, decoded);
        }
        Ok(self.bytes(index).is_some())
    }

    /// The bytes of a view that has been decoded. There are at least as many as it declares.
    pub(super) fn bytes(&self, index: usize) -> Option<&[u8]> {
        self.0.get(&index)?.as_deref()
    }
}

fn decode_view(
    view: &BufferView,
    extension: Option<&MeshoptView>,
    place: &str,
    supply: &mut Supply<'_, '_>,
    notes: &mut Notes,
) -> Result<Vec<u8>, Error> {
    let Some((extension, buffer)) = extension.and_then(|all| Some((all, all.buffer?))) else {
        return Err(Error::invalid(place, Note::NAMES_NO_DATA));
    };
    let (bytes, needed) = (
        extension.count.get().saturating_mul(extension.stride.get()),
        view.length.get(),
    );
    if bytes != needed {
        let cause = format_args!("it decodes to {bytes} bytes, and its byteLength is {needed}");
        return Err(Error::invalid(place, cause));
    }
    let stream =
        supply
            .buffers
            .fetch_stream(buffer, extension.offset, extension.length, place, notes)?;
    supply.spend(bytes.div_ceil(size_of::<f32>()), place)?;
    supply.keep(bytes, 1, place)?;
    meshopt::decode(extension, supply.buffers.bytes_of(&stream)).map_err(|cause| {
        supply.release(bytes);
        Error::invalid(place, cause)
    })
}
