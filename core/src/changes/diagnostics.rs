//! The queue of diagnostics.

use hashbrown::HashMap;

use crate::base::memory::{ShrinkingMap, heap_bytes};
use crate::types::Slot;
use crate::{Authority, Diagnostic, NodeId};

/// So many wait for a drain at most, since a program may never make one.
const MAX_KEPT: usize = 1 << 16;

#[derive(Debug, Default)]
pub(crate) struct Diagnostics {
    waiting: Vec<Diagnostic>,
    dropped: usize,
    /// By node, one bit for each writer whose conflict has been recorded.
    conflicts: HashMap<Slot, u8>,
}

impl Diagnostics {
    pub(crate) fn record(&mut self, diagnostic: Diagnostic) {
        if self.waiting.len() < MAX_KEPT {
            self.waiting.push(diagnostic);
        } else {
            self.dropped += 1;
        }
    }

    /// Records a conflict, unless this node and writer have had one.
    pub(crate) fn record_conflict(&mut self, node: NodeId, writer: Authority, what: Diagnostic) {
        let (seen, bit) = (
            self.conflicts.entry(node.slot()).or_default(),
            1 << writer as u8,
        );
        if std::mem::replace(seen, *seen | bit) & bit == 0 {
            self.record(what);
        }
    }

    pub(crate) fn drain(&mut self, into: &mut Vec<Diagnostic>) {
        into.append(&mut self.waiting);
        let dropped = std::mem::take(&mut self.dropped);
        into.extend((dropped > 0).then_some(Diagnostic::Overflow { dropped }));
    }

    pub(crate) fn forget(&mut self, node: Slot) {
        self.conflicts.remove_and_shrink(&node);
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.waiting) + self.conflicts.allocation_size()
    }
}
