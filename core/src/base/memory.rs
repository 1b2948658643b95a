//! Allocation: growth with little slack, failure as an error, and counting.

use std::hash::Hash;

use hashbrown::{Equivalent, HashMap};

use crate::Error;
use crate::types::Result;

/// Makes room, growing by at least a quarter if it can, so that a loop of reservations is linear.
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

/// Pushes, growing by a quarter. Doubling would show in the bytes a node.
#[inline]
pub(crate) fn push_compact<T>(items: &mut Vec<T>, item: T) {
    if items.len() == items.capacity() {
        items.reserve_exact(items.len() / 4 + 16);
    }
    items.push(item);
}

/// Lengthens `items` to hold `index`, filling with `filler`, and returns that element.
#[inline]
pub(crate) fn entry_at<T: Copy>(items: &mut Vec<T>, index: usize, filler: T) -> &mut T {
    while items.len() <= index {
        push_compact(items, filler);
    }
    &mut items[index]
}

/// Gives memory back if there is room for over four times `needed` items, and it is worth it.
#[inline]
pub(crate) fn release_excess<T>(items: &mut Vec<T>, needed: usize) {
    if items.capacity() > 4 * needed + 256 {
        items.shrink_to(2 * needed);
    }
}

pub(crate) fn heap_bytes<T>(items: &Vec<T>) -> usize {
    items.capacity() * size_of::<T>()
}

/// A hash map beside the storage, which is usually empty and follows the scene when that shrinks.
pub(crate) trait ShrinkingMap<K, V> {
    /// Removes an entry, and frees room that far more entries needed.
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
