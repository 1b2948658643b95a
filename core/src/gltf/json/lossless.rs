//! The floats, ids and free-form values of a saved scene, which have to read back bit for bit as
//! they were written.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Serialize, Serializer};

use super::parser::{DEEPEST, Fault, Json, Kind};
use super::typed::Read;
use crate::{StableId, Value};

/// A float that may be -0, and may be one of the strings "NaN", "Infinity" and "-Infinity".
#[derive(Clone, Copy, Default)]
pub(crate) struct Exact<T>(pub(crate) T);

/// The one f32 whose shortest decimal, read as an f64, rounds to its neighbour.
const ROUNDS_TWICE: u32 = 0x15ae_43fd;

impl<T: Copy + Into<f64>> PartialEq for Exact<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.into().to_bits() == other.0.into().to_bits()
    }
}

impl Serialize for Exact<f64> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            f64::INFINITY => json.serialize_str("Infinity"),
            f64::NEG_INFINITY => json.serialize_str("-Infinity"),
            number if number.is_nan() => json.serialize_str("NaN"),
            number => json.serialize_f64(number),
        }
    }
}

impl Serialize for Exact<f32> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        if self.0.is_finite() && self.0.abs().to_bits() != ROUNDS_TWICE {
            return json.serialize_f32(self.0);
        }
        Exact(f64::from(self.0)).serialize(json)
    }
}

impl Read for Exact<f64> {
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        if json.kind() != Kind::Text {
            return json.number().map(Self);
        }
        match &*json.text()? {
            "NaN" => Ok(Self(f64::NAN)),
            "Infinity" => Ok(Self(f64::INFINITY)),
            "-Infinity" => Ok(Self(f64::NEG_INFINITY)),
            _ => Err(json.fault("expected a number")),
        }
    }
}

impl Read for Exact<f32> {
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        Exact::<f64>::read(json).map(|wide| Self(wide.0 as f32))
    }
}

/// A stable id: a number, or where JavaScript would round that, a string of its digits.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Id(pub(crate) u64);

const JAVASCRIPT_INTEGERS: u64 = 1 << 53;

impl Id {
    pub(crate) fn to_value(self) -> Value {
        match self.0 {
            small @ ..JAVASCRIPT_INTEGERS => small.into(),
            large => large.to_string().into(),
        }
    }

    pub(crate) fn from_value(value: &Value) -> Option<Self> {
        let id = match *value {
            Value::Integer(whole) => whole.try_into().ok(),
            Value::Number(n) => {
                Some(n as u64).filter(|&id| id < JAVASCRIPT_INTEGERS && id as f64 == n)
            }
            Value::Text(ref digits) => digits.parse().ok(),
            _ => None,
        };
        id.map(Self)
    }
}

impl From<Id> for StableId {
    fn from(id: Id) -> Self {
        Self(id.0)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        AsJson(&self.to_value()).serialize(json)
    }
}

impl Read for Id {
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        let id = Self::from_value(&Value::read(json)?);
        id.ok_or_else(|| json.fault("expected a whole number below 2^64"))
    }
}

/// The integers that are kept as such.
const INTEGERS: RangeInclusive<i128> = i64::MIN as i128..=u64::MAX as i128;

/// This recurses, but no deeper than [`DEEPEST`].
impl Read for Value {
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        match json.kind() {
            Kind::Null => json.skip().map(|()| Self::Null),
            Kind::Bool => json.bool().map(Self::Bool),
            Kind::Text => String::read(json).map(Self::Text),
            Kind::Array => Vec::read(json).map(Self::List).map_err(Fault::without_path),
            Kind::Object => {
                let mut entries = BTreeMap::new();
                json.object(String::read, |json, key| {
                    Self::read(json).map(|value| _ = entries.insert(key, value))
                })?;
                Ok(Self::Map(entries))
            }
            Kind::Number => {
                let (number, written) = json.number_as_written()?;
                let whole = str::from_utf8(written)
                    .ok()
                    .and_then(|text| text.parse().ok());
                let whole = whole.filter(|whole| INTEGERS.contains(whole) && written != b"-0");
                Ok(whole.map_or(Self::Number(number), Self::Integer))
            }
        }
    }
}

/// Writes a value that has passed [`check_value`].
pub(crate) struct AsJson<'a>(pub(crate) &'a Value);

impl Serialize for AsJson<'_> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Null => json.serialize_unit(),
            Value::Bool(value) => json.serialize_bool(*value),
            Value::Integer(value) => json.serialize_i128(*value),
            Value::Number(value) => json.serialize_f64(*value),
            Value::Text(text) => json.serialize_str(text),
            Value::List(values) => json.collect_seq(values.iter().map(AsJson)),
            Value::Map(entries) => json.collect_map(entries.iter().map(|(k, v)| (k, AsJson(v)))),
        }
    }
}

/// A free-form value as a property of an object that is both read and written.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Free(pub(crate) Value);

impl Read for Free {
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        Value::read(json).map(Self)
    }
}

impl Serialize for Free {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        AsJson(&self.0).serialize(json)
    }
}

/// Checks that a value would be read back as it is, at `depth` levels into a file.
pub(crate) fn check_value(value: &Value, depth: usize) -> Result<(), &'static str> {
    match value {
        Value::Integer(whole) if !INTEGERS.contains(whole) => Err("an integer of over 64 bits"),
        Value::Number(number) if !number.is_finite() => Err("a number that is not finite"),
        Value::List(_) | Value::Map(_) if depth >= DEEPEST => {
            Err("values nested over 127 deep in the file")
        }
        Value::List(all) => all
            .iter()
            .try_for_each(|value| check_value(value, depth + 1)),
        Value::Map(all) => all
            .values()
            .try_for_each(|value| check_value(value, depth + 1)),
        _ => Ok(()),
    }
}
