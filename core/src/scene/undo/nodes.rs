//! Records of the hierarchy: where a node is, and whether it is there at all.
//!
//! The slots of a despawned subtree stay *parked* for as long as a record holds it. No other node gets them, so
//! its handles can come back.

use hashbrown::HashSet;

use super::journal::{Aspect, Record};
use crate::base::memory::heap_bytes;
use crate::storage::NO_GEOMETRY;
use crate::storage::{
    ATTACHED, Destination, ForestNode, Location, RowContent, RowExtras, Span, Storage,
};
use crate::tables::SideCopies;
use crate::{Cause, GeometryId, NodeId, NodeMap, NodeMut, Scene, Transform};

/// Where a node is in the hierarchy.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    /// It may be a hidden root.
    parent: NodeId,
    next_sibling: Option<NodeId>,
}

impl Place {
    fn of(storage: &Storage, at: Location) -> Self {
        Self {
            parent: storage.node(storage.parent(at)),
            next_sibling: storage.next_sibling(at).map(|next| storage.id(next)),
        }
    }

    /// It is the parent's end if the sibling has gone elsewhere.
    fn destination(self, storage: &Storage) -> Option<Destination> {
        let parent = storage.locate(self.parent).ok()?;
        let sibling = self.next_sibling.and_then(|next| storage.locate(next).ok());
        Some(
            match sibling.filter(|&next| storage.parent(next) == self.parent.slot()) {
                Some(next) => storage.place_before(next),
                None => storage.end_of(parent),
            },
        )
    }
}

/// The other place of a node that a step has moved.
struct Moved {
    node: NodeId,
    place: Place,
}

impl Record for Moved {
    fn swap(&mut self, scene: &mut Scene) -> Option<()> {
        let at = scene.storage.locate(self.node).ok()?;
        let checked = scene
            .plan_move(at, self.place.destination(&scene.storage)?)
            .ok()?;
        self.place = Place::of(&scene.storage, at);
        scene.apply_move(&checked);
        Some(())
    }
}

/// A subtree that is there on one side of a step alone.
struct Presence {
    root: NodeId,
    /// `None` while it is in the scene.
    despawned: Option<Box<Despawned>>,
}

struct Despawned {
    place: Place,
    /// In depth-first order.
    nodes: Vec<NodeId>,
    /// By node.
    rows: Vec<SavedRow>,
    data: SideCopies,
}

struct SavedRow {
    /// How far below the root it lies.
    level: u32,
    transform: Transform,
    geometry: Option<GeometryId>,
    extras: Option<Box<RowExtras>>,
}

impl Record for Presence {
    fn swap(&mut self, scene: &mut Scene) -> Option<()> {
        if let Some(despawned) = &self.despawned {
            let is_taken = |node: &&NodeId| scene.stable_ids.is_taken(node.slot(), &scene.storage);
            scene.check_node_room(despawned.nodes.len()).ok()?;
            scene
                .stable_ids
                .check_room(despawned.nodes.iter().filter(is_taken).count())
                .ok()?;
        }
        match self.despawned.take() {
            Some(despawned) => scene.revive(*despawned),
            None => {
                let subtree = scene.storage.subtree(scene.storage.locate(self.root).ok()?);
                scene.visit_backwards(subtree, |scene, at| {
                    let node = scene.storage.id(at);
                    for index in (0..scene.tables.components.count(node.slot())).rev() {
                        scene.detach_but_keep(node, index, Cause::Restore);
                    }
                });
                self.despawned = Some(scene.park(subtree));
            }
        }
        Some(())
    }

    fn heap_bytes(&self) -> usize {
        self.despawned.as_ref().map_or(0, |all| {
            let extras = all.rows.iter().filter(|row| row.extras.is_some()).count();
            size_of::<Despawned>()
                + heap_bytes(&all.nodes)
                + heap_bytes(&all.rows)
                + extras * size_of::<RowExtras>()
                + all.data.heap_bytes()
        })
    }

    fn parked_slots(&self) -> usize {
        self.despawned.as_ref().map_or(0, |all| all.nodes.len())
    }

    fn release(self: Box<Self>, scene: &mut Scene) {
        if let Some(despawned) = self.despawned {
            scene.storage.release_parked(&despawned.nodes);
            // Players can now give up on them.
            scene.tables.players.forget_rows();
            despawned.data.discard(&mut scene.deferred.panic);
        }
    }
}

impl Scene {
    /// Records where a node is, which is about to move.
    #[cold]
    pub(in crate::scene) fn record_place(&mut self, at: Location) {
        let (node, place) = (self.storage.id(at), Place::of(&self.storage, at));
        self.journal.record(Moved { node, place });
    }

