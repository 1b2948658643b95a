//! Holds the two sides' outputs against each other.
//!
//! The sides round differently, so a position may be off by a small *slack*. They may disagree about
//! a draw, a level or a hit only where growing or shrinking the box by that slack changes the answer.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use glam::{DAffine3, DVec3, Mat4, Vec3};
use pleach::{Affine, GpuState};

use super::Side;
use super::assets::Assets;
use super::batches::{BatchKey, Batches};
use super::output::{GpuBuffers, Hit, Slot};
use super::plain::{Part, Plain};
use super::script::{Input, Ray};
use super::subject::Subject;
use super::views::{Frustum, LEAST_PIXELS, Level, Viewpoint};
use crate::boxes;
use crate::model::Bounds;

/// The slack over the world's side: 5 mm in 2 km. A character walks 25 mm in a frame.
const SLACK_A_METRE: f64 = 2.5e-6;

/// The error allowed to the rotation and scale of a matrix.
const AXIS_TOLERANCE: f32 = 1e-4;

/// Checks both sides, which have just played `input`.
pub(super) fn check(assets: &Assets, input: &Input, plain: &Plain, pleach: &Subject) -> Result<()> {
    let (slots, pleach_slots) = (plain.drawn_slots(), pleach.drawn_slots());
    let (right, found) = (slots.len(), pleach_slots.len());
    ensure!(found == right, "{found} nodes have a mesh, not {right}");
    let mut check = Check {
        assets,
        plain,
        twins: vec![None; pleach.output.gpu.states.len()],
        slack: f64::from(assets.size.side) * SLACK_A_METRE,
    };

    let (ours, theirs) = (&plain.output, &pleach.output);
    for (&slot, &pleach_slot) in slots.iter().zip(&pleach_slots) {
        check.twins[pleach_slot.index()] = Some(slot);
        let records = [(&ours.gpu, slot), (&theirs.gpu, pleach_slot)];
        let checked = check.records(records.map(|(gpu, slot)| Records::read(gpu, slot)));
        checked.with_context(|| format!("in pleach's {pleach_slot:?}"))?;
    }
    for gpu in [&ours.gpu, &theirs.gpu] {
        let has_mesh = |state: &&GpuState| state.flags & GpuState::HAS_GEOMETRY != 0;
        let stale = gpu.states.iter().filter(has_mesh).count() - slots.len();
        ensure!(stale == 0, "{stale} dead nodes still have a state");
    }
    for (joint, (a, b)) in ours
        .gpu
        .joint_matrices()
        .zip(theirs.gpu.joint_matrices())
        .enumerate()
    {
        let is_near = check.is_near(a, b);
        ensure!(is_near, "palette entry {joint} is {a:?} and {b:?}");
    }
    for (index, view) in input.views.iter().enumerate() {
        let checked = check.view(view, &ours.views[index], &theirs.views[index]);
        checked.with_context(|| format!("in view {index}"))?;
    }
    for ((ray, &ours), &theirs) in input.rays.iter().zip(&ours.hits).zip(&theirs.hits) {
        let checked = check.ray(ray, ours, theirs);
        checked.with_context(|| format!("{ray:?} gives plain {ours:?} and pleach {theirs:?}"))?;
    }
    Ok(())
}

/// What the GPU has of one node.
struct Records {
    world: Affine,
    previous: Affine,
    /// With a mesh's number for its geometry.
    state: GpuState,
}

impl Records {
    fn read(gpu: &GpuBuffers, slot: Slot) -> Self {
        let state = gpu.states[slot.index()];
        let geometry = gpu.meshes[state.geometry as usize].0;
        Self {
            world: gpu.worlds[slot.index()],
            previous: gpu.previous[slot.index()].0,
            state: GpuState { geometry, ..state },
        }
    }
}

/// How a view draws a part.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Drawn {
    key: BatchKey,
    is_blended: bool,
}

