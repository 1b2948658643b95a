//! Reads JSON straight into typed structs, in one pass.
//!
//! serde's derive does not fit glTF: it refuses a repeated key, where the last must win; it takes
//! an array for an object; and its errors do not say which property is at fault.

mod exact;
mod object;
mod value;

use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess};
use serde_json::de::{SliceRead, StrRead};

pub(super) use self::exact::{AsJson, Exact, Free, Id, check_value};
pub(super) use self::object::{Object, objects, two_way_objects};
pub(super) use self::value::{Collect, Rare, Whole};
use super::Error;

/// Reads a whole JSON text. Recursion follows the nesting of `T`, and only in free-form values that
/// of the text.
pub(super) fn parse<T: Read>(text: &[u8]) -> Result<T, Error> {
    // Checking all of it at once is much faster than string by string, but is stricter than needed.
    match str::from_utf8(text) {
        Ok(text) => parse_from(StrRead::new(text)),
        Err(_) => parse_from(SliceRead::new(text)),
    }
}

fn parse_from<'de, T: Read>(text: impl serde_json::de::Read<'de>) -> Result<T, Error> {
    let mut trail = Trail::default();
    let mut json = serde_json::Deserializer::new(text);
    T::read(&mut json, &mut trail)
        .and_then(|value| json.end().map(|()| value))
        .map_err(|cause| Error::invalid(trail, cause))
}

/// Like `Deserialize`, but a failure leaves its path in `trail`.
pub(crate) trait Read: Sized {
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error>;
}

/// The path to an error, innermost step first. It is written as the error returns, so a good file
/// does not pay for it.
#[derive(Default)]
pub(crate) struct Trail(Vec<Step>);

enum Step {
    Key(&'static str),
    Element(usize),
}

impl fmt::Display for Trail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("JSON");
        }
        for (depth, step) in self.0.iter().rev().enumerate() {
            match step {
                Step::Key(key) if depth == 0 => f.write_str(key)?,
                Step::Key(key) => write!(f, ".{key}")?,
                Step::Element(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

impl Trail {
    fn reader<T>(&mut self) -> Reader<'_, T> {
        Reader(self, PhantomData)
    }

    /// The value of the property `key`, or `None` for `null`.
    pub(super) fn property<'de, T: Read, A: MapAccess<'de>>(
        &mut self,
        key: &'static str,
        map: &mut A,
    ) -> Result<Option<T>, A::Error> {
        map.next_value_seed(self.reader())
            .inspect_err(|_| self.0.push(Step::Key(key)))
    }

    fn element<'de, T: Read, A: SeqAccess<'de>>(
        &mut self,
        index: usize,
        seq: &mut A,
    ) -> Result<Option<T>, A::Error> {
        seq.next_element_seed(self.reader())
            .inspect_err(|_| self.0.push(Step::Element(index)))
    }
}

/// Carries the trail through serde, as the seed and the visitor of a `T`.
struct Reader<'a, T>(&'a mut Trail, PhantomData<T>);

impl<'de, T: Read> DeserializeSeed<'de> for Reader<'_, T> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<T, D::Error> {
        T::read(json, self.0)
    }
}
