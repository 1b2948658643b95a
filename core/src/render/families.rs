//! Counts draws by their looks, so that they can be placed batch by batch without being sorted.
//!
//! The plain algorithm keeps a counter for each look in a hash table. Two things spare most of the hashing:
//!
//! - **A [family](Look::family) has one entry,** with a counter for each level and winding.
//! - **Each geometry remembers its latest family,** since its draws mostly have one key.

use hashbrown::HashTable;
use pleach_simd::RowMask;

use super::look::{Look, Variant};

/// The most geometries that remember a family. Beyond that they share places, to stay in the cache.
const MAX_REMEMBERED: usize = 1 << 13;

#[derive(Clone, Copy)]
struct Family {
    look: Look,
    /// The index of the first of its counters.
    counters: u32,
}

/// The counter of a look, in [`Families`].
#[derive(Clone, Copy)]
pub(super) struct Counter(u32);

#[derive(Default)]
pub(super) struct Families {
    by_look: HashTable<Family>,
    /// By the low bits of a geometry's slot. Its length is a power of two.
    latest: Vec<Family>,
    all: Vec<Family>,
    /// First how many draws each look has, and then the place of its next one.
    counters: Vec<u32>,
}

impl Families {
    /// Starts afresh, for about this many draws of this many geometries.
    pub(super) fn reset(&mut self, draws: usize, geometries: usize) {
        // No family has this variant.
        let look = Look {
            key: 0,
            geometry: 0,
            variant: Variant(u32::MAX),
        };
        let places = draws
            .min(geometries)
            .min(MAX_REMEMBERED)
            .next_power_of_two();
        self.latest.clear();
        self.latest.resize(places, Family { look, counters: 0 });
        self.by_look.clear();
        self.all.clear();
        self.counters.clear();
    }

    /// Counts one draw.
    #[inline(always)]
    pub(super) fn count(&mut self, look: Look) -> Counter {
        let place = look.geometry as usize & (self.latest.len() - 1);
        if self.latest[place].look != look.family() {
            self.latest[place] = self.find_or_add(look.family());
        }
        let counter = self.latest[place].counters + look.variant.form() as u32;
        self.counters[counter as usize] += 1;
        Counter(counter)
    }

    #[inline(never)]
    fn find_or_add(&mut self, look: Look) -> Family {
        let add = || {
            // There are at most 2^28 draws, so this fits.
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
        self.all.sort_unstable_by_key(order);
        // Families that differ only in their blending or stencil tests take turns, form by form.
        for alike in self.all.chunk_by_mut(|a, b| order(a) == order(b)) {
            alike.sort_unstable_by_key(|family| family.look.variant);
            let mut forms = RowMask::NONE;
            for family in &*alike {
                let counts = &self.counters[family.counters as usize..][..Variant::FORMS];
                for (form, &count) in counts.iter().enumerate() {
                    forms.0 |= u64::from(count != 0) << form;
                }
            }
            for form in forms {
                for family in &*alike {
                    let counter = &mut self.counters[family.counters as usize + form];
                    let count = std::mem::replace(counter, place);
                    if count > 0 {
                        placed(family.look.with_form(form), place, count);
                        place += count;
                    }
                }
            }
        }
    }

    /// The place of a look's next draw, once they have been [laid out](Self::lay_out).
    #[inline(always)]
    pub(super) fn next_place(&mut self, Counter(counter): Counter) -> usize {
        let next = &mut self.counters[counter as usize];
        *next += 1;
        *next as usize - 1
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
