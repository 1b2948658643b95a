//! The kinds of change that the feed tells apart.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// A set of the things about a node that can change, as an [`Upload`](crate::Upload) tells them
/// apart. A later release may add more.
///
/// ```
/// use pleach::Changed;
///
/// let mut moved = Changed::MATRIX;
/// moved |= Changed::BOUNDS;
/// assert_eq!(moved & (Changed::BOUNDS | Changed::STATE), Changed::BOUNDS);
/// assert_eq!(moved - Changed::BOUNDS, Changed::MATRIX);
/// assert!((moved - Changed::ALL).is_empty());
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Changed(u8);

impl Changed {
    /// Nothing.
    pub const NONE: Self = Self(0);
    /// Its world matrix.
    pub const MATRIX: Self = Self(1);
    /// Its [previous world matrix](crate::NodeRef::previous_world_matrix).
    pub const PREVIOUS_MATRIX: Self = Self(1 << 1);
    /// Its own world box.
    pub const BOUNDS: Self = Self(1 << 2);
    /// Its geometry, its winding, whether it is shown or skinned, or an attribute that a renderer
    /// reads, such as its opacity.
    pub const STATE: Self = Self(1 << 3);
    /// Its skin's palette, the previous palette, or their place in the buffer.
    pub const PALETTE: Self = Self(1 << 4);
    /// Its [morph weights](crate::NodeRef::morph_weights).
    pub const MORPH_WEIGHTS: Self = Self(1 << 5);
    /// Everything, including what a later release adds.
    pub const ALL: Self = Self((1 << Self::KINDS) - 1);

    /// How many kinds there are. Each has an index below this.
    pub(crate) const KINDS: usize = 6;

    /// What is in either set. It is `|`, for constants.
    #[must_use]
    #[inline]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether it is [nothing](Self::NONE).
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether it has all of `other`.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether it has any of `other`.
    #[inline]
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The kind with an index.
    #[inline]
    pub(crate) const fn kind(index: usize) -> Self {
        Self(1 << index)
    }
}

impl BitOr for Changed {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl BitOrAssign for Changed {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Changed {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Changed {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl fmt::Debug for Changed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: [&str; Changed::KINDS] = [
            "MATRIX",
            "PREVIOUS_MATRIX",
            "BOUNDS",
            "STATE",
            "PALETTE",
            "MORPH_WEIGHTS",
        ];
        let mut set = f.debug_set();
        for (index, name) in NAMES.iter().enumerate() {
            if self.contains(Self::kind(index)) {
                set.entry(&format_args!("{name}"));
            }
        }
        set.finish()
    }
}
