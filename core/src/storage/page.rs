//! A page: up to 64 nodes that are neighbours in depth-first order, with gaps between them.
//!
//! A row that holds a node is *live*, and any other is *dead*, or a *gap*. A page's data is spread
//! over a [`Header`] and the columns of its slab, and [`Page`] and [`PageMut`] borrow the parts.

use std::ops::Deref;

use pleach_simd::{Column, Local, Matrix, RowMask, prefetch, rows_no_deeper, single};

use super::columns::FlagColumns;
use super::shift::Shift;
use super::world::WorldStore;
use super::{Flag, Flags, OptionalColumns, PageId};
use crate::NodeId;

/// The depth of a dead row. It is greater than any real depth, so a scan for shallow rows need not
/// mask the dead rows out.
pub(crate) const NO_DEPTH: u32 = i32::MAX as u32;

/// A page's latest run of insertions, each of which came straight after the one before. A long run
/// predicts more appends at the same place.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct AppendRun {
    /// The row of the latest insertion.
    pub(super) last_row: u8,
    /// How many insertions the run has had, saturating at 255.
    pub(super) length: u8,
}

/// What a page has besides its columns, in one cache line.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub(crate) struct Header {
    /// The rows that hold a node.
    pub(crate) live: RowMask,
    /// The rows that need a new world box even if they have not moved, such as after a change of
    /// geometry.
    pub(crate) bounds_dirty: RowMask,
    /// The rows whose world boxes are finite, and included in the summary's segments. The stored
    /// boxes of other rows are meaningless. A row that dies keeps its bit until the update has
    /// taken its box out of its segment.
    pub(crate) has_box: RowMask,
    /// The rows at which a segment of the summary starts, the first segment aside.
    pub(crate) segment_starts: RowMask,
    /// The rows at `min_depth`, or none until an update has needed them. It is outdated while `layout_dirty` is set.
    pub(crate) shallowest: RowMask,
    /// The optional columns, if the page uses any.
    pub(crate) optional: Option<Box<OptionalColumns>>,
    /// The least depth of any live row.
    pub(crate) min_depth: u32,
    /// The flags that at least one row has, so that the columns of the other flags are never read.
    pub(crate) flags: Flags,
    /// Whether rows have come, gone or changed depth since the last update.
    pub(crate) layout_dirty: bool,
    /// Whether `has_box` and `segment_starts` no longer describe what the summary's segments hold,
    /// so that the update has to rebuild the segments.
    pub(crate) segments_dirty: bool,
    /// Whether the summary's parent links are current, provided that `layout_dirty` is not set.
    pub(crate) links_valid: bool,
    /// Whether an optional column may be allocated but empty. Checking the columns themselves takes
    /// several cache misses.
    pub(super) may_have_empty_columns: bool,
    /// Whether an optional column may hold a value. Empty columns are kept for a while, and the page
    /// counts as plain meanwhile.
    pub(super) may_have_values: bool,
    /// Whether that may be the column of an attribute. Every part of a CAD model has a matrix, and a
    /// search of those need not look at their columns.
    pub(super) may_have_attributes: bool,
    pub(super) run: AppendRun,
}

impl Header {
    pub(crate) const EMPTY: Self = Self {
        live: RowMask::NONE,
        bounds_dirty: RowMask::NONE,
        has_box: RowMask::NONE,
        segment_starts: RowMask::NONE,
        shallowest: RowMask::NONE,
        optional: None,
        min_depth: NO_DEPTH,
        flags: Flags::NONE,
        layout_dirty: false,
        segments_dirty: true,
        links_valid: false,
        may_have_empty_columns: false,
        may_have_values: false,
        may_have_attributes: false,
        run: AppendRun {
            last_row: 0,
            length: 0,
        },
    };

    /// Whether the header records work for the next update. Moved rows are recorded in the slab.
    #[inline]
    pub(super) fn is_edited(&self) -> bool {
        self.layout_dirty || !self.bounds_dirty.is_empty()
    }

