//! Decodes accessors, within the limits on how many numbers and how much memory a file may ask for.

use std::fmt::Display;
use std::mem;

use super::buffers::{Buffers, Resolver};
use super::extensions;
use super::layout::{self, ComponentType, Layout, Span, SparseSpans};
use super::schema::{Accessor, Primitive, Root};
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::memory::Budget;
use crate::gltf::note::Notes;

/// By default a file may have this many numbers decoded, and [`NUMBERS_PER_BYTE`] more for each
/// byte of the file and of the buffers fetched.
const BASE_NUMBERS: usize = 1 << 22;
const NUMBERS_PER_BYTE: usize = 16;

/// What reading one file may take.
pub(super) struct Allowance {
    pub(super) file_bytes: usize,
    /// The caller's limit on numbers, if there is one.
    pub(super) max_numbers: Option<usize>,
    pub(super) memory: Budget,
}

/// Decodes accessors, within a limit on the work that a file can ask for.
pub(super) struct Accessors<'a, 'r> {
    root: &'a Root,
    buffers: Buffers<'a, 'r>,
    allowance: Allowance,
    /// The file's notes, which every stage that reads accessors adds to.
    pub(super) notes: &'a mut Notes,
    /// Whether the file requires an unknown extension, which might fill any accessor without data.
    requires_unknown_extension: bool,
    /// How many numbers have been counted against the limit.
    spent: usize,
    /// The separate count for [optional work](Self::if_affordable), which only makes a result
    /// tighter.
    spent_on_optional: usize,
    /// Whether the work at hand [may fail](Self::attempt), and so takes only memory that can be spared.
    is_attempt: bool,
    /// How many of the bytes fetched have been counted against the limit on memory.
    counted_bytes: usize,
}

impl<'a, 'r> Accessors<'a, 'r> {
    /// Checks the range of every buffer view and accessor, without fetching any buffer.
    pub(super) fn new(
        root: &'a Root,
        binary: Option<&'a [u8]>,
        resolver: Option<&'r mut dyn Resolver>,
        allowance: Allowance,
        notes: &'a mut Notes,
    ) -> Result<Self, Error> {
        let reaches = layout::survey(root, notes)?;
        let mut buffers = Buffers::new(&root.buffers, reaches, binary, resolver);
        // The binary chunk is at hand, so its length is checked whether it is needed or not.
        if binary.is_some()
            && root
                .buffers
                .first()
                .is_some_and(|first| first.uri.is_none())
        {
            buffers.fetch(0, notes)?;
        }
        Ok(Self {
            root,
            buffers,
            allowance,
            notes,
            requires_unknown_extension: extensions::requires_unknown(root),
            spent: 0,
            spent_on_optional: 0,
            is_attempt: false,
            counted_bytes: 0,
        })
    }

    fn limit(&self) -> usize {
        let bytes = self
            .allowance
            .file_bytes
            .saturating_add(self.buffers.bytes_fetched());
        let default = bytes
            .saturating_mul(NUMBERS_PER_BYTE)
            .saturating_add(BASE_NUMBERS);
        self.allowance.max_numbers.unwrap_or(default)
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

    /// Counts `count` items of `size` bytes, which stay in use, against the limit on memory.
    pub(super) fn keep(
        &mut self,
        count: usize,
        size: usize,
        place: impl Display,
    ) -> Result<(), Error> {
        let bytes = count.saturating_mul(size);
        let taken = self.memory_for(bytes, &place)?.take(bytes);
        taken.map_err(|over| over.at(place))
    }

    /// As [`Self::keep`], for items that are freed before the next [`Self::release_scratch`]. The
    /// elements that a read returns are counted in this way.
    pub(super) fn take_scratch(
        &mut self,
        count: usize,
        size: usize,
        place: impl Display,
    ) -> Result<(), Error> {
        let bytes = count.saturating_mul(size);
        let taken = self.memory_for(bytes, &place)?.take_scratch(bytes);
        taken.map_err(|over| over.at(place))
    }

    /// Whether `bytes` can go to something that the file loads without, and leave room for the rest.
    pub(super) fn can_spare(&mut self, bytes: usize, place: impl Display) -> Result<bool, Error> {
        Ok(self.memory(place)?.can_spare(bytes))
    }

    pub(super) fn release_scratch(&mut self) {
        self.allowance.memory.release_scratch();
    }

    /// The budget, once it has allowed for all the buffers fetched so far.
    fn memory(&mut self, place: impl Display) -> Result<&mut Budget, Error> {
        let (fetched, memory) = (self.buffers.bytes_fetched(), &mut self.allowance.memory);
        let new = fetched - mem::replace(&mut self.counted_bytes, fetched);
        memory.grow_for_input(new);
        memory.take(new).map_err(|over| over.at(place))?;
        Ok(memory)
    }

    /// The budget to take `bytes` from, unless they are for an attempt and cannot be spared.
    fn memory_for(&mut self, bytes: usize, place: impl Display) -> Result<&mut Budget, Error> {
        let is_attempt = self.is_attempt;
        match self.memory(&place)? {
            memory if is_attempt && !memory.can_spare(bytes) => Err(memory.refusal().at(place)),
            memory => Ok(memory),
        }
    }

    /// Runs `work` that the file loads without, and returns `None` if that fails for any reason. Its
    /// numbers count as [optional](Self::if_affordable), and it takes only memory that can be spared.
    pub(super) fn attempt<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Option<T> {
        self.is_attempt = true;
        let result = self.if_affordable(0, work);
        self.is_attempt = false;
        result?.ok()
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
                if layout.spans().any(|span| !self.buffers.try_fetch(span.buffer, self.notes)))
    }

