//! The plain data that kernels read and write.

/// Rows that one instruction works on.
pub const LANES: usize = 8;
/// Blocks of [`LANES`] rows in a column.
pub const BLOCKS: usize = 8;
/// Rows in a column: one for each bit of a [`RowMask`](crate::RowMask).
pub const ROWS: usize = LANES * BLOCKS;

/// The SIMD vectors that one block of matrices fills.
pub(crate) const VECTORS_PER_MATRIX_BLOCK: usize =
    size_of::<[Matrix; LANES]>() / size_of::<[f32; LANES]>();
/// The SIMD vectors that one block of boxes fills.
pub(crate) const VECTORS_PER_BOX_BLOCK: usize = size_of::<BoxBlock>() / size_of::<[f32; LANES]>();

/// One attribute of [`ROWS`] rows.
pub type Column<T> = [T; ROWS];

/// The top three rows of an affine matrix. Each ends with its part of the translation.
pub type Matrix = [[f32; 4]; 3];

/// The matrix that changes nothing.
pub const IDENTITY: Matrix = [
    [1.0, 0.0, 0.0, 0.0],
    [0.0, 1.0, 0.0, 0.0],
    [0.0, 0.0, 1.0, 0.0],
];

/// What a row's world state is computed from.
///
/// The fields are read together, so they are stored together. Writing or updating an isolated row
/// then costs two cache misses, where separate columns would cost five. `geometry` and `parent`
/// fill what would otherwise be padding.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(16))]
pub struct Local {
    /// The translation.
    pub position: [f32; 3],
    /// The index of the local box.
    pub geometry: u32,
    /// A quaternion x, y, z, w. It need not have length one.
    pub rotation: [f32; 4],
    /// The scale along each axis.
    pub scale: [f32; 3],
    /// The caller's identifier for the parent. No kernel reads it.
    pub parent: u32,
}

impl Local {
    /// The transform that changes nothing, and indexes of zero.
    pub const IDENTITY: Self = Self {
        position: [0.0; 3],
        geometry: 0,
        rotation: [0.0, 0.0, 0.0, 1.0],
        scale: [1.0; 3],
        parent: 0,
    };
}

/// The local matrices of [`ROWS`] rows: one column for the matrices' top rows, one for their middle
/// rows and one for their bottom rows. This layout takes the fewest shuffles to store from lanes.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct LocalMatrices(pub(crate) [Column<[f32; 4]>; 3]);

impl LocalMatrices {
    /// Matrices that change nothing.
    pub const IDENTITY: Self = Self([
        [IDENTITY[0]; ROWS],
        [IDENTITY[1]; ROWS],
        [IDENTITY[2]; ROWS],
    ]);

    /// The matrix of one row.
    #[inline(always)]
    pub fn get(&self, row: usize) -> Matrix {
        [self.0[0][row], self.0[1][row], self.0[2][row]]
    }

    /// Replaces the matrix of one row.
    #[inline(always)]
    pub fn set(&mut self, row: usize, matrix: Matrix) {
        [self.0[0][row], self.0[1][row], self.0[2][row]] = matrix;
    }
}

/// Where to find the world matrix of a row's parent: in the row's own column, or in a second column
/// that the caller fills with the parents from outside (from other pages).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParentRow(u8);

impl ParentRow {
    /// An earlier row of the same column.
    #[inline]
    pub const fn inside(row: usize) -> Self {
        Self(row as u8)
    }

    /// A row of the column of parents from outside.
    #[inline]
    pub const fn outside(row: usize) -> Self {
        Self((ROWS + row) as u8)
    }

    /// Whether the parent is in the column of parents from outside.
    #[inline]
    pub const fn is_outside(self) -> bool {
        self.0 as usize >= ROWS
    }

    /// The parent's row, in whichever of the two columns holds it.
    #[inline]
    pub const fn row(self) -> usize {
        self.0 as usize % ROWS
    }

    /// The index into the row's own column followed by the column of parents from outside.
    #[inline]
    pub(crate) const fn index(self) -> usize {
        self.0 as usize % (2 * ROWS)
    }
}

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Bounds {
    /// The least corner.
    pub min: [f32; 3],
    /// The greatest corner.
    pub max: [f32; 3],
}

impl Bounds {
    /// The union of no boxes.
    pub const EMPTY: Self = Self {
        min: [f32::INFINITY; 3],
        max: [f32::NEG_INFINITY; 3],
    };

    /// The local box of a row that has none. Its world box is never finite, whatever the matrix.
    pub const ABSENT: Self = Self {
        min: [f32::NAN; 3],
        max: [f32::NAN; 3],
    };

    /// Whether this is the union of no boxes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.min[0] > self.max[0]
    }

    /// Whether all six numbers are finite.
    #[inline]
    pub fn is_finite(&self) -> bool {
        let numbers: &[f32; 6] = bytemuck::cast_ref(self);
        numbers.iter().fold(true, |all, n| all & n.is_finite())
    }

    /// The least box that holds both. Neither may hold a NaN.
    #[inline]
    #[must_use]
    pub fn union(mut self, other: Self) -> Self {
        use crate::lanes::Real;
        for axis in 0..3 {
            self.min[axis] = self.min[axis].lesser(other.min[axis]);
            self.max[axis] = self.max[axis].greater(other.max[axis]);
        }
        self
    }
}

/// [`LANES`] boxes, axis by axis.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub struct BoxBlock {
    pub(crate) min: [[f32; LANES]; 3],
    pub(crate) max: [[f32; LANES]; 3],
}

impl BoxBlock {
    /// Empty boxes.
    pub const EMPTY: Self = Self {
        min: [[f32::INFINITY; LANES]; 3],
        max: [[f32::NEG_INFINITY; LANES]; 3],
    };

    /// The box in one lane.
    #[inline]
    pub fn get(&self, lane: usize) -> Bounds {
        Bounds {
            min: [self.min[0][lane], self.min[1][lane], self.min[2][lane]],
            max: [self.max[0][lane], self.max[1][lane], self.max[2][lane]],
        }
    }

    /// Replaces the box in one lane.
    #[inline]
    pub fn set(&mut self, lane: usize, bounds: Bounds) {
        for axis in 0..3 {
            self.min[axis][lane] = bounds.min[axis];
            self.max[axis][lane] = bounds.max[axis];
        }
    }
}

/// The boxes of [`ROWS`] rows.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct BoxColumn(pub [BoxBlock; BLOCKS]);

impl BoxColumn {
    /// Empty boxes.
    pub const EMPTY: Self = Self([BoxBlock::EMPTY; BLOCKS]);

    /// The box of one row.
    #[inline]
    pub fn get(&self, row: usize) -> Bounds {
        self.0[row / LANES].get(row % LANES)
    }

    /// Replaces the box of one row.
    #[inline]
    pub fn set(&mut self, row: usize, bounds: Bounds) {
        self.0[row / LANES].set(row % LANES, bounds);
    }
}

/// The rows of one block of a column.
#[inline(always)]
pub(crate) fn block_of<T>(column: &Column<T>, block: usize) -> &[T; LANES] {
    &column.as_chunks().0[block]
}

/// As [`block_of`], but mutable.
#[inline(always)]
pub(crate) fn block_of_mut<T>(column: &mut Column<T>, block: usize) -> &mut [T; LANES] {
    &mut column.as_chunks_mut().0[block]
}
