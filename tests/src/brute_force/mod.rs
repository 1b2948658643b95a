//! Pairs, clashes and selections, worked out from every box and every triangle by other methods than the library's.
//!
//! They read boxes, matrices and meshes from the frame, which other checks hold to the model. The driver and the
//! property tests both use them.

mod surface;
mod pairs;
mod clashes;
mod selection;

use pleach::{Aabb, Filter, Frame, NodeId};

pub use self::clashes::check_clashes;
pub use self::pairs::pairs_of;
pub use self::selection::{Selected, Selection};

/// What a filter takes, wherever it is.
pub fn taken(frame: Frame<'_>, filter: &Filter) -> Vec<NodeId> {
    let everywhere = Aabb::new([f32::NEG_INFINITY; 3], [f32::INFINITY; 3]);
    let mut nodes = Vec::new();
    frame.query_box(&everywhere, filter, &mut nodes);
    nodes
}
