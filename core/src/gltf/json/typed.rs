//! Reads JSON values as Rust types: numbers, strings, arrays, and the structs that [`objects!`]
//! declares.

use serde::Serialize;

use super::error::{ParseError, PathStep};
use super::parser::{Kind, Parser};
use crate::gltf::error::Error;
use crate::gltf::memory::{BLOCK_OVERHEAD, Budget};
use crate::gltf::note::Notes;

/// Reads a whole JSON text. An error leaves `budget` and `notes` as they were.
pub(crate) fn parse<T: FromJson>(
    text: &[u8],
    budget: &mut Budget,
    notes: &mut Notes,
) -> Result<T, Error> {
    let mut parser = Parser::new(text, *budget);
    let read = T::from_json(&mut parser).and_then(|value| parser.finish().map(|()| value));
    let value = read.map_err(|error| error.into_error(text))?;
    *budget = parser.budget;
    parser.report_slips(notes);
    Ok(value)
}

/// Reads a text that this program has just written, which needs no limit and no notes.
pub(crate) fn parse_own<T: FromJson>(text: &[u8]) -> Result<T, Error> {
    parse(text, &mut Budget::fixed(usize::MAX), &mut Notes::default())
}

/// A type that a JSON value can be read as.
pub(crate) trait FromJson: Sized {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError>;
}

impl<T: FromJson> FromJson for Option<T> {
    #[inline]
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        match parser.kind() {
            Kind::Null => parser.skip().map(|()| None),
            _ => T::from_json(parser).map(Some),
        }
    }
}

impl<T: FromJson> FromJson for Vec<T> {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        let mut all = Self::new();
        parser.array(|parser, _| {
            if all.len() == all.capacity() {
                grow(&mut all, parser)?;
            }
            T::from_json(parser).map(|element| all.push(element))
        })?;
        Ok(all)
    }
}

/// Doubles the room of a full vector, if the limit on memory allows.
#[inline]
fn grow<T>(all: &mut Vec<T>, parser: &mut Parser<'_>) -> Result<(), ParseError> {
    // Most arrays of objects, such as a mesh's primitives, have one element.
    let least = if size_of::<T>() > 32 { 1 } else { 4 };
    let (old, new) = (all.len(), least.max(2 * all.len()));
    // Both blocks exist while the elements are moved.
    parser.take_memory(
        new.saturating_mul(size_of::<T>())
            .saturating_add(BLOCK_OVERHEAD),
    )?;
    all.reserve_exact(new - old);
    parser.budget.release(old * size_of::<T>());
    Ok(())
}

impl<T: FromJson + Copy + Default, const N: usize> FromJson for [T; N] {
    #[inline]
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        let mut numbers = [T::default(); N];
        let len = parser.array(|parser, index| {
            // Surplus elements wrap around, so that the error below can give the true length.
            numbers[index % N] = T::from_json(parser)?;
            Ok(())
        })?;
        if len != N {
            let cause = format_args!("found length {len}, expected an array of {N} numbers");
            return Err(parser.error(cause));
        }
        Ok(numbers)
    }
}

impl<T: FromJson> FromJson for Box<T> {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        parser.take_memory(size_of::<T>() + BLOCK_OVERHEAD)?;
        T::from_json(parser).map(Self::new)
    }
}

/// An index, count or other unsigned integer. glTF lets 100 be written `100.0` or `1e2`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Uint(u32);

impl From<u32> for Uint {
    fn from(number: u32) -> Self {
        Self(number)
    }
}

impl From<Uint> for u32 {
    fn from(number: Uint) -> Self {
        number.0
    }
}

impl Uint {
    pub(crate) fn get(self) -> usize {
        self.0 as usize
    }
}

impl FromJson for Uint {
    #[inline]
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        let number = parser.number()?;
        if f64::from(number as u32) != number {
            return Err(not_whole(parser, number, "from 0 to 4294967295"));
        }
        Ok(Self(number as u32))
    }
}

