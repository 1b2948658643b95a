use std::array;

use pleach_simd::{
    Ahead, Bounds, BoxColumn, Column, ColumnsAhead, IDENTITY, KernelScratch, Kernels, Local,
    LocalBoxes, Matrix, Overrides, ParentRow, ROWS, RowMask, WholeInput, WholeOutput, single,
};

use crate::samples::{Samples, apply, assert_near, bits, for_each_case};

#[repr(align(32))]
struct Aligned(Column<Matrix>);

/// The rows whose local matrices are more than their parts. `None` is a column that is absent.
#[derive(Clone, Copy)]
struct Special {
    explicit: Option<RowMask>,
    pivoted: Option<RowMask>,
}

#[test]
fn a_whole_pass_composes_plain_rows() {
    assert_bits_of_single_rows(|_| None);
}

#[test]
fn a_whole_pass_takes_matrices_where_every_row_has_one() {
    assert_bits_of_single_rows(|samples| {
        Some(Special {
            explicit: Some(RowMask::ALL),
            pivoted: (samples.below(2) == 0).then(|| samples.rows()),
        })
    });
}

#[test]
fn a_whole_pass_turns_rows_about_their_pivots() {
    assert_bits_of_single_rows(|samples| {
        Some(Special {
            explicit: None,
            pivoted: Some(samples.rows()),
        })
    });
}

#[test]
fn a_whole_pass_mixes_matrices_pivots_and_plain_rows() {
    assert_bits_of_single_rows(|samples| {
        let [explicit, pivoted] = [(); 2].map(|()| (samples.below(4) > 0).then(|| samples.rows()));
        Some(Special { explicit, pivoted })
    });
}

/// The world matrices, the boxes, and the rows whose boxes are finite.
fn pass(
    kernels: Kernels,
    input: &WholeInput<'_>,
    scratch: &mut KernelScratch,
    streams: bool,
) -> (Aligned, BoxColumn, RowMask) {
    let (mut worlds, mut boxes) = (Aligned([IDENTITY; ROWS]), BoxColumn::EMPTY);
    let output = WholeOutput {
        matrices: &mut worlds.0,
        boxes: &mut boxes,
    };
    let finite = if streams {
        #[allow(unsafe_code)]
        // SAFETY: the fence comes next.
        let finite = unsafe { kernels.stream_whole(input, scratch, output) };
        Kernels::fence();
        finite
    } else {
        kernels.update_whole(input, scratch, output)
    };
    (worlds, boxes, finite)
}

/// Holds a pass, streamed or not and with boxes or not, to the one-row functions, which the other
/// tests hold to f64.
fn assert_bits_of_single_rows(choose: impl Fn(&mut Samples) -> Option<Special>) {
    for_each_case(|kernels, samples| {
        let local_boxes = [samples.bounds(5.0), samples.bounds(5.0), Bounds::ABSENT];
        let is_shared = samples.below(2) == 0;
        let mut locals: Column<Local> = array::from_fn(|_| Local {
            position: samples.numbers(10.0),
            rotation: samples.numbers(2.0),
            scale: samples.numbers(1.5),
            geometry: if is_shared {
                1
            } else {
                samples.below(3) as u32
            },
            parent: u32::MAX,
        });
        // Its zeros give products of -0, which each way of multiplying has to treat alike.
        locals[samples.below(ROWS)].scale = [0.0, -0.0, 0.0];
        let only_parent = (samples.below(3) == 0).then(|| ParentRow::outside(samples.below(ROWS)));
        let parents = only_parent.map_or_else(|| samples.parents(), |parent| [parent; ROWS]);
        let explicit: Column<Matrix> = array::from_fn(|_| samples.matrix());
        let pivots: Column<[f32; 3]> = array::from_fn(|_| samples.numbers(4.0));
        let special = choose(samples);
        let overridden = special.and_then(|s| s.explicit).unwrap_or(RowMask::NONE);
        let pivoted = special.and_then(|s| s.pivoted).unwrap_or(RowMask::NONE);
        let overrides = special.map(|special| Overrides {
            composed: !overridden,
            pivots: special.pivoted.map(|rows| (&pivots, rows)),
            matrices: special.explicit.map(|rows| (&explicit, rows)),
            ahead: Ahead::of(&explicit),
        });
        let input = WholeInput {
            locals: &locals,
            overrides: overrides.as_ref(),
            parents: &parents,
            only_parent,
            local_boxes: if is_shared {
                LocalBoxes::Shared(&local_boxes[1])
            } else {
                LocalBoxes::Indexed(&local_boxes)
            },
            ahead: ColumnsAhead {
                locals: Ahead::of(&locals),
                matrices: Ahead::of(&explicit),
                ..ColumnsAhead::NONE
            },
        };
        let mut scratch = KernelScratch::new();
        for row in 0..ROWS {
            scratch.worlds_and_outside()[1][row] = samples.matrix();
        }

        let streams = samples.below(2) == 0;
        let without_boxes = WholeInput {
            local_boxes: LocalBoxes::Unwanted,
            ..input
        };
        let (bare_worlds, no_boxes, none) =
            pass(kernels, &without_boxes, &mut scratch.clone(), streams);
        let (worlds, boxes, finite) = pass(kernels, &input, &mut scratch, streams);
        assert_eq!(bits(&bare_worlds.0), bits(&worlds.0));
        assert_eq!(
            (bits(&no_boxes.0), none),
            (bits(&BoxColumn::EMPTY.0), RowMask::NONE)
        );

        let worlds = &worlds.0;
        assert_eq!(bits(worlds), bits(scratch.worlds()));
        assert_eq!(bits(&boxes.0), bits(&scratch.boxes.0));
        assert_eq!(
            finite,
            (0..ROWS)
                .filter(|&row| locals[row].geometry != 2)
                .collect::<RowMask>()
        );
        for (row, local) in locals.iter().enumerate() {
            let composed = single::local_matrix(local.position, local.rotation, local.scale);
            let matrix = if overridden.contains(row) {
                explicit[row]
            } else if pivoted.contains(row) {
                single::about_pivot(composed, pivots[row])
            } else {
                composed
            };
            let parent: ParentRow = parents[row];
            let source = if parent.is_outside() {
                scratch.outside()
            } else {
                worlds
            };
            assert_eq!(
                bits(&worlds[row]),
                bits(&single::multiply(&source[parent.row()], &matrix))
            );
            if finite.contains(row) {
                let expected =
                    single::world_box(&worlds[row], &local_boxes[local.geometry as usize]);
                assert_eq!(bits(&boxes.get(row)), bits(&expected));
            }
        }
    });
}

#[test]
fn a_pivot_stays_where_the_position_alone_would_put_it() {
    for_each_case(|_, samples| {
        let (position, pivot) = (samples.numbers(10.0), samples.numbers(4.0));
        let composed = single::local_matrix(position, samples.numbers(2.0), samples.numbers(1.5));
        for (axis, row) in single::about_pivot(composed, pivot).into_iter().enumerate() {
            assert_eq!(row[..3], composed[axis][..3]);
            assert_near(position[axis] + pivot[axis], apply(row, pivot), 1e-5);
        }
    });
}
