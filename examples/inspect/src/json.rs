//! The output of `--json`.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use crate::model::Model;

#[derive(Serialize)]
struct Output {
    scene: Option<usize>,
    order: Vec<usize>,
    hidden: Vec<usize>,
    nodes: BTreeMap<usize, [f32; 16]>,
    weights: BTreeMap<usize, Vec<f32>>,
    bounds: Option<Bounds>,
}

#[derive(Serialize)]
struct Bounds {
    min: [f32; 3],
    max: [f32; 3],
}

pub(crate) fn write(out: &mut impl Write, model: &mut Model) -> Result<()> {
    let frame = model.scene.update();
    let mut output = Output {
        scene: model.scene_index,
        order: Vec::new(),
        hidden: Vec::new(),
        nodes: BTreeMap::new(),
        weights: BTreeMap::new(),
        bounds: frame.bounds().map(|aabb| Bounds {
            min: aabb.min.into(),
            max: aabb.max.into(),
        }),
    };
    for (index, id) in model.imported.nodes() {
        let node = frame.node(id)?;
        output.order.push(index);
        if !node.is_visible_in_tree() {
            output.hidden.push(index);
        }
        output
            .nodes
            .insert(index, node.world_matrix().to_cols_array());
        if !node.morph_weights().is_empty() {
            output.weights.insert(index, node.morph_weights().to_vec());
        }
    }
    serde_json::to_writer(&mut *out, &output)?;
    Ok(writeln!(out)?)
}