    /// Whether it is known that no row has a flag or an optional value.
    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        self.flags.is_empty() && !self.may_have_values
    }

    /// Whether it is known that no row has a flag, and that every attribute has its default.
    #[inline]
    pub(crate) fn has_default_attributes(&self) -> bool {
        self.flags.is_empty() && !self.may_have_attributes
    }

    /// The optional columns, unless it is known that no attribute's has a value.
    #[inline]
    pub(super) fn attribute_columns(&self) -> Option<&OptionalColumns> {
        self.optional
            .as_deref()
            .filter(|_| self.may_have_attributes)
    }

    /// Finds out what the optional columns hold, by reading every one.
    pub(super) fn recheck_values(&mut self) {
        self.may_have_values = self.has_values();
        self.may_have_attributes = self
            .optional
            .as_ref()
            .is_some_and(|all| all.has_attributes());
    }

    /// Whether any row has an optional value. It reads every column.
    pub(super) fn has_values(&self) -> bool {
        self.optional
            .as_ref()
            .is_some_and(|all| !all.present().is_empty())
    }

    #[inline]
    pub(crate) fn first_row(&self) -> usize {
        self.live.first().expect("a listed page has a row")
    }

    #[inline]
    pub(crate) fn last_row(&self) -> usize {
        self.live.last().expect("a listed page has a row")
    }

    #[inline]
    pub(crate) fn explicit_matrix(&self, row: usize) -> Option<&Matrix> {
        self.optional.as_ref()?.matrix.get(row)
    }

    #[inline]
    pub(crate) fn pivot(&self, row: usize) -> Option<[f32; 3]> {
        self.optional.as_ref()?.pivot.get(row).copied()
    }

    /// Frees the optional columns that are empty and whose grace period is over.
    #[inline]
    pub(crate) fn release_unused_columns(&mut self) {
        if self.may_have_empty_columns {
            self.optional.take_if(|optional| optional.release_unused());
            self.may_have_empty_columns =
                self.optional.as_ref().is_some_and(|all| all.has_unused());
            self.recheck_values();
        }
    }
}

/// A view of a page's header and of its input columns, which are the ones that handles write.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Page<'a> {
    pub(super) header: &'a Header,
    /// The rows whose transform or parent has changed. Their descendants are stale too.
    pub(crate) moved: RowMask,
    pub(crate) locals: &'a Column<Local>,
    /// The count of ancestors, the hidden root included.
    pub(crate) depths: &'a Column<u32>,
    pub(crate) ids: &'a Column<NodeId>,
    pub(super) flag_columns: &'a FlagColumns,
}

impl Deref for Page<'_> {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        self.header
    }
}

impl Page<'_> {
    /// Whether the next update has work to do here, not counting rows that are stale only because
    /// an ancestor in another page has moved.
    #[inline]
    pub(crate) fn is_dirty(&self) -> bool {
        !self.moved.is_empty() || self.is_edited()
    }

    /// The first of `rows` that is no deeper than `depth`. All of `rows` must be live.
    #[inline]
    pub(crate) fn first_no_deeper(&self, rows: RowMask, depth: u32) -> Option<usize> {
        let next = rows.first().filter(|_| self.min_depth <= depth)?;
        // Most nodes are leaves, and this reads one cache line where the scan reads four.
        if self.depths[next] <= depth {
            return Some(next);
        }
        (rows_no_deeper(self.depths, depth) & rows).first()
    }

    /// A row's explicit matrix if it has one, and otherwise its transform composed about its pivot.
    #[inline(always)]
    pub(crate) fn local_matrix(&self, row: usize) -> Matrix {
        let local = &self.locals[row];
        let composed = || single::local_matrix(local.position, local.rotation, local.scale);
        let Some(optional) = &self.optional else {
            return composed();
        };
        match (optional.matrix.get(row), optional.pivot.get(row)) {
            (Some(&explicit), _) => explicit,
            (None, Some(&pivot)) => single::about_pivot(composed(), pivot),
            (None, None) => composed(),
        }
    }

    /// The rows that have a skin.
    #[inline]
    pub(crate) fn skinned(&self) -> RowMask {
        self.flagged(Flag::Skinned)
    }

    /// The rows that have a flag.
    #[inline]
    pub(crate) fn flagged(&self, flag: Flag) -> RowMask {
        match self.flags.contains(flag) {
            true => self.flag_columns.rows(flag),
            false => RowMask::NONE,
        }
    }

    #[inline]
    pub(crate) fn prefetch_flag(&self, flag: Flag) {
        if self.flags.contains(flag) {
            self.flag_columns.prefetch(flag);
        }
    }

    /// The rows that have any of some flags.
    #[inline]
    pub(crate) fn flagged_any(&self, flags: Flags) -> RowMask {
        self.flag_columns.with_any(flags & self.flags)
    }

    #[inline]
    pub(crate) fn flags_of(&self, row: usize) -> Flags {
        self.flag_columns.get(row, self.flags)
    }
}

