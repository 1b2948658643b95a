//! Short lists of things with distances.

/// A value, and the least distance at which anything in it lies.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry<T> {
    pub(super) distance: f32,
    pub(super) value: T,
}

/// Up to `N` entries.
///
/// Distances and values lie apart so that each is read just as it was written. A wider read would have to wait
/// for all earlier instructions, and so for the prefetches among them.
#[derive(Debug)]
pub(super) struct List<T, const N: usize> {
    distances: [f32; N],
    values: [T; N],
    len: usize,
}

impl<T: Copy + Default, const N: usize> List<T, N> {
    #[inline]
    pub(super) fn new() -> Self {
        Self {
            distances: [0.0; N],
            values: [T::default(); N],
            len: 0,
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.len = 0;
    }

    #[inline(always)]
    pub(super) fn push(&mut self, entry: Entry<T>) {
        self.push_if(true, entry);
    }

    /// It takes no branch, and so needs room either way.
    #[inline(always)]
    pub(super) fn push_if(&mut self, condition: bool, entry: Entry<T>) {
        self.set(self.len, entry);
        self.len += usize::from(condition);
    }

    #[inline(always)]
    pub(super) fn iter(&self) -> impl Iterator<Item = Entry<T>> {
        (0..self.len).map(|index| self.get(index))
    }

    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> Entry<T> {
        let (distance, value) = (self.distances[index], self.values[index]);
        Entry { distance, value }
    }

    #[inline(always)]
    fn set(&mut self, index: usize, Entry { distance, value }: Entry<T>) {
        (self.distances[index], self.values[index]) = (distance, value);
    }
}

/// Gives the nearest of its entries first. They are sorted, with the nearest last: what a search adds mostly lies
/// just beyond what it has last taken out, so this moves less than a heap would.
#[derive(Debug)]
pub(super) struct Queue<T, const N: usize>(List<T, N>);

impl<T: Copy + Default, const N: usize> Queue<T, N> {
    #[inline]
    pub(super) fn new() -> Self {
        Self(List::new())
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.0.len
    }

    /// How many more entries it can take.
    #[inline]
    pub(super) fn room(&self) -> usize {
        N - self.len()
    }

    /// Adds an entry. It comes out before any other at the same distance.
    #[inline(always)]
    pub(super) fn push(&mut self, entry: Entry<T>) {
        let (mut place, list) = (self.0.len, &mut self.0);
        assert!(place < N);
        list.len += 1;
        while place > 0 && list.distances[place - 1] < entry.distance {
            list.set(place, list.get(place - 1));
            place -= 1;
        }
        list.set(place, entry);
    }

    /// Takes out the nearest entry, unless it lies beyond `limit`.
    #[inline(always)]
    pub(super) fn pop_within(&mut self, limit: f32) -> Option<Entry<T>> {
        let nearest = self.0.get(self.0.len.checked_sub(1)?);
        (nearest.distance <= limit).then(|| {
            self.0.len -= 1;
            nearest
        })
    }

    /// Drops all entries if even the nearest lies beyond `limit`.
    #[inline(always)]
    pub(super) fn clear_if_beyond(&mut self, limit: f32) {
        let nearest = self.0.distances.get(self.0.len.wrapping_sub(1));
        if nearest.is_some_and(|&distance| distance > limit) {
            self.0.clear();
        }
    }
}
