//! [`Document`], a file that has been read and checked, and [`Reader`], which runs the stages that
//! make one.

use std::fmt;
use std::fs::File;
use std::io::{self, Read as _};
use std::path::Path;

use super::accessors::Accessors;
use super::animations::Animations;
use super::assets::Assets;
use super::buffers::{Folder, Resolver, clean_uri, is_data_uri};
use super::draco_streams::DracoStreams;
use super::hierarchy::{self, Forest};
use super::levels::Levels;
use super::materials::Materials;
use super::meshes::{Deformation, GeometryData, MeshOptions, Meshes, drop_empty_positions};
use super::morph_weights::MorphWeights;
use super::nodes::Nodes;
use super::saved::DecodedSave;
use super::schema::{AnySavedVersion, AnyVersion, Asset, Root, Scene};
use super::skins::PendingSkin;
use super::supply::Allowance;
use super::{extensions, footprint};
use crate::gltf::container::{self, Container};
use crate::gltf::error::Error;
use crate::gltf::format;
use crate::gltf::json::{self, Uint, VersionText};
use crate::gltf::memory::Budget;
use crate::gltf::note::{Note, Notes};
use crate::math::Precise;
use crate::types::UniqueKey;
use crate::{AnimationClip, AssetRefs};

/// A .gltf or .glb file, read and checked. Spawn its nodes with an
/// [`Importer`](crate::gltf::Importer).
///
/// Every node, scene, mesh, skin and range of a buffer is checked, used or not. A fault is an
/// error or, where the meaning is plain all the same, a [note](Self::notes). A document keeps no
/// buffer in memory, unless it is read [with its assets](Reader::with_assets).
pub struct Document {
    pub(crate) key: UniqueKey,
    pub(crate) nodes: Nodes,
    pub(crate) scenes: Vec<Scene>,
    scene: Option<Uint>,
    required_extensions: Vec<String>,
    buffer_uris: Vec<String>,
    pub(crate) forest: Forest,
    pub(crate) levels: Levels,
    pub(crate) meshes: Meshes,
    materials: Materials,
    pub(crate) morph_weights: MorphWeights,
    pub(crate) animations: Animations,
    pub(crate) saved: DecodedSave,
    pub(crate) assets: Option<Box<Assets>>,
    /// What to add to the position of every root.
    root_offset: Option<Precise>,
    notes: Vec<Note>,
}

