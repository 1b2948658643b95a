//! Arrays, numbers and the other values of properties.

use std::fmt;

use serde::Serialize;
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

/// What an array is read into, one element at a time.
pub(crate) trait Collect: Default {
    type Element: Read;

    fn add(&mut self, element: Self::Element);

    fn read_array<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        json.deserialize_seq(Elements(trail.reader()))
    }
}

impl<T: Read> Collect for Vec<T> {
    type Element = T;

    fn add(&mut self, element: T) {
        self.push(element);
    }
}

struct Elements<'a, C>(Reader<'a, C>);

impl<'de, C: Collect> Visitor<'de> for Elements<'_, C> {
    type Value = C;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<C, A::Error> {
        let (mut all, mut len) = (C::default(), 0);
        while let Some(element) = self.0.0.element(len, &mut seq)? {
            all.add(element);
            len += 1;
        }
        Ok(all)
    }
}

impl<T: Read> Read for Vec<T> {
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        Self::read_array(json, trail)
    }
}

impl<T: Read + Copy + Default, const N: usize> Read for [T; N] {
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        json.deserialize_seq(trail.reader::<Self>())
    }
}

impl<'de, T: Read + Copy + Default, const N: usize> Visitor<'de> for Reader<'_, [T; N]> {
    type Value = [T; N];

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an array of {N} numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<[T; N], A::Error> {
        let mut numbers = [T::default(); N];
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
#[derive(PartialEq, Serialize)]
pub(crate) struct Rare<T>(pub(crate) Box<T>);

impl<T: Default + PartialEq> Rare<T> {
    pub(crate) fn unless_default(value: T) -> Option<Self> {
        (value != T::default()).then(|| Self(Box::new(value)))
    }
}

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
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Whole(u32);

impl From<u32> for Whole {
    fn from(number: u32) -> Self {
        Self(number)
    }
}

impl From<Whole> for u32 {
    fn from(whole: Whole) -> Self {
        whole.0
    }
}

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
