//! Structs that read from JSON objects.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, Visitor};

use super::{Read, Reader, Trail};

/// A struct declared with [`objects!`].
pub(crate) trait Object: Default {
    const KEYS: &[&str];

    /// Reads the value of `key`, or skips it if the key is not one of [`Self::KEYS`].
    fn read_property<'de, A: MapAccess<'de>>(
        &mut self,
        key: &str,
        map: &mut A,
        trail: &mut Trail,
    ) -> Result<(), A::Error>;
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
        pub(in crate::gltf) struct $name { $(pub(in crate::gltf) $field: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: objects!(@default $($default)?),)* }
            }
        }

        impl $crate::gltf::json::Object for $name {
            const KEYS: &[&str] = &[$($key),*];

            fn read_property<'de, A: serde::de::MapAccess<'de>>(
                &mut self,
                key: &str,
                map: &mut A,
                trail: &mut $crate::gltf::json::Trail,
            ) -> Result<(), A::Error> {
                match key {
                    $($key => {
                        let value = trail.property($key, map)?;
                        self.$field = value.unwrap_or(objects!(@default $($default)?));
                    })*
                    _ => drop(map.next_value::<serde::de::IgnoredAny>()?),
                }
                Ok(())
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
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        json.deserialize_map(trail.reader::<T>())
    }
}

impl<'de, T: Object> Visitor<'de> for Reader<'_, T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        let mut object = T::default();
        while let Some(key) = map.next_key_seed(KeyIn(T::KEYS))? {
            object.read_property(key, &mut map, self.0)?;
        }
        Ok(object)
    }
}

/// Reads a key without allocating: one of those listed, or "" for any other.
struct KeyIn(&'static [&'static str]);

impl<'de> DeserializeSeed<'de> for KeyIn {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_str(self)
    }
}

impl Visitor<'_> for KeyIn {
    type Value = &'static str;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok(self.0.iter().find(|known| **known == key).unwrap_or(&""))
    }
}
