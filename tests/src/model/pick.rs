//! A ray against one node's own shape, in f64.
//!
//! The ray is cast several times, each nudged another way. It is a graze unless all casts agree.

use std::array::from_fn;
use std::ops::RangeInclusive;

use pleach::{Aabb, Affine, HitMode, NodeId};

use super::Tree;
use super::matrix::{Bits, Conditioning, cross, dot, length, minus, undo, widen};
use super::query::{Beam, World};
use super::surface::{PlacedTriangle, TriangleId};

/// What a ray hits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Face {
    /// In the node's space. `None` if the ray starts inside.
    normal: Option<[f64; 3]>,
    pub(crate) triangle: Option<TriangleId>,
    pub(crate) is_front: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Miss,
    /// It meets the box, and the hit mode lacks its data.
    NoData,
    /// There is no face where several lie at one distance.
    Hit(Option<Face>),
}

/// An outcome that is no graze.
#[derive(Debug)]
pub(crate) struct Shot {
    pub(crate) outcome: Outcome,
    pub(crate) distances: RangeInclusive<f64>,
    /// The unit normal in the world.
    pub(crate) normal: Option<[f64; 3]>,
}

/// A ray in a node's space.
#[derive(Clone, Copy)]
struct Cast {
    origin: [f64; 3],
    direction: [f64; 3],
    stretch: [f64; 2],
    /// How far the box's faces and the triangles' edges are moved out.
    margin: f64,
    /// The length at which f64 rounds by more than the ray is nudged.
    vast: f64,
}

struct Target {
    bounds: [[f64; 3]; 2],
    triangles: Option<Vec<PlacedTriangle>>,
    mask: Option<[[u8; 3]; 2]>,
    lacks_data: bool,
    skips_back_faces: bool,
}

impl Cast {
    fn enter(&self, [min, max]: [[f64; 3]; 2]) -> Option<(f64, Face)> {
        let ([mut enter, mut leave], mut normal) = (self.stretch, None);
        enter = enter.max(0.0);
        for axis in 0..3 {
            let (origin, rate) = (self.origin[axis], self.direction[axis]);
            let faces = [min[axis] - self.margin, max[axis] + self.margin];
            if rate == 0.0 {
                (faces[0] <= origin && origin <= faces[1]).then_some(())?;
                continue;
            }
            let [a, b] = faces.map(|face| (face - origin) / rate);
            if a.min(b) > enter {
                enter = a.min(b);
                normal = Some(from_fn(|i| f64::from(i == axis) * -rate.signum()));
            }
            leave = leave.min(a.max(b));
        }
        let face = Face {
            normal,
            triangle: None,
            is_front: true,
        };
        (enter <= leave).then_some((enter, face))
    }

    /// By barycentric coordinates. The outer `None` is a ray that runs within the triangle's plane,
    /// or a triangle so vast that rounding decides.
    fn cross(
        &self,
        &PlacedTriangle { id, corners }: &PlacedTriangle,
    ) -> Option<Option<(f64, Face)>> {
        // From the nearest corner, as a remote one would round the origin away.
        let away = corners.map(|corner| length(minus(corner, self.origin)));
        let first = (0..3).min_by(|&i, &k| away[i].total_cmp(&away[k]))?;
        let [a, b, c] = from_fn(|i| corners[(first + i) % 3]);
        let (ab, ac, offset) = (minus(b, a), minus(c, a), minus(self.origin, a));
        let normal = cross(ab, ac);
        let is_vast = length(ab) + length(ac) > self.vast;
        if normal == [0.0; 3] {
            // The edges of a vast one may have lost its width.
            return (!is_vast).then_some(None);
        }
        let (rate, height) = (dot(self.direction, normal), dot(offset, normal));
        let noise = 1e-7 * length(ab) * length(ac);
        if rate.abs() <= noise * length(self.direction) && height.abs() <= noise * length(offset) {
            return None;
        }
        let twist = cross(offset, self.direction);
        let (u, v) = (-dot(ac, twist) / rate, dot(ab, twist) / rate);
        let is_on_far_edge = (u + v - 1.0).abs() < 1e-12;
        if away[first] > self.vast || (is_on_far_edge && is_vast) {
            return None;
        }
        let (distance, [near, far]) = (-height / rate, self.stretch);
        let rim = self.margin * (length(ab) + length(ac)) * length(self.direction) / rate.abs();
        let lead = self.margin * length(normal) / rate.abs();
        let is_hit = u >= -rim
            && v >= -rim
            && u + v <= 1.0 + rim
            && (near.max(0.0) - lead..=far + lead).contains(&distance);
        let face = Face {
            normal: Some(normal),
            triangle: Some(id),
            is_front: rate < 0.0,
        };
        Some(is_hit.then_some((distance, face)))
    }
}

