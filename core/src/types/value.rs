//! Free-form data for metadata and extras.

use std::collections::BTreeMap;

/// Free-form data, with the shapes that JSON has.
///
/// Cloning, comparing and dropping one recurse on its nesting.
///
/// ```
/// use pleach::Value;
///
/// let loot = Value::from_iter([("gold", Value::from(30)), ("cursed", true.into())]);
/// assert_eq!(loot.get("gold").and_then(Value::as_i64), Some(30));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Nothing.
    #[default]
    Null,
    /// True or false.
    Bool(bool),
    /// A whole number. It is wide enough for any `i64` and any `u64`.
    Integer(i128),
    /// Any other number.
    Number(f64),
    /// Text.
    Text(String),
    /// Values in order.
    List(Vec<Value>),
    /// Values by name.
    Map(BTreeMap<String, Value>),
}

impl Value {
    /// The entry of a map.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_map()?.get(key)
    }

    /// The value, if it is true or false.
    pub fn as_bool(&self) -> Option<bool> {
        match *self {
            Self::Bool(value) => Some(value),
            _ => None,
        }
    }

    /// The value, if it is a whole number that fits.
    pub fn as_i64(&self) -> Option<i64> {
        match *self {
            Self::Integer(value) => value.try_into().ok(),
            _ => None,
        }
    }

    /// The value, if it is a whole number that fits a `u64`.
    pub fn as_u64(&self) -> Option<u64> {
        match *self {
            Self::Integer(value) => value.try_into().ok(),
            _ => None,
        }
    }

    /// The value, if it is a number of either kind.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Integer(value) => Some(value as f64),
            Self::Number(value) => Some(value),
            _ => None,
        }
    }

    /// The value, if it is text.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The values, if it is a list.
    pub fn as_list(&self) -> Option<&[Self]> {
        match self {
            Self::List(values) => Some(values),
            _ => None,
        }
    }

    /// The entries, if it is a map.
    pub fn as_map(&self) -> Option<&BTreeMap<String, Self>> {
        match self {
            Self::Map(entries) => Some(entries),
            _ => None,
        }
    }
}

/// Implements `From` for each type that is listed after a variant.
macro_rules! from {
    ($($variant:ident: $($type:ty),*;)*) => {$($(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

from! {
    Bool: bool;
    Integer: i32, i64, u32, u64;
    Number: f32, f64;
    Text: &str, String;
    Map: BTreeMap<String, Value>;
}

/// Makes a list.
impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(values: Vec<T>) -> Self {
        Self::List(values.into_iter().map(Into::into).collect())
    }
}

/// Makes a map.
impl<K: Into<String>, T: Into<Value>> FromIterator<(K, T)> for Value {
    fn from_iter<I: IntoIterator<Item = (K, T)>>(entries: I) -> Self {
        let entries = entries.into_iter();
        Self::Map(entries.map(|(k, v)| (k.into(), v.into())).collect())
    }
}
