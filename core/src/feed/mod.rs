//! Keeps a renderer's copy of the scene current: what has changed, and the bytes to upload.

mod cursor;
mod motion;
mod records;
mod stamps;

pub use self::cursor::{Feed, FeedCursor};
pub(crate) use self::motion::Motion;
pub use self::records::{GpuBounds, GpuRecord, GpuState, PreviousMatrix};
pub(crate) use self::stamps::Stamps;
