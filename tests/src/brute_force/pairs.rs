//! Each box of one set against each of another.

use pleach::{Frame, NodeId};
use rustc_hash::FxHashSet;

use crate::model::matrix::{dot, widen};

/// The pairs between two lists of nodes, each in depth-first order, whose boxes lie within `clearance`.
pub fn pairs_of(frame: Frame<'_>, sets: [&[NodeId]; 2], clearance: f32) -> Vec<[NodeId; 2]> {
    let with_box = |&node: &NodeId| {
        let bounds = frame.own_world_bounds(node).unwrap().unwrap();
        (node, widen(bounds.min), widen(bounds.max))
    };
    let [first, second] = sets.map(|set| Vec::from_iter(set.iter().map(with_box)));
    let (mut pairs, mut seen) = (Vec::new(), FxHashSet::default());
    for &(a, a_min, a_max) in &first {
        for &(b, b_min, b_max) in &second {
            let gaps =
                [0, 1, 2].map(|i| (a_min[i].max(b_min[i]) - a_max[i].min(b_max[i])).max(0.0));
            let is_near = dot(gaps, gaps) <= f64::from(clearance) * f64::from(clearance);
            if is_near && a != b && seen.insert([a.min(b), a.max(b)]) {
                pairs.push([a, b]);
            }
        }
    }
    pairs
}
