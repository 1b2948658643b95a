//! `EXT_mesh_gpu_instancing`. To pleach all instances are one node, so here they become one mesh.

use anyhow::Result;
use gltf::json::Index;
use pleach::{Affine, Quat, Transform, Vec3};
use serde_json::Value;

use super::file::File;
use super::primitive::{Offset, Primitive, Span, Topology, Vertex};

/// The matrices of a node's instances, or `None` if it has no such extension.
pub(super) fn read(file: &File, node: &Value) -> Result<Option<Vec<Affine>>> {
    let attributes = &node["extensions"]["EXT_mesh_gpu_instancing"]["attributes"];
    let column = |name: &str| match attributes[name].as_u64() {
        Some(index) => file.floats::<4>(Index::new(index as u32)),
        None => Ok(Vec::new()),
    };
    let (positions, rotations) = (column("TRANSLATION")?, column("ROTATION")?);
    let scales = column("SCALE")?;
    let count = positions.len().max(rotations.len()).max(scales.len());
    let vector = |&[x, y, z, _]: &[f32; 4]| [x, y, z];
    let matrices = (0..count).map(|i| {
        let position = positions.get(i).map_or([0.0; 3], vector);
        let rotation = rotations.get(i).map_or(Quat::IDENTITY, |&xyzw| xyzw.into());
        Transform::new(position, rotation, scales.get(i).map_or([1.0; 3], vector)).to_matrix()
    });
    Ok((count > 0).then(|| matrices.collect()))
}

/// A primitive that has a copy of `one` at each of `instances`.
pub(super) fn bake(file: &File, one: Primitive, instances: &[Affine]) -> Result<Primitive> {
    file.reserve::<Vertex>(one.vertices.len() * instances.len())?;
    file.reserve::<Offset>(one.offsets.len() * instances.len())?;
    file.reserve::<u32>(one.levels[0].len() * instances.len())?;
    let (mut vertices, mut offsets, mut indices) = (Vec::new(), Vec::new(), Vec::new());
    for matrix in instances {
        let first = vertices.len() as u32;
        let copy = Span::push(
            &mut indices,
            one.levels[0].iter().map(|index| first + index),
        );
        if one.topology == Topology::Triangles && matrix.determinant() < 0.0 {
            indices[copy.range()].reverse();
        }

        // Normals go by the transpose of the inverse.
        let inverse = matrix.inverse().unwrap_or(Affine::IDENTITY).to_rows();
        let [x, y, z] = inverse.map(|[x, y, z, _]| Vec3::new(x, y, z));
        let turn = |normal: [f32; 3]| (x * normal[0] + y * normal[1] + z * normal[2]).into();
        for vertex in &one.vertices {
            let own = one.offsets[vertex.offsets.range()].iter();
            let placed = own.map(|offset| Offset {
                position: matrix.transform_vector(offset.position).into(),
                normal: turn(offset.normal),
                ..*offset
            });
            vertices.push(Vertex {
                position: matrix.transform_point(vertex.position).into(),
                normal: turn(vertex.normal),
                offsets: Span::push(&mut offsets, placed),
                ..*vertex
            });
        }
    }
    Ok(Primitive {
        vertices,
        offsets,
        levels: vec![indices],
        ..one
    })
}
