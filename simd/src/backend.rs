//! The choice of instruction set, and an entry point for each kernel.

use crate::kernels::{
    batch, boxes, detail, frustum, keys, local, nearest, packed, precise_ray, regions, rough_ray,
    skin, whole, winding, world,
};
use crate::keys::KeyRows;
use crate::{
    Ahead, BATCH_ROWS, BLOCKS, BindBlock, Bounds, BoxBatch, BoxBlock, BoxColumn, Column,
    KernelScratch, Lens, Local, LocalMatrices, LocalSphere, Matrix, PACKED_BLOCKS, PACKED_ROWS,
    PackedBoxes, PackedVerdict, PaletteBlock, ParentRow, Partners, Plane, PoseAhead, PreciseRay,
    Quad, RoughRay, Rounding, RowMask, SizeTest, StreamedPalette, UnitRay, Verdict, WholeInput,
    WholeOutput, Windings,
};

/// The kernels on one instruction set, which this processor is known to have.
///
/// A kernel that takes a slice of box blocks panics if `rows` reaches beyond it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernels(InstructionSet);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum InstructionSet {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
}

impl Kernels {
    /// The kernels on the instructions that the build targets.
    pub const PORTABLE: Self = Self(InstructionSet::Portable);

    /// The kernels on AVX2, if the processor has it.
    pub fn avx2() -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt")
        {
            return Some(Self(InstructionSet::Avx2));
        }
        None
    }

    /// Calls `work` with this instruction set enabled for all code that is inlined into it. The
    /// AVX2 set includes single instructions for counting and shifting the bits of a [`RowMask`].
    #[inline]
    pub fn with_instructions<T>(self, work: impl FnOnce() -> T) -> T {
        #[inline(never)]
        fn portable<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        match self.0 {
            InstructionSet::Portable => portable(work),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only `Kernels::avx2` makes this variant, after detecting each feature.
            InstructionSet::Avx2 => unsafe { avx2(work) },
        }
    }

    /// Whether [`Kernels::stream_whole`] really bypasses the cache on this instruction set.
    #[inline]
    pub fn can_stream(self) -> bool {
        self != Self::PORTABLE
    }

    /// As [`Kernels::update_whole`], but with stores that bypass the cache, which saves reading the
    /// memory that they overwrite. This pays where an update writes more than the cache holds.
    ///
    /// # Safety
    /// This thread calls [`Kernels::fence`] before anything else accesses the output.
    #[inline]
    pub unsafe fn stream_whole(
        self,
        input: &WholeInput<'_>,
        scratch: &mut KernelScratch,
        output: WholeOutput<'_>,
    ) -> RowMask {
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        unsafe fn avx2(
            input: &WholeInput<'_>,
            scratch: &mut KernelScratch,
            output: WholeOutput<'_>,
        ) -> RowMask {
            // SAFETY: the caller fences.
            unsafe { whole::stream_whole::<crate::lanes::avx2::Avx2>(input, scratch, output) }
        }
        match self.0 {
            InstructionSet::Portable => self.update_whole(input, scratch, output),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: this variant means that the processor has the features, and the caller fences.
            InstructionSet::Avx2 => unsafe { avx2(input, scratch, output) },
        }
    }

    /// Waits for this thread's streamed stores.
    #[inline]
    pub fn fence() {
        #[cfg(target_arch = "x86_64")]
        #[allow(unused_unsafe)] // The intrinsic is safe on newer compilers only.
        // SAFETY: x86-64 always has SSE.
        unsafe {
            std::arch::x86_64::_mm_sfence()
        };
    }
}

