//! What pleach must reach beside Bevy.

use pleach_benches::{Shape, Workload};

/// How many times as fast as Bevy pleach must be.
pub(crate) fn must_over_bevy(workload: Workload, shape: Shape) -> Option<f64> {
    match (workload, shape) {
        (_, Shape::Props) => None,
        (Workload::AllUpdate, _) => Some(2.5),
        (Workload::Percent, Shape::Chains) | (Workload::Build, _) => Some(2.0),
        (Workload::Percent | Workload::Reparent | Workload::Respawn, _) => Some(5.0),
        (Workload::Leaf, _) => Some(200.0),
        (Workload::Cull, Shape::Flat) => Some(15.0),
        (Workload::Cull, _) => Some(50.0),
        _ => None,
    }
}

/// Whether Bevy's time is mostly that of searching and shifting one huge list of children, which
/// says little about its speed at large.
pub(crate) fn is_bevys_worst_case(workload: Workload, shape: Shape) -> bool {
    shape == Shape::Flat && workload.edits_tree()
}
