//! The searches of a large mesh, of its instances, of its pose and of its morphs give the bits of a scan.
//!
//! The scan is a second scene, with a node for each element or instance. Those have the same box and
//! the same place as the whole, and nothing to search.

use std::array::from_fn;
use std::env;
use std::iter::repeat_with;

use pleach::{
    Aabb, Affine, Backend, Error, Filter, GeometryId, Influence, Instances, Joint, Lines,
    MorphTargets, NodeId, PickHit, Points, Ray, Scene, Skin, Transform, Triangles, Vec3,
    VertexWeights,
};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

use crate::stage::*;

type Point = [f32; 3];

/// The vertices of a mesh lie within this of its origin, apart from a few odd ones.
const REACH: f32 = 4.0;

#[derive(Clone, Default)]
struct Mesh {
    vertices: Vec<Point>,
    triangles: Vec<[u32; 3]>,
    segments: Vec<[u32; 2]>,
    has_points: bool,
    weights: Option<VertexWeights>,
    morph_targets: Option<MorphTargets>,
}

/// One node of the scan.
#[derive(Clone, Copy)]
enum Part {
    Triangle(usize),
    Segment(usize),
    Vertex(usize),
    Instance(usize),
}

impl Mesh {
    fn add_to(&self, scene: &mut Scene, bounds: Aabb) -> Result<GeometryId, Error> {
        macro_rules! weighted {
            ($all:expr) => {{
                let mut all = $all;
                if let Some(targets) = self.morph_targets.clone() {
                    all = all.with_morph_targets(targets)?;
                }
                match self.weights.clone() {
                    Some(weights) => all.with_vertex_weights(weights)?,
                    None => all,
                }
            }};
        }
        let (id, vertices) = (scene.add_geometry(bounds)?, || {
            self.vertices.iter().copied()
        });
        if !self.triangles.is_empty() {
            let triangles = Triangles::new(vertices(), self.triangles.iter().copied())?;
            scene.set_geometry_triangles(id, Some(weighted!(triangles)))?;
        }
        if !self.segments.is_empty() {
            let lines = Lines::new(vertices(), self.segments.iter().copied())?;
            scene.set_geometry_lines(id, Some(weighted!(lines)))?;
        }
        if self.has_points {
            scene.set_geometry_points(id, Some(weighted!(Points::new(vertices()))))?;
        }
        Ok(id)
    }

    /// A mesh for each element.
    fn parts(&self) -> Vec<(Part, Self)> {
        let of = |corners: &[u32]| Self {
            vertices: corners.iter().map(|&i| self.vertices[i as usize]).collect(),
            triangles: Vec::from_iter((corners.len() == 3).then_some([0, 1, 2])),
            segments: Vec::from_iter((corners.len() == 2).then_some([0, 1])),
            has_points: corners.len() == 1,
            ..Self::default()
        };
        let points = &self.vertices[..if self.has_points {
            self.vertices.len()
        } else {
            0
        }];
        let triangles =
            firsts(&self.triangles).map(|i| (Part::Triangle(i), of(&self.triangles[i])));
        let segments = firsts(&self.segments).map(|i| (Part::Segment(i), of(&self.segments[i])));
        let points = firsts(points).map(|i| (Part::Vertex(i), of(&[i as u32])));
        triangles.chain(segments).chain(points).collect()
    }
}

/// The indexes of the entries that repeat no earlier one. A tie goes to the first, so a repeat is
/// never the hit.
fn firsts<T: PartialEq>(list: &[T]) -> impl Iterator<Item = usize> {
    (0..list.len()).filter(|&index| !list[..index].contains(&list[index]))
}

struct Dice(Pcg32);

impl Dice {
    fn below(&mut self, end: usize) -> usize {
        self.0.random_range(0..end)
    }

