//! Finds nodes by where they are.
//!
//! A [`View`], a [`Filter`] or a [`Ray`] says what a caller looks for. The [`Source`] gives the
//! candidates, which [`search`] tests against regions and [`raycast`] against a ray.

mod planes;
mod projection;
mod filter;
mod ray;
mod view;
mod region;
mod source;
mod special;
mod search;
mod scratch;
mod raycast;

pub(crate) use self::filter::AttributeFilter;
pub use self::filter::Filter;
pub use self::ray::Ray;
pub(crate) use self::ray::RaySegment;
pub(crate) use self::region::{Query, QueryShape, Region};
pub(crate) use self::scratch::ScratchPool;
pub(crate) use self::search::{MAX_REGIONS, Output, SearchStats};
pub(crate) use self::source::Source;
pub(crate) use self::special::SpecialRows;
pub use self::view::{Depth, View};
