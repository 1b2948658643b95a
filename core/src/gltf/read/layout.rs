//! Where the numbers of an accessor lie in the buffers, and of what type they are.

use super::schema::{Root, SparsePart};
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::note::Notes;

/// The type of each number in an accessor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ComponentType {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl ComponentType {
    /// The type that a `componentType` code names. `None` for an unknown code, which an extension
    /// may have added.
    pub(super) fn of(code: Option<Uint>) -> Result<Option<Self>, String> {
        Ok(match code.ok_or("missing")?.get() {
            5120 => Some(Self::I8),
            5121 => Some(Self::U8),
            5122 => Some(Self::I16),
            5123 => Some(Self::U16),
            5125 => Some(Self::U32),
            5126 => Some(Self::F32),
            _ => None,
        })
    }

    pub(super) fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    pub(super) fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32)
    }

    /// The stored integer that stands for 1 in a normalised accessor.
    pub(super) fn normalized_max(self) -> Option<f64> {
        match self {
            Self::I8 => Some(i8::MAX.into()),
            Self::U8 => Some(u8::MAX.into()),
            Self::I16 => Some(i16::MAX.into()),
            Self::U16 => Some(u16::MAX.into()),
            Self::U32 | Self::F32 => None,
        }
    }

    /// The value of a stored number. The integers of a normalised accessor map to the range from -1
    /// to 1.
    #[inline]
    pub(super) fn normalize(self, stored: f64, is_normalized: bool) -> f64 {
        let max = self.normalized_max().filter(|_| is_normalized);
        max.map_or(stored, |max| (stored / max).max(-1.0))
    }

    /// The number at the start of `bytes`.
    #[inline]
    pub(super) fn decode(self, bytes: &[u8]) -> f64 {
        let two = || [bytes[0], bytes[1]];
        let four = || [bytes[0], bytes[1], bytes[2], bytes[3]];
        match self {
            Self::I8 => bytes[0].cast_signed().into(),
            Self::U8 => bytes[0].into(),
            Self::I16 => i16::from_le_bytes(two()).into(),
            Self::U16 => u16::from_le_bytes(two()).into(),
            Self::U32 => u32::from_le_bytes(four()).into(),
            Self::F32 => f32::from_le_bytes(four()).into(),
        }
    }
}

/// How many numbers an element of an accessor has. `None` for an unknown `type`, which an extension
/// may have added.
pub(super) fn component_count(element_type: &str) -> Result<Option<usize>, String> {
    Ok(match element_type {
        "" => return Err("missing".to_owned()),
        "SCALAR" => Some(1),
        "VEC2" => Some(2),
        "VEC3" => Some(3),
        "VEC4" | "MAT2" => Some(4),
        "MAT3" => Some(9),
        "MAT4" => Some(16),
        _ => None,
    })
}

/// Evenly spaced elements of a buffer, checked to lie within their view. Whether they lie within
/// the buffer depends on the bytes that it turns out to have.
pub(super) struct Span {
    pub(super) view: usize,
    pub(super) buffer: usize,
    /// In the buffer. These are 64 bits wide because each is a sum of 32-bit numbers.
    pub(super) start: u64,
    pub(super) end: u64,
    pub(super) stride: usize,
    pub(super) count: usize,
    pub(super) component_type: ComponentType,
    /// Whether the view is compressed, so that `buffer` is its uncompressed fallback, which need
    /// not exist.
    pub(super) is_fallback: bool,
}

/// Where an accessor's elements lie.
pub(super) struct Layout {
    pub(super) components: usize,
    /// All the elements. If there is no such span, the elements that `sparse` does not replace are
    /// zeros.
    pub(super) dense: Option<Span>,
    pub(super) sparse: Option<SparseSpans>,
}

/// The elements that a sparse accessor replaces.
pub(super) struct SparseSpans {
    pub(super) indices: Span,
    pub(super) values: Span,
}

/// A [`Span`] as the file declares it, not yet checked.
struct DeclaredSpan {
    view: Uint,
    offset: Uint,
    count: Uint,
    component_type: ComponentType,
    components: usize,
}

impl Layout {
    /// The layout of `accessors[index]`, or `None` if it has an unknown type. An empty accessor has
    /// no spans, wherever it says that it lies.
    pub(super) fn of(root: &Root, index: usize) -> Result<Option<Self>, Error> {
        let accessor = &root.accessors[index];
        let invalid = |key: &str, cause: String| {
            Error::invalid(format_args!("accessors[{index}]{key}"), cause)
        };
        let component_type = ComponentType::of(accessor.component_type)
            .map_err(|cause| invalid(".componentType", cause))?;
        let components =
            component_count(&accessor.element_type).map_err(|cause| invalid(".type", cause))?;
        let index_type = accessor.sparse.as_ref();
        let index_type = index_type.map(|sparse| ComponentType::of(sparse.indices.component_type));
        let (Some(component_type), Some(components), false) =
            (component_type, components, index_type == Some(Ok(None)))
        else {
            return Ok(None);
        };
        let dense = accessor.view.filter(|_| !accessor.is_empty()).map(|view| {
            let declared = DeclaredSpan {
                view,
                offset: accessor.offset,
                count: accessor.count.unwrap_or_default(),
                component_type,
                components,
            };
            declared.locate(root, format_args!("accessors[{index}]"))
        });
        let sparse = accessor.sparse.as_ref().filter(|_| !accessor.is_empty());
        let sparse = sparse.map(|sparse| {
            if sparse.count.get() > accessor.len() {
                return Err(invalid(
                    ".sparse.count",
                    "it exceeds the accessor's count".to_owned(),
                ));
            }
            let locate = |part: &SparsePart, key: &str, component_type, components| {
                let declared = DeclaredSpan {
                    view: part
                        .view
                        .ok_or_else(|| invalid(key, "its bufferView is missing".to_owned()))?,
                    offset: part.offset,
                    count: sparse.count,
                    component_type,
                    components,
                };
                declared.locate(root, format_args!("accessors[{index}]{key}"))
            };
            let index_type = index_type.and_then(Result::ok).flatten();
            let index_type = index_type.filter(|known| known.is_unsigned());
            let unsigned = || {
                invalid(
                    ".sparse.indices.componentType",
                    "it must be an unsigned integer".to_owned(),
                )
            };
            Ok(SparseSpans {
                indices: locate(
                    &sparse.indices,
                    ".sparse.indices",
                    index_type.ok_or_else(unsigned)?,
                    1,
                )?,
                values: locate(&sparse.values, ".sparse.values", component_type, components)?,
            })
        });
        Ok(Some(Self {
            components,
            dense: dense.transpose()?,
            sparse: sparse.transpose()?,
        }))
    }

