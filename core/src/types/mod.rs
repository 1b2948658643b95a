//! Plain values that the API takes and returns. Nothing here knows how a scene is stored.

mod handle;
mod attribute;
mod value;
mod backend;
mod changed;
mod error;
mod diagnostic;
mod field;

pub(crate) use self::attribute::SourceNode;
pub use self::attribute::{AssetRefs, Authority, Collision, HitMode, Layers};
pub use self::backend::Backend;
pub use self::changed::Changed;
pub use self::diagnostic::Diagnostic;
pub(crate) use self::error::Result;
pub use self::error::{Error, KeyFault, Limit};
pub use self::field::{Field, FieldKind, FieldType, FieldValue, Property};
pub use self::handle::{GeometryId, NodeId, ParseStableIdError, StableId};
pub(crate) use self::handle::{HIDDEN_ROOTS, Key, Slot, UniqueKey};
pub use self::value::Value;