    fn choose<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())]
    }

    /// A multiple of a quarter, so that elements, boxes and rays often touch exactly.
    fn on_lattice(&mut self, reach: f32) -> Point {
        from_fn(|_| (self.0.random_range(-reach..=reach) * 4.0).round() / 4.0)
    }

    fn anywhere(&mut self, reach: f32) -> Point {
        from_fn(|_| self.0.random_range(-reach..=reach))
    }

    /// A strip that wanders about, whose neighbouring elements share corners. Some elements are
    /// long, degenerate, repeated or not finite.
    fn mesh(&mut self, count: usize, is_on_lattice: bool) -> Mesh {
        let (mut at, flat_axis) = ([0.0; 3], self.below(9));
        let mut vertex = || {
            let step = if is_on_lattice {
                self.on_lattice(1.0)
            } else {
                self.anywhere(1.0)
            };
            at = from_fn(|i| (at[i] + step[i] * f32::from(i != flat_axis)).clamp(-REACH, REACH));
            let (mut vertex, odd) = (
                at,
                self.choose(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY]),
            );
            if count > 8 && self.below(40) == 0 {
                vertex[self.below(3)] = odd;
            }
            vertex
        };
        let vertices = Vec::from_iter(repeat_with(&mut vertex).take(count + 2));
        let mut triangles: Vec<[u32; 3]> = Vec::new();
        for i in 0..count as u32 {
            triangles.push(match self.below(30) {
                0 => [i, i + 1, self.below(count) as u32],
                1 => [i, i + 1, i],
                2 => [i; 3],
                3 | 4 if i > 0 => self.choose(&triangles),
                _ => [i, i + 1, i + 2],
            });
        }
        let kinds = self.choose(&[0b001, 0b001, 0b001, 0b010, 0b100, 0b111]);
        let segments = triangles.iter().map(|&[start, _, end]| [start, end]);
        Mesh {
            vertices,
            segments: segments.filter(|_| kinds & 0b010 != 0).collect(),
            triangles: if kinds & 0b001 != 0 {
                triangles
            } else {
                Vec::new()
            },
            has_points: kinds & 0b100 != 0,
            ..Mesh::default()
        }
    }

    /// Stores a mesh of the lattice in another shape, and returns the morph weights that bring it back
    /// exactly. Its vertices move in stretches, so that some runs stay still.
    fn unmorph(&mut self, mesh: &mut Mesh) -> Result<Vec<f32>, Error> {
        let (mut weights, mut targets) = (Vec::new(), Vec::new());
        for _ in 0..self.choose(&[1, 2, 6]) {
            let (weight, start) = (
                self.choose(&[0.0, 0.5, 1.0, -1.0, 4.0]),
                self.below(mesh.vertices.len()),
            );
            let mut offsets = vec![[0.0; 3]; mesh.vertices.len()];
            for (vertex, offset) in mesh
                .vertices
                .iter_mut()
                .zip(&mut offsets)
                .skip(start)
                .take(40)
            {
                *offset = self.on_lattice(2.0);
                *vertex = from_fn(|axis| vertex[axis] - weight * offset[axis]);
            }
            weights.push(weight);
            targets.push(offsets);
        }
        mesh.morph_targets = Some(MorphTargets::new(targets)?);
        Ok(weights)
    }

    /// A place that is plain, mirrored, turned, far away, tiny, vast, flat or sheared.
    fn place(&mut self) -> Affine {
        let (mut position, mut scale) = (self.on_lattice(8.0), [1.0; 3]);
        let (axis, degrees) = (self.anywhere(1.0), self.choose(&[0.0, 0.0, 90.0, 37.0]));
        let axis = self.choose(&[Y, Z, axis]);
        match self.below(8) {
            0 => scale[self.below(3)] = -1.0,
            1 => position = self.anywhere(1e5),
            2 => (position, scale) = ([0.0; 3], [self.choose(&[1e-12, 1e12]); 3]),
            3 => scale[self.below(3)] = 0.0,
            4 => scale = self.anywhere(3.0),
            5 => return self.exact_place(),
            6 => scale = from_fn(|_| self.choose(&[3.0, 5.0, 7.0])),
            _ => {}
        }
        Transform::new(position, turn(axis, degrees), scale).to_matrix()
    }

    /// A place that rounds no point of the lattice.
    fn exact_place(&mut self) -> Affine {
        let position = self.on_lattice(2.0);
        Affine::from_rows(from_fn(|row| {
            from_fn(|column| match column {
                3 => position[row],
                _ if column == row => self.choose(&[1.0, 1.0, 1.0, 2.0, -1.0]),
                _ => self.choose(&[0.0, 0.0, 0.0, 0.5, -0.5]),
            })
        }))
    }

    /// A ray at a vertex of a mesh, at a point between two or three, or from such a point.
    fn shot(&mut self, mesh: &Mesh, world: Affine) -> (Ray, Filter) {
        let first = self.below(mesh.vertices.len() - 2);
        let shares = self.choose(&[[1.0, 0.0, 0.0], [0.5, 0.5, 0.0], [0.5, 0.25, 0.25]]);
        let corners = (0..3).map(|i| Vec3::from(mesh.vertices[first + i]) * shares[i]);
        let target = corners.fold(Vec3::zero(), |sum, corner| sum + corner);
        let target = world.transform_point(
            target
                .as_array()
                .map(|n| if n.is_finite() { n } else { 0.0 }),
        );

        let axis = from_fn(|i| f32::from(i == first % 3) * self.choose(&[1.0, -1.0]));
        let diagonal = from_fn(|_| self.choose(&[-1.0, 0.0, 1.0]));
        let any = self.anywhere(1.0);
        let way = Vec3::from(self.choose(&[axis, axis, diagonal, any]));
        let unit = world.transform_vector([1.0; 3]).abs().component_max();
        let back = unit * self.choose(&[0.0, 0.5, 16.0, 16.0, 16.0, 1e4]);
        let ray = Ray::new(target - way * back, way);

        let filter = Filter::new().with_tolerance(unit * self.choose(&[0.0, 1e-3, 0.25, 0.25]));
        match self.below(8) {
            0 => (ray.with_max_distance(back * way.mag()), filter),
            1 => (
                ray,
                filter.with_plane([way.x, way.y, way.z, -way.dot(target)]),
            ),
            _ => (ray, filter),
        }
    }
}

