//! Spawns a document's nodes. All that can fail is checked before the first.

use std::fmt;

use super::hierarchy::Visit;
use super::json::Whole;
use super::save::{Checked, Codecs, Handles};
use super::shapes::{Deformation, Geometry, Rig};
use super::{Document, Error, Imported};
use crate::handle::SceneKey;
use crate::scene::Arrivals;
use crate::{GeometryId, Layers, NodeId, NodeMut, Scene};

/// Spawns the scenes of a [`Document`], any number of times. An error leaves the scene as it was.
///
/// Each mesh in use becomes one geometry, which every import by this importer shares. If that
/// geometry has since been removed or given other bounds, the next import adds a fresh one.
pub struct Importer<'a> {
    document: &'a Document,
    codecs: Option<&'a Codecs>,
    file: Option<u32>,
    /// By index into the document's geometries.
    geometries: Vec<Option<GeometryId>>,
    /// The scene that those belong to.
    scene: Option<SceneKey>,
}

/// The nodes of one import, in the order of spawning.
struct Plan {
    visits: Vec<Visit>,
    /// How many of them are attached. They come first.
    attached: usize,
}

impl<'a> Importer<'a> {
    /// An importer that has added no geometry yet.
    pub fn new(document: &'a Document) -> Self {
        Self {
            document,
            codecs: None,
            file: None,
            geometries: Vec::new(),
            scene: None,
        }
    }

    /// Reads saved components with these. Others are kept as
    /// [`UnknownComponents`](super::UnknownComponents).
    #[must_use]
    pub fn codecs(mut self, codecs: &'a Codecs) -> Self {
        self.codecs = Some(codecs);
        self
    }

    /// Gives the nodes' [references](crate::AssetRefs) this number for the file, unless they were
    /// saved with one.
    #[must_use]
    pub fn file(mut self, number: u32) -> Self {
        self.file = Some(number);
        self
    }

    /// Makes a new scene of the [default one](Document::default_scene). Of a saved scene, it also
    /// restores the stable ids, their counter and the origin, which an import leaves out.
    pub fn load(&mut self) -> Result<(Scene, Imported), Error> {
        let mut scene = Scene::new();
        scene.set_origin(self.document.saved.origin)?;
        scene.skip_stable_ids_to(self.document.saved.next_id);
        let roots = self.roots_of(self.document.default_scene())?;
        let imported = self.import_trees(&mut scene, None, &roots, true)?;
        Ok((scene, imported))
    }

    /// Spawns the [default scene](Document::default_scene) as the last children of `under`, or as
    /// the last roots. A file without scenes gives all its nodes.
    pub fn import(&mut self, scene: &mut Scene, under: Option<NodeId>) -> Result<Imported, Error> {
        let roots = self.roots_of(self.document.default_scene())?;
        self.import_trees(scene, under, &roots, false)
    }

    /// Like [`import`](Self::import), for the file's `scenes[index]`.
    pub fn import_scene(
        &mut self,
        scene: &mut Scene,
        under: Option<NodeId>,
        index: usize,
    ) -> Result<Imported, Error> {
        let roots = self.roots_of(Some(index))?;
        self.import_trees(scene, under, &roots, false)
    }

    fn roots_of(&self, scene: Option<usize>) -> Result<Vec<usize>, Error> {
        let Some(index) = scene else {
            let mut roots: Vec<usize> = self.document.forest.roots().collect();
            let detached: hashbrown::HashSet<_> = self.document.saved.detached.iter().collect();
            roots.retain(|root| !detached.contains(root));
            return Ok(roots);
        };
        let scenes = self.document.scene_count();
        let source = self
            .document
            .scenes
            .get(index)
            .ok_or(Error::NoSuchScene { index, scenes })?;
        Ok(source.nodes.iter().map(|node| node.get()).collect())
    }

