//! How fast this machine streams memory.

use std::hint::black_box;
use std::time::{Duration, Instant};

use rayon::prelude::*;

/// The bytes that pleach's all-moved update must move for each node, in full pages of 64.
///
/// It reads a `Local` (48), and a 64th of the page's `Header` (1) and `Links` (2). It writes a
/// `Matrix` (48), a box (24), and a 64th of the summary's `BoxBlock` (3).
pub(crate) const ALL_MOVED: Traffic = Traffic {
    read: 48 + 1 + 2,
    written: 48 + 24 + 3,
};

const PASSES: usize = 7;

/// Bytes read and written for each node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Traffic {
    pub(crate) read: usize,
    pub(crate) written: usize,
}

impl Traffic {
    pub(crate) fn total(self) -> usize {
        self.read + self.written
    }
}

/// The most bytes a second that rayon's global pool was seen to move.
#[derive(Clone, Copy, Debug)]
pub struct Bandwidth {
    pub(crate) read: f64,
    pub(crate) write: f64,
    /// Reads and writes together, in the proportion of [`ALL_MOVED`].
    pub(crate) mixed: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(64))]
struct Line([u64; 8]);

impl Bandwidth {
    /// Streams through two buffers of 512 MiB, far more than a cache holds.
    pub fn measure() -> Self {
        let lines = (512 << 20) / size_of::<Line>();
        // Not zeros, which the system could serve from one shared page.
        let (source, mut sink) = (vec![Line([1; 8]); lines], vec![Line([2; 8]); lines]);
        let mut best = |traffic| {
            let mut rate = |pass: usize| {
                // Which kind of store is faster depends on the machine.
                let store = [store_cached, store_past_cache][pass % 2];
                let start = Instant::now();
                let bytes = stream(traffic, black_box(&source), black_box(&mut sink), store);
                per_second(bytes, start.elapsed())
            };
            (0..2 * PASSES).map(&mut rate).fold(0.0, f64::max)
        };
        let (read, written) = (64, 64);
        Self {
            read: best(Traffic { read, written: 0 }),
            write: best(Traffic { read: 0, written }),
            mixed: best(ALL_MOVED),
        }
    }
}

pub(crate) fn per_second(bytes: usize, time: Duration) -> f64 {
    bytes as f64 / time.as_secs_f64()
}

/// Reads and writes by turns, as an update does page by page, and returns the bytes moved.
fn stream(
    traffic: Traffic,
    source: &[Line],
    sink: &mut [Line],
    store: fn(&mut [Line], u64),
) -> usize {
    // A page has as many nodes as a line has bytes, so bytes a node are lines a page.
    let Traffic { read, written } = traffic;
    let pages = source.len().min(sink.len()) / read.max(written);
    let pages_a_task = pages.div_ceil(16 * rayon::current_num_threads());
    let tasks = sink.par_chunks_mut(pages_a_task * read.max(written));
    tasks.enumerate().for_each(|(task, sink)| {
        let first = task * pages_a_task;
        for page in first..pages.min(first + pages_a_task) {
            let lines = source[page * read..][..read].iter();
            let sums = lines.fold([0; 8], |sums: [u64; 8], line| {
                std::array::from_fn(|lane| sums[lane].wrapping_add(line.0[lane]))
            });
            let sum = sums.into_iter().fold(0, u64::wrapping_add);
            store(&mut sink[(page - first) * written..][..written], sum);
        }
        fence();
    });
    pages * traffic.total() * size_of::<Line>()
}

fn store_cached(lines: &mut [Line], value: u64) {
    lines.fill(Line([black_box(value); 8]));
}

/// Stores as pleach's update does, without first reading each line. [`fence`] must follow.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
fn store_past_cache(lines: &mut [Line], value: u64) {
    use std::arch::x86_64::{__m128i, _mm_set1_epi64x, _mm_stream_si128};
    let value = black_box(value).cast_signed();
    for line in lines {
        let quarters = std::ptr::from_mut(line).cast::<__m128i>();
        for quarter in 0..4 {
            // SAFETY: every x86-64 has SSE2, and a line is four aligned vectors. The one caller
            // fences before anything touches the line again.
            unsafe { _mm_stream_si128(quarters.add(quarter), _mm_set1_epi64x(value)) };
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
use store_cached as store_past_cache;

#[allow(unsafe_code)]
fn fence() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_moves_the_bytes_that_it_counts() {
        let (read, written, pages) = (3, 5, 200);
        for store in [store_cached, store_past_cache] {
            let source: Vec<Line> = (0..1003).map(|line| Line([line; 8])).collect();
            let mut sink = vec![Line([0; 8]); source.len()];
            let bytes = stream(Traffic { read, written }, &source, &mut sink, store);
            assert_eq!(bytes, pages * (read + written) * 64);
            // Each written word is the sum of the words that its page read.
            let sum = |lines: &[Line]| lines.iter().flat_map(|line| line.0).sum::<u64>();
            assert_eq!(
                sum(&sink),
                8 * written as u64 * sum(&source[..pages * read])
            );
        }
    }
}
