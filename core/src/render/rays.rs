//! Rays as games cast them: many at once, and for any hit at all.
//!
//! A ray spends most of its time waiting for memory. So each thread keeps several rays of a batch in flight, and
//! takes them a step further by turns: what one has prefetched arrives while the others work.

use std::borrow::Borrow;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::cast::{Cast, Outcome};
use crate::base::lookahead;
use crate::base::threads::Chunks;
use crate::spatial::Frontier;
use crate::{Error, Filter, Frame, PickHit, Ray};

/// The cost of one ray, in rows of an update. It is that of a short ray through the index, so a few
/// dozen rays are worth a task.
const RAY_COST: usize = 256;

/// The first ray of a batch that has failed.
struct Failure {
    ray: usize,
    error: Error,
}

/// Which hit ends a ray's search.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Nearest,
    Any,
}

/// A ray on its way, with the best that it has found.
struct Shot<'a> {
    /// `None` if the ray can hit nothing.
    cast: Option<Cast<'a>>,
    best: Option<Outcome>,
}

impl<'a> Shot<'a> {
    fn new(frame: Frame<'a>, ray: &Ray, filter: &Filter) -> Self {
        let cast = Cast::new(frame, ray, filter);
        Self { cast, best: None }
    }

    /// See [`Cast::advance`].
    fn advance(&mut self, goal: Goal, filter: &Filter, frontier: &mut Option<Frontier>) -> bool {
        let report = |outcome: Outcome| match goal {
            Goal::Nearest => Some(outcome.keep_if_nearer(&mut self.best)),
            Goal::Any if outcome.result.is_ok() => {
                self.best = Some(outcome);
                // No box lies at a negative distance, so that ends the search.
                Some(-1.0)
            }
            Goal::Any => {
                // A hit beyond it would still count.
                outcome.keep_if_nearer(&mut self.best);
                None
            }
        };
        let cast = self.cast.as_mut();
        cast.is_some_and(|cast| cast.advance(frontier, filter, |probe| probe.test(), report))
    }

    #[inline]
    fn result(&mut self) -> Result<Option<PickHit>, Error> {
        self.best.take().map(|best| best.result).transpose()
    }
}

/// A ray of a batch that has been started.
struct Flight<'a, F> {
    ray: usize,
    filter: F,
    shot: Shot<'a>,
}