    fn import_trees(
        &mut self,
        scene: &mut Scene,
        under: Option<NodeId>,
        roots: &[usize],
        keeps_ids: bool,
    ) -> Result<Imported, Error> {
        let document = self.document;
        let plan = self.plan(roots);
        let wanted = self.missing_geometries(scene, &plan);
        let depth = |visits: &[Visit]| visits.iter().map(|visit| visit.level).max();
        let (attached, detached) = plan.visits.split_at(plan.attached);
        let saved_id = |visit: &Visit| document.nodes.saved(visit.node()).filter(|_| keeps_ids)?.id;
        let arrivals = Arrivals {
            under,
            nodes: plan.visits.len(),
            new_ids: plan
                .visits
                .iter()
                .filter(|visit| saved_id(visit).is_none())
                .count(),
            names: plan
                .visits
                .iter()
                .filter(|v| !document.nodes.name(v.node()).is_empty())
                .count(),
            attached_height: depth(attached),
            detached_height: depth(detached),
            geometries: wanted.len(),
            layer_names: &document.saved.layer_names,
        };
        let no_codecs = Codecs::new();
        let codecs = self.codecs.unwrap_or(&no_codecs);
        let saved = || {
            plan.visits
                .iter()
                .filter_map(|v| Some((v.node(), document.nodes.saved(v.node())?)))
        };
        for (index, node) in saved() {
            codecs.check(index, node)?;
        }
        let translate = scene.admit(&arrivals)?;

        for index in wanted {
            let geometry = document.geometry(index).expect("it was found wanting");
            self.geometries[index] = Some(add_geometry(scene, geometry));
        }
        let mut imported = Imported {
            ids: vec![None; document.node_count()],
            order: attached.iter().map(|visit| visit.node() as u32).collect(),
            roots: Vec::new(),
            detached_roots: Vec::new(),
        };
        let mut ancestors: Vec<NodeId> = Vec::new();
        for (turn, visit) in plan.visits.iter().enumerate() {
            ancestors.truncate(visit.level as usize);
            let (parent, is_detached) = (ancestors.last().copied(), turn >= plan.attached);
            let id = saved_id(visit).map(Into::into);
            let mut node =
                scene.spawn_admitted(parent.or(under.filter(|_| !is_detached)), is_detached, id);
            self.furnish(&mut node, visit.node(), &translate);
            let roots = if is_detached {
                &mut imported.detached_roots
            } else {
                &mut imported.roots
            };
            roots.extend(parent.is_none().then(|| node.id()));
            imported.ids[visit.node()] = Some(node.id());
            ancestors.push(node.id());
        }

        // Skins and components may name any node, so they wait for all.
        let spawned = |visit: &Visit| imported.ids[visit.node()].expect("it has been spawned");
        for visit in &plan.visits {
            if let Some(rig) = document.rig(visit.node()) {
                let mut joints = rig
                    .joints
                    .iter()
                    .map(|joint| imported.node(joint.as_ref()?.get()));
                let skin = rig
                    .skin
                    .retargeted(|dead| joints.next().flatten().unwrap_or(dead));
                scene.put_skin(spawned(visit), skin);
            }
        }
        let handles = Handles::of(&document.saved, &imported);
        let components = saved().flat_map(|(index, node)| {
            let id = imported.node(index).expect("it has been spawned");
            codecs
                .decode(node, &handles)
                .map(move |component| (id, component))
        });
        scene.attach_all(components.collect());
        Ok(imported)
    }

    /// The trees under `roots`, then the detached ones of a saved scene, then any with a joint.
    fn plan(&self, roots: &[usize]) -> Plan {
        let Document {
            nodes,
            forest,
            saved,
            ..
        } = self.document;
        let mut is_planned = vec![false; nodes.len()];
        let mut visits = Vec::new();
        let mut add_tree = |root: usize, visits: &mut Vec<Visit>| {
            if !std::mem::replace(&mut is_planned[root], true) {
                super::hierarchy::depth_first(nodes, root, visits);
            }
        };
        roots.iter().for_each(|&root| add_tree(root, &mut visits));
        let attached = visits.len();
        saved
            .detached
            .iter()
            .for_each(|&root| add_tree(root, &mut visits));
        let mut turn = 0;
        while let Some(visit) = visits.get(turn) {
            let joints = self
                .document
                .rig(visit.node())
                .into_iter()
                .flat_map(|rig| rig.joints.iter());
            for joint in joints.flatten() {
                add_tree(forest.root_of(joint.get()), &mut visits);
            }
            turn += 1;
        }
        Plan { visits, attached }
    }

