//! The two ways in which a page keeps attributes that most nodes lack: flags and optional columns.

use std::ops::{BitAnd, BitOr, BitOrAssign, SubAssign};

use pleach_simd::{Column, ROWS, RowMask, prefetch};

use super::Flag;
use super::shift::Shift;

impl Flag {
    /// The flags that reach descendants.
    pub(super) const HERITABLE: [Self; 5] = [
        Self::Hidden,
        Self::Disabled,
        Self::Clip,
        Self::Level,
        Self::Coarse,
    ];

    /// The flag that a node with this flag passes on to its whole subtree, itself included.
    #[inline]
    pub(super) fn in_tree(self) -> Option<Self> {
        match self {
            Self::Hidden => Some(Self::HiddenInTree),
            Self::Disabled => Some(Self::DisabledInTree),
            Self::Clip => Some(Self::ClipInTree),
            Self::Level => Some(Self::LevelInTree),
            Self::Coarse => Some(Self::CoarseInTree),
            _ => None,
        }
    }
}

/// A set of flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags(u32);

impl Flags {
    /// How many flags there is room for. Each takes eight bytes of every page, which come in whole cache lines.
    pub(super) const CAPACITY: usize = 24;
    pub(crate) const NONE: Self = Self(0);
    pub(super) const ALL: Self = Self((1 << Self::CAPACITY) - 1);
    /// A node with any of these is left out of culls and queries.
    pub(crate) const NOT_SHOWN: Self = Self::of(Flag::HiddenInTree)
        .with(Flag::DisabledInTree)
        .with(Flag::CoarseInTree);
    /// The flags that a parent passes on to its children.
    pub(super) const INHERITED: Self = Self::NOT_SHOWN
        .with(Flag::ClipInTree)
        .with(Flag::LevelInTree);

