//! Keeping the slots of despawned nodes, so that undo can bring their handles back.

use super::Storage;
use crate::NodeId;
use crate::base::slots::Vacancies;

impl Storage {
    /// What [`Storage::park`] needs from before the removal.
    pub(crate) fn vacancies(&self) -> Vacancies {
        self.slots.vacancies()
    }

    /// Keeps the slots of the nodes that have been removed since `before`.
    pub(crate) fn park(&mut self, nodes: &[NodeId], before: Vacancies) {
        self.slots
            .park(nodes.iter().map(|node| node.slot()), before);
    }

    /// Gives the next new rows these parked handles, in order.
    pub(crate) fn unpark(&mut self, nodes: &[NodeId]) {
        nodes
            .iter()
            .rev()
            .for_each(|node| self.slots.unpark(node.0));
    }

    pub(crate) fn release_parked(&mut self, nodes: &[NodeId]) {
        nodes
            .iter()
            .rev()
            .for_each(|node| self.slots.release_parked(node.slot()));
    }

    /// Whether a dead handle may yet come back.
    pub(crate) fn is_parked(&self, node: NodeId) -> bool {
        self.slots.is_parked(node.slot())
    }

    pub(crate) fn count_parked(&self) -> usize {
        self.slots.count_parked()
    }
}
