//! The numbers in a file's buffers.

mod buffers;
mod layout;
mod resolver;

use std::fmt::Display;
use std::mem;

use self::buffers::Buffers;
pub(super) use self::buffers::{is_data_uri, tidy_uri};
use self::layout::{Layout, Run};
pub(super) use self::layout::{Scalar, components_of};
pub use self::resolver::{Folder, Resolver};
use super::Error;
use super::json::Whole;
use super::schema::{Accessor, Primitive, Root};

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
        layout::check_all(root, binary)?;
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
