//! A file that has been read and checked.

use std::fmt;
use std::path::Path;

use super::data::is_data_uri;
use super::hierarchy::Forest;
use super::json::Whole;
use super::nodes::Nodes;
use super::schema::{Root, Scene};
use super::shapes::Shapes;
use super::{Codecs, Error, Imported, Importer, Note, Reader, save};
use crate::AssetRefs;

/// A .gltf or .glb file, read and checked. Spawn its nodes with an [`Importer`].
///
/// Every node, scene, mesh, skin and range of a buffer is checked, used or not. It holds no buffer.
pub struct Document {
    pub(super) nodes: Nodes,
    pub(super) scenes: Vec<Scene>,
    scene: Option<Whole>,
    required_extensions: Vec<String>,
    buffer_uris: Vec<String>,
    pub(super) forest: Forest,
    pub(super) shapes: Shapes,
    pub(super) saved: save::Checked,
}

impl Document {
    pub(super) fn new(root: Root, forest: Forest, shapes: Shapes, saved: save::Checked) -> Self {
        let uris = root.buffers.into_iter().filter_map(|buffer| buffer.uri);
        Self {
            nodes: root.nodes,
            scenes: root.scenes,
            scene: root.scene,
            required_extensions: root.extensions_required,
            buffer_uris: uris.filter(|uri| !is_data_uri(uri)).collect(),
            forest,
            shapes,
            saved,
        }
    }

    /// Reads the file at `path`, and those buffers in its folder that it needs. Its content tells
    /// its kind, not its name. A [`Reader`] has more options.
    ///
    /// # Errors
    /// Those of [`Reader::open`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Reader::new().open(path)
    }

    /// Reads the bytes of a .gltf or .glb file, in time linear in their length. The buffers that
    /// it needs have to lie in it.
    ///
    /// # Errors
    /// Those of [`Reader::read_slice`].
    pub fn from_slice(file: &[u8]) -> Result<Self, Error> {
        Reader::new().read_slice(file)
    }

    /// Does as [`Importer::load`] does with no options, and frees the document as the scene grows.
    /// So the two never take their full memory at once.
    ///
    /// Saved components stay [unknown](super::UnknownComponents). To get them back, use
    /// [`into_scene_with`](Self::into_scene_with).
    ///
    /// # Errors
    /// Those of `Importer::load`.
    pub fn into_scene(self) -> Result<(crate::Scene, Imported), Error> {
        self.into_scene_with(&Codecs::new())
    }

    /// As [`into_scene`](Self::into_scene), and reads saved components with `codecs`.
    ///
    /// # Errors
    /// Those of [`Importer::load`].
    pub fn into_scene_with(self, codecs: &Codecs) -> Result<(crate::Scene, Imported), Error> {
        Importer::using_up(self).with_codecs(codecs).load()
    }

    /// The number of scenes in the file.
    pub fn scene_count(&self) -> usize {
        self.scenes.len()
    }

    /// The scene that the file asks to show, or else its first. `None` if it has no scenes.
    pub fn default_scene(&self) -> Option<usize> {
        let first = (self.scene_count() > 0).then_some(0);
        self.scene.map(Whole::get).or(first)
    }

    /// The name of a scene, empty if it has none. `None` if there is no such scene.
    pub fn scene_name(&self, scene: usize) -> Option<&str> {
        Some(&self.scenes.get(scene)?.name)
    }

    /// The number of nodes in the file, in any scene or none.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The mesh, camera, light and skin of `nodes[node]`, if there is such a node. In a saved scene
    /// they index the file that the node first came from.
    pub fn asset_refs(&self, node: usize) -> Option<AssetRefs> {
        let own = self.nodes.get(node)?;
        if let Some(saved) = self.nodes.saved(node).filter(|_| own.mesh().is_none()) {
            return Some(saved.refs.into());
        }
        let refs = AssetRefs::NONE.with_mesh(own.mesh().map(|mesh| mesh as u32));
        Some(own.rare().map_or(refs, |rare| {
            let [camera, light, skin] =
                [rare.camera, rare.light, rare.skin].map(|i| i.map(u32::from));
            refs.with_camera(camera).with_light(light).with_skin(skin)
        }))
    }

    /// The extensions that the file requires of a renderer. None of them stops an import.
    pub fn required_extensions(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.required_extensions.iter().map(String::as_str)
    }

    /// The URIs of the buffers that lie outside the file, read or not, as the file has them.
    pub fn buffer_uris(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.buffer_uris.iter().map(String::as_str)
    }

    /// Where an import is rougher than the file, mostly for being compressed.
    pub fn notes(&self) -> &[Note] {
        &self.shapes.notes
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document")
            .field("scenes", &self.scene_count())
            .field("nodes", &self.node_count())
            .finish_non_exhaustive()
    }
}