/// One node, and the scan that it is held to.
struct Trial {
    whole: Scene,
    scan: Scene,
    parts: Vec<(NodeId, Part)>,
    /// Whether the whole is posed as its mirror image, which the scan's nodes know nothing of.
    is_mirrored: bool,
}

fn spawn(scene: &mut Scene, geometry: GeometryId, place: Affine) -> Result<NodeId, Error> {
    let node = scene.spawn(None)?;
    scene
        .node_mut(node)?
        .set_local_matrix(place)
        .set_geometry(Some(geometry))?;
    Ok(node)
}

impl Trial {
    fn of_elements(whole: Scene, mesh: &Mesh, bounds: Aabb, place: Affine) -> Result<Self, Error> {
        let (mut scan, mut parts) = (Scene::new(), Vec::new());
        for (part, mesh) in mesh.parts() {
            let geometry = mesh.add_to(&mut scan, bounds)?;
            parts.push((spawn(&mut scan, geometry, place)?, part));
        }
        let is_mirrored = false;
        Ok(Self {
            whole,
            scan,
            parts,
            is_mirrored,
        })
    }

    /// A hit of the scan, as the whole would give it.
    fn as_whole(&self, mut hit: PickHit) -> PickHit {
        let found = self.parts.binary_search_by_key(&hit.node, |part| part.0);
        match self.parts[found.unwrap()].1 {
            Part::Triangle(index) => hit.triangle = Some(index),
            Part::Segment(index) => hit.segment = Some(index),
            Part::Vertex(index) => hit.vertex = Some(index),
            Part::Instance(index) => hit.instance = Some(index),
        }
        if self.is_mirrored && hit.triangle.is_some() {
            (hit.normal, hit.is_front_face) = (Vec3::zero() - hit.normal, !hit.is_front_face);
        }
        hit.node = self.whole.roots().next().unwrap();
        hit
    }

