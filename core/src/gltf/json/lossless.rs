//! The floats, ids and free-form values of a saved scene, which have to read back bit for bit as
//! they were written.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Serialize, Serializer};

use super::error::ParseError;
use super::parser::{Kind, MAX_DEPTH, Parser};
use super::typed::FromJson;
use crate::{StableId, Value};

/// A float that keeps its value through JSON. -0 keeps its sign, and a value that is not finite is
/// written as the string "NaN", "Infinity" or "-Infinity".
#[derive(Clone, Copy, Default)]
pub(crate) struct Lossless<T>(pub(crate) T);

/// The bits of the only f32 magnitude whose shortest decimal does not read back: parsed as an f64
/// and rounded again, it gives the neighbouring f32. It is written with the digits of an f64.
const ROUNDS_TWICE: u32 = 0x15ae_43fd;

/// Compares bits, so that -0 is not taken for a default of 0 and left out of the file.
impl<T: Copy + Into<f64>> PartialEq for Lossless<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.into().to_bits() == other.0.into().to_bits()
    }
}

impl Serialize for Lossless<f64> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            f64::INFINITY => serializer.serialize_str("Infinity"),
            f64::NEG_INFINITY => serializer.serialize_str("-Infinity"),
            number if number.is_nan() => serializer.serialize_str("NaN"),
            number => serializer.serialize_f64(number),
        }
    }
}

impl Serialize for Lossless<f32> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_finite() && self.0.abs().to_bits() != ROUNDS_TWICE {
            return serializer.serialize_f32(self.0);
        }
        Lossless(f64::from(self.0)).serialize(serializer)
    }
}

impl FromJson for Lossless<f64> {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        if parser.kind() != Kind::String {
            return parser.number().map(Self);
        }
        match &*parser.string()? {
            "NaN" => Ok(Self(f64::NAN)),
            "Infinity" => Ok(Self(f64::INFINITY)),
            "-Infinity" => Ok(Self(f64::NEG_INFINITY)),
            _ => Err(parser.error("expected a number")),
        }
    }
}

impl FromJson for Lossless<f32> {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        Lossless::<f64>::from_json(parser).map(|wide| Self(wide.0 as f32))
    }
}

/// A 64-bit id. It is written as a number, or as a string of its digits if JavaScript would round
/// the number.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Id(pub(crate) u64);

/// From here on, the numbers of JavaScript cannot tell all integers apart.
const SAFE_INTEGER_END: u64 = 1 << 53;

impl Id {
    pub(crate) fn to_value(self) -> Value {
        match self.0 {
            small @ ..SAFE_INTEGER_END => small.into(),
            large => large.to_string().into(),
        }
    }

    pub(crate) fn from_value(value: &Value) -> Option<Self> {
        let id = match *value {
            Value::Integer(integer) => integer.try_into().ok(),
            Value::Number(n) => {
                Some(n as u64).filter(|&id| id < SAFE_INTEGER_END && id as f64 == n)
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
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        AsJson(&self.to_value()).serialize(serializer)
    }
}

impl FromJson for Id {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        let id = Self::from_value(&Value::from_json(parser)?);
        id.ok_or_else(|| parser.error("expected a whole number below 2^64"))
    }
}

/// The integers that read back as integers. Any others become floats.
const INTEGERS: RangeInclusive<i128> = i64::MIN as i128..=u64::MAX as i128;

/// The size of a node of a `BTreeMap`. It has room for 11 entries, however few the map has, and
/// holds at least [`MAP_NODE_MIN_ENTRIES`] unless it is the root.
const MAP_NODE_BYTES: usize = 11 * size_of::<(String, Value)>() + 32;
const MAP_NODE_MIN_ENTRIES: usize = 5;

/// This recurses, but no deeper than [`MAX_DEPTH`].
impl FromJson for Value {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        match parser.kind() {
            Kind::Null => parser.skip().map(|()| Self::Null),
            Kind::Bool => parser.bool().map(Self::Bool),
            Kind::String => String::from_json(parser).map(Self::Text),
            Kind::Array => Vec::from_json(parser)
                .map(Self::List)
                .map_err(ParseError::without_path),
            Kind::Object => {
                let mut entries = BTreeMap::new();
                parser.object(String::from_json, |parser, key| {
                    if entries.len().is_multiple_of(MAP_NODE_MIN_ENTRIES) {
                        parser.take_memory(MAP_NODE_BYTES)?;
                    }
                    Self::from_json(parser).map(|value| _ = entries.insert(key, value))
                })?;
                Ok(Self::Map(entries))
            }
            Kind::Number => {
                let (number, written) = parser.number_as_written()?;
                let integer = str::from_utf8(written)
                    .ok()
                    .and_then(|text| text.parse().ok());
                let integer =
                    integer.filter(|integer| INTEGERS.contains(integer) && written != b"-0");
                Ok(integer.map_or(Self::Number(number), Self::Integer))
            }
        }
    }
}

/// Writes a value that has passed [`check_value`].
pub(crate) struct AsJson<'a>(pub(crate) &'a Value);

impl Serialize for AsJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(value) => serializer.serialize_bool(*value),
            Value::Integer(value) => serializer.serialize_i128(*value),
            Value::Number(value) => serializer.serialize_f64(*value),
            Value::Text(text) => serializer.serialize_str(text),
            Value::List(values) => serializer.collect_seq(values.iter().map(AsJson)),
            Value::Map(entries) => {
                serializer.collect_map(entries.iter().map(|(k, v)| (k, AsJson(v))))
            }
        }
    }
}

/// An owned free-form value, for a field of a struct that is both read and written.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct JsonValue(pub(crate) Value);

impl FromJson for JsonValue {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        Value::from_json(parser).map(Self)
    }
}

impl Serialize for JsonValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        AsJson(&self.0).serialize(serializer)
    }
}

/// Checks that `value` would read back unchanged from a file in which `depth` arrays and objects
/// enclose it.
pub(crate) fn check_value(value: &Value, depth: usize) -> Result<(), &'static str> {
    match value {
        Value::Integer(integer) if !INTEGERS.contains(integer) => Err("an integer of over 64 bits"),
        Value::Number(number) if !number.is_finite() => Err("a number that is not finite"),
        Value::List(_) | Value::Map(_) if depth >= MAX_DEPTH => {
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
