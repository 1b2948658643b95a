//! The editable fields of nodes and components, for property panels.

mod field;
mod property;
mod value;

pub use self::field::{Field, FieldKind};
pub use self::property::Property;
pub use self::value::{FieldType, FieldValue};
