//! The library's use of rayon. Without the `parallel` feature, all work runs on the caller.

/// Into how many tasks to cut `work`, when each should have at least `least` of it.
#[cfg_attr(not(feature = "parallel"), expect(unused_variables))]
pub(crate) fn task_count(work: usize, least: usize) -> usize {
    // Asking for the thread count starts the global pool, which a small scene never needs.
    #[cfg(feature = "parallel")]
    if work / least > 1 && rayon::current_num_threads() > 1 {
        // Several tasks a thread let the others take over from one that is slow to wake.
        return (work / least).min(rayon::current_num_threads() * 8);
    }
    1
}

/// A share of a slice, with the scratch space and results of working on it.
pub(crate) trait Task: Send {
    /// The index of the share's first item. It ends where the next task's starts.
    fn start(&self) -> usize;
}

/// Calls `run` on each task with its share of `items`. The first task starts at the first item.
pub(crate) fn run_tasks<I: Send, T: Task>(
    items: &mut [I],
    tasks: &mut [T],
    run: &(impl Fn(&mut [I], &mut T) + Sync),
) {
    match tasks {
        [] => {}
        [task] => run(items, task),
        _ => {
            let (early, late) = tasks.split_at_mut(tasks.len() / 2);
            let (front, back) = items.split_at_mut(late[0].start() - early[0].start());
            join(
                || run_tasks(front, early, run),
                || run_tasks(back, late, run),
            );
        }
    }
}

/// Calls `run` on `tasks` shares of `items` that are of about one size.
pub(crate) fn run_evenly<I: Send>(items: &mut [I], tasks: usize, run: &(impl Fn(&mut [I]) + Sync)) {
    if tasks <= 1 {
        return run(items);
    }
    let (front, back) = items.split_at_mut(items.len() / 2);
    let half = tasks / 2;
    join(
        || run_evenly(front, half, run),
        || run_evenly(back, half, run),
    );
}

fn join(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    #[cfg(feature = "parallel")]
    rayon::join(first, second);
    #[cfg(not(feature = "parallel"))]
    {
        first();
        second();
    }
}