    /// Records that the subtree of `root` is new.
    #[cold]
    pub(in crate::scene) fn record_spawn(&mut self, root: NodeId) {
        let record = Presence {
            root,
            despawned: None,
        };
        self.journal.record_once(root.0, Aspect::WholeNode, record);
    }

    /// Despawns a span of whole subtrees into the open step. Their detach hooks must have run.
    #[cold]
    pub(in crate::scene) fn record_despawn(&mut self, span: Span) {
        let storage = &self.storage;
        let roots =
            std::iter::successors(Some(span.first), |&at| storage.after_subtree_in(span, at));
        for root in Vec::from_iter(roots.map(|at| storage.id(at)))
            .into_iter()
            .rev()
        {
            let subtree = self.storage.subtree(self.storage.location(root.slot()));
            let despawned = Some(self.park(subtree));
            self.journal.record(Presence { root, despawned });
        }
    }

    /// Despawns a subtree, and returns all that it takes to bring that back.
    fn park(&mut self, subtree: Span) -> Box<Despawned> {
        let (storage, top) = (&self.storage, self.storage.depth(subtree.first));
        let (place, count) = (Place::of(storage, subtree.first), storage.count(subtree));
        let (mut nodes, mut rows) = (Vec::with_capacity(count), Vec::with_capacity(count));
        for at in storage.walk(subtree) {
            let RowContent {
                transform,
                geometry,
            } = storage.page(at.page()).content(at.row());
            nodes.push(storage.id(at));
            rows.push(SavedRow {
                level: storage.depth(at) - top,
                transform,
                geometry: self.geometries.handle(geometry),
                extras: storage.extras(at).and_then(RowExtras::own).map(Box::new),
            });
        }
        let data = self
            .tables
            .park(&nodes, &mut self.storage, &mut self.deferred.panic);
        let vacancies = self.storage.vacancies();
        self.remove_rows(subtree);
        self.storage.park(&nodes, vacancies);
        Box::new(Despawned {
            place,
            nodes,
            rows,
            data,
        })
    }

    fn revive(
        &mut self,
        Despawned {
            mut place,
            nodes,
            rows,
            data,
        }: Despawned,
    ) {
        let levels = || rows.iter().map(|row| row.level);
        let parent = self.storage.locate(place.parent);
        if parent
            .and_then(|parent| self.check_levels(parent, levels()))
            .is_err()
        {
            place.parent = self.storage.node(ATTACHED);
        }
        // An edit outside the journal may have given one of their stable ids to another node.
        let is_taken = |node: &&NodeId| self.stable_ids.is_taken(node.slot(), &self.storage);
        let renumbered = HashSet::<_>::from_iter(nodes.iter().filter(is_taken));
        let unposed = self
            .tables
            .skins
            .take_those_missing(&nodes, &mut self.storage);
        self.tables.players.forget_rows();

        let geometries = &self.geometries;
        let describe = |_: &Storage, index: usize| {
            let SavedRow {
                level,
                transform,
                geometry,
                ..
            } = rows[index];
            let geometry = geometries.slot(geometry).unwrap_or(NO_GEOMETRY);
            ForestNode {
                level,
                content: RowContent {
                    transform,
                    geometry,
                },
            }
        };
        // With no old handles, a map leaves every handle as it is.
        let mut map = NodeMap::default();
        self.storage.unpark(&nodes);
        self.storage
            .append_forest(place.parent.slot(), nodes.len(), describe, &mut map.new);
        debug_assert_eq!(map.new, nodes);
        let subtree = self.storage.subtree(self.storage.location(nodes[0].slot()));
        if let Some(to) = place
            .destination(&self.storage)
            .filter(|to| to.after != subtree.last)
        {
            self.storage.relocate(subtree, to);
        }

        for (node, row) in nodes.iter().zip(rows) {
            let at = self.storage.location(node.slot());
            match renumbered.contains(node) {
                true => self.stable_ids.issue(node.slot()),
                false => self.stable_ids.revive(node.slot()),
            }
            self.geometries
                .add_user(self.storage.geometry(at), node.slot());
            // Even a row without any inherits flags from its parent.
            self.storage
                .copy_extras_to(at, row.extras.as_deref().copied().unwrap_or_default());
        }
        self.tables.revive(data, &map, &mut self.storage);
        for (mesh, skin) in unposed {
            self.tables
                .skins
                .replace(&mut self.storage, mesh, Some(skin));
            NodeMut::new(self, self.storage.location(mesh)).mark_changed();
        }
        self.announce(&nodes);
        for node in &nodes {
            let at = self.storage.location(node.slot());
            self.changes.revived(&mut self.storage, at);
        }
        for &node in &nodes {
            self.run_attach_hooks(node, Cause::Restore);
        }
    }
}
