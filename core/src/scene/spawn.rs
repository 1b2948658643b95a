//! Adding nodes, one at a time or from an array of parents.

use crate::storage::{ForestNode, Location, RowContent, Storage};
use crate::types::Slot;
use crate::{Error, GeometryId, NodeId, Scene, StableId, Transform};

/// # Spawning
impl Scene {
    /// Adds a node as the last child of `parent`, or as the last root. It has the identity
    /// transform and no geometry.
    ///
    /// Spawning a large tree is fastest in depth-first order, or through
    /// [`spawn_forest`](Self::spawn_forest).
    ///
    /// # Errors
    /// [`Error::DeadNode`], [`Error::Limit`] and [`Error::StableIdsExhausted`].
    pub fn spawn(&mut self, parent: Option<NodeId>) -> Result<NodeId, Error> {
        let parent = self.locate_parent(parent)?;
        self.storage.prefetch_insertion(parent);
        self.check_room(1)?;
        self.check_depth(parent, 0)?;
        Ok(self.append(parent, None))
    }

    /// As [`spawn`](Self::spawn), but restores a saved stable id. Later nodes get greater ones.
    ///
    /// An id below the [next](Self::next_stable_id) costs a [search](Self::find_by_stable_id) for
    /// it.
    ///
    /// # Errors
    /// Those of `spawn`, and [`Error::DuplicateStableId`].
    pub fn spawn_with_stable_id(
        &mut self,
        parent: Option<NodeId>,
        id: StableId,
    ) -> Result<NodeId, Error> {
        id.0.checked_add(1).ok_or(Error::StableIdsExhausted)?;
        if self.find_by_stable_id(id).is_some() {
            return Err(Error::DuplicateStableId(id));
        }
        let parent = self.locate_parent(parent)?;
        self.check_node_room(1)?;
        self.check_depth(parent, 0)?;
        Ok(self.append(parent, Some(id)))
    }

    /// The stable id that the next new node gets.
    pub fn next_stable_id(&self) -> StableId {
        self.stable_ids.next()
    }

    /// Makes sure that no new node gets a stable id below `next`. The counter never goes back.
    pub fn skip_stable_ids_to(&mut self, next: StableId) {
        self.stable_ids.skip_to(next);
    }

    /// Adds a node that is known to be within the limits. It gets the saved `id`, which no other
    /// node may have, or else the next stable id.
    #[inline(always)]
    pub(super) fn append(&mut self, parent: Location, id: Option<StableId>) -> NodeId {
        let node = self.storage.append_child(parent);
        match id {
            Some(id) => self.stable_ids.assign(node.slot(), id),
            None => self.stable_ids.issue(node.slot()),
        }
        if self
            .changes
            .spawned(&mut self.storage, &self.tables.listeners, node)
            && self.is_recording()
        {
            self.record_spawn(node);
        }
        node
    }

    /// Gives a node that [`Storage::append_forest`] added its stable id, and counts it as a user of
    /// its geometry.
    #[inline]
    pub(super) fn register(&mut self, node: NodeId, geometry: Slot) {
        self.stable_ids.issue(node.slot());
        self.geometries.add_user(geometry, node.slot());
    }
}

/// One entry of the array that [`Scene::spawn_forest`] takes.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct NewNode {
    parent: Option<usize>,
    transform: Transform,
    geometry: Option<GeometryId>,
}

impl NewNode {
    /// A root with the identity transform and no geometry.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets its parent, as an index into the same array.
    pub fn with_parent(self, parent: Option<usize>) -> Self {
        Self { parent, ..self }
    }

    /// Sets its local transform.
    pub fn with_transform(self, transform: Transform) -> Self {
        Self { transform, ..self }
    }

    /// Sets its geometry.
    pub fn with_geometry(self, geometry: Option<GeometryId>) -> Self {
        Self { geometry, ..self }
    }
}