impl Document {
    /// Reads the file at `path`, and the buffers that it needs from its folder. The content tells a
    /// .gltf from a .glb, not the name. A [`Reader`] has more options.
    ///
    /// # Errors
    /// Those of [`Reader::open`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Reader::new().open(path)
    }

    /// Reads the bytes of a .gltf or .glb file, in time linear in their length. Any buffer that is
    /// needed has to be embedded in the file.
    ///
    /// # Errors
    /// Those of [`Reader::read_slice`].
    pub fn from_slice(file: &[u8]) -> Result<Self, Error> {
        Reader::new().read_slice(file)
    }

    /// The number of scenes in the file.
    pub fn scene_count(&self) -> usize {
        self.scenes.len()
    }

    /// The scene that the file asks to show, or else its first. `None` if it has no scenes.
    pub fn default_scene(&self) -> Option<usize> {
        let first = (self.scene_count() > 0).then_some(0);
        self.scene.map(Uint::get).or(first)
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

    /// The index of the material of each primitive of `meshes[mesh]`, if there is such a mesh. They are in
    /// the file's order, which a [hit](crate::PickHit::primitive) counts in too. `None` stands for the
    /// default material.
    pub fn primitive_materials(&self, mesh: usize) -> Option<&[Option<u32>]> {
        self.materials.of_mesh(mesh)
    }

    /// A clip for each of the file's animations, with its name. It is empty unless the file was read
    /// [with animations](Reader::with_animations).
    ///
    /// They all number their targets alike, so one player with an import's
    /// [targets](crate::gltf::Imported::targets) can play and blend any of them.
    pub fn animations(&self) -> &[AnimationClip] {
        &self.animations.clips
    }

    /// The index of the node that each target of the [animations](Self::animations) stands for. Only a
    /// node that is animated is a target.
    pub fn target_nodes(&self) -> &[usize] {
        &self.animations.targets
    }

    /// The extensions that the file requires of a renderer. None of them stops an import.
    pub fn required_extensions(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.required_extensions.iter().map(String::as_str)
    }

    /// The URIs of the buffers that lie outside the file, read or not, as the file has them.
    pub fn buffer_uris(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.buffer_uris.iter().map(String::as_str)
    }

    /// Where an import is less exact than the file, and where the file breaks the specification.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// What to add to the position of `nodes[index]`, if anything.
    pub(crate) fn offset(&self, index: usize) -> Option<Precise> {
        self.root_offset
            .filter(|_| stays_root(index, &self.forest, &self.levels))
    }

    /// A geometry by index. The geometries of meshes and instances are numbered first, and then
    /// those of a saved scene.
    pub(crate) fn geometry(&self, index: usize) -> Option<&GeometryData> {
        match index.checked_sub(self.meshes.geometries.len()) {
            Some(saved) => self.saved.geometries.get(saved),
            None => self.meshes.geometries[index].as_ref(),
        }
    }

    /// The index of the [geometry](Self::geometry) of `nodes[index]`.
    pub(crate) fn geometry_index(&self, index: usize) -> Option<usize> {
        let of_mesh = self.mesh_geometry_index(index);
        // A saved geometry gives way to a mesh that another program has put on the node since.
        let saved = self.nodes.saved(index).filter(|saved| {
            of_mesh.is_none() || saved.refs.mesh.map(Uint::get) == self.nodes[index].mesh()
        });
        let saved = saved.and_then(|saved| saved.geometry);
        (saved.map(|saved| self.meshes.geometries.len() + saved.get())).or(of_mesh)
    }

    /// The index of the geometry that the mesh of `nodes[index]` makes, with its instances.
    pub(crate) fn mesh_geometry_index(&self, index: usize) -> Option<usize> {
        let node = &self.nodes[index];
        match self.meshes.deformation(index, node) {
            Some(&Deformation::Instanced(geometry)) => Some(geometry),
            _ => node.mesh(),
        }
    }

    /// The skin of `nodes[index]`, whether it is a standard glTF skin or a saved one.
    pub(crate) fn skin(&self, index: usize) -> Option<&PendingSkin> {
        let DecodedSave { skins, .. } = &self.saved;
        match self.meshes.deformation(index, &self.nodes[index]) {
            Some(Deformation::Skinned(skin)) => Some(skin),
            _ if skins.is_empty() => None,
            _ => skins.get(&index),
        }
    }
}

/// Whether an import gives `nodes[index]` no parent from the file.
fn stays_root(index: usize, forest: &Forest, levels: &Levels) -> bool {
    forest.root_of(index) == index && !levels.gets_parent(index)
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document")
            .field("scenes", &self.scene_count())
            .field("nodes", &self.node_count())
            .finish_non_exhaustive()
    }
}

/// The longest file, which is also the longest that a GLB can be.
const MAX_FILE_BYTES: u64 = u32::MAX as u64;

/// Reads [`Document`]s with options that [`Document::open`] does not have.
///
/// A buffer is read only if something needs it: inverse bind matrices, instances, the keyframes of
/// morph weights, positions without a usable `min` and `max`, and what is asked for here.
/// Images are read only [with the assets](Self::with_assets). Compressed data is decoded with the
/// features `draco` and `meshopt`.
#[derive(Default)]
#[must_use]
pub struct Reader<'a> {
    options: MeshOptions,
    wants_animations: bool,
    wants_levels: bool,
    wants_assets: bool,
    resolver: Option<Box<dyn Resolver + 'a>>,
    max_numbers: Option<usize>,
    max_memory: Option<usize>,
}