    /// Checks one ray on each back end, and says whether it hits.
    fn check(&mut self, (ray, filter): (Ray, Filter), seed: u64) -> Result<bool, Error> {
        let hits = all_picks(self.scan.update(), ray, &filter)?;
        let hits = Vec::from_iter(hits.into_iter().map(|hit| self.as_whole(hit)));
        // Of hits that round to one distance, any may be the nearest. Text tells -0 from 0.
        let nearest = hits
            .iter()
            .take_while(|hit| hit.distance == hits[0].distance);
        let allowed = Vec::from_iter(nearest.map(|hit| format!("{hit:?}")));
        let mut found = Vec::new();
        for backend in [Backend::Portable, Backend::Avx2] {
            if self.whole.set_backend(backend).is_ok() {
                let hit = self.whole.update().pick(&ray, &filter)?;
                found.push(hit.map(|hit| format!("{hit:?}")));
            }
        }
        let is_right = found[0]
            .as_ref()
            .map_or(hits.is_empty(), |hit| allowed.contains(hit));
        assert!(
            is_right && found.iter().all(|other| *other == found[0]),
            "seed {seed}: {ray:?} with {filter:?} gives {found:?}, not one of {allowed:?}"
        );
        Ok(!hits.is_empty())
    }
}

const RAYS: usize = 60;

/// Runs the trial of each seed, which says how many of its rays hit.
fn for_each_seed(trial: impl Fn(&mut Dice, u64) -> Result<usize, Error>) -> Outcome {
    let cases = env::var("PROPTEST_CASES").map_or(150, |count| count.parse().unwrap());
    // In the last, a ray starts within the thickness that a flat instance is given.
    let (seeds, mut hits) = ((0..cases).chain([756]), 0);
    for seed in seeds.clone() {
        hits += trial(&mut Dice(Pcg32::seed_from_u64(seed)), seed)?;
    }
    let rays = seeds.count() * RAYS;
    assert!((rays / 3..rays).contains(&hits), "{hits} of {rays} hit");
    Ok(())
}

/// Sizes on both sides of having a tree, a second leaf, and a second level of nodes.
const SIZES: [usize; 7] = [16, 17, 33, 33, 70, 70, 300];

#[test]
fn the_tree_of_a_mesh_gives_the_bits_of_a_scan() -> Outcome {
    for_each_seed(|dice, seed| {
        let (count, place) = (dice.choose(&SIZES), dice.place());
        let (mut mesh, mut whole) = (dice.mesh(count, seed % 3 > 0), Scene::new());
        if seed % 5 == 0 {
            mesh.vertices[dice.below(count)] = [1e30, -1e-42, f32::MIN];
        }
        let geometry = mesh.add_to(&mut whole, cube(REACH))?;
        spawn(&mut whole, geometry, place)?;
        let mut trial = Trial::of_elements(whole, &mesh, cube(REACH), place)?;
        let shots = (0..RAYS).map(|_| {
            let (ray, filter) = dice.shot(&mesh, place);
            (
                ray,
                if dice.below(4) == 0 {
                    filter.skip_back_faces()
                } else {
                    filter
                },
            )
        });
        shots
            .map(|shot| trial.check(shot, seed).map(usize::from))
            .sum()
    })
}

#[test]
fn the_tree_of_instances_gives_the_bits_of_a_scan() -> Outcome {
    for_each_seed(|dice, seed| {
        let (count, place) = (dice.choose(&SIZES), dice.place());
        let mut mesh = dice.mesh(4, seed % 3 > 0);
        let mesh_bounds = pleach::Shape::from_points(mesh.vertices.iter().copied()).bounds();
        if seed % 4 == 0 {
            // Only its box is left to be hit.
            mesh = Mesh {
                vertices: mesh.vertices,
                ..Mesh::default()
            };
        }
        let mut matrices = Vec::from_iter((0..count).map(|_| dice.place()));
        // One vast instance would hide the others.
        matrices.retain(|matrix| matrix.determinant().abs() < 1e9);
        matrices.extend([dice.choose(&matrices), dice.choose(&matrices)]);
        let instances = Instances::new(mesh_bounds, matrices.iter().copied())?;

        let add = |scene: &mut Scene, own: Instances| {
            let geometry = mesh.add_to(scene, instances.bounds())?;
            scene.set_geometry_instances(geometry, Some(own))?;
            spawn(scene, geometry, place)
        };
        let (mut whole, mut scan, mut parts) = (Scene::new(), Scene::new(), Vec::new());
        add(&mut whole, instances.clone())?;
        for index in firsts(&matrices) {
            let node = add(&mut scan, Instances::new(mesh_bounds, [matrices[index]])?)?;
            parts.push((node, Part::Instance(index)));
        }
        let is_mirrored = false;
        let mut trial = Trial {
            whole,
            scan,
            parts,
            is_mirrored,
        };
        let shots = (0..RAYS).map(|_| {
            let instance = dice.choose(&matrices);
            dice.shot(&mesh, place * instance)
        });
        shots
            .map(|shot| trial.check(shot, seed).map(usize::from))
            .sum()
    })
}

