//! Gives out the eight stencil bits.

use std::hash::Hash;

use super::draw::ListDetails;
use crate::storage::{DETACHED, Flag};
use crate::types::Slot;
use crate::{Diagnostic, NodeId, NodeRef, Scene, View};

/// A clip's part in a [`DrawList`](crate::DrawList): draw the node's geometry with colour and depth
/// writes off, and set one bit of the stencil buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ClipMask {
    /// The node. It may itself be out of view, or on another layer.
    pub node: NodeId,
    /// The bit, as a mask: 1, 2, 4 and so on.
    pub bit: u8,
}

/// A drawn node, or an ancestor of one.
#[derive(Clone, Copy)]
pub(super) struct Ancestor {
    node: Slot,
    /// The bits that its descendants test.
    passed_on: u8,
}

impl ListDetails {
    /// Finds the clips at and above `nodes`, which are in depth-first order. Each ancestor is
    /// visited once.
    pub(super) fn give_out_stencil_bits(
        &mut self,
        scene: &Scene,
        view: &View,
        nodes: &[NodeId],
        path: &mut Vec<Ancestor>,
    ) {
        let storage = &scene.storage;
        let blank = Ancestor {
            node: DETACHED,
            passed_on: 0,
        };
        // By depth, so the first stands for the hidden root.
        path.clear();
        for node in nodes {
            let at = storage.location(node.slot());
            let depth = storage.depth(at) as usize;
            path.resize(depth + 1, blank);
            let mut new = depth + 1;
            for node in storage.self_and_ancestors(at).map(|at| storage.slot(at)) {
                if path[new - 1].node == node {
                    break;
                }
                new -= 1;
                path[new].node = node;
            }
            for index in new..=depth {
                let at = storage.location(path[index].node);
                let clips = storage.has_flag(at, Flag::Clip);
                let bit = clips.then(|| self.take_bit(NodeRef::new(scene, at), view));
                path[index].passed_on = path[index - 1].passed_on | bit.unwrap_or(0);
            }
            self.stencil_tests.push(path[depth - 1].passed_on);
        }
        if self.masks.is_empty() {
            self.stencil_tests.clear();
        }
    }

    /// The next bit, or none and a diagnostic.
    fn take_bit(&mut self, clip: NodeRef<'_>, view: &View) -> u8 {
        let node = clip.id();
        let refusal = match 1u8.checked_shl(self.masks.len() as u32) {
            _ if !clip.has_geometry() => Diagnostic::ClipWithoutGeometry { node },
            _ if !view.has_stencil => Diagnostic::ClipWithoutStencil { node },
            None => Diagnostic::ClipWithoutBit { node },
            Some(bit) => {
                self.masks.push(ClipMask { node, bit });
                return bit;
            }
        };
        self.diagnostics.push(refusal);
        0
    }
}
