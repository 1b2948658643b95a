//! Things that went wrong where no caller could be given an error.

use std::fmt;

use hashbrown::HashMap;

use crate::handle::Slot;
use crate::memory::{Table, heap_bytes};
use crate::{Authority, Error, NodeId};

/// So many wait for a drain at most, since a program may never make one.
const MOST_KEPT: usize = 1 << 16;

/// Something that a program should hear of. The library prints nothing: see
/// [`Scene::drain_diagnostics`](crate::Scene::drain_diagnostics) and
/// [`DrawList::diagnostics`](crate::DrawList::diagnostics).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Diagnostic {
    /// A system was refused a transform that it does not own.
    #[non_exhaustive]
    WriteRefused {
        /// The node.
        node: NodeId,
        /// The system that owns its transform.
        owner: Authority,
        /// The system that was refused.
        writer: Authority,
    },
    /// A write landed on a transform that another system owns: a plain one, or one that followed a
    /// change of owner.
    #[non_exhaustive]
    OwnerOverridden {
        /// The node.
        node: NodeId,
        /// The system that owns its transform.
        owner: Authority,
    },
    /// An edit that a hook or a listener [deferred](crate::Context::defer) returned an error.
    #[non_exhaustive]
    DeferredEditFailed {
        /// The node whose hook or listener deferred it.
        node: NodeId,
        /// The error.
        error: Error,
    },
    /// A [behaviour](crate::Component::TICK) returned an error. What it wrote before that stays,
    /// and it runs, and may fail, again in the next tick.
    #[non_exhaustive]
    TickFailed {
        /// Its node.
        node: NodeId,
        /// The error.
        error: Error,
    },
    /// A clip has no geometry to mask with.
    #[non_exhaustive]
    ClipWithoutGeometry {
        /// The clip.
        node: NodeId,
    },
    /// A clip is in a view [without a stencil buffer](crate::View::without_stencil).
    #[non_exhaustive]
    ClipWithoutStencil {
        /// The clip.
        node: NodeId,
    },
    /// Earlier clips have taken all eight stencil bits. This one's descendants test its ancestors'.
    #[non_exhaustive]
    ClipWithoutBit {
        /// The clip.
        node: NodeId,
    },
    /// More came than are kept between drains, which is 65,536.
    #[non_exhaustive]
    Overflow {
        /// How many were left out.
        dropped: usize,
    },
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WriteRefused {
                node,
                owner,
                writer,
            } => write!(f, "{writer} was refused {node:?}, which {owner} owns"),
            Self::OwnerOverridden { node, owner } => {
                write!(f, "a write moved {node:?}, which {owner} owns")
            }
            Self::DeferredEditFailed { node, error } => {
                write!(f, "an edit that {node:?} deferred failed: {error}")
            }
            Self::TickFailed { node, error } => {
                write!(f, "a behaviour of {node:?} failed: {error}")
            }
            Self::ClipWithoutGeometry { node } => write!(f, "the clip {node:?} has no geometry"),
            Self::ClipWithoutStencil { node } => {
                write!(f, "the clip {node:?} is in a view without a stencil buffer")
            }
            Self::ClipWithoutBit { node } => write!(f, "no stencil bit is left for {node:?}"),
            Self::Overflow { dropped } => write!(f, "{dropped} more diagnostics were dropped"),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Diagnostics {
    waiting: Vec<Diagnostic>,
    dropped: usize,
    /// By node, one bit for each writer whose conflict has been recorded.
    conflicts: HashMap<Slot, u8>,
}

impl Diagnostics {
    pub(crate) fn record(&mut self, diagnostic: Diagnostic) {
        if self.waiting.len() < MOST_KEPT {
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
        self.conflicts.take_out(&node);
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.waiting) + self.conflicts.allocation_size()
    }
}