impl<'a> Reader<'a> {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives each geometry what exact [picks](crate::Frame::pick) need, and grows its box to hold
    /// that: its mesh's triangles, lines and points, their morph targets, their weights if a node skins
    /// them, and the instances that a node makes of them. Building their trees takes time n log n.
    pub fn with_triangles(mut self, wanted: bool) -> Self {
        self.options.triangles = wanted;
        self
    }

    /// Gives each joint the box of the vertices that it moves, which makes skinned boxes tight.
    pub fn with_joint_bounds(mut self, wanted: bool) -> Self {
        self.options.joint_bounds = wanted;
        self
    }

    /// Makes a [clip](Document::animations) of each animation, in time linear in the keys of its
    /// channels. A channel that cannot be played is left out, with a [note](Note::DroppedChannel).
    pub fn with_animations(mut self, wanted: bool) -> Self {
        self.wants_animations = wanted;
        self
    }

    /// Follows `MSFT_lod`. An import then also spawns a node's coarser levels, as its next siblings, and
    /// gives it a [group](crate::LevelGroup) of itself and those. The numbers of `MSFT_screencoverage` are
    /// their minimum sizes.
    pub fn with_levels(mut self, wanted: bool) -> Self {
        self.wants_levels = wanted;
        self
    }

    /// Keeps the file's text, and all its buffers and images, for a
    /// [save with assets](crate::gltf::Saver::with_assets). That save then reads no file, so the source may
    /// change or go. Each node that is imported remembers which of the file's it is, as do its clones.
    ///
    /// They take as much memory as their files. One that cannot be fetched is no error here, and is in the
    /// report of the save.
    pub fn with_assets(mut self, wanted: bool) -> Self {
        self.wants_assets = wanted;
        self
    }

    /// Fetches buffers with `resolver`, in place of a [`Folder`].
    pub fn with_resolver(mut self, resolver: impl Resolver + 'a) -> Self {
        self.resolver = Some(Box::new(resolver));
        self
    }

    /// Sets how many numbers may be decoded for one file. A small file can ask for billions, so the
    /// default is 2²², and 16 more for each byte of the file and of the buffers read.
    ///
    /// As many again may go to instances that several meshes share. Once that allowance is spent,
    /// the boxes of such instances are [loose](Note::LooseInstanceBounds).
    pub fn with_max_numbers(mut self, limit: usize) -> Self {
        self.max_numbers = Some(limit);
        self
    }

    /// Sets how many bytes of memory one file may take. A small file can ask for gigabytes, so the
    /// default is 128 MiB, and 32 more bytes for each byte of the file and of the buffers read. It
    /// grows by 64 for each number allowed by [`with_max_numbers`](Self::with_max_numbers).
    ///
    /// What counts is an estimate of the document, of the buffers and scratch space that reading
    /// needs, and of the scene that [`into_scene`](Document::into_scene) would make. The bytes of
    /// the file itself do not count, nor do the copies that an import makes of free-form values
    /// such as metadata.
    pub fn with_max_memory(mut self, bytes: usize) -> Self {
        self.max_memory = Some(bytes);
        self
    }

