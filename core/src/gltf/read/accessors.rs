//! Accessors: where the numbers of each lie in the buffers, and their decoding, within a limit on
//! how many numbers a file may ask for.

use std::fmt::Display;
use std::mem;

use super::buffers::{Buffers, Resolver};
use super::schema::{Accessor, Primitive, Root, SparsePart};
use crate::gltf::error::Error;
use crate::gltf::json::Uint;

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

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    fn is_unsigned(self) -> bool {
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
    fn decode(self, bytes: &[u8]) -> f64 {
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

/// Evenly spaced elements of a buffer, checked to lie within its declared length.
struct Span {
    buffer: usize,
    start: usize,
    stride: usize,
    count: usize,
    component_type: ComponentType,
    /// Whether the view is compressed, so that `buffer` is its uncompressed fallback, which need
    /// not exist.
    is_fallback: bool,
}

/// Where an accessor's elements lie.
struct Layout {
    components: usize,
    /// All the elements. If there is no such span, the elements that `sparse` does not replace are
    /// zeros.
    dense: Option<Span>,
    sparse: Option<SparseSpans>,
}

/// The elements that a sparse accessor replaces.
struct SparseSpans {
    indices: Span,
    values: Span,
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
    /// The layout of `accessors[index]`, or `None` if it has an unknown type. The buffer views must
    /// have been checked.
    fn of(root: &Root, index: usize) -> Result<Option<Self>, Error> {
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
        let dense = accessor.view.map(|view| {
            let declared = DeclaredSpan {
                view,
                offset: accessor.offset,
                count: accessor.count,
                component_type,
                components,
            };
            declared.locate(root, format_args!("accessors[{index}]"))
        });
        let sparse = accessor.sparse.as_ref().map(|sparse| {
            if sparse.count.get() > accessor.count.get() {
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

    fn spans(&self) -> impl Iterator<Item = &Span> {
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
            buffer: view.buffer.get(),
            start: view.offset.get() + self.offset.get(),
            stride,
            count: self.count.get(),
            component_type: self.component_type,
            is_fallback: view.extensions.is_used(),
        })
    }
}

/// Checks that the first buffer fits the binary chunk, each view its buffer, and each accessor its
/// views.
fn check_ranges(root: &Root, binary: Option<&[u8]>) -> Result<(), Error> {
    if let (Some(first), Some(chunk)) = (root.buffers.first(), binary)
        && first.uri.is_none()
        && first.length.get() > chunk.len()
    {
        let cause = format!("the binary chunk has only {} bytes", chunk.len());
        return Err(Error::invalid("buffers[0].byteLength", cause));
    }
    for (index, view) in root.views.iter().enumerate() {
        let (buffer, place) = (
            view.buffer.get(),
            format_args!("bufferViews[{index}].buffer"),
        );
        Error::check_index(Some(buffer), "buffers", root.buffers.len(), place)?;
        let end = view.offset.get() as u64 + view.length.get() as u64;
        let length = root.buffers[buffer].length.get();
        if end > length as u64 {
            let cause = format!("it ends at byte {end} of buffers[{buffer}], which has {length}");
            return Err(Error::invalid(format_args!("bufferViews[{index}]"), cause));
        }
    }
    for (index, accessor) in root.accessors.iter().enumerate() {
        if accessor.view.is_some() || accessor.sparse.is_some() {
            Layout::of(root, index)?;
        }
    }
    Ok(())
}

/// By default a file may have this many numbers decoded, and [`NUMBERS_PER_BYTE`] more for each
/// byte of the file and of the buffers fetched.
const BASE_NUMBERS: usize = 1 << 22;
const NUMBERS_PER_BYTE: usize = 16;

/// Decodes accessors, within a limit on the work that a file can ask for.
pub(super) struct Accessors<'a, 'r> {
    root: &'a Root,
    buffers: Buffers<'a, 'r>,
    file_bytes: usize,
    /// How many numbers have been counted against the limit.
    spent: usize,
    /// The separate count for [optional work](Self::if_affordable), which only makes a result
    /// tighter.
    spent_on_optional: usize,
    max_numbers: Option<usize>,
}

impl<'a, 'r> Accessors<'a, 'r> {
    /// Checks the range of every buffer view and accessor, without reading any buffer.
    pub(super) fn new(
        root: &'a Root,
        binary: Option<&'a [u8]>,
        resolver: Option<&'r mut dyn Resolver>,
        file_bytes: usize,
        max_numbers: Option<usize>,
    ) -> Result<Self, Error> {
        check_ranges(root, binary)?;
        Ok(Self {
            root,
            buffers: Buffers::new(&root.buffers, binary, resolver),
            file_bytes,
            spent: 0,
            spent_on_optional: 0,
            max_numbers,
        })
    }

    fn limit(&self) -> usize {
        let bytes = self.file_bytes.saturating_add(self.buffers.bytes_fetched());
        let default = bytes
            .saturating_mul(NUMBERS_PER_BYTE)
            .saturating_add(BASE_NUMBERS);
        self.max_numbers.unwrap_or(default)
    }

    /// Counts `numbers` against the limit. Any work that the size of the file does not bound has to
    /// be counted.
    pub(super) fn spend(&mut self, numbers: usize, place: impl Display) -> Result<(), Error> {
        let limit = self.limit();
        self.spent = self.spent.saturating_add(numbers);
        if self.spent > limit {
            let place = place.to_string();
            return Err(Error::TooManyNumbers { place, limit });
        }
        Ok(())
    }

    /// Runs optional `work`, which will spend `numbers`, or returns `None` if that would pass the
    /// limit. Optional work has a count of its own, so it never starves required work.
    pub(super) fn if_affordable<T>(
        &mut self,
        numbers: usize,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        if self.spent_on_optional.saturating_add(numbers) > self.limit() {
            return None;
        }
        mem::swap(&mut self.spent, &mut self.spent_on_optional);
        let result = work(self);
        mem::swap(&mut self.spent, &mut self.spent_on_optional);
        Some(result)
    }

    /// Whether one of an accessor's buffers cannot be fetched. Any other error is left for a read
    /// of the accessor to report.
    pub(super) fn is_buffer_missing(&mut self, index: Uint) -> bool {
        index.get() < self.root.accessors.len()
            && matches!(Layout::of(self.root, index.get()), Ok(Some(layout))
                if layout.spans().any(|span| !self.buffers.try_fetch(span.buffer)))
    }

    /// Whether `primitive` is compressed, and one of `accessors` has no uncompressed fallback that
    /// can be fetched.
    pub(super) fn is_fallback_missing(
        &mut self,
        primitive: &Primitive,
        accessors: &[Option<Uint>],
    ) -> bool {
        primitive.extensions.is_used()
            && accessors.iter().flatten().any(|&index| {
                // An accessor without a view has no fallback even if it is sparse: the elements
                // that it does not replace are then compressed, not zeros.
                let accessor = self.root.accessors.get(index.get());
                accessor.is_some_and(|accessor| accessor.view.is_none())
                    || self.is_buffer_missing(index)
            })
    }

    /// The accessor that the property at `place` names.
    pub(super) fn accessor(&self, index: Uint, place: impl Display) -> Result<&'a Accessor, Error> {
        let all = &self.root.accessors;
        let dangling = || Error::dangling(place, "accessors", index.get(), all.len());
        all.get(index.get()).ok_or_else(dangling)
    }

    /// The elements of an accessor, or `None` if only an extension could give them: they are
    /// compressed with no fallback, are of an unknown type, or lie in no view.
    pub(super) fn floats<const N: usize>(
        &mut self,
        index: Uint,
        place: impl Display,
    ) -> Result<Option<Vec<[f32; N]>>, Error> {
        self.read(index, place, |number| number as f32)
    }

    /// As [`Self::floats`], for an accessor that must hold unsigned integers.
    pub(super) fn indexes<const N: usize>(
        &mut self,
        index: Uint,
        place: impl Display,
    ) -> Result<Option<Vec<[u32; N]>>, Error> {
        let accessor = self.accessor(index, &place)?;
        let component_type = ComponentType::of(accessor.component_type);
        if accessor.normalized
            || !component_type.is_ok_and(|known| known.is_none_or(ComponentType::is_unsigned))
        {
            let cause = format!("accessors[{}] must hold unsigned integers", index.get());
            return Err(Error::invalid(place, cause));
        }
        self.read(index, place, |number| number as u32)
    }

    fn read<const N: usize, T: Copy>(
        &mut self,
        index: Uint,
        place: impl Display,
        convert: fn(f64) -> T,
    ) -> Result<Option<Vec<[T; N]>>, Error> {
        let accessor = self.accessor(index, &place)?;
        let Some(layout) = Layout::of(self.root, index.get())? else {
            return Ok(None);
        };
        if layout.components != N || accessor.element_type == "MAT2" {
            let (index, found) = (index.get(), &accessor.element_type);
            let cause = format!(
                "accessors[{index}] is {found:?}, but {N} numbers are needed for each element"
            );
            return Err(Error::invalid(place, cause));
        }
        let is_absent = |span: &Span| span.is_fallback && !self.buffers.try_fetch(span.buffer);
        if layout.spans().next().is_none() || layout.spans().any(is_absent) {
            return Ok(None);
        }
        for span in layout.spans() {
            self.buffers.fetch(span.buffer)?;
        }
        let (count, index) = (accessor.count.get(), index.get());
        let place = format_args!("accessors[{index}].count");
        self.spend(count.saturating_mul(N), place)?;

        let element = |span: &Span, position: usize| {
            let bytes = &self.buffers.bytes(span.buffer)[span.start + position * span.stride..];
            let component = span.component_type;
            let stored = |i: usize| component.decode(&bytes[i * component.size()..]);
            std::array::from_fn(|i| convert(component.normalize(stored(i), accessor.normalized)))
        };
        let mut elements = match &layout.dense {
            Some(span) => (0..count).map(|position| element(span, position)).collect(),
            None => vec![[convert(0.0); N]; count],
        };
        if let Some(SparseSpans { indices, values }) = &layout.sparse {
            let bytes = &self.buffers.bytes(indices.buffer)[indices.start..];
            for entry in 0..indices.count {
                let position = indices
                    .component_type
                    .decode(&bytes[entry * indices.stride..])
                    as usize;
                *elements.get_mut(position).ok_or_else(|| {
                    let place = format!("accessors[{index}].sparse.indices");
                    Error::invalid(
                        place,
                        format_args!("{position} is beyond its {count} elements"),
                    )
                })? = element(values, entry);
            }
        }
        Ok(Some(elements))
    }
}
