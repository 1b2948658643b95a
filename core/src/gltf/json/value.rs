//! Arrays, numbers and the other values of properties.

use serde::Serialize;

use super::cursor::Kind;
use super::{Fault, Json, Read, read_each};

impl<T: Read> Read for Option<T> {
    #[inline]
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        match json.kind() {
            Kind::Null => json.skip().map(|()| None),
            _ => T::read(json).map(Some),
        }
    }
}

impl<T: Read> Read for Vec<T> {
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        let mut all = Self::new();
        read_each(json, |element| all.push(element))?;
        Ok(all)
    }
}

impl<T: Read + Copy + Default, const N: usize> Read for [T; N] {
    #[inline]
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        let mut numbers = [T::default(); N];
        let len = json.array(|json, index| {
            // Any surplus is read too, to be counted.
            numbers[index % N] = T::read(json)?;
            Ok(())
        })?;
        if len != N {
            let cause = format_args!("found length {len}, expected an array of {N} numbers");
            return Err(json.fault(cause));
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
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        T::read(json).map(|value| Self(Box::new(value)))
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
    #[inline]
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        let number = json.number()?;
        if f64::from(number as u32) != number {
            return Err(not_whole(json, number, "from 0 to 4294967295"));
        }
        Ok(Self(number as u32))
    }
}

impl Read for i32 {
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        let number = json.number()?;
        if f64::from(number as i32) != number {
            return Err(not_whole(json, number, "of 32 bits"));
        }
        Ok(number as i32)
    }
}

#[cold]
fn not_whole(json: &Json<'_>, number: f64, range: &str) -> Fault {
    let found = format!("{number:?}");
    let found = found.trim_end_matches(".0");
    json.fault(format_args!(
        "found {found}, expected a whole number {range}"
    ))
}

impl Read for f64 {
    #[inline]
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        json.number()
    }
}

impl Read for bool {
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        json.bool()
    }
}

impl Read for String {
    #[inline]
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        json.text().map(Self::from)
    }
}

/// A value of which only the presence matters.
pub(crate) struct Ignored;

impl Read for Ignored {
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        json.skip().map(|()| Self)
    }
}
