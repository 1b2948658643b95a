//! The table behind generational handles.
//!
//! A [`Key`] is a *slot*, which is an index into the table, and a *generation*, which counts the
//! uses of that slot. A key is alive while its slot is occupied and has the same generation.

use std::marker::PhantomData;

use super::memory::{heap_bytes, push_compact, try_reserve};
use super::validate::{Validity, ensure};
use crate::types::{Key, Result, Slot};

/// Set in the word of a vacant entry. The other bits hold the index of the next vacant entry.
const VACANT: u32 = 1 << 31;
/// The index that ends the list of vacant entries.
const END: u32 = !VACANT;
/// Stands in for the link of a vacant entry that is not in the list, because its key may come back.
const PARKED: u32 = END - 1;

/// The state of the list of vacant entries.
#[derive(Clone, Copy)]
pub(crate) struct Vacancies(u32);

#[derive(Clone, Copy, Debug)]
#[repr(align(8))]
struct Entry {
    /// The generation of the live key, or in a vacant entry the highest generation ever issued.
    generation: u32,
    /// The value, or [`VACANT`] and a link to the next vacant entry.
    word: u32,
}

impl Entry {
    #[inline]
    fn is_live(self) -> bool {
        self.word & VACANT == 0
    }
}

/// Maps keys to values of 31 bits, and never issues a key twice.
#[derive(Clone, Debug)]
pub(crate) struct SlotTable<V> {
    entries: Vec<Entry>,
    first_vacant: u32,
    len: usize,
    /// Each slot's highest generation before the last restore. A restore may revive a key of an
    /// older generation, and the slot's next key must still be new.
    issued: Vec<u32>,
    max_generation: u32,
    value: PhantomData<V>,
}

impl<V: From<u32> + Into<u32>> SlotTable<V> {
    pub(crate) fn new(max_generation: u32) -> Self {
        Self {
            entries: Vec::new(),
            first_vacant: END,
            len: 0,
            issued: Vec::new(),
            max_generation,
            value: PhantomData,
        }
    }

