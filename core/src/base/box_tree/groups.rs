//! Makes something of each group of a set of items, such as a leaf, on several threads.
//!
//! The items are dealt out to *buckets*. Then each task [clusters](super::cluster) some buckets, and makes their groups
//! while it has them in its cache.
//!
//! - **In a small set,** the buckets are the parts of the clustering's first split.
//! - **In a large one,** they are those of [cells](super::cells). Each *chunk* of consecutive items is sorted by bucket,
//!   so that a bucket is one *run* of items in each chunk. The set thus goes through memory just twice.
//!
//! Neither chunks nor buckets depend on the tasks, so the groups are the same on any number of threads.

use std::ops::Range;

use pleach_simd::prefetch;

use super::cells::{Cells, MAX_BUCKETS, MAX_CELLS, MAX_CHUNK};
use super::cluster::{Clusterer, MAX_SLABS};
use super::{Item, Workers};
use crate::base::memory::heap_bytes;
use crate::base::threads::{Partition, TaskState, first_states};

/// The cost of sorting one item by bucket, or of clustering it, in rows of an update.
const ITEM_COST: usize = 2;
/// A cell gets from this many groups to twice as many, unless that would make too many cells.
const CELL_GROUPS: usize = 96;
/// A set that would make fewer cells fits the caches well enough as it is.
const MIN_CELLS: usize = 32;
/// How many items a run should have.
const RUN_ITEMS: usize = MAX_CHUNK / MAX_CELLS;

const _: () = assert!(MAX_SLABS <= MAX_BUCKETS);

/// Items that lie near each other.
#[derive(Clone, Copy)]
pub(super) struct Group<'a> {
    items: &'a [Item],
    indexes: &'a [u32],
}

impl<'a> Group<'a> {
    #[inline(always)]
    pub(super) fn iter(self) -> impl ExactSizeIterator<Item = &'a Item> + Clone {
        (self.indexes.iter()).map(|&index| &self.items[index as usize])
    }
}

/// A task that sorts some consecutive chunks.
#[derive(Debug, Default)]
struct Sorter {
    /// By chunk and by bucket, where the run ends.
    ends: Vec<[u16; MAX_BUCKETS]>,
    copy: Vec<Item>,
}

/// A task that makes the groups of some buckets.
#[derive(Debug, Default)]
struct Maker {
    own: Range<usize>,
    clusterer: Clusterer,
}

/// Where the items of each bucket are, and how many.
#[derive(Clone, Copy)]
enum Buckets<'a> {
    Parts {
        order: &'a [u32],
        sizes: &'a [usize],
    },
    Cells {
        runs: Runs<'a>,
        sizes: &'a [usize],
    },
}

impl Buckets<'_> {
    /// Appends the indexes of a bucket's items.
    fn list(self, bucket: usize, items: &[Item], indexes: &mut Vec<u32>) {
        match self {
            Self::Parts { order, sizes } => {
                let start: usize = sizes[..bucket].iter().sum();
                indexes.extend_from_slice(&order[start..][..sizes[bucket]]);
            }
            Self::Cells { runs, .. } => {
                for run in runs.of(bucket) {
                    // A run is too short for the processor to see that it is read in order.
                    let own = &items[run.start as usize..run.end as usize];
                    own.iter().step_by(2).for_each(|item| prefetch(&item.id));
                    indexes.extend(run);
                }
            }
        }
    }
}

/// Chunks that have been sorted by bucket.
#[derive(Clone, Copy)]
struct Runs<'a> {
    sorters: &'a [TaskState<Sorter>],
    /// How many items each but the last has.
    chunk: usize,
}

impl Runs<'_> {
    fn of(self, bucket: usize) -> impl Iterator<Item = Range<u32>> {
        let chunks = self.sorters.iter().flat_map(|state| &state.scratch.ends);
        (0..)
            .step_by(self.chunk)
            .zip(chunks)
            .map(move |(start, ends)| {
                let before = bucket.checked_sub(1).map_or(0, |before| ends[before]);
                start + u32::from(before)..start + u32::from(ends[bucket])
            })
    }
}

/// Scratch space for making groups.
#[derive(Debug, Default)]
pub(super) struct Grouper {
    /// For work on the calling thread.
    pub(super) clusterer: Clusterer,
    sample: Vec<Item>,
    sorters: Vec<TaskState<Sorter>>,
    makers: Vec<TaskState<Maker>>,
}

/// Where a [`Grouper`] puts its values.
pub(super) struct Output<'a, T> {
    pub(super) made: &'a mut Vec<T>,
    /// How many places come before the new values, which end the list.
    pub(super) skipped: usize,
    /// What a new place holds at first.
    pub(super) blank: T,
}