    #[inline]
    pub(crate) const fn of(flag: Flag) -> Self {
        Self(1 << flag as u32)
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

    /// The flags of a node that has these flags, once it is under a parent that passes on
    /// `inherited`. The node's own flags are kept, and the inherited ones are worked out again.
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

/// For each flag, the rows of a page that have it. Each method reads only the masks of the flags
/// that it is given.
#[derive(Clone, Debug, Default)]
pub(super) struct FlagColumns([RowMask; Flags::CAPACITY]);

impl FlagColumns {
    /// The rows that have a flag.
    #[inline(always)]
    pub(super) fn rows(&self, flag: Flag) -> RowMask {
        self.0[flag as usize]
    }

    /// Gives a row each of `flags` or takes it away, and returns those of them that any row now has.
    #[inline(always)]
    pub(super) fn toggle(&mut self, row: usize, flags: Flags) -> Flags {
        let mut in_use = Flags::NONE;
        for index in flags.indexes() {
            self.0[index].0 ^= RowMask::only(row).0;
            in_use.0 |= u32::from(!self.0[index].is_empty()) << index;
        }
        in_use
    }

    /// Those of `flags` that a row has.
    #[inline]
    pub(super) fn get(&self, row: usize, flags: Flags) -> Flags {
        let bit = |index: usize| u32::from(self.0[index].contains(row)) << index;
        Flags(flags.indexes().fold(0, |bits, index| bits | bit(index)))
    }

    #[inline]
    pub(super) fn with_any(&self, flags: Flags) -> RowMask {
        let columns = flags.indexes().map(|index| self.0[index]);
        columns.fold(RowMask::NONE, BitOr::bitor)
    }

    #[inline]
    pub(super) fn prefetch(&self, flag: Flag) {
        prefetch(&self.0[flag as usize]);
    }

    /// The flags that any row has.
    pub(super) fn in_use(&self) -> Flags {
        let bit = |index: usize| u32::from(!self.0[index].is_empty()) << index;
        Flags(
            Flags::ALL
                .indexes()
                .fold(0, |bits, index| bits | bit(index)),
        )
    }

    pub(super) fn add(&mut self, rows: RowMask, flags: Flags) {
        for index in flags.indexes() {
            self.0[index] |= rows;
        }
    }

    /// Clears `flags` on `rows`, and returns those of `flags` that no row has any longer.
    pub(super) fn remove(&mut self, rows: RowMask, flags: Flags) -> Flags {
        let mut gone = Flags::NONE;
        for index in flags.indexes() {
            self.0[index] -= rows;
            gone.0 |= u32::from(self.0[index].is_empty()) << index;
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

/// For how many updates of its page an empty column is kept after a caller has reset a value in it.
/// A blinking highlight would otherwise allocate each time that it comes on.
const GRACE_UPDATES: u8 = u8::MAX;

/// A column in which only some rows have a value. It is allocated on first use, and freed after its
/// last value has gone.
#[derive(Clone, Debug)]
pub(crate) struct OptionalColumn<T> {
    present: RowMask,
    values: Option<Box<Column<T>>>,
    /// For how many more updates the column is kept while it is empty.
    grace: u8,
}

impl<T> Default for OptionalColumn<T> {
    fn default() -> Self {
        Self {
            present: RowMask::NONE,
            values: None,
            grace: 0,
        }
    }
}

impl<T: Copy> OptionalColumn<T> {
    /// The rows that have a value.
    #[inline]
    pub(crate) fn present(&self) -> RowMask {
        self.present
    }

    #[inline]
    pub(crate) fn get(&self, row: usize) -> Option<&T> {
        let values = self.values.as_ref()?;
        self.present.contains(row).then(|| &values[row])
    }

    /// The whole column, if it is allocated, and the rows that have a value in it.
    #[inline]
    pub(crate) fn column(&self) -> Option<(&Column<T>, RowMask)> {
        Some((self.values.as_deref()?, self.present))
    }

    /// The rows whose values pass `test`. A row without a value is tested as if it had `default`.
    #[inline]
    pub(super) fn passing(&self, default: T, test: impl Fn(T) -> bool) -> RowMask {
        let mut rows = RowMask(if test(default) { !self.present.0 } else { 0 });
        if let Some(values) = &self.values {
            for row in self.present {
                rows.0 |= u64::from(test(values[row])) << row;
            }
        }
        rows
    }

    #[inline]
    pub(crate) fn set(&mut self, row: usize, value: Option<T>) {
        self.present.set(row, value.is_some());
        if let Some(value) = value {
            self.values.get_or_insert_with(|| Box::new([value; ROWS]))[row] = value;
        }
    }

    /// As [`OptionalColumn::set`], but for a write through the API. Removing a value starts the
    /// grace period, because the caller may soon set it again.
    #[inline]
    pub(super) fn write(&mut self, row: usize, value: Option<T>) {
        if value.is_none() && self.present.contains(row) {
            self.grace = GRACE_UPDATES;
        }
        self.set(row, value);
    }

    #[inline]
    pub(crate) fn clear(&mut self, rows: RowMask) {
        self.present -= rows;
    }

    pub(super) fn shift(&mut self, shift: &Shift) {
        if let Some(values) = &mut self.values {
            shift.mask(&mut self.present);
            shift.column(values);
        }
    }

    /// Frees the column if it is empty and its grace period is over, and returns whether it is now
    /// unallocated. Edits leave this to the update, because a row that moves is cleared and set
    /// again at once.
    pub(super) fn release_if_unused(&mut self) -> bool {
        if self.present.is_empty() {
            match self.grace {
                0 => self.values = None,
                _ => self.grace -= 1,
            }
        }
        self.values.is_none()
    }

    /// Whether its memory is being kept although no row has a value.
    #[inline]
    pub(super) fn is_unused(&self) -> bool {
        self.values.is_some() & self.present.is_empty()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.values.as_deref().map_or(0, size_of_val)
    }
}

/// Declares the set of a page's optional columns, with the operations that act on all of them.
macro_rules! optional_columns {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        /// The optional columns of a page.
        #[derive(Clone, Debug, Default)]
        pub(crate) struct OptionalColumns {
            $($(#[$doc])* pub(crate) $name: OptionalColumn<$type>,)*
        }

        /// The optional attributes of one row.
        #[derive(Clone, Copy, Debug, Default)]
        pub(crate) struct OptionalRow {
            $(pub(crate) $name: Option<$type>,)*
        }

        impl OptionalColumns {
            /// The rows that have any attribute.
            #[inline]
            pub(super) fn present(&self) -> RowMask {
                RowMask::NONE $(| self.$name.present())*
            }

            /// A row's attributes, if it has any.
            pub(super) fn get(&self, row: usize) -> Option<OptionalRow> {
                let present = self.present().contains(row);
                present.then(|| OptionalRow { $($name: self.$name.get(row).copied(),)* })
            }

            pub(super) fn set(&mut self, row: usize, values: &OptionalRow) {
                $(self.$name.set(row, values.$name);)*
            }

            pub(super) fn clear(&mut self, rows: RowMask) {
                $(self.$name.clear(rows);)*
            }

            #[cold]
            pub(super) fn shift(&mut self, shift: &Shift) {
                $(self.$name.shift(shift);)*
            }

            /// Frees the columns that no row uses, and says whether that is all of them.
            pub(super) fn release_unused(&mut self) -> bool {
                true $(& self.$name.release_if_unused())*
            }

            /// Whether a column is being kept without a value.
            pub(super) fn has_unused(&self) -> bool {
                false $(| self.$name.is_unused())*
            }

            pub(super) fn heap_bytes(&self) -> usize {
                size_of::<Self>() $(+ self.$name.heap_bytes())*
            }
        }
    };
}

pub(super) use optional_columns;
