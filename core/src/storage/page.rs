//! A page: up to 64 nodes that are neighbours in depth-first order, with gaps between them.

use pleach_simd::{
    Bounds, Column, IDENTITY, Matrix, ROWS, RowMask, TransformColumns, prefetch, rows_no_deeper,
    single,
};

use super::derived::{Derived, WorldColumns};
use super::optional::{OptionalColumns, OptionalRow};
use crate::error::Result;
use crate::handle::{Key, Slot};
use crate::memory::Boxed;
use crate::{NodeId, Transform};

/// The depth of a dead row. It is deeper than any other, so scans need no mask.
pub(crate) const NO_DEPTH: u32 = i32::MAX as u32;

/// The geometry of a row that has none.
pub(crate) const NO_GEOMETRY: Slot = Slot(0);

/// The attributes that every node has, and that handles write.
#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct Columns {
    pub(crate) transforms: TransformColumns,
    /// A slot of the geometry table, as the box kernel takes it.
    pub(crate) geometry: Column<u32>,
    /// The count of ancestors, the hidden root included.
    pub(crate) depth: Column<u32>,
    pub(crate) parent: Column<Slot>,
    pub(crate) id: Column<NodeId>,
}

impl Columns {
    const BLANK: Self = Self {
        transforms: TransformColumns::IDENTITY,
        geometry: [NO_GEOMETRY.0; ROWS],
        depth: [NO_DEPTH; ROWS],
        parent: [Slot(0); ROWS],
        id: [NodeId(Key::new(Slot(0), 1)); ROWS],
    };
}

/// What a copy of a node has in common with it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Content {
    pub(crate) transform: Transform,
    pub(crate) geometry: Slot,
    pub(crate) optional: Option<OptionalRow>,
}

impl Content {
    pub(crate) const BLANK: Self = Self {
        transform: Transform::IDENTITY,
        geometry: NO_GEOMETRY,
        optional: None,
    };
}

/// Everything that moves when a row moves.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub(super) id: NodeId,
    pub(super) parent: Slot,
    pub(super) depth: u32,
    pub(super) content: Content,
    /// `None` if the node has moved, since the next update replaces it then.
    pub(super) world: Option<RowWorld>,
}

impl Row {
    /// A row that is its own parent, and whose world matrix is the identity for good.
    pub(super) fn hidden_root(id: NodeId) -> Self {
        Self {
            id,
            parent: id.slot(),
            depth: 0,
            content: Content::BLANK,
            world: Some(RowWorld {
                matrix: IDENTITY,
                bounds: Bounds::ABSENT,
                boxed: false,
                reboxed: false,
            }),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RowWorld {
    matrix: Matrix,
    bounds: Bounds,
    boxed: bool,
    reboxed: bool,
}

/// Insertions that each came straight after the one before.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Run {
    pub(super) last_row: u8,
    pub(super) length: u8,
}

/// The fields that most calls need come first, in one cache line.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub(crate) struct Page {
    pub(crate) live: RowMask,
    /// The rows whose transform or parent has changed. Their descendants are stale too.
    pub(crate) moved: RowMask,
    pub(crate) columns: Boxed<Columns>,
    pub(crate) optional: Option<Box<OptionalColumns>>,
    /// `None` only while the page is on loan to an update.
    pub(crate) derived: Option<Derived>,
    pub(crate) min_depth: u32,
    /// Whether rows have come, gone or changed depth since the last update.
    pub(crate) reshaped: bool,
    pub(super) run: Run,
    /// The rows whose geometry has changed.
    pub(crate) reboxed: RowMask,
    /// While the page is on loan, the index of the job that has it.
    pub(crate) borrower: usize,
}

impl Page {
    /// The heap bytes of a page without optional columns.
    pub(super) const HEAP_BYTES: usize = size_of::<Columns>() + size_of::<WorldColumns>();

    pub(super) fn new() -> Self {
        Self::empty(Boxed::new(Columns::BLANK), Boxed::new(WorldColumns::BLANK))
    }

    pub(super) fn try_new() -> Result<Self> {
        let columns = Boxed::try_new(Columns::BLANK)?;
        Ok(Self::empty(columns, Boxed::try_new(WorldColumns::BLANK)?))
    }

    fn empty(columns: Boxed<Columns>, world: Boxed<WorldColumns>) -> Self {
        let (boxed, cuts) = (RowMask::NONE, RowMask::NONE);
        Self {
            live: RowMask::NONE,
            moved: RowMask::NONE,
            columns,
            optional: None,
            derived: Some(Derived { world, boxed, cuts }),
            min_depth: NO_DEPTH,
            reshaped: false,
            run: Run::default(),
            reboxed: RowMask::NONE,
            borrower: 0,
        }
    }

    #[inline]
    pub(crate) fn derived(&self) -> &Derived {
        self.derived.as_ref().expect("the page is on loan")
    }

    #[inline]
    fn derived_mut(&mut self) -> &mut Derived {
        self.derived.as_mut().expect("the page is on loan")
    }

    /// Whether the next update has work to do here, ancestors' moves aside.
    #[inline]
    pub(crate) fn is_dirty(&self) -> bool {
        self.reshaped || !(self.moved | self.reboxed).is_empty()
    }

    #[inline]
    pub(crate) fn first_row(&self) -> usize {
        self.live.first().expect("a listed page has a row")
    }