/// Defines, for each kernel, a method that dispatches to a copy compiled for the instruction set.
macro_rules! entry_points {
    ($($(#[$doc:meta])* fn $module:ident::$name:ident($($arg:ident: $type:ty),* $(,)?) $(-> $output:ty)?;)*) => {
        impl Kernels {$(
            $(#[$doc])*
            #[inline]
            pub fn $name(self, $($arg: $type),*) $(-> $output)? {
                fn portable($($arg: $type),*) $(-> $output)? {
                    $module::$name::<wide::f32x8>($($arg),*)
                }
                #[cfg(target_arch = "x86_64")]
                #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
                fn avx2($($arg: $type),*) $(-> $output)? {
                    $module::$name::<crate::lanes::avx2::Avx2>($($arg),*)
                }
                match self.0 {
                    InstructionSet::Portable => portable($($arg),*),
                    #[cfg(target_arch = "x86_64")]
                    // SAFETY: only `Kernels::avx2` makes this variant, after detecting each feature.
                    InstructionSet::Avx2 => unsafe { avx2($($arg),*) },
                }
            }
        )*}
    };
}

entry_points! {
    /// Writes the local matrices of `rows`, and perhaps of other rows in their blocks.
    fn local::local_matrices(
        locals: &Column<Local>,
        rows: RowMask,
        matrices: &mut LocalMatrices,
        ahead: Ahead,
    );

    /// Writes the world matrices of `rows`, in order, and leaves the other rows alone.
    fn world::world_matrices(
        parents: &Column<ParentRow>,
        outside: &Column<Matrix>,
        locals: &LocalMatrices,
        rows: RowMask,
        worlds: &mut Column<Matrix>,
        ahead: Ahead,
    );

    /// Writes the world boxes of `rows`, and perhaps of other rows in their blocks. Returns those
    /// of `rows` whose boxes came out finite.
    ///
    /// Panics if a geometry index in one of those blocks is beyond `local_boxes`.
    fn boxes::world_boxes(
        worlds: &Column<Matrix>,
        locals: &Column<Local>,
        local_boxes: &[Bounds],
        rows: RowMask,
        boxes: &mut BoxColumn,
        ahead: Ahead,
    ) -> RowMask;

    /// Writes the world matrix and box of every row, both to `output` and to `scratch`. The parents
    /// from outside must already be set in `scratch`. Returns the rows whose boxes came out finite.
    fn whole::update_whole(input: &WholeInput<'_>, scratch: &mut KernelScratch, output: WholeOutput<'_>) -> RowMask;

    /// The least box that holds the boxes of `rows`, or [`Bounds::EMPTY`] if there are none.
    fn boxes::union(boxes: &[BoxBlock], rows: RowMask) -> Bounds;

    /// Packs finite boxes. The frame reaches beyond their union on every side, by `margin` times its length.
    fn packed::pack_boxes(boxes: &[&Bounds; PACKED_ROWS], margin: f32, packed: &mut PackedBoxes);

    /// Writes boxes that contain those that were packed in `rows`, and others in their blocks.
    fn packed::unpack_boxes(packed: &PackedBoxes, rows: RowMask, rounding: Rounding, boxes: &mut [BoxBlock; PACKED_BLOCKS]);

    /// Which of the boxes that were packed in `rows` touch `region`.
    fn packed::packed_touch_box(region: &Bounds, packed: &PackedBoxes, rows: RowMask) -> PackedVerdict;

    /// Those of `rows` whose boxes are not wholly outside any plane.
    fn frustum::touch_frustum(planes: &[Plane], boxes: &[BoxBlock], rows: RowMask) -> RowMask;

    /// As [`Kernels::touch_frustum`], and also the boxes that are inside every plane.
    fn frustum::classify_frustum(planes: &[Plane], boxes: &[BoxBlock], rows: RowMask) -> Verdict;

    /// As [`Kernels::classify_frustum`], for a column whose blocks lie apart in memory.
    fn frustum::classify_frustum_blocks(planes: &[Plane], blocks: &[&BoxBlock; BLOCKS], rows: RowMask) -> Verdict;

    /// Those of `rows` whose boxes touch `region`, and those inside it.
    fn regions::classify_box(region: &Bounds, boxes: &[BoxBlock], rows: RowMask) -> Verdict;

    /// The rows of a batch whose boxes touch `region`.
    fn batch::touch_batch(region: &Bounds, batch: &BoxBatch) -> RowMask;

    /// Those of `rows` whose boxes touch one of their `partners` among `others`. For each, it writes the rows of all
    /// such boxes to `matches`.
    fn batch::match_batch(batch: &BoxBatch, rows: RowMask, others: &BoxBatch, partners: Partners, matches: &mut [RowMask; BATCH_ROWS]) -> RowMask;

    /// Those of `rows` whose boxes touch a sphere, and those inside it.
    fn regions::classify_sphere(center: [f32; 3], radius: f32, boxes: &[BoxBlock], rows: RowMask) -> Verdict;

    /// Those of `rows` whose boxes lie within `radius` of a finite point. Writes each one's distance.
    fn nearest::near_point(point: [f32; 3], radius: f32, boxes: &[BoxBlock], rows: RowMask, distances: &mut Column<f32>) -> RowMask;

    /// Those of `rows` whose boxes pass `test`.
    fn regions::large_enough(test: &SizeTest, boxes: &[BoxBlock], rows: RowMask) -> RowMask;

    /// Poses up to a column of joints. Writes each joint's world matrix times its inverse bind
    /// matrix to both parts of `palette`, and its bind-pose box, transformed by that product, to `boxes`.
    ///
    /// `unboxed` is a fallback box, and the joints that use it in place of their own. Returns the
    /// rows whose boxes came out finite.
    fn skin::pose_joints(
        worlds: &Column<&Matrix>,
        binds: &[BindBlock],
        unboxed: (&Bounds, RowMask),
        palette: (&mut [PaletteBlock], &mut StreamedPalette<'_>),
        boxes: &mut BoxColumn,
        ahead: &mut PoseAhead<'_>,
    ) -> RowMask;

    /// As [`Kernels::pose_joints`], for a palette that has been posed already.
    fn skin::joint_boxes(
        palette: &[PaletteBlock],
        binds: &[BindBlock],
        unboxed: (&Bounds, RowMask),
        boxes: &mut BoxColumn,
    ) -> RowMask;

    /// Interpolates as many channels as there are `values`, along straight lines.
    fn keys::lerp(rows: KeyRows<'_>, values: &mut [Quad]);

    /// Interpolates as many unit quaternions as there are `values`, at a steady rate. `spreads` has the
    /// [`spread`](keys::spread) of each pair, which must be at most 1.
    fn keys::slerp(rows: KeyRows<'_>, spreads: &[f32], terms: usize, values: &mut [Quad]);

    /// Tells which of `rows` have a matrix that mirrors.
    fn winding::windings(worlds: &Column<Matrix>, rows: RowMask) -> Windings;

    /// For the first `count` rows, writes the square of each sphere's size, and tells which matrices mirror.
    /// What it gives for later rows means nothing.
    fn detail::measure(
        lens: &Lens,
        worlds: &Column<&Matrix>,
        spheres: &Column<&LocalSphere>,
        count: usize,
        squared_sizes: &mut Column<f32>,
    ) -> Windings;

    /// Those of `rows` whose boxes `ray` hits, faces included, erring towards a hit. Writes the
    /// distance at which it enters each, shortened a little. It tests every block of `boxes`.
    fn precise_ray::hit_by_precise_ray(ray: &PreciseRay, boxes: &[BoxBlock], rows: RowMask, distances: &mut Column<f32>) -> RowMask;

    /// Those of `rows` whose boxes `ray` hits, faces included. Writes the distance at which the ray
    /// enters each of those boxes, which is `ray.near` if it is already inside the box there.
    fn regions::hit_by_ray(
        ray: &UnitRay,
        boxes: &[BoxBlock],
        rows: RowMask,
        distances: &mut Column<f32>,
    ) -> RowMask;

    /// Finds the boxes of one block that a ray may hit, and writes the least distance of such a hit.
    fn rough_ray::near_ray(ray: &RoughRay, boxes: &BoxBlock, distances: &mut Column<f32>) -> RowMask;

    /// As [`Kernels::near_ray`], for some rows of packed boxes.
    fn rough_ray::packed_near_ray(ray: &RoughRay, boxes: &PackedBoxes, rows: RowMask, distances: &mut Column<f32>) -> RowMask;
}
