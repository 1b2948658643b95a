//! What a renderer reads from an updated scene: culls, draw lists, queries, picks and GPU data.

mod frame;
mod cull;
mod query;
mod draw;
mod sort;
mod clips;
mod pick;
mod rays;
mod probe;
mod surface_hit;
mod surface;
mod surface_cast;
mod ray_space;
mod local_ray;
mod beam;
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
pub use self::probe::Probe;
pub use self::query::{Neighbor, Overlap, RayHit};
pub use self::records::{GpuBounds, GpuRecord, GpuSkin, GpuState, PreviousMatrix};
pub use self::surface_hit::SurfaceHit;
pub use self::upload::Upload;
