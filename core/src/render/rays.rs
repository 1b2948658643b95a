//! Rays as games cast them: many at once, and for any hit at all.

use std::borrow::Borrow;
use std::sync::{Mutex, PoisonError};

use crate::base::threads::Chunks;
use crate::{Error, Filter, Frame, PickHit, Ray};

/// The cost of one ray, in rows of an update. It is that of a short ray through the index, so a few
/// dozen rays are worth a task.
const RAY_COST: usize = 256;

/// The first ray of a batch that has failed.
struct Failure {
    ray: usize,
    error: Error,
}

/// # Rays for games
impl Frame<'_> {
    /// Whether [`pick_all`](Self::pick_all) would find any hit, as for a line of sight. It stops at the
    /// first that it finds, which need not be the nearest.
    ///
    /// # Errors
    /// [`Error::MissingPickData`], if the ray hits nothing but meets the box of such a node.
    pub fn hits_any(&self, ray: &Ray, filter: &Filter) -> Result<bool, Error> {
        let (mut is_hit, mut failure) = (false, None);
        self.probe_each(
            ray,
            filter,
            |probe| probe.test(),
            |outcome| {
                is_hit |= outcome.result.is_ok();
                outcome.keep_if_nearer(&mut failure);
                // No box lies at a negative distance, so that ends the search.
                is_hit.then_some(-1.0)
            },
        );
        match failure {
            Some(failure) if !is_hit => failure.result.map(|_| true),
            _ => Ok(is_hit),
        }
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
    /// scene.update().pick_batch(&rays, |ray| Filter::new().exclude_subtree(rivals[ray]), &mut hits)?;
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
        self.cast_each(rays, hits, |index| {
            self.pick(&rays[index], filter(index).borrow())
        })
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
        self.cast_each(rays, hits, |index| {
            self.hits_any(&rays[index], filter(index).borrow())
        })
    }

    fn cast_each<T: Clone + Default + Send>(
        &self,
        rays: &[Ray],
        results: &mut Vec<T>,
        cast: impl Fn(usize) -> Result<T, Error> + Sync,
    ) -> Result<(), Error> {
        results.clear();
        results.resize(rays.len(), T::default());
        let (threads, failure) = (&self.scene.threads, Mutex::new(None::<Failure>));
        let tasks = threads.task_count(rays.len().saturating_mul(RAY_COST));
        threads.run(Chunks::new(results, tasks), &|task| {
            for (ray, result) in (task.start..).zip(task.items) {
                match cast(ray) {
                    Ok(found) => *result = found,
                    Err(error) => {
                        let mut first = failure.lock().unwrap_or_else(PoisonError::into_inner);
                        *first = first
                            .take()
                            .filter(|first| first.ray < ray)
                            .or(Some(Failure { ray, error }));
                        return;
                    }
                }
            }
        });
        let failure = failure.into_inner().unwrap_or_else(PoisonError::into_inner);
        failure.map_or(Ok(()), |Failure { error, .. }| {
            results.clear();
            Err(error)
        })
    }
}
