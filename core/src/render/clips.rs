//! Assigns the eight bits of the stencil buffer to the clips of a draw list.

use super::ancestors::AncestorBits;
use super::draw::ListDetails;
use crate::spatial::SpecialRows;
use crate::storage::{Flag, Location};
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
type StencilBits = u8;

impl ListDetails {
    /// Assigns bits to the clips at and above the draws, and records the bits that each draw has to
    /// test: first for the `listed` draws that the search has listed, and then for those to sort.
    pub(super) fn assign_stencil_bits(
        &mut self,
        scene: &Scene,
        view: &View,
        special: &[SpecialRows],
        listed: usize,
        path: &mut AncestorBits,
    ) {
        let storage = &scene.storage;
        let draw_count = || listed + special.iter().map(|rows| rows.to_sort.len()).sum::<usize>();
        path.clear();
        let mut start_to_sort = listed;
        for rows in special {
            for row in rows.clipped {
                let bits = path.visit(
                    storage,
                    Flag::ClipInTree,
                    Location::new(rows.page, row),
                    |at| {
                        self.counters.clip_visits += 1;
                        let clips = storage.has_flag(at, Flag::Clip);
                        if clips {
                            self.take_bit(NodeRef::new(scene, at), view)
                        } else {
                            0
                        }
                    },
                );
                // A clip never masks itself.
                let test = bits.from_ancestors;
                if test == 0 {
                    continue;
                }
                if self.stencil_tests.is_empty() {
                    self.stencil_tests.resize(draw_count(), 0);
                }
                let (start, alike) = match rows.listed.contains(row) {
                    true => (rows.start, rows.listed),
                    false => (start_to_sort, rows.to_sort),
                };
                self.stencil_tests[start + alike.count_before(row)] = test;
            }
            start_to_sort += rows.to_sort.len();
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
