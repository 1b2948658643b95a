//! Assigns the eight bits of the stencil buffer to the clips of a draw list.

use pleach_simd::RowMask;

use super::draw::ListDetails;
use crate::spatial::SpecialRows;
use crate::storage::{Flag, Location, Storage};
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

/// A row at or under a clip.
#[derive(Clone, Copy)]
struct Step {
    at: Location,
    /// The bits of the clips at and above the row, which its children test.
    passed_on: StencilBits,
}

/// The rows from an outermost clip down to the draw that was visited last. Draws in depth-first
/// order share most of these, so each is visited once.
#[derive(Default)]
pub(super) struct ClipPath {
    steps: Vec<Step>,
    /// Scratch space for the rows that are about to join the path, lowest first.
    joining: Vec<Location>,
}

impl ClipPath {
    /// Moves on to a later draw at or under a clip, and returns the bits that it tests. `own_bit` is
    /// asked for the bit of each row that joins the path, from the top down.
    #[inline]
    fn visit(
        &mut self,
        storage: &Storage,
        draw: Location,
        mut own_bit: impl FnMut(Location) -> StencilBits,
    ) -> StencilBits {
        let top = self.steps.first().map_or(0, |step| storage.depth(step.at));
        let is_clipped = |&at: &Location| storage.has_flag(at, Flag::ClipInTree);
        let mut shared = 0;
        for at in storage.self_and_ancestors(draw).take_while(is_clipped) {
            let level = storage.depth(at).saturating_sub(top) as usize;
            if self.steps.get(level).is_some_and(|step| step.at == at) {
                shared = level + 1;
                break;
            }
            self.joining.push(at);
        }
        self.steps.truncate(shared);
        // A clip never masks itself, so a draw tests the bits that its parent passes on.
        let mut from_parent = 0;
        while let Some(at) = self.joining.pop() {
            from_parent = self.steps.last().map_or(0, |parent| parent.passed_on);
            let passed_on = from_parent | own_bit(at);
            self.steps.push(Step { at, passed_on });
        }
        from_parent
    }
}

impl ListDetails {
    /// Assigns bits to the clips at and above the draws, and records the bits that each draw has to
    /// test: first for the `listed` draws that the search has listed, and then for those to sort.
    pub(super) fn assign_stencil_bits(
        &mut self,
        scene: &Scene,
        view: &View,
        special: &[SpecialRows],
        listed: usize,
        path: &mut ClipPath,
    ) {
        let storage = &scene.storage;
        let draw_count = || listed + special.iter().map(|rows| rows.to_sort.len()).sum::<usize>();
        path.steps.clear();
        let mut start_to_sort = listed;
        for rows in special {
            for row in rows.clipped {
                let test = path.visit(storage, Location::new(rows.page, row), |at| {
                    self.counters.clip_visits += 1;
                    let clips = storage.has_flag(at, Flag::Clip);
                    if clips {
                        self.take_bit(NodeRef::new(scene, at), view)
                    } else {
                        0
                    }
                });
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
                self.stencil_tests[start + (alike & RowMask::before(row)).len()] = test;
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
