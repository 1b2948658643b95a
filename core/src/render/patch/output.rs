//! Shares the writing of a patch between threads, and does the stores.
//!
//! This module has unsafe code, for two reasons. Tasks write scattered places of one buffer, which the
//! borrow checker cannot follow: a [`Source`] guarantees that no index comes twice. And a large patch is
//! *streamed*, with stores that bypass the cache and so need a fence.

#![allow(unsafe_code)]

use std::marker::PhantomData;

use bytemuck::Pod;
use pleach_simd::{Ahead, Kernels, can_stream, stream};

use super::sources::{Sink, Source};
use crate::base::threads::Work;
use crate::{FeedCursor, Scene};

/// A patch of at least this many times `task_rows` elements is streamed. With the default tuning, that is
/// 3 MB of matrices, which a core's own cache will not keep.
const STREAM_THRESHOLD_TASKS: usize = 8;
/// What visiting an item costs apart from its elements, in elements. It is mostly cache misses.
const ITEM_COST: usize = 8;

/// The memory that a patch is written to.
pub(super) enum Target<'a, T> {
    InPlace(&'a mut [T]),
    /// Both have just the patch's length.
    Packed {
        indexes: &'a mut [u32],
        elements: &'a mut [T],
    },
}

impl<T: Pod + Send + Sync> Target<'_, T> {
    /// Writes the `len` elements of a source.
    pub(super) fn fill<S: Source<T>>(self, scene: &Scene, cursor: &FeedCursor, len: usize) {
        let is_large = len / STREAM_THRESHOLD_TASKS >= scene.threads.task_rows;
        match self {
            Self::InPlace(buffer) => {
                let sink = InPlace {
                    streams: is_large && can_stream(buffer.as_ptr()),
                    start: buffer.as_mut_ptr(),
                    len: buffer.len(),
                    buffer: PhantomData,
                };
                run::<T, S, _>(scene, cursor, len, sink);
            }
            Self::Packed { indexes, elements } => {
                let sink = Packed {
                    streams: is_large && can_stream(elements.as_ptr()),
                    indexes,
                    elements,
                };
                run::<T, S, _>(scene, cursor, len, sink);
            }
        }
    }
}

fn run<T: Pod, S: Source<T>, O: Output<T>>(
    scene: &Scene,
    cursor: &FeedCursor,
    len: usize,
    mut output: O,
) {
    /// Waits for this thread's streamed stores, even if a caller's record panics.
    struct FenceOnDrop;

    impl Drop for FenceOnDrop {
        fn drop(&mut self) {
            Kernels::fence();
        }
    }

    let _fence = FenceOnDrop;
    let (items, zeroed) = (S::items(cursor), S::zeroed(cursor));
    output.put(false, zeroed.iter().map(|&index| (index, T::zeroed())));
    if len == zeroed.len() {
        // There may be many items, all with changes to other buffers.
        return;
    }
    let tasks = scene.threads.task_count(len + items.len() * ITEM_COST);
    let work = Items::<T, S, O> {
        scene,
        items,
        output,
        tasks: tasks.min(items.len()),
        source: PhantomData,
    };
    scene.threads.run(work, &|mut task| {
        let _fence = FenceOnDrop;
        scene.kernels.with_instructions(
            #[inline(always)]
            || S::write(scene, task.items, &mut task.output),
        );
    });
}

/// A sink that can be shared out between tasks.
trait Output<T>: Sink<T> + Send + Sized {
    /// Cuts off a sink for the next `count()` elements.
    fn split(self, count: impl FnOnce() -> usize) -> [Self; 2];
}

/// Some items of a source, and the sink for their elements.
struct Items<'a, T, S: Source<T>, O> {
    scene: &'a Scene,
    items: &'a [S::Item],
    output: O,
    tasks: usize,
    source: PhantomData<fn(S, T)>,
}

impl<T, S: Source<T>, O: Output<T>> Work for Items<'_, T, S, O> {
    fn tasks(&self) -> usize {
        self.tasks
    }

    fn split_first(self) -> [Self; 2] {
        let (scene, items) = (
            self.scene,
            self.items.split_at(self.items.len() / self.tasks),
        );
        let count = || items.0.iter().map(|item| S::count(scene, item)).sum();
        let [front, back] = self.output.split(count);
        [(items.0, front, 1), (items.1, back, self.tasks - 1)].map(|(items, output, tasks)| Self {
            scene,
            items,
            output,
            tasks,
            source: PhantomData,
        })
    }
}

/// A whole buffer, which every task may write at the indexes of its own items.
struct InPlace<'a, T> {
    start: *mut T,
    len: usize,
    streams: bool,
    buffer: PhantomData<&'a mut [T]>,
}

// SAFETY: it stands for a `&mut [T]`, and its copies write different elements.
unsafe impl<T: Send> Send for InPlace<'_, T> {}

impl<T: Pod> Sink<T> for InPlace<'_, T> {
    const IS_SCATTERED: bool = true;

    #[inline(always)]
    fn prefetch(&self, index: u32) {
        Ahead::of(self.start.wrapping_add(index as usize)).ends();
    }

    #[inline(always)]
    fn put(&mut self, is_run: bool, elements: impl ExactSizeIterator<Item = (u32, T)>) {
        // Streaming a part of a cache line is slower than an ordinary store.
        let (streams, start, len) = (self.streams && is_run, self.start, self.len);
        for (index, element) in elements {
            assert!((index as usize) < len);
            // SAFETY: the index lies within the buffer, which is borrowed mutably. A source gives it only
            // once, so no other task writes it, and none reads. `run` fences.
            unsafe { store(start.add(index as usize), element, streams) };
        }
    }
}

impl<T: Pod + Send> Output<T> for InPlace<'_, T> {
    fn split(self, _: impl FnOnce() -> usize) -> [Self; 2] {
        [Self { ..self }, self]
    }
}

/// The places of a packed patch that have yet to be written.
struct Packed<'a, T> {
    indexes: &'a mut [u32],
    elements: &'a mut [T],
    streams: bool,
}

impl<T: Pod> Sink<T> for Packed<'_, T> {
    const IS_SCATTERED: bool = false;

    fn prefetch(&self, _: u32) {}

    #[inline(always)]
    fn put(&mut self, _: bool, elements: impl ExactSizeIterator<Item = (u32, T)>) {
        let count = elements.len();
        let indexes = self.indexes.split_off_mut(..count).expect("it was counted");
        let places = self
            .elements
            .split_off_mut(..count)
            .expect("it was counted");
        for ((index_place, place), (index, element)) in indexes.iter_mut().zip(places).zip(elements)
        {
            *index_place = index;
            // SAFETY: `place` is a unique reference, which is not used again. `run` fences.
            unsafe { store(place, element, self.streams) };
        }
    }
}

impl<T: Pod + Send> Output<T> for Packed<'_, T> {
    fn split(self, count: impl FnOnce() -> usize) -> [Self; 2] {
        let (count, streams) = (count(), self.streams);
        let (indexes, elements) = (
            self.indexes.split_at_mut(count),
            self.elements.split_at_mut(count),
        );
        [(indexes.0, elements.0), (indexes.1, elements.1)].map(|(indexes, elements)| Self {
            indexes,
            elements,
            streams,
        })
    }
}

/// # Safety
/// `to` is valid for a write. With `streams`, as for [`stream`].
#[inline(always)]
unsafe fn store<T: Pod>(to: *mut T, element: T, streams: bool) {
    // SAFETY: the caller guarantees what each needs.
    unsafe {
        if streams {
            stream(to, element);
        } else {
            to.write(element);
        }
    }
}
