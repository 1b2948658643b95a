//! Where helper threads come from: an engine's own job system, or rayon's pool.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use super::team::{Team, Ticket};

/// An engine's own threads, which a scene can [use](crate::Scene::set_job_system) in place of
/// rayon's pool.
///
/// The thread that calls an update, a cull or [`edit_transforms`](crate::Scene::edit_transforms)
/// does the work itself, and asks for helpers meanwhile. It never waits for a helper to start. So a
/// job system may run a helper late, on any thread, or not at all, and the results stay the same.
/// If one of these methods panics, the call goes on with fewer helpers.
///
/// ```
/// use std::sync::Arc;
/// use pleach::{Helper, JobSystem, Scene};
///
/// /// A real one would push the helper onto the queue of its workers.
/// struct NewThreads;
///
/// impl JobSystem for NewThreads {
///     fn thread_count(&self) -> usize {
///         4
///     }
///
///     fn spawn(&self, helper: Helper) {
///         std::thread::spawn(|| helper.run());
///     }
/// }
///
/// let mut scene = Scene::new();
/// scene.set_job_system(Some(Arc::new(NewThreads)));
/// ```
pub trait JobSystem: Send + Sync {
    /// How many threads should work on one call, the calling thread included. With one or zero, the
    /// caller works alone. It is asked anew for each call that is large enough to share.
    fn thread_count(&self) -> usize;

    /// Arranges for [`Helper::run`] to be called, and returns without waiting for that. It is
    /// called on the calling thread and on helpers' threads.
    fn spawn(&self, helper: Helper);
}

/// A request for one thread's help, from [`JobSystem::spawn`].
///
/// It borrows nothing, and may outlive the call and the scene that made it. Run it or drop it in the
/// end: while it waits, it counts as on its way, and the scene asks for one helper fewer.
#[must_use]
pub struct Helper(pub(super) Ticket);

impl Helper {
    /// Works on the call in progress until that has no task left to start, or returns at once if
    /// there is no such call. A panic in a task reaches the thread that made the call, not this one.
    pub fn run(self) {
        self.0.help();
    }
}

impl fmt::Debug for Helper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Helper").finish_non_exhaustive()
    }
}

/// The teams of one job system that no call is using. They are kept, so that a steady frame
/// allocates none, and so that helpers that are still queued are not asked for again.
#[derive(Default)]
pub(super) struct IdleTeams(Mutex<Vec<Arc<Team>>>);

impl IdleTeams {
    pub(super) fn take(&self) -> Arc<Team> {
        let idle = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop();
        idle.unwrap_or_default()
    }

    pub(super) fn put_back(&self, team: Arc<Team>) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(team);
    }
}

/// The pool that the calling thread belongs to, or else the global one. Without the `parallel`
/// feature there is none, and the caller works alone.
pub(super) struct RayonPool;

impl RayonPool {
    /// The calling thread's teams. A thread always asks the same pool, so a helper that is queued in
    /// one pool never stands in for another pool's. During the thread's teardown there are none.
    pub(super) fn idle_teams() -> Arc<IdleTeams> {
        thread_local! {
            static TEAMS: Arc<IdleTeams> = Arc::default();
        }
        TEAMS.try_with(Arc::clone).unwrap_or_default()
    }
}

#[cfg(feature = "parallel")]
impl JobSystem for RayonPool {
    fn thread_count(&self) -> usize {
        rayon::current_num_threads()
    }

    fn spawn(&self, helper: Helper) {
        rayon::spawn(|| helper.run());
    }
}

#[cfg(not(feature = "parallel"))]
impl JobSystem for RayonPool {
    fn thread_count(&self) -> usize {
        1
    }

    fn spawn(&self, _: Helper) {}
}
