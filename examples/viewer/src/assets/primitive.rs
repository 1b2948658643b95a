//! One primitive of a mesh, laid out as the shader reads it.

use anyhow::{Result, bail, ensure};
use bytemuck::{Pod, Zeroable};
use gltf::json::mesh::{Mode, MorphTarget, Semantic};
use gltf::json::validation::Checked;
use gltf::json::{self, Accessor, Index};

use super::file::File;
use super::material::Material;

#[derive(Debug)]
pub(crate) struct Primitive {
    pub(crate) topology: Topology,
    pub(crate) material: Material,
    pub(crate) vertices: Vec<Vertex>,
    /// The indices of each level of detail, from the finest on.
    pub(crate) levels: Vec<Vec<u32>>,
    pub(crate) influences: Vec<Influence>,
    pub(crate) offsets: Vec<Offset>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Topology {
    Points,
    Lines,
    Triangles,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Vertex {
    pub(super) position: [f32; 3],
    /// Zeros, for flat shading.
    pub(super) normal: [f32; 3],
    pub(super) uv: [f32; 2],
    /// Its own colour times the material's.
    pub(super) colour: [f32; 4],
    pub(super) influences: Span,
    pub(super) offsets: Span,
}

/// A part of an array.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    /// Appends `items` to `array`, and says where they are.
    pub(crate) fn push<T>(array: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = array.len() as u32;
        array.extend(items);
        let end = array.len() as u32;
        Self { start, end }
    }

    pub(crate) fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A joint's share in a vertex.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Influence {
    pub(super) joint: u32,
    pub(super) weight: f32,
}

/// What a morph target adds to a vertex.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Offset {
    pub(super) position: [f32; 3],
    pub(super) target: u32,
    pub(super) normal: [f32; 3],
    pub(super) padding: u32,
}

impl Primitive {
    /// `None` if it has no positions, and so is not drawn.
    pub(super) fn read(
        file: &File,
        source: &json::mesh::Primitive,
        material: Material,
    ) -> Result<Option<Self>> {
        let Some(positions) = accessor(source, Semantic::Positions) else {
            return Ok(None);
        };
        if !file.has_data(positions)? {
            return Err(file.no_data());
        }
        let positions = file.floats(positions)?;
        let count = positions.len();
        file.reserve::<Vertex>(count)?;
        let reader = Attributes {
            file,
            source,
            count,
        };

        let indices = match source.indices {
            Some(indices) => file.integers(indices)?,
            None => (0..count as u32).collect(),
        };
        let (topology, indices) = as_list(source.mode, &indices, count)?;
        // Lines and points have no face to take a normal from.
        let up = f32::from(topology != Topology::Triangles);
        let normals = reader.read(accessor(source, Semantic::Normals), [0.0, up, 0.0])?;
        let colours = reader.read(accessor(source, Semantic::Colors(0)), [1.0; 4])?;
        let texture = material.texture.as_ref();
        let uvs = texture.and_then(|texture| accessor(source, Semantic::TexCoords(texture.set)));
        let uvs = reader.read(uvs, [0.0; 2])?;
        let (joint_sets, targets) = (reader.joint_sets()?, reader.targets()?);

        let (mut influences, mut offsets) = (Vec::new(), Vec::new());
        let vertices = (0..count).map(|i| Vertex {
            position: positions[i],
            normal: normals[i],
            uv: texture.map_or(uvs[i], |texture| texture.place(uvs[i])),
            colour: std::array::from_fn(|channel| colours[i][channel] * material.colour[channel]),
            influences: Span::push(&mut influences, influences_on(i, &joint_sets)),
            offsets: Span::push(&mut offsets, offsets_of(i, &targets)),
        });
        Ok(Some(Self {
            topology,
            vertices: vertices.collect(),
            material,
            levels: vec![indices],
            influences,
            offsets,
        }))
    }
}

fn accessor(source: &json::mesh::Primitive, semantic: Semantic) -> Option<Index<Accessor>> {
    source.attributes.get(&Checked::Valid(semantic)).copied()
}

/// Reads the attributes of a primitive that has `count` vertices.
struct Attributes<'a> {
    file: &'a File,
    source: &'a json::mesh::Primitive,
    count: usize,
}

/// Four joints for each vertex.
struct JointSet {
    joints: Vec<[f32; 4]>,
    weights: Vec<[f32; 4]>,
}

