//! The Draco streams of one file, each decoded when an accessor that it fills is needed.

use hashbrown::HashSet;

use super::draco::{Decoded, Failure, Header};
use super::draco_parts::{DracoPart, DracoParts};
use super::layout::{ComponentType, component_count};
use super::schema::Root;
use super::supply::Supply;
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::memory::{Budget, cost};
use crate::gltf::note::Notes;

pub(super) struct DracoStreams {
    parts: DracoParts,
    /// Only the latest stream is kept, since a primitive's accessors are read together, and most of a
    /// stream is attributes that are never read.
    latest: Option<Latest>,
    /// The views that cannot be decoded.
    damaged: HashSet<Uint>,
    /// The accessors whose stream can be decoded, but does not fit them.
    misfits: HashSet<Uint>,
}

struct Latest {
    view: Uint,
    stream: Decoded,
}

impl DracoStreams {
    /// It decodes nothing yet, but [may add accessors](DracoParts::of).
    pub(super) fn of(
        root: &mut Root,
        memory: &mut Budget,
        notes: &mut Notes,
    ) -> Result<Self, Error> {
        Ok(Self {
            parts: DracoParts::of(root, memory, notes)?,
            latest: None,
            damaged: HashSet::new(),
            misfits: HashSet::new(),
        })
    }

    /// Whether a stream is meant to fill an accessor, whether or not it can be decoded.
    pub(super) fn fills(&self, accessor: Uint) -> bool {
        self.parts.get(accessor).is_some()
    }

    /// Whether the stream of an accessor has turned out not to decode.
    pub(super) fn is_damaged(&self, accessor: Uint) -> bool {
        (self.parts.get(accessor)).is_some_and(|part| self.damaged.contains(&part.view))
    }

    /// Decodes the stream of an accessor, and returns whether that can fill it. A fault gets a note, and
    /// only a limit is an error.
    pub(super) fn decode(
        &mut self,
        accessor: Uint,
        root: &Root,
        supply: &mut Supply<'_, '_>,
        notes: &mut Notes,
    ) -> Result<bool, Error> {
        let Some(part @ DracoPart { view, .. }) = self.parts.get(accessor) else {
            return Ok(false);
        };
        if self.damaged.contains(&view) || self.misfits.contains(&accessor) {
            return Ok(false);
        }
        let latest = match self.latest.take() {
            Some(latest) if latest.view == view => latest,
            earlier => {
                supply.release(earlier.map_or(0, |earlier| earlier.stream.heap_bytes()));
                match decode_view(view, root, supply, notes) {
                    Ok(stream) => Latest { view, stream },
                    Err(fault) => {
                        notes.undecoded(fault)?;
                        self.damaged.insert(view);
                        return supply.keep(2, cost::ENTRY, place_of(view)).map(|()| false);
                    }
                }
            }
        };
        let stream = &self.latest.insert(latest).stream;
        let components = component_count(&root.accessors[accessor.get()].element_type);
        match (part.attribute, components) {
            (Some(id), Ok(Some(components))) => match stream.attribute(id.into(), components) {
                Ok(_) => Ok(true),
                Err(cause) => self
                    .refuse(accessor, view, &cause, supply, notes)
                    .map(|()| false),
            },
            // A read reports what is wrong with the accessor.
            _ => Ok(true),
        }
    }

