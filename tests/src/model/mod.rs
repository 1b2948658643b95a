//! The reference model: a pointer tree that is slow and plainly right.
//!
//! Handles are opaque, so the model takes them from the scene under test. An edit that makes none
//! checks and applies itself. One that does is a `may_*` check, then a call with the new handles.

mod create;
mod edit;
pub(crate) mod matrix;
pub(crate) mod query;
mod removals;
mod tree;

use pleach::internals::Tuning;
use pleach::{Error, GeometryId, NodeId};

pub(crate) use create::Sprout;
use removals::Removals;
pub(crate) use tree::{Change, Local, Place, Tree};

/// Either the outcome, or every error that applies. Which of several is reported is not promised.
pub(crate) type Verdict<T = ()> = Result<T, Vec<Error>>;

fn verdict(faults: impl IntoIterator<Item = Error>) -> Verdict {
    let faults: Vec<Error> = faults.into_iter().collect();
    if faults.is_empty() {
        Ok(())
    } else {
        Err(faults)
    }
}

#[derive(Clone)]
pub(crate) struct Model {
    /// All that a snapshot holds.
    pub(crate) tree: Tree,
    pub(crate) removals: Removals,
    limits: Tuning,
    /// Counts the calls that made nodes.
    clock: u64,
}

impl Model {
    pub(crate) fn new(limits: Tuning) -> Self {
        Self {
            tree: Tree::default(),
            removals: Removals::default(),
            limits,
            clock: 0,
        }
    }

    fn dead_nodes(&self, ids: impl IntoIterator<Item = NodeId>) -> impl Iterator<Item = Error> {
        ids.into_iter()
            .filter(|&id| !self.tree.contains(id))
            .map(Error::DeadNode)
    }

    fn dead_geometry(&self, id: Option<GeometryId>) -> Option<Error> {
        id.filter(|id| !self.tree.geometries.contains_key(id))
            .map(Error::DeadGeometry)
    }

    pub(crate) fn alive(&self, ids: impl IntoIterator<Item = NodeId>) -> Verdict {
        verdict(self.dead_nodes(ids))
    }

    /// Applies `edit` to every item in order, or to none.
    pub(crate) fn batch<T: Copy>(
        &mut self,
        items: &[T],
        edit: impl Fn(&mut Self, T) -> Verdict,
    ) -> Verdict {
        let mut trial = self.clone();
        verdict(
            items
                .iter()
                .filter_map(|&item| edit(&mut trial, item).err())
                .flatten(),
        )?;
        *self = trial;
        Ok(())
    }

    pub(crate) fn restore(&mut self, saved: &Tree) {
        for id in self.tree.order() {
            let killed = !saved.contains(id);
            if killed || (self.tree.is_attached(id) && !saved.is_attached(id)) {
                self.removals.report([id]);
            }
        }
        let revived = saved
            .order()
            .into_iter()
            .filter(|&id| !self.tree.contains(id));
        self.removals.count_as_reported(revived);
        self.removals.forget(&saved.walk(&saved.roots));
        self.tree = saved.clone();
        for node in self.tree.nodes.values_mut() {
            node.change = Change::Possible;
        }
    }
}
