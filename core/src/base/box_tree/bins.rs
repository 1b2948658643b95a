//! Sorts items roughly, in place and in linear time: one pass of a radix sort.

use std::array;
use std::ops::Range;

use super::Item;

/// The most bins. A processor's first cache holds the line that each is being filled at.
const BINS: usize = 256;
/// How many items a bin should get, at least.
const BIN_ITEMS: usize = 8;

/// Items that have been sorted roughly by a key, into ranges of it that are equally wide.
pub(super) struct Bins {
    /// By bin, where its items end.
    ends: [u32; BINS],
    count: usize,
}

impl Bins {
    /// Sorts in place. The first and the last bin also take the keys beyond `keys`.
    #[inline(always)]
    pub(super) fn sort(items: &mut [Item], keys: Range<f32>, key: impl Fn(&Item) -> f32) -> Self {
        let count = (items.len() / BIN_ITEMS).clamp(1, BINS);
        let (start, scale) = (keys.start, count as f32 / (keys.end - keys.start));
        let last = (count - 1) as f32;
        let bin = |item: &Item| {
            // Unlike a cast, this takes no branch. A NaN becomes zero, and adding 2²³ leaves the nearest whole
            // number in the low bits.
            let place = (key(item) - start) * scale - 0.5;
            let place = if place > 0.0 { place } else { 0.0 };
            let place = if place < last { place } else { last };
            (place + 1.0 / f32::EPSILON).to_bits() as usize % BINS
        };

        let (mut next, mut ends, mut total) = ([0; BINS], [0; BINS], 0);
        items.iter().for_each(|item| ends[bin(item)] += 1);
        for bin in 0..count {
            (next[bin], total) = (total, total + ends[bin]);
            ends[bin] = total;
        }
        // Each swap puts one item in its bin for good. Unlike following a cycle, no swap waits for the one
        // before it.
        let mut open: [u8; BINS] = array::from_fn(|bin| bin as u8);
        let mut open_count = count;
        while open_count > 1 {
            let mut still_open = 0;
            for index in 0..open_count {
                let own = usize::from(open[index]);
                for from in next[own]..ends[own] {
                    let to = &mut next[bin(&items[from as usize])];
                    items.swap(from as usize, *to as usize);
                    *to += 1;
                }
                open[still_open] = own as u8;
                still_open += usize::from(next[own] < ends[own]);
            }
            open_count = still_open;
        }
        Self { ends, count }
    }

    /// The items of the bin that has the item at `index`.
    pub(super) fn around(&self, index: usize) -> Range<usize> {
        let bin = self.ends[..self.count].partition_point(|&end| end as usize <= index);
        bin.checked_sub(1)
            .map_or(0, |before| self.ends[before] as usize)..self.ends[bin] as usize
    }

    /// Whether their sizes differ little more than by chance.
    pub(super) fn are_even(&self) -> bool {
        let (mut start, mut squares) = (0, 0.0);
        for &end in &self.ends[..self.count] {
            (start, squares) = (end, squares + f64::from(end - start).powi(2));
        }
        let items = f64::from(start);
        squares <= 1.4 * items * (items / self.count as f64 + 1.0)
    }
}