    /// Reads the file at `path`. The content tells a .gltf from a .glb, not the name.
    ///
    /// # Errors
    /// [`Error::Io`], and those of [`read_slice`](Self::read_slice).
    pub fn open(&mut self, path: impl AsRef<Path>) -> Result<Document, Error> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        check_length(length)?;
        let reserved = bytes.try_reserve_exact((length as usize).saturating_add(1));
        reserved.map_err(io::Error::from)?;
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        let folder = path.parent().filter(|folder| *folder != Path::new(""));
        self.read_with_folder(&bytes, Some(Folder::new(folder.unwrap_or(Path::new(".")))))
    }

    /// Reads the bytes of a .gltf or .glb file. Without a [resolver](Self::with_resolver), any
    /// buffer that is needed has to be embedded in the file. It takes time linear in the bytes and
    /// the numbers read.
    ///
    /// # Errors
    /// [`Error::Invalid`], [`Error::Unavailable`], [`Error::NewerFormat`],
    /// [`Error::TooManyNumbers`], [`Error::TooMuchMemory`] and [`Error::TooLarge`].
    pub fn read_slice(&mut self, file: &[u8]) -> Result<Document, Error> {
        self.read_with_folder(file, None)
    }

    fn read_with_folder(
        &mut self,
        file: &[u8],
        mut folder: Option<Folder>,
    ) -> Result<Document, Error> {
        check_length(file.len() as u64)?;
        let (file_bytes, max_numbers, mut notes) = (file.len(), self.max_numbers, Notes::default());
        let default = || Budget::for_file(file_bytes, max_numbers);
        let mut memory = self.max_memory.map_or_else(default, Budget::fixed);

        let mut container = container::open(file, &mut notes)?;
        let mut root = parse(container.json, &mut memory, &mut notes)?;
        check_end(&mut container, &root, &mut notes)?;
        footprint::take(&root, &mut memory)?;
        root.nodes.report(&mut notes)?;
        // A node could otherwise be a level of two groups.
        let follows_levels = self.wants_levels && !root.nodes.has_saved_groups();
        extensions::note_ignored(&root, follows_levels, &mut notes);
        let root_offset = extensions::root_offset(&root)?;
        let uris = root.buffers.iter_mut().flat_map(|buffer| &mut buffer.uri);
        uris.for_each(clean_uri);
        drop_empty_positions(&mut root);
        check_indexes(&mut root, &mut notes)?;
        let forest = hierarchy::check(&mut root, &mut notes)?;
        let levels = match follows_levels {
            true => Levels::of(&root.nodes, &forest, &mut notes)?,
            false => Levels::default(),
        };
        let saved = DecodedSave::of(&root, &forest)?;
        let draco = DracoStreams::of(&mut root, &mut memory, &mut notes)?;

        let mut resolver: Option<&mut dyn Resolver> = match &mut self.resolver {
            Some(own) => Some(&mut **own),
            None => folder.as_mut().map(|folder| folder as _),
        };
        let assets = self
            .wants_assets
            .then(|| Assets::read(&container, &root, &mut resolver, &mut memory).map(Box::new));
        let assets = assets.transpose()?;
        let allowance = Allowance {
            file_bytes,
            max_numbers,
            memory,
        };
        let mut accessors = Accessors::new(
            &root,
            container.binary,
            resolver,
            allowance,
            draco,
            &mut notes,
        )?;
        let meshes = Meshes::of(&root, &mut accessors, self.options)?;
        let offset_of = |node| root_offset.filter(|_| stays_root(node, &forest, &levels));
        let animations = match self.wants_animations {
            true => Animations::of(&root, &offset_of, &mut accessors)?,
            false => Animations::default(),
        };
        // A file loads without these, so they take only the memory that is left.
        let morph_weights = MorphWeights::of(&root, &mut accessors)?;
        let materials = Materials::of(&root, &mut notes)?;

        let uris = root.buffers.into_iter().filter_map(|buffer| buffer.uri);
        Ok(Document {
            key: UniqueKey::new(),
            nodes: root.nodes,
            scenes: root.scenes,
            scene: root.scene,
            required_extensions: root.extensions_required,
            buffer_uris: uris.filter(|uri| !is_data_uri(uri)).collect(),
            forest,
            levels,
            meshes,
            materials,
            morph_weights,
            animations,
            saved,
            assets,
            root_offset,
            notes: notes.into_vec(),
        })
    }
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("triangles", &self.options.triangles)
            .field("joint_bounds", &self.options.joint_bounds)
            .field("animations", &self.wants_animations)
            .field("levels", &self.wants_levels)
            .field("assets", &self.wants_assets)
            .finish_non_exhaustive()
    }
}