    /// The elements of an accessor of `N` components, or `None` if no stream fills it. The stream says how
    /// many there are: its encoder splits and merges vertices, and exporters often leave the old count.
    pub(super) fn read<const N: usize, T>(
        &mut self,
        accessor: Uint,
        convert: fn(f64) -> T,
        root: &Root,
        supply: &mut Supply<'_, '_>,
        notes: &mut Notes,
    ) -> Result<Option<Vec<[T; N]>>, Error> {
        let is_decoded = self.decode(accessor, root, supply, notes)?;
        let (true, Some(part), Some(Latest { stream, .. })) =
            (is_decoded, self.parts.get(accessor), &self.latest)
        else {
            return Ok(None);
        };
        let place = place_of(part.view);
        let mut count = |elements: usize| {
            supply.spend(elements.saturating_mul(N), &place)?;
            supply.take_scratch(elements, size_of::<[T; N]>(), &place)
        };
        let Some(id) = part.attribute else {
            count(stream.corners().len())?;
            let corners = stream
                .corners()
                .map(|vertex| [vertex.into(); N].map(convert));
            return Ok(Some(corners.collect()));
        };
        let Ok(attribute) = stream.attribute(id.into(), N) else {
            return Ok(None);
        };
        count(attribute.len)?;
        let declared = &root.accessors[accessor.get()];
        let wants_floats =
            ComponentType::of(declared.component_type) == Ok(Some(ComponentType::F32));
        let is_normalized = declared.normalized || (wants_floats && attribute.is_normalized());
        let mut elements = Vec::with_capacity(attribute.len);
        for vertex in 0..attribute.len {
            let Some(numbers) = attribute.get(vertex, is_normalized) else {
                let cause = format!(
                    "its attribute {} has no value for vertex {vertex}",
                    id.get()
                );
                return self
                    .refuse(accessor, part.view, &cause, supply, notes)
                    .map(|()| None);
            };
            elements.push(numbers.map(convert));
        }
        Ok(Some(elements))
    }

    fn refuse(
        &mut self,
        accessor: Uint,
        view: Uint,
        cause: &str,
        supply: &mut Supply<'_, '_>,
        notes: &mut Notes,
    ) -> Result<(), Error> {
        self.misfits.insert(accessor);
        notes.undecoded(Error::invalid(place_of(view), cause))?;
        supply.keep(2, cost::ENTRY, place_of(view))
    }
}

fn place_of(view: Uint) -> String {
    format!("bufferViews[{}]", view.get())
}

/// Decodes a stream within the limits, and counts it as kept.
fn decode_view(
    index: Uint,
    root: &Root,
    supply: &mut Supply<'_, '_>,
    notes: &mut Notes,
) -> Result<Decoded, Error> {
    let place = &place_of(index);
    let dangling = || Error::dangling(place, "bufferViews", index.get(), root.views.len());
    let view = root.views.get(index.get()).ok_or_else(dangling)?;
    let stream =
        supply
            .buffers
            .fetch_stream(view.buffer, view.offset, view.length, place, notes)?;
    // Any number of views may name the same bytes.
    supply.spend(view.length.get() / size_of::<f32>(), place)?;
    let header = Header::of(supply.buffers.bytes_of(&stream));
    let header = header.map_err(|cause| Error::invalid(place, cause))?;
    supply.spend(header.numbers(), place)?;
    supply.keep(header.scratch_bytes(), 1, place)?;

    // The sizes of the attributes come later in the stream, where the decoder checks them.
    let room = (supply.numbers_left().saturating_mul(size_of::<f32>()))
        .min(supply.bytes_left() / Decoded::COPIES)
        .min(header.most_attribute_bytes());
    let decoded = Decoded::of(supply.buffers.bytes_of(&stream), room);
    let attribute_bytes = match &decoded {
        Ok(decoded) => decoded.attribute_bytes(),
        // If a limit has set the room, this passes it.
        Err(Failure::TooLarge) => room.saturating_add(1),
        Err(Failure::Damaged(_)) => 0,
    };
    let counted = supply
        .spend(attribute_bytes.div_ceil(size_of::<f32>()), place)
        .and_then(|()| supply.keep(attribute_bytes, Decoded::COPIES, place));
    supply.release(header.scratch_bytes());
    counted?;
    supply.release(attribute_bytes * Decoded::COPIES);

    let decoded = decoded.map_err(|failure| match failure {
        Failure::TooLarge => Error::invalid(place, "its attributes are too large for its vertices"),
        Failure::Damaged(cause) => Error::invalid(place, cause),
    })?;
    supply.keep(decoded.heap_bytes(), 1, place)?;
    Ok(decoded)
}
