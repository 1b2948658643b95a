//! Things that went wrong where no caller could be given an error.

use std::fmt;

use crate::{Authority, Error, NodeId};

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
    /// Earlier clips have taken all eight stencil bits. This clip's descendants test only the bits
    /// of the clips above it.
    #[non_exhaustive]
    ClipWithoutBit {
        /// The clip.
        node: NodeId,
    },
    /// More than 65,536 diagnostics were recorded between two drains, and the rest were dropped.
    #[non_exhaustive]
    Overflow {
        /// How many were left out.
        dropped: usize,
    },
    /// A target of a player has been despawned. The player goes on without it.
    #[non_exhaustive]
    TargetDespawned {
        /// The player's node.
        node: NodeId,
        /// The node that has gone.
        target: NodeId,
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
            Self::TargetDespawned { node, target } => {
                write!(f, "the player of {node:?} has lost {target:?}")
            }
            Self::Overflow { dropped } => write!(f, "{dropped} more diagnostics were dropped"),
        }
    }
}
