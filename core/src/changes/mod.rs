//! What a scene records of its own changes, for callers who ask later.

mod versions;
mod stamps;
mod motion;
mod removals;
mod diagnostics;
mod propagation;

pub(crate) use self::diagnostics::Diagnostics;
pub(crate) use self::motion::Motion;
pub(crate) use self::propagation::Propagations;
pub(crate) use self::removals::Removals;
pub(crate) use self::stamps::{Epoch, Stamps};
pub(crate) use self::versions::Versions;
