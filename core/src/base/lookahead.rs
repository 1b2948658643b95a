//! How far ahead each loop prefetches.
//!
//! A cache miss takes as long as hundreds of instructions, and much of what a loop needs lies at
//! the end of a chain of dependent misses: a slot, then a header, then a column. So a loop
//! prefetches each link of the chain several items before it processes the item, the first link
//! earliest. A distance has to cover the time of one miss, so a loop that spends less time on each
//! item needs a greater distance. None of these values changes a result.

// Batch calls. Distances are in items of the batch.

/// For the row of a write, which takes a few instructions.
pub(crate) const WRITE_ROWS: usize = 8;
/// For the slot of a node that is only sorted by its row, which takes a few too.
pub(crate) const SORT_SLOTS: usize = 32;
/// For the rows of a spawn, a despawn or a reparent, which takes a few thousand.
pub(crate) const EDIT_ROWS: usize = 2;
/// For the slot that leads to the rows of a spawn, a despawn or a reparent.
pub(crate) const EDIT_SLOTS: usize = 2 * EDIT_ROWS;
/// How many cache lines of the next page `edit_transforms` prefetches for each row that it edits. A
/// row is smaller than a line, so this covers the whole page in time.
pub(crate) const SWEEP_LINES_PER_ROW: usize = 1;
/// How many cache lines of a page's transforms are prefetched while a subtree is claimed. Its end is
/// not known yet, so more might be wasted.
pub(crate) const CLAIM_LINES: usize = 8;

/// How many nodes have their components fetched together, before their behaviours tick.
pub(crate) const TICK_NODES: usize = 32;
/// How many players take each stage of a step together: see [`TRANSLATED_PAGES`].
pub(crate) const TRANSLATED_PLAYERS: usize = 16;

// The update. Distances are in pages. A job is the update's work on one page.

/// For the header and the depths that planning reads.
pub(crate) const PLAN_PAGES: usize = 12;
/// For a job's header, which says what else the job needs.
pub(crate) const JOB_HEADERS: usize = JOB_ROWS + 4;
/// For a job's summary, and the rows of a sparse job.
pub(crate) const JOB_ROWS: usize = 6;
/// For the whole columns of a dense job, which the kernels fetch a little at a time as they work.
pub(crate) const JOB_COLUMNS: usize = 5;
/// For the slots of the parents of a job's rows.
pub(crate) const JOB_PARENT_SLOTS: usize = 3;
/// For the world matrices of the parents of a job's rows.
pub(crate) const JOB_PARENTS: usize = 1;
/// How many pages of a large update or an upload have their addresses translated together. A miss in the TLB
/// stalls even a prefetch, but misses that come together share the wait.
pub(crate) const TRANSLATED_PAGES: usize = 16;
/// For the header and the directory entry that a finished job's results go to.
pub(crate) const COMMIT_PAGES: usize = 8;
/// For the finished job itself, which was last in another core's cache.
pub(crate) const COMMIT_JOBS: usize = 2 * COMMIT_PAGES;

// Posing skins. Distances are in palettes.

/// For the list of a palette's meshes.
pub(crate) const POSE_MESHES: usize = 8;
/// For the list of the joints' rows and the slots of the meshes. Posing a skin takes long enough to hide
/// one link of the chain.
pub(crate) const POSE_JOINT_ROWS: usize = 5;
/// For the rows of the meshes.
pub(crate) const POSE_MESH_ROWS: usize = 3;
/// For the palette and the joints' matrices, which the kernel fetches as it works.
pub(crate) const POSE_MATRICES: usize = 2;

// Uploads.

/// For the handles and the columns of a page whose records are written. It is in pages.
pub(crate) const UPLOAD_ROWS: usize = 6;
/// For the places in a buffer that a page's records go to. It is in pages.
pub(crate) const UPLOAD_PLACES: usize = 3;
/// For the row of one of a list of slots. It is in slots.
pub(crate) const RECORD_ROWS: usize = 16;
/// For the slot table's entry that leads to that row.
pub(crate) const RECORD_SLOTS: usize = 2 * RECORD_ROWS;

// Searches. Distances are in candidate pages.

/// In a scene of up to this many pages, all that a search reads fits in a core's cache, and it prefetches nothing.
pub(crate) const SEARCH_CACHED_PAGES: usize = 256;
/// For the header, whose attributes are tested first.
pub(crate) const SEARCH_HEADERS: usize = 2 * SEARCH_SEGMENTS;
/// For the boxes of a page's segments.
pub(crate) const SEARCH_SEGMENTS: usize = 12;
/// For the boxes of a page's rows.
pub(crate) const SEARCH_BOXES: usize = 4;
/// For the handles of the rows that have passed.
pub(crate) const SEARCH_HANDLES: usize = 8;

/// For the rows that a view sees, while their levels of detail and batches are worked out.
pub(crate) const DRAW_ROWS: usize = 6;

// The spatial index.

/// For the handles and boxes of a page whose rows go into a tree. It is in pages.
pub(crate) const INDEX_PAGES: usize = 12;
/// For the leaf of an item that has moved. It is in items.
pub(crate) const INDEX_ITEMS: usize = 20;
/// For a leaf that a region may touch. It is in leaves.
pub(crate) const INDEX_LEAVES: usize = 6;
/// For the slot of an item that a region may touch. It is in items.
pub(crate) const INDEX_SLOTS: usize = 32;
/// For the byte that gives the handle of such an item, which takes a few instructions. It is in items.
pub(crate) const INDEX_HANDLES: usize = 96;
/// For the page of such an item. It is in items.
pub(crate) const INDEX_CANDIDATES: usize = 8;

// Rays.

/// How many rays of a batch one thread takes further by turns.
pub(crate) const BATCH_RAYS: usize = 4;
/// How many subtrees, and how many items, a search from near to far takes further in one step.
pub(crate) const NEAREST_PARTS: usize = 4;
