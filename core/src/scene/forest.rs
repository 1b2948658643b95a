//! Spawning from an array of parents.

use crate::handle::Slot;
use crate::storage::{Content, Seed, Storage};
use crate::{Error, GeometryId, NodeId, Scene, Transform};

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

        let seed = |_: &Storage, turn: usize| {
            let Visit { index, level } = order[turn];
            let content = Content {
                transform: nodes[index as usize].transform,
                geometry: geometries[index as usize],
            };
            Seed { level, content }
        };
        let mut planted = Vec::new();
        self.storage
            .append_forest(self.storage.slot(parent), nodes.len(), seed, &mut planted);
        let mut ids = planted.clone();
        for (visit, &id) in order.iter().zip(&planted) {
            ids[visit.index as usize] = id;
        }
        for (id, geometry) in ids.iter().zip(geometries) {
            self.register(*id, geometry);
        }
        for id in planted {
            self.announce(id);
        }
        Ok(ids)
    }
}

/// An entry of a parent array, in its turn.
#[derive(Clone, Copy)]
struct Visit {
    index: u32,
    level: u32,
}

/// Orders a parent array that is within the limit on nodes.
fn depth_first(nodes: &[NewNode]) -> Result<Vec<Visit>, Error> {
    const NONE: u32 = u32::MAX;
    for (index, node) in nodes.iter().enumerate() {
        if let Some(parent) = node.parent.filter(|&parent| parent >= nodes.len()) {
            return Err(Error::ParentIndex { index, parent });
        }
    }
    // The entry after the last stands for the parent of the roots.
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

/// An entry that no root reaches lies on a cycle or below one, so its ancestors come to repeat.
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
