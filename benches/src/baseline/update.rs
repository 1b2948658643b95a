//! The baseline's two passes.

use glam::Affine3A;

use super::{Baseline, FIRST_ROW, MOVED, REFIT, WORLD};

impl Baseline {
    /// Makes world matrices and boxes, and resets each stale subtree box to the node's own.
    pub(super) fn forward_pass(&mut self) {
        // Slices of one length, so that most bounds checks fall away.
        let parents = &self.parents[..];
        let rows = parents.len();
        let (dirty, locals) = (&mut self.dirty[..rows], &self.locals[..rows]);
        let (worlds, boxes) = (&mut self.worlds[..rows], &mut self.boxes[..rows]);
        let subtree_boxes = &mut self.subtree_boxes[..rows];

        // Keeps the reverse pass from making the union of the roots, which nobody reads.
        dirty[WORLD as usize] = 0;
        for row in FIRST_ROW..rows {
            let mut parent = parents[row] as usize;
            let flags = dirty[row] | (dirty[parent] & MOVED);
            if flags == 0 {
                continue;
            }
            if flags & MOVED != 0 {
                let local = &locals[row];
                let world = worlds[parent]
                    * Affine3A::from_scale_rotation_translation(
                        local.scale,
                        local.rotation,
                        local.position,
                    );
                worlds[row] = world;
                boxes[row] = self.geometries[local.geometry as usize].transformed(&world);
            }
            dirty[row] = flags;
            subtree_boxes[row] = boxes[row];
            while dirty[parent] == 0 && parent != WORLD as usize {
                dirty[parent] = REFIT;
                subtree_boxes[parent] = boxes[parent];
                parent = parents[parent] as usize;
            }
        }
    }

    /// Unions children into the stale subtree boxes, and cleans every row.
    pub(super) fn reverse_pass(&mut self) {
        let subtree_boxes = &mut self.subtree_boxes[..self.parents.len()];
        let dirty = &mut self.dirty[..self.parents.len()];
        for (row, &parent) in self.parents.iter().enumerate().rev() {
            if dirty[parent as usize] != 0 {
                let child = subtree_boxes[row];
                let union = &mut subtree_boxes[parent as usize];
                union.min = union.min.min(child.min);
                union.max = union.max.max(child.max);
            }
        }
        dirty.fill(0);
    }
}
