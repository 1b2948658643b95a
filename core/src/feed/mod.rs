//! Keeps a renderer's copy of the scene current: what has changed, and the bytes to upload.

mod cursor;
mod records;

pub use self::cursor::{Feed, FeedCursor};
pub use self::records::{GpuBounds, GpuRecord, GpuState, PreviousMatrix};
use crate::handle::Slot;
use crate::storage::{DETACHED, Location, Storage};

/// Gives the row of any slot's node, if the feed counts it as present.
#[inline]
fn attached_row(storage: &Storage) -> impl Fn(Slot) -> Option<Location> + Clone {
    let has_detached = storage.first_child(storage.location(DETACHED)).is_some();
    move |slot| {
        let at = storage.occupant(slot).map(|_| storage.location(slot))?;
        (!has_detached || storage.is_attached(at)).then_some(at)
    }
}