impl Target {
    fn is_solid(&self, cast: &Cast, distance: f64) -> bool {
        let [min, max] = self.bounds;
        let texel = |axis: usize, count: usize| {
            let place = cast.origin[axis] + distance * cast.direction[axis];
            let side = max[axis] - min[axis];
            let share = if side > 0.0 {
                (place - min[axis]) / side
            } else {
                0.0
            };
            ((share * count as f64) as usize).min(count - 1)
        };
        self.mask
            .is_none_or(|mask| mask[texel(1, 2)][texel(0, 3)] > 0)
    }

    fn shoot(&self, cast: &Cast) -> Option<(Outcome, f64)> {
        let Some(entry) = cast.enter(self.bounds) else {
            return Some((Outcome::Miss, 0.0));
        };
        if self.lacks_data {
            return Some((Outcome::NoData, entry.0));
        }
        let mut hits = vec![entry];
        if let Some(triangles) = &self.triangles {
            hits.clear();
            for triangle in triangles {
                hits.extend(cast.cross(triangle)?);
            }
        }
        hits.retain(|&(distance, face)| {
            self.is_solid(cast, distance) && (face.is_front || !self.skips_back_faces)
        });
        hits.sort_by(|a, b| a.0.total_cmp(&b.0));
        Some(match hits[..] {
            [] => (Outcome::Miss, 0.0),
            [(a, _), (b, _), ..] if b - a <= 1e-6 * (1.0 + b) => (Outcome::Hit(None), a),
            [(distance, face), ..] => (Outcome::Hit(Some(face)), distance),
        })
    }
}

impl Tree {
    fn target(&self, id: NodeId, world: &World, bounds: Aabb, skips_back_faces: bool) -> Target {
        let node = &self[id];
        let geometry = node.geometry.filter(|_| node.skin.is_none());
        let mask = geometry.and_then(|geometry| self.surfaces.get(&geometry)?.mask);
        let triangles = self.placed_triangles(id, world);
        let lacks_triangles = triangles.is_none();
        let (triangles, mask, lacks_data) = match node.state.hit_mode {
            HitMode::Automatic => (triangles, mask, false),
            HitMode::Triangles => (triangles, None, lacks_triangles),
            HitMode::AlphaMask => (None, mask, mask.is_none()),
            _ => (None, None, false),
        };
        Target {
            bounds: [bounds.min, bounds.max].map(widen),
            triangles,
            mask,
            lacks_data,
            skips_back_faces,
        }
    }

    /// What a sound ray does to a node that has a world box, unless it is too close to call.
    pub(crate) fn shoot(
        &self,
        id: NodeId,
        world: &World,
        beam: &Beam,
        skips_back_faces: bool,
    ) -> Option<Shot> {
        let derived = &world[&id];
        let (matrix, bounds) = match self[id].skin {
            Some(_) => (Affine::IDENTITY, derived.own_box?),
            None => (derived.world, self.local_box(id)?),
        };
        let Conditioning::Sound(factor) = Conditioning::of(matrix) else {
            return None;
        };
        let offset = minus(widen(beam.ray.origin()), widen(matrix.translation()));
        let origin = undo(matrix, offset);
        let size: f64 = bounds.floats().iter().map(|x| f64::from(x.abs())).sum();
        let target = self.target(id, world, bounds, skips_back_faces);
        // A pick looks for a pose a little outside its box, which is rounded to f32.
        let is_posed = self[id].skin.is_some() && target.triangles.is_some();
        let slack = if is_posed { 2e-6 * size } else { 0.0 };
        let margin = 1e-9 * factor * (1.0 + size + length(origin)) + slack;
        let plain = Cast {
            origin,
            direction: undo(matrix, widen(beam.ray.direction())),
            stretch: beam.loose,
            margin: 0.0,
            vast: 1e15 * (margin - slack),
        };
        let nudged = (0..6).map(|index| {
            let mut cast = plain;
            cast.origin[index / 2] += [margin, -margin][index % 2];
            cast
        });
        // Grazes can coincide, as where a ray starts on a flat box and between two texels.
        let grown_and_nudged = (0..8).map(|corner| Cast {
            origin: from_fn(|i| origin[i] + [margin, -margin][corner >> i & 1]),
            margin: 2.0 * margin,
            ..plain
        });
        let stretch = beam.tight;
        let others = [Cast { margin, ..plain }, Cast { stretch, ..plain }];

        let (outcome, distance) = target.shoot(&plain).filter(|_| margin < 1e-2)?;
        let (mut least, mut most) = (distance, distance);
        for cast in nudged.chain(grown_and_nudged).chain(others) {
            let (_, distance) = target.shoot(&cast).filter(|other| other.0 == outcome)?;
            (least, most) = (least.min(distance), most.max(distance));
        }
        let in_world = |local: [f64; 3]| {
            let normal = from_fn(|i| dot(local, undo(matrix, from_fn(|k| f64::from(i == k)))));
            normal.map(|x| x / length(normal))
        };
        Some(Shot {
            outcome,
            distances: least * (1.0 - 1e-6) - 1e-30..=most * (1.0 + 1e-6) + 1e-30,
            normal: match outcome {
                Outcome::Hit(Some(face)) => face.normal.map(in_world),
                _ => None,
            },
        })
    }
}
