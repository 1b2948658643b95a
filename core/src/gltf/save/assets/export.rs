//! Writes the JSON of a scene with its assets: the nodes of a plain save, each with what it has in
//! the source, and then the source's root.

use std::io::Write;

use hashbrown::{HashMap, HashSet};
use serde_json::{Value as Json, json};

use super::binary::{Binary, Buffers};
use super::levels::{self, Groups};
use super::source::{Object, Source, into_object, list, put, take_list, take_object};
use super::tree::Tree;
use super::{animations, extensions, geometries, shear, skins};
use crate::gltf::codecs::Codecs;
use crate::gltf::error::Error;
use crate::gltf::format::{EXTENSION, to_floats};
use crate::gltf::json::Uint;
use crate::gltf::read::MSFT_LOD;
use crate::gltf::save::omission::{OmissionKind, Omissions};
use crate::gltf::save::writer::{InStandardForm, Node, SaveReport, SceneWriter, write_after};
use crate::{AssetRefs, NodeId, NodeRef, Quat, Scene};

const INSTANCING: &str = "EXT_mesh_gpu_instancing";
const LIGHTS: &str = "KHR_lights_punctual";
const VISIBILITY: &str = "KHR_node_visibility";
const PREFABS: [&str; 2] = ["SW_prefab_instance", "SWM_prefab_instance"];
/// An import has moved the roots by its centre, so a save must not have it again.
const RELATIVE_TO_CENTER: &str = "CESIUM_RTC";

/// The properties of a source's node that the scene has its own values for.
const FROM_SCENE: [&str; 11] = [
    "name",
    "children",
    "translation",
    "rotation",
    "scale",
    "matrix",
    "extras",
    "mesh",
    "camera",
    "skin",
    "weights",
];

struct Export<'a> {
    tree: Tree<'a>,
    /// The source's root, as it is to be written.
    root: Object,
    groups: Groups,
    /// By the index of the node.
    skins: HashMap<u32, u32>,
    /// What is left to each sheared node that has been given a parent.
    rotations: HashMap<NodeId, Quat>,
    omissions: Omissions,
}

/// Returns the report, and the bytes for a binary chunk. There are none if they `is_embedded` in the JSON.
pub(crate) fn write_with_assets(
    scene: &Scene,
    source: &Source<'_>,
    codecs: &Codecs,
    is_embedded: bool,
    file: &mut impl Write,
) -> Result<(SaveReport, Binary), Error> {
    let (mut root, mut omissions) = (source.root()?, Omissions::default());
    let (mut tree, mut buffers) = (Tree::new(scene, source, &root), Buffers::of(source.assets));
    let groups = Groups::of(&mut tree, &mut omissions)?;
    levels::add_unspawned(&mut tree, &mut omissions)?;
    let skins = skins::rewrite(&mut root, &mut tree, &mut buffers, &mut omissions);
    let animated = animations::rewrite(&mut root, &tree, &mut omissions);
    buffers.add_images(&mut root, source.assets, &mut omissions);
    let binary = buffers.join(&mut root, is_embedded, &mut omissions)?;

    let mut writer = SceneWriter::new(scene, codecs, geometries::needed(&tree, codecs)?);
    let mut export = Export {
        tree,
        root,
        groups,
        skins,
        rotations: HashMap::new(),
        omissions,
    };
    export.split_sheared(&animated)?;
    export.write_head(file)?;
    export.write_nodes(&mut writer, file)?;
    Ok((export.write_rest(writer, file)?, binary))
}

