//! Stores of plain values that bypass the cache.
//!
//! An ordinary store first reads the cache line that it lands in. Where a large buffer is written
//! in order and not read again soon, skipping those reads halves the traffic to memory.

use std::marker::PhantomData;

use bytemuck::Pod;

use crate::prefetch::LINE;
use crate::{Ahead, Kernels};

/// The size and the alignment of one streamed store.
const CHUNK: usize = 16;

/// Whether [`stream`] can write the elements of a buffer that starts at `start`.
#[inline]
pub fn can_stream<T>(start: *const T) -> bool {
    cfg!(target_arch = "x86_64")
        && size_of::<T>().is_multiple_of(CHUNK)
        && start.addr().is_multiple_of(CHUNK)
}

/// Writes a value past the cache.
///
/// # Safety
/// `to` is valid for a write, and [`can_stream`] holds for it. This thread calls
/// [`Kernels::fence`](crate::Kernels::fence) before anything else accesses `*to`.
#[inline(always)]
pub unsafe fn stream<T: Pod>(to: *mut T, value: T) {
    #[cfg(target_arch = "x86_64")]
    for (index, &chunk) in bytemuck::bytes_of(&value)
        .as_chunks::<CHUNK>()
        .0
        .iter()
        .enumerate()
    {
        use std::arch::x86_64::{__m128, _mm_stream_ps};
        let chunk: __m128 = bytemuck::cast(chunk);
        // SAFETY: x86-64 always has SSE. The chunk lies within `*to`, which the caller has aligned,
        // and the caller fences.
        unsafe { _mm_stream_ps(to.cast::<__m128>().add(index).cast(), chunk) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: the caller guarantees that `to` is valid for a write.
    unsafe {
        to.write(value)
    };
}

/// Copies slices past the cache, safely: it keeps each target borrowed until it has fenced.
#[derive(Debug)]
pub struct Streamer<'a> {
    /// Invariant in `'a`, and neither `Send` nor `Sync`, since a fence covers only its own thread.
    targets: PhantomData<*mut &'a ()>,
}

impl<'a> Streamer<'a> {
    /// Calls `work` with a streamer, and then fences, even if `work` panics.
    #[inline(always)]
    pub fn scope<T>(work: impl FnOnce(&Self) -> T) -> T {
        work(&Self {
            targets: PhantomData,
        })
    }

    /// Copies `from` to the start of `to`, with ordinary stores if `to` cannot be streamed.
    /// Meanwhile it prefetches `ahead`, half as fast as it writes.
    #[inline(always)]
    pub fn copy<T: Pod>(&self, from: &[T], to: &'a mut [T], mut ahead: Ahead) {
        let to = &mut to[..from.len()];
        if !can_stream(to.as_ptr()) {
            return to.copy_from_slice(from);
        }
        for (&value, place) in from.iter().zip(to) {
            ahead.step(size_of::<T>().div_ceil(2 * LINE));
            // SAFETY: `can_stream` holds for every element. `to` stays borrowed for `'a`, which outlasts
            // the scope, and the streamer fences on this thread as that ends.
            unsafe { stream(place, value) };
        }
    }
}

impl Drop for Streamer<'_> {
    #[inline]
    fn drop(&mut self) {
        Kernels::fence();
    }
}