/// # Rays for games
impl Frame<'_> {
    /// Whether [`pick_all`](Self::pick_all) would find any hit, as for a line of sight. It stops at the
    /// first that it finds, which need not be the nearest.
    ///
    /// # Errors
    /// [`Error::MissingPickData`], if the ray hits nothing but meets the box of such a node.
    pub fn hits_any(&self, ray: &Ray, filter: &Filter) -> Result<bool, Error> {
        let (mut shot, mut frontier) = (Shot::new(*self, ray, filter), None);
        while shot.advance(Goal::Any, filter, &mut frontier) {}
        shot.result().map(|hit| hit.is_some())
    }

    /// Replaces `hits` with the [nearest hit](Self::pick) of each ray. It shares many rays between threads.
    ///
    /// `filter` gives the filter for the ray with an index, or a reference to it.
    ///
    /// ```
    /// use pleach::{Aabb, Filter, Ray, Scene};
    ///
    /// let mut scene = Scene::new();
    /// let cube = scene.add_geometry(Aabb::new([-1.0; 3], [1.0; 3]))?;
    /// let rivals = [scene.spawn(None)?, scene.spawn(None)?];
    /// for (rival, x) in rivals.into_iter().zip([0.0, 10.0]) {
    ///     scene.node_mut(rival)?.set_position([x, 0.0, 0.0]).set_geometry(Some(cube))?;
    /// }
    ///
    /// // Each aims at the other, from inside itself.
    /// let rays = [Ray::new([0.0; 3], [1.0, 0.0, 0.0]), Ray::new([10.0, 0.0, 0.0], [-1.0, 0.0, 0.0])];
    /// let mut hits = Vec::new();
    /// scene.update().pick_batch(&rays, |ray| Filter::new().with_excluded_subtree(rivals[ray]), &mut hits)?;
    /// assert_eq!(hits[0].map(|hit| (hit.node, hit.distance)), Some((rivals[1], 9.0)));
    /// assert_eq!(hits[1].map(|hit| hit.node), Some(rivals[0]));
    /// # Ok::<(), pleach::Error>(())
    /// ```
    ///
    /// # Errors
    /// That of `pick`, for the first ray that has one. `hits` is then empty.
    pub fn pick_batch<F: Borrow<Filter>>(
        &self,
        rays: &[Ray],
        filter: impl Fn(usize) -> F + Sync,
        hits: &mut Vec<Option<PickHit>>,
    ) -> Result<(), Error> {
        self.cast_each(rays, filter, Goal::Nearest, |hit| hit, hits)
    }

    /// As [`pick_batch`](Self::pick_batch), for whether each ray [hits anything](Self::hits_any).
    ///
    /// # Errors
    /// That of `hits_any`, for the first ray that has one. `hits` is then empty.
    pub fn hits_any_batch<F: Borrow<Filter>>(
        &self,
        rays: &[Ray],
        filter: impl Fn(usize) -> F + Sync,
        hits: &mut Vec<bool>,
    ) -> Result<(), Error> {
        self.cast_each(rays, filter, Goal::Any, |hit| hit.is_some(), hits)
    }

    /// Replaces `results` with what `convert` makes of each ray's hit.
    fn cast_each<F: Borrow<Filter>, T: Clone + Default + Send>(
        &self,
        rays: &[Ray],
        filter: impl Fn(usize) -> F + Sync,
        goal: Goal,
        convert: impl Fn(Option<PickHit>) -> T + Sync,
        results: &mut Vec<T>,
    ) -> Result<(), Error> {
        results.clear();
        results.resize(rays.len(), T::default());
        let (threads, failure) = (&self.scene.threads, Mutex::new(None::<Failure>));
        let tasks = threads.task_count(rays.len().saturating_mul(RAY_COST));
        threads.run(Chunks::new(results, tasks), &|task| {
            let indexes = task.start..task.start + task.items.len();
            self.cast_by_turns(rays, indexes, &filter, goal, |ray, result| match result {
                Ok(hit) => task.items[ray - task.start] = convert(hit),
                Err(error) => {
                    let mut first = failure.lock().unwrap_or_else(PoisonError::into_inner);
                    first.take_if(|first| ray < first.ray);
                    first.get_or_insert(Failure { ray, error });
                }
            });
        });
        let failure = failure.into_inner().unwrap_or_else(PoisonError::into_inner);
        failure.map_or(Ok(()), |Failure { error, .. }| {
            results.clear();
            Err(error)
        })
    }

    /// Casts the rays with some indexes on this thread, and reports each as it ends. It starts no more once
    /// one has failed.
    fn cast_by_turns<F: Borrow<Filter>>(
        &self,
        rays: &[Ray],
        mut indexes: Range<usize>,
        filter: impl Fn(usize) -> F,
        goal: Goal,
        mut report: impl FnMut(usize, Result<Option<PickHit>, Error>),
    ) {
        let mut frontiers = [(); lookahead::BATCH_RAYS].map(|()| None);
        let mut flights = [const { None }; lookahead::BATCH_RAYS];
        while !indexes.is_empty() || flights.iter().any(Option::is_some) {
            for (place, frontier) in flights.iter_mut().zip(&mut frontiers) {
                if place.is_none()
                    && let Some(ray) = indexes.next()
                {
                    let filter = filter(ray);
                    let shot = Shot::new(*self, &rays[ray], filter.borrow());
                    *place = Some(Flight { ray, filter, shot });
                }
                if let Some(Flight { ray, filter, shot }) = place
                    && !shot.advance(goal, F::borrow(filter), frontier)
                {
                    let result = shot.result();
                    if result.is_err() {
                        indexes.end = indexes.start;
                    }
                    report(*ray, result);
                    *place = None;
                }
            }
        }
    }
}
