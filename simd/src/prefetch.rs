//! Hints that bring memory into the cache before it is needed. They never change a result.

use std::ptr;

const LINE: usize = 64;

#[inline(always)]
fn prefetch_line(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unused_unsafe)] // The intrinsic is safe on newer compilers only.
    // SAFETY: x86-64 always has SSE, and a prefetch reads nothing, so any address will do.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Starts to load every cache line of `value`.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    let start = ptr::from_ref(value).cast::<u8>();
    for line in 0..size_of::<T>().div_ceil(LINE) {
        prefetch_line(start.wrapping_add(line * LINE));
    }
    if align_of::<T>() < size_of::<T>().min(LINE) {
        prefetch_line(start.wrapping_add(size_of::<T>() - 1));
    }
}

/// Memory that a kernel prefetches little by little as it works.
///
/// A processor tracks only a few misses at once. Asking for a whole column in one go stalls it,
/// where asking between steps of arithmetic hides the wait.
#[derive(Clone, Copy, Debug)]
pub struct Ahead {
    next: *const u8,
    end: *const u8,
}

impl Ahead {
    /// Nothing to prefetch.
    pub const NONE: Self = Self {
        next: ptr::null(),
        end: ptr::null(),
    };

    /// The bytes of `value`, which need not be valid: they are never read.
    #[inline]
    pub fn of<T>(value: *const T) -> Self {
        Self::of_many(value, 1)
    }

    /// The same for so many values in a row.
    #[inline]
    pub fn of_many<T>(first: *const T, count: usize) -> Self {
        let next = first.cast::<u8>();
        let end = first.wrapping_add(count).cast();
        Self { next, end }
    }

    /// The same memory, less its first cache lines.
    #[inline(always)]
    pub(crate) fn skip(self, lines: usize) -> Self {
        let next = self.next.wrapping_add(lines * LINE);
        Self { next, ..self }
    }

    /// Prefetches just the last cache line, which is enough to have its address translated.
    #[inline(always)]
    pub fn touch(self) {
        prefetch_line(self.end.wrapping_sub(1));
    }

    /// Prefetches all that is left.
    #[inline(always)]
    pub fn finish(&mut self) {
        while self.next < self.end {
            self.step(3);
        }
    }

    /// Prefetches the next few cache lines, if any are left.
    #[inline(always)]
    pub fn step(&mut self, lines: usize) {
        if self.next < self.end {
            for line in 0..lines {
                prefetch_line(self.next.wrapping_add(line * LINE));
            }
            self.next = self.next.wrapping_add(lines * LINE);
        }
    }
}
