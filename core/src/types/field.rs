//! The editable fields of nodes and components, for property panels.

use std::fmt;
use std::ops::RangeInclusive;

use ultraviolet::Vec3;

use super::Result;
use crate::{Authority, Error, HitMode, Layers};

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

/// What a property panel needs to know of one value, from
/// [`NodeRef::fields`](crate::NodeRef::fields).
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

    /// Makes this a field of the named component, whose name then prefixes its id.
    pub(crate) fn in_component(self, component: &'static str) -> Self {
        Self {
            id: format!("{component}.{}", self.id),
            component: Some(component),
            ..self
        }
    }

    /// The id to read and write it by. The id of a component's field starts with the component's
    /// name and a dot.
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

    /// Checks a value against this field's kind and range, and converts it to the field's type `T`.
    pub(crate) fn check_and_convert<T: FieldType>(&self, value: &FieldValue) -> Result<T> {
        use {FieldKind as K, FieldValue as V};
        let is_in_range = match (self.kind, value) {
            (K::Bool, V::Bool(_)) | (K::Text, V::Text(_)) | (K::Mask, V::Mask(_)) => true,
            (K::Integer, &V::Integer(n)) => self.range().is_none_or(|r| r.contains(&(n as f64))),
            (K::Number, V::Number(_)) | (K::Vector, V::Vector(_)) => {
                self.are_numbers_in_range::<T>(value.clone())
            }
            (K::Choice(choices), &V::Choice(index)) => index < choices.len(),
            _ => return Err(Error::WrongFieldKind),
        };
        let converted = is_in_range.then(|| T::from_value(value)).flatten();
        converted.ok_or(Error::FieldOutOfRange)
    }

    /// Whether each number of `value` is finite and in range.
    ///
    /// An end of the range, such as 0.1, may lie just outside the range once it is rounded to a
    /// `T`. That rounded end is accepted too, so that a value read from the field can be written
    /// back.
    fn are_numbers_in_range<T: FieldType>(&self, mut value: FieldValue) -> bool {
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

/// The value of a field. Any [`FieldType`] converts to one, and a field of `f32`s rounds what it is
/// given.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum FieldValue {
    /// True or false.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// Any number.
    Number(f64),
    /// Three numbers.
    Vector([f64; 3]),
    /// Text.
    Text(String),
    /// 32 bits.
    Mask(u32),
    /// An index into the field's [choices](FieldKind::Choice).
    Choice(usize),
}

impl FieldValue {
    /// As `==`, but a NaN equals a NaN.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let same = |a: &f64, b: &f64| a == b || (a.is_nan() && b.is_nan());
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => same(a, b),
            (Self::Vector(a), Self::Vector(b)) => a.iter().zip(b).all(|(a, b)| same(a, b)),
            _ => self == other,
        }
    }

    /// The one number of a `Number` or the three of a `Vector`. Other kinds give an empty slice.
    fn numbers_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Number(number) => std::slice::from_mut(number),
            Self::Vector(numbers) => numbers,
            _ => &mut [],
        }
    }
}

/// A type that a [`Property`] can have. Implement it for an enum to offer a choice.
pub trait FieldType: Sized + 'static {
    /// The kind of its values.
    const KIND: FieldKind;

    /// Converts it to a value of that kind.
    fn into_value(self) -> FieldValue;

    /// The inverse of `into_value`. `None` refuses the value as out of range.
    fn from_value(value: &FieldValue) -> Option<Self>;
}

impl<T: FieldType> From<T> for FieldValue {
    fn from(value: T) -> Self {
        value.into_value()
    }
}

