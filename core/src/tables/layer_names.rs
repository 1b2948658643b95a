//! The names of layers.

use crate::base::memory::heap_bytes;
use crate::types::Result;
use crate::{Error, Layers, Limit};

/// The names of a scene's layers. It only grows, so a mask never comes to mean something else.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct LayerNames {
    /// The names of the second and later layers. The first is always "default".
    defined: Vec<Box<str>>,
}

impl LayerNames {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, Layers)> + Clone {
        let defined = self.defined.iter().map(|name| &**name);
        let names = ["default"].into_iter().chain(defined);
        names.zip((0..u32::BITS).map(|bit| Layers::from_bits(1 << bit)))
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
        Ok(Layers::from_bits(1 << self.defined.len()))
    }

    /// These names, followed by those of `other` that are not among them.
    pub(crate) fn joined_with(&self, other: &Self) -> Result<Self> {
        let mut joined = self.clone();
        for (name, _) in other.iter() {
            joined.define(name)?;
        }
        Ok(joined)
    }

    /// Returns a function that converts a mask under `other`'s names to the mask with the same
    /// meaning under these names, which must include all of `other`'s.
    ///
    /// The function permutes the bits, so a mask of "all layers but one" remains such a mask. A bit
    /// without a name stays where it is, unless a named layer moves there. It then moves to a bit
    /// that a named layer has left.
    pub(crate) fn translator(&self, other: &Self) -> impl Fn(Layers) -> Layers + use<> {
        let mut targets: [Layers; 32] = std::array::from_fn(|bit| Layers::from_bits(1 << bit));
        for (bit, (name, _)) in other.iter().enumerate() {
            let current = targets
                .iter()
                .position(|&target| Some(target) == self.get(name));
            targets.swap(bit, current.unwrap_or(bit));
        }
        move |layers| {
            let set_bits = (0..)
                .zip(targets)
                .filter(|(bit, _)| layers.bits() >> bit & 1 != 0);
            set_bits.fold(Layers::NONE, |all, (_, target)| all | target)
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.defined) + self.defined.iter().map(|name| name.len()).sum::<usize>()
    }
}