    #[inline]
    pub(crate) fn last_row(&self) -> usize {
        self.live.last().expect("a listed page has a row")
    }

    /// The first of `rows`, which are live, that is no deeper than `depth`.
    #[inline]
    pub(crate) fn first_no_deeper(&self, rows: RowMask, depth: u32) -> Option<usize> {
        let next = rows.first().filter(|_| self.min_depth <= depth)?;
        // Most nodes are leaves, and this reads one cache line where the scan reads four.
        if self.columns.depth[next] <= depth {
            return Some(next);
        }
        (rows_no_deeper(&self.columns.depth, depth) & rows).first()
    }

    #[inline]
    pub(crate) fn transform(&self, row: usize) -> Transform {
        let parts = &self.columns.transforms;
        Transform::new(parts.position[row], parts.rotation[row], parts.scale[row])
    }

    #[inline]
    pub(crate) fn explicit_matrix(&self, row: usize) -> Option<&Matrix> {
        self.optional.as_ref()?.matrix.get(row)
    }

    #[inline]
    pub(crate) fn local_matrix(&self, row: usize) -> Matrix {
        let parts = &self.columns.transforms;
        let composed =
            || single::local_matrix(parts.position[row], parts.rotation[row], parts.scale[row]);
        self.explicit_matrix(row).copied().unwrap_or_else(composed)
    }

    #[inline]
    pub(crate) fn content(&self, row: usize) -> Content {
        Content {
            transform: self.transform(row),
            geometry: Slot(self.columns.geometry[row]),
            optional: self.optional.as_ref().and_then(|columns| columns.get(row)),
        }
    }

    #[inline]
    pub(super) fn read(&self, row: usize) -> Row {
        let derived = self.derived();
        Row {
            id: self.columns.id[row],
            parent: self.columns.parent[row],
            depth: self.columns.depth[row],
            content: self.content(row),
            world: (!self.moved.contains(row)).then(|| RowWorld {
                matrix: derived.world.matrices[row],
                bounds: derived.world.boxes.get(row),
                boxed: derived.boxed.contains(row),
                reboxed: self.reboxed.contains(row),
            }),
        }
    }

    /// Fills a dead row.
    #[inline]
    pub(super) fn write(&mut self, row: usize, values: &Row) {
        self.live.set(row, true);
        self.min_depth = self.min_depth.min(values.depth);
        let columns = &mut *self.columns;
        columns.id[row] = values.id;
        columns.parent[row] = values.parent;
        columns.depth[row] = values.depth;
        columns.geometry[row] = values.content.geometry.0;
        write_transform(&mut columns.transforms, row, &values.content.transform);
        if let Some(optional) = &values.content.optional {
            self.optional.get_or_insert_default().set(row, optional);
        }
        self.moved.set(row, values.world.is_none());
        if let Some(world) = &values.world {
            self.reboxed.set(row, world.reboxed);
            let derived = self.derived_mut();
            derived.world.matrices[row] = world.matrix;
            derived.world.boxes.set(row, world.bounds);
            derived.boxed.set(row, world.boxed);
        }
    }

    /// Kills rows. It leaves `min_depth` to the caller, who may be about to put them back.
    #[inline]
    pub(super) fn clear(&mut self, rows: RowMask) {
        self.live -= rows;
        self.moved -= rows;
        self.reboxed -= rows;
        self.derived_mut().boxed -= rows;
        self.run = Run::default();
        if let Some(optional) = &mut self.optional {
            optional.clear(rows);
        }
        for row in rows {
            self.columns.depth[row] = NO_DEPTH;
        }
    }

    /// Finds `min_depth` again, after rows have left or changed depth.
    pub(super) fn measure_depth(&mut self) {
        self.min_depth = least_depth(&self.columns.depth);
    }

    #[inline]
    pub(crate) fn release_unused_columns(&mut self) {
        self.optional.take_if(|optional| optional.release_unused());
    }

    /// Starts to load what moving `row` or its neighbours reads and writes.
    #[inline]
    pub(super) fn prefetch_row(&self, row: usize) {
        let (columns, world) = (&*self.columns, &*self.derived().world);
        self.prefetch_inputs(row);
        prefetch(&columns.depth);
        prefetch(&columns.id[row]);
        prefetch(&world.matrices[row]);
        prefetch(&world.boxes.0[row / pleach_simd::LANES]);
    }

    /// Starts to load what an update of `row` reads.
    #[inline]
    pub(crate) fn prefetch_inputs(&self, row: usize) {
        self.prefetch_transform(row);
        prefetch(&self.columns.geometry[row]);
        prefetch(&self.columns.parent[row]);
    }

    #[inline]
    pub(crate) fn prefetch_transform(&self, row: usize) {
        let parts = &self.columns.transforms;
        prefetch(&parts.position[row]);
        prefetch(&parts.rotation[row][0]);
        prefetch(&parts.scale[row]);
    }
}

#[inline]
pub(crate) fn write_transform(parts: &mut TransformColumns, row: usize, transform: &Transform) {
    parts.position[row] = transform.position.into();
    parts.rotation[row] = transform.rotation.into();
    parts.scale[row] = transform.scale.into();
}

pub(super) fn least_depth(depths: &Column<u32>) -> u32 {
    // SSE2 compares signed numbers only.
    let signed = depths.iter().map(|depth| depth.cast_signed());
    signed.fold(i32::MAX, i32::min).cast_unsigned()
}
