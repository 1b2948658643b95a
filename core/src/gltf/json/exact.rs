//! Values that have to come back bit for bit.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, Deserializer, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Serialize, Serializer};

use super::{Read, Reader, Trail};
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
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        let value = Value::read(json, trail)?;
        let number = match value.as_str() {
            Some("NaN") => Some(f64::NAN),
            Some("Infinity") => Some(f64::INFINITY),
            Some("-Infinity") => Some(f64::NEG_INFINITY),
            _ => value.as_f64(),
        };
        number
            .map(Self)
            .ok_or_else(|| de::Error::custom("expected a number"))
    }
}

impl Read for Exact<f32> {
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        Exact::<f64>::read(json, trail).map(|wide| Self(wide.0 as f32))
    }
}

impl Read for i32 {
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        let number = f64::read(json, trail)?;
        let whole = Some(number as i32).filter(|&whole| f64::from(whole) == number);
        whole
            .ok_or_else(|| de::Error::invalid_value(Unexpected::Float(number), &"a 32-bit integer"))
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
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        let id = Self::from_value(&Value::read(json, trail)?);
        id.ok_or_else(|| de::Error::custom("expected a whole number below 2^64"))
    }
}

/// This recurses, but serde_json refuses text that nests over 128 deep.
impl Read for Value {
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        json.deserialize_any(trail.reader::<Self>())
    }
}

macro_rules! visit {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Reader<'_, Value> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    visit!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    // Neither adds to the trail, which would grow as long as the nesting.
    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let elements = std::iter::from_fn(|| seq.next_element_seed(self.0.reader()).transpose());
        elements.collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut entries = BTreeMap::new();
        while let Some(key) = map.next_key()? {
            entries.insert(key, map.next_value_seed(self.0.reader())?);
        }
        Ok(Value::Map(entries))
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
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        Value::read(json, trail).map(Self)
    }
}

impl Serialize for Free {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        AsJson(&self.0).serialize(json)
    }
}

/// Checks that a value would be read back as it is, at `depth` levels into a file.
pub(crate) fn check_value(value: &Value, depth: usize) -> Result<(), &'static str> {
    const DEEPEST: usize = 127;
    let integers = i128::from(i64::MIN)..=i128::from(u64::MAX);
    match value {
        Value::Integer(whole) if !integers.contains(whole) => Err("an integer of over 64 bits"),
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
