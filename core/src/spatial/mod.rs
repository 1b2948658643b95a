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
mod search;
mod scratch;
mod raycast;

pub use self::filter::Filter;
pub(crate) use self::filter::{AttributeFilter, Occlusion};
pub use self::ray::Ray;
pub(crate) use self::ray::RaySegment;
pub(crate) use self::region::{Query, QueryShape, Refiltered, Region};
pub(crate) use self::scratch::ScratchPool;
pub(crate) use self::search::{MAX_REGIONS, SearchStats};
pub(crate) use self::source::Source;
pub use self::view::{Depth, View};
