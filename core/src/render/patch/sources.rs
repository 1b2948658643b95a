//! Where the elements of a patch come from: the rows of pages, or palettes.

use std::marker::PhantomData;

use pleach_simd::{Ahead, LANES, Matrix, RowMask, prefetch};

use crate::base::lookahead;
use crate::render::records::{RecordPage, prefetch_sources};
use crate::storage::{ChangedRows, Location, PageId, PageRows, PreviousColumns, Storage};
use crate::tables::PaletteId;
use crate::update::previous_world_matrix;
use crate::{Affine, Changed, FeedCursor, GpuRecord, NodeRef, PreviousMatrix, Scene};

/// Where a source puts its elements.
pub(in crate::render) trait Sink<T> {
    /// Whether an element's place depends on its index, so that it pays to prefetch it.
    const IS_SCATTERED: bool;

    fn prefetch(&self, index: u32);

    /// Takes some elements, each with its index. `is_run` is a hint that the indexes follow each other.
    fn put(&mut self, is_run: bool, elements: impl ExactSizeIterator<Item = (u32, T)>);
}

/// The changed elements of one kind of buffer, in groups that are called *items*.
///
/// Threads write in place without a lock, so **no two elements of a source may have the same index**.
pub(in crate::render) trait Source<T> {
    type Item: Sync;

    fn items(cursor: &FeedCursor) -> &[Self::Item];

    /// The indexes to clear, which are in no item.
    fn zeroed(_: &FeedCursor) -> &[u32] {
        &[]
    }

    /// How many elements an item has.
    fn count(scene: &Scene, item: &Self::Item) -> usize;

    fn buffer_len(scene: &Scene, cursor: &FeedCursor) -> usize;

    /// Puts the elements of some items, in order.
    fn write(scene: &Scene, items: &[Self::Item], sink: &mut impl Sink<T>);
}

/// Which of a page's changed rows a patch of `R` has.
pub(in crate::render) trait Selection<R> {
    fn rows(storage: &Storage, changed: &ChangedRows) -> RowMask;
}

/// The rows in which something that the record depends on has changed.
pub(in crate::render) struct Outdated;

impl<R: GpuRecord> Selection<R> for Outdated {
    #[inline(always)]
    fn rows(_: &Storage, changed: &ChangedRows) -> RowMask {
        // Everything about a node that is added or marked has changed, so that any one kind finds it.
        changed.with(match R::DEPENDS_ON {
            Changed::NONE => Changed::STATE,
            stated => stated,
        })
    }
}

/// For a reader that is in step, the rows whose previous matrix may not be the world matrix that it
/// had: those without a past, and those that are new to it.
pub(in crate::render) struct MissedByCopy;

impl Selection<PreviousMatrix> for MissedByCopy {
    #[inline(always)]
    fn rows(storage: &Storage, changed: &ChangedRows) -> RowMask {
        let motion = storage.history.motion.as_ref();
        let with_past = motion.map_or(RowMask::NONE, |all| all.with_past(changed.page));
        (changed.with(Changed::PREVIOUS_MATRIX) - with_past) | changed.with_everything()
    }
}

/// The records of the rows that `S` selects. A reader lists no page twice, and no two rows have one slot.
pub(in crate::render) struct Records<S>(PhantomData<S>);

impl<R: GpuRecord, S: Selection<R>> Source<R> for Records<S> {
    type Item = ChangedRows;

    fn items(cursor: &FeedCursor) -> &[ChangedRows] {
        &cursor.reader.pages
    }

    fn zeroed(cursor: &FeedCursor) -> &[u32] {
        &cursor.reader.vacated
    }

    #[inline(always)]
    fn count(scene: &Scene, item: &ChangedRows) -> usize {
        S::rows(&scene.storage, item).len()
    }

    fn buffer_len(scene: &Scene, cursor: &FeedCursor) -> usize {
        // A cursor that comes from a larger scene clears that scene's slots.
        let vacated = cursor.reader.vacated.last().map_or(0, |last| last + 1);
        scene.gpu_slot_count().max(vacated) as usize
    }

