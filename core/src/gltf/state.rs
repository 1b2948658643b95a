//! A saved node's `state` object, which holds its plain attributes.
//!
//! The keys, their order and their defaults come from the table of attributes. This file says how
//! each type of value is written.

use std::fmt::Display;

use super::error::Error;
use super::json::{Lossless, Uint, objects, serializable_objects};
use crate::storage::attributes::{self, with_saved_attributes};
use crate::{Authority, HitMode, Layers, NodeMut, NodeRef};

/// A type that a saved attribute can have.
pub(crate) trait SavedValue: Sized {
    /// What stands for it in a file.
    type Json;

    fn to_json(self) -> Self::Json;

    /// The error says why the file's value means nothing.
    fn from_json(json: &Self::Json) -> Result<Self, &'static str>;
}

/// Implements [`SavedValue`] for types that every well-formed JSON value converts to.
macro_rules! saved_numbers {
    ($($type:ty as $json:ty, $to_json:expr, $from_json:expr;)*) => {$(
        impl SavedValue for $type {
            type Json = $json;

            fn to_json(self) -> $json {
                $to_json(self)
            }

            fn from_json(json: &$json) -> Result<Self, &'static str> {
                Ok($from_json(*json))
            }
        }
    )*};
}

saved_numbers! {
    bool as bool, bool::from, bool::from;
    i32 as i32, i32::from, i32::from;
    f32 as Lossless<f32>, Lossless, |Lossless(number)| number;
    Layers as Uint, |layers: Layers| layers.bits().into(), |bits: Uint| Layers::from_bits(bits.into());
}

/// Implements [`SavedValue`] for enums, which are saved by name. The names are in the order of the
/// enum's `ALL`. The first is the default, and is left out.
macro_rules! saved_enums {
    ($($type:ty, $names:ident, $refusal:literal;)*) => {$(
        impl SavedValue for $type {
            type Json = Option<String>;

            fn to_json(self) -> Option<String> {
                (self as usize > 0).then(|| $names[self as usize].to_owned())
            }

            fn from_json(name: &Option<String>) -> Result<Self, &'static str> {
                let name = name.as_deref().unwrap_or($names[0]);
                let index = $names.iter().position(|&known| known == name);
                index.map(|index| Self::ALL[index]).ok_or($refusal)
            }
        }
    )*};
}

// Unlike the names that users see, these never change.
const AUTHORITIES: [&str; Authority::ALL.len()] = [
    "manual",
    "animation",
    "kinematic",
    "physics",
    "blended",
    "constraint",
    "network",
];
const HIT_MODES: [&str; HitMode::ALL.len()] = ["automatic", "bounds", "geometry", "pixel", "gpu"];

saved_enums! {
    Authority, AUTHORITIES, "there is no such system";
    HitMode, HIT_MODES, "there is no such mode";
}

/// Declares `SavedState`, with a field for each saved attribute that is named after its getter.
macro_rules! saved_state {
    ($(($key:literal, $name:ident, $type:ty, $get:ident, $set:ident))*) => {
        serializable_objects! {
            struct SavedState {
                $($key => $get: <$type as SavedValue>::Json = attributes::$name.default.to_json(),)*
            }
        }

        impl SavedState {
            pub(super) fn from_node(node: NodeRef<'_>) -> Self {
                Self { $($get: node.$get().to_json(),)* }
            }

            /// Refuses a value that means nothing. `place` is the path to the node's extension.
            pub(super) fn check(&self, place: impl Display) -> Result<(), Error> {
                $(if let Err(cause) = <$type as SavedValue>::from_json(&self.$get) {
                    return Err(Error::invalid(format_args!("{place}.state.{}", $key), cause));
                })*
                Ok(())
            }

            fn write_to(&self, node: &mut NodeMut<'_>) {
                $(node.$set(<$type as SavedValue>::from_json(&self.$get).expect("it has been checked"));)*
            }
        }
    };
}

with_saved_attributes!(saved_state);

impl SavedState {
    /// Writes a [checked](Self::check) state to `node`. `map_layers` turns a mask of the file's
    /// layers into a mask of the scene's.
    pub(super) fn restore(&self, node: &mut NodeMut<'_>, map_layers: &impl Fn(Layers) -> Layers) {
        self.write_to(node);
        node.set_layers(map_layers(node.as_ref().layers()));
    }
}
