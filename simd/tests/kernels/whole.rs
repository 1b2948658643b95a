use std::array;

use pleach_simd::{
    Ahead, Bounds, BoxColumn, Column, IDENTITY, Kernels, Local, LocalBoxes, Matrix, Overrides,
    ParentRow, ROWS, RowMask, WholeInput, WholeOutput, Workbench, single,
};

use crate::samples::{bits, for_each_case};

#[repr(align(32))]
struct Aligned(Column<Matrix>);

/// The one-row functions are held to f64 by the other tests.
#[test]
fn a_whole_pass_gives_the_bits_of_one_row_at_a_time_streamed_or_not() {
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
        let (explicit, overridden): (Column<Matrix>, _) =
            (array::from_fn(|_| samples.matrix()), samples.rows());
        let (pivots, pivoted) = (explicit.map(|rows| rows.map(|row| row[0])), samples.rows());
        let overrides = Overrides {
            composed: !overridden,
            pivots: Some((&pivots, pivoted)),
            matrices: Some((&explicit, overridden)),
            ahead: Ahead::of(&explicit),
        };
        let input = WholeInput {
            locals: &locals,
            overrides: Some(&overrides),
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