impl From<&str> for FieldValue {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// Rounds numbers to f32, or gives `None` if any result is not finite.
fn to_finite_f32s<const N: usize>(numbers: [f64; N]) -> Option<[f32; N]> {
    Some(numbers.map(|n| n as f32)).filter(|all| all.iter().all(|n| n.is_finite()))
}

/// Implements [`FieldType`] from lines of `type: kind, conversion to a value, conversion back;`.
macro_rules! field_types {
    ($($type:ty: $kind:ident, |$own:ident| $into:expr, |$held:ident| $from:expr;)*) => {$(
        impl FieldType for $type {
            const KIND: FieldKind = FieldKind::$kind;

            fn into_value(self) -> FieldValue {
                let $own = self;
                FieldValue::$kind($into)
            }

            fn from_value(value: &FieldValue) -> Option<Self> {
                let FieldValue::$kind($held) = value else {
                    return None;
                };
                $from
            }
        }
    )*};
}

field_types! {
    bool: Bool, |own| own, |held| Some(*held);
    i32: Integer, |own| own.into(), |held| (*held).try_into().ok();
    i64: Integer, |own| own, |held| Some(*held);
    u32: Integer, |own| own.into(), |held| (*held).try_into().ok();
    f32: Number, |own| own.into(), |held| to_finite_f32s([*held]).map(|[n]| n);
    f64: Number, |own| own, |held| Some(*held);
    Vec3: Vector,
        |own| <[f32; 3]>::from(own).map(f64::from),
        |held| to_finite_f32s(*held).map(Vec3::from);
    [f32; 3]: Vector, |own| own.map(f64::from), |held| to_finite_f32s(*held);
    [f64; 3]: Vector, |own| own, |held| Some(*held);
    String: Text, |own| own, |held| Some(held.clone());
    Layers: Mask, |own| own.bits(), |held| Some(Layers::from_bits(*held));
}

/// Implements [`FieldType`] as a choice, for enums that have the constants `ALL` and `NAMES`.
macro_rules! choices {
    ($($type:ty),*) => {$(
        impl FieldType for $type {
            const KIND: FieldKind = FieldKind::Choice(&Self::NAMES);

            fn into_value(self) -> FieldValue {
                FieldValue::Choice(self as usize)
            }

            fn from_value(value: &FieldValue) -> Option<Self> {
                match *value {
                    FieldValue::Choice(index) => Self::ALL.get(index).copied(),
                    _ => None,
                }
            }
        }
    )*};
}

choices!(Authority, HitMode);

/// Checks a value against a field, and writes it to a component.
type Setter<C> = Box<dyn Fn(&Field, &mut C, &FieldValue) -> Result<()> + Send + Sync>;

/// A [`Field`] of a component of type `C`, with the way to read and write it.
///
/// ```
/// use pleach::{Component, Property};
///
/// #[derive(Clone)]
/// struct Lamp { watts: f32 }
///
/// impl Component for Lamp {
///     fn properties() -> Vec<Property<Self>> {
///         let watts = Property::new("watts", "Power", |c: &Self| c.watts, |c, w| c.watts = w);
///         vec![watts.with_range(0.0..=500.0).with_step(5.0)]
///     }
/// }
/// ```
#[must_use]
pub struct Property<C> {
    pub(crate) field: Field,
    get: Box<dyn Fn(&C) -> FieldValue + Send + Sync>,
    set: Setter<C>,
}

impl<C: 'static> Property<C> {
    /// A property whose `id` is unique within the component.
    pub fn new<T: FieldType>(
        id: &str,
        label: &str,
        get: impl Fn(&C) -> T + Send + Sync + 'static,
        set: impl Fn(&mut C, T) + Send + Sync + 'static,
    ) -> Self {
        Self {
            field: Field::new::<T>(id, label),
            get: Box::new(move |component| get(component).into_value()),
            set: Box::new(move |field, component, value| {
                field
                    .check_and_convert(value)
                    .map(|value| set(component, value))
            }),
        }
    }

    /// Refuses numbers outside a range. A field of `f32`s also takes what its ends round to.
    pub fn with_range(mut self, range: RangeInclusive<f64>) -> Self {
        self.field.range = Some(range);
        self
    }

    /// Suggests how far one nudge should change it.
    pub fn with_step(mut self, step: f64) -> Self {
        self.field.step = Some(step);
        self
    }

    pub(crate) fn get(&self, component: &C) -> FieldValue {
        (self.get)(component)
    }

    pub(crate) fn set(&self, component: &mut C, value: &FieldValue) -> Result<()> {
        (self.set)(&self.field, component, value)
    }
}

impl<C> fmt::Debug for Property<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Property").field(&self.field).finish()
    }
}
