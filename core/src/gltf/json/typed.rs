//! Reads JSON values as Rust types: numbers, strings, arrays, and the structs that [`objects!`]
//! declares.

use serde::Serialize;

use super::parser::{Fault, Json, Kind, Step};
use crate::gltf::error::Error;

/// Reads a whole JSON text.
pub(crate) fn parse<T: Read>(text: &[u8]) -> Result<T, Error> {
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
pub(crate) fn read_each<T: Read>(json: &mut Json<'_>, mut add: impl FnMut(T)) -> Result<(), Fault> {
    json.array(|json, _| T::read(json).map(&mut add)).map(drop)
}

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

/// Reads the value of one key into its field.
pub(crate) type Property<T> = fn(&mut T, &mut Json<'_>) -> Result<(), Fault>;

/// A struct declared with [`objects!`].
pub(crate) trait Object: Default {
    fn property(key: &[u8]) -> Option<Property<Self>>;
}

/// Declares structs that read from JSON objects. Each line is `"key" => field: Type`, with
/// `= value` where the default is not `Default::default()`. `null` reads as the default.
macro_rules! objects {
    (@default) => { Default::default() };
    (@default $value:expr) => { $value };
    ($(
        $(#[$meta:meta])*
        struct $name:ident { $($key:literal => $field:ident: $type:ty $(= $default:expr)?,)* }
    )*) => {$(
        $(#[$meta])*
        pub(crate) struct $name { $(pub(crate) $field: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: objects!(@default $($default)?),)* }
            }
        }

        impl $crate::gltf::json::Object for $name {
            #[inline]
            fn property(key: &[u8]) -> Option<$crate::gltf::json::Property<Self>> {
                $(if key == $key.as_bytes() {
                    return Some(|object, json| {
                        let value = $crate::gltf::json::read_property(json, $key)?;
                        object.$field = value.unwrap_or_else(|| objects!(@default $($default)?));
                        Ok(())
                    });
                })*
                None
            }
        }
    )*};
}
pub(crate) use objects;

/// As [`objects!`], for structs that are written too. A field that has its default is left out.
macro_rules! two_way_objects {
    ($(
        $(#[$meta:meta])*
        struct $name:ident { $($key:literal => $field:ident: $type:ty $(= $default:expr)?,)* }
    )*) => {$(
        objects! {
            $(#[$meta])*
            #[derive(PartialEq)]
            struct $name { $($key => $field: $type $(= $default)?,)* }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap;
                let (mut map, default) = (json.serialize_map(None)?, Self::default());
                $(if self.$field != default.$field {
                    map.serialize_entry($key, &self.$field)?;
                })*
                map.end()
            }
        }
    )*};
}
pub(crate) use two_way_objects;

impl<T: Object> Read for T {
    #[inline]
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        let mut object = T::default();
        let key = |json: &mut Json<'_>| Ok(T::property(&json.bytes()?));
        json.object(key, |json, property| match property {
            Some(read) => read(&mut object, json),
            None => json.skip(),
        })?;
        Ok(object)
    }
}

/// The value of the property `key`, or `None` for `null`.
#[inline]
pub(crate) fn read_property<T: Read>(
    json: &mut Json<'_>,
    key: &'static str,
) -> Result<Option<T>, Fault> {
    Read::read(json).map_err(|fault| fault.under(Step::Key(key)))
}
