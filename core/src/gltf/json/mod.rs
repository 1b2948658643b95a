//! Reads JSON straight into typed structs, in one pass.
//!
//! serde does not fit glTF: it refuses a repeated key, where the last must win; it takes an array
//! for an object; and its errors do not say which property is at fault. With serde_json or jiter,
//! reading the text alone also takes as long as a whole load may.

mod cursor;
mod exact;
mod fault;
mod number;
mod object;
mod value;

pub(super) use self::cursor::Json;
pub(super) use self::exact::{AsJson, Exact, Free, Id, check_value};
pub(super) use self::fault::Fault;
pub(super) use self::object::{Object, Property, objects, read_property, two_way_objects};
pub(super) use self::value::{Ignored, Rare, Whole};
use super::Error;

/// Reads a whole JSON text.
pub(super) fn parse<T: Read>(text: &[u8]) -> Result<T, Error> {
    let read = || {
        let mut json = Json::new(text);
        let value = T::read(&mut json)?;
        json.finish().map(|()| value)
    };
    read().map_err(|fault| fault.in_text(text))
}

/// What a JSON value can be read as.
pub(crate) trait Read: Sized {
    fn read(json: &mut Json<'_>) -> Result<Self, Fault>;
}

/// Reads an array, and hands each element over as it comes.
#[inline]
pub(super) fn read_each<T: Read>(json: &mut Json<'_>, mut add: impl FnMut(T)) -> Result<(), Fault> {
    json.array(|json, _| T::read(json).map(&mut add)).map(drop)
}