    /// The geometries that an import needs and the scene lacks. A saved scene needs all its own.
    fn missing_geometries(&mut self, scene: &Scene, plan: &Plan) -> Vec<usize> {
        let document = self.document;
        let count = document.shapes.geometries.len() + document.saved.geometries.len();
        if self.scene.replace(scene.key) != Some(scene.key) {
            self.geometries = vec![None; count];
        }
        let mut is_seen = vec![false; count];
        let used = plan
            .visits
            .iter()
            .filter_map(|visit| document.geometry_of(visit.node()));
        let all = (document.shapes.geometries.len()..count).chain(used);
        let is_missing = |&index: &usize| {
            let present = self.geometries[index].and_then(|id| scene.geometry_shape(id).ok());
            document
                .geometry(index)
                .is_some_and(|geometry| present != Some(geometry.shape))
        };
        let first_uses = all.filter(|&index| !std::mem::replace(&mut is_seen[index], true));
        first_uses.filter(is_missing).collect()
    }

    fn furnish(&self, node: &mut NodeMut<'_>, index: usize, translate: &impl Fn(Layers) -> Layers) {
        let (document, source) = (self.document, &self.document.nodes.all[index]);
        match document.nodes.matrix(index) {
            Some(matrix) => node.set_local_matrix(matrix),
            None => node.set_transform(source.transform),
        };
        let geometry = document
            .geometry_of(index)
            .and_then(|index| self.geometries[index]);
        node.set_geometry(geometry)
            .expect("it has just been checked");
        let name = document.nodes.name(index);
        if !name.is_empty() {
            node.set_name(name);
        }
        if let Some(refs) = document
            .asset_refs(index)
            .filter(|refs| *refs != Default::default())
        {
            node.set_asset_refs(refs.with_file(refs.file().or(self.file)));
        }
        if let Some(rare) = source.rare() {
            if let Some(position) = rare.precise_position {
                node.set_precise_position(position);
            }
            if rare.extras.is_some() || rare.prefab.is_some() {
                node.set_extras(rare.extras.clone())
                    .set_prefab_source(rare.prefab.as_deref());
            }
            let is_lost = matches!(
                document.shapes.deformation(index, source),
                Some(Deformation::Unknown)
            );
            node.set_visible(!rare.is_hidden).set_never_cull(is_lost);
        }
        if let Some(saved) = document.nodes.saved(index) {
            saved.restore(node, translate);
        }
    }
}

impl Document {
    /// Those of meshes and instances come first, and then the saved ones.
    fn geometry(&self, index: usize) -> Option<&Geometry> {
        match index.checked_sub(self.shapes.geometries.len()) {
            Some(saved) => self.saved.geometries.get(saved),
            None => self.shapes.geometries[index].as_ref(),
        }
    }

    fn geometry_of(&self, index: usize) -> Option<usize> {
        let node = &self.nodes.all[index];
        if let Some(&Deformation::Instanced(crowd)) = self.shapes.deformation(index, node) {
            return Some(crowd);
        }
        let saved = || self.nodes.saved(index)?.geometry.map(Whole::get);
        node.mesh()
            .or_else(|| Some(self.shapes.geometries.len() + saved()?))
    }

    fn rig(&self, index: usize) -> Option<&Rig> {
        let Checked { rigs, .. } = &self.saved;
        match self.shapes.deformation(index, &self.nodes.all[index]) {
            Some(Deformation::Skinned(rig)) => Some(rig),
            _ if rigs.is_empty() => None,
            _ => rigs.get(&index),
        }
    }
}

fn add_geometry(scene: &mut Scene, geometry: &Geometry) -> GeometryId {
    let added = scene.add_geometry(geometry.shape).and_then(|id| {
        if geometry.triangles.is_some() || geometry.mask.is_some() {
            scene.set_geometry_triangles(id, geometry.triangles.clone())?;
            scene.set_geometry_mask(id, geometry.mask.clone())?;
        }
        Ok(id)
    });
    added.expect("its bounds and the limit have been checked")
}

impl fmt::Debug for Importer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Importer").field(self.document).finish()
    }
}