/// Parts go by their slots in `plain`.
struct Check<'a> {
    assets: &'a Assets,
    plain: &'a Plain,
    /// By slot in pleach, the same node's slot in `plain`.
    twins: Vec<Option<Slot>>,
    /// In metres.
    slack: f64,
}

impl Check<'_> {
    fn twin(&self, slot: Slot) -> Result<Slot> {
        let twin = self.twins.get(slot.index()).copied().flatten();
        twin.with_context(|| format!("pleach's {slot:?} has no mesh"))
    }

    fn is_near(&self, a: &Affine, b: &Affine) -> bool {
        let tolerances = Vec3::splat(AXIS_TOLERANCE).extend(self.slack as f32);
        let mut rows = a.to_rows().into_iter().zip(b.to_rows());
        rows.all(|(a, b)| {
            let difference = glam::Vec4::from(a) - glam::Vec4::from(b);
            difference.abs().cmple(tolerances).all()
        })
    }

    fn records(&self, [a, b]: [Records; 2]) -> Result<()> {
        for (name, a, b) in [
            ("world", &a.world, &b.world),
            ("previous", &a.previous, &b.previous),
        ] {
            ensure!(self.is_near(a, b), "the {name} matrix is {a:?} and {b:?}");
        }
        let (a, b) = (a.state, b.state);
        ensure!(a == b, "the state is {a:?} and {b:?}");
        Ok(())
    }

    fn view(&self, view: &Viewpoint, plain: &Batches, pleach: &Batches) -> Result<()> {
        let sides = [
            self.draws(view, plain, Ok).context("in plain")?,
            (self.draws(view, pleach, |slot| self.twin(slot))).context("in pleach")?,
        ];
        let frustum = view.frustum();
        for slot in sides.iter().flat_map(BTreeMap::keys) {
            let [a, b] = sides.each_ref().map(|side| side.get(slot).copied());
            if a != b {
                let may_be = |drawn| self.may_be_drawn(view, &frustum, *slot, drawn);
                ensure!(
                    may_be(a) && may_be(b),
                    "{slot:?} is drawn as {a:?} by plain and as {b:?} by pleach"
                );
            }
        }
        Ok(())
    }

    /// One side's draws, once they are known to be in order and to have no part twice.
    fn draws(
        &self,
        view: &Viewpoint,
        batches: &Batches,
        in_plain: impl Fn(Slot) -> Result<Slot>,
    ) -> Result<BTreeMap<Slot, Drawn>> {
        let is_sorted = batches.opaque.is_sorted_by_key(|batch| batch.material);
        ensure!(is_sorted, "the batches are not in the order of materials");
        let mut nearest = f64::INFINITY;
        for draw in &batches.blended {
            let eye = view.eye().context("a blended draw casts a shadow")?;
            let origin = self.plain.part(in_plain(draw.slot)?).world.translation;
            let distance = origin.as_dvec3().distance(eye);
            let is_in_order = distance <= nearest + 2.0 * self.slack;
            ensure!(is_in_order, "blended {draw:?} comes after a nearer one");
            nearest = nearest.min(distance);
        }

        let opaque = batches.opaque_draws().map(|draw| (draw, false));
        let blended = batches.blended.iter().map(|&draw| (draw, true));
        let mut draws = BTreeMap::new();
        for (draw, is_blended) in opaque.chain(blended) {
            let key = draw.key;
            let earlier = draws.insert(in_plain(draw.slot)?, Drawn { key, is_blended });
            ensure!(earlier.is_none(), "{:?} is drawn twice", draw.slot);
        }
        Ok(draws)
    }

    /// Whether a box within the slack of the part's own would be drawn like this, or left out.
    fn may_be_drawn(
        &self,
        view: &Viewpoint,
        frustum: &Frustum,
        slot: Slot,
        drawn: Option<Drawn>,
    ) -> bool {
        let Part { look, bounds, .. } = self.plain.part(slot);
        if look.is_blended && view.eye().is_none() {
            return drawn.is_none();
        }
        let is_seen_with = |margin| is_seen(frustum, &grown(&bounds, margin));
        let level_with = |margin: f64| {
            let distance = view.eye().map_or(1.0, |eye| {
                self.plain.center(slot).as_dvec3().distance(eye) - margin
            });
            let pixels = (f64::from(look.diameter) + margin / 100.0) * frustum.pixels_a_metre;
            Level::of(pixels as f32, distance.max(0.0).powi(2) as f32)
        };
        drawn.map_or(!is_seen_with(-self.slack), |Drawn { key, is_blended }| {
            is_seen_with(self.slack)
                && (level_with(self.slack)..=level_with(-self.slack)).contains(&key.level())
                && key == BatchKey::new(look.mesh, key.level(), look.is_mirrored)
                && is_blended == look.is_blended
        })
    }

    /// Each side's hit must lie on its part, and neither side may pass a part that the other has hit
    /// squarely.
    fn ray(&self, ray: &Ray, plain: Option<Hit>, pleach: Option<Hit>) -> Result<()> {
        let in_plain = |hit: Hit| self.twin(hit.slot).map(|slot| Hit { slot, ..hit });
        let hits = [plain, pleach.map(in_plain).transpose()?];
        let ends = hits.map(|hit| f64::from(hit.map_or(f32::INFINITY, |hit| hit.distance)));
        for hit in hits.into_iter().flatten() {
            let part = self.plain.part(hit.slot);
            let grazed = self.span_in(&part, ray, self.slack);
            let is_on_part = grazed.contains(&hit.distance.into());
            ensure!(is_on_part, "the ray is not in the part at {}", hit.distance);
            let pierced = self.span_in(&part, ray, -self.slack);
            let is_passed = !pierced.is_empty() && ends.iter().any(|end| end > pierced.start());
            ensure!(!is_passed, "a side has passed a part at {}", hit.distance);
        }
        Ok(())
    }

    /// The distances at which a ray is inside a part, when both are longer by a margin.
    fn span_in(&self, part: &Part, ray: &Ray, margin: f64) -> RangeInclusive<f64> {
        let (to_local, bounds) = if part.look.is_skinned {
            (DAffine3::IDENTITY, part.bounds)
        } else {
            let world = DAffine3::from_mat4(Mat4::from(part.world).as_dmat4());
            let geometry = self.assets.meshes[part.look.mesh].geometry;
            (world.inverse(), geometry.bounds())
        };
        let origin = to_local.transform_point3(ray.origin.as_dvec3());
        let direction = to_local.transform_vector3(ray.direction.as_dvec3());
        let Bounds { min, max } = grown(&bounds, margin);
        let [a, b] = [min, max].map(|corner| (corner - origin) / direction);
        let length = f64::from(ray.length) + margin;
        a.min(b).max_element().max(0.0)..=a.max(b).min_element().min(length)
    }
}

