use std::ops::RangeInclusive;

use super::{FieldType, FieldValue};
use crate::Error;
use crate::error::Result;

/// The type of a field, which decides its widget. Each goes with the [`FieldValue`] of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FieldKind {
    /// A checkbox.
    Bool,
    /// A whole number.
    Integer,
    /// Any number.
    Number,
    /// Three numbers.
    Vector,
    /// A line of text.
    Text,
    /// 32 checkboxes.
    Mask,
    /// One of these.
    Choice(&'static [&'static str]),
}

/// What a property panel needs to know of one value, from [`NodeRef::fields`](crate::NodeRef::fields).
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    id: String,
    label: String,
    kind: FieldKind,
    component: Option<&'static str>,
    pub(crate) range: Option<RangeInclusive<f64>>,
    pub(crate) step: Option<f64>,
}

impl Field {
    pub(crate) fn new<T: FieldType>(id: &str, label: &str) -> Self {
        Self {
            id: id.to_owned(),
            label: label.to_owned(),
            kind: T::KIND,
            component: None,
            range: None,
            step: None,
        }
    }

    /// This field as one of a component.
    pub(crate) fn within(self, component: &'static str) -> Self {
        Self {
            id: format!("{component}.{}", self.id),
            component: Some(component),
            ..self
        }
    }

    /// What to read and write it by. A component's start with its name and a dot.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What to call it.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Its type.
    pub fn kind(&self) -> FieldKind {
        self.kind
    }

    /// The [name](crate::Component::name) of its component, unless it is the node's own.
    pub fn component(&self) -> Option<&str> {
        self.component
    }

    /// The numbers that a write may give it, or each part of a vector.
    pub fn range(&self) -> Option<RangeInclusive<f64>> {
        self.range.clone()
    }

    /// How far one nudge should change it. It is only a hint.
    pub fn step(&self) -> Option<f64> {
        self.step
    }

    /// Converts a value that is to be written to this field, which is a `T`.
    pub(crate) fn admit<T: FieldType>(&self, value: &FieldValue) -> Result<T> {
        use {FieldKind as K, FieldValue as V};
        let is_in_range = match (self.kind, value) {
            (K::Bool, V::Bool(_)) | (K::Text, V::Text(_)) | (K::Mask, V::Mask(_)) => true,
            (K::Integer, &V::Integer(n)) => self.range().is_none_or(|r| r.contains(&(n as f64))),
            (K::Number, V::Number(_)) | (K::Vector, V::Vector(_)) => self.holds::<T>(value.clone()),
            (K::Choice(choices), &V::Choice(index)) => index < choices.len(),
            _ => return Err(Error::WrongFieldKind),
        };
        let converted = is_in_range.then(|| T::from_value(value)).flatten();
        converted.ok_or(Error::FieldOutOfRange)
    }

    /// Whether each number is finite and in range. An end such as 0.1 lies outside the range once a
    /// `T` has rounded it, and has to be taken back all the same.
    fn holds<T: FieldType>(&self, mut value: FieldValue) -> bool {
        let range = self.range().unwrap_or(f64::MIN..=f64::MAX);
        let mut nearest = value.clone();
        for n in nearest.numbers_mut() {
            *n = n.max(*range.start()).min(*range.end());
        }
        let mut rounded = T::from_value(&nearest).map_or(nearest, T::into_value);
        let mut pairs = value.numbers_mut().iter().zip(rounded.numbers_mut());
        !range.is_empty() && pairs.all(|(n, end)| n.is_finite() && (range.contains(n) || n == end))
    }
}
