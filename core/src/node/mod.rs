//! Views of one node, which compile down to accesses of its row.

mod read;
mod write;

pub use read::NodeRef;
pub use write::NodeMut;
