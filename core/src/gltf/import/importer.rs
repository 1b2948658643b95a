//! [`Importer`], which plans what to spawn and then spawns it, and [`Imported`], its result.
//!
//! Everything that can fail is checked before the first node is spawned, so an error leaves the
//! scene unchanged.

use std::fmt;
use std::ops::Deref;

use super::levels::{add_groups, add_saved_group};
use super::node::init_node;
use crate::gltf::codecs::{Codecs, LoadContext};
use crate::gltf::error::Error;
use crate::gltf::format::SavedNode;
use crate::gltf::read::{
    Animations, Document, GeometryData, PendingPlayer, PendingSkin, Visit, depth_first,
};
use crate::scene::Arrivals;
use crate::types::UniqueKey;
use crate::{AnimationClip, GeometryId, Layers, Level, NodeId, Scene, StableId, Value};

/// Spawns the scenes of a [`Document`], any number of times. An error leaves the scene as it was.
/// Each import takes time linear in the file's nodes.
///
/// Each mesh in use becomes one geometry. This importer's imports share that geometry for as long
/// as they go to the same scene. If it has since been removed or given other bounds, the next
/// import adds a fresh geometry.
pub struct Importer<'a> {
    document: Source<'a>,
    codecs: Option<&'a Codecs>,
    file: Option<u32>,
    /// The handle of each of the document's geometries that has been added to the scene.
    geometries: Vec<Option<GeometryId>>,
    /// The scene that `geometries` belong to.
    scene: Option<UniqueKey>,
}

enum Source<'a> {
    Borrowed(&'a Document),
    /// The import frees the nodes as it spawns them, so the document serves for one import only.
    Owned(Box<Document>),
}

impl Deref for Source<'_> {
    type Target = Document;

    fn deref(&self) -> &Document {
        match self {
            Self::Borrowed(document) => document,
            Self::Owned(document) => document,
        }
    }
}

impl Source<'_> {
    /// The extras of `nodes[index]`. They may be most of the file, so an owned document gives up
    /// its own.
    fn extras(&mut self, index: usize) -> Option<Value> {
        match self {
            Self::Borrowed(document) => document.nodes[index].rare()?.extras.clone(),
            Self::Owned(document) => document.nodes.take_extras(index),
        }
    }
}

/// Whether saved nodes get their stable ids back.
#[derive(Clone, Copy, PartialEq)]
enum StableIds {
    Saved,
    New,
}

/// A spawned node whose skin is set once all its joints have been spawned.
struct SkinnedNode {
    node: NodeId,
    pending: PendingSkin,
}

impl<'a> Importer<'a> {
    /// An importer that has added no geometry yet.
    pub fn new(document: &'a Document) -> Self {
        Self::from_source(Source::Borrowed(document))
    }

    fn from_owned(document: Document) -> Self {
        Self::from_source(Source::Owned(Box::new(document)))
    }

    fn from_source(document: Source<'a>) -> Self {
        Self {
            document,
            codecs: None,
            file: None,
            geometries: Vec::new(),
            scene: None,
        }
    }

    /// Reads saved components with `codecs`. A component without a codec is kept in
    /// [`UnknownComponents`](crate::gltf::UnknownComponents).
    #[must_use]
    pub fn with_codecs(mut self, codecs: &'a Codecs) -> Self {
        self.codecs = Some(codecs);
        self
    }

    /// Sets the file number of the nodes' [references](crate::AssetRefs), except where they were
    /// saved with a number.
    #[must_use]
    pub fn with_file(mut self, number: u32) -> Self {
        self.file = Some(number);
        self
    }

    /// Makes a new [`Scene`] from the file's [default scene](Document::default_scene). For a saved
    /// scene it also restores the stable ids, their counter, the origin and whether the world is
    /// large, which an import leaves out.
    ///
    /// # Errors
    /// [`Error::Invalid`] if a codec refuses a component, and [`Error::Scene`] at a limit.
    pub fn load(&mut self) -> Result<(Scene, Imported), Error> {
        let mut scene = Scene::new();
        scene.set_origin(self.document.saved.origin)?;
        if self.document.saved.is_large_world {
            scene.storage.make_large_world();
        }
        scene.skip_stable_ids_to(self.document.saved.next_id);
        let plan = Plan::new(&self.document, self.document.default_scene())?;
        let imported = self.spawn(&plan, &mut scene, None, StableIds::Saved)?;
        Ok((scene, imported))
    }