impl FromJson for i32 {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        let number = parser.number()?;
        if f64::from(number as i32) != number {
            return Err(not_whole(parser, number, "of 32 bits"));
        }
        Ok(number as i32)
    }
}

#[cold]
fn not_whole(parser: &Parser<'_>, number: f64, range: &str) -> ParseError {
    let found = format!("{number:?}");
    let found = found.trim_end_matches(".0");
    parser.error(format_args!(
        "found {found}, expected a whole number {range}"
    ))
}

impl FromJson for f64 {
    #[inline(always)]
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        parser.number()
    }
}

impl FromJson for bool {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        parser.bool()
    }
}

impl FromJson for String {
    #[inline]
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        let text = parser.string()?;
        parser.take_memory(text.capacity() + BLOCK_OVERHEAD)?;
        Ok(text)
    }
}

/// A version such as "2.0", which some exporters write as a number.
pub(crate) struct VersionText(pub(crate) String);

impl FromJson for VersionText {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        match parser.kind() {
            Kind::Number => parser.unquoted_version().map(Self),
            _ => String::from_json(parser).map(Self),
        }
    }
}

/// A value that is skipped, because only its presence matters.
pub(crate) struct Ignored;

impl FromJson for Ignored {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        parser.skip().map(|()| Self)
    }
}

/// A value that no file is refused for. It is `None` if it is absent, or is not a `T`.
pub(crate) struct Lenient<T>(pub(crate) Option<T>);

impl<T> Default for Lenient<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: FromJson> FromJson for Lenient<T> {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        parser.read_or_skip(T::from_json).map(Self)
    }
}

/// Reads the value of one key into its field.
pub(crate) type PropertyReader<T> = fn(&mut T, &mut Parser<'_>) -> Result<(), ParseError>;

/// A struct declared with [`objects!`].
pub(crate) trait Object: Default {
    /// The reader of the property `key`, or `None` if the struct has no such property.
    fn property(key: &[u8]) -> Option<PropertyReader<Self>>;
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

        impl $crate::gltf::json::FromJson for $name {
            #[inline]
            fn from_json(
                parser: &mut $crate::gltf::json::Parser<'_>,
            ) -> Result<Self, $crate::gltf::json::ParseError> {
                $crate::gltf::json::read_object(parser)
            }
        }

        impl $crate::gltf::json::Object for $name {
            #[inline]
            fn property(key: &[u8]) -> Option<$crate::gltf::json::PropertyReader<Self>> {
                $(if key == $key.as_bytes() {
                    return Some(|object, parser| {
                        let value = $crate::gltf::json::read_property(parser, $key)?;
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
macro_rules! serializable_objects {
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
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap;
                let (mut map, default) = (serializer.serialize_map(None)?, Self::default());
                $(if self.$field != default.$field {
                    map.serialize_entry($key, &self.$field)?;
                })*
                map.end()
            }
        }
    )*};
}
pub(crate) use serializable_objects;

/// Reads an object, skipping unknown keys. If a key is repeated, its last value wins.
#[inline]
pub(crate) fn read_object<T: Object>(parser: &mut Parser<'_>) -> Result<T, ParseError> {
    let mut object = T::default();
    let key = |parser: &mut Parser<'_>| Ok(T::property(&parser.string_bytes()?));
    parser.object(key, |parser, property| match property {
        Some(read) => read(&mut object, parser),
        None => parser.skip(),
    })?;
    Ok(object)
}

/// Reads the value of the property `key`, or `None` for `null`. An error gets `key` in its path.
#[inline]
pub(crate) fn read_property<T: FromJson>(
    parser: &mut Parser<'_>,
    key: &'static str,
) -> Result<Option<T>, ParseError> {
    FromJson::from_json(parser).map_err(|error| error.within(PathStep::Key(key)))
}