/// A box with a margin on every side. A negative one shrinks it, as far as to its centre.
fn grown(bounds: &boxes::Bounds, margin: f64) -> Bounds {
    let (min, max) = (bounds.min.as_dvec3(), bounds.max.as_dvec3());
    let half_size = ((max - min) / 2.0 + margin).max(DVec3::ZERO);
    Bounds {
        min: min.midpoint(max) - half_size,
        max: min.midpoint(max) + half_size,
    }
}

/// Whether a view draws a box.
fn is_seen(frustum: &Frustum, bounds: &Bounds) -> bool {
    let depth = -bounds.reach(&[-frustum.depth]);
    let pixels = bounds.max.distance(bounds.min) * frustum.pixels_a_metre / depth.max(0.0);
    bounds.reach(&frustum.planes) >= 0.0 && pixels >= f64::from(LEAST_PIXELS)
}

#[cfg(test)]
mod tests {
    use pleach::Backend;

    use super::*;
    use crate::game::Game;
    use crate::game::output::{Output, VACANT};
    use crate::meter::untimed;

    /// Spoils the output of each side in turn, in a game that passed before. The closure also gets
    /// the slot of a bullet.
    fn assert_refused(reason: &str, spoil: impl Fn(&mut Output, usize)) {
        for is_plain in [true, false] {
            let mut game = Game::new(10_000, Backend::best()).unwrap();
            let input = game.script.next(&game.assets);
            let (assets, plain, pleach) = (&game.assets, &mut game.plain, &mut game.pleach);
            plain.play_all(assets, std::slice::from_ref(&input), untimed);
            pleach.play_all(assets, std::slice::from_ref(&input), untimed);
            check(assets, &input, plain, pleach).unwrap();

            let (slots, output) = match is_plain {
                true => (plain.drawn_slots(), &mut plain.output),
                false => (pleach.drawn_slots(), &mut pleach.output),
            };
            spoil(output, slots[slots.len() - 1].index());
            let message = format!("{:#}", check(assets, &input, plain, pleach).unwrap_err());
            assert!(message.contains(reason), "{message}");
        }
    }