    #[inline(always)]
    fn write(scene: &Scene, items: &[ChangedRows], sink: &mut impl Sink<R>) {
        let (storage, is_updated) = (&scene.storage, scene.storage.is_clean());
        let part_at = |index: usize| part_of::<R, S>(storage, items.get(index)?);
        // The page that is written trails the one that is prefetched, so the first turns only fill the
        // pipeline. An index before the first page wraps around, and is rejected like one after the last.
        for newest in 0..items.len() + lookahead::UPLOAD_ROWS {
            let index = newest.wrapping_sub(lookahead::UPLOAD_ROWS);
            if newest % lookahead::TRANSLATED_PAGES == 0 {
                warm_tlb::<R>(storage, |distance| part_at(newest + distance));
            }
            let mut ahead = Ahead::NONE;
            if let Some(part) = part_at(newest) {
                let ids = storage.page(part.page).ids;
                part.rows
                    .blocks()
                    .for_each(|block| prefetch(&ids[block * LANES]));
                match dense_source::<R>(storage, part) {
                    Some(column) => ahead = column,
                    None => prefetch_sources::<R>(storage, part.page, part.rows),
                }
            }
            if let Some(part) = part_at(index.wrapping_add(lookahead::UPLOAD_PLACES)) {
                prefetch_places(scene, part, sink);
            }
            let Some(part @ PageRows { page, rows }) = part_at(index) else {
                ahead.finish();
                continue;
            };
            let (ids, is_run) = (storage.page(page).ids, is_slot_run(scene, part));
            if is_updated {
                let record = R::of_rows(RecordPage { scene, id: page });
                let rows = rows.counted().inspect(|_| ahead.step(1));
                sink.put(is_run, rows.map(|row| (ids[row].gpu_slot(), record(row))));
            } else {
                let record = |row| R::of(NodeRef::new(scene, Location::new(page, row)));
                sink.put(
                    is_run,
                    rows.counted().map(|row| (ids[row].gpu_slot(), record(row))),
                );
            }
            ahead.finish();
        }
    }
}

/// Loads the addresses of the handles and the matrices of the next pages into the TLB. Each miss there
/// stalls the processor, even for a prefetch, but misses that come together share the wait. So the
/// addresses are all worked out first.
#[inline(always)]
fn warm_tlb<R: GpuRecord>(storage: &Storage, coming: impl Fn(usize) -> Option<PageRows>) {
    let mut places = [[Ahead::NONE; 2]; lookahead::TRANSLATED_PAGES];
    let mut count = 0;
    for PageRows { page, rows } in (0..places.len()).filter_map(coming) {
        let row = rows.last().unwrap_or(0);
        let previous = (R::DEPENDS_ON == Changed::PREVIOUS_MATRIX)
            .then(|| storage.previous_columns(page).get(row));
        let matrix = previous
            .flatten()
            .unwrap_or(&storage.world(page).matrices[row]);
        places[count] = [Ahead::of(&storage.page(page).ids[row]), Ahead::of(matrix)];
        count += 1;
    }
    places[..count]
        .as_flattened()
        .iter()
        .for_each(|place| place.touch());
}

/// The column that a page's records are copied from, if that is one column and most of its rows are
/// wanted. It is prefetched a line for each row that is written meanwhile, since a burst of that many
/// misses would stall the processor.
#[inline(always)]
fn dense_source<R: GpuRecord>(
    storage: &Storage,
    PageRows { page, rows }: PageRows,
) -> Option<Ahead> {
    match R::DEPENDS_ON {
        _ if rows.is_sparse() => None,
        Changed::MATRIX => Some(Ahead::of(storage.world(page).matrices)),
        Changed::PREVIOUS_MATRIX => storage
            .previous_columns(page)
            .only_column(rows)
            .map(|all| Ahead::of(all)),
        _ => None,
    }
}

/// The selected rows of a page, if there are any.
#[inline(always)]
fn part_of<R, S: Selection<R>>(storage: &Storage, item: &ChangedRows) -> Option<PageRows> {
    let (page, rows) = (item.page, S::rows(storage, item));
    (!rows.is_empty()).then_some(PageRows { page, rows })
}

/// Whether some rows are many and seem to have consecutive slots, as those that were spawned together do.
#[inline(always)]
fn is_slot_run(scene: &Scene, PageRows { page, rows }: PageRows) -> bool {
    let slot = |row: Option<usize>| scene.storage.page(page).ids[row.unwrap_or(0)].gpu_slot();
    rows.len() >= LANES
        && slot(rows.last()).wrapping_sub(slot(rows.first())) as usize == rows.len() - 1
}