impl Grouper {
    /// Makes one value for each group of at most `size` items. Nearly all groups are full. `make` has to overwrite a
    /// value, which is blank or an earlier one.
    pub(super) fn make<T: Clone + Send + Sync>(
        &mut self,
        items: &mut [Item],
        size: usize,
        Output {
            made,
            skipped,
            blank,
        }: Output<'_, T>,
        workers: Workers<'_>,
        make: impl Fn(&mut T, Group<'_>) + Sync,
    ) {
        let (threads, count) = (workers.threads, items.len());
        let tasks = threads.task_count(ITEM_COST * count);
        let mut sizes = [0; MAX_BUCKETS];
        let buckets = if count < MIN_CELLS * CELL_GROUPS * size {
            let (order, ends) = self.clusterer.split(items, size);
            let (mut parts, mut start) = (0, 0);
            for end in ends {
                (sizes[parts], parts, start) = (end - start, parts + 1, end);
            }
            let sizes = &sizes[..parts];
            Buckets::Parts { order, sizes }
        } else {
            let cells = (count / (CELL_GROUPS * size)).min(MAX_CELLS);
            let cells = Cells::new(items, 1 << cells.ilog2(), &mut self.sample);
            let runs = sort_chunks(items, &cells, (&mut self.sorters, tasks), workers);
            let sizes = &mut sizes[..cells.bucket_count()];
            for (bucket, size) in sizes.iter_mut().enumerate() {
                *size = runs.of(bucket).map(|run| run.len()).sum();
            }
            Buckets::Cells { runs, sizes }
        };

        let (Buckets::Parts { sizes, .. } | Buckets::Cells { sizes, .. }) = buckets;
        let groups = sizes.iter().map(|items| items.div_ceil(size));
        threads.resize(made, skipped + groups.clone().sum::<usize>(), || {
            blank.clone()
        });
        let states = share_buckets(groups, &mut self.makers, tasks.min(sizes.len()));
        let (items, work) = (
            &*items,
            Partition {
                items: &mut made[skipped..],
                states,
            },
        );
        threads.run(work, &|task| {
            let Maker { own, clusterer } = &mut task.states[0].scratch;
            let mut values = task.items.iter_mut();
            for bucket in own.clone() {
                buckets.list(bucket, items, clusterer.start(sizes[bucket]));
                for (indexes, value) in clusterer.order(items, size).chunks(size).zip(&mut values) {
                    make(value, Group { items, indexes });
                }
            }
        });
    }

    /// Frees the memory that far more than `items` needed.
    pub(super) fn fit_to(&mut self, items: usize) {
        let makers = self.makers.iter().map(|state| &state.scratch.clusterer);
        let held = makers
            .chain([&self.clusterer])
            .map(Clusterer::capacity)
            .sum::<usize>();
        if held > 16 * items + 256 {
            *self = Self::default();
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let sorters = self
            .sorters
            .iter()
            .map(|TaskState { scratch, .. }| heap_bytes(&scratch.ends) + heap_bytes(&scratch.copy));
        let makers = (self.makers.iter()).map(|state| state.scratch.clusterer.heap_bytes());
        heap_bytes(&self.sample)
            + self.clusterer.heap_bytes()
            + heap_bytes(&self.sorters)
            + heap_bytes(&self.makers)
            + sorters.chain(makers).sum::<usize>()
    }
}

fn sort_chunks<'a>(
    items: &mut [Item],
    cells: &Cells,
    (states, tasks): (&'a mut Vec<TaskState<Sorter>>, usize),
    Workers { kernels, threads }: Workers<'_>,
) -> Runs<'a> {
    let chunk = (RUN_ITEMS * cells.bucket_count()).min(MAX_CHUNK);
    let chunks = items.len().div_ceil(chunk);
    // Each task needs memory for a chunk, so they are few.
    let tasks = tasks.div_ceil(4).min(chunks);
    let states = first_states(states, tasks);
    for (task, state) in states.iter_mut().enumerate() {
        state.start = task * chunks / tasks * chunk;
    }
    threads.run(Partition { items, states }, &|task| {
        let Sorter { ends, copy } = &mut task.states[0].scratch;
        ends.clear();
        for items in task.items.chunks_mut(chunk) {
            ends.push(kernels.with_instructions(
                #[inline(always)]
                || cells.sort(items, copy),
            ));
        }
    });
    Runs {
        sorters: states,
        chunk,
    }
}

/// Gives each task about equally many of the buckets, whose counts of groups are `groups`.
fn share_buckets(
    mut groups: impl ExactSizeIterator<Item = usize>,
    states: &mut Vec<TaskState<Maker>>,
    tasks: usize,
) -> &mut [TaskState<Maker>] {
    let (states, count, mut start) = (first_states(states, tasks), groups.len(), 0);
    for (task, state) in states.iter_mut().enumerate() {
        let buckets = task * count / tasks..(task + 1) * count / tasks;
        state.start = start;
        start += groups.by_ref().take(buckets.len()).sum::<usize>();
        state.scratch.own = buckets;
    }
    states
}
