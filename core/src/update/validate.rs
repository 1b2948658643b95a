//! Checks that whatever is not marked as stale equals a fresh computation.

use pleach_simd::{Bounds, IDENTITY, LANES, Matrix, RowMask, rows_no_deeper, single};

use super::{Anchors, outline};
use crate::check::{Checked, ensure};
use crate::storage::{Links, Location, Page, PageRows, Storage, World, runs};

/// A row that later rows may descend from.
struct Ancestor {
    world: Matrix,
    stale: bool,
}

pub(crate) fn validate(storage: &Storage, local_boxes: &[Bounds]) -> Checked {
    let mut ancestors: Vec<Ancestor> = Vec::new();
    let mut anchors = Anchors::default();
    for PageRows {
        page: page_id,
        rows,
    } in storage.pages_of(storage.everything())
    {
        let (page, derived) = (storage.page(page_id), storage.world(page_id));
        for row in rows {
            let at = Location::new(page_id, row);
            let id = page.ids[row];
            ancestors.truncate(page.depths[row] as usize);
            let (world, stale) = ancestors.last().map_or((IDENTITY, false), |parent| {
                let world = anchors.step(storage, &parent.world, at);
                (world, parent.stale || page.moved.contains(row))
            });
            ancestors.push(Ancestor { world, stale });
            if stale {
                continue;
            }
            ensure!(same_bits(&world, &derived.matrices[row]), "{id:?}");
            if !page.reboxed.contains(row) {
                let local = &local_boxes[page.locals[row].geometry as usize];
                let skinned = storage.optional(at, |all| &all.skin_box);
                let fresh = skinned.unwrap_or_else(|| single::world_box(&world, local));
                let fresh = Some(fresh).filter(|fresh| fresh.is_finite() && storage.keeps_boxes());
                let stored = storage.stored_box(at);
                ensure!(fresh == stored, "{id:?}");
            }
        }
        ensure!(page.reshaped || !page.scrambled);
        if !page.scrambled {
            validate_summary(page, derived, storage.keeps_boxes())?;
        }
    }
    Ok(())
}

fn validate_summary(page: Page<'_>, derived: World<'_>, has_boxes: bool) -> Checked {
    let summary = derived.summary;
    ensure!(page.cuts.len() < LANES);
    if page.linked && !page.reshaped {
        let geometry = summary.links.geometry.map(|_| outline::sharing(page));
        ensure!(
            summary.links
                == Links {
                    geometry,
                    ..outline::links(page)
                }
        );
        for row in page.live - rows_no_deeper(page.depths, 0) {
            let link = summary.links.parents[row];
            let parent = if link.is_outside() {
                page.locals[link.row()].parent
            } else {
                page.ids[link.row()].slot().0
            };
            ensure!(parent == page.locals[row].parent);
        }
    }
    let union = |rows: RowMask| {
        let boxes = rows.into_iter().map(|row| derived.boxes.get(row));
        boxes.fold(Bounds::EMPTY, Bounds::union)
    };
    for (lane, rows) in runs(page.cuts).enumerate().filter(|_| has_boxes) {
        ensure!(summary.segments.get(lane) == union(rows & page.boxed));
    }
    Ok(())
}

/// The bits of a NaN are not promised.
fn same_bits(a: &Matrix, b: &Matrix) -> bool {
    let mut pairs = a.as_flattened().iter().zip(b.as_flattened());
    pairs.all(|(a, b)| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()))
}