impl Export<'_> {
    /// A node is left whole if it is animated or is a level, since keys and other levels would
    /// replace only its half of the matrix.
    fn split_sheared(&mut self, animated: &HashSet<u32>) -> Result<(), Error> {
        let mut played = HashSet::new();
        for node in self.tree.nodes() {
            let player = self.tree.scene.player(node.id()).ok();
            played.extend(player.iter().flat_map(|player| player.targets()).copied());
        }
        let source = self.tree.source;
        for node in self.tree.nodes().filter(NodeRef::has_explicit_matrix) {
            let (id, index, matrix) = (node.id(), self.tree.index(node.id()), node.local_matrix());
            let original = source
                .index_of(node)
                .and_then(|at| source.document.nodes[at].rare());
            if matrix.to_transform().is_some()
                || animated.contains(&index)
                || played.contains(&id)
                || self.groups.has_level(id)
                || original.is_some_and(|rare| rare.coarser_levels.is_some())
            {
                continue;
            }
            if let Some(split) = shear::split(matrix) {
                let parent = json!({
                    "children": [index],
                    "translation": node.precise_local_translation(),
                    "rotation": <[f32; 4]>::from(split.parent.rotation).map(|n| n.clamp(-1.0, 1.0)),
                    "scale": <[f32; 3]>::from(split.parent.scale),
                });
                let parent = self.tree.add(into_object(parent), None);
                self.tree.replace(id, Some(parent));
                self.rotations.insert(id, split.own_rotation);
            }
        }
        Ok(())
    }

    /// Writes `asset` and the one scene.
    fn write_head(&mut self, file: &mut impl Write) -> Result<(), Error> {
        let mut asset = take_object(&mut self.root, "asset");
        put(&mut asset, "version", "2.0");
        put(&mut asset, "generator", "pleach");
        extensions::report_files(&asset, &mut self.omissions);
        write_after(file, r#"{"asset":"#, &asset)?;

        let (chosen, mut scene) = (self.source_scene(), Object::new());
        for (index, json) in take_list(&mut self.root, "scenes").into_iter().enumerate() {
            if Some(index) == chosen {
                scene = into_object(json);
            } else {
                (self.omissions).add(OmissionKind::Scene, format_args!("scenes[{index}]"));
            }
        }
        let roots = self
            .tree
            .scene
            .roots()
            .map(|root| self.tree.index(root).into());
        let mut roots: Vec<Uint> = roots.collect();
        self.tree.relist(&mut roots, None);
        scene.remove("nodes");
        put(
            &mut scene,
            "nodes",
            Json::from_iter(roots.into_iter().map(u32::from)),
        );
        extensions::remap(&mut scene, None, &self.tree, &mut self.omissions);
        extensions::report_files(&scene, &mut self.omissions);
        self.root.remove("scene");
        Ok(write_after(file, r#","scene":0,"scenes":"#, &[scene])?)
    }

    /// The scene of the source that was imported, which is the one with the most of its roots still there
    /// and then the fewest gone. Of equals it is the default.
    fn source_scene(&self) -> Option<usize> {
        let document = self.tree.source.document;
        (0..document.scene_count()).rev().max_by_key(|&index| {
            let roots = &document.scenes[index].nodes;
            let is_there = |root: &&Uint| !self.tree.counterparts(root.get()).is_empty();
            let there = roots.iter().filter(is_there).count();
            let is_whole = there > 0 && there == roots.len();
            (there, is_whole, Some(index) == document.default_scene())
        })
    }

    fn write_nodes(
        &mut self,
        writer: &mut SceneWriter<'_>,
        file: &mut impl Write,
    ) -> Result<(), Error> {
        let mut start = ",\"nodes\":[\n";
        for node in self.tree.nodes() {
            let standard = InStandardForm {
                skin: self.skins.contains_key(&self.tree.index(node.id())),
                level_group: true,
            };
            let mut saved = writer.node(node, standard)?;
            self.complete(node, &mut saved, &mut writer.report)?;
            write_after(file, std::mem::replace(&mut start, ",\n"), &saved)?;
        }
        let first_added = self.tree.scene.len() as u32;
        for (added, index) in std::mem::take(&mut self.tree.added)
            .into_iter()
            .zip(first_added..)
        {
            let mut json = added.json;
            if let Some(copied) = added.copied {
                json.remove("skin");
                self.finish_copy(&mut json, copied.original, index);
            }
            json.extend(
                self.skins
                    .get(&index)
                    .map(|&skin| ("skin".into(), skin.into())),
            );
            write_after(file, ",\n", &json)?;
        }
        if first_added > 0 {
            file.write_all(b"\n]")?;
        }
        Ok(())
    }

    /// Remaps the extensions of the file's `nodes[index]`, a counterpart of the source's `nodes[original]`.
    fn finish_copy(&mut self, json: &mut Object, original: usize, index: u32) {
        let rank = self.tree.rank(original, index);
        extensions::remap(json, Some(rank), &self.tree, &mut self.omissions);
        extensions::report_files(json, &mut self.omissions);
    }

    /// Adds to the `saved` form of a plain save what other programs need to draw `node`.
    fn complete(
        &mut self,
        node: NodeRef<'_>,
        saved: &mut Node<'_>,
        report: &mut SaveReport,
    ) -> Result<(), Error> {
        let index = self.tree.index(node.id());
        self.tree.relist(&mut saved.children, Some(index));
        if let Some(&rotation) = self.rotations.get(&node.id()) {
            let rotation = <[f32; 4]>::from(rotation).map(|n| n.clamp(-1.0, 1.0));
            (saved.translation, saved.rotation, saved.scale) =
                (None, Some(to_floats(rotation)), None);
            saved.extensions.saved.transform = None;
            report.approximated -= 1;
        }

        let mut json = self.leftovers(node, index)?;
        let mut extensions = take_object(&mut json, "extensions");
        let mut light = take_object(&mut extensions, LIGHTS);
        if let Some(refs) = self.tree.refs(node) {
            let refs = refs
                .with_file(None)
                .with_skin(self.skins.get(&index).copied());
            let indexes = [
                ("mesh", refs.mesh()),
                ("camera", refs.camera()),
                ("skin", refs.skin()),
            ];
            for (key, index) in indexes {
                json.extend(index.map(|index| (key.to_owned(), index.into())));
            }
            if let Some(index) = refs.light() {
                put(&mut light, "light", index);
                put(&mut extensions, LIGHTS, light);
            }
            put(&mut json, "weights", self.weights(node, refs));
            saved.extensions.saved.refs = refs.into();
            report.mesh_refs -= usize::from(refs.mesh().is_some());
            report.camera_refs -= usize::from(refs.camera().is_some());
            report.light_refs -= usize::from(refs.light().is_some());
        } else if node.asset_refs().with_file(None) != AssetRefs::NONE {
            self.omissions.add(OmissionKind::References, "nodes");
        }

        // A pointer can animate the flag only where the extension is, even on a visible node.
        if let Some(visibility) = extensions.get_mut(VISIBILITY) {
            set_within(visibility, "visible", node.is_visible());
            saved.extensions.visibility = None;
        }
        for name in PREFABS {
            match (extensions.get_mut(name), node.prefab_source()) {
                (Some(prefab), Some(source)) => {
                    set_within(prefab, "source", source);
                    saved.extensions.prefab = None;
                }
                (Some(prefab), None) if prefab.get("source").is_some() => {
                    _ = extensions.remove(name)
                }
                _ => {}
            }
        }
        self.groups.describe(node, &mut json, &mut extensions);
        if json.contains_key("extras") {
            saved.extras = None;
        }
        (saved.others, saved.extensions.others) = (json, extensions);
        Ok(())
    }

    /// What the source has for `node`, which is the file's `nodes[index]`, and a scene does not hold.
    fn leftovers(&mut self, node: NodeRef<'_>, index: u32) -> Result<Object, Error> {
        let (source, has_mesh) = (self.tree.source, self.tree.mesh(node).is_some());
        let Some(original) = source.index_of(node) else {
            if has_mesh {
                self.omissions.add(OmissionKind::NodeExtensions, "nodes");
            }
            return Ok(Object::new());
        };
        let mut json = source.node(original)?;
        json.retain(|key, _| !FROM_SCENE.contains(&&**key));
        let mut extensions = take_object(&mut json, "extensions");
        extensions.remove(EXTENSION);
        if source.document.levels.group(original).is_some() || self.groups.has_level(node.id()) {
            extensions.remove(MSFT_LOD);
        }
        if !has_mesh && extensions.remove(INSTANCING).is_some() {
            self.omissions.add(OmissionKind::Extension, INSTANCING);
        }
        put(&mut json, "extensions", extensions);
        self.finish_copy(&mut json, original, index);
        Ok(json)
    }

    /// The morph weights of `node`, one for each target of its mesh. None if it has none.
    fn weights(&self, node: NodeRef<'_>, refs: AssetRefs) -> Vec<f32> {
        let own = node.morph_weights();
        let Some(mesh) = refs.mesh().filter(|_| !own.is_empty()) else {
            return Vec::new();
        };
        let primitives = list(list(self.root.get("meshes"))[mesh as usize].get("primitives"));
        let counts = primitives.iter().map(|all| list(all.get("targets")).len());
        let weight = |target: usize| own.get(target).copied().filter(|n| n.is_finite());
        let targets = 0..counts.max().unwrap_or(0);
        targets
            .map(|target| weight(target).unwrap_or(0.0))
            .collect()
    }

    /// Writes what is left of the source's root, with a line for each property.
    fn write_rest(
        mut self,
        writer: SceneWriter<'_>,
        file: &mut impl Write,
    ) -> Result<SaveReport, Error> {
        let levels = (!self.groups.is_empty()).then_some(MSFT_LOD);
        let used = writer.extensions_used().into_iter().chain(levels);
        for (key, added) in [
            ("extensionsUsed", used.collect()),
            ("extensionsRequired", Vec::new()),
        ] {
            let mut names = take_list(&mut self.root, key);
            names.retain(|name| name != RELATIVE_TO_CENTER && !added.iter().any(|own| name == own));
            names.extend(added.into_iter().map(Json::from));
            put(&mut self.root, key, names);
        }
        let mut others = take_object(&mut self.root, "extensions");
        others.retain(|name, _| name != EXTENSION && name != RELATIVE_TO_CENTER);
        put(&mut self.root, "extensions", others);
        extensions::remap(&mut self.root, None, &self.tree, &mut self.omissions);
        extensions::report_files(&self.root, &mut self.omissions);

        let others = take_object(&mut self.root, "extensions");
        write_properties(&self.root, file)?;
        let (mut saved, mut report) = writer.finish()?;
        self.tree.relist(&mut saved.detached, None);
        write_after(
            file,
            &format!(",\n\"extensions\":{{\"{EXTENSION}\":"),
            &saved,
        )?;
        write_properties(&others, file)?;
        file.write_all(b"}}\n")?;
        report.has_assets = true;
        report.omissions = self.omissions.into_vec();
        Ok(report)
    }
}

/// Sets a property of what should be an object.
fn set_within(owner: &mut Json, key: &str, value: impl Into<Json>) {
    let mut object = into_object(owner.take());
    put(&mut object, key, value);
    *owner = object.into();
}

/// Continues an object that has a property already.
fn write_properties(properties: &Object, file: &mut impl Write) -> Result<(), Error> {
    for (key, value) in properties {
        write_after(file, ",\n", key)?;
        write_after(file, ":", value)?;
    }
    Ok(())
}