    fn nudge(matrix: &mut Affine, column: usize, error: f32) {
        let mut rows = matrix.to_rows();
        rows[0][column] += error;
        *matrix = Affine::from_rows(rows);
    }

    #[test]
    fn a_wrong_record_is_refused() {
        for (column, error) in [(3, 0.01), (0, 0.001), (3, f32::NAN)] {
            assert_refused("world matrix", |output, bullet| {
                nudge(&mut output.gpu.worlds[bullet], column, error);
            });
        }
        assert_refused("previous matrix", |Output { gpu, .. }, _| {
            for (previous, &world) in gpu.previous.iter_mut().zip(&gpu.worlds) {
                previous.0 = world;
            }
        });
        assert_refused("the state is", |output, bullet| {
            output.gpu.states[bullet].flags ^= GpuState::MIRRORED;
        });
        assert_refused("1 dead nodes", |Output { gpu, .. }, bullet| {
            let vacant = gpu.states.iter().position(|&state| state == VACANT);
            gpu.states[vacant.unwrap()] = gpu.states[bullet];
        });
        assert_refused("palette entry 7", |output, _| {
            nudge(
                &mut output.gpu.palettes[output.gpu.joint_places[7]],
                3,
                0.01,
            );
        });
    }

    #[test]
    fn a_wrong_draw_is_refused() {
        assert_refused("in view 4", |output, _| _ = output.views[4].opaque.pop());
        assert_refused("drawn twice", |output, _| {
            let batches = &mut output.views[0].opaque;
            batches.insert(0, batches[0].clone());
        });
        assert_refused("order of materials", |output, _| {
            output.views[0].opaque.reverse();
        });
        assert_refused("after a nearer one", |output, _| {
            output.views[0].blended.reverse();
        });
        for (coarser, is_mirrored) in [(1, false), (0, true)] {
            assert_refused("is drawn as", |output, _| {
                let is_finest = |key: BatchKey| key == BatchKey::new(key.mesh(), Level(0), false);
                let mut batches = output.views[0].opaque.iter_mut();
                let batch = batches.find(|batch| is_finest(batch.key)).unwrap();
                batch.key = BatchKey::new(batch.key.mesh(), Level(coarser), is_mirrored);
            });
        }
    }

    #[test]
    fn a_wrong_hit_is_refused() {
        assert_refused("has passed a part", |output, _| output.hits.fill(None));
        for (error, reason) in [(-0.05, "not in the part"), (0.05, "has passed a part")] {
            assert_refused(reason, |output, _| {
                let mut hits = output.hits.iter_mut().flatten();
                hits.find(|hit| hit.distance > 1.0).unwrap().distance += error;
            });
        }
    }
}
