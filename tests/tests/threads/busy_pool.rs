//! No call waits for a job that is not its own, or runs one.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Mutex, RwLock, mpsc};
use std::thread;

use pleach::Scene;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::support::{large_scene, run_frame, unless_deadlocked};

const THREADS: usize = 4;

fn pool() -> ThreadPool {
    ThreadPoolBuilder::new()
        .num_threads(THREADS)
        .build()
        .unwrap()
}

/// Starts `job` on so many threads of the current pool, and returns once each of them is in it.
fn occupy(threads: usize, job: impl Fn() + Clone + Send + 'static) {
    let started = Arc::new(Barrier::new(threads + 1));
    for _ in 0..threads {
        let (started, job) = (Arc::clone(&started), job.clone());
        rayon::spawn(move || {
            started.wait();
            job();
        });
    }
    started.wait();
}

/// The two halves share one test, because each needs the whole of the global pool.
#[test]
fn a_caller_outside_the_pool_finishes_while_all_its_threads_wait() {
    unless_deadlocked(|| {
        ThreadPoolBuilder::new()
            .num_threads(THREADS)
            .build_global()
            .unwrap();
        let (expected, _) = pool().install(|| run_frame(&mut large_scene()));

        // Every thread waits on a channel, which opens only after the frame.
        let (open, gate) = mpsc::channel::<()>();
        let gate = Arc::new(Mutex::new(gate));
        occupy(THREADS, move || _ = gate.lock().unwrap().recv());
        let mut scene = large_scene();
        let (picture, tasks) = run_frame(&mut scene);
        assert!(picture == expected && tasks > 1);
        drop(open);

        // Every thread waits for the scene's lock, in order to graft a tile.
        let shared = Arc::new(Mutex::new(scene));
        let (grafted, grafts) = mpsc::channel();
        let mut scene = shared.lock().unwrap();
        let (for_loaders, before) = (Arc::clone(&shared), scene.len());
        occupy(THREADS, move || {
            let mut tile = Scene::new();
            tile.spawn(None).unwrap();
            for_loaders.lock().unwrap().graft(None, &mut tile).unwrap();
            grafted.send(()).unwrap();
        });
        assert!(run_frame(&mut scene).1 > 1);
        assert_eq!(scene.len(), before);
        drop(scene);
        assert_eq!(grafts.iter().count(), THREADS);
        assert_eq!(shared.lock().unwrap().len(), before + THREADS);
    });
}

#[test]
fn a_caller_in_a_busy_pool_runs_none_of_the_jobs_that_are_queued_there() {
    unless_deadlocked(|| {
        let (pool, mut scene) = (pool(), large_scene());
        let gate = Arc::new(RwLock::new(()));
        let closed = gate.write().unwrap();
        let ran = Arc::new(AtomicUsize::new(0));
        pool.install(|| {
            let gate = Arc::clone(&gate);
            occupy(THREADS - 1, move || drop(gate.read()));
            for ran in vec![Arc::clone(&ran); 8] {
                rayon::spawn(move || _ = ran.fetch_add(1, Ordering::Relaxed));
            }
            assert!(run_frame(&mut scene).1 > 1);
            assert_eq!(ran.load(Ordering::Relaxed), 0);
        });
        drop(closed);
    });
}

/// A helper is held in its task until the caller has run out of tasks, so the caller has to wait for
/// it. Rayon would fill such a wait with the job that the caller has in its own queue.
#[test]
fn a_caller_in_the_pool_runs_no_other_job_while_it_waits_for_a_helper() {
    unless_deadlocked(|| {
        let pool = ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        let mut scene = large_scene();
        let [has_joined, is_queued, has_run] = [(); 3].map(|()| Arc::new(AtomicBool::new(false)));
        let ran_before_the_helper_left = AtomicBool::new(false);
        let edited = AtomicUsize::new(0);
        pool.install(|| {
            let (caller, nodes) = (thread::current().id(), scene.len());
            scene.edit_transforms(|_, _| {
                if thread::current().id() == caller {
                    while !has_joined.load(Ordering::Acquire) {
                        thread::yield_now();
                    }
                    if !is_queued.swap(true, Ordering::Relaxed) {
                        let has_run = Arc::clone(&has_run);
                        rayon::spawn(move || has_run.store(true, Ordering::Release));
                    }
                    edited.fetch_add(1, Ordering::Relaxed);
                } else if !has_joined.swap(true, Ordering::Release) {
                    // The helper holds one task of several, so the caller gets over half.
                    while edited.load(Ordering::Relaxed) <= nodes / 2 {
                        thread::yield_now();
                    }
                    // Then until the caller's count stands still, when it has no task left.
                    let mut last = 0;
                    while last != edited.load(Ordering::Relaxed) {
                        last = edited.load(Ordering::Relaxed);
                        (0..10_000).for_each(|_| thread::yield_now());
                    }
                    let has_run = has_run.load(Ordering::Acquire);
                    ran_before_the_helper_left.store(has_run, Ordering::Relaxed);
                }
            });
        });
        assert!(is_queued.load(Ordering::Relaxed));
        assert!(!ran_before_the_helper_left.into_inner());
    });
}
