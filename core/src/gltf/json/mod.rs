//! Reads JSON straight into typed structs, in one pass, and writes values so that they read back
//! exactly.
//!
//! Reading does not use serde, which does not fit glTF: serde refuses a repeated key, where the
//! last must win; it accepts an array in place of an object; and its errors do not say which
//! property is wrong. With serde_json or jiter, parsing the text alone also takes all the time that
//! a whole load is allowed.

mod error;
mod parser;
mod typed;
mod lossless;
mod spans;

pub(super) use self::error::ParseError;
pub(super) use self::lossless::{AsJson, Id, JsonValue, Lossless, check_value};
pub(super) use self::parser::Parser;
pub(super) use self::spans::{Members, Span};
pub(super) use self::typed::{
    FromJson, Ignored, Lenient, Object, PropertyReader, Uint, VersionText, objects, parse,
    parse_own, read_object, read_property, serializable_objects,
};
