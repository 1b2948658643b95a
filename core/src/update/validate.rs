//! Checks that whatever is not marked as stale equals a fresh computation.

use pleach_simd::{Bounds, IDENTITY, LANES, Matrix, RowMask, rows_no_deeper};

use super::AnchorResolver;
use super::parents::{find_page_geometry, find_parent_links};
use crate::base::validate::{Validity, ensure};
use crate::storage::{Location, Page, PageRows, ParentLinks, Storage, WorldColumns, segment_rows};

/// A row that later rows may descend from.
struct Ancestor {
    world: Matrix,
    stale: bool,
}

pub(crate) fn validate(storage: &Storage, local_boxes: &[Bounds]) -> Validity {
    let mut ancestors: Vec<Ancestor> = Vec::new();
    let keeps_boxes = storage.keeps_boxes();
    let mut anchors = AnchorResolver::default();
    for PageRows {
        page: page_id,
        rows,
    } in storage.pages_of(storage.everything())
    {
        let (page, columns) = (storage.page(page_id), storage.world(page_id));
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
            ensure!(same_bits(&world, &columns.matrices[row]), "{id:?}");
            if !page.bounds_dirty.contains(row) {
                let fresh = storage
                    .compute_world_box(at, &world, local_boxes)
                    .filter(|_| keeps_boxes);
                let stored = storage.stored_box(at);
                ensure!(fresh == stored, "{id:?}");
            }
        }
        ensure!(page.layout_dirty || !page.segments_dirty);
        if !page.layout_dirty && !page.shallowest.is_empty() {
            ensure!(page.shallowest == rows_no_deeper(page.depths, page.min_depth));
        }
        if !page.segments_dirty {
            validate_summary(page, columns, keeps_boxes)?;
        }
    }
    Ok(())
}

fn validate_summary(page: Page<'_>, columns: WorldColumns<'_>, keeps_boxes: bool) -> Validity {
    let summary = columns.summary;
    ensure!(page.segment_starts.len() < LANES);
    if page.links_valid && !page.layout_dirty {
        let geometry = summary.links.geometry.map(|_| find_page_geometry(page));
        ensure!(
            summary.links
                == ParentLinks {
                    geometry,
                    ..find_parent_links(page)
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
        let boxes = rows.into_iter().map(|row| columns.boxes.get(row));
        boxes.fold(Bounds::EMPTY, Bounds::union)
    };
    for (lane, rows) in segment_rows(page.segment_starts)
        .enumerate()
        .filter(|_| keeps_boxes)
    {
        ensure!(summary.segments.get(lane) == union(rows & page.has_box));
    }
    Ok(())
}

/// Whether two matrices have the same bits. Any two NaNs count as equal, because the bits of a NaN
/// are not promised.
fn same_bits(a: &Matrix, b: &Matrix) -> bool {
    let mut pairs = a.as_flattened().iter().zip(b.as_flattened());
    pairs.all(|(a, b)| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()))
}