/// # Spawning in bulk
impl Scene {
    /// Adds a forest under `under`, or as the last roots, in time linear in its size.
    ///
    /// `nodes` may be in any order, and siblings keep the order that they have in it. The handles
    /// come back in that order too, and the stable ids rise in it.
    ///
    /// ```
    /// use pleach::{NewNode, Scene};
    ///
    /// let mut scene = Scene::new();
    /// let ids = scene.spawn_forest(None, &[NewNode::new().with_parent(Some(1)), NewNode::new()])?;
    /// assert_eq!(scene.node(ids[0])?.parent(), Some(ids[1]));
    /// # Ok::<(), pleach::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::DeadNode`], [`Error::DeadGeometry`], [`Error::ParentIndex`],
    /// [`Error::ParentCycle`], [`Error::Limit`] and [`Error::StableIdsExhausted`].
    pub fn spawn_forest(
        &mut self,
        under: Option<NodeId>,
        nodes: &[NewNode],
    ) -> Result<Vec<NodeId>, Error> {
        let parent = self.locate_parent(under)?;
        self.check_room(nodes.len())?;
        let geometry = |node: &NewNode| self.geometries.slot(node.geometry);
        let geometries: Vec<Slot> = nodes.iter().map(geometry).collect::<Result<_, _>>()?;
        let order = depth_first(nodes)?;
        self.check_levels(parent, order.iter().map(|visit| visit.level))?;

        let describe = |_: &Storage, position: usize| {
            let Visit { index, level } = order[position];
            let content = RowContent {
                transform: nodes[index as usize].transform,
                geometry: geometries[index as usize],
            };
            ForestNode { level, content }
        };
        let mut depth_first_ids = Vec::new();
        self.storage.append_forest(
            self.storage.slot(parent),
            nodes.len(),
            describe,
            &mut depth_first_ids,
        );
        let mut ids = depth_first_ids.clone();
        for (visit, &id) in order.iter().zip(&depth_first_ids) {
            ids[visit.index as usize] = id;
        }
        for (id, geometry) in ids.iter().zip(geometries) {
            self.register(*id, geometry);
        }
        for (id, visit) in depth_first_ids.into_iter().zip(order) {
            if visit.level == 0 && self.is_recording() {
                self.record_spawn(id);
            }
            let is_watched = self
                .changes
                .spawned(&mut self.storage, &self.tables.listeners, id);
            if !is_watched {
                break;
            }
        }
        Ok(ids)
    }
}

/// One step of a depth-first walk over a parent array.
#[derive(Clone, Copy)]
struct Visit {
    /// The entry's index in the array.
    index: u32,
    /// How many ancestors it has in the array.
    level: u32,
}

/// Puts the entries of a parent array in depth-first order, and checks their parents. The array
/// must be within the limit on nodes, so that its indexes fit a `u32`.
fn depth_first(nodes: &[NewNode]) -> Result<Vec<Visit>, Error> {
    const NONE: u32 = u32::MAX;
    for (index, node) in nodes.iter().enumerate() {
        if let Some(parent) = node.parent.filter(|&parent| parent >= nodes.len()) {
            return Err(Error::ParentIndex { index, parent });
        }
    }
    // The extra entry at the end of `first_child` stands for the parent of the roots.
    let mut first_child = vec![NONE; nodes.len() + 1];
    let mut next_sibling = vec![NONE; nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        let first = &mut first_child[node.parent.unwrap_or(nodes.len())];
        next_sibling[index] = std::mem::replace(first, index as u32);
    }

    let mut order = Vec::with_capacity(nodes.len());
    let visit = |index, level| (index != NONE).then_some(Visit { index, level });
    let mut pending = Vec::from_iter(visit(first_child[nodes.len()], 0));
    while let Some(next @ Visit { index, level }) = pending.pop() {
        order.push(next);
        pending.extend(visit(next_sibling[index as usize], level));
        pending.extend(visit(first_child[index as usize], level + 1));
    }
    match entry_on_a_cycle(nodes, &order) {
        Some(index) => Err(Error::ParentCycle { index }),
        None => Ok(order),
    }
}

/// Finds an entry on a cycle, if the walk from the roots has missed any entry. A missed entry lies
/// on a cycle or below one, so the first of its ancestors to repeat is on the cycle.
fn entry_on_a_cycle(nodes: &[NewNode], reached: &[Visit]) -> Option<usize> {
    if reached.len() == nodes.len() {
        return None;
    }
    let mut seen = vec![false; nodes.len()];
    for visit in reached {
        seen[visit.index as usize] = true;
    }
    let unreached = seen.iter().position(|seen| !seen);
    std::iter::successors(unreached, |&index| nodes[index].parent)
        .find(|&index| std::mem::replace(&mut seen[index], true))
}
