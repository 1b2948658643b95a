use std::fmt;
use std::ops::{
    BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Not, Sub, SubAssign,
};

/// A set of the 32 layers. A view or a filter takes the nodes that share one with it.
///
/// [`Scene::define_layer`](crate::Scene::define_layer) gives layers names. `a - b` is the layers of
/// `a` that are not in `b`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Layers(u32);

impl Layers {
    /// No layer.
    pub const NONE: Self = Self(0);
    /// The first layer, named "default", which a new node is on.
    pub const DEFAULT: Self = Self(1);
    /// Every layer.
    pub const ALL: Self = Self(u32::MAX);

    /// The layers whose bits are set.
    #[inline]
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// One bit for each layer.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.0
    }

    /// Whether it has no layer.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether it has every layer of `other`.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether the two have a layer in common.
    #[inline]
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl Default for Layers {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl From<u32> for Layers {
    #[inline]
    fn from(bits: u32) -> Self {
        Self(bits)
    }
}

impl From<Layers> for u32 {
    #[inline]
    fn from(layers: Layers) -> Self {
        layers.0
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident, $assign_trait:ident $assign:ident, $bits:expr;)*) => {$(
        impl $trait for Layers {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self($bits(self.0, other.0))
            }
        }

        impl $assign_trait for Layers {
            #[inline]
            fn $assign(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    )*};
}

operators! {
    BitAnd bitand, BitAndAssign bitand_assign, u32::bitand;
    BitOr bitor, BitOrAssign bitor_assign, u32::bitor;
    BitXor bitxor, BitXorAssign bitxor_assign, u32::bitxor;
    Sub sub, SubAssign sub_assign, |a: u32, b: u32| a & !b;
}

impl Not for Layers {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl fmt::Debug for Layers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Layers({:#b})", self.0)
    }
}
