//! The memory of one column of a slab, which is a group of [`SLAB_PAGES`] pages that are allocated
//! together.

use std::ops::{Index, IndexMut};

use super::location::SLAB_PAGES;
use crate::base::memory::try_reserve;
use crate::types::Result;

/// Aligns a value to a cache line.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub(super) struct LineAligned<T>(pub(super) T);

/// One column of each page of a slab, in one run of memory.
///
/// It is built in place on the heap: a whole slab column is too large for a small stack. The box is
/// open to [`shared`](super::shared), which has to reach a row without a reference to its column.
#[derive(Debug)]
pub(super) struct SlabColumn<T>(pub(super) Box<[LineAligned<T>; SLAB_PAGES]>);

impl<T> SlabColumn<T> {
    pub(super) const BYTES: usize = SLAB_PAGES * size_of::<LineAligned<T>>();

    pub(super) fn try_from_fn(column: impl FnMut(usize) -> T) -> Result<Self> {
        let mut buffer = Vec::new();
        try_reserve(&mut buffer, SLAB_PAGES)?;
        Ok(Self::fill(buffer, column))
    }

    pub(super) fn from_fn(column: impl FnMut(usize) -> T) -> Self {
        Self::fill(Vec::with_capacity(SLAB_PAGES), column)
    }

    fn fill(mut buffer: Vec<LineAligned<T>>, column: impl FnMut(usize) -> T) -> Self {
        buffer.extend((0..SLAB_PAGES).map(column).map(LineAligned));
        Self(buffer.try_into().ok().expect("it has that many columns"))
    }
}

impl<T: Clone> Clone for SlabColumn<T> {
    fn clone(&self) -> Self {
        Self::from_fn(|index| self[index].clone())
    }
}

impl<T> Index<usize> for SlabColumn<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        &self.0[index].0
    }
}

impl<T> IndexMut<usize> for SlabColumn<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.0[index].0
    }
}
