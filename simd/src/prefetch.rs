//! Hints that bring memory into the cache before it is needed. They never change a result.
//!
//! A kernel that works on one block of a column prefetches one block of a later page's column, so
//! that column has been requested in full by the time the kernel returns. The constants here are
//! the sizes of those steps.

use std::ptr;

use crate::{BoxBlock, LANES, Local, Matrix};

/// The size of a cache line in bytes.
pub(crate) const LINE: usize = 64;

/// The cache lines that a `T` fills, if it starts on one.
const fn lines_of<T>() -> usize {
    size_of::<T>().div_ceil(LINE)
}

/// The cache lines in one block of a column of [`Local`]s.
pub(crate) const LINES_PER_LOCAL_BLOCK: usize = lines_of::<[Local; LANES]>();
/// The cache lines in one block of a column of matrices.
pub(crate) const LINES_PER_MATRIX_BLOCK: usize = lines_of::<[Matrix; LANES]>();
/// The cache lines in one block of a column of boxes.
pub(crate) const LINES_PER_BOX_BLOCK: usize = lines_of::<BoxBlock>();
/// The cache lines in one matrix, rounded up: the step of a kernel that works row by row.
pub(crate) const LINES_PER_MATRIX: usize = lines_of::<Matrix>();
/// The step of [`Ahead::finish`]. Several lines share one test of the loop, and every column is a
/// whole number of these steps, so nothing past its end is fetched.
const LINES_PER_FINISH_STEP: usize = LINES_PER_BOX_BLOCK;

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
    for line in 0..lines_of::<T>() {
        prefetch_line(start.wrapping_add(line * LINE));
    }
    // A value that need not start on a cache line may reach into one more.
    if align_of::<T>() < size_of::<T>().min(LINE) {
        prefetch_line(start.wrapping_add(size_of::<T>() - 1));
    }
}

/// Memory that a kernel prefetches little by little as it works.
///
/// A processor tracks only a few misses at once. Prefetching a whole column in one go stalls it,
/// whereas prefetching a few lines between steps of arithmetic hides the wait.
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

    /// The bytes of `count` consecutive values from `first` on. They need not be valid either.
    #[inline]
    pub fn of_many<T>(first: *const T, count: usize) -> Self {
        let next = first.cast::<u8>();
        let end = first.wrapping_add(count).cast();
        Self { next, end }
    }

    /// The same memory without its first `lines` cache lines.
    #[inline(always)]
    pub(crate) fn skip(self, lines: usize) -> Self {
        let next = self.next.wrapping_add(lines * LINE);
        Self { next, ..self }
    }

    /// Prefetches just the last cache line, which is enough to load its address into the TLB.
    #[inline(always)]
    pub fn touch(self) {
        prefetch_line(self.end.wrapping_sub(1));
    }

    /// Prefetches the first and the last cache line, which is all of a small value.
    #[inline(always)]
    pub fn ends(self) {
        prefetch_line(self.next);
        self.touch();
    }

    /// Prefetches all that is left.
    #[inline(always)]
    pub fn finish(&mut self) {
        while self.next < self.end {
            self.step(LINES_PER_FINISH_STEP);
        }
    }

    /// Prefetches the next `lines` cache lines, unless the end has been reached.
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

/// The columns of a page that will be updated soon, to prefetch while an earlier page is updated.
#[derive(Clone, Copy, Debug)]
pub struct ColumnsAhead {
    /// The page's column of [`Local`]s.
    pub locals: Ahead,
    /// The page's world matrices.
    pub matrices: Ahead,
    /// The page's world boxes.
    pub boxes: Ahead,
}

impl ColumnsAhead {
    /// Nothing to prefetch.
    pub const NONE: Self = Self {
        locals: Ahead::NONE,
        matrices: Ahead::NONE,
        boxes: Ahead::NONE,
    };

    /// Prefetches all that is left of the three columns.
    #[inline(always)]
    pub fn finish(&mut self) {
        self.locals.finish();
        self.matrices.finish();
        self.boxes.finish();
    }
}

/// The memory of the next skin, to prefetch while the current skin is posed.
#[derive(Clone, Copy, Debug)]
pub struct PoseAhead<'a> {
    /// The next skin's palette, which will be overwritten.
    pub palette: Ahead,
    /// The world matrices of a later skin's joints, in whole blocks. They may lie anywhere.
    pub joint_matrices: &'a [&'a Matrix],
}

impl PoseAhead<'_> {
    /// Nothing to prefetch.
    pub const NONE: Self = Self {
        palette: Ahead::NONE,
        joint_matrices: &[],
    };
}
