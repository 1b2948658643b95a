//! Labels that a node has at most one of.
//!
//! In an imported scene nearly every node has a name. So neighbouring slots share one string, which
//! takes a third of the memory of a map of boxes, and no hashing.

use std::ops::Range;

use pleach_simd::{ROWS, RowMask};

use super::Holders;
use super::index::LabelIndex;
use crate::check::{Checked, ensure};
use crate::handle::Slot;
use crate::memory::heap_bytes;

/// The names of [`ROWS`] consecutive slots, end to end.
#[derive(Clone, Debug, Default)]
struct Shelf {
    named: RowMask,
    /// Where each name ends.
    ends: Vec<usize>,
    text: String,
}

impl Shelf {
    /// How many names come before a place.
    fn rank(&self, place: usize) -> usize {
        (self.named & RowMask::before(place)).len()
    }

    /// Where the name of a place is, or would go.
    fn range(&self, place: usize) -> Range<usize> {
        let rank = self.rank(place);
        let start = rank.checked_sub(1).map_or(0, |before| self.ends[before]);
        match self.named.contains(place) {
            true => start..self.ends[rank],
            false => start..start,
        }
    }

    fn get(&self, place: usize) -> Option<&str> {
        let is_named = self.named.contains(place);
        is_named.then(|| &self.text[self.range(place)])
    }

    fn set(&mut self, place: usize, name: Option<&str>) {
        let (rank, old, new) = (self.rank(place), self.range(place), name.unwrap_or(""));
        if self.named.contains(place) {
            self.ends.remove(rank);
            self.text.drain(old.clone());
        }
        for end in &mut self.ends[rank..] {
            *end = *end - old.len() + new.len();
        }
        if name.is_some() {
            self.ends.insert(rank, old.start + new.len());
            self.text.insert_str(old.start, new);
        }
        self.named.set(place, name.is_some());
        let has_just_filled = old.is_empty() && self.named == RowMask::ALL;
        if has_just_filled || self.text.capacity() > 4 * self.text.len() + 256 {
            self.text.shrink_to_fit();
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    /// One that becomes empty is freed.
    shelves: Vec<Option<Box<Shelf>>>,
    index: LabelIndex,
}

impl Names {
    #[inline]
    pub(crate) fn of(&self, node: Slot) -> Option<&str> {
        name_in(&self.shelves, node)
    }

    pub(crate) fn holders(&self, name: &str) -> &Holders {
        self.index.holders(name, self.all())
    }

    #[inline]
    pub(crate) fn set(&mut self, node: Slot, name: Option<&str>) {
        let old = name_in(&self.shelves, node);
        if old == name {
            return;
        }
        self.index.relabel(node, old, name);
        let number = node.index() / ROWS;
        if number >= self.shelves.len() {
            self.shelves.resize(number + 1, None);
        }
        let shelf = &mut self.shelves[number];
        shelf.get_or_insert_default().set(node.index() % ROWS, name);
        shelf.take_if(|shelf| shelf.named.is_empty());
    }

    pub(super) fn take(&mut self, node: Slot) -> Option<Box<str>> {
        let name = self.of(node)?.into();
        self.set(node, None);
        Some(name)
    }

    fn all(&self) -> impl Iterator<Item = (Slot, &str)> {
        let shelves = self.shelves.iter().enumerate();
        let shelves = shelves.filter_map(|(number, shelf)| Some((number, shelf.as_deref()?)));
        shelves.flat_map(|(number, shelf)| {
            shelf.named.into_iter().map(move |place| {
                let node = Slot((number * ROWS + place) as u32);
                (node, &shelf.text[shelf.range(place)])
            })
        })
    }

    pub(super) fn shrink_to_fit(&mut self) {
        for shelf in self.shelves.iter_mut().flatten() {
            shelf.ends.shrink_to_fit();
            shelf.text.shrink_to_fit();
        }
        while self.shelves.pop_if(|shelf| shelf.is_none()).is_some() {}
        self.shelves.shrink_to_fit();
        self.index = LabelIndex::default();
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let shelves = self.shelves.iter().flatten();
        let own = shelves.map(|s| size_of::<Shelf>() + heap_bytes(&s.ends) + s.text.capacity());
        heap_bytes(&self.shelves) + own.sum::<usize>() + self.index.heap_bytes()
    }

    pub(super) fn validate(&self, is_alive: impl Fn(Slot) -> bool) -> Checked {
        for shelf in self.shelves.iter().flatten() {
            ensure!(shelf.ends.len() == shelf.named.len() && shelf.ends.is_sorted());
            ensure!(shelf.ends.last() == Some(&shelf.text.len()));
        }
        ensure!(self.all().all(|(node, _)| is_alive(node)));
        self.index.validate(self.all())
    }
}

#[inline]
fn name_in(shelves: &[Option<Box<Shelf>>], node: Slot) -> Option<&str> {
    let shelf = shelves.get(node.index() / ROWS)?.as_ref()?;
    shelf.get(node.index() % ROWS)
}