    /// Spawns the [default scene](Document::default_scene) as the last children of `under`, or as
    /// the last roots. A file without scenes gives all its nodes.
    ///
    /// # Errors
    /// Those of [`load`](Self::load), and [`Error::Scene`] if `under` is dead.
    pub fn import(&mut self, scene: &mut Scene, under: Option<NodeId>) -> Result<Imported, Error> {
        let plan = Plan::new(&self.document, self.document.default_scene())?;
        self.spawn(&plan, scene, under, StableIds::New)
    }

    /// Like [`import`](Self::import), for the file's `scenes[index]`.
    ///
    /// # Errors
    /// Those of `import`, and [`Error::NoSuchScene`].
    pub fn import_scene(
        &mut self,
        scene: &mut Scene,
        under: Option<NodeId>,
        index: usize,
    ) -> Result<Imported, Error> {
        let plan = Plan::new(&self.document, Some(index))?;
        self.spawn(&plan, scene, under, StableIds::New)
    }

    /// For [`Scene::graft_sharing`], pairs each geometry of an import into a tile with its like in `scene`. It adds
    /// those that `scene` lacks, as an import there would.
    ///
    /// So other threads can import one document into many tiles, each with an importer of its own, and the scene
    /// that takes them in gets each mesh once.
    ///
    /// # Errors
    /// [`Error::ForeignImport`], and [`Error::Scene`] at a limit.
    pub fn share_geometry(
        &mut self,
        scene: &mut Scene,
        tile: &Imported,
    ) -> Result<Vec<(GeometryId, GeometryId)>, Error> {
        if tile.document != self.document.key {
            return Err(Error::ForeignImport);
        }
        self.turn_to(scene);
        let used = (0..tile.geometries.len()).filter(|&index| tile.geometries[index].is_some());
        let missing = self.missing_geometries(scene, used);
        scene.check_geometry_room(missing.len())?;
        self.add_geometries(scene, missing);
        let pairs = tile.geometries.iter().zip(&self.geometries);
        Ok(pairs
            .filter_map(|(&theirs, &own)| theirs.zip(own))
            .collect())
    }

