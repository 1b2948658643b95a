//! The checks of batches, against draw lists that have been checked against the model.

use pleach::{Batch, BatchList, Batches, ClipMask, Diagnostic, DrawList, GeometryId, NodeId};

use super::Reach;
use super::lookout::Lookout;
use crate::model::Tree;

/// What the instances of a batch have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Look {
    key: u32,
    geometry: GeometryId,
    level: u8,
    is_mirrored: bool,
    is_blended: bool,
    stencil_test: u8,
    render_order: i32,
}

impl Look {
    fn of(batch: &Batch) -> Self {
        Self {
            key: batch.key,
            geometry: batch.geometry,
            level: batch.level,
            is_mirrored: batch.is_mirrored,
            is_blended: batch.is_blended,
            stencil_test: batch.stencil_test,
            render_order: batch.render_order,
        }
    }

    /// Draws that tie go by this.
    fn rank(self) -> impl Ord {
        let promised = (
            self.key,
            self.geometry.gpu_slot(),
            self.level,
            self.is_mirrored,
        );
        (promised, self.is_blended, self.stencil_test)
    }
}

#[derive(Clone, Copy, Debug)]
struct Instance {
    node: NodeId,
    look: Look,
    /// Its render order and sub-order, or `None` if it is sorted by distance and so ties with no other.
    orders: Option<[i32; 2]>,
}

impl Instance {
    fn ties_with(&self, other: &Self) -> bool {
        self.orders.is_some() && self.orders == other.orders
    }
}

/// What the batches of one view have to hold.
pub(super) struct ExpectedBatches {
    instances: Vec<Instance>,
    masks: Vec<ClipMask>,
    occluded: Vec<NodeId>,
    diagnostics: Vec<Diagnostic>,
}

impl ExpectedBatches {
    pub(super) fn of(list: DrawList, lookout: &Lookout, tree: &Tree) -> Self {
        let mut instances = Vec::from_iter(list.iter().map(|draw| {
            let (node, geometry) = (draw.id(), draw.geometry());
            let state = tree[node].state;
            let orders = match lookout.is_sorted {
                true => [state.render_order, state.sub_order],
                false => [0; 2],
            };
            let look = Look {
                key: state.batch_key.unwrap_or(tree.batch_key_of(geometry)),
                geometry,
                level: draw.level(),
                is_mirrored: draw.is_mirrored(),
                is_blended: state.blended,
                stencil_test: draw.stencil_test(),
                render_order: orders[0],
            };
            let orders = Some(orders).filter(|_| !(state.blended && lookout.is_sorted));
            Instance { node, look, orders }
        }));
        for tying in instances.chunk_by_mut(Instance::ties_with) {
            tying.sort_by_key(|instance| instance.look.rank());
        }
        Self {
            instances,
            masks: list.masks().into(),
            occluded: list.occluded().into(),
            diagnostics: list.diagnostics().into(),
        }
    }

    /// The list's instances start at index `first` of `slots`.
    fn check(&self, list: BatchList, slots: &[u32], first: usize, reach: &mut Reach) {
        let mut done = 0;
        for batch in list.batches() {
            assert_eq!(batch.first_instance as usize, first + done, "{list:?}");
            assert!(batch.instance_count > 0, "{list:?}");
            if let Some([last, next]) = self.instances.get(done.saturating_sub(1)..=done) {
                let is_split = last.ties_with(next) && last.look == next.look;
                assert!(!is_split, "{last:?} and {next:?} are in two batches");
            }
            for index in batch.instance_range() {
                let Instance { node, look, .. } = self.instances[done];
                let found = (slots[index as usize], Look::of(batch));
                assert_eq!(
                    found,
                    (node.gpu_slot(), look),
                    "instance {done} of {list:?}"
                );
                done += 1;
            }
            reach.levels.instanced += usize::from(batch.instance_count > 1 && batch.key != 0);
        }
        assert_eq!(done, self.instances.len(), "the instances of {list:?}");
        assert_eq!(list.masks(), self.masks, "the masks of batches");
        assert_eq!(
            list.occluded(),
            self.occluded,
            "the occluded nodes of batches"
        );
        assert_eq!(
            list.diagnostics(),
            self.diagnostics,
            "the idle clips of batches"
        );
        let counts = (list.stats().emitted, list.stats().occluded);
        assert_eq!(counts, (done, self.occluded.len()));
    }
}

pub(super) fn check_batches(batches: Batches, expected: &[ExpectedBatches], reach: &mut Reach) {
    assert_eq!(batches.lists().len(), expected.len(), "the number of lists");
    let mut first = 0;
    for (list, expected) in batches.lists().zip(expected) {
        expected.check(list, batches.slots(), first, reach);
        first += expected.instances.len();
    }
    assert_eq!(batches.slots().len(), first, "the slots of all views");
}
