use std::fmt;
use std::ops::{BitAnd, BitOr, Not};

use crate::error::Result;
use crate::memory::heap_bytes;
use crate::{Error, Limit};

/// A set of the 32 layers. A view or a filter takes the nodes that share one with it.
///
/// [`Scene::define_layer`](crate::Scene::define_layer) gives layers names.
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

impl BitOr for Layers {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Layers {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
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

/// The names of a scene's layers. It only grows, so a mask never comes to mean something else.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct LayerNames {
    /// From the second layer on.
    defined: Vec<Box<str>>,
}

impl LayerNames {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, Layers)> + Clone {
        let defined = self.defined.iter().map(|name| &**name);
        let names = ["default"].into_iter().chain(defined);
        names.zip((0..u32::BITS).map(|bit| Layers(1 << bit)))
    }

    pub(crate) fn get(&self, name: &str) -> Option<Layers> {
        let mut all = self.iter();
        all.find_map(|(known, layer)| (known == name).then_some(layer))
    }

    pub(crate) fn define(&mut self, name: &str) -> Result<Layers> {
        if name.is_empty() {
            return Err(Error::EmptyLayerName);
        }
        if let Some(layer) = self.get(name) {
            return Ok(layer);
        }
        if self.defined.len() + 1 == Limit::Layers.max() {
            return Err(Error::Limit(Limit::Layers));
        }
        self.defined.push(name.into());
        Ok(Layers(1 << self.defined.len()))
    }

    /// These names and then those of `other`.
    pub(crate) fn joined_with(&self, other: &Self) -> Result<Self> {
        let mut joined = self.clone();
        for (name, _) in other.iter() {
            joined.define(name)?;
        }
        Ok(joined)
    }

    /// Gives masks under `other`'s names the same meaning under these, which include them.
    ///
    /// It permutes the bits, so "all but one" stays that. A bit without a name stays, unless a named
    /// one takes its place. Then it takes one that is left free.
    pub(crate) fn translator(&self, other: &Self) -> impl Fn(Layers) -> Layers + use<> {
        let mut targets: [Layers; 32] = std::array::from_fn(|bit| Layers(1 << bit));
        for (bit, (name, _)) in other.iter().enumerate() {
            let holder = targets
                .iter()
                .position(|&target| Some(target) == self.get(name));
            targets.swap(bit, holder.unwrap_or(bit));
        }
        move |layers| {
            let held = (0..)
                .zip(targets)
                .filter(|(bit, _)| layers.0 >> bit & 1 != 0);
            held.fold(Layers::NONE, |all, (_, target)| all | target)
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.defined) + self.defined.iter().map(|name| name.len()).sum::<usize>()
    }
}
