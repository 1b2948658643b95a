//! Closed meshes, turned about the vertical.

use std::f32::consts::{PI, SQRT_2, TAU};

use pleach::{Shape, Triangles, Vec3};

use super::Mesh;

#[derive(Clone, Copy)]
pub(super) enum Solid {
    Block,
    Cylinder,
    Ball,
}

/// A ring of vertices, in a solid that reaches from -1 to 1.
#[derive(Clone, Copy)]
struct Ring {
    radius: f32,
    height: f32,
}

impl Solid {
    /// The solid, stretched to fill a box of this size about the origin.
    pub(super) fn mesh(self, size: Vec3) -> Mesh {
        let prism = |radius| [-1.0, 1.0].map(|height| Ring { radius, height }).to_vec();
        let latitude = |step: u8| {
            let (radius, depth) = (PI * f32::from(step) / 11.0).sin_cos();
            let height = -depth;
            Ring { radius, height }
        };
        match self {
            Self::Block => turn(&prism(SQRT_2), 4, size),
            Self::Cylinder => turn(&prism(1.0), 24, size),
            Self::Ball => turn(&Vec::from_iter((1..11).map(latitude)), 17, size),
        }
    }
}

/// Joins rings, listed from the bottom up, and closes both ends.
fn turn(rings: &[Ring], sides: u32, size: Vec3) -> Mesh {
    let vertex = |ring: Ring, side: u32| {
        let (sin, cos) = (TAU * (side as f32 + 0.5) / sides as f32).sin_cos();
        Vec3::new(ring.radius * sin, ring.height, ring.radius * cos) * size / 2.0
    };
    let around = |&ring| (0..sides).map(move |side| vertex(ring, side));
    let vertices: Vec<Vec3> = rings.iter().flat_map(around).collect();

    let top = vertices.len() as u32 - sides;
    let walls = (0..top).flat_map(|here| {
        let next = here - here % sides + (here + 1) % sides;
        [
            [here, next, next + sides],
            [here, next + sides, here + sides],
        ]
    });
    let ends = (2..sides).flat_map(|i| [[0, i, i - 1], [top, top + i - 1, top + i]]);
    mesh_of(&vertices, walls.chain(ends))
}

pub(super) fn mesh_of(vertices: &[Vec3], indices: impl IntoIterator<Item = [u32; 3]>) -> Mesh {
    let points = vertices.iter().copied();
    let triangles = Triangles::new(points.clone(), indices).expect("the indices are in range");
    Mesh {
        bounds: Shape::from_points(points).bounds(),
        triangles: Some(triangles),
    }
}
