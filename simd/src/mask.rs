//! Sets of rows.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not, Range, Sub, SubAssign};
use std::{fmt, iter};

use crate::lanes::each_lane;
use crate::{BLOCKS, LANES, ROWS};

/// A set of the rows of a column. `a - b` is the rows of `a` that are not in `b`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct RowMask(pub u64);

impl RowMask {
    /// No row.
    pub const NONE: Self = Self(0);
    /// Every row.
    pub const ALL: Self = Self(u64::MAX);

    /// Just `row`.
    #[inline]
    pub const fn only(row: usize) -> Self {
        Self(1 << row)
    }

    /// The rows before `row`, which may be [`ROWS`].
    #[inline]
    pub const fn before(row: usize) -> Self {
        Self(!u64::MAX.unbounded_shl(row as u32))
    }

    /// The rows after `row`.
    #[inline]
    pub const fn after(row: usize) -> Self {
        Self((u64::MAX - 1) << row)
    }

    /// The rows from `first` to `last`, both included.
    #[inline]
    pub const fn between(first: usize, last: usize) -> Self {
        Self((u64::MAX << first) & !Self::after(last).0)
    }

    /// Whether the set holds no row.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// How many rows the set holds.
    #[inline]
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// How many of its rows come before `row`. For one of its own, that is the row's index among them.
    #[inline(always)]
    pub fn count_before(self, row: usize) -> usize {
        (self & Self::before(row)).len()
    }

    /// Whether the set holds `row`.
    #[inline]
    pub const fn contains(self, row: usize) -> bool {
        self.0 >> row & 1 != 0
    }

    /// Puts `row` in the set, or takes it out.
    #[inline]
    pub fn set(&mut self, row: usize, present: bool) {
        self.0 = self.0 & !(1 << row) | u64::from(present) << row;
    }

    /// The lowest row.
    #[inline]
    pub fn first(self) -> Option<usize> {
        (self.0 != 0).then(|| self.0.trailing_zeros() as usize)
    }

    /// The highest row.
    #[inline]
    pub fn last(self) -> Option<usize> {
        (self.0 != 0).then(|| ROWS - 1 - self.0.leading_zeros() as usize)
    }

    /// The first row of each run of consecutive rows.
    #[inline]
    pub const fn run_starts(self) -> Self {
        Self(self.0 & !(self.0 << 1))
    }

    /// The runs of consecutive rows, lowest first.
    #[inline(always)]
    pub fn runs(self) -> impl Iterator<Item = Range<usize>> {
        let mut rest = self;
        iter::from_fn(move || {
            let start = rest.first()?;
            let end = start + (rest.0 >> start).trailing_ones() as usize;
            rest -= Self::before(end);
            Some(start..end)
        })
    }

    /// The rows, lowest first, counted in advance so that `Vec::extend` grows its vector once.
    #[inline(always)]
    pub fn counted(self) -> impl ExactSizeIterator<Item = usize> {
        let mut rest = self.0;
        // `Vec::extend` trusts the length of a mapped range, and checks no capacity in its loop.
        (0..self.len()).map(move |_| {
            // The remainder changes no row, but lets the compiler drop the caller's bounds checks.
            let row = rest.trailing_zeros() as usize % ROWS;
            rest &= rest.wrapping_sub(1);
            row
        })
    }

    /// The blocks that hold a row of the set.
    #[inline]
    pub fn blocks(self) -> impl Iterator<Item = usize> {
        self.block_ends().into_iter().map(|row| row / LANES)
    }

    /// A row in each of those blocks. If there are fewer than [`BLOCKS`], the last is repeated.
    #[inline(always)]
    pub fn block_samples(self) -> [usize; BLOCKS] {
        self.block_ends().take_batch().0
    }

    /// The last row of each block that holds a row of the set.
    #[inline(always)]
    const fn block_ends(self) -> Self {
        // A block is one byte of the mask. Adding 0x7f to a byte's low seven bits carries into its
        // top bit unless all seven are zero.
        const LOW: u64 = 0x7f7f_7f7f_7f7f_7f7f;
        Self((((self.0 & LOW) + LOW) | self.0) & !LOW)
    }

    /// The rows of the set that lie in `block`.
    #[inline]
    pub(crate) const fn in_block(self, block: usize) -> Self {
        Self(self.0 & 0xff << (block * LANES))
    }

    /// The rows of the set that lie in `block`, as one bit for each lane.
    #[inline]
    pub(crate) const fn lanes(self, block: usize) -> u8 {
        (self.0 >> (block * LANES)) as u8
    }

    /// The rows for the given lanes of `block`.
    #[inline]
    pub(crate) const fn from_lanes(block: usize, lanes: u8) -> Self {
        Self((lanes as u64) << (block * LANES))
    }

    /// Whether the set is small enough that gathering its rows into lanes is faster than computing
    /// every block that holds one of them.
    #[inline]
    pub const fn is_sparse(self) -> bool {
        self.len() <= ROWS / 2
    }

    /// Removes up to [`LANES`] of the lowest rows, and returns them with their count. If there are
    /// fewer, the spare lanes repeat the last row, so that every lane holds a valid row.
    #[inline(always)]
    pub(crate) fn take_batch(&mut self) -> ([usize; LANES], usize) {
        let (count, last) = (self.len().min(LANES), self.last().unwrap_or(0));
        let rows = each_lane!(_lane => {
            let row = (self.0 | 1 << last).trailing_zeros() as usize % ROWS;
            self.0 &= self.0.wrapping_sub(1);
            row
        });
        (rows, count)
    }
}

macro_rules! operator {
    ($trait:ident $method:ident, $assign_trait:ident $assign:ident, |$a:ident, $b:ident| $bits:expr) => {
        impl $trait for RowMask {
            type Output = Self;
            #[inline]
            fn $method(self, other: Self) -> Self {
                let ($a, $b) = (self.0, other.0);
                Self($bits)
            }
        }
        impl $assign_trait for RowMask {
            #[inline]
            fn $assign(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    };
}
operator!(BitAnd bitand, BitAndAssign bitand_assign, |a, b| a & b);
operator!(BitOr bitor, BitOrAssign bitor_assign, |a, b| a | b);
operator!(Sub sub, SubAssign sub_assign, |a, b| a & !b);

impl Not for RowMask {
    type Output = Self;
    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl fmt::Debug for RowMask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(*self).finish()
    }
}

impl FromIterator<usize> for RowMask {
    #[inline]
    fn from_iter<I: IntoIterator<Item = usize>>(rows: I) -> Self {
        let add = |mask: Self, row| mask | Self::only(row);
        rows.into_iter().fold(Self::NONE, add)
    }
}

impl IntoIterator for RowMask {
    type Item = usize;
    type IntoIter = Rows;
    #[inline]
    fn into_iter(self) -> Rows {
        Rows(self)
    }
}

/// The rows of a [`RowMask`], lowest first.
#[derive(Clone, Debug)]
pub struct Rows(RowMask);

impl Iterator for Rows {
    type Item = usize;
    #[inline]
    fn next(&mut self) -> Option<usize> {
        let row = self.0.first()?;
        self.0.0 &= self.0.0 - 1;
        Some(row)
    }
}

impl DoubleEndedIterator for Rows {
    #[inline]
    fn next_back(&mut self) -> Option<usize> {
        let row = self.0.last()?;
        self.0 -= RowMask::only(row);
        Some(row)
    }
}
