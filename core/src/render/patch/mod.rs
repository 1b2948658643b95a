//! The changes to one of a renderer's buffers, and how they are written.
//!
//! The plain algorithm is:
//!
//! ```text
//! for (index, element) in the changed elements:
//!     in place:  buffer[index] = element
//!     packed:    indexes.push(index); elements.push(element)
//! ```
//!
//! - **Elements come in the order of their pages,** so the scene's columns are read in runs however
//!   the slots are scattered. A packed patch is then written in runs too.
//! - **Tasks take whole pages or palettes,** and know from the masks where their packed output starts.
//! - **The loop is a pipeline.** It prefetches the rows of a later page, and then that page's places.
//! - **A large patch is written past the cache,** where its places follow each other: see [`output`].

mod output;
mod sources;

use std::fmt;

use bytemuck::Pod;

use self::output::Target;
use self::sources::Source;
pub(super) use self::sources::{MissedByCopy, Outdated, Palettes, PreviousPalettes, Records};
use crate::{Error, FeedCursor, Scene};

/// A compute shader that puts a [packed](Patch::pack) patch in place, for any element whose size is a
/// multiple of 4 bytes.
///
/// | Binding of group 0 | Storage buffer |
/// |---|---|
/// | 0 | The indexes. |
/// | 1 | The elements. |
/// | 2 | The buffer to bring up to date. |
///
/// Bind just the first [`len`](Patch::len) indexes and elements, since the shader works out the size of an
/// element from those two lengths. Its entry point is `scatter`. Dispatch any number of workgroups along x
/// alone: one for each 256 bytes of elements, up to the device's limit, is plenty. Skip an empty patch, since
/// a binding cannot be empty.
pub const SCATTER_WGSL: &str = include_str!("scatter.wgsl");

/// The elements of one buffer that have changed, from an [`Upload`](crate::Upload).
///
/// [Write](Self::write) them straight into the buffer, or [pack](Self::pack) them for a
/// [compute shader](SCATTER_WGSL) to put in place. Both take time by their number, share many between threads, and never read the memory
/// that they are given, which may be mapped GPU memory.
#[derive(Clone, Copy)]
#[must_use = "a patch changes no buffer until it is written or packed"]
pub struct Patch<'a, T> {
    scene: &'a Scene,
    cursor: &'a FeedCursor,
    len: usize,
    buffer_len: usize,
    fill: fn(&Self, Target<'_, T>),
}

impl<'a, T: Pod + Send + Sync> Patch<'a, T> {
    pub(super) fn new<S: Source<T>>(scene: &'a Scene, cursor: &'a FeedCursor) -> Self {
        let counts = S::items(cursor).iter().map(|item| S::count(scene, item));
        let len = scene.kernels.with_instructions(
            #[inline(always)]
            || counts.sum::<usize>(),
        );
        Self {
            scene,
            cursor,
            len: len + S::zeroed(cursor).len(),
            buffer_len: S::buffer_len(scene, cursor),
            fill: |patch, target| target.fill::<S>(patch.scene, patch.cursor, patch.len),
        }
    }

    /// How many elements have changed.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether none has.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The length that the whole buffer needs, in elements. A buffer that has to grow keeps what it
    /// holds, and gets zeros for the rest.
    pub fn buffer_len(&self) -> usize {
        self.buffer_len
    }

    /// Writes each changed element at its index, and leaves the rest of the buffer alone.
    ///
    /// It is fastest while neighbours in the tree have neighbouring slots. In a scene whose slots much
    /// spawning and despawning has scattered, [`pack`](Self::pack) is faster.
    ///
    /// # Errors
    /// [`Error::StagingLength`], if the buffer is shorter than [`buffer_len`](Self::buffer_len).
    pub fn write(&self, buffer: &mut [T]) -> Result<(), Error> {
        (self.fill)(self, Target::InPlace(first(buffer, self.buffer_len)?));
        Ok(())
    }

    /// Writes the changed elements one after another, and the index of each at the same place in
    /// `indexes`. No index comes twice. It leaves all but the first [`len`](Self::len) places alone.
    ///
    /// # Errors
    /// [`Error::StagingLength`], if either slice is shorter than that.
    pub fn pack(&self, indexes: &mut [u32], elements: &mut [T]) -> Result<(), Error> {
        let (indexes, elements) = (first(indexes, self.len)?, first(elements, self.len)?);
        (self.fill)(self, Target::Packed { indexes, elements });
        Ok(())
    }
}

/// The first `needed` elements of a slice, if it has that many.
fn first<T>(slice: &mut [T], needed: usize) -> Result<&mut [T], Error> {
    let given = slice.len();
    slice
        .get_mut(..needed)
        .ok_or(Error::StagingLength { needed, given })
}

impl<T> fmt::Debug for Patch<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Patch")
            .field("len", &self.len)
            .field("buffer_len", &self.buffer_len)
            .finish_non_exhaustive()
    }
}