fn check_length(bytes: u64) -> Result<(), Error> {
    if bytes > MAX_FILE_BYTES {
        return Err(Error::TooLarge);
    }
    Ok(())
}

/// Refuses a GLB that ends early, unless its binary chunk still holds the whole of its buffer.
fn check_end(container: &mut Container<'_>, root: &Root, notes: &mut Notes) -> Result<(), Error> {
    let Some(error) = container.early_end.take() else {
        return Ok(());
    };
    match (root.buffers.first(), container.binary) {
        (Some(first), Some(chunk)) if first.uri.is_none() && first.length.get() <= chunk.len() => {
            notes.forgive(error, "buffers[0] is whole")
        }
        _ => Err(error),
    }
}

fn parse(text: &[u8], memory: &mut Budget, notes: &mut Notes) -> Result<Root, Error> {
    let root = json::parse::<Root>(text, memory, notes).or_else(|error| {
        if !matches!(error, Error::Invalid { .. }) {
            return Err(error);
        }
        // A file of another version may fail to parse anywhere. If the version is unsupported,
        // report that and not the parse error.
        if let Ok(AnyVersion { asset }) = json::parse(text, memory, notes) {
            check_version(&asset)?;
        }
        if let Ok(AnySavedVersion { extensions }) = json::parse(text, memory, notes) {
            extensions
                .saved
                .map_or(Ok(()), |saved| format::check_version(saved.version))?;
        }
        Err(error)
    })?;
    check_version(&root.asset)?;
    let saved = root.extensions.saved.as_ref();
    saved.map_or(Ok(()), |saved| format::check_version(saved.version))?;
    Ok(root)
}

/// Minor versions are forward compatible, unless `minVersion` says otherwise.
fn check_version(asset: &Asset) -> Result<(), Error> {
    let Some(VersionText(version)) = &asset.version else {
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
        Some(VersionText(min)) if major_and_minor(min).is_none_or(|min| min > (2, 0)) => {
            unsupported("asset.minVersion", min)
        }
        _ => Ok(()),
    }
}

fn major_and_minor(version: &str) -> Option<(u32, u32)> {
    let (major, minor) = version.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// Checks the indexes of the default scene, of each node's assets and of each skin's joints.
fn check_indexes(root: &mut Root, notes: &mut Notes) -> Result<(), Error> {
    let scenes = root.scenes.len();
    if root.scene.take_if(|_| scenes == 0).is_some() {
        notes.tolerate(
            "scene",
            "the file has no scenes; an import takes all its nodes",
        );
    }
    Error::check_index(root.scene.map(Uint::get), "scenes", scenes, "scene")?;
    let lights = root.extensions.lights.lights.len();
    for (index, node) in root.nodes.iter().enumerate() {
        let check = |found, array, len, key| {
            Error::check_index(found, array, len, format_args!("nodes[{index}].{key}"))
        };
        check(node.mesh(), "meshes", root.meshes.len(), "mesh")?;
        if let Some(rare) = node.rare() {
            check(node.skin(), "skins", root.skins.len(), "skin")?;
            check(
                rare.camera.map(Uint::get),
                "cameras",
                root.cameras.len(),
                "camera",
            )?;
            let light = "extensions.KHR_lights_punctual.light";
            check(rare.light.map(Uint::get), "lights", lights, light)?;
        }
    }
    for (index, skin) in root.skins.iter().enumerate() {
        for (slot, joint) in skin.joints.iter().enumerate() {
            let place = format_args!("skins[{index}].joints[{slot}]");
            Error::check_index(Some(joint.get()), "nodes", root.nodes.len(), place)?;
        }
    }
    Ok(())
}
