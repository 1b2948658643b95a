//! Finds nodes by where they are.

mod planes;
mod projection;
mod filter;
mod ray;
mod view;
mod region;
mod source;
mod descend;
mod scratch;
mod search;

pub use self::filter::Filter;
pub(crate) use self::filter::{AttributeFilter, Occlusion};
pub use self::ray::Ray;
pub(crate) use self::ray::RaySegment;
pub(crate) use self::region::{Query, QueryShape, Refiltered, Region};
pub(crate) use self::scratch::ScratchPool;
pub(crate) use self::search::{MAX_REGIONS, Search, SearchStats};
pub(crate) use self::source::Boxes;
pub use self::view::{Depth, View};
