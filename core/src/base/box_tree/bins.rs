//! Sorts indexes roughly by a key, in linear time: one pass of a radix sort.

use std::ops::Range;

use crate::base::memory::{heap_bytes, reserve_compact};

const MAX_BINS: usize = 512;
/// How many indexes a bin should get, at least.
const BIN_ITEMS: usize = 4;

/// How many keys are worked on at a time.
pub(super) const BLOCK: usize = 32;

/// Ranges of a key that are equally wide, and the indexes in each.
#[derive(Debug, Default)]
pub(super) struct Bins {
    /// The indexes as they were before the sort, and the bin of each.
    indexes: Vec<u32>,
    bins: Vec<[u16; BLOCK]>,
    /// By bin, how many indexes it gets, and after the sort where those end.
    ends: Vec<u32>,
}

impl Bins {
    /// Finds the bin of each index. `keys_of` gives the keys of up to a block of them. The first and the last bin
    /// also take the keys beyond `range`.
    #[inline(always)]
    pub(super) fn assign(
        &mut self,
        order: &[u32],
        range: Range<f32>,
        mut keys_of: impl FnMut(&[u32]) -> [f32; BLOCK],
    ) {
        let count = (order.len() / BIN_ITEMS).clamp(1, MAX_BINS);
        let (scale, last) = (count as f32 / (range.end - range.start), (count - 1) as f32);
        self.indexes.clear();
        self.bins.clear();
        self.ends.clear();
        reserve_compact(&mut self.indexes, order.len());
        self.indexes.extend_from_slice(order);
        self.ends.resize(count, 0);
        for indexes in order.chunks(BLOCK) {
            let mut bins = [0; BLOCK];
            for (bin, key) in bins.iter_mut().zip(keys_of(indexes)) {
                // Unlike a cast, this takes no branch. A NaN becomes zero, and adding 2²³ leaves the nearest whole
                // number in the low bits.
                let place = (key - range.start) * scale - 0.5;
                let place = if place > 0.0 { place } else { 0.0 };
                let place = if place < last { place } else { last };
                *bin = (place + 1.0 / f32::EPSILON).to_bits() as u16;
            }
            self.bins.push(bins);
        }
    }

    /// Sorts the indexes that have been [assigned](Self::assign). Returns whether the bins' sizes differ little
    /// more than by chance.
    #[inline]
    pub(super) fn sort(&mut self, order: &mut [u32]) -> bool {
        let (next, mut total, mut squares) = (&mut self.ends[..], 0, 0);
        let bins = &self.bins.as_flattened()[..order.len()];
        bins.iter().for_each(|&bin| next[usize::from(bin)] += 1);
        for size in next.iter_mut() {
            squares += u64::from(*size).pow(2);
            (*size, total) = (total, total + *size);
        }
        for (&index, &bin) in self.indexes.iter().zip(bins) {
            let place = next[usize::from(bin)];
            next[usize::from(bin)] = place + 1;
            order[place as usize] = index;
        }
        let items = f64::from(total);
        squares as f64 <= 1.4 * items * (items / next.len() as f64 + 1.0)
    }

    /// The bin that has some place in the sorted order, as a range of that.
    #[inline]
    pub(super) fn around(&self, place: usize) -> Range<usize> {
        let bin = self.ends.partition_point(|&end| end as usize <= place);
        let start = bin.checked_sub(1).map_or(0, |before| self.ends[before]);
        start as usize..self.ends[bin] as usize
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.indexes) + heap_bytes(&self.bins) + heap_bytes(&self.ends)
    }
}
