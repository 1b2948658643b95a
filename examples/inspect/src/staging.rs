//! Packs what a renderer would send to the GPU in a frame.

use bytemuck::Pod;
use pleach::{Affine, Error, FeedCursor, Frame, GpuSkin, GpuState, Patch};

/// Stands for the memory that a renderer's GPU copies from.
pub(crate) struct Staging {
    cursor: FeedCursor,
    memory: Memory,
}

#[derive(Default)]
struct Memory {
    indexes: Vec<u32>,
    words: Vec<u32>,
    packed: Packed,
}

/// How much one upload came to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Packed {
    pub(crate) records: usize,
    /// Those of the records and their indexes.
    pub(crate) bytes: usize,
}

impl Staging {
    pub(crate) fn new() -> Self {
        Self {
            cursor: FeedCursor::drawable(),
            memory: Memory::default(),
        }
    }

    /// Packs the patch of each buffer, for what has changed since the last call.
    pub(crate) fn pack(&mut self, frame: &Frame) -> Result<Packed, Error> {
        let (upload, memory) = (frame.upload(&mut self.cursor), &mut self.memory);
        // The GPU would make most previous matrices itself, by a copy of the world matrices.
        let previous = upload.previous_after_copy();
        memory.pack(previous.unwrap_or_else(|| upload.records()))?;
        memory.pack(upload.records::<Affine>())?;
        memory.pack(upload.records::<GpuState>())?;
        // A scene without skins needs no such buffers.
        if frame.scene().gpu_palette_len() > 0 {
            memory.pack(upload.records::<GpuSkin>())?;
            memory.pack(upload.palettes())?;
            memory.pack(upload.previous_palettes())?;
        }
        Ok(std::mem::take(&mut memory.packed))
    }
}

impl Memory {
    fn pack<T: Pod + Send + Sync>(&mut self, patch: Patch<T>) -> Result<(), Error> {
        let indexes = first(&mut self.indexes, patch.len());
        let words = first(
            &mut self.words,
            patch.len() * size_of::<T>() / size_of::<u32>(),
        );
        self.packed.records += patch.len();
        self.packed.bytes += size_of_val(indexes) + size_of_val(words);
        patch.pack(indexes, bytemuck::cast_slice_mut(words))
    }
}

/// It never shrinks, so that no frame pays to clear it again.
fn first(words: &mut Vec<u32>, len: usize) -> &mut [u32] {
    words.resize(words.len().max(len), 0);
    &mut words[..len]
}
