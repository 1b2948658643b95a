//! What pleach leaves to a renderer: a glTF file's vertices, materials and images.

mod file;
mod accessor;
mod image;
mod material;
mod primitive;
mod instancing;
mod simplify;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gltf::json;
use pleach::gltf::Imported;
use pleach::{GeometryId, Scene};

use self::file::File;
pub(crate) use self::image::Image;
use self::material::Materials;
pub(crate) use self::material::{Alpha, Texture};
pub(crate) use self::primitive::{Primitive, Span, Topology, Vertex};

/// The meshes of one import. A geometry that has none is drawn as its box.
#[derive(Debug, Default)]
pub(crate) struct Assets {
    pub(crate) meshes: HashMap<GeometryId, Mesh>,
    /// What could not be read, and what is drawn in its place.
    pub(crate) notes: Vec<String>,
    /// The buffers and images that lie beside the file, and were read.
    pub(crate) files: Vec<PathBuf>,
}

#[derive(Debug)]
pub(crate) struct Mesh {
    pub(crate) primitives: Vec<Primitive>,
    /// For each level of detail, the least share of the picture's height at which it is drawn.
    pub(crate) least_sizes: Vec<f32>,
}

impl Assets {
    /// Reads the mesh of each geometry that the import of `path` has given a node.
    pub(crate) fn read(path: &Path, scene: &Scene, imported: &Imported) -> Result<Self> {
        let file = match File::open(path) {
            Ok(file) => file,
            Err(cause) => {
                return Ok(Self {
                    notes: vec![format!("every mesh is drawn as a box: {cause:#}")],
                    ..Self::default()
                });
            }
        };
        let mut materials = Materials::default();
        let (mut meshes, mut tried) = (HashMap::new(), HashSet::new());
        // By cause, since a compressed file has the same one for every mesh.
        let mut unread = BTreeMap::<String, Vec<usize>>::new();
        for (index, id) in imported.nodes() {
            let node = &file.json["nodes"][index];
            let (Some(geometry), Some(mesh)) = (scene.node(id)?.geometry(), node["mesh"].as_u64())
            else {
                continue;
            };
            if !tried.insert(geometry) {
                continue;
            }
            match read_primitives(&file, mesh as usize, node, &mut materials) {
                Ok(primitives) => {
                    let mesh = simplify::with_levels(primitives, scene.geometry_bounds(geometry)?);
                    meshes.insert(geometry, mesh);
                }
                Err(cause) => unread
                    .entry(format!("{cause:#}"))
                    .or_default()
                    .push(mesh as usize),
            }
        }
        let notes = unread.iter().map(|(cause, meshes)| match meshes[..] {
            [mesh] => format!("meshes[{mesh}] is drawn as a box: {cause}"),
            _ => format!("{} meshes are drawn as boxes: {cause}", meshes.len()),
        });
        Ok(Self {
            meshes,
            notes: notes.chain(materials.notes).collect(),
            files: file.companions.into_inner(),
        })
    }
}

fn read_primitives(
    file: &File,
    mesh: usize,
    node: &serde_json::Value,
    materials: &mut Materials,
) -> Result<Vec<Primitive>> {
    let instances = instancing::read(file, node).context("its instances")?;
    let mut primitives = Vec::new();
    for source in file.item::<json::Mesh>("meshes", mesh)?.primitives {
        let material = materials.get(file, source.material.map(|index| index.value()));
        let Some(primitive) = Primitive::read(file, &source, material)? else {
            continue;
        };
        primitives.push(match &instances {
            Some(instances) => instancing::bake(file, primitive, instances)?,
            None => primitive,
        });
    }
    Ok(primitives)
}

impl Mesh {
    pub(crate) fn is_blended(&self) -> bool {
        let mut materials = self.primitives.iter().map(|primitive| &primitive.material);
        materials.any(|material| material.alpha == Alpha::Blend)
    }
}
