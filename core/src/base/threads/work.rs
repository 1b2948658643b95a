//! The shapes of work that can be shared between threads.

/// Work that can be cut into independent tasks.
pub(crate) trait Work: Send + Sized {
    /// How many tasks this work consists of.
    fn tasks(&self) -> usize;

    /// Cuts work of two or more tasks into its first task and the rest.
    fn split_first(self) -> [Self; 2];
}

/// Where one task of a [`Partition`] starts, with scratch space that is kept from one run to the
/// next.
#[derive(Debug, Default)]
pub(crate) struct TaskState<T> {
    /// The index of the task's first item. The task ends where the next one starts.
    pub(crate) start: usize,
    pub(crate) scratch: T,
}

/// The states for a run of `tasks` tasks. Any others keep their scratch space for a later run.
pub(crate) fn first_states<T: Default>(
    states: &mut Vec<TaskState<T>>,
    tasks: usize,
) -> &mut [TaskState<T>] {
    states.resize_with(tasks.max(states.len()), TaskState::default);
    &mut states[..tasks]
}

/// A slice cut into tasks at chosen places, with one state for each task. The first task starts at
/// the first item.
pub(crate) struct Partition<'a, I, T> {
    pub(crate) items: &'a mut [I],
    pub(crate) states: &'a mut [TaskState<T>],
}

impl<I: Send, T: Send> Work for Partition<'_, I, T> {
    fn tasks(&self) -> usize {
        self.states.len()
    }

    fn split_first(self) -> [Self; 2] {
        let (first_state, later_states) = self.states.split_at_mut(1);
        let (front, back) = self
            .items
            .split_at_mut(later_states[0].start - first_state[0].start);
        [(front, first_state), (back, later_states)].map(|(items, states)| Self { items, states })
    }
}

/// A slice cut evenly into tasks.
pub(crate) struct Chunks<'a, I> {
    pub(crate) items: &'a mut [I],
    /// The index of the first item in the whole slice.
    pub(crate) start: usize,
    tasks: usize,
}

impl<'a, I> Chunks<'a, I> {
    /// Up to `tasks` tasks, none of which is empty.
    pub(crate) fn new(items: &'a mut [I], tasks: usize) -> Self {
        let (start, tasks) = (0, tasks.min(items.len()));
        Self {
            items,
            start,
            tasks,
        }
    }
}

impl<I: Send> Work for Chunks<'_, I> {
    fn tasks(&self) -> usize {
        self.tasks
    }

    fn split_first(self) -> [Self; 2] {
        let count = self.items.len() / self.tasks;
        let (front, back) = self.items.split_at_mut(count);
        [
            (front, self.start, 1),
            (back, self.start + count, self.tasks - 1),
        ]
        .map(|(items, start, tasks)| Self {
            items,
            start,
            tasks,
        })
    }
}
