//! Assigns the eight bits of the stencil buffer to the clips of a draw list.

use super::draw::ListDetails;
use crate::storage::{AncestorPath, Flag};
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

/// A set of the eight bits of a stencil buffer.
pub(super) type StencilBits = u8;

impl ListDetails {
    /// Assigns bits to the clips at and above `nodes`, which are in depth-first order, and records
    /// the bits that each node has to test. Each ancestor is visited once.
    pub(super) fn assign_stencil_bits(
        &mut self,
        scene: &Scene,
        view: &View,
        nodes: &[NodeId],
        path: &mut AncestorPath<StencilBits>,
    ) {
        let storage = &scene.storage;
        path.clear();
        for node in nodes {
            // Each row passes on to its descendants the bits of the clips at and above it.
            let passed_on = path.visit(storage, storage.location(node.slot()), |above, at| {
                let clips = storage.has_flag(at, Flag::Clip);
                let own = clips.then(|| self.take_bit(NodeRef::new(scene, at), view));
                above.unwrap_or(&0) | own.unwrap_or(0)
            });
            // A clip never masks itself, so a node tests the bits that its parent passes on.
            let from_parent = passed_on.iter().nth_back(1);
            self.stencil_tests.push(from_parent.copied().unwrap_or(0));
        }
        if self.masks.is_empty() {
            self.stencil_tests.clear();
        }
    }

    /// Assigns the next free bit to a clip. If the clip cannot have one, it records a diagnostic
    /// and returns 0.
    fn take_bit(&mut self, clip: NodeRef<'_>, view: &View) -> StencilBits {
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