#[inline(always)]
fn prefetch_places<T, S: Sink<T>>(scene: &Scene, part: PageRows, sink: &S) {
    if S::IS_SCATTERED && !is_slot_run(scene, part) {
        let ids = scene.storage.page(part.page).ids;
        part.rows
            .into_iter()
            .for_each(|row| sink.prefetch(ids[row].gpu_slot()));
    }
}

/// The matrices of the changed palettes, present or previous. A cursor lists no palette twice, and the
/// ranges of two palettes never overlap.
pub(in crate::render) struct PaletteMatrices<const IS_PREVIOUS: bool>;
pub(in crate::render) type Palettes = PaletteMatrices<false>;
pub(in crate::render) type PreviousPalettes = PaletteMatrices<true>;

impl<const IS_PREVIOUS: bool> Source<Affine> for PaletteMatrices<IS_PREVIOUS> {
    type Item = PaletteId;

    fn items(cursor: &FeedCursor) -> &[PaletteId] {
        &cursor.palettes
    }

    #[inline(always)]
    fn count(scene: &Scene, &id: &PaletteId) -> usize {
        scene.tables.skins.palette(id).range.len()
    }

    fn buffer_len(scene: &Scene, _: &FeedCursor) -> usize {
        scene.gpu_palette_len() as usize
    }

    #[inline(always)]
    fn write(scene: &Scene, items: &[PaletteId], sink: &mut impl Sink<Affine>) {
        let (storage, skins) = (&scene.storage, &scene.tables.skins);
        for (index, &id) in items.iter().enumerate() {
            let coming = |distance| items.get(index + distance).map(|&id| skins.palette(id));
            let (palette, next) = (skins.palette(id), coming(lookahead::POSE_MATRICES));
            let indexes = palette.range.clone();
            if !IS_PREVIOUS {
                let mut ahead = next.map_or(Ahead::NONE, |all| {
                    Ahead::of_many(all.blocks.as_ptr(), all.blocks.len())
                });
                let matrices = palette.matrices().iter().inspect(|_| ahead.step(1));
                sink.put(true, indexes.zip(matrices.copied()));
                continue;
            }
            let mesh = &palette.meshes[0];
            if palette.joint_rows.is_empty() || !storage.is_clean() {
                let matrices = mesh
                    .skin
                    .previous_palette(storage, storage.location(mesh.node));
                sink.put(true, indexes.zip(matrices));
                continue;
            }
            if let Some(later) = coming(lookahead::POSE_JOINT_ROWS) {
                prefetch(&later.meshes[0].skin);
                Ahead::of_many(later.joint_rows.as_ptr(), later.joint_rows.len()).finish();
            }
            let mut next_rows = next.map_or(&[][..], |all| &all.joint_rows).iter();
            let (mut joints, mut next_joints) =
                (PreviousRows::new(storage), PreviousRows::new(storage));
            let matrices = palette.joint_rows.iter().enumerate().map(|(joint, &at)| {
                if let Some(coming) = next_rows.next().and_then(|&at| next_joints.stored(at)) {
                    prefetch(&coming[0][0]);
                }
                let stored = joints.stored(at).copied().map(Affine::from_rows);
                stored.unwrap_or_else(|| previous_world_matrix(storage, at))
                    * mesh.skin.binding.inverse_bind(joint)
            });
            sink.put(true, indexes.zip(matrices));
        }
    }
}

/// Reads previous matrices row by row. Rows that follow each other in one page share the look-up of its
/// columns.
struct PreviousRows<'a> {
    storage: &'a Storage,
    last: Option<(PageId, PreviousColumns<'a>)>,
}

impl<'a> PreviousRows<'a> {
    fn new(storage: &'a Storage) -> Self {
        Self {
            storage,
            last: None,
        }
    }

    /// A row's previous matrix, if it has a past.
    #[inline(always)]
    fn stored(&mut self, at: Location) -> Option<&'a Matrix> {
        if self.last.is_none_or(|(page, _)| page != at.page()) {
            self.last = Some((at.page(), self.storage.previous_columns(at.page())));
        }
        self.last?.1.get(at.row())
    }
}