struct Target {
    positions: Vec<[f32; 3]>,
    normals: Vec<[f32; 3]>,
}

impl Attributes<'_> {
    fn read<const N: usize>(
        &self,
        index: Option<Index<Accessor>>,
        default: [f32; N],
    ) -> Result<Vec<[f32; N]>> {
        let Some(index) = index else {
            self.file.reserve::<[f32; N]>(self.count)?;
            return Ok(vec![default; self.count]);
        };
        let values = self.file.floats(index)?;
        ensure!(
            values.len() >= self.count,
            "accessors[{index}] has too few vertices"
        );
        Ok(values)
    }

    fn joint_sets(&self) -> Result<Vec<JointSet>> {
        let sets = (0..).map_while(|set| {
            let joints = accessor(self.source, Semantic::Joints(set));
            joints.zip(accessor(self.source, Semantic::Weights(set)))
        });
        let read = |(joints, weights)| {
            Ok(JointSet {
                joints: self.read(Some(joints), [0.0; 4])?,
                weights: self.read(Some(weights), [0.0; 4])?,
            })
        };
        sets.map(read).collect()
    }

    fn targets(&self) -> Result<Vec<Target>> {
        let read = |target: &MorphTarget| {
            Ok(Target {
                positions: self.read(target.positions, [0.0; 3])?,
                normals: self.read(target.normals, [0.0; 3])?,
            })
        };
        self.source.targets.iter().flatten().map(read).collect()
    }
}

/// The weights are scaled to a sum of one, which pleach's skinned boxes rely on.
fn influences_on(vertex: usize, sets: &[JointSet]) -> impl Iterator<Item = Influence> {
    let pairs = sets
        .iter()
        .flat_map(move |set| set.joints[vertex].into_iter().zip(set.weights[vertex]))
        .filter(|&(_, weight)| weight > 0.0);
    let sum: f32 = pairs.clone().map(|(_, weight)| weight).sum();
    pairs.map(move |(joint, weight)| Influence {
        joint: joint as u32,
        weight: weight / sum,
    })
}

/// Most targets move few vertices, so the zeros are left out.
fn offsets_of(vertex: usize, targets: &[Target]) -> impl Iterator<Item = Offset> {
    let offsets = (0..).zip(targets).map(move |(index, target)| Offset {
        position: target.positions[vertex],
        target: index,
        normal: target.normals[vertex],
        padding: 0,
    });
    offsets.filter(|offset| offset.position != [0.0; 3] || offset.normal != [0.0; 3])
}

/// Unrolls strips, loops and fans, and leaves out what names a vertex that does not exist.
fn as_list(mode: Checked<Mode>, indices: &[u32], vertices: usize) -> Result<(Topology, Vec<u32>)> {
    fn list<const N: usize>(elements: impl Iterator<Item = [u32; N]>, vertices: usize) -> Vec<u32> {
        let exists = |corners: &[u32; N]| corners.iter().all(|&index| (index as usize) < vertices);
        elements.filter(exists).flatten().collect()
    }
    let Checked::Valid(mode) = mode else {
        bail!("a primitive has an unknown mode");
    };
    let lines = |ends: &mut dyn Iterator<Item = [u32; 2]>| (Topology::Lines, list(ends, vertices));
    let triangles = |corners: &mut dyn Iterator<Item = [u32; 3]>| {
        (Topology::Triangles, list(corners, vertices))
    };
    let mut pairs = indices.windows(2).map(|pair| [pair[0], pair[1]]);
    Ok(match mode {
        Mode::Points => {
            let points = indices.iter().map(|&index| [index]);
            (Topology::Points, list(points, vertices))
        }
        Mode::Lines => lines(&mut pairs.step_by(2)),
        Mode::LineStrip => lines(&mut pairs),
        Mode::LineLoop => lines(&mut pairs.chain(indices.last().map(|&last| [last, indices[0]]))),
        Mode::Triangles => triangles(&mut indices.as_chunks().0.iter().copied()),
        Mode::TriangleFan => triangles(&mut pairs.skip(1).map(|[a, b]| [a, b, indices[0]])),
        Mode::TriangleStrip => {
            // Every second triangle is turned over, so that all face the same way.
            let turned = |(i, run): (usize, &[u32])| [run[0], run[1 + i % 2], run[2 - i % 2]];
            triangles(&mut indices.windows(3).enumerate().map(turned))
        }
    })
}
