use std::array;

use pleach_simd::{BLOCKS, Column, LANES, ROWS, RowMask, rows_no_deeper};

use crate::samples::for_each_case;

fn rows_where(test: impl Fn(usize) -> bool) -> RowMask {
    (0..ROWS).filter(|&row| test(row)).collect()
}

#[test]
fn ranges_hold_their_ends_as_documented() {
    assert_eq!(RowMask::before(ROWS), RowMask::ALL);
    for first in 0..ROWS {
        assert_eq!(RowMask::before(first), rows_where(|row| row < first));
        assert_eq!(RowMask::after(first), rows_where(|row| row > first));
        for last in 0..ROWS {
            assert_eq!(
                RowMask::between(first, last),
                rows_where(|row| first <= row && row <= last)
            );
        }
    }
}

#[test]
fn a_mask_lists_its_rows_and_blocks_in_order() {
    for_each_case(|_, samples| {
        let mask = samples.rows();
        let rows: Vec<usize> = (0..ROWS).filter(|&row| mask.contains(row)).collect();
        assert!(mask.into_iter().eq(rows.iter().copied()));
        assert!(mask.into_iter().rev().eq(rows.iter().copied().rev()));
        assert_eq!(mask.len(), rows.len());
        let blocks = (0..BLOCKS).filter(|&block| rows.iter().any(|row| row / LANES == block));
        assert!(mask.blocks().eq(blocks));
    });
}

/// Calls `check` with the masks at the edges of a column, and with random ones.
fn for_each_mask(check: impl Fn(RowMask)) {
    check(RowMask::NONE);
    check(RowMask(0x5555_5555_5555_5555));
    for first in 0..ROWS {
        for last in first..ROWS {
            check(RowMask::between(first, last));
            check(!RowMask::between(first, last));
        }
    }
    for_each_case(|_, samples| check(samples.rows()));
}

#[test]
fn runs_cover_the_rows_in_order_and_never_touch() {
    for_each_mask(|mask| {
        assert!(mask.runs().flatten().eq(mask));
        assert!(mask.runs().map(|run| run.start).eq(mask.run_starts()));
    });
}

#[test]
fn counted_rows_know_how_many_are_left() {
    for_each_mask(|mask| {
        let mut counted = mask.counted();
        for (taken, row) in mask.into_iter().enumerate() {
            assert_eq!(counted.len(), mask.len() - taken);
            assert_eq!(counted.next(), Some(row));
        }
        assert_eq!((counted.len(), counted.next()), (0, None));
    });
}

#[test]
fn a_depth_scan_includes_its_limit() {
    for_each_case(|_, samples| {
        let mut depth = || [0, 1, 2, 70_000, i32::MAX as u32][samples.below(5)];
        let depths: Column<u32> = array::from_fn(|_| depth());
        let limit = depth();
        assert_eq!(
            rows_no_deeper(&depths, limit),
            rows_where(|row| depths[row] <= limit)
        );
    });
}
