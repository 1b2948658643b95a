//! Where an accessor's numbers lie, and whether that is within their buffers.

use crate::gltf::Error;
use crate::gltf::json::Whole;
use crate::gltf::schema::{Root, SparsePart};

/// The type of one number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::gltf) enum Scalar {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Scalar {
    /// `None` for a type that an extension may have added.
    pub(in crate::gltf) fn of(code: Option<Whole>) -> Result<Option<Self>, String> {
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
    pub(in crate::gltf) fn one(self) -> Option<f64> {
        match self {
            Self::I8 => Some(i8::MAX.into()),
            Self::U8 => Some(u8::MAX.into()),
            Self::I16 => Some(i16::MAX.into()),
            Self::U16 => Some(u16::MAX.into()),
            Self::U32 | Self::F32 => None,
        }
    }

    /// What a stored number stands for.
    #[inline]
    pub(in crate::gltf) fn scaled(self, stored: f64, is_normalized: bool) -> f64 {
        let one = self.one().filter(|_| is_normalized);
        one.map_or(stored, |one| (stored / one).max(-1.0))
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

/// How many numbers an element has. `None` for a shape that an extension may have added.
pub(in crate::gltf) fn components_of(shape: &str) -> Result<Option<usize>, String> {
    Ok(match shape {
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

/// Evenly spaced elements, which lie within the declared length of their buffer.
pub(super) struct Run {
    pub(super) buffer: usize,
    pub(super) start: usize,
    pub(super) stride: usize,
    pub(super) count: usize,
    pub(super) scalar: Scalar,
    /// The view is compressed elsewhere, and this is its plain copy, which need not exist.
    pub(super) is_fallback: bool,
}

pub(super) struct Layout {
    pub(super) components: usize,
    /// Without it, the elements that `sparse` leaves are zeros.
    pub(super) dense: Option<Run>,
    /// The positions to replace, and their values.
    pub(super) sparse: Option<[Run; 2]>,
}

/// A run as the file states it.
struct Stated {
    view: Whole,
    offset: Whole,
    count: Whole,
    scalar: Scalar,
    components: usize,
}

impl Layout {
    /// `None` if the accessor has a type that is not known. The views have been checked.
    pub(super) fn of(root: &Root, index: usize) -> Result<Option<Self>, Error> {
        let accessor = &root.accessors[index];
        let invalid = |key: &str, cause: String| {
            Error::invalid(format_args!("accessors[{index}]{key}"), cause)
        };
        let scalar = Scalar::of(accessor.component_type)
            .map_err(|cause| invalid(".componentType", cause))?;
        let components = components_of(&accessor.shape).map_err(|cause| invalid(".type", cause))?;
        let position = accessor.sparse.as_ref();
        let position = position.map(|sparse| Scalar::of(sparse.0.indices.component_type));
        let (Some(scalar), Some(components), false) =
            (scalar, components, position == Some(Ok(None)))
        else {
            return Ok(None);
        };
        let dense = accessor.view.map(|view| {
            let stated = Stated {
                view,
                offset: accessor.offset,
                count: accessor.count,
                scalar,
                components,
            };
            stated.locate(root, format_args!("accessors[{index}]"))
        });
        let sparse = accessor.sparse.as_ref().map(|sparse| {
            let sparse = &*sparse.0;
            if sparse.count.get() > accessor.count.get() {
                return Err(invalid(
                    ".sparse.count",
                    "it exceeds the accessor's count".to_owned(),
                ));
            }
            let locate = |part: &SparsePart, key: &str, scalar, components| {
                let stated = Stated {
                    view: part
                        .view
                        .ok_or_else(|| invalid(key, "its bufferView is missing".to_owned()))?,
                    offset: part.offset,
                    count: sparse.count,
                    scalar,
                    components,
                };
                stated.locate(root, format_args!("accessors[{index}]{key}"))
            };
            let position = position.and_then(Result::ok).flatten();
            let position = position.filter(|scalar| scalar.is_unsigned());
            let unsigned = || {
                invalid(
                    ".sparse.indices.componentType",
                    "it must be an unsigned integer".to_owned(),
                )
            };
            Ok([
                locate(
                    &sparse.indices,
                    ".sparse.indices",
                    position.ok_or_else(unsigned)?,
                    1,
                )?,
                locate(&sparse.values, ".sparse.values", scalar, components)?,
            ])
        });
        Ok(Some(Self {
            components,
            dense: dense.transpose()?,
            sparse: sparse.transpose()?,
        }))
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = &Run> {
        self.dense.iter().chain(self.sparse.iter().flatten())
    }
}

impl Stated {
    fn locate(&self, root: &Root, place: std::fmt::Arguments<'_>) -> Result<Run, Error> {
        let index = self.view.get();
        let key = format_args!("{place}.bufferView");
        Error::check_index(Some(index), "bufferViews", root.views.len(), key)?;
        let (view, size) = (&root.views[index], self.components * self.scalar.size());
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
        Ok(Run {
            buffer: view.buffer.get(),
            start: view.offset.get() + self.offset.get(),
            stride,
            count: self.count.get(),
            scalar: self.scalar,
            is_fallback: view.extensions.is_used(),
        })
    }
}

pub(super) fn check_all(root: &Root, binary: Option<&[u8]>) -> Result<(), Error> {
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
