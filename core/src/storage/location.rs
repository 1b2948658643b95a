//! Names for places in the storage. Any edit of the hierarchy may make them stale.

use pleach_simd::{ROWS, RowMask};

/// How many pages make a *slab*: a group of pages that are allocated together, with each column in
/// one run of memory. A processor streams such a run over twice as fast as the same bytes in
/// page-sized pieces.
pub(super) const SLAB_PAGES: usize = 16;

/// The index of a page in the arena. It says nothing about the page's place in the order.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Eq, PartialOrd, Ord)]
pub(crate) struct PageId(pub(crate) u32);

impl PageId {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    /// The index of the page's slab.
    #[inline]
    pub(super) fn slab(self) -> usize {
        self.index() / SLAB_PAGES
    }

    /// The page's index within its slab.
    #[inline]
    pub(super) fn in_slab(self) -> usize {
        self.index() % SLAB_PAGES
    }
}

/// A row of a page, packed into 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location(u32);

impl Location {
    #[inline]
    pub(crate) fn new(page: PageId, row: usize) -> Self {
        Self(page.0 * ROWS as u32 + row as u32)
    }

    #[inline]
    pub(crate) fn page(self) -> PageId {
        PageId(self.0 / ROWS as u32)
    }

    #[inline]
    pub(crate) fn row(self) -> usize {
        self.0 as usize % ROWS
    }
}

impl From<u32> for Location {
    #[inline]
    fn from(bits: u32) -> Self {
        Self(bits)
    }
}

impl From<Location> for u32 {
    #[inline]
    fn from(location: Location) -> Self {
        location.0
    }
}

/// A range of the depth-first order, such as a subtree: the live rows from `first` to `last`, both
/// included. It may cross pages.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub(crate) first: Location,
    pub(crate) last: Location,
}

impl Span {
    /// The rows that the span covers, live or not, in one of its pages.
    #[inline]
    pub(crate) fn rows_in(self, page: PageId) -> RowMask {
        let end_in = |end: Location| (end.page() == page).then_some(end.row());
        let (first, last) = (end_in(self.first), end_in(self.last));
        RowMask::between(first.unwrap_or(0), last.unwrap_or(ROWS - 1))
    }
}

/// Some live rows of one page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PageRows {
    pub(crate) page: PageId,
    pub(crate) rows: RowMask,
}

impl PageRows {
    #[inline]
    pub(crate) fn locations(self) -> impl Iterator<Item = Location> + Clone {
        self.rows
            .into_iter()
            .map(move |row| Location::new(self.page, row))
    }

    /// Just one row.
    #[inline]
    pub(crate) fn only(at: Location) -> Self {
        let (page, rows) = (at.page(), RowMask::only(at.row()));
        Self { page, rows }
    }
}

/// The rows of one page that an update recomputes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StaleRows {
    pub(crate) page: PageId,
    /// The rows that get a new world matrix.
    pub(crate) matrices: RowMask,
    /// The rows that get a new world box, which include those that get a new matrix.
    pub(crate) boxes: RowMask,
    /// Those of `matrices` that mirror, once an update that looks for them has run.
    pub(crate) mirrored: RowMask,
    /// Whether rows have come to the page, left it or moved in it since its last update.
    pub(crate) is_rearranged: bool,
}
