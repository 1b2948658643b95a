//! A hash map that never stops to rehash all its entries.
//!
//! A plain table of a million names takes a fifth of a second to grow. This one is a list of small tables, and uses
//! *linear hashing*: whenever it has grown by a shard's worth of entries, it splits just the next shard in two.

use std::hash::{BuildHasher, Hash};
use std::ops::Index;

use hashbrown::{DefaultHashBuilder, Equivalent, HashTable};

use super::memory::{heap_bytes, release_excess};

/// How many entries a shard has on average.
const SHARD_ENTRIES: usize = if cfg!(test) { 4 } else { 1024 };

/// It gives memory back as it empties. Its order differs from run to run.
#[derive(Clone, Debug)]
pub(crate) struct ShardedMap<K, V> {
    shards: Vec<HashTable<(K, V)>>,
    len: usize,
    hasher: DefaultHashBuilder,
}

impl<K, V> Default for ShardedMap<K, V> {
    fn default() -> Self {
        Self {
            shards: Vec::new(),
            len: 0,
            hasher: DefaultHashBuilder::default(),
        }
    }
}

/// The shard for a hash, among `count`. A table uses the lowest and the highest bits, which leaves those between.
#[inline]
fn shard_of(hash: u64, count: usize) -> usize {
    let round = count.next_power_of_two();
    let index = (hash >> 24) as usize & (round - 1);
    if index < count {
        index
    } else {
        index - round / 2
    }
}

impl<K: Hash + Eq, V> ShardedMap<K, V> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub(crate) fn get<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<&V> {
        let (shard, hash) = self.locate(key)?;
        let entry = self.shards[shard].find(hash, |entry| key.equivalent(&entry.0))?;
        Some(&entry.1)
    }

    #[inline]
    pub(crate) fn get_mut<Q: Hash + Equivalent<K> + ?Sized>(&mut self, key: &Q) -> Option<&mut V> {
        let (shard, hash) = self.locate(key)?;
        let entry = self.shards[shard].find_mut(hash, |entry| key.equivalent(&entry.0))?;
        Some(&mut entry.1)
    }

    pub(crate) fn contains_key(&self, key: &K) -> bool {
        self.get(key).is_some()
    }

    /// The shard and the hash of a key, unless the map is empty.
    #[inline]
    fn locate<Q: Hash + ?Sized>(&self, key: &Q) -> Option<(usize, u64)> {
        let hash = (!self.is_empty()).then(|| self.hasher.hash_one(key))?;
        Some((shard_of(hash, self.shards.len()), hash))
    }

    pub(crate) fn insert(&mut self, key: K, value: V) {
        let mut value = Some(value);
        let place = self.get_or_insert_with(key, || value.take().expect("it is called once"));
        if let Some(value) = value {
            *place = value;
        }
    }

    pub(crate) fn get_or_insert_with(&mut self, key: K, new: impl FnOnce() -> V) -> &mut V {
        if self.len >= self.shards.len() * SHARD_ENTRIES {
            self.add_shard();
        }
        let (hasher, hash) = (&self.hasher, self.hasher.hash_one(&key));
        let shard = shard_of(hash, self.shards.len());
        let entry = self.shards[shard].entry(
            hash,
            |entry| entry.0 == key,
            |entry| hasher.hash_one(&entry.0),
        );
        let added = || {
            self.len += 1;
            (key, new())
        };
        &mut entry.or_insert_with(added).into_mut().1
    }

    pub(crate) fn remove<Q: Hash + Equivalent<K> + ?Sized>(&mut self, key: &Q) -> Option<V> {
        let (shard, hash) = self.locate(key)?;
        let shard = &mut self.shards[shard];
        let ((_, value), _) = shard
            .find_entry(hash, |entry| key.equivalent(&entry.0))
            .ok()?
            .remove();
        if shard.capacity() > 8 * shard.len() + 256 {
            shard.shrink_to(2 * shard.len(), |entry| self.hasher.hash_one(&entry.0));
        }
        self.len -= 1;
        if 4 * self.len < (self.shards.len() - 1) * SHARD_ENTRIES {
            self.remove_shard();
        }
        Some(value)
    }

    #[cold]
    fn add_shard(&mut self) {
        let (index, mut new) = (self.shards.len(), HashTable::new());
        let hash = |entry: &(K, V)| self.hasher.hash_one(&entry.0);
        if index > 0 {
            let old = &mut self.shards[index - (index + 1).next_power_of_two() / 2];
            new.reserve(old.len() / 2, hash);
            for entry in old.extract_if(|entry| shard_of(hash(entry), index + 1) == index) {
                new.insert_unique(hash(&entry), entry, hash);
            }
            old.shrink_to_fit(hash);
        }
        self.shards.reserve_exact(usize::from(index == 0));
        self.shards.push(new);
    }

    #[cold]
    fn remove_shard(&mut self) {
        let hash = |entry: &(K, V)| self.hasher.hash_one(&entry.0);
        for entry in self.shards.pop().into_iter().flatten() {
            let shard = shard_of(hash(&entry), self.shards.len());
            self.shards[shard].insert_unique(hash(&entry), entry, hash);
        }
        let count = self.shards.len();
        release_excess(&mut self.shards, count);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&K, &V)> + Clone {
        self.shards
            .iter()
            .flatten()
            .map(|(key, value)| (key, value))
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &K> + Clone {
        self.iter().map(|(key, _)| key)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &V> + Clone {
        self.iter().map(|(_, value)| value)
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.shards.iter_mut().flatten().map(|(_, value)| value)
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        if self.is_empty() {
            self.shards.clear();
        }
        for shard in &mut self.shards {
            shard.shrink_to_fit(|entry| self.hasher.hash_one(&entry.0));
        }
        self.shards.shrink_to_fit();
    }

    pub(crate) fn allocation_size(&self) -> usize {
        heap_bytes(&self.shards)
            + self
                .shards
                .iter()
                .map(HashTable::allocation_size)
                .sum::<usize>()
    }
}

impl<K: Hash + Eq, V> Index<&K> for ShardedMap<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: &K) -> &V {
        self.get(key).expect("the map has the key")
    }
}

impl<K: Hash + Eq, V> FromIterator<(K, V)> for ShardedMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let (mut map, entries) = (Self::default(), entries.into_iter());
        map.shards
            .resize_with(entries.size_hint().0 / SHARD_ENTRIES, HashTable::new);
        entries.for_each(|(key, value)| map.insert(key, value));
        map
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_plain_map_and_no_shard_grows_with_it() {
        let (mut map, mut plain) = (ShardedMap::default(), BTreeMap::new());
        let key = |step: u32| step.wrapping_mul(2_654_435_761) % 3000;
        for step in 0..12_000 {
            // It mostly grows at first, and then only shrinks.
            if step < 6000 && step % 5 != 0 {
                map.insert(key(step), step);
                plain.insert(key(step), step);
            } else {
                assert_eq!(map.remove(&(step % 3000)), plain.remove(&(step % 3000)));
            }
            assert_eq!(
                (map.len(), map.get(&key(step / 2))),
                (plain.len(), plain.get(&key(step / 2)))
            );
            if step % 500 == 0 {
                assert_eq!(
                    BTreeMap::from_iter(map.iter().map(|(&key, &value)| (key, value))),
                    plain
                );
                assert!(
                    map.shards
                        .iter()
                        .all(|shard| shard.len() < 16 * SHARD_ENTRIES)
                );
            }
        }
        assert_eq!((map.len(), map.shards.len()), (0, 1));
    }
}