/// A mutable view of all parts of a page, for rearranging its rows.
#[derive(Debug)]
pub(super) struct PageMut<'a> {
    pub(super) header: &'a mut Header,
    pub(super) moved: &'a mut RowMask,
    pub(super) locals: &'a mut Column<Local>,
    pub(super) depths: &'a mut Column<u32>,
    pub(super) ids: &'a mut Column<NodeId>,
    pub(super) flag_columns: &'a mut FlagColumns,
    /// Most edits leave the page's world state alone, so it is looked up only where it is needed.
    pub(super) worlds: &'a mut WorldStore,
    pub(super) id: PageId,
}

impl PageMut<'_> {
    /// Applies a shift to every column and mask. The caller repairs the slot table.
    #[inline]
    pub(super) fn shift(&mut self, shift: &Shift) {
        let world = self.worlds.get_mut(self.id);
        // Start all the cache misses at once. The copies below would take them one after another.
        for row in shift.touched {
            prefetch(&self.locals[row].position[0]);
            prefetch(&world.matrices[row][0][0]);
        }
        for block in shift.touched.blocks() {
            prefetch(&world.boxes.0[block]);
        }

        let header = &mut *self.header;
        header.segments_dirty |=
            header.has_box.contains(shift.gap) | shift.crosses(header.segment_starts);
        for mask in [
            &mut header.live,
            &mut *self.moved,
            &mut header.bounds_dirty,
            &mut header.has_box,
        ] {
            shift.mask(mask);
        }
        shift.column(self.ids);
        shift.column(self.depths);
        self.depths[shift.hole] = NO_DEPTH;
        shift.column(self.locals);
        shift.column(world.matrices);
        shift.boxes(world.boxes);
        if !header.flags.is_empty() {
            self.flag_columns.shift(shift, header.flags);
        }
        if let Some(optional) = &mut header.optional {
            optional.shift(shift);
        }
    }

    /// Sets `flags` on `rows` if `present` is true, and clears them otherwise.
    pub(super) fn set_flags(&mut self, rows: RowMask, flags: Flags, present: bool) {
        if !present {
            self.header.flags -= self.flag_columns.remove(rows, flags & self.header.flags);
        } else if !rows.is_empty() {
            self.header.flags |= flags;
            self.flag_columns.add(rows, flags);
        }
    }

    /// Makes rows dead. It does not update `min_depth`, because the caller may be about to put the
    /// rows back.
    #[inline(always)]
    pub(super) fn clear(&mut self, rows: RowMask) {
        let header = &mut *self.header;
        header.live -= rows;
        *self.moved -= rows;
        header.bounds_dirty -= rows;
        header.run = AppendRun::default();
        if !header.flags.is_empty() {
            header.flags -= self.flag_columns.remove(rows, header.flags);
        }
        if let Some(optional) = &mut header.optional {
            optional.clear(rows);
            header.may_have_empty_columns = true;
        }
        for row in rows {
            self.depths[row] = NO_DEPTH;
        }
    }
}

pub(super) fn least_depth(depths: &Column<u32>) -> u32 {
    // SSE2 compares signed numbers only.
    let signed = depths.iter().map(|depth| depth.cast_signed());
    signed.fold(i32::MAX, i32::min).cast_unsigned()
}
