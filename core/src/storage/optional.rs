//! Attributes that most nodes lack. A page pays for one only while one of its rows has it.

use pleach_simd::{Column, Matrix, ROWS, RowMask};

/// A column that is allocated on first use and freed with its last value.
#[derive(Clone, Debug, Default)]
pub(crate) struct OptionalColumn<T> {
    present: RowMask,
    values: Option<Box<Column<T>>>,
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

    /// The whole column, and the rows in which it means something.
    #[inline]
    pub(crate) fn column(&self) -> Option<(&Column<T>, RowMask)> {
        Some((self.values.as_deref()?, self.present))
    }

    #[inline]
    pub(crate) fn set(&mut self, row: usize, value: Option<T>) {
        self.present.set(row, value.is_some());
        if let Some(value) = value {
            self.values.get_or_insert_with(|| Box::new([value; ROWS]))[row] = value;
        }
    }

    #[inline]
    pub(crate) fn clear(&mut self, rows: RowMask) {
        self.present -= rows;
    }

    /// Frees the values if none is present. Edits leave this to the update, because a row that
    /// shifts is cleared and set again at once.
    fn release_if_unused(&mut self) -> bool {
        if self.present.is_empty() {
            self.values = None;
        }
        self.values.is_none()
    }

    fn heap_bytes(&self) -> usize {
        self.values.as_deref().map_or(0, size_of_val)
    }
}

/// Declares the optional attributes, so that each is listed once and all move with their rows.
macro_rules! optional_attributes {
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

            /// Frees the columns that no row uses, and says whether that is all of them.
            pub(super) fn release_unused(&mut self) -> bool {
                true $(& self.$name.release_if_unused())*
            }

            pub(super) fn heap_bytes(&self) -> usize {
                size_of::<Self>() $(+ self.$name.heap_bytes())*
            }
        }
    };
}

optional_attributes! {
    /// A local matrix that overrides the transform columns. Those then hold its decomposition.
    matrix: Matrix,
}
