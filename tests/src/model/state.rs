//! Flags, layers and the other plain attributes, and the filters that go by them.

use pleach::{Collision, Error, HitMode, Layers, Limit, NodeId};

use super::query::Derived;
use super::{Model, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct State {
    pub(crate) visible: bool,
    pub(crate) enabled: bool,
    pub(crate) blended: bool,
    pub(crate) clips: bool,
    pub(crate) casts_shadow: bool,
    pub(crate) receives_shadow: bool,
    pub(crate) collidable: bool,
    pub(crate) trigger: bool,
    pub(crate) never_cull: bool,
    pub(crate) occluded: bool,
    pub(crate) pickable: bool,
    pub(crate) hit_mode: HitMode,
    pub(crate) layers: u32,
    pub(crate) opacity_bits: u32,
    pub(crate) render_order: i32,
    pub(crate) sub_order: i32,
    pub(crate) batch_key: Option<u32>,
    pub(crate) collision: Collision,
}

impl Default for State {
    fn default() -> Self {
        Self {
            visible: true,
            enabled: true,
            blended: false,
            clips: false,
            casts_shadow: true,
            receives_shadow: true,
            collidable: true,
            trigger: false,
            never_cull: false,
            occluded: false,
            pickable: true,
            hit_mode: HitMode::Automatic,
            layers: 1,
            opacity_bits: 1f32.to_bits(),
            render_order: 0,
            sub_order: 0,
            batch_key: None,
            collision: Collision::new(1, u32::MAX),
        }
    }
}

/// The options of a view or a filter.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sieve {
    pub(crate) layers: Option<u32>,
    pub(crate) shadow_casters_only: bool,
    pub(crate) include_hidden: bool,
    /// Whether it takes the coarser levels of groups too, as a draw list does before it chooses.
    pub(crate) include_coarse: bool,
    pub(crate) collidable_only: bool,
    pub(crate) colliding_with: Option<Collision>,
    pub(crate) exclude_triggers: bool,
}

impl Sieve {
    pub(crate) fn takes(&self, state: State, derived: &Derived) -> bool {
        let is_shown = derived.is_shown && (self.include_coarse || !derived.is_coarse);
        let collides = |other: Collision| {
            let own = state.collision;
            state.collidable && own.layer & other.mask != 0 && other.layer & own.mask != 0
        };
        state.layers & self.layers.unwrap_or(u32::MAX) != 0
            && (state.casts_shadow || !self.shadow_casters_only)
            && (state.collidable || !self.collidable_only)
            && !(state.trigger && self.exclude_triggers)
            && self.colliding_with.is_none_or(collides)
            && (self.include_hidden || is_shown)
    }
}

/// The name of each layer, by bit.
#[derive(Clone)]
pub(crate) struct LayerNames(pub(crate) Vec<String>);

impl Default for LayerNames {
    fn default() -> Self {
        Self(vec!["default".into()])
    }
}

impl LayerNames {
    fn bit(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|known| known == name)
    }

    pub(crate) fn define(&mut self, name: &str) -> Verdict<Layers> {
        let bit = self.bit(name).unwrap_or(self.0.len());
        if name.is_empty() {
            return Err(vec![Error::EmptyLayerName]);
        } else if bit == 32 {
            return Err(vec![Error::Limit(Limit::Layers)]);
        } else if bit == self.0.len() {
            self.0.push(name.into());
        }
        Ok(Layers::from_bits(1 << bit))
    }

    pub(super) fn joined(&self, other: &Self) -> Verdict<Self> {
        let mut joined = self.clone();
        for name in &other.0 {
            joined.define(name)?;
        }
        Ok(joined)
    }

    /// What a mask under the names of `other` is under these.
    pub(super) fn translate(&self, other: &Self, mask: u32) -> u32 {
        let target = |bit: usize| self.bit(&other.0[bit]).unwrap();
        let source = |bit: usize| (0..other.0.len()).find(|&named| target(named) == bit);
        // A bit without a name whose place is taken goes back along the moves to a free one.
        let free = |bit| std::iter::successors(Some(bit), |&bit| source(bit)).last();
        let new_bit = |bit| {
            if bit < other.0.len() {
                target(bit)
            } else {
                free(bit).unwrap()
            }
        };
        let bits = (0..32).filter(|bit| mask >> bit & 1 == 1);
        bits.fold(0, |all, bit| all | 1 << new_bit(bit))
    }
}

impl Model {
    pub(crate) fn apply_layers(&mut self, id: NodeId, layers: u32) -> Verdict {
        self.alive([id])?;
        for id in self.tree.walk(&[id]) {
            self.tree[id].state.layers = layers;
        }
        Ok(())
    }
}
