//! One node's attributes, taken out of the columns.

use pleach_simd::{Bounds, IDENTITY, Local, Matrix};

use crate::handle::Slot;
use crate::{NodeId, Transform};

/// The geometry of a row that has none.
pub(crate) const NO_GEOMETRY: Slot = Slot(0);

/// What a new row starts with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Content {
    pub(crate) transform: Transform,
    pub(crate) geometry: Slot,
}

impl Content {
    pub(super) const BLANK: Self = Self {
        transform: Transform::IDENTITY,
        geometry: NO_GEOMETRY,
    };
}

/// Everything that moves when a row moves, but its [baggage](super::baggage).
#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub(super) id: NodeId,
    pub(super) depth: u32,
    pub(super) local: Local,
    /// `None` if the node has moved, since the next update replaces it then.
    pub(super) world: Option<RowWorld>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RowWorld {
    pub(super) matrix: Matrix,
    pub(super) bounds: Bounds,
    pub(super) boxed: bool,
    pub(super) reboxed: bool,
}

impl Row {
    #[inline]
    pub(super) fn new(id: NodeId, parent: Slot, depth: u32, content: Content) -> Self {
        let mut local = Local {
            geometry: content.geometry.0,
            parent: parent.0,
            ..Local::IDENTITY
        };
        content.transform.write_to(&mut local);
        Self {
            id,
            depth,
            local,
            world: None,
        }
    }

    /// A row that is its own parent, and whose world matrix is the identity for good.
    pub(super) fn hidden_root(id: NodeId) -> Self {
        let world = Some(RowWorld {
            matrix: IDENTITY,
            bounds: Bounds::ABSENT,
            boxed: false,
            reboxed: false,
        });
        Self {
            world,
            ..Self::new(id, id.slot(), 0, Content::BLANK)
        }
    }
}
