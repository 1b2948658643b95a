//! The library's use of rayon. Without the `parallel` feature, all work runs on the caller.

#[cfg(feature = "parallel")]
mod workers;

/// Into how many tasks to cut `work`, when each should have at least `least` of it.
#[cfg_attr(not(feature = "parallel"), expect(unused_variables))]
pub(crate) fn task_count(work: usize, least: usize) -> usize {
    // Asking for the thread count starts the global pool, which a small scene never needs.
    #[cfg(feature = "parallel")]
    if work / least > 1 && rayon::current_num_threads() > 1 {
        // Several tasks a thread let the others take over from one that is slow to wake.
        return (work / least).min(rayon::current_num_threads() * 16);
    }
    1
}

/// Work that can be cut into independent tasks.
pub(crate) trait Work: Send + Sized {
    fn tasks(&self) -> usize;

    /// Cuts work of two or more tasks into its first task and the rest.
    fn split_first(self) -> [Self; 2];
}

/// Calls `task` on each task of `work`.
#[inline]
pub(crate) fn run<W: Work>(work: W, task: &(impl Fn(W) + Sync)) {
    match work.tasks() {
        0 => {}
        1 => task(work),
        #[cfg(feature = "parallel")]
        _ => workers::share_out(work, task),
        #[cfg(not(feature = "parallel"))]
        _ => work
            .split_first()
            .into_iter()
            .for_each(|part| run(part, task)),
    }
}

/// Items, and into how many equal tasks to cut them.
pub(crate) struct Chunks<'a, I> {
    pub(crate) items: &'a mut [I],
    tasks: usize,
}

impl<'a, I> Chunks<'a, I> {
    pub(crate) fn new(items: &'a mut [I], tasks: usize) -> Self {
        let tasks = tasks.min(items.len());
        Self { items, tasks }
    }
}

impl<I: Send> Work for Chunks<'_, I> {
    fn tasks(&self) -> usize {
        self.tasks
    }

    fn split_first(self) -> [Self; 2] {
        let (front, back) = self.items.split_at_mut(self.items.len() / self.tasks);
        [Self::new(front, 1), Self::new(back, self.tasks - 1)]
    }
}

/// One task's part of a slice, with scratch space that is kept from one run to the next.
#[derive(Debug, Default)]
pub(crate) struct TaskState<T> {
    /// The index of its first item. It ends where the next share starts.
    pub(crate) start: usize,
    pub(crate) scratch: T,
}

/// Items and the shares that they are cut into. The first share starts at the first item.
pub(crate) struct Partition<'a, I, T> {
    pub(crate) items: &'a mut [I],
    pub(crate) states: &'a mut [TaskState<T>],
}

impl<I: Send, T: Send> Work for Partition<'_, I, T> {
    fn tasks(&self) -> usize {
        self.states.len()
    }

    fn split_first(self) -> [Self; 2] {
        let (early, late) = self.states.split_at_mut(1);
        let (front, back) = self.items.split_at_mut(late[0].start - early[0].start);
        [(front, early), (back, late)].map(|(items, states)| Self { items, states })
    }
}
