//! The library's use of rayon. Without the `parallel` feature, all work runs on the caller.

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
        _ => crew::share_out(work, task),
        #[cfg(not(feature = "parallel"))]
        _ => unreachable!("without threads, work is never cut"),
    }
}

#[cfg(feature = "parallel")]
mod crew {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::sync::{Mutex, PoisonError};

    use rayon::Scope;

    use super::Work;

    /// How often a caller from outside the pool yields to its helpers before it goes to sleep.
    const PATIENCE: usize = 1000;

    /// The caller and its helpers from the pool, who take tasks in turn.
    struct Crew<'a, W> {
        rest: Mutex<Option<W>>,
        task: &'a (dyn Fn(W) + Sync),
        helpers: AtomicUsize,
    }

    /// The caller works too. Handing all to the pool would cost three wake-ups in a row, which take
    /// as long as a small update does.
    pub(super) fn share_out<W: Work>(work: W, task: &(dyn Fn(W) + Sync)) {
        let hands = work.tasks().min(rayon::current_num_threads());
        let crew = Crew {
            rest: Mutex::new(Some(work)),
            task,
            helpers: AtomicUsize::new(0),
        };
        rayon::in_place_scope(|scope| {
            crew.work(scope, hands);
            if rayon::current_thread_index().is_none() {
                let is_waiting = |_: &usize| crew.helpers.load(Ordering::Relaxed) > 0;
                let turns = (0..PATIENCE).take_while(is_waiting);
                turns.for_each(|_| std::thread::yield_now());
            }
        });
    }

    impl<W: Work> Crew<'_, W> {
        /// Works as one of so many hands. Each that it calls in calls in half of the others.
        fn work<'s>(&'s self, scope: &Scope<'s>, mut hands: usize) {
            while let Some(task) = self.take() {
                while hands > 1 {
                    let theirs = hands / 2;
                    hands -= theirs;
                    self.helpers.fetch_add(1, Ordering::Relaxed);
                    scope.spawn(move |scope| {
                        self.work(scope, theirs);
                        self.helpers.fetch_sub(1, Ordering::Relaxed);
                    });
                }
                (self.task)(task);
            }
        }

        fn take(&self) -> Option<W> {
            let mut rest = self.rest.lock().unwrap_or_else(PoisonError::into_inner);
            let work = rest.take()?;
            if work.tasks() == 1 {
                return Some(work);
            }
            let [first, later] = work.split_first();
            *rest = Some(later);
            Some(first)
        }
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
pub(crate) struct Share<T> {
    /// The index of its first item. It ends where the next share starts.
    pub(crate) start: usize,
    pub(crate) scratch: T,
}

/// Items and the shares that they are cut into. The first share starts at the first item.
pub(crate) struct Shared<'a, I, T> {
    pub(crate) items: &'a mut [I],
    pub(crate) shares: &'a mut [Share<T>],
}

impl<I: Send, T: Send> Work for Shared<'_, I, T> {
    fn tasks(&self) -> usize {
        self.shares.len()
    }

    fn split_first(self) -> [Self; 2] {
        let (early, late) = self.shares.split_at_mut(1);
        let (front, back) = self.items.split_at_mut(late[0].start - early[0].start);
        [(front, early), (back, late)].map(|(items, shares)| Self { items, shares })
    }
}
