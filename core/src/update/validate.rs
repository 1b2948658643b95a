//! Checks that whatever is not marked as stale equals a fresh computation.

use pleach_simd::{Bounds, IDENTITY, Matrix, RowMask, single};

use super::outline;
use crate::check::{Checked, ensure};
use crate::storage::{Page, PageRows, Storage, runs};

/// A row that later rows may descend from.
struct Ancestor {
    world: Matrix,
    stale: bool,
}

pub(crate) fn validate(storage: &Storage, local_boxes: &[Bounds]) -> Checked {
    let mut ancestors: Vec<Ancestor> = Vec::new();
    for PageRows { page, rows } in storage.pages_of(storage.everything()) {
        let page = &storage[page];
        let derived = page.derived();
        for row in rows {
            let id = page.columns.id[row];
            ancestors.truncate(page.columns.depth[row] as usize);
            let (world, stale) = ancestors.last().map_or((IDENTITY, false), |parent| {
                let world = single::multiply(&parent.world, &page.local_matrix(row));
                (world, parent.stale || page.moved.contains(row))
            });
            ancestors.push(Ancestor { world, stale });
            if stale {
                continue;
            }
            ensure!(same_bits(&world, &derived.world.matrices[row]), "{id:?}");
            if !page.reboxed.contains(row) {
                let local = &local_boxes[page.columns.geometry[row] as usize];
                let fresh = Some(single::world_box(&world, local)).filter(Bounds::is_finite);
                let stored = derived
                    .boxed
                    .contains(row)
                    .then(|| derived.world.boxes.get(row));
                ensure!(fresh == stored, "{id:?}");
            }
        }
        if !page.reshaped {
            validate_summary(page)?;
        }
    }
    Ok(())
}

fn validate_summary(page: &Page) -> Checked {
    let derived = page.derived();
    let summary = &derived.world.summary;
    ensure!(summary.links == outline::links(page) && derived.cuts == outline::cuts(page));
    for row in page.live - summary.links.outer {
        let parent_row = usize::from(summary.links.parent_rows[row]);
        ensure!(page.columns.id[parent_row].slot() == page.columns.parent[row]);
    }
    let union = |rows: RowMask| {
        let boxes = rows.into_iter().map(|row| derived.world.boxes.get(row));
        boxes.fold(Bounds::EMPTY, Bounds::union)
    };
    for (lane, rows) in runs(derived.cuts).enumerate() {
        ensure!(summary.segments.get(lane) == union(rows & derived.boxed));
    }
    Ok(())
}

/// The bits of a NaN are not promised.
fn same_bits(a: &Matrix, b: &Matrix) -> bool {
    let mut pairs = a.as_flattened().iter().zip(b.as_flattened());
    pairs.all(|(a, b)| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()))
}
