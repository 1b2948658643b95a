//! What the ancestors of a draw pass on to it, for the draws that lie under a clip or in a level of detail.

use crate::storage::{Flag, Location, Storage};

/// A row at or under one with a flag.
#[derive(Clone, Copy)]
struct Step {
    at: Location,
    /// The bits of the row and of its ancestors.
    passed_on: u8,
}

/// The bits that [`AncestorBits::visit`] finds for a row.
#[derive(Clone, Copy)]
pub(super) struct Inherited {
    pub(super) from_ancestors: u8,
    /// The same, with the row's own.
    pub(super) with_own: u8,
}

/// The rows from an outermost one with a flag down to the draw that was visited last. Draws in depth-first
/// order share most of these, so each is visited once.
#[derive(Default)]
pub(super) struct AncestorBits {
    steps: Vec<Step>,
    /// Scratch space for the rows that are about to join the path, lowest first.
    joining: Vec<Location>,
}

impl AncestorBits {
    pub(super) fn clear(&mut self) {
        self.steps.clear();
    }

    /// Moves on to a draw that has the inherited flag `in_tree`. `own_bits` is asked for the bits of each row
    /// that joins the path, from the top down.
    #[inline]
    pub(super) fn visit(
        &mut self,
        storage: &Storage,
        in_tree: Flag,
        draw: Location,
        mut own_bits: impl FnMut(Location) -> u8,
    ) -> Inherited {
        let top = self.steps.first().map_or(0, |step| storage.depth(step.at));
        let mut shared = 0;
        for at in storage
            .self_and_ancestors(draw)
            .take_while(|&at| storage.has_flag(at, in_tree))
        {
            let level = storage.depth(at).saturating_sub(top) as usize;
            if self.steps.get(level).is_some_and(|step| step.at == at) {
                shared = level + 1;
                break;
            }
            self.joining.push(at);
        }
        self.steps.truncate(shared);
        let passed_on = |step: Option<&Step>| step.map_or(0, |step| step.passed_on);
        while let Some(at) = self.joining.pop() {
            let passed_on = passed_on(self.steps.last()) | own_bits(at);
            self.steps.push(Step { at, passed_on });
        }
        let mut upwards = self.steps.iter().rev();
        let with_own = passed_on(upwards.next());
        Inherited {
            with_own,
            from_ancestors: passed_on(upwards.next()),
        }
    }
}
