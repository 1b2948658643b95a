use ultraviolet::Vec3;

use super::FieldKind;
use crate::math::widen;
use crate::{Authority, HitMode, Layers};

/// The value of a field. Any [`FieldType`] converts to one, and a field of `f32`s rounds what it is given.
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

    /// Those of a number or a vector.
    pub(super) fn numbers_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Number(number) => std::slice::from_mut(number),
            Self::Vector(numbers) => numbers,
            _ => &mut [],
        }
    }
}

/// A type that a [`Property`](crate::Property) can have. Implement it for an enum to offer a choice.
pub trait FieldType: Sized + 'static {
    /// The kind of its values.
    const KIND: FieldKind;

    /// It as a value of that kind.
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

/// The nearest f32s, unless one is not finite.
fn narrowed<const N: usize>(numbers: [f64; N]) -> Option<[f32; N]> {
    Some(numbers.map(|n| n as f32)).filter(|all| all.iter().all(|n| n.is_finite()))
}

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
    f32: Number, |own| own.into(), |held| narrowed([*held]).map(|[n]| n);
    f64: Number, |own| own, |held| Some(*held);
    Vec3: Vector, |own| widen(own.into()), |held| narrowed(*held).map(Vec3::from);
    [f32; 3]: Vector, |own| widen(own), |held| narrowed(*held);
    [f64; 3]: Vector, |own| own, |held| Some(*held);
    String: Text, |own| own, |held| Some(held.clone());
    Layers: Mask, |own| own.bits(), |held| Some(Layers::from_bits(*held));
}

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