    pub(super) fn spans(&self) -> impl Iterator<Item = &Span> {
        let sparse = self.sparse.iter();
        self.dense
            .iter()
            .chain(sparse.flat_map(|sparse| [&sparse.indices, &sparse.values]))
    }
}

impl DeclaredSpan {
    /// Checks that the span lies within its view, and finds its place in the buffer.
    fn locate(&self, root: &Root, place: std::fmt::Arguments<'_>) -> Result<Span, Error> {
        let index = self.view.get();
        let key = format_args!("{place}.bufferView");
        Error::check_index(Some(index), "bufferViews", root.views.len(), key)?;
        let view = &root.views[index];
        let (buffer, key) = (
            view.buffer.get(),
            format_args!("bufferViews[{index}].buffer"),
        );
        Error::check_index(Some(buffer), "buffers", root.buffers.len(), key)?;
        let size = self.components * self.component_type.size();
        let stride = Some(view.stride.get()).filter(|&s| s > 0).unwrap_or(size);
        let wide = |number: usize| number as u128;
        let before_last = self
            .count
            .get()
            .checked_sub(1)
            .map(|count| wide(count) * wide(stride));
        let end = wide(self.offset.get()) + before_last.map_or(0, |bytes| bytes + wide(size));
        let length = view.length.get();
        if end > wide(length) {
            let cause =
                format!("it ends at byte {end} of bufferViews[{index}], which has {length}");
            return Err(Error::invalid(place, cause));
        }
        Ok(Span {
            view: index,
            buffer,
            start: view.offset.get() as u64 + self.offset.get() as u64,
            end: view.offset.get() as u64 + end as u64,
            stride,
            count: self.count.get(),
            component_type: self.component_type,
            is_fallback: view.extensions.is_compressed(),
        })
    }
}

/// The error for `bufferViews[index]`, which overruns a buffer of `length` bytes.
pub(super) fn view_overrun(root: &Root, index: usize, length: usize) -> Error {
    let view = &root.views[index];
    let (buffer, end) = (view.buffer.get(), view.end());
    let cause = format!("it ends at byte {end} of buffers[{buffer}], which has {length}");
    Error::invalid(format_args!("bufferViews[{index}]"), cause)
}

/// How far into a buffer its accessors reach.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    /// The end of the last one that lies within the declared length. A buffer that ends earlier
    /// has lost data.
    pub(super) needed: usize,
    /// The end of the last of all, in case the declared length is too small.
    pub(super) furthest: usize,
}

/// Checks every view and accessor, and returns the reach of each buffer. A fault is only noted
/// here. It becomes an error if the import rests on that accessor.
pub(super) fn survey(root: &Root, notes: &mut Notes) -> Result<Vec<Reach>, Error> {
    const OUTCOME: &str = "the import needs nothing that is missing there";
    for (index, view) in root.views.iter().enumerate() {
        let (buffer, count) = (view.buffer.get(), root.buffers.len());
        let place = format_args!("bufferViews[{index}].buffer");
        let fault = match root.buffers.get(buffer).map(|buffer| buffer.length.get()) {
            None => Error::dangling(place, "buffers", buffer, count),
            Some(length) if view.end() > length as u64 => view_overrun(root, index, length),
            Some(_) => continue,
        };
        notes.forgive(fault, OUTCOME)?;
    }
    let mut reaches = vec![Reach::default(); root.buffers.len()];
    for (index, accessor) in root.accessors.iter().enumerate() {
        if accessor.is_empty() {
            let place = format_args!("accessors[{index}].count");
            notes.tolerate(place, "it is 0; the accessor is read as empty");
        } else if accessor.view.is_some() || accessor.sparse.is_some() {
            let layout = Layout::of(root, index);
            let layout = layout.or_else(|fault| notes.forgive(fault, OUTCOME).map(|()| None))?;
            for span in layout.iter().flat_map(Layout::spans) {
                // No buffer is that long.
                let Ok(end) = u32::try_from(span.end).map(|end| end as usize) else {
                    continue;
                };
                let reach = &mut reaches[span.buffer];
                reach.furthest = reach.furthest.max(end);
                if end <= root.buffers[span.buffer].length.get() {
                    reach.needed = reach.needed.max(end);
                }
            }
        }
    }
    Ok(reaches)
}
