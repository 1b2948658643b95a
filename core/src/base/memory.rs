//! Helpers for vectors and maps: growing with little slack, shrinking, reporting a failed
//! allocation as an error, and counting bytes.

use std::hash::Hash;

use hashbrown::{Equivalent, HashMap};

use crate::Error;
use crate::types::Result;

/// Makes room for `additional` items. It grows by at least a quarter if memory allows, so that a
/// loop of small reservations takes linear time.
pub(crate) fn try_reserve<T>(items: &mut Vec<T>, additional: usize) -> Result<()> {
    let has_room = items.capacity() - items.len() >= additional;
    if has_room
        || items
            .try_reserve_exact(additional.max(items.len() / 4))
            .is_ok()
    {
        return Ok(());
    }
    let reserved = items.try_reserve_exact(additional);
    reserved.map_err(|_| Error::OutOfMemory)
}

/// Pushes an item, growing a full vector by a quarter. The doubling of `Vec::push` would noticeably
/// raise the memory used per node.
#[inline]
pub(crate) fn push_compact<T>(items: &mut Vec<T>, item: T) {
    if items.len() == items.capacity() {
        items.reserve_exact(items.len() / 4 + 16);
    }
    items.push(item);
}

/// Makes room for `additional` items. If that has to grow the vector, it leaves an eighth to spare, so that a count
/// which wavers from frame to frame soon stops allocating.
#[inline]
pub(crate) fn reserve_compact<T>(items: &mut Vec<T>, additional: usize) {
    if items.capacity() - items.len() < additional {
        items.reserve_exact(additional + (items.len() + additional) / 8 + 16);
    }
}

/// Lengthens `items` to hold `index`, filling with `filler`, and returns that element.
#[inline]
pub(crate) fn entry_at<T: Copy>(items: &mut Vec<T>, index: usize, filler: T) -> &mut T {
    while items.len() <= index {
        push_compact(items, filler);
    }
    &mut items[index]
}

/// Shrinks `items` if its capacity is over four times `needed`. Small vectors are left alone.
#[inline]
pub(crate) fn release_excess<T>(items: &mut Vec<T>, needed: usize) {
    if items.capacity() > 4 * needed + 256 {
        items.shrink_to(2 * needed);
    }
}

pub(crate) fn heap_bytes<T>(items: &Vec<T>) -> usize {
    items.capacity() * size_of::<T>()
}

/// Removal for the hash maps of side tables, which are usually empty and should give memory back
/// when the scene shrinks.
pub(crate) trait ShrinkingMap<K, V> {
    /// Removes an entry, and shrinks the map if it now has room for far more entries than it holds.
    fn remove_and_shrink<Q: Hash + Equivalent<K> + ?Sized>(&mut self, key: &Q) -> Option<V>;
}

impl<K: Hash + Eq, V> ShrinkingMap<K, V> for HashMap<K, V> {
    #[inline]
    fn remove_and_shrink<Q: Hash + Equivalent<K> + ?Sized>(&mut self, key: &Q) -> Option<V> {
        if self.is_empty() {
            return None;
        }
        let value = self.remove(key)?;
        if self.capacity() > 8 * self.len() + 256 {
            self.shrink_to(2 * self.len());
        }
        Some(value)
    }
}
