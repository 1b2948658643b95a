//! Hands out ranges of a buffer that lies elsewhere, such as on a GPU.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// A best-fit allocator of ranges. A range never moves, and freed neighbours are joined.
#[derive(Clone, Debug, Default)]
pub(crate) struct RangeAllocator {
    /// The end of each free range, by its start.
    free: BTreeMap<u32, u32>,
    /// The same ranges, shortest first.
    by_length: BTreeSet<FreeRange>,
    end: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct FreeRange {
    length: u32,
    start: u32,
}

impl RangeAllocator {
    /// The end of the furthest range that has been handed out.
    pub(crate) fn end(&self) -> u32 {
        self.end
    }

    pub(crate) fn allocate(&mut self, length: u32) -> Range<u32> {
        let fitting = self
            .by_length
            .range(FreeRange { length, start: 0 }..)
            .next();
        // If none fits, the buffer grows. A free range at its end makes up part of the length.
        let at_end = self
            .free
            .last_key_value()
            .filter(|last| *last.1 == self.end);
        let Some(start) = fitting
            .map(|range| range.start)
            .or(at_end.map(|last| *last.0))
        else {
            self.end += length;
            return self.end - length..self.end;
        };
        let end = self.take(start).unwrap_or(start);
        self.put(start + length..end);
        self.end = self.end.max(start + length);
        start..start + length
    }

    pub(crate) fn free(&mut self, Range { mut start, end }: Range<u32>) {
        if start == end {
            return;
        }
        if let Some((&before, &touching)) = self.free.range(..start).next_back()
            && touching == start
        {
            self.take(before);
            start = before;
        }
        let end = self.take(end).unwrap_or(end);
        self.put(start..end);
    }

    /// Takes out the free range that begins at `start`, and returns its end.
    fn take(&mut self, start: u32) -> Option<u32> {
        let end = self.free.remove(&start)?;
        let length = end - start;
        self.by_length.remove(&FreeRange { length, start });
        Some(end)
    }

    fn put(&mut self, Range { start, end }: Range<u32>) {
        if start < end {
            let length = end - start;
            self.free.insert(start, end);
            self.by_length.insert(FreeRange { length, start });
        }
    }

    /// The bytes of the entries. The trees do not tell how much room they have to spare.
    pub(crate) fn heap_bytes(&self) -> usize {
        2 * self.free.len() * size_of::<FreeRange>()
    }
}
