//! Tools that every later module uses. Nothing here knows what a node is.

pub(crate) mod bit_set;
pub(crate) mod box_tree;
pub(crate) mod lookahead;
pub(crate) mod memory;
pub(crate) mod panics;
pub(crate) mod radix;
pub(crate) mod ranges;
pub(crate) mod sharded_map;
pub(crate) mod slots;
pub(crate) mod threads;
pub(crate) mod tuning;
pub(crate) mod validate;
