//! How large bounding spheres look, which is what levels of detail are chosen by.

use super::winding::{load_rows, signs_of};
use crate::lanes::{Lanes, Real};
use crate::{Column, LANES, Matrix, RowMask, Windings};

/// A sphere in a node's own space: its centre, and then its radius.
pub type LocalSphere = [f32; 4];

/// What a view sees sizes with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lens {
    /// Where it is, or `None` if sizes do not shrink with distance.
    pub eye: Option<[f32; 3]>,
    /// The size of a sphere of radius one, at a distance of one.
    pub magnification: f32,
}

/// The square of each sphere's size. Its radius is scaled by the longest axis of its matrix, and its
/// distance is to its centre. So no turn of the eye or of the sphere changes the result.
#[inline(always)]
fn squared_sizes<R: Real>(lens: &Lens, [x, y, z]: [[R; 4]; 3], sphere: [R; 4]) -> R {
    #[inline(always)]
    fn square<R: Real>(x: R, y: R, z: R) -> R {
        x * x + y * y + z * z
    }
    #[inline(always)]
    fn from_eye<R: Real>(row: [R; 4], center: [R; 4], eye: f32) -> R {
        (row[0] * center[0] + row[1] * center[1] + row[2] * center[2]) + (row[3] - R::splat(eye))
    }

    let scale = square(x[0], y[0], z[0])
        .greater(square(x[1], y[1], z[1]))
        .greater(square(x[2], y[2], z[2]));
    let radius = sphere[3] * R::splat(lens.magnification);
    let unshrunk = radius * radius * scale;
    let Some(eye) = lens.eye else { return unshrunk };
    unshrunk
        / square(
            from_eye(x, sphere, eye[0]),
            from_eye(y, sphere, eye[1]),
            from_eye(z, sphere, eye[2]),
        )
}

/// The square of one sphere's size, with the bits of [`Kernels::measure`](crate::Kernels::measure).
#[inline]
pub fn squared_size(lens: &Lens, world: &Matrix, sphere: &LocalSphere) -> f32 {
    squared_sizes(lens, *world, *sphere)
}

#[inline(always)]
pub(crate) fn measure<L: Lanes>(
    lens: &Lens,
    worlds: &Column<&Matrix>,
    spheres: &Column<&LocalSphere>,
    count: usize,
    sizes: &mut Column<f32>,
) -> Windings {
    let (mut negative, mut sure) = (RowMask::NONE, RowMask::NONE);
    let inputs = worlds
        .as_chunks::<LANES>()
        .0
        .iter()
        .zip(spheres.as_chunks::<LANES>().0);
    let blocks = inputs
        .zip(sizes.as_chunks_mut::<LANES>().0)
        .take(count.div_ceil(LANES));
    for (block, ((worlds, &spheres), sizes)) in blocks.enumerate() {
        let rows = load_rows::<L>(*worlds);
        *sizes = squared_sizes(lens, rows, L::load_transposed(spheres)).to_array();
        let signs = signs_of(rows);
        negative |= RowMask::from_lanes(block, signs.negative);
        sure |= RowMask::from_lanes(block, signs.sure);
    }
    Windings {
        mirrored: negative & sure,
        doubtful: !sure,
    }
}
