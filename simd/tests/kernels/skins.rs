use std::array;

use pleach_simd::{
    Ahead, BLOCKS, BindBlock, BoxColumn, Column, IDENTITY, LANES, Matrix, PaletteBlock, PoseAhead,
    ROWS, RowMask, StreamedPalette, Streamer, single,
};

use crate::samples::{bits, for_each_case};

/// The other tests hold the one-row functions to f64.
#[test]
fn joints_are_posed_with_the_bits_of_single_rows_and_no_further_than_their_blocks() {
    for_each_case(|kernels, samples| {
        let mut worlds: Column<Matrix> = array::from_fn(|_| samples.matrix());
        let spoilt = samples.below(ROWS);
        worlds[spoilt][samples.below(3)][3] =
            [f32::NAN, f32::INFINITY, f32::NEG_INFINITY][samples.below(3)];
        let (whole, unboxed) = (samples.bounds(5.0), samples.rows());
        let own = samples.boxes(!unboxed);
        let bind = |block: usize| BindBlock {
            inverse_binds: array::from_fn(|_| samples.matrix()),
            boxes: own.0[block],
        };
        let binds: [BindBlock; BLOCKS] = array::from_fn(bind);
        let blocks = samples.below(BLOCKS + 1);

        let (mut palette, mut boxes) = ([PaletteBlock::IDENTITY; BLOCKS], BoxColumn::EMPTY);
        let mut streamed = palette;
        let mut pose = |copy: &mut StreamedPalette<'_>| {
            kernels.pose_joints(
                &worlds.each_ref(),
                &binds[..blocks],
                (&whole, unboxed),
                (&mut palette, copy),
                &mut boxes,
                &mut PoseAhead {
                    palette: Ahead::of(&whole),
                    joint_matrices: &[],
                },
            )
        };
        let target = &mut streamed;
        let finite = Streamer::scope(|streamer| pose(&mut streamer.fill(target)));
        assert!(bytemuck::bytes_of(&streamed) == bytemuck::bytes_of(&palette));

        let (posed, untouched) = PaletteBlock::flatten(&palette).split_at(blocks * LANES);
        assert!(untouched.iter().all(|&matrix| matrix == IDENTITY));
        assert_eq!(
            finite,
            (0..posed.len())
                .filter(|&row| row != spoilt)
                .collect::<RowMask>()
        );
        for row in finite {
            let matrix =
                single::multiply(&worlds[row], &binds[row / LANES].inverse_binds[row % LANES]);
            let local = if unboxed.contains(row) {
                whole
            } else {
                own.get(row)
            };
            assert_eq!(bits(&posed[row]), bits(&matrix));
            assert_eq!(
                bits(&boxes.get(row)),
                bits(&single::world_box(&matrix, &local))
            );
        }
    });
}