    fn spawn(
        &mut self,
        plan: &Plan,
        scene: &mut Scene,
        under: Option<NodeId>,
        ids: StableIds,
    ) -> Result<Imported, Error> {
        let no_codecs = Codecs::new();
        let codecs = self.codecs.unwrap_or(&no_codecs);
        for (index, node) in plan.saved_nodes(&self.document) {
            codecs.check(index, node)?;
        }
        let map_layers = self.admit(plan, scene, under, ids)?;

        let mut imported = Imported {
            ids: vec![None; self.document.node_count()],
            order: Vec::from_iter(plan.attached().iter().map(|visit| visit.node() as u32)),
            roots: Vec::new(),
            detached_roots: Vec::new(),
            animations: self.document.animations.clone(),
            document: self.document.key,
            geometries: self.geometries.clone(),
        };
        let mut skinned = Vec::new();
        let mut previous: Option<(NodeId, u32)> = None;
        for (step, visit) in plan.visits().iter().enumerate() {
            let (index, is_detached) = (visit.node(), step >= plan.attached().len());
            // The parent is an ancestor of the previous node, or that node itself. Climbing to it
            // needs no stack, and over a whole tree takes only as many steps as descending did.
            let parent = previous
                .filter(|_| visit.depth > 0)
                .map(|(node, depth)| scene.nth_ancestor(node, depth + 1 - visit.depth));
            let id = self.saved_id(visit, ids);
            let mut node =
                scene.spawn_admitted(parent.or(under.filter(|_| !is_detached)), is_detached, id);
            let geometry = self.document.geometry_index(index);
            let geometry = geometry.and_then(|index| self.geometries[index]);
            if let Some(extras) = self.document.extras(index) {
                node.set_extras(Some(extras));
            }
            init_node(
                &self.document,
                &mut node,
                index,
                geometry,
                self.file,
                &map_layers,
            );

            let node = node.id();
            match (parent, is_detached) {
                (None, false) => imported.roots.push(node),
                (None, true) => imported.detached_roots.push(node),
                _ => {}
            }
            imported.ids[index] = Some(node);
            previous = Some((node, visit.depth));
            let pending = self.document.skin(index).cloned();
            skinned.extend(pending.map(|pending| SkinnedNode { node, pending }));
            if let Source::Owned(document) = &mut self.document {
                document.nodes.release(index);
            }
        }

        // Skins, players, levels and components may refer to any node, so they are added once all nodes exist.
        for SkinnedNode { node, pending } in skinned {
            let joints = pending.joints.iter();
            let mut joints = joints.map(|joint| imported.node(joint.as_ref()?.get()));
            let skin = pending
                .skin
                .retargeted(|dead| joints.next().flatten().unwrap_or(dead));
            scene.put_skin(node, skin);
        }
        if !self.document.saved.players.is_empty() {
            for index in plan.visits().iter().map(Visit::node) {
                if let Some(pending) = self.document.saved.players.get(&index) {
                    insert_player(scene, index, pending, &imported);
                }
            }
        }
        if !self.document.levels.is_empty() {
            add_groups(scene, &self.document.levels, plan.attached(), &imported.ids);
        }
        if self.document.saved.has_level_groups {
            for (index, saved) in plan.saved_nodes(&self.document) {
                let group = saved.data().and_then(|data| data.level_group.as_deref());
                if let Some((node, group)) = imported.node(index).zip(group) {
                    add_saved_group(scene, node, group, &imported.ids);
                }
            }
        }
        let geometries = &self.geometries[self.document.meshes.geometries.len()..];
        let context = LoadContext::new(&self.document.saved, &imported.ids, geometries);
        let components = plan.saved_nodes(&self.document).flat_map(|(index, node)| {
            let id = imported.node(index).expect("it has been spawned");
            codecs
                .decode(node, &context)
                .map(move |component| (id, component))
        });
        scene.attach_all(components.collect());
        Ok(imported)
    }

    /// Checks that the import fits the scene's limits, and then adds the layers and the geometries.
    /// Returns the function that turns a mask of the file's layers into a mask of the scene's.
    fn admit(
        &mut self,
        plan: &Plan,
        scene: &mut Scene,
        under: Option<NodeId>,
        ids: StableIds,
    ) -> Result<impl Fn(Layers) -> Layers + use<>, Error> {
        self.turn_to(scene);
        let used = plan
            .visits()
            .iter()
            .filter_map(|visit| self.document.geometry_index(visit.node()));
        let missing = self.missing_geometries(scene, used);
        let height = |visits: &[Visit]| visits.iter().map(|visit| visit.depth).max();
        let is_new = |visit: &&Visit| self.saved_id(visit, ids).is_none();
        let map_layers = scene.admit(&Arrivals {
            under,
            nodes: plan.visits().len(),
            new_ids: plan.visits().iter().filter(is_new).count(),
            attached_height: height(plan.attached()),
            detached_height: height(plan.detached()),
            geometries: missing.len(),
            layer_names: &self.document.saved.layer_names,
        })?;
        self.add_geometries(scene, missing);
        Ok(map_layers)
    }

    /// Adds the document's geometries with these indexes, for which there is room.
    fn add_geometries(&mut self, scene: &mut Scene, missing: Vec<usize>) {
        let data = |index| self.document.geometry(index).expect("it was found wanting");
        for &index in &missing {
            self.geometries[index] = Some(add_geometry(scene, data(index)));
        }
        // A level may be a later geometry.
        let saved = &self.geometries[self.document.meshes.geometries.len()..];
        for index in missing
            .into_iter()
            .filter(|&index| !data(index).levels.is_empty())
        {
            let handle =
                |id: Option<GeometryId>| id.expect("a saved scene gets all its geometries");
            let levels = data(index).levels.iter();
            let levels =
                levels.map(|level| Level::new(handle(saved[level.content]), level.min_size));
            let set = scene.set_geometry_levels(handle(self.geometries[index]), levels);
            set.expect("the levels have been checked");
        }
    }

