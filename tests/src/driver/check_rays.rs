//! The checks of ray queries and picks.

use std::ops::RangeInclusive;

use pleach::{Error, HitMode, NodeId, PickHit, Probe};
use rustc_hash::FxHashMap;

use super::Reach;
use super::check_scope::Scope;
use super::lookout::Net;
use crate::input::Dice;
use crate::model::matrix::{Bits, EPSILON, length, minus, widen};
use crate::model::query::{Answer, Beam, on_ray};
use crate::model::{Outcome, Shot};

/// A node that a pick could not test, and how far along its box is.
type Failure = (f32, NodeId);

/// A node whose world box a ray meets, or passes so closely that a pick may test the node.
struct Candidate {
    node: NodeId,
    is_met: bool,
    /// Where a pick may find the ray to enter the box, which it grows a little.
    entry: RangeInclusive<f64>,
}

impl Scope<'_> {
    pub(super) fn check_rays(&self, net: &Net, dice: &mut Dice, reach: &mut Reach) {
        let target = self.some_box(dice);
        let (ray, direction) = dice.ray(target);
        let limit = dice.at_times(3, Dice::distance);
        let ray = limit.map_or(ray, |limit| ray.with_max_distance(limit));
        let beam = Beam::new(ray, limit.unwrap_or(f32::INFINITY), &net.sections);

        let (mut hits, direction) = (Vec::new(), widen(direction));
        // Twice, to show that the buffer is cleared.
        self.frame.query_ray(&ray, &net.filter, &mut hits);
        self.frame.query_ray(&ray, &net.filter, &mut hits);
        let length = length(direction);
        let is_finite = length.is_finite() && ray.origin().all_finite();
        if length == 0.0 || !is_finite || limit.is_some_and(f32::is_nan) {
            assert!(hits.is_empty(), "{ray:?} along {direction:?} hit something");
            return assert_eq!(self.frame.pick(&ray, &net.filter), Ok(None));
        }
        let unit = widen(ray.direction());
        let aligned = (0..3).all(|i| (unit[i] - direction[i] / length).abs() <= 4.0 * EPSILON);
        assert!(aligned, "{ray:?} is not along {direction:?}");
        assert!(
            hits.is_sorted_by(|a, b| (a.distance, a.node) < (b.distance, b.node)),
            "{hits:?}"
        );

        let entries: FxHashMap<_, _> = hits.iter().map(|hit| (hit.node, hit.distance)).collect();
        let (mut met, mut candidates) = (0, Vec::new());
        for (id, bounds) in self.sieved(net.sieve) {
            let ((answer, distances), entry) = (on_ray(&beam, bounds), entries.get(&id));
            assert!(
                answer.admits(entry.is_some())
                    && entry.is_none_or(|&entry| distances.contains(&entry.into())),
                "{beam:?} met {bounds:?} at {entry:?}: {answer:?}, {distances:?}"
            );
            met += usize::from(entry.is_some());
            if answer != Answer::No {
                candidates.push(Candidate {
                    node: id,
                    is_met: entry.is_some(),
                    entry: *distances.start()..=entry.map_or(*distances.end(), |&at| at.into()),
                });
            }
        }
        assert_eq!(met, hits.len(), "a hit is repeated or has no place here");
        reach.hits += met;
        reach.render.cut_hits += usize::from(beam.tight[0] > 0.0 && met > 0);
        self.check_picks(&beam, net, &candidates, reach);
    }

    fn check_picks(&self, beam: &Beam, net: &Net, candidates: &[Candidate], reach: &mut Reach) {
        let (picks, failures) = self.checked_outcomes(beam, net);
        let mut reported = 0;
        for candidate in candidates {
            let (id, entry) = (candidate.node, &candidate.entry);
            let state = self.tree[id].state;
            if !state.pickable || state.hit_mode == HitMode::Gpu {
                continue;
            }
            let pick = picks.iter().find(|pick| pick.node == id);
            let failure = failures.iter().find(|failure| failure.1 == id);
            let is_reported = pick.is_some() || failure.is_some();
            reported += usize::from(is_reported);
            if !is_reported && !candidate.is_met {
                continue;
            }
            let Some(shot) = self.tree.shoot(id, self.world, beam, net.skips_back_faces) else {
                continue;
            };
            let is_right = match (shot.outcome, pick, failure) {
                (Outcome::Miss, None, None) => true,
                (Outcome::NoData, None, Some(failure)) => shot.admits_distance(failure.0, entry),
                (Outcome::Hit(_), Some(pick), None) => {
                    shot.admits_distance(pick.distance, entry) && shot.admits_surface(pick, beam)
                }
                _ => false,
            };
            assert!(
                is_right,
                "{beam:?} gave {pick:?}, {failure:?} of {id:?}, not {shot:?}"
            );
            reach.render.pick_misses += usize::from(shot.outcome == Outcome::Miss);
            reach.render.triangles += usize::from(pick.is_some_and(|pick| pick.triangle.is_some()));
            if let Some(pick) = pick.filter(|pick| pick.triangle.is_some()) {
                reach.render.instances += usize::from(pick.instance.is_some());
                reach.render.poses += usize::from(self.tree[id].skin.is_some());
            }
            reach.render.back_faces += usize::from(pick.is_some_and(|pick| !pick.is_front_face));
        }
        assert_eq!(
            reported,
            picks.len() + failures.len(),
            "a pick has no place here"
        );
        reach
            .errors
            .extend(failures.first().map(|&failure| self.error_of(failure)));
    }

    fn error_of(&self, (_, node): Failure) -> Error {
        let mode = self.tree[node].state.hit_mode;
        Error::MissingPickData { node, mode }
    }

    /// Every hit and every failure, nearest first. `pick` and `pick_all` have to follow from them.
    fn checked_outcomes(&self, beam: &Beam, net: &Net) -> (Vec<PickHit>, Vec<Failure>) {
        let (frame, ray, filter) = (self.frame, &beam.ray, &net.filter);
        let (mut picks, mut failures) = (Vec::new(), Vec::new());
        let lenient = |probe: &Probe| {
            let note = |_: &Error| failures.push((probe.box_distance(), probe.node().id()));
            Ok(probe.test().inspect_err(note).unwrap_or(None))
        };
        frame
            .pick_all_with(ray, filter, lenient, &mut picks)
            .unwrap();
        failures.sort_by(|a, b| a.partial_cmp(b).unwrap());
        let rank = |pick: &PickHit| (pick.distance, pick.node);
        assert!(picks.is_sorted_by(|a, b| rank(a) < rank(b)), "{picks:?}");

        let (mut all, failure) = (picks.clone(), failures.first().copied());
        let outcome = frame.pick_all(ray, filter, &mut all);
        assert_eq!(outcome.err(), failure.map(|failure| self.error_of(failure)));
        assert_eq!(
            all,
            picks[..if failure.is_some() { 0 } else { picks.len() }]
        );

        let first = picks.first().copied();
        let early = failure.filter(|&failure| first.is_none_or(|pick| failure < rank(&pick)));
        let expected = early.map_or(Ok(first), |failure| Err(self.error_of(failure)));
        assert_eq!(frame.pick(ray, filter), expected, "the nearest pick");
        (picks, failures)
    }
}

impl Shot {
    /// No hit counts as nearer than the `entry` into the world box.
    fn admits_distance(&self, distance: f32, entry: &RangeInclusive<f64>) -> bool {
        let (least, most) = self.distances.clone().into_inner();
        (least.max(*entry.start())..=most.max(*entry.end())).contains(&distance.into())
    }

    fn admits_surface(&self, pick: &PickHit, beam: &Beam) -> bool {
        let (least, most) = self.distances.clone().into_inner();
        let (origin, direction) = (widen(beam.ray.origin()), widen(beam.ray.direction()));
        let miss = minus(
            minus(widen(pick.point), origin),
            direction.map(|x| x * least),
        );
        let is_there =
            length(miss) <= 2.0 * (most - least) + 4.0 * EPSILON * (length(origin) + most);
        let is_along = |normal| length(minus(widen(pick.normal), normal)) < 1e-5;
        let is_that_face = match self.outcome {
            Outcome::Hit(Some(face)) => {
                let id = face.triangle;
                (pick.triangle, pick.instance)
                    == (id.map(|id| id.index), id.and_then(|id| id.instance))
                    && pick.is_front_face == face.is_front
            }
            _ => true,
        };
        is_there && is_that_face && self.normal.is_none_or(is_along)
    }
}
