//! Finds nodes by where they are.
//!
//! A [`View`], a [`Filter`] or a [`Ray`] says what a caller looks for. The [`Source`] gives the
//! candidates, from the directory or from the [`index`]. [`search`] tests them against regions, and
//! [`nearest`] against a ray or a point.

mod planes;
mod projection;
mod filter;
mod ray;
mod view;
mod detail;
mod region;
mod marquee;
mod extent;
mod index;
mod source;
mod special;
mod candidate;
mod lists;
mod search;
mod indexed;
mod listing;
mod scratch;
mod surface_scratch;
mod nearest;

pub(crate) use self::detail::Detail;
pub(crate) use self::extent::Extent;
pub(crate) use self::filter::AttributeFilter;
pub use self::filter::Filter;
pub use self::index::Indexing;
pub(crate) use self::index::{Index, IndexParams, Settled};
pub(crate) use self::indexed::Order;
pub use self::marquee::Marquee;
pub(crate) use self::marquee::MarqueeRegion;
pub(crate) use self::nearest::{Around, Frontier, Gauge, Met, NearestFirst, Reads};
pub use self::ray::Ray;
pub(crate) use self::ray::RaySegment;
pub(crate) use self::region::{Query, QueryShape, Region};
pub(crate) use self::scratch::ScratchPool;
pub(crate) use self::search::{MAX_REGIONS, Output, SearchStats};
pub(crate) use self::source::Source;
pub(crate) use self::special::{Purpose, SpecialRows};
pub(crate) use self::surface_scratch::{PosedTrees, SurfaceScratch};
pub use self::view::{Depth, View};
