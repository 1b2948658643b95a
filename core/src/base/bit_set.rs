//! A set of indexes that is listed in ascending order, in time by how many it holds.

use std::mem;

use pleach_simd::RowMask;

use super::memory::{entry_at, heap_bytes};

/// The bits in a word.
const WIDTH: usize = u64::BITS as usize;

/// A bit for each index, under two levels of summaries that let a listing skip the empty words.
#[derive(Clone, Debug, Default)]
pub(crate) struct BitSet {
    words: Vec<RowMask>,
    /// A bit for each of `words` that is not empty.
    middle: Vec<RowMask>,
    /// A bit for each of `middle` that is not empty. A million indexes take four words.
    top: Vec<RowMask>,
    is_occupied: bool,
}

impl BitSet {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        !self.is_occupied
    }

    #[inline]
    pub(crate) fn contains(&self, index: usize) -> bool {
        let word = self.words.get(index / WIDTH);
        word.is_some_and(|bits| bits.contains(index % WIDTH))
    }

    #[inline]
    pub(crate) fn insert(&mut self, index: usize) {
        self.insert_word(index / WIDTH, RowMask::only(index % WIDTH));
    }

    #[inline]
    fn insert_word(&mut self, word: usize, bits: RowMask) {
        let entry = entry_at(&mut self.words, word, RowMask::NONE);
        if mem::replace(entry, *entry | bits).is_empty() {
            let middle = word / WIDTH;
            *entry_at(&mut self.middle, middle, RowMask::NONE) |= RowMask::only(word % WIDTH);
            *entry_at(&mut self.top, middle / WIDTH, RowMask::NONE) |=
                RowMask::only(middle % WIDTH);
            self.is_occupied = true;
        }
    }

    /// Inserts indexes. Those that follow each other in one word cost one store between them.
    #[inline]
    pub(crate) fn extend(&mut self, indexes: impl IntoIterator<Item = usize>) {
        let mut indexes = indexes.into_iter();
        let Some(first) = indexes.next() else { return };
        let (mut word, mut bits) = (first / WIDTH, RowMask::only(first % WIDTH));
        for index in indexes {
            if index / WIDTH != word {
                self.insert_word(word, mem::take(&mut bits));
                word = index / WIDTH;
            }
            bits |= RowMask::only(index % WIDTH);
        }
        self.insert_word(word, bits);
    }

    pub(crate) fn insert_all(&mut self, other: &Self) {
        other.for_each_word(|word, bits| self.insert_word(word, bits));
    }

    /// Visits the indexes in ascending order.
    #[inline]
    pub(crate) fn for_each(&self, mut visit: impl FnMut(usize)) {
        self.for_each_word(|word, bits| members(word, bits).for_each(&mut visit));
    }

    #[inline]
    fn for_each_word(&self, mut visit: impl FnMut(usize, RowMask)) {
        for (top, &bits) in self.top.iter().enumerate() {
            for middle in members(top, bits) {
                members(middle, self.middle[middle]).for_each(|word| visit(word, self.words[word]));
            }
        }
    }

    /// Visits the indexes in ascending order, and empties the set. It keeps its memory.
    #[inline]
    pub(crate) fn drain(&mut self, mut visit: impl FnMut(usize)) {
        self.drain_words(|word, bits| members(word, bits).for_each(&mut visit));
    }

    /// Appends `item` of each index to a list, in ascending order, and empties the set.
    #[inline]
    pub(crate) fn drain_into<T>(&mut self, list: &mut Vec<T>, item: impl Fn(usize) -> T) {
        self.drain_words(|word, bits| match bits {
            // A loop without bit tricks, which the compiler can vectorise.
            RowMask::ALL => list.extend((word * WIDTH..(word + 1) * WIDTH).map(&item)),
            _ => list.extend(bits.counted().map(|bit| item(word * WIDTH + bit))),
        });
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.drain_words(|_, _| {});
    }

    #[inline]
    fn drain_words(&mut self, mut visit: impl FnMut(usize, RowMask)) {
        if !mem::take(&mut self.is_occupied) {
            return;
        }
        for (top, bits) in self.top.iter_mut().enumerate() {
            for middle in members(top, mem::take(bits)) {
                for word in members(middle, mem::take(&mut self.middle[middle])) {
                    visit(word, mem::take(&mut self.words[word]));
                }
            }
        }
    }

    /// Makes room for the indexes below `len`, so that inserting them allocates nothing.
    pub(crate) fn reserve(&mut self, len: usize) {
        let mut last = len;
        for level in [&mut self.words, &mut self.middle, &mut self.top] {
            last /= WIDTH;
            entry_at(level, last, RowMask::NONE);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.words) + heap_bytes(&self.middle) + heap_bytes(&self.top)
    }
}

/// The indexes that the bits of one word stand for.
#[inline(always)]
fn members(word: usize, bits: RowMask) -> impl Iterator<Item = usize> {
    bits.into_iter().map(move |bit| word * WIDTH + bit)
}
