//! What a scene records of its own changes, for callers who ask later.

mod motion;
mod removals;
mod versions;
mod stamps;

pub(crate) use self::motion::Motion;
pub(crate) use self::removals::Removals;
pub(crate) use self::stamps::{Stamps, Time};
pub(crate) use self::versions::Versions;