    /// Why an accessor that exists has no elements to give, as the end of a sentence about it.
    pub(super) fn why_unread(&self, index: Uint) -> &'static str {
        match Layout::of(self.root, index.get()) {
            Ok(Some(layout)) if layout.spans().any(|span| span.is_fallback) => "is compressed",
            Ok(Some(layout)) if layout.spans().next().is_some() => {
                "lies in a buffer that cannot be fetched"
            }
            Ok(Some(_)) => "has no data",
            _ => "is of an unknown type",
        }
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

    /// Whether one of a primitive's `accessors` lacks its [fallback](Self::is_fallback_missing) or its
    /// buffer.
    pub(super) fn is_any_missing(
        &mut self,
        primitive: &Primitive,
        accessors: &[Option<Uint>],
    ) -> bool {
        self.is_fallback_missing(primitive, accessors)
            || (accessors.iter().flatten()).any(|&index| self.is_buffer_missing(index))
    }

    /// The accessor that the property at `place` names.
    pub(super) fn accessor(&self, index: Uint, place: impl Display) -> Result<&'a Accessor, Error> {
        let all = &self.root.accessors;
        let dangling = || Error::dangling(place, "accessors", index.get(), all.len());
        all.get(index.get()).ok_or_else(dangling)
    }

    /// Checks that an accessor which the import rests on lies within its buffers, even if it is not
    /// going to be read. A buffer is fetched only if its declared length leaves that in doubt.
    pub(super) fn check(&mut self, index: Uint, place: impl Display) -> Result<(), Error> {
        let accessor = self.accessor(index, place)?;
        if accessor.is_empty() || (accessor.view.is_none() && accessor.sparse.is_none()) {
            return Ok(());
        }
        for span in Layout::of(self.root, index.get())?
            .iter()
            .flat_map(Layout::spans)
        {
            let declared = self.root.buffers[span.buffer].length.get();
            if span.end > declared as u64 {
                if !self.buffers.try_fetch(span.buffer, self.notes) {
                    return Err(layout::view_overrun(self.root, span.view, declared));
                }
                self.fetch(span)?;
            }
        }
        Ok(())
    }

    /// Fetches a span's buffer, and checks that the span lies within it.
    fn fetch(&mut self, span: &Span) -> Result<(), Error> {
        self.buffers.fetch(span.buffer, self.notes)?;
        let length = self.buffers.bytes(span.buffer).len();
        if span.end > length as u64 {
            return Err(layout::view_overrun(self.root, span.view, length));
        }
        Ok(())
    }

    /// Whether an accessor has no data, and so stands for zeros. glTF lets an extension fill such
    /// an accessor: one that it has itself, one that the file requires, or the compression of its
    /// primitive, which is for [`Self::is_fallback_missing`] to rule out.
    pub(super) fn is_all_zeros(&self, accessor: &Accessor) -> bool {
        let has_data = accessor.view.is_some() || accessor.sparse.is_some();
        let has_extension = accessor
            .extensions
            .as_map()
            .is_some_and(|all| !all.is_empty());
        accessor.count.is_some() && !has_data && !has_extension && !self.requires_unknown_extension
    }

    /// The elements of an accessor, or `None` if only an extension could give them: they are
    /// compressed with no fallback, are of an unknown type, or lie in no view and are not
    /// [zeros](Self::is_all_zeros).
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
        let has_elements = layout.spans().next().is_some() || self.is_all_zeros(accessor);
        let is_absent =
            |span: &Span| span.is_fallback && !self.buffers.try_fetch(span.buffer, self.notes);
        if !(has_elements || accessor.is_empty()) || layout.spans().any(is_absent) {
            return Ok(None);
        }
        for span in layout.spans() {
            self.fetch(span)?;
        }
        let (count, index) = (accessor.len(), index.get());
        let place = format_args!("accessors[{index}].count");
        self.spend(count.saturating_mul(N), place)?;
        self.take_scratch(count, size_of::<[T; N]>(), place)?;

        let element = |span: &Span, position: usize| {
            let bytes =
                &self.buffers.bytes(span.buffer)[span.start as usize + position * span.stride..];
            let component = span.component_type;
            let stored = |i: usize| component.decode(&bytes[i * component.size()..]);
            std::array::from_fn(|i| convert(component.normalize(stored(i), accessor.normalized)))
        };
        let mut elements = match &layout.dense {
            Some(span) => (0..count).map(|position| element(span, position)).collect(),
            None => vec![[convert(0.0); N]; count],
        };
        if let Some(SparseSpans { indices, values }) = &layout.sparse {
            let bytes = &self.buffers.bytes(indices.buffer)[indices.start as usize..];
            let mut stray = None;
            for entry in 0..indices.count {
                let position = indices
                    .component_type
                    .decode(&bytes[entry * indices.stride..])
                    as usize;
                match elements.get_mut(position) {
                    Some(replaced) => *replaced = element(values, entry),
                    None => stray = stray.or(Some(position)),
                }
            }
            if let Some(position) = stray {
                self.notes.tolerate(
                    format_args!("accessors[{index}].sparse.indices"),
                    format_args!("{position} is beyond its {count} elements; it is skipped"),
                );
            }
        }
        Ok(Some(elements))
    }
}
