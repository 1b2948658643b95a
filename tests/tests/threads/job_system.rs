//! An engine's own job system, in place of rayon's pool.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use pleach::internals::validate;
use pleach::{Helper, JobSystem, Scene};

use crate::support::{Picture, large_scene, run_frame, unless_deadlocked};

const THREADS: usize = 4;

/// A job system that hands each helper to a closure.
struct Jobs<F> {
    threads: usize,
    spawn: F,
}

impl<F: Fn(Helper) + Send + Sync> JobSystem for Jobs<F> {
    fn thread_count(&self) -> usize {
        self.threads
    }

    fn spawn(&self, helper: Helper) {
        (self.spawn)(helper);
    }
}

fn scene_on(threads: usize, spawn: impl Fn(Helper) + Send + Sync + 'static) -> Scene {
    let mut scene = large_scene();
    scene.set_job_system(Some(Arc::new(Jobs { threads, spawn })));
    scene
}

fn on_new_thread(helper: Helper) {
    thread::spawn(|| helper.run());
}

fn on_one_thread() -> Picture {
    let (picture, tasks) = run_frame(&mut scene_on(1, |_| unreachable!()));
    assert_eq!(tasks, 1);
    picture
}

#[test]
fn a_frame_is_the_same_whatever_becomes_of_the_helpers() {
    unless_deadlocked(|| {
        let expected = on_one_thread();
        let fates: [fn(Helper); 4] = [on_new_thread, Helper::run, drop, |_| {
            resume_unwind(Box::new(()))
        }];
        for (index, fate) in fates.into_iter().enumerate() {
            for threads in [0, 2, THREADS, usize::MAX] {
                let mut scene = scene_on(threads, fate);
                let (picture, tasks) = run_frame(&mut scene);
                assert!(picture == expected, "fate {index} on {threads} threads");
                assert_eq!(tasks > 1, threads > 1);
            }
        }
    });
}

#[test]
fn a_job_system_that_cannot_count_its_threads_leaves_the_caller_to_work_alone() {
    struct Broken;

    impl JobSystem for Broken {
        fn thread_count(&self) -> usize {
            resume_unwind(Box::new(()))
        }

        fn spawn(&self, _: Helper) {}
    }

    let mut scene = large_scene();
    scene.set_job_system(Some(Arc::new(Broken)));
    assert!(run_frame(&mut scene) == (on_one_thread(), 1));
}

#[test]
fn queued_helpers_do_not_pile_up_and_may_outlive_the_scene() {
    let queue = Arc::new(Mutex::new(Vec::new()));
    let for_system = Arc::clone(&queue);
    let mut scene = scene_on(THREADS, move |helper| {
        for_system.lock().unwrap().push(helper)
    });
    for _ in 0..5 {
        run_frame(&mut scene);
    }
    assert_eq!(queue.lock().unwrap().len(), THREADS - 1);

    // Helpers that were run in vain, or dropped, are asked for again.
    queue.lock().unwrap().pop().unwrap().run();
    queue.lock().unwrap().clear();
    run_frame(&mut scene);
    assert_eq!(queue.lock().unwrap().len(), THREADS - 1);

    drop(scene);
    queue.lock().unwrap().drain(..).for_each(Helper::run);
}

#[test]
fn a_scene_goes_back_to_rayon_and_lets_go_of_its_job_system() {
    let asked = Arc::new(AtomicUsize::new(0));
    let for_system = Arc::clone(&asked);
    let mut scene = scene_on(2, move |_| _ = for_system.fetch_add(1, Ordering::Relaxed));
    run_frame(&mut scene);
    assert!(asked.swap(0, Ordering::Relaxed) > 0);

    scene.set_job_system(None);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(2)
        .build()
        .unwrap();
    let (_, tasks) = pool.install(|| run_frame(&mut scene));
    assert_eq!(tasks > 1, cfg!(feature = "parallel"));
    assert_eq!(Arc::into_inner(asked).map(AtomicUsize::into_inner), Some(0));
}

#[test]
fn a_panic_on_a_helper_reaches_the_caller_and_leaves_the_scene_usable() {
    unless_deadlocked(|| {
        let mut scene = scene_on(2, on_new_thread);
        let (caller, has_helped) = (thread::current().id(), AtomicBool::new(false));
        let edit = || {
            scene.edit_transforms(|_, transform| {
                if thread::current().id() != caller {
                    has_helped.store(true, Ordering::Release);
                    resume_unwind(Box::new("on the helper"));
                }
                while !has_helped.load(Ordering::Acquire) {
                    thread::yield_now();
                }
                transform.position.z = 1.0;
            });
        };
        let payload = catch_unwind(AssertUnwindSafe(edit)).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"on the helper"));
        assert!(run_frame(&mut scene).1 > 1);
        assert_eq!(validate(&scene), Ok(()));
    });
}