    /// How many keys are alive.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn insert(&mut self, value: V) -> Key {
        self.len += 1;
        let word = value.into();
        if self.first_vacant == END {
            let (slot, generation) = (Slot(self.entries.len() as u32), 1);
            push_compact(&mut self.entries, Entry { generation, word });
            return Key::new(slot, generation);
        }
        let slot = Slot(self.first_vacant);
        let entry = &mut self.entries[slot.index()];
        self.first_vacant = entry.word & !VACANT;
        entry.generation += 1;
        entry.word = word;
        Key::new(slot, entry.generation)
    }

    #[inline]
    pub(crate) fn remove(&mut self, slot: Slot) {
        self.len -= 1;
        self.vacate(slot);
    }

    /// Makes a slot available again, or retires it if it has no generation left.
    #[inline]
    fn vacate(&mut self, slot: Slot) {
        let generation = self.highest_generation(slot.index());
        let next = if generation < self.max_generation {
            std::mem::replace(&mut self.first_vacant, slot.0)
        } else {
            END
        };
        let word = VACANT | next;
        self.entries[slot.index()] = Entry { generation, word };
    }

    pub(crate) fn vacancies(&self) -> Vacancies {
        Vacancies(self.first_vacant)
    }

    /// Keeps some slots from being used again. They must be all that have been removed since `before`.
    pub(crate) fn park(&mut self, slots: impl Iterator<Item = Slot>, before: Vacancies) {
        self.first_vacant = before.0;
        slots.for_each(|slot| self.entries[slot.index()].word = VACANT | PARKED);
    }

    /// Makes a key whose slot is parked the next to be issued.
    pub(crate) fn unpark(&mut self, key: Key) {
        let next = std::mem::replace(&mut self.first_vacant, key.slot().0);
        self.entries[key.slot().index()] = Entry {
            generation: key.generation() - 1,
            word: VACANT | next,
        };
    }

    /// Makes a parked slot available again.
    pub(crate) fn release_parked(&mut self, slot: Slot) {
        self.vacate(slot);
    }

    pub(crate) fn is_parked(&self, slot: Slot) -> bool {
        self.entries
            .get(slot.index())
            .is_some_and(|entry| entry.word == VACANT | PARKED)
    }

    /// It takes time linear in the slots.
    pub(crate) fn count_parked(&self) -> usize {
        self.entries
            .iter()
            .filter(|entry| entry.word == VACANT | PARKED)
            .count()
    }

    #[inline]
    fn highest_generation(&self, index: usize) -> u32 {
        let before_restore = self.issued.get(index).copied().unwrap_or(0);
        self.entries[index].generation.max(before_restore)
    }

    /// The value of a key, if it is alive.
    #[inline]
    pub(crate) fn get(&self, key: Key) -> Option<V> {
        let entry = *self.entries.get(key.slot().index())?;
        (entry.generation == key.generation() && entry.is_live()).then(|| entry.word.into())
    }

    /// The value of a live slot.
    #[inline]
    pub(crate) fn value(&self, slot: Slot) -> V {
        self.entries[slot.index()].word.into()
    }

    /// The value of a slot, or `None` if the slot is vacant or was never issued.
    #[inline]
    pub(crate) fn live_value(&self, slot: Slot) -> Option<V> {
        let entry = self.entries.get(slot.index()).filter(|e| e.is_live())?;
        Some(entry.word.into())
    }

    /// Replaces the value of a live slot.
    #[inline]
    pub(crate) fn set(&mut self, slot: Slot, value: V) {
        self.entries[slot.index()].word = value.into();
    }

    /// The key of a live slot.
    #[inline]
    pub(crate) fn key(&self, slot: Slot) -> Key {
        Key::new(slot, self.entries[slot.index()].generation)
    }

    /// The live key of a slot, or `None` if the slot is vacant or was never issued.
    #[inline]
    pub(crate) fn occupant(&self, slot: Slot) -> Option<Key> {
        let entry = self.entries.get(slot.index()).filter(|e| e.is_live())?;
        Some(Key::new(slot, entry.generation))
    }

    /// One more than the greatest slot ever issued.
    pub(crate) fn slot_count(&self) -> usize {
        self.entries.len()
    }

    /// The live keys, by slot.
    pub(crate) fn keys(&self) -> impl Iterator<Item = Key> + Clone {
        let live = (0..).zip(&self.entries).filter(|(_, e)| e.is_live());
        live.map(|(slot, entry)| Key::new(Slot(slot), entry.generation))
    }

    #[inline]
    pub(crate) fn prefetch(&self, slot: Slot) {
        if let Some(entry) = self.entries.get(slot.index()) {
            pleach_simd::prefetch(entry);
        }
    }

    pub(crate) fn reserve(&mut self, additional: usize) -> Result<()> {
        let vacant = self.entries.len() - self.len;
        try_reserve(&mut self.entries, additional.saturating_sub(vacant))
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.entries.shrink_to_fit();
    }

    /// Makes the live keys and values equal those of `saved`, a copy of this table from another
    /// time. Keys that were issued in between are never issued again.
    pub(crate) fn restore(&mut self, saved: &Self) {
        let slots = 0..self.entries.len();
        self.issued = slots.clone().map(|i| self.highest_generation(i)).collect();
        (self.first_vacant, self.len) = (END, saved.len);
        for index in slots.rev() {
            match saved.entries.get(index) {
                Some(&entry) if entry.is_live() => self.entries[index] = entry,
                _ => self.vacate(Slot(index as u32)),
            }
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.entries) + heap_bytes(&self.issued)
    }

    pub(crate) fn validate(&self) -> Validity {
        ensure!(self.keys().count() == self.len);
        let reusable = |e: &&Entry| {
            !e.is_live() && e.word != VACANT | PARKED && e.generation < self.max_generation
        };
        let mut unlisted = self.entries.iter().filter(reusable).count();
        let mut next = self.first_vacant;
        while next != END {
            let entry = &self.entries[next as usize];
            ensure!(unlisted > 0 && reusable(&entry), "slot {next}");
            ensure!(entry.generation == self.highest_generation(next as usize));
            (unlisted, next) = (unlisted - 1, entry.word & !VACANT);
        }
        ensure!(unlisted == 0, "{unlisted} vacant slots are lost");
        Ok(())
    }
}