    fn saved_id(&self, visit: &Visit, ids: StableIds) -> Option<StableId> {
        let saved = self.document.nodes.saved(visit.node());
        saved
            .filter(|_| ids == StableIds::Saved)?
            .id
            .map(Into::into)
    }

    /// Forgets the geometries that it has added to any other scene.
    fn turn_to(&mut self, scene: &Scene) {
        if self.scene.replace(scene.key) != Some(scene.key) {
            let Document { meshes, saved, .. } = &*self.document;
            self.geometries = vec![None; meshes.geometries.len() + saved.geometries.len()];
        }
    }

    /// Those of some geometries that the scene lacks. A saved scene needs all its geometries, used or not.
    fn missing_geometries(&self, scene: &Scene, used: impl Iterator<Item = usize>) -> Vec<usize> {
        let (document, count) = (&*self.document, self.geometries.len());
        let mut is_seen = vec![false; count];
        let all = (document.meshes.geometries.len()..count).chain(used);
        let is_missing = |&index: &usize| {
            let present = self.geometries[index].and_then(|id| scene.geometry_shape(id).ok());
            document
                .geometry(index)
                .is_some_and(|geometry| present != Some(geometry.shape))
        };
        let first_uses = all.filter(|&index| !std::mem::replace(&mut is_seen[index], true));
        first_uses.filter(is_missing).collect()
    }
}

fn add_geometry(scene: &mut Scene, geometry: &GeometryData) -> GeometryId {
    let added = scene.add_geometry(geometry.shape).and_then(|id| {
        if !geometry.surface.is_empty() {
            scene.surface_mut(id)?.clone_from(&geometry.surface);
        }
        if geometry.batch_key != 0 {
            scene.set_geometry_batch_key(id, geometry.batch_key)?;
        }
        Ok(id)
    });
    added.expect("its bounds and the limit have been checked")
}

/// Gives `nodes[index]`, which has been spawned, its saved player.
fn insert_player(scene: &mut Scene, index: usize, pending: &PendingPlayer, imported: &Imported) {
    let mut player = pending.player.clone();
    for (target, node) in player.targets.iter_mut().zip(&pending.targets) {
        let spawned = node.and_then(|node| imported.node(node.get()));
        *target = spawned.unwrap_or(NodeId::DEAD);
    }
    let node = imported.node(index).expect("it has been spawned");
    scene.put_player(node, player, pending.is_still);
}

impl fmt::Debug for Importer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Importer").field(&*self.document).finish()
    }
}

// These are here, and not with the rest of `Document`, because reading knows nothing of importing.
impl Document {
    /// Like [`Importer::load`] with no options, but frees the document as the scene grows, so the
    /// two never take their full memory at once.
    ///
    /// Saved components stay [unknown](crate::gltf::UnknownComponents). To get them back, use
    /// [`into_scene_with`](Self::into_scene_with).
    ///
    /// # Errors
    /// Those of `Importer::load`.
    pub fn into_scene(self) -> Result<(Scene, Imported), Error> {
        self.into_scene_with(&Codecs::new())
    }

    /// As [`into_scene`](Self::into_scene), and reads saved components with `codecs`.
    ///
    /// # Errors
    /// Those of [`Importer::load`].
    pub fn into_scene_with(self, codecs: &Codecs) -> Result<(Scene, Imported), Error> {
        Importer::from_owned(self).with_codecs(codecs).load()
    }
}

/// What one import spawned.
#[derive(Clone, Debug)]
pub struct Imported {
    /// The handle of each node, by its index in the file.
    ids: Vec<Option<NodeId>>,
    /// The indexes of the imported scene's nodes, in depth-first order. Detached trees are left
    /// out.
    order: Vec<u32>,
    roots: Vec<NodeId>,
    detached_roots: Vec<NodeId>,
    animations: Animations,
    document: UniqueKey,
    /// The handle of each of the document's geometries that the scene had then.
    geometries: Vec<Option<GeometryId>>,
}

impl Imported {
    /// What the file's `nodes[index]` became, or `None` if it was not spawned.
    pub fn node(&self, index: usize) -> Option<NodeId> {
        *self.ids.get(index)?
    }

