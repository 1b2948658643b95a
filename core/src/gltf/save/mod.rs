//! Saves a scene as glTF, in the [format](super::format) that a load reads back without loss.

mod shared_list;
mod geometries;
mod players;
mod omission;
mod writer;
mod assets;
mod saver;

pub use self::omission::{Omission, OmissionKind};
pub use self::saver::{Format, Saver};
pub use self::writer::SaveReport;
