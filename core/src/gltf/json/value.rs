//! Arrays, numbers and the other values of properties.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, IgnoredAny, SeqAccess, Unexpected, Visitor};

use super::{Read, Reader, Trail};

impl<T: Read> Read for Option<T> {
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        json.deserialize_option(trail.reader::<Self>())
    }
}

impl<'de, T: Read> Visitor<'de> for Reader<'_, Option<T>> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_none<E>(self) -> Result<Option<T>, E> {
        Ok(None)
    }

    fn visit_some<D: Deserializer<'de>>(self, json: D) -> Result<Option<T>, D::Error> {
        T::read(json, self.0).map(Some)
    }
}

impl<T: Read> Read for Vec<T> {
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        json.deserialize_seq(trail.reader::<Self>())
    }
}

impl<'de, T: Read> Visitor<'de> for Reader<'_, Vec<T>> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Vec<T>, A::Error> {
        let mut elements = Vec::new();
        while let Some(element) = self.0.element(elements.len(), &mut seq)? {
            elements.push(element);
        }
        Ok(elements)
    }
}

impl<const N: usize> Read for [f64; N] {
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        json.deserialize_seq(trail.reader::<Self>())
    }
}

impl<'de, const N: usize> Visitor<'de> for Reader<'_, [f64; N]> {
    type Value = [f64; N];

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an array of {N} numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<[f64; N], A::Error> {
        let mut numbers = [0.0; N];
        let mut len = 0;
        while let Some(number) = self.0.element(len, &mut seq)? {
            if let Some(slot) = numbers.get_mut(len) {
                *slot = number;
            }
            len += 1;
        }
        if len != N {
            return Err(de::Error::invalid_length(len, &self));
        }
        Ok(numbers)
    }
}

/// A large and rare value, kept out of line.
pub(crate) struct Rare<T>(pub(crate) Box<T>);

impl<T: Read> Read for Rare<T> {
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        T::read(json, trail).map(|value| Self(Box::new(value)))
    }
}

impl Read for f64 {
    fn read<'de, D: Deserializer<'de>>(json: D, _: &mut Trail) -> Result<Self, D::Error> {
        json.deserialize_f64(Number)
    }
}

/// serde's own visitor would say "expected f64", of an index too.
struct Number;

impl Visitor<'_> for Number {
    type Value = f64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number")
    }

    fn visit_f64<E>(self, number: f64) -> Result<f64, E> {
        Ok(number)
    }

    fn visit_i64<E>(self, number: i64) -> Result<f64, E> {
        Ok(number as f64)
    }

    fn visit_u64<E>(self, number: u64) -> Result<f64, E> {
        Ok(number as f64)
    }
}

/// An integer property. glTF lets 100 be written `100.0` or `1e2`.
#[derive(Clone, Copy)]
pub(crate) struct Whole(u32);

impl Whole {
    pub(crate) fn get(self) -> usize {
        self.0 as usize
    }
}

impl Read for Whole {
    fn read<'de, D: Deserializer<'de>>(json: D, _: &mut Trail) -> Result<Self, D::Error> {
        let number = json.deserialize_f64(Number)?;
        let whole = number as u32;
        if f64::from(whole) != number {
            let found = format!("{number:?}");
            let found = Unexpected::Other(found.trim_end_matches(".0"));
            return Err(de::Error::invalid_value(
                found,
                &"a whole number from 0 to 4294967295",
            ));
        }
        Ok(Self(whole))
    }
}

macro_rules! read_with_serde {
    ($($type:ty),*) => {$(
        impl Read for $type {
            fn read<'de, D: Deserializer<'de>>(json: D, _: &mut Trail) -> Result<Self, D::Error> {
                Self::deserialize(json)
            }
        }
    )*};
}
read_with_serde!(bool, String, IgnoredAny);
