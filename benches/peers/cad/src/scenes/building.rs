//! One building, generated or read from a file, and the scenes that are made of it.

use std::f32::consts::{FRAC_PI_2, TAU};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use glam::{Mat4, Quat};
use pleach::gltf::Reader;
use pleach::{Aabb, Affine, Vec3};
use pleach_benches::{Random, offset, seeded};
use rand::Rng;
use rand::seq::SliceRandom;

use super::lathe::{Solid, mesh_of};
use super::model::Part;
use super::{Mesh, Model, Placement};

const STOREYS: u8 = 4;
const STOREY_HEIGHT: f32 = 3.5;
/// The rooms of a storey, along x and along z.
const ROOMS: [u8; 2] = [8, 6];
const ROOM_SIDE: f32 = 5.0;

/// A part of a building. Each has a mesh of its own, as in an export from IFC.
struct Element {
    mesh: Mesh,
    matrix: Affine,
    tag: &'static str,
}

pub(crate) struct Building {
    elements: Vec<Element>,
}

impl Building {
    /// An office block of about 2,000 parts and 180,000 triangles.
    pub(crate) fn generate() -> Self {
        let (mut building, random) = (Self { elements: vec![] }, &mut seeded("building"));
        let [width, depth] = ROOMS.map(|rooms| f32::from(rooms) * ROOM_SIDE);
        for storey in 0..STOREYS {
            let floor = f32::from(storey) * STOREY_HEIGHT;
            let middle = Vec3::new(width / 2.0, floor - 0.15, depth / 2.0);
            let size = [width, 0.3, depth];
            building.add("slab", Solid::Block, size, middle, Quat::IDENTITY);
            for room in 0..ROOMS[0] * ROOMS[1] {
                let [x, z] = [room % ROOMS[0], room / ROOMS[0]].map(|n| f32::from(n) * ROOM_SIDE);
                building.add_room(Vec3::new(x, floor, z), random);
            }
        }
        building
    }

    /// Adds the structure on two sides of a room, and what stands in it. `corner` is on its floor.
    fn add_room(&mut self, corner: Vec3, random: &mut Random) {
        use Solid::{Ball, Block, Cylinder};
        let (side, height) = (ROOM_SIDE, STOREY_HEIGHT);
        let mut add = |tag, solid, size, center: Vec3, rotation| {
            self.add(tag, solid, size, corner + center, rotation);
        };
        let middle = Vec3::new(0.0, height / 2.0, 0.0);
        add(
            "column",
            Cylinder,
            [0.4, height, 0.4],
            middle,
            Quat::IDENTITY,
        );
        for angle in [0.0, -FRAC_PI_2] {
            let turn = Quat::from_rotation_y(angle);
            let at = |along, up| Vec3::from((turn * glam::vec3(along, up, 0.0)).to_array());
            add("beam", Block, [side, 0.4, 0.3], at(side / 2.0, 3.0), turn);
            add("wall", Block, [side, 2.8, 0.15], at(side / 2.0, 1.4), turn);
        }
        let door = Vec3::new(random.random_range(1.0..4.0), 1.05, 0.0);
        add("door", Block, [0.9, 2.1, 0.2], door, Quat::IDENTITY);
        let pipe = Vec3::new(side / 2.0, 2.9, random.random_range(1.0..4.0));
        let level = Quat::from_rotation_z(FRAC_PI_2);
        add("pipe", Cylinder, [0.15, side, 0.15], pipe, level);
        add("valve", Ball, [0.3; 3], pipe, level);
        for (tag, solid, size) in [("desk", Block, [1.6, 0.8, 0.8]), ("seat", Ball, [0.8; 3])] {
            let center = Vec3::new(side / 2.0, 0.4, side / 2.0) + offset([1.5, 0.0, 1.5], random);
            let turn = Quat::from_rotation_y(random.random_range(0.0..TAU));
            add(tag, solid, size, center, turn);
        }
    }

    fn add(&mut self, tag: &'static str, solid: Solid, size: [f32; 3], center: Vec3, turn: Quat) {
        let matrix = Mat4::from_rotation_translation(turn, glam::Vec3::from(*center.as_array()));
        self.elements.push(Element {
            mesh: solid.mesh(size.into()),
            matrix: Affine::from_cols_array(matrix.to_cols_array()),
            tag,
        });
    }

    /// The nodes of a glTF file that have triangles, each at its world matrix.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let document = Reader::new().with_triangles(true).open(path);
        let document = document.with_context(|| format!("cannot read {}", path.display()))?;
        let (mut scene, imported) = document.into_scene()?;
        let frame = scene.update();
        let mut elements = Vec::new();
        for (_, node) in imported.nodes() {
            let node = frame.node(node)?;
            let (Some(geometry), Some(bounds)) = (node.geometry(), node.own_bounds()) else {
                continue;
            };
            let triangles = frame.scene().geometry_triangles(geometry)?.cloned();
            if triangles.as_ref().is_some_and(|t| !t.indices().is_empty()) {
                elements.push(Element {
                    mesh: Mesh { bounds, triangles },
                    matrix: node.world_matrix(),
                    tag: "part",
                });
            }
        }
        ensure!(!elements.is_empty(), "{} has no triangles", path.display());
        Ok(Self { elements })
    }

    /// Copies of the building on a square grid, `count` parts in all, in random order.
    pub(super) fn tiled(&self, count: usize, random: &mut Random) -> Model {
        let boxes = (self.elements.iter()).map(|e| e.mesh.bounds.transformed(&e.matrix));
        let pitch = 1.1 * boxes.reduce(Aabb::union).expect("it has parts").size();
        let side = (count.div_ceil(self.elements.len()) as f32).sqrt().ceil() as usize;
        let part = |index: usize| {
            let (tile, element) = (index / self.elements.len(), index % self.elements.len());
            let [x, z] = [tile % side, tile / side].map(|n| n as f32 - side as f32 / 2.0);
            let mut placement = Placement::Matrix(self.elements[element].matrix);
            placement.set_position(placement.position() + Vec3::new(x, 0.0, z) * pitch);
            Part {
                parent: None,
                placement,
                mesh: element,
                tag: Some(self.elements[element].tag),
            }
        };
        let mut parts: Vec<Part> = (0..count).map(part).collect();
        parts.shuffle(random);
        let meshes = self.elements.iter().map(|element| element.mesh.clone());
        Model::new(meshes.collect(), parts)
    }

    /// The whole building as one part.
    pub(super) fn merged(&self) -> Model {
        let (mut vertices, mut indices) = (Vec::new(), Vec::new());
        for Element { mesh, matrix, .. } in &self.elements {
            let triangles = mesh.triangles.as_ref().expect("elements have triangles");
            let first = vertices.len() as u32;
            indices.extend(triangles.indices().iter().map(|t| t.map(|i| first + i)));
            vertices.extend((triangles.vertices().iter()).map(|&v| matrix.transform_point(v)));
        }
        let part = Part {
            parent: None,
            placement: Placement::Matrix(Affine::IDENTITY),
            mesh: 0,
            tag: None,
        };
        Model::new(vec![mesh_of(&vertices, indices)], vec![part])
    }
}
