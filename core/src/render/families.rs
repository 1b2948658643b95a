//! Counts draws by their looks, so that they can be placed batch by batch without being sorted.
//!
//! The plain algorithm keeps a counter for each look in a hash table. Three things spare most of the hashing:
//!
//! - **A [family](Look::family) has one entry,** with a counter for each level and winding.
//! - **Each geometry remembers its latest family,** since its draws mostly have one key.
//! - **Families outlast the call,** and stay in order, since a view sees much the same in the next frame.

use std::mem;

use hashbrown::HashTable;
use pleach_simd::RowMask;

use super::look::{Item, Look, Variant};

/// The most geometries that remember a family. Beyond that they share places, to stay in the cache.
const MAX_REMEMBERED: usize = 1 << 13;

#[derive(Clone, Copy)]
struct Family {
    look: Look,
    /// The index of the first of its counters.
    counters: u32,
}

/// A draw that has been counted.
#[derive(Clone, Copy)]
struct Counted {
    /// The index of its look's counter.
    counter: u32,
    gpu_slot: u32,
}

#[derive(Default)]
pub(super) struct Families {
    by_look: HashTable<Family>,
    /// By the low bits of a geometry's slot. Its length is a power of two.
    latest: Vec<Family>,
    all: Vec<Family>,
    /// How many of `all` are in order, and how many had a draw in the last call.
    sorted: usize,
    drawn: usize,
    /// First how many draws each look has, and then the place of its next one.
    counters: Vec<u32>,
    counted: Vec<Counted>,
}

impl Families {
    /// Starts to count about this many draws of this many geometries.
    pub(super) fn reset(&mut self, draws: usize, geometries: usize) {
        let places = draws
            .min(geometries)
            .min(MAX_REMEMBERED)
            .next_power_of_two();
        // Each family takes a step in every call, so they go once most are idle.
        if self.all.len() > 2 * self.drawn.min(draws) {
            self.by_look.clear();
            self.all.clear();
            self.counters.clear();
            self.latest.clear();
            self.sorted = 0;
        }
        self.counters.fill(0);
        self.counted.clear();
        // An entry that a longer list leaves at the wrong place is merely never found.
        let look = Look::NONE;
        (self.latest).resize(places.max(self.latest.len()), Family { look, counters: 0 });
    }

    /// Counts some draws, and lists them for [`Families::place`].
    #[inline(always)]
    pub(super) fn count(&mut self, items: impl Iterator<Item = Item>) {
        // The lists are taken out, so that the loop need not read their places again after each write.
        let (mut latest, mut counted) = (mem::take(&mut self.latest), mem::take(&mut self.counted));
        let (start, last) = (counted.len(), latest.len() - 1);
        counted.extend(items.map(|Item { look, node }| {
            let family = &mut latest[look.geometry as usize & last];
            if family.look != look.family() {
                *family = self.find_or_add(look.family());
            }
            Counted {
                counter: family.counters + look.variant.form() as u32,
                gpu_slot: node.gpu_slot(),
            }
        }));
        let counters = &mut self.counters[..];
        (counted[start..].iter()).for_each(|draw| counters[draw.counter as usize] += 1);
        (self.latest, self.counted) = (latest, counted);
    }

    #[inline(never)]
    fn find_or_add(&mut self, look: Look) -> Family {
        let add = || {
            // Each family has had a draw lately, so there are far fewer than this can count.
            let counters = self.counters.len() as u32;
            self.counters.extend([0; Variant::FORMS]);
            self.all.push(Family { look, counters });
            Family { look, counters }
        };
        let is_it = |family: &Family| family.look == look;
        let entry = self
            .by_look
            .entry(hash(look), is_it, |family| hash(family.look));
        *entry.or_insert_with(add).get()
    }

    /// Ends the counting. It gives the looks their places in order, from `place` on, and tells `placed` each
    /// one's first place and its number of draws.
    pub(super) fn lay_out(&mut self, mut place: u32, mut placed: impl FnMut(Look, u32, u32)) {
        let order =
            |family: &Family| u64::from(family.look.key) << 32 | u64::from(family.look.geometry);
        if mem::replace(&mut self.sorted, self.all.len()) < self.all.len() {
            self.all.sort_unstable_by_key(|family| family.look);
        }
        self.drawn = 0;
        // Families that differ only in their blending or stencil tests take turns, form by form.
        for alike in self.all.chunk_by(|a, b| order(a) == order(b)) {
            let mut forms = RowMask::NONE;
            for family in alike {
                let counts = &self.counters[family.counters as usize..][..Variant::FORMS];
                let mut own = RowMask::NONE;
                for (form, &count) in counts.iter().enumerate() {
                    own.0 |= u64::from(count != 0) << form;
                }
                self.drawn += usize::from(!own.is_empty());
                forms |= own;
            }
            for form in forms {
                for family in alike {
                    let counter = &mut self.counters[family.counters as usize + form];
                    let count = mem::replace(counter, place);
                    if count > 0 {
                        placed(family.look.with_form(form), place, count);
                        place += count;
                    }
                }
            }
        }
    }

    /// Writes the slot of each draw to its place, once they have been [laid out](Self::lay_out).
    pub(super) fn place(&mut self, slots: &mut [u32]) {
        let counters = &mut self.counters[..];
        for draw in &self.counted {
            let next = &mut counters[draw.counter as usize];
            slots[mem::replace(next, *next + 1) as usize] = draw.gpu_slot;
        }
    }
}

/// The table takes its buckets from the low bits of a hash, and its tags from the high ones.
#[inline]
fn hash(look: Look) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let packed = u64::from(look.key) << 32 | u64::from(look.geometry);
    let product =
        u128::from(packed ^ ODD.rotate_left(17)) * u128::from(ODD ^ u64::from(look.variant.0) << 1);
    product as u64 ^ (product >> 64) as u64
}
