//! A file's buffers, and the count of the numbers and the memory that reading them takes. The two go
//! together because the limits grow with each buffer fetched.

use std::fmt::Display;
use std::mem;

use super::buffers::Buffers;
use crate::gltf::error::Error;
use crate::gltf::memory::Budget;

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

pub(super) struct Supply<'a, 'r> {
    pub(super) buffers: Buffers<'a, 'r>,
    allowance: Allowance,
    /// How many numbers have been counted against the limit.
    spent: usize,
    /// The separate count for optional work, which only makes a result
    /// tighter.
    spent_on_optional: usize,
    /// Whether the work at hand may fail, and so takes only memory that can be spared.
    pub(super) is_attempt: bool,
    /// How many of the bytes fetched have been counted against the limit on memory.
    counted_bytes: usize,
}

impl<'a, 'r> Supply<'a, 'r> {
    pub(super) fn new(buffers: Buffers<'a, 'r>, allowance: Allowance) -> Self {
        Self {
            buffers,
            allowance,
            spent: 0,
            spent_on_optional: 0,
            is_attempt: false,
            counted_bytes: 0,
        }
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

    /// As [`Self::keep`], for items that are freed before the next [`Self::release_scratch`].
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

    /// Whether optional work can spend `numbers` more.
    pub(super) fn can_afford(&self, numbers: usize) -> bool {
        self.spent_on_optional.saturating_add(numbers) <= self.limit()
    }

    /// Goes from the count of required work to that of optional work, or back.
    pub(super) fn swap_counts(&mut self) {
        mem::swap(&mut self.spent, &mut self.spent_on_optional);
    }

    /// Gives back bytes that were [kept](Self::keep), and have been freed.
    #[cfg(any(feature = "draco", feature = "meshopt"))]
    pub(super) fn release(&mut self, bytes: usize) {
        self.allowance.memory.release(bytes);
    }

    /// The most that can still be [spent](Self::spend).
    #[cfg(feature = "draco")]
    pub(super) fn numbers_left(&self) -> usize {
        self.limit().saturating_sub(self.spent)
    }

    /// The most that can still be [kept](Self::keep).
    #[cfg(feature = "draco")]
    pub(super) fn bytes_left(&self) -> usize {
        self.allowance.memory.left(self.is_attempt)
    }
}
