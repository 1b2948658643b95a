//! What a draw is drawn with, which decides its batch.

use crate::tables::MAX_LEVELS;
use crate::types::Slot;

/// What the draws of one batch have in common. Batches of opaque draws are in the order of this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Look {
    pub(super) key: u32,
    pub(super) geometry: u32,
    pub(super) variant: Variant,
}

impl Look {
    /// No draw has this.
    pub(super) const NONE: Self = Self {
        key: 0,
        geometry: 0,
        variant: Variant(u32::MAX),
    };

    /// The same look at the finest level, and not mirrored. The looks that have this in common are a *family*.
    #[inline(always)]
    pub(super) fn family(self) -> Self {
        self.with_form(0)
    }

    #[inline(always)]
    pub(super) fn with_form(self, form: usize) -> Self {
        let rest = self.variant.0 % Variant::MIRRORED;
        let variant = Variant(rest + form as u32 * Variant::MIRRORED);
        Self { variant, ..self }
    }
}

/// The rest of a [`Look`], packed from the most significant down: the level, the winding, whether it is
/// blended, and the stencil bits that it tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Variant(pub(super) u32);

impl Variant {
    /// How many [forms](Self::form) there are.
    pub(super) const FORMS: usize = 2 * MAX_LEVELS;

    const BLENDED: u32 = 1 << 8;
    const MIRRORED: u32 = 1 << 9;
    const LEVEL_SHIFT: u32 = 10;

    #[inline(always)]
    pub(super) fn new(level: u8, is_mirrored: bool) -> Self {
        Self(u32::from(level) << Self::LEVEL_SHIFT | (u32::from(is_mirrored) * Self::MIRRORED))
    }

    #[inline(always)]
    pub(super) fn make_blended(&mut self) {
        self.0 |= Self::BLENDED;
    }

    /// Its level and its winding, as one number.
    #[inline(always)]
    pub(super) fn form(self) -> usize {
        (self.0 / Self::MIRRORED) as usize % Self::FORMS
    }

    pub(super) fn add_stencil_test(&mut self, bits: u8) {
        self.0 |= u32::from(bits);
    }

    pub(super) fn stencil_test(self) -> u8 {
        self.0 as u8
    }

    pub(super) fn is_blended(self) -> bool {
        self.0 & Self::BLENDED != 0
    }

    pub(super) fn is_mirrored(self) -> bool {
        self.0 & Self::MIRRORED != 0
    }

    pub(super) fn level(self) -> u8 {
        (self.0 >> Self::LEVEL_SHIFT) as u8
    }
}

/// One draw.
#[derive(Clone, Copy, Debug)]
pub(super) struct Item {
    pub(super) look: Look,
    pub(super) node: Slot,
}

impl Item {
    pub(super) const BLANK: Self = Self {
        look: Look::NONE,
        node: Slot(0),
    };
}