    /// Each node of the imported scene, as its index in the file and its handle, in depth-first
    /// order.
    pub fn nodes(&self) -> impl Iterator<Item = (usize, NodeId)> + Clone {
        let order = self.order.iter().map(|&index| index as usize);
        order.filter_map(|index| Some((index, self.node(index)?)))
    }

    /// The top nodes, in the file's order.
    pub fn roots(&self) -> &[NodeId] {
        &self.roots
    }

    /// The roots of the trees that were spawned [detached](crate::Scene::detach): those that a
    /// scene was saved with, and those outside the imported scene that hold joints of its skins.
    pub fn detached_roots(&self) -> &[NodeId] {
        &self.detached_roots
    }

    /// The node for each target of the file's [animations](Self::animations), to
    /// [add a player](Scene::insert_player) with. It is [dead](NodeId::DEAD) for one that was not spawned.
    pub fn targets(&self) -> impl ExactSizeIterator<Item = NodeId> + Clone {
        let indexes = self.animations.targets.iter();
        indexes.map(|&index| self.node(index).unwrap_or(NodeId::DEAD))
    }

    /// The document's [animations](Document::animations), which outlive it here.
    pub fn animations(&self) -> &[AnimationClip] {
        &self.animations.clips
    }
}

/// Which nodes an import spawns, and in what order.
struct Plan {
    visits: Vec<Visit>,
    /// How many of `visits` are attached. The attached nodes come first.
    attached: usize,
}

impl Plan {
    /// Plans the trees of `scenes[scene]`, or all attached trees if `scene` is `None`. After them
    /// come the detached trees of a saved scene, and then any other tree that holds a joint of a
    /// planned skin.
    fn new(document: &Document, scene: Option<usize>) -> Result<Self, Error> {
        let mut is_planned = vec![false; document.node_count()];
        let mut visits = Vec::new();
        let (Document { nodes, levels, .. }, mut roots) = (document, roots_of(document, scene)?);
        if !levels.is_empty() {
            // A coarser level is a root only if it has not come with its finest.
            roots.sort_by_key(|&root| levels.is_adopted(root));
        }
        for root in roots {
            match std::mem::replace(&mut is_planned[root], true) {
                true => {}
                false if levels.is_empty() => depth_first(nodes, root, &mut visits),
                false => levels.depth_first(nodes, root, &mut is_planned, &mut visits),
            }
        }
        let attached = visits.len();
        let mut add_tree = |root: usize, visits: &mut Vec<Visit>| {
            if !std::mem::replace(&mut is_planned[root], true) {
                depth_first(nodes, root, visits);
            }
        };
        for &root in &document.saved.detached {
            add_tree(root, &mut visits);
        }
        // `visits` grows during the loop, since a tree added for a joint may have skins of its own.
        let mut step = 0;
        while let Some(visit) = visits.get(step) {
            let pending = document.skin(visit.node());
            for joint in pending
                .iter()
                .flat_map(|pending| pending.joints.iter().flatten())
            {
                add_tree(document.forest.root_of(joint.get()), &mut visits);
            }
            step += 1;
        }
        Ok(Self { visits, attached })
    }

    fn visits(&self) -> &[Visit] {
        &self.visits
    }

    fn attached(&self) -> &[Visit] {
        &self.visits[..self.attached]
    }

    fn detached(&self) -> &[Visit] {
        &self.visits[self.attached..]
    }

    /// The `PLEACH_scene` extension of each planned node that has it, with the index of the node.
    fn saved_nodes<'a>(
        &'a self,
        document: &'a Document,
    ) -> impl Iterator<Item = (usize, &'a SavedNode)> {
        let nodes = self.visits.iter().map(Visit::node);
        nodes.filter_map(|index| Some((index, document.nodes.saved(index)?)))
    }
}

fn roots_of(document: &Document, scene: Option<usize>) -> Result<Vec<usize>, Error> {
    let Some(index) = scene else {
        let detached: hashbrown::HashSet<_> = document.saved.detached.iter().collect();
        let roots = document.forest.roots();
        return Ok(roots.filter(|root| !detached.contains(root)).collect());
    };
    let scenes = document.scene_count();
    let source = document.scenes.get(index);
    let source = source.ok_or(Error::NoSuchScene { index, scenes })?;
    Ok(source.nodes.iter().map(|node| node.get()).collect())
}
