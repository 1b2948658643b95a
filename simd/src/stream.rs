//! Stores of plain values that bypass the cache.
//!
//! An ordinary store first reads the cache line that it lands in. Where a large buffer is written
//! in order and not read again soon, skipping those reads halves the traffic to memory.

use std::marker::PhantomData;

use bytemuck::{Pod, cast_mut, cast_ref};

use crate::lanes::Lanes;
use crate::{Kernels, LANES, PaletteBlock};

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

/// Fills palettes past the cache, safely: it keeps each target borrowed until it has fenced.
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

    /// Starts to fill a palette, from its first block on.
    #[inline(always)]
    pub fn fill(&self, palette: &'a mut [PaletteBlock]) -> StreamedPalette<'_> {
        StreamedPalette {
            rest: palette,
            one_thread: PhantomData,
        }
    }
}

/// A palette that is being filled past the cache. The default has no room, and ignores what it is given.
///
/// Such stores drain slowly, and a long burst of them stalls the processor. So a kernel pushes each
/// block as it makes it, and the stores drain while it makes the next.
#[derive(Debug, Default)]
pub struct StreamedPalette<'s> {
    /// The blocks that have yet to be written.
    rest: &'s mut [PaletteBlock],
    /// Keeps it on the thread that will fence.
    one_thread: PhantomData<*const ()>,
}

impl StreamedPalette<'_> {
    /// Writes the next block, if there is room.
    #[inline(always)]
    pub(crate) fn push<L: Lanes>(&mut self, block: &PaletteBlock) {
        type Vectors = [[f32; LANES]; size_of::<PaletteBlock>() / size_of::<[f32; LANES]>()];
        let Some(place) = self.rest.split_off_first_mut() else {
            return;
        };
        let (from, to): (&Vectors, &mut Vectors) = (cast_ref(block), cast_mut(place));
        for (vector, place) in from.iter().zip(to) {
            // SAFETY: a block is aligned for vectors. Only `Streamer::fill` gives a palette room, and its
            // blocks stay borrowed beyond the streamer's scope, which ends with a fence on this thread.
            unsafe { L::load(vector).stream(place) };
        }
    }

    /// Writes the blocks that no kernel has pushed, from the end of the whole palette.
    #[inline(always)]
    pub fn finish(self, palette: &[PaletteBlock]) {
        if !self.rest.is_empty() {
            self.rest
                .copy_from_slice(&palette[palette.len() - self.rest.len()..]);
        }
    }
}

impl Drop for Streamer<'_> {
    #[inline]
    fn drop(&mut self) {
        Kernels::fence();
    }
}
