//! What a renderer reads from an updated scene: culls, draw lists, queries, picks and GPU data.

mod frame;
mod cull;
mod query;
mod draw;
mod sort;
mod clips;
mod pick;
mod probe;
mod local_ray;
mod feed;
mod records;
mod patch;
mod upload;

pub use self::clips::ClipMask;
pub use self::cull::CullStats;
pub use self::draw::{Draw, DrawBuffer, DrawCounters, DrawList, DrawLists, Draws};
pub use self::feed::{Feed, FeedCursor};
pub use self::frame::Frame;
pub use self::patch::{Patch, SCATTER_WGSL};
pub use self::pick::PickHit;
pub use self::probe::{Probe, SurfaceHit};
pub use self::query::{Overlap, RayHit};
pub use self::records::{GpuBounds, GpuRecord, GpuSkin, GpuState, PreviousMatrix};
pub use self::upload::Upload;
