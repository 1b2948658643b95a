//! The attributes of one bit. A page keeps each as a set of rows, so a query tests 64 at once.

use std::ops::{BitAnd, BitOr, BitOrAssign, SubAssign};

use pleach_simd::RowMask;

use super::shift::Shift;

/// A way in which a node differs from a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flag {
    Hidden,
    Disabled,
    /// It or an ancestor is hidden.
    HiddenInTree,
    /// It or an ancestor is disabled.
    DisabledInTree,
    Clip,
    Blended,
    CastsNoShadow,
    ReceivesNoShadow,
    NotCollidable,
    Trigger,
    NeverCull,
    Occluded,
    NotPickable,
}

impl Flag {
    /// The flags that reach descendants.
    pub(super) const HERITABLE: [Self; 2] = [Self::Hidden, Self::Disabled];

    /// The flag that this one gives its node's whole subtree.
    pub(super) fn in_tree(self) -> Option<Self> {
        match self {
            Self::Hidden => Some(Self::HiddenInTree),
            Self::Disabled => Some(Self::DisabledInTree),
            _ => None,
        }
    }
}

/// A set of flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags(u16);

impl Flags {
    pub(crate) const NONE: Self = Self(0);
    pub(super) const ALL: Self = Self(u16::MAX);
    /// What a parent passes on. A node with either is not drawn.
    pub(crate) const INHERITED: Self = Self::of(Flag::HiddenInTree).with(Flag::DisabledInTree);

    #[inline]
    pub(crate) const fn of(flag: Flag) -> Self {
        Self(1 << flag as u16)
    }

    #[inline]
    pub(crate) const fn with(self, flag: Flag) -> Self {
        Self(self.0 | Self::of(flag).0)
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub(crate) fn contains(self, flag: Flag) -> bool {
        !(self & flag.into()).is_empty()
    }

    /// What a node with these flags has under a parent that passes on `inherited`.
    #[inline]
    pub(super) fn under(mut self, inherited: Self) -> Self {
        self -= Self::INHERITED;
        let own = Flag::HERITABLE.into_iter().filter(|&f| self.contains(f));
        own.filter_map(Flag::in_tree)
            .fold(self | inherited, Self::with)
    }

    #[inline]
    fn indexes(self) -> impl Iterator<Item = usize> {
        RowMask(self.0.into()).into_iter()
    }
}

impl From<Flag> for Flags {
    #[inline]
    fn from(flag: Flag) -> Self {
        Self::of(flag)
    }
}

impl BitAnd for Flags {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Flags {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Flags {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl SubAssign for Flags {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        self.0 &= !other.0;
    }
}

/// The rows of a page that have each flag. A method reads only the columns that it is given.
#[derive(Clone, Debug, Default)]
pub(super) struct FlagColumns([RowMask; u16::BITS as usize]);

impl FlagColumns {
    /// Those of `flags` that a row has.
    #[inline]
    pub(super) fn get(&self, row: usize, flags: Flags) -> Flags {
        let bit = |index: usize| u16::from(self.0[index].contains(row)) << index;
        Flags(flags.indexes().fold(0, |bits, index| bits | bit(index)))
    }

    #[inline]
    pub(super) fn with_any(&self, flags: Flags) -> RowMask {
        let columns = flags.indexes().map(|index| self.0[index]);
        columns.fold(RowMask::NONE, BitOr::bitor)
    }

    pub(super) fn add(&mut self, rows: RowMask, flags: Flags) {
        for index in flags.indexes() {
            self.0[index] |= rows;
        }
    }

    /// Returns those of `flags` that no row has any longer.
    pub(super) fn remove(&mut self, rows: RowMask, flags: Flags) -> Flags {
        let mut gone = Flags::NONE;
        for index in flags.indexes() {
            self.0[index] -= rows;
            gone.0 |= u16::from(self.0[index].is_empty()) << index;
        }
        gone
    }

    #[cold]
    pub(super) fn shift(&mut self, shift: &Shift, flags: Flags) {
        for index in flags.indexes() {
            shift.mask(&mut self.0[index]);
        }
    }
}
