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
        // As an f32, the end of a range such as 0.1 would otherwise lie outside it.
        let holds = |n: f32| {
            let ends = self
                .range
                .as_ref()
                .map(|r| *r.start() as f32..=*r.end() as f32);
            n.is_finite() && ends.is_none_or(|ends| ends.contains(&n))
        };
        let is_in_range = match (self.kind, value) {
            (K::Bool, V::Bool(_)) | (K::Text, V::Text(_)) | (K::Mask, V::Mask(_)) => true,
            (K::Integer, &V::Integer(n)) => self.range().is_none_or(|r| r.contains(&(n as f64))),
            (K::Number, &V::Number(n)) => holds(n),
            (K::Vector, V::Vector(vector)) => vector.as_slice().iter().all(|&n| holds(n)),
            (K::Choice(choices), &V::Choice(index)) => index < choices.len(),
            _ => return Err(Error::WrongFieldKind),
        };
        let converted = is_in_range.then(|| T::from_value(value)).flatten();
        converted.ok_or(Error::FieldOutOfRange)
    }
}
