//! Loading a generated glTF file beside the `gltf` crate's parse of it, and saving the scene.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Result, ensure};
use pleach::gltf::{Document, Format, Saver};
use pleach::{Aabb, Scene};

use super::bench::Bench;
use super::counter::Counter;
use super::row::Row;
use crate::meter::{peak_heap_bytes, timed_result};
use crate::{BOX, Node, Shape};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Tree,
    Chain,
    Matrices,
}

const KINDS: [(Kind, &str); 3] = [
    (Kind::Tree, "load"),
    (Kind::Chain, "load-chain"),
    (Kind::Matrices, "load-matrices"),
];

/// A generated file, and what it should load as.
struct File {
    kind: Kind,
    nodes: Vec<Node>,
    bytes: Vec<u8>,
}

fn name(index: usize) -> String {
    format!("part-{index}")
}

impl File {
    fn new(kind: Kind, count: usize) -> Result<Self> {
        let nodes = match kind {
            Kind::Chain => Shape::Chains.grow(0..count),
            Kind::Tree | Kind::Matrices => Shape::Tree4.generate(count),
        };
        let mut children = vec![Vec::new(); count];
        for (index, node) in nodes.iter().enumerate() {
            if let Some(parent) = node.parent {
                children[parent].push(index);
            }
        }
        let mut text = format!(
            r#"{{"asset":{{"version":"2.0"}},"scenes":[{{"nodes":[0]}}],
            "meshes":[{{"primitives":[{{"attributes":{{"POSITION":0}}}}]}}],
            "accessors":[{{"bufferView":0,"componentType":5126,"count":3,"type":"VEC3","min":{:?},"max":{:?}}}],
            "bufferViews":[{{"buffer":0,"byteLength":36}}],
            "buffers":[{{"uri":"unread.bin","byteLength":36}}],"nodes":["#,
            [-BOX; 3], [BOX; 3]
        );
        for (index, (Node { transform, .. }, children)) in nodes.iter().zip(children).enumerate() {
            let comma = if index == 0 { "" } else { "," };
            write!(text, r#"{comma}{{"name":"{}","mesh":0"#, name(index))?;
            if !children.is_empty() {
                write!(text, r#","children":{children:?}"#)?;
            }
            if kind == Kind::Matrices {
                write!(
                    text,
                    r#","matrix":{:?}}}"#,
                    transform.to_matrix().to_cols_array()
                )?;
            } else {
                let [position, scale]: [[f32; 3]; 2] =
                    [transform.position, transform.scale].map(Into::into);
                let rotation: [f32; 4] = transform.rotation.into();
                write!(
                    text,
                    r#","translation":{position:?},"rotation":{rotation:?},"scale":{scale:?}}}"#
                )?;
            }
        }
        text.retain(|c| !c.is_whitespace());
        let bytes = (text + "]}").into_bytes();
        Ok(Self { kind, nodes, bytes })
    }

    fn check_scene(&self, scene: &Scene) -> Result<()> {
        let handles: Vec<_> = scene.nodes().collect();
        ensure!(handles.len() == self.nodes.len(), "pleach lost nodes");
        for (index, (right, &handle)) in self.nodes.iter().zip(&handles).enumerate() {
            let node = scene.node(handle)?;
            let is_placed = match self.kind {
                Kind::Matrices => node.local_matrix() == right.transform.to_matrix(),
                Kind::Tree | Kind::Chain => node.transform() == right.transform,
            };
            let is_right = is_placed
                && node.name() == name(index)
                && node.parent() == right.parent.map(|parent| handles[parent])
                && node.own_bounds() == Some(Aabb::new([-BOX; 3], [BOX; 3]));
            ensure!(is_right, "pleach loaded node {index} wrongly");
        }
        Ok(())
    }

    fn check_parse(&self, parsed: &gltf::Gltf) -> Result<()> {
        ensure!(parsed.nodes().len() == self.nodes.len(), "gltf lost nodes");
        for (node, right) in parsed.nodes().zip(&self.nodes) {
            let (index, position) = (node.index(), node.transform().decomposed().0);
            let is_right =
                node.name() == Some(&name(index)) && right.transform.position == position.into();
            ensure!(is_right, "gltf parsed node {index} wrongly");
        }
        Ok(())
    }
}

fn load(bytes: &[u8]) -> Result<Scene> {
    Ok(Document::from_slice(bytes)?.into_scene()?.0)
}

fn save(scene: &Scene) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    Saver::new().write(scene, Format::Glb, &mut bytes)?;
    Ok(bytes)
}

enum Side<'a> {
    /// Loads bytes that should give the nodes of the file.
    Load(&'a File, &'a [u8]),
    Parse(&'a File),
    /// With the bytes that it should give.
    Save(&'a Scene, &'a [u8]),
}

/// Dropping the result is not timed.
fn play(side: &mut Side<'_>, _step: usize) -> Result<Duration> {
    match *side {
        Side::Load(file, bytes) => {
            let (time, scene) = timed_result(|| load(bytes));
            file.check_scene(&scene?).map(|()| time)
        }
        Side::Parse(file) => {
            let (time, parsed) = timed_result(|| gltf::Gltf::from_slice(&file.bytes));
            file.check_parse(&parsed?).map(|()| time)
        }
        Side::Save(scene, right) => {
            let (time, bytes) = timed_result(|| save(scene));
            ensure!(bytes? == right, "two saves differ");
            Ok(time)
        }
    }
}

pub(super) fn files(bench: &Bench<'_>) -> Result<()> {
    let nodes = bench.plan.nodes;
    for (kind, label) in KINDS {
        let (full, tenth) = (File::new(kind, nodes)?, File::new(kind, nodes / 10)?);
        let mut sides = [
            Side::Load(&full, &full.bytes),
            Side::Parse(&full),
            Side::Load(&tenth, &tenth.bytes),
        ];
        let [loaded, parsed, in_tenth] = bench.race(&mut sides, play)?;
        let heap = [
            peak_heap_bytes(|| load(&full.bytes)),
            peak_heap_bytes(|| gltf::Gltf::from_slice(&full.bytes)),
        ];
        let row = Row::new(label, loaded).over("gltf crate", parsed);
        bench.report(row.spent_on(nodes).with_heap(heap));
        bench.report(Row::new(label, loaded).over("in a tenth", in_tenth));
    }

    let file = File::new(Kind::Tree, nodes)?;
    let scene = load(&file.bytes)?;
    let saved = save(&scene)?;
    let mut sides = [
        Side::Save(&scene, &saved),
        Side::Load(&file, &saved),
        Side::Load(&file, &file.bytes),
    ];
    let [saving, loading, plain] = bench.race(&mut sides, play)?;
    for (label, time) in [("save", saving), ("load-saved", loading)] {
        bench.report(Row::new(label, time).over("load", plain).spent_on(nodes));
    }
    Ok(())
}

pub(super) fn count(bench: &Bench<'_>, counter: Counter) -> Result<()> {
    for (kind, name) in KINDS {
        // Writing and parsing a node costs far more than anything else that is counted.
        let file = File::new(kind, bench.plan.nodes / 5)?;
        counter.count(name, 1, |step| {
            play(&mut Side::Load(&file, &file.bytes), step)
        })?;
    }
    Ok(())
}
