//! A file that has been read and checked.

use std::path::Path;
use std::{fmt, fs};

use super::bounds::{self, MeshBounds};
use super::json::{self, Whole};
use super::schema::{AnyVersion, Asset, Root};
use super::{Error, container, hierarchy, transform};

/// A .gltf or .glb file, read and checked. Spawn its nodes with an [`Importer`](super::Importer).
///
/// Every node, scene and mesh is checked, used or not. Materials, animations and buffers are not.
pub struct Document {
    pub(super) root: Root,
    pub(super) meshes: Vec<MeshBounds>,
    pub(super) parentless: Vec<usize>,
}

impl Document {
    /// Reads the file at `path`, and no other. Its content tells its kind, not its name.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_slice(&fs::read(path)?)
    }

    /// Reads the bytes of a .gltf or .glb file, in time linear in their length.
    pub fn from_slice(file: &[u8]) -> Result<Self, Error> {
        let root = parse(container::json(file)?)?;
        check_index(
            root.scene,
            "scenes",
            root.scenes.len(),
            format_args!("scene"),
        )?;
        for (index, node) in root.nodes.iter().enumerate() {
            let (meshes, skins) = (root.meshes.len(), root.skins.len());
            check_index(
                node.mesh,
                "meshes",
                meshes,
                format_args!("nodes[{index}].mesh"),
            )?;
            check_index(
                node.skin,
                "skins",
                skins,
                format_args!("nodes[{index}].skin"),
            )?;
            transform::check(index, node)?;
        }
        Ok(Self {
            parentless: hierarchy::check(&root)?,
            meshes: bounds::of_meshes(&root)?,
            root,
        })
    }

    /// The number of scenes in the file.
    pub fn scene_count(&self) -> usize {
        self.root.scenes.len()
    }

    /// The scene that the file asks to show, or else its first. `None` if it has no scenes.
    pub fn default_scene(&self) -> Option<usize> {
        let first = (self.scene_count() > 0).then_some(0);
        self.root.scene.map(Whole::get).or(first)
    }

    /// The name of a scene, empty if it has none. `None` if there is no such scene.
    pub fn scene_name(&self, scene: usize) -> Option<&str> {
        Some(&self.root.scenes.get(scene)?.name)
    }

    /// The number of nodes in the file, in any scene or none.
    pub fn node_count(&self) -> usize {
        self.root.nodes.len()
    }

    /// The index of the mesh of `nodes[node]`, if there is such a node and it has one.
    pub fn node_mesh(&self, node: usize) -> Option<usize> {
        self.root.nodes.get(node)?.mesh.map(Whole::get)
    }

    /// The extensions that the file requires of a renderer. None of them stops an import.
    pub fn required_extensions(&self) -> impl Iterator<Item = &str> {
        self.root.extensions_required.iter().map(String::as_str)
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document")
            .field("scenes", &self.scene_count())
            .field("nodes", &self.node_count())
            .field("meshes", &self.meshes.len())
            .finish_non_exhaustive()
    }
}

fn parse(text: &[u8]) -> Result<Root, Error> {
    match json::parse::<Root>(text) {
        Ok(root) => check_version(&root.asset).map(|()| root),
        Err(error) => {
            // Another version has other types everywhere, and that is the cause to report.
            if let Ok(AnyVersion { asset }) = json::parse(text) {
                check_version(&asset)?;
            }
            Err(error)
        }
    }
}

/// Minor versions are forward compatible, unless `minVersion` says otherwise.
fn check_version(asset: &Asset) -> Result<(), Error> {
    let Some(version) = &asset.version else {
        return Err(Error::invalid(
            "asset.version",
            "missing, so this is not glTF 2.0",
        ));
    };
    let unsupported = |place, version| {
        let cause = format!("glTF {version:?} is not supported, only 2.0");
        Err(Error::invalid(place, cause))
    };
    if version.split('.').next() != Some("2") {
        return unsupported("asset.version", version);
    }
    match &asset.min_version {
        Some(least) if !matches!(least.as_str(), "1.0" | "2.0") => {
            unsupported("asset.minVersion", least)
        }
        _ => Ok(()),
    }
}

fn check_index(
    index: Option<Whole>,
    array: &str,
    len: usize,
    place: fmt::Arguments<'_>,
) -> Result<(), Error> {
    match index.map(Whole::get) {
        Some(index) if index >= len => Err(Error::dangling(place, array, index, len)),
        _ => Ok(()),
    }
}
