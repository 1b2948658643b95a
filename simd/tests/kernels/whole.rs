use std::array;

use pleach_simd::{
    Ahead, Bounds, BoxColumn, Column, IDENTITY, Kernels, Local, LocalBoxes, Matrix, Overrides,
    ParentRow, ROWS, RowMask, WholeInput, WholeOutput, Workbench, single,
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

/// Holds a pass, streamed or not, to the one-row functions, which the other tests hold to f64.
fn assert_bits_of_single_rows(choose: impl Fn(&mut Samples) -> Option<Special>) {
    for_each_case(|kernels, samples| {
        let local_boxes = [samples.bounds(5.0), samples.bounds(5.0), Bounds::ABSENT];
        let is_shared = samples.below(2) == 0;
        let locals: Column<Local> = array::from_fn(|_| Local {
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
        let parents = samples.parents();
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
            local_boxes: if is_shared {
                LocalBoxes::Shared(&local_boxes[1])
            } else {
                LocalBoxes::Indexed(&local_boxes)
            },
            ahead: [Ahead::of(&locals); 3],
        };
        let mut bench = Workbench::new();
        for row in 0..ROWS {
            bench.set_outside(row, samples.matrix());
        }

        let (mut worlds, mut boxes) = (Aligned([IDENTITY; ROWS]), BoxColumn::EMPTY);
        let output = WholeOutput {
            matrices: &mut worlds.0,
            boxes: &mut boxes,
        };
        let finite = if samples.below(2) == 0 {
            kernels.update_whole(&input, &mut bench, output)
        } else {
            #[allow(unsafe_code)]
            // SAFETY: the fence comes next.
            let finite = unsafe { kernels.stream_whole(&input, &mut bench, output) };
            Kernels::fence();
            finite
        };

        let worlds = &worlds.0;
        assert_eq!(bits(worlds), bits(bench.worlds()));
        assert_eq!(bits(&boxes.0), bits(&bench.boxes.0));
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
                bench.outside()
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
