//! A run of jobs for one thread, and the stages that each page goes through.

use pleach_simd::{
    Ahead, Bounds, Column, IDENTITY, Kernels, LANES, Matrix, ROWS, RowMask, prefetch,
};

use super::parents::{Parents, Spine};
use super::{Inputs, Job, outline};
use crate::storage::{Derived, Location, Page, Storage, WorldColumns, runs};
use crate::threads;

/// What visiting a page costs apart from its rows, in rows. It is mostly cache misses.
const JOB_COST: usize = 24;
/// What computing an ancestor again costs, in rows.
const SPINE_COST: usize = 4;
/// From this many stale rows on, a page is dense: it is streamed whole, and not row by row.
const DENSE_ROWS: usize = ROWS / 3;
/// How many jobs ahead a dense page is streamed, and a sparse page's rows are prefetched.
const DENSE_AHEAD: usize = 2;
const SPARSE_AHEAD: usize = 4;

#[derive(Debug, Default)]
pub(super) struct Task {
    start: usize,
    pub(super) spine: Spine,
}

impl threads::Task for Task {
    fn start(&self) -> usize {
        self.start
    }
}

/// Cuts `jobs`, which hold `rows` stale rows, into the first of `tasks`, and returns how many.
pub(super) fn divide(
    storage: &Storage,
    jobs: &[Job],
    rows: usize,
    task_rows: usize,
    tasks: &mut Vec<Task>,
) -> usize {
    let work = rows + jobs.len() * JOB_COST;
    let wanted = threads::task_count(work, task_rows).min(jobs.len());
    let mut count = 0;
    for start in (0..wanted).map(|index| index * jobs.len() / wanted) {
        // Deep in a chain, a task would spend longer on its ancestors than on its own rows.
        let page = &storage[jobs[start].page];
        let depth = page.columns.depth[page.first_row()] as usize;
        if start > 0 && depth * SPINE_COST > work / wanted {
            continue;
        }
        if count == tasks.len() {
            tasks.push(Task::default());
        }
        tasks[count].start = start;
        count += 1;
    }
    count
}

impl Task {
    pub(super) fn run(&mut self, jobs: &mut [Job], inputs: Inputs<'_>) {
        let mut locals = [IDENTITY; ROWS];
        self.spine.clear();
        for job in jobs.iter().take(SPARSE_AHEAD) {
            job.prefetch(&inputs.storage[job.page]);
        }
        for index in 0..jobs.len() {
            let (done, rest) = jobs.split_at_mut(index);
            let (job, coming) = rest.split_first_mut().expect("the index is in range");
            if let Some(sparse) = coming.get(SPARSE_AHEAD - 1) {
                sparse.prefetch(&inputs.storage[sparse.page]);
            }
            let stream = Stream::of(coming.get(DENSE_AHEAD - 1), inputs.storage);
            let parents = Parents {
                storage: inputs.storage,
                done,
                start: self.start,
                spine: &mut self.spine,
            };
            let page = &inputs.storage[job.page];
            if job.reshaped {
                job.derived.world.summary.links = outline::links(page);
                job.derived.cuts = outline::cuts(page);
            }
            job.update_matrices(page, parents, &mut locals, inputs.kernels, &stream);
            job.update_boxes(page, inputs, &stream);
            job.update_summary(inputs.kernels);
        }
    }
}

/// The columns of a dense page to come, which each stage prefetches as it works.
struct Stream {
    transforms: Ahead,
    matrices: Ahead,
    boxes: Ahead,
}

impl Stream {
    #[inline]
    fn of(job: Option<&Job>, storage: &Storage) -> Self {
        let job = job.filter(|job| job.is_dense());
        let of = |part: &dyn Fn(&Job) -> Ahead| job.map_or(Ahead::NONE, part);
        Self {
            transforms: of(&|job| Ahead::of(&storage[job.page].columns.transforms)),
            matrices: of(&|job| Ahead::of(&job.derived.world.matrices)),
            boxes: of(&|job| Ahead::of(&job.derived.world.boxes)),
        }
    }
}

impl Job {
    #[inline]
    fn is_dense(&self) -> bool {
        self.boxes.len() >= DENSE_ROWS
    }

    /// Starts to load what the job touches and a [`Stream`] does not bring.
    #[inline]
    fn prefetch(&self, page: &Page) {
        let world = &*self.derived.world;
        prefetch(&world.summary);
        if self.reshaped {
            prefetch(&page.columns.depth);
        }
        if self.is_dense() {
            prefetch(&page.columns.geometry);
            return prefetch(&page.columns.parent);
        }
        for row in self.boxes {
            page.prefetch_inputs(row);
            prefetch(&world.matrices[row]);
        }
        prefetch(&world.boxes);
    }

    #[inline]
    fn update_matrices(
        &mut self,
        page: &Page,
        mut parents: Parents<'_>,
        locals: &mut Column<Matrix>,
        kernels: Kernels,
        stream: &Stream,
    ) {
        let explicit = page.optional.as_ref().map(|columns| &columns.matrix);
        let overridden = explicit.map_or(RowMask::NONE, |column| column.present());
        let parts = &page.columns.transforms;
        kernels.local_matrices(parts, self.matrices - overridden, locals, stream.transforms);
        for row in self.matrices & overridden {
            locals[row] = page.local_matrix(row);
        }

        let WorldColumns {
            matrices, summary, ..
        } = &mut *self.derived.world;
        let (links, mut ahead) = (&summary.links, stream.matrices);
        let mut outer = self.matrices & links.outer;
        while let Some(row) = outer.first() {
            let next_family = (links.families & RowMask::after(row)).first();
            let family = outer & RowMask::before(next_family.unwrap_or(ROWS));
            let parent = parents.of(Location::new(self.page, row));
            kernels.multiply_siblings(parent, locals, family, matrices, &mut ahead);
            outer -= family;
        }
        let inner = self.matrices - links.outer;
        kernels.multiply_linked(&links.parent_rows, locals, inner, matrices, &mut ahead);
    }

    #[inline]
    fn update_boxes(&mut self, page: &Page, inputs: Inputs<'_>, stream: &Stream) {
        let Derived { world, boxed, .. } = &mut self.derived;
        let WorldColumns {
            matrices, boxes, ..
        } = &mut **world;
        let (geometry, local) = (&page.columns.geometry, inputs.local_boxes);
        let finite = (inputs.kernels).world_boxes(
            matrices,
            geometry,
            local,
            self.boxes,
            boxes,
            stream.boxes,
        );
        *boxed = (*boxed - self.boxes) | finite;
    }

    #[inline]
    fn update_summary(&mut self, kernels: Kernels) {
        let Derived { world, boxed, cuts } = &mut self.derived;
        let WorldColumns { boxes, summary, .. } = &mut **world;
        let mut whole = Bounds::EMPTY;
        for (lane, rows) in (0..LANES).zip(runs(*cuts)) {
            let bounds = if self.reshaped || !(rows & self.boxes).is_empty() {
                kernels.union(&boxes.0, rows & *boxed)
            } else {
                summary.segments.get(lane)
            };
            summary.segments.set(lane, bounds);
            whole = whole.union(bounds);
        }
        self.bounds = Some(whole);
    }
}
