//! The queue of diagnostics.

use hashbrown::HashMap;

use crate::base::memory::{ShrinkingMap, heap_bytes};
use crate::types::Slot;
use crate::{Authority, Diagnostic, NodeId};

/// The most diagnostics that are kept between drains. A program may never drain them.
const MAX_KEPT: usize = 1 << 16;

/// The diagnostics that wait for the caller to drain them.
#[derive(Debug, Default)]
pub(super) struct Diagnostics {
    waiting: Vec<Diagnostic>,
    /// How many have been left out since the last drain because the queue was full.
    dropped: usize,
    /// By node, one bit for each [`Authority`] whose conflicting write has been recorded.
    conflicts: HashMap<Slot, u8>,
}

impl Diagnostics {
    pub(super) fn record(&mut self, diagnostic: Diagnostic) {
        if self.waiting.len() < MAX_KEPT {
            self.waiting.push(diagnostic);
        } else {
            self.dropped += 1;
        }
    }

    /// Records a conflict of ownership, unless one has been recorded for this node and writer.
    pub(super) fn record_conflict(
        &mut self,
        node: NodeId,
        writer: Authority,
        diagnostic: Diagnostic,
    ) {
        let (seen, bit) = (
            self.conflicts.entry(node.slot()).or_default(),
            1 << writer as u8,
        );
        if std::mem::replace(seen, *seen | bit) & bit == 0 {
            self.record(diagnostic);
        }
    }

    pub(super) fn drain(&mut self, into: &mut Vec<Diagnostic>) {
        into.append(&mut self.waiting);
        let dropped = std::mem::take(&mut self.dropped);
        into.extend((dropped > 0).then_some(Diagnostic::Overflow { dropped }));
    }

    pub(super) fn has_conflicts(&self) -> bool {
        !self.conflicts.is_empty()
    }

    /// Forgets the conflicts of a dying node, so that those of its slot's next node are recorded.
    pub(super) fn forget(&mut self, node: Slot) {
        self.conflicts.remove_and_shrink(&node);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.waiting) + self.conflicts.allocation_size()
    }
}
