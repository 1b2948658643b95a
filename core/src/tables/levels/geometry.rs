//! The geometries that stand in for one.

use super::{Level, MAX_LEVELS, Switches};
use crate::Error;
use crate::storage::NO_GEOMETRY;
use crate::types::Slot;

/// A geometry's levels, in one cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct GeometryLevels {
    pub(crate) switches: Switches,
    /// Those after the last are [`NO_GEOMETRY`].
    geometries: [Slot; MAX_LEVELS],
}

impl GeometryLevels {
    pub(crate) const NONE: Self = Self {
        switches: Switches([0.0; MAX_LEVELS]),
        geometries: [NO_GEOMETRY; MAX_LEVELS],
    };

    pub(crate) fn new(levels: &[Level<Slot>]) -> Result<Self, Error> {
        let geometries = std::array::from_fn(|index| {
            levels.get(index).map_or(NO_GEOMETRY, |level| level.content)
        });
        Ok(Self {
            switches: Switches::of(levels)?,
            geometries,
        })
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.geometries[0] == NO_GEOMETRY
    }

    /// What a level draws, if anything.
    #[inline(always)]
    pub(crate) fn geometry(&self, level: u8) -> Option<Slot> {
        self.geometries
            .get(usize::from(level))
            .copied()
            .filter(|&slot| slot != NO_GEOMETRY)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Level<Slot>> + Clone + use<> {
        let levels = self.geometries.into_iter().zip(self.switches.0);
        levels
            .take_while(|&(slot, _)| slot != NO_GEOMETRY)
            .map(|(slot, size)| Level::new(slot, size))
    }

    /// The same levels, with other slots for their geometries.
    pub(crate) fn map(mut self, new_slot: impl Fn(Slot) -> Slot) -> Self {
        self.geometries = self.geometries.map(new_slot);
        self
    }
}
