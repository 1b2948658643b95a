//! Accessors: where the numbers of each lie in the buffers, and their decoding, within a limit on
//! how many numbers a file may ask for.

use std::fmt::Display;
use std::mem;

use super::buffers::{Buffers, Resolver};
use super::schema::{Accessor, Primitive, Root, SparsePart};
use crate::gltf::error::Error;
use crate::gltf::json::Whole;

/// The type of one number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scalar {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Scalar {
    /// `None` for a type that an extension may have added.
    pub(super) fn of(code: Option<Whole>) -> Result<Option<Self>, String> {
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
    pub(super) fn one(self) -> Option<f64> {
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
    pub(super) fn scaled(self, stored: f64, is_normalized: bool) -> f64 {
        let one = self.one().filter(|_| is_normalized);
        one.map_or(stored, |one| (stored / one).max(-1.0))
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

/// How many numbers an element has. `None` for a shape that an extension may have added.
pub(super) fn components_of(shape: &str) -> Result<Option<usize>, String> {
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
struct Run {
    buffer: usize,
    start: usize,
    stride: usize,
    count: usize,
    scalar: Scalar,
    /// The view is compressed elsewhere, and this is its plain copy, which need not exist.
    is_fallback: bool,
}

struct Layout {
    components: usize,
    /// Without it, the elements that `sparse` leaves are zeros.
    dense: Option<Run>,
    /// The positions to replace, and their values.
    sparse: Option<[Run; 2]>,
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
    fn of(root: &Root, index: usize) -> Result<Option<Self>, Error> {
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

    fn runs(&self) -> impl Iterator<Item = &Run> {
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

fn check_all(root: &Root, binary: Option<&[u8]>) -> Result<(), Error> {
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

const FREE_NUMBERS: usize = 1 << 22;
const NUMBERS_A_BYTE: usize = 16;

/// Decodes accessors, within a limit on the work that a file can ask for.
pub(super) struct Data<'a, 'r> {
    root: &'a Root,
    buffers: Buffers<'a, 'r>,
    file_bytes: usize,
    spent: usize,
    /// On work that only makes a result tighter.
    spent_on_refining: usize,
    max_numbers: Option<usize>,
}

impl<'a, 'r> Data<'a, 'r> {
    /// Checks that every range lies within what it is a range of. It reads no buffer.
    pub(super) fn new(
        root: &'a Root,
        binary: Option<&'a [u8]>,
        resolver: Option<&'r mut dyn Resolver>,
        file_bytes: usize,
        max_numbers: Option<usize>,
    ) -> Result<Self, Error> {
        check_all(root, binary)?;
        Ok(Self {
            root,
            buffers: Buffers::new(&root.buffers, binary, resolver),
            file_bytes,
            spent: 0,
            spent_on_refining: 0,
            max_numbers,
        })
    }

    fn limit(&self) -> usize {
        let bytes = self.file_bytes.saturating_add(self.buffers.bytes_fetched());
        let earned = bytes
            .saturating_mul(NUMBERS_A_BYTE)
            .saturating_add(FREE_NUMBERS);
        self.max_numbers.unwrap_or(earned)
    }

    /// Counts work that the size of the file does not bound.
    pub(super) fn spend(&mut self, numbers: usize, place: impl Display) -> Result<(), Error> {
        let limit = self.limit();
        self.spent = self.spent.saturating_add(numbers);
        if self.spent > limit {
            let place = place.to_string();
            return Err(Error::TooManyNumbers { place, limit });
        }
        Ok(())
    }

    /// Does work that spends `numbers` and can be done without, if they can be spared. Such work
    /// is counted apart, so that it never starves what is needed.
    pub(super) fn refine<T>(
        &mut self,
        numbers: usize,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        if self.spent_on_refining.saturating_add(numbers) > self.limit() {
            return None;
        }
        mem::swap(&mut self.spent, &mut self.spent_on_refining);
        let result = work(self);
        mem::swap(&mut self.spent, &mut self.spent_on_refining);
        Some(result)
    }

    /// Whether a buffer of an accessor cannot be fetched. Other faults are left for a read to find.
    pub(super) fn lacks_buffer(&mut self, index: Whole) -> bool {
        index.get() < self.root.accessors.len()
            && matches!(Layout::of(self.root, index.get()), Ok(Some(layout))
                if layout.runs().any(|run| !self.buffers.try_fetch(run.buffer)))
    }

    /// Whether a primitive is compressed, with no plain copy at hand of one of these accessors.
    pub(super) fn lacks_fallback(
        &mut self,
        primitive: &Primitive,
        accessors: &[Option<Whole>],
    ) -> bool {
        primitive.extensions.is_used()
            && accessors.iter().flatten().any(|&index| {
                // Even a sparse one, whose other elements are then compressed and not zeros.
                let accessor = self.root.accessors.get(index.get());
                accessor.is_some_and(|accessor| accessor.view.is_none()) || self.lacks_buffer(index)
            })
    }

    /// The accessor that the property at `place` names.
    pub(super) fn accessor(
        &self,
        index: Whole,
        place: impl Display,
    ) -> Result<&'a Accessor, Error> {
        let all = &self.root.accessors;
        let dangling = || Error::dangling(place, "accessors", index.get(), all.len());
        all.get(index.get()).ok_or_else(dangling)
    }

    /// The elements of an accessor, or `None` if only an extension could give them: they are
    /// compressed with no fallback, are of an unknown type, or lie in no view.
    pub(super) fn floats<const N: usize>(
        &mut self,
        index: Whole,
        place: impl Display,
    ) -> Result<Option<Vec<[f32; N]>>, Error> {
        self.read(index, place, |number| number as f32)
    }

    /// The same for one of indexes.
    pub(super) fn indexes<const N: usize>(
        &mut self,
        index: Whole,
        place: impl Display,
    ) -> Result<Option<Vec<[u32; N]>>, Error> {
        let accessor = self.accessor(index, &place)?;
        let scalar = Scalar::of(accessor.component_type);
        if accessor.normalized || !scalar.is_ok_and(|known| known.is_none_or(Scalar::is_unsigned)) {
            let cause = format!("accessors[{}] must hold unsigned integers", index.get());
            return Err(Error::invalid(place, cause));
        }
        self.read(index, place, |number| number as u32)
    }

    fn read<const N: usize, T: Copy>(
        &mut self,
        index: Whole,
        place: impl Display,
        convert: fn(f64) -> T,
    ) -> Result<Option<Vec<[T; N]>>, Error> {
        let accessor = self.accessor(index, &place)?;
        let Some(layout) = Layout::of(self.root, index.get())? else {
            return Ok(None);
        };
        if layout.components != N || accessor.shape == "MAT2" {
            let (index, shape) = (index.get(), &accessor.shape);
            let cause = format!(
                "accessors[{index}] is {shape:?}, but {N} numbers are needed for each element"
            );
            return Err(Error::invalid(place, cause));
        }
        let is_absent = |run: &Run| run.is_fallback && !self.buffers.try_fetch(run.buffer);
        if layout.runs().next().is_none() || layout.runs().any(is_absent) {
            return Ok(None);
        }
        for run in layout.runs() {
            self.buffers.fetch(run.buffer)?;
        }
        let (count, index) = (accessor.count.get(), index.get());
        let place = format_args!("accessors[{index}].count");
        self.spend(count.saturating_mul(N), place)?;

        let element = |run: &Run, position: usize| {
            let bytes = &self.buffers.bytes(run.buffer)[run.start + position * run.stride..];
            let number = |i: usize| run.scalar.decode(&bytes[i * run.scalar.size()..]);
            let scaled = |i| run.scalar.scaled(number(i), accessor.normalized);
            std::array::from_fn(|i| convert(scaled(i)))
        };
        let mut elements = match &layout.dense {
            Some(run) => (0..count).map(|position| element(run, position)).collect(),
            None => vec![[convert(0.0); N]; count],
        };
        if let Some([positions, values]) = &layout.sparse {
            let bytes = &self.buffers.bytes(positions.buffer)[positions.start..];
            for turn in 0..positions.count {
                let position = positions.scalar.decode(&bytes[turn * positions.stride..]) as usize;
                *elements.get_mut(position).ok_or_else(|| {
                    let place = format!("accessors[{index}].sparse.indices");
                    Error::invalid(
                        place,
                        format_args!("{position} is beyond its {count} elements"),
                    )
                })? = element(values, turn);
            }
        }
        Ok(Some(elements))
    }
}
