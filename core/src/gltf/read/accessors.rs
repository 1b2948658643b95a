//! Decodes accessors, within the limits on how many numbers and how much memory a file may ask for.

use std::fmt::Display;

use super::buffers::{Buffers, Resolver};
use super::draco_streams::DracoStreams;
use super::extensions;
use super::layout::{self, ComponentType, Layout, Span, SparseSpans};
use super::meshopt_views::MeshoptViews;
use super::schema::{Accessor, Primitive, Root};
use super::supply::{Allowance, Supply};
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::note::Notes;

/// Decodes accessors, within a limit on the work that a file can ask for.
pub(super) struct Accessors<'a, 'r> {
    root: &'a Root,
    supply: Supply<'a, 'r>,
    draco: DracoStreams,
    meshopt: MeshoptViews,
    /// The file's notes, which every stage that reads accessors adds to.
    pub(super) notes: &'a mut Notes,
    /// Whether the file requires an unknown extension, which might fill any accessor without data.
    requires_unknown_extension: bool,
}

impl<'a, 'r> Accessors<'a, 'r> {
    /// Checks the range of every buffer view and accessor, without fetching any buffer.
    pub(super) fn new(
        root: &'a Root,
        binary: Option<&'a [u8]>,
        resolver: Option<&'r mut dyn Resolver>,
        allowance: Allowance,
        draco: DracoStreams,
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
            supply: Supply::new(buffers, allowance),
            draco,
            meshopt: MeshoptViews::default(),
            notes,
            requires_unknown_extension: extensions::requires_unknown(root),
        })
    }

    /// See [`Supply::spend`].
    pub(super) fn spend(&mut self, numbers: usize, place: impl Display) -> Result<(), Error> {
        self.supply.spend(numbers, place)
    }

    /// See [`Supply::keep`].
    pub(super) fn keep(
        &mut self,
        count: usize,
        size: usize,
        place: impl Display,
    ) -> Result<(), Error> {
        self.supply.keep(count, size, place)
    }

    /// See [`Supply::take_scratch`]. The elements that a read returns are counted in this way.
    pub(super) fn take_scratch(
        &mut self,
        count: usize,
        size: usize,
        place: impl Display,
    ) -> Result<(), Error> {
        self.supply.take_scratch(count, size, place)
    }

    /// See [`Supply::can_spare`].
    pub(super) fn can_spare(&mut self, bytes: usize, place: impl Display) -> Result<bool, Error> {
        self.supply.can_spare(bytes, place)
    }

    pub(super) fn release_scratch(&mut self) {
        self.supply.release_scratch();
    }

    /// Runs `work` that the file loads without, and returns `None` if that fails for any reason. Its
    /// numbers count as [optional](Self::if_affordable), and it takes only memory that can be spared.
    pub(super) fn attempt<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Option<T> {
        if self.supply.is_attempt {
            return work(self).ok();
        }
        self.supply.is_attempt = true;
        let result = self.if_affordable(0, work);
        self.supply.is_attempt = false;
        result?.ok()
    }

    /// Runs optional `work`, which will spend `numbers`, or returns `None` if that would pass the
    /// limit. Optional work has a count of its own, so it never starves required work.
    pub(super) fn if_affordable<T>(
        &mut self,
        numbers: usize,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        if !self.supply.can_afford(numbers) {
            return None;
        }
        self.supply.swap_counts();
        let result = work(self);
        self.supply.swap_counts();
        Some(result)
    }

    /// Whether one of an accessor's buffers can be neither decoded nor fetched. Any other error is left for
    /// a read of the accessor to report.
    pub(super) fn is_buffer_missing(&mut self, index: Uint) -> bool {
        if index.get() >= self.root.accessors.len() || self.is_decoded_by_draco(index) {
            return false;
        }
        matches!(Layout::of(self.root, index.get()), Ok(Some(layout))
            if layout.spans().any(|span| matches!(self.is_available(span), Ok(false))))
    }

    /// Whether a span's view has been decoded, or else its buffer has been fetched. It tries both.
    fn is_available(&mut self, span: &Span) -> Result<bool, Error> {
        let (view, supply) = (&self.root.views[span.view], &mut self.supply);
        Ok(self.meshopt.decode(span.view, view, supply, self.notes)?
            || supply.buffers.try_fetch(span.buffer, self.notes))
    }

    /// Whether a Draco stream is meant to fill an accessor. It decodes nothing.
    pub(super) fn is_in_draco_stream(&self, index: Uint) -> bool {
        self.draco.fills(index)
    }

    /// Whether a read of an accessor takes its Draco stream, which this decodes. If that passes a limit,
    /// the read reports it.
    pub(super) fn is_decoded_by_draco(&mut self, index: Uint) -> bool {
        let decoded = self
            .draco
            .decode(index, self.root, &mut self.supply, self.notes);
        decoded.unwrap_or(true)
    }

    /// Why an accessor that exists has no elements to give, as the end of a sentence about it.
    pub(super) fn why_unread(&self, index: Uint) -> &'static str {
        match Layout::of(self.root, index.get()) {
            _ if self.draco.fills(index) => "is compressed",
            Ok(Some(layout)) if layout.spans().any(|span| span.is_fallback) => "is compressed",
            Ok(Some(layout)) if layout.spans().next().is_some() => {
                "lies in a buffer that cannot be fetched"
            }
            Ok(Some(_)) => "has no data",
            _ => "is of an unknown type",
        }
    }

    /// Whether `primitive` is compressed, and one of `accessors` can be neither decoded nor
    /// fetched from an uncompressed fallback.
    pub(super) fn is_fallback_missing(
        &mut self,
        primitive: &Primitive,
        accessors: &[Option<Uint>],
    ) -> bool {
        primitive.extensions.is_compressed()
            && accessors.iter().flatten().any(|&index| {
                // An accessor without a view has no fallback even if it is sparse: the elements
                // that it does not replace are then compressed, not zeros.
                let accessor = self.root.accessors.get(index.get());
                let has_no_view = accessor.is_some_and(|accessor| accessor.view.is_none());
                (has_no_view && !self.is_decoded_by_draco(index)) || self.is_buffer_missing(index)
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
                if !self.supply.buffers.try_fetch(span.buffer, self.notes) {
                    return Err(layout::view_overrun(self.root, span.view, declared));
                }
                self.fetch(span)?;
            }
        }
        Ok(())
    }

    /// Fetches a span's buffer, and checks that the span lies within it.
    fn fetch(&mut self, span: &Span) -> Result<(), Error> {
        self.supply.buffers.fetch(span.buffer, self.notes)?;
        let length = self.supply.buffers.bytes(span.buffer).len();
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
    /// compressed, cannot be decoded and have no fallback, are of an unknown type, or lie in no view and are not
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

    /// As [`Self::floats`], with any conversion of the numbers.
    pub(super) fn read<const N: usize, T: Copy>(
        &mut self,
        index: Uint,
        place: impl Display,
        convert: fn(f64) -> T,
    ) -> Result<Option<Vec<[T; N]>>, Error> {
        let accessor = self.accessor(index, &place)?;
        let Some(mut layout) = Layout::of(self.root, index.get())? else {
            return Ok(None);
        };
        if layout.components != N || accessor.element_type == "MAT2" {
            let (index, found) = (index.get(), &accessor.element_type);
            let cause = format!(
                "accessors[{index}] is {found:?}, but {N} numbers are needed for each element"
            );
            return Err(Error::invalid(place, cause));
        }
        let decoded = self
            .draco
            .read(index, convert, self.root, &mut self.supply, self.notes)?;
        let has_elements = match decoded {
            Some(_) => {
                layout.dense = None;
                true
            }
            None if self.draco.fills(index) => {
                // A fallback has another order than a stream, so it serves for all of one or for none.
                layout.dense.is_some() && self.draco.is_damaged(index)
            }
            None => layout.spans().next().is_some() || self.is_all_zeros(accessor),
        };
        if !(has_elements || accessor.is_empty()) {
            return Ok(None);
        }
        for span in layout.spans().filter(|span| span.is_fallback) {
            if !self.is_available(span)? {
                return Ok(None);
            }
        }
        for span in layout.spans() {
            if self.meshopt.bytes(span.view).is_none() {
                self.fetch(span)?;
            }
        }
        let (count, index) = (
            decoded.as_ref().map_or(accessor.len(), Vec::len),
            index.get(),
        );
        if decoded.is_none() {
            let place = format_args!("accessors[{index}].count");
            self.spend(count.saturating_mul(N), place)?;
            self.take_scratch(count, size_of::<[T; N]>(), place)?;
        }

        let bytes_of = |span: &Span| match self.meshopt.bytes(span.view) {
            Some(view) => {
                &view[(span.start - self.root.views[span.view].offset.get() as u64) as usize..]
            }
            None => &self.supply.buffers.bytes(span.buffer)[span.start as usize..],
        };
        let element = |span: &Span, bytes: &[u8], position: usize| {
            let (bytes, component) = (&bytes[position * span.stride..], span.component_type);
            let stored = |i: usize| component.decode(&bytes[i * component.size()..]);
            std::array::from_fn(|i| convert(component.normalize(stored(i), accessor.normalized)))
        };
        let mut elements = match &layout.dense {
            Some(span) => {
                let bytes = bytes_of(span);
                (0..count)
                    .map(|position| element(span, bytes, position))
                    .collect()
            }
            None => decoded.unwrap_or_else(|| vec![[convert(0.0); N]; count]),
        };
        if let Some(SparseSpans { indices, values }) = &layout.sparse {
            let (bytes, value_bytes) = (bytes_of(indices), bytes_of(values));
            let mut stray = None;
            for entry in 0..indices.count {
                let position = indices
                    .component_type
                    .decode(&bytes[entry * indices.stride..])
                    as usize;
                match elements.get_mut(position) {
                    Some(replaced) => *replaced = element(values, value_bytes, entry),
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