#[test]
fn a_pose_gives_the_bits_of_a_scan_of_the_posed_vertices() -> Outcome {
    for_each_seed(|dice, seed| {
        let (count, joint_count) = (dice.choose(&SIZES), dice.choose(&[1, 3, 8, 40]));
        let far = at([dice.choose(&[0.0, 0.0, 8192.0]); 3]).to_matrix();
        let places = Vec::from_iter((0..=joint_count).map(|_| far * dice.exact_place()));
        // Neighbours have the same few joints, or else any.
        let spread = dice.choose(&[2, joint_count]);
        let influences = Vec::from_iter((0..count + 2).map(|vertex| {
            let weights = dice.choose(&[&[][..], &[1.0], &[2.0], &[0.25, 0.75], &[1.0, 1.0, 2.0]]);
            let mut joint = || ((vertex / 20 + dice.below(spread)) % joint_count) as u32;
            Vec::from_iter(
                weights
                    .iter()
                    .map(|&weight| Influence::new(joint(), weight)),
            )
        }));
        let mut mesh = dice.mesh(count, true);
        mesh.weights = Some(VertexWeights::new(influences.clone())?);

        let (mut whole, mut stored) = (Scene::new(), mesh.clone());
        let morph_weights = match seed % 3 {
            1 => dice.unmorph(&mut stored)?,
            _ => Vec::new(),
        };
        let geometry = stored.add_to(&mut whole, cube(REACH))?;
        let node = spawn(&mut whole, geometry, places[joint_count])?;
        whole.node_mut(node)?.set_morph_weights(&morph_weights);
        let mut joints = Vec::new();
        for &place in &places[..joint_count] {
            joints.push(whole.spawn(None)?);
            whole
                .node_mut(joints[joints.len() - 1])?
                .set_local_matrix(place);
        }
        let skin = Skin::new(joints.into_iter().chain([node]).map(Joint::new));
        whole.node_mut(node)?.set_skin(Some(skin))?;
        let bounds = whole.update().own_world_bounds(node)?.unwrap();

        // Every step here is exact in f32.
        for (vertex, own) in mesh.vertices.iter_mut().zip(&influences) {
            let total: f32 = own.iter().map(|own| own.weight).sum();
            let moved = |joint: usize| places[joint].transform_point(*vertex);
            let shares = own
                .iter()
                .map(|own| moved(own.joint as usize) * (own.weight / total));
            *vertex = shares
                .reduce(|a, b| a + b)
                .unwrap_or(moved(joint_count))
                .into();
        }
        let mut trial = Trial::of_elements(whole, &mesh, bounds, Affine::IDENTITY)?;
        trial.is_mirrored = places[0].determinant() < 0.0;
        let shots = (0..RAYS).map(|_| dice.shot(&mesh, Affine::IDENTITY));
        shots
            .map(|shot| trial.check(shot, seed).map(usize::from))
            .sum()
    })
}

#[test]
fn a_morph_gives_the_bits_of_a_scan_of_the_morphed_vertices() -> Outcome {
    for_each_seed(|dice, seed| {
        let (count, place) = (dice.choose(&SIZES), dice.place());
        let mesh = dice.mesh(count, true);
        let (mut whole, mut stored) = (Scene::new(), mesh.clone());
        let weights = dice.unmorph(&mut stored)?;
        let geometry = stored.add_to(&mut whole, cube(REACH))?;
        let node = spawn(&mut whole, geometry, place)?;
        whole.node_mut(node)?.set_morph_weights(&weights);
        let mut trial = Trial::of_elements(whole, &mesh, cube(REACH), place)?;
        let shots = (0..RAYS).map(|_| dice.shot(&mesh, place));
        shots
            .map(|shot| trial.check(shot, seed).map(usize::from))
            .sum()
    })
}
