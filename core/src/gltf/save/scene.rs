//! Writes the JSON of a scene, node by node.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hashbrown::HashMap;
use serde::Serialize;

use super::format::{
    NAME, SavedGeometry, SavedJoint, SavedMask, SavedScene, SavedSkin, SavedTriangles, VERSION,
    floats,
};
use super::{Codecs, SaveReport, node};
use crate::gltf::Error;
use crate::gltf::json::{Exact, Id, Whole};
use crate::{Affine, GeometryId, Joint, NodeId, Scene, Skin};

/// What stands for nodes, geometries and bindings in the file.
pub(super) struct Tables<'a> {
    pub(super) scene: &'a Scene,
    /// By slot.
    nodes: Vec<Whole>,
    geometries: HashMap<GeometryId, Whole>,
    bindings: HashMap<usize, Whole>,
    saved_bindings: Vec<Vec<SavedJoint>>,
}

impl Tables<'_> {
    /// A live node's index.
    pub(super) fn node(&self, node: NodeId) -> Whole {
        self.nodes[node.gpu_slot() as usize]
    }

    pub(super) fn geometry(&self, geometry: GeometryId) -> Option<Whole> {
        self.geometries.get(&geometry).copied()
    }

    pub(super) fn skin(&mut self, skin: &Skin) -> SavedSkin {
        let binding = *self.bindings.entry(skin.binding_key()).or_insert_with(|| {
            self.saved_bindings
                .push(skin.joints().map(save_joint).collect());
            Whole::from(self.saved_bindings.len() as u32 - 1)
        });
        let index = |node| self.scene.contains(node).then(|| self.node(node));
        SavedSkin {
            binding: Some(binding),
            joints: skin.joints().map(|joint| index(joint.node())).collect(),
        }
    }
}

pub(super) fn write(
    scene: &Scene,
    codecs: &Codecs,
    file: &mut impl Write,
) -> Result<SaveReport, Error> {
    let trees = || scene.roots().chain(scene.detached_roots());
    let nodes =
        || trees().flat_map(|root| scene.node(root).into_iter().flat_map(|root| root.subtree()));
    let mut tables = Tables {
        scene,
        nodes: vec![Whole::default(); scene.gpu_slot_count() as usize],
        geometries: scene.geometries().zip((0..).map(Whole::from)).collect(),
        bindings: HashMap::new(),
        saved_bindings: Vec::new(),
    };
    for (node, index) in nodes().zip(0..) {
        tables.nodes[node.gpu_slot() as usize] = Whole::from(index);
    }

    file.write_all(br#"{"asset":{"version":"2.0","generator":"pleach"},"scene":0,"scenes":[{"#)?;
    // glTF allows no empty array.
    let roots: Vec<Whole> = scene.roots().map(|root| tables.node(root)).collect();
    if !roots.is_empty() {
        put(file, r#""nodes":"#, &roots)?;
    }
    file.write_all(b"}]")?;

    let (mut report, mut used) = (SaveReport::default(), node::ExtensionsUsed::default());
    for id in nodes() {
        let start = if report.nodes == 0 {
            ",\"nodes\":[\n"
        } else {
            ",\n"
        };
        let node = node::describe(scene.node(id)?, &mut tables, codecs, &mut report)?;
        used.note(&node);
        put(file, start, &node)?;
    }
    if report.nodes > 0 {
        file.write_all(b"\n]")?;
    }
    put(file, r#","extensionsUsed":"#, &used.names())?;

    let geometries = scene.geometries().map(|id| save_geometry(scene, id));
    let saved = SavedScene {
        version: Some(VERSION.into()),
        next_id: Id(scene.next_stable_id().0),
        origin: scene.origin().map(Exact),
        layers: scene
            .layer_names()
            .skip(1)
            .map(|(name, _)| name.to_owned())
            .collect(),
        detached: scene
            .detached_roots()
            .map(|root| tables.node(root))
            .collect(),
        geometries: geometries.collect::<Result<_, _>>()?,
        bindings: tables.saved_bindings,
    };
    report.geometries = saved.geometries.len();
    put(file, &format!(r#","extensions":{{"{NAME}":"#), &saved)?;
    file.write_all(b"}}\n")?;
    Ok(report)
}

fn put(file: &mut impl Write, before: &str, value: &impl Serialize) -> io::Result<()> {
    file.write_all(before.as_bytes())?;
    Ok(serde_json::to_writer(file, value)?)
}

fn save_geometry(scene: &Scene, id: GeometryId) -> Result<SavedGeometry, Error> {
    let shape = scene.geometry_shape(id)?;
    Ok(SavedGeometry {
        bounds: floats(shape.bounds()),
        sphere: floats(shape.sphere()),
        triangles: scene.geometry_triangles(id)?.map(|all| SavedTriangles {
            vertices: all.vertices().iter().copied().map(floats).collect(),
            corners: all.indices().iter().map(|c| c.map(Whole::from)).collect(),
        }),
        mask: scene.geometry_alpha_mask(id)?.map(|mask| SavedMask {
            width: Whole::from(mask.width() as u32),
            alphas: STANDARD.encode(mask.alphas()),
            threshold: Exact(mask.threshold()),
        }),
    })
}

fn save_joint(joint: Joint) -> SavedJoint {
    let matrix = floats(joint.inverse_bind());
    SavedJoint {
        inverse_bind: (matrix != floats(Affine::IDENTITY)).then_some(matrix),
        bounds: joint.moved_vertices().flatten().map(floats),
        is_idle: joint.moved_vertices() == Some(None),
    }
}
