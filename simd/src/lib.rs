//! The SIMD kernels of pleach.
//!
//! **This crate is internal.** Its API may change in any release: depend on `pleach` instead.
//!
//! A kernel is a stateless function over borrowed columns of [`ROWS`] rows, with a [`RowMask`]
//! that says which rows to work on. Each is written once, and [`Kernels`] runs it on the chosen
//! instruction set. Every back end, and the one-row functions in [`single`], do the same IEEE
//! operations in the same order, so they give the same bits.

#![allow(unsafe_code)]

mod backend;
mod columns;
mod kernels;
mod lanes;
mod mask;
mod prefetch;
mod stream;

pub use backend::Kernels;
pub use columns::{
    BLOCKS, Bounds, BoxBlock, BoxColumn, Column, IDENTITY, LANES, Local, LocalMatrices, Matrix,
    ParentRow, ROWS,
};
pub use kernels::batch::{BATCH_ROWS, BoxBatch, Partners};
pub use kernels::depth::rows_no_deeper;
pub use kernels::detail::{Lens, LocalSphere};
pub use kernels::frustum::Plane;
pub use kernels::keys::{self, Quad};
pub use kernels::packed::{PACKED_BLOCKS, PACKED_ROWS, PackedBoxes, PackedVerdict, Rounding};
pub use kernels::precise_ray::PreciseRay;
pub use kernels::regions::{SizeTest, UnitRay, Verdict};
pub use kernels::rough_ray::RoughRay;
pub use kernels::skin::{BindBlock, PaletteBlock};
pub use kernels::whole::{KernelScratch, LocalBoxes, Overrides, WholeInput, WholeOutput};
pub use kernels::winding::Windings;
pub use mask::{RowMask, Rows};
pub use prefetch::{Ahead, ColumnsAhead, PoseAhead, prefetch};
pub use stream::{StreamedPalette, Streamer, can_stream, stream};

/// The kernels' arithmetic on one row.
pub mod single {
    pub use crate::kernels::boxes::world_box;
    pub use crate::kernels::detail::squared_size;
    pub use crate::kernels::local::{about_pivot, local_matrix, wide_local_matrix};
    pub use crate::kernels::world::multiply;
}
