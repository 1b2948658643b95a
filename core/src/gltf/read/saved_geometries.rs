//! Checks and decodes the geometries of a saved scene.

use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::meshes::GeometryData;
use crate::gltf::error::{Error, Fault};
use crate::gltf::format::{
    EXTENSION, SavedElements, SavedFeatureIds, SavedGeometry, SavedMask, SavedMorphTargets,
    SavedScene, SavedWeights, from_floats, to_levels,
};
use crate::gltf::json::Uint;
use crate::tables::{Elements, Mesh, MorphOffset, Surface, Switches};
use crate::{
    Affine, AlphaMask, Influence, Instances, Lines, MorphTargets, Points, Shape, Triangles,
    VertexWeights,
};

pub(super) fn decode_geometries(saved: &SavedScene) -> Result<Vec<GeometryData>, Error> {
    let sets = saved.instance_sets.iter();
    let sets = Vec::from_iter(sets.map(|set| set.iter().copied().map(from_floats).collect()));
    let mut decoded = Vec::with_capacity(saved.geometries.len());
    for (index, geometry) in saved.geometries.iter().enumerate() {
        let place = format_args!("extensions.{EXTENSION}.geometries[{index}]");
        let geometry = decode_geometry(geometry, &sets, &decoded, saved.geometries.len());
        decoded.push(geometry.map_err(|cause| Error::invalid(place, cause))?);
    }
    Ok(decoded)
}

fn decode_geometry(
    saved: &SavedGeometry,
    instance_sets: &[Arc<[Affine]>],
    earlier: &[GeometryData],
    geometry_count: usize,
) -> Result<GeometryData, Fault> {
    let shape = Shape::new(from_floats(saved.bounds), from_floats(saved.sphere)).checked()?;
    let mut surface = Surface {
        mesh: decode_mesh(saved)?,
        mask: saved.mask.as_ref().map(decode_mask).transpose()?,
        instances: None,
    };
    if let Some(instances) = &saved.instances {
        let set = instance_sets.get(instances.set.get());
        let set = Arc::clone(set.ok_or("its set of instances does not exist")?);
        let placed = Instances::sharing(from_floats(instances.mesh_bounds), set)?;
        let feature_ids = instances.feature_ids.iter().map(SavedFeatureIds::decode);
        surface.instances = Some(placed.with_feature_ids(feature_ids)?);
        if let Some(owner) = instances.mesh {
            let owner = earlier.get(owner.get()).filter(|_| surface.mesh.is_empty());
            let owner =
                owner.ok_or("its mesh is given twice, or is that of no earlier geometry")?;
            surface.mesh = owner.surface.mesh.clone();
        }
    }
    let levels = to_levels(&saved.levels, |index| index.unwrap_or(usize::MAX));
    Switches::of(&levels)?;
    if levels.iter().any(|level| level.content >= geometry_count) {
        return Err("the geometry of one of its levels does not exist".into());
    }
    Ok(GeometryData {
        shape,
        surface,
        batch_key: saved.batch_key.into(),
        levels: levels.into(),
    })
}

fn decode_mesh(saved: &SavedGeometry) -> Result<Mesh, Fault> {
    let mut mesh = Mesh::default();
    if let Some(all) = &saved.triangles {
        let corners = all.corners.iter().map(|corners| corners.map(u32::from));
        mesh.triangles = Some(Triangles::from_elements(decode_elements(all, corners)?));
    }
    if let Some(all) = &saved.lines {
        let ends = all.ends.iter().map(|ends| ends.map(u32::from));
        mesh.lines = Some(Lines::from_elements(decode_elements(all, ends)?));
    }
    if let Some(all) = &saved.points {
        let each = (0..all.vertices.len() as u32).map(|vertex| [vertex]);
        mesh.points = Some(Points::from_elements(decode_elements(all, each)?));
    }
    Ok(mesh)
}

fn decode_elements<const N: usize>(
    saved: &SavedElements,
    indices: impl Iterator<Item = [u32; N]>,
) -> Result<Elements<N>, Fault> {
    let vertices = saved.vertices.iter().copied().map(from_floats).collect();
    let mut elements = Elements::new(vertices, indices.collect())?;
    if !saved.primitives.is_empty() {
        elements = elements.with_primitives(saved.primitives.iter().copied().map(Uint::get))?;
    }
    if let Some(weights) = &saved.weights {
        elements = elements.with_vertex_weights(decode_weights(weights)?)?;
    }
    if let Some(targets) = &saved.morph_targets {
        elements = elements.with_morph_targets(decode_morph_targets(targets)?)?;
    }
    Ok(elements.with_feature_ids(saved.feature_ids.iter().map(SavedFeatureIds::decode))?)
}

/// Each vertex's part of two lists that have these lengths, or `None` if the counts do not add up to both.
fn vertex_ranges(
    counts: &[Uint],
    lengths: [usize; 2],
) -> Option<impl Iterator<Item = Range<usize>>> {
    let (counts, mut end) = (counts.iter().copied().map(Uint::get), 0);
    let total = counts.clone().fold(0, usize::saturating_add);
    (lengths == [total; 2]).then_some(counts.map(move |count| {
        end += count;
        end - count..end
    }))
}

fn decode_weights(saved: &SavedWeights) -> Result<VertexWeights, Fault> {
    let ranges = vertex_ranges(&saved.counts, [saved.joints.len(), saved.values.len()]);
    let ranges = ranges.ok_or("its weights' counts do not add up to their joints and values")?;
    let influence = |i: usize| Influence::new(saved.joints[i].into(), saved.values[i].0);
    Ok(VertexWeights::new(
        ranges.map(|range| range.map(influence)),
    )?)
}

fn decode_morph_targets(saved: &SavedMorphTargets) -> Result<MorphTargets, Fault> {
    let ranges = vertex_ranges(&saved.counts, [saved.targets.len(), saved.offsets.len()]);
    let ranges =
        ranges.ok_or("its morph targets' counts do not add up to their targets and offsets")?;
    let offset = |i: usize| MorphOffset {
        target: saved.targets[i].into(),
        offset: from_floats(saved.offsets[i]),
    };
    let vertices = ranges.map(|range| range.map(offset));
    Ok(MorphTargets::by_vertex(saved.target_count.get(), vertices)?)
}

fn decode_mask(saved: &SavedMask) -> Result<AlphaMask, Fault> {
    let alphas = STANDARD
        .decode(&saved.alphas)
        .map_err(|e| format!("its mask's base64 is damaged: {e}"))?;
    let width = saved.width.get();
    let mask = AlphaMask::new(width, alphas.len() / width.max(1), alphas)?;
    Ok(mask.with_threshold(saved.threshold.0))
}
