//! Structs that read from JSON objects.

use super::fault::Step;
use super::{Fault, Json, Read};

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
        pub(in crate::gltf) struct $name { $(pub(in crate::gltf) $field: $type,)* }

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
