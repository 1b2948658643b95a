//! Navigation in the depth-first order: neighbours, subtrees, ancestors and spans.

use std::cmp::Ordering;
use std::iter;

use pleach_simd::{ROWS, RowMask, rows_no_deeper};

use super::{ATTACHED, DETACHED, Location, PageId, PageRows, Span, Storage};
use crate::base::memory::{heap_bytes, release_excess};
use crate::base::radix;
use crate::types::Slot;
use crate::{Limit, NodeId};

/// The most nodes that are sorted by comparing each with all.
const FEW: usize = 32;

impl Storage {
    #[inline]
    pub(super) fn first_in(&self, page: PageId) -> Location {
        Location::new(page, self[page].first_row())
    }

    #[inline]
    pub(super) fn last_in(&self, page: PageId) -> Location {
        Location::new(page, self[page].last_row())
    }

    /// Every row, the hidden roots included.
    pub(crate) fn everything(&self) -> Span {
        Span {
            first: self.first_in(self.directory.first()),
            last: self.last_in(self.directory.last()),
        }
    }

    /// [`ATTACHED`] and its descendants, which come last.
    #[inline]
    pub(crate) fn attached(&self) -> Span {
        Span {
            first: self.location(ATTACHED),
            last: self.last_in(self.directory.last()),
        }
    }

    /// The next live row in depth-first order.
    #[inline]
    pub(crate) fn next(&self, at: Location) -> Option<Location> {
        match (self[at.page()].live & RowMask::after(at.row())).first() {
            Some(row) => Some(Location::new(at.page(), row)),
            None => Some(self.first_in(self.directory.next(at.page())?)),
        }
    }

    /// The live row before a node's row. There always is one, because a hidden root comes first.
    #[inline]
    pub(crate) fn previous(&self, at: Location) -> Location {
        if let Some(row) = (self[at.page()].live & RowMask::before(at.row())).last() {
            return Location::new(at.page(), row);
        }
        let page = self.directory.previous(at.page());
        self.last_in(page.expect("a hidden root comes first"))
    }

    /// The first row after the subtree at `root`.
    #[inline]
    pub(super) fn after_subtree(&self, root: Location) -> Option<Location> {
        let (page, depth) = (self.page(root.page()), self.depth(root));
        if let Some(row) = page.first_no_deeper(page.live & RowMask::after(root.row()), depth) {
            return Some(Location::new(root.page(), row));
        }
        let id = self.directory.next_no_deeper(root.page(), depth)?;
        let row = self.page(id).first_no_deeper(self[id].live, depth)?;
        Some(Location::new(id, row))
    }

    /// A node and its descendants.
    #[inline]
    pub(crate) fn subtree(&self, root: Location) -> Span {
        let last = match self.after_subtree(root) {
            Some(after) => self.previous(after),
            None => self.last_in(self.directory.last()),
        };
        Span { first: root, last }
    }

    /// The first row after the subtree at `root` that is still in `span`.
    pub(crate) fn after_subtree_in(&self, span: Span, root: Location) -> Option<Location> {
        let after = self.after_subtree(root)?;
        self.compare(after, span.last).is_le().then_some(after)
    }

    /// A row and then its ancestors, without the hidden root.
    #[inline]
    pub(crate) fn self_and_ancestors(
        &self,
        at: Location,
    ) -> impl Iterator<Item = Location> + Clone + use<'_> {
        let parent = |&at: &Location| Some(self.location(self.parent(at)));
        iter::successors(Some(at), parent).take(self.depth(at) as usize)
    }

    /// Sorts live nodes into depth-first order. It takes linear time if they are sorted already.
    pub(crate) fn sort(&self, nodes: &mut [NodeId]) {
        let row = |node: &NodeId| self.location(node.slot());
        nodes.sort_unstable_by(|a, b| self.compare(row(a), row(b)));
    }

    /// As [`Storage::sort`], and several times as fast for nodes in no order. `keys` is scratch.
    #[inline(always)]
    pub(crate) fn sort_shuffled(&self, nodes: &mut [NodeId], keys: &mut Vec<u64>) {
        const SLOT_BITS: u32 = Limit::Nodes.max().ilog2() + 1;

        if nodes.len() <= FEW {
            return self.sort_few(nodes);
        }
        // Plain numbers sort fastest, so a key holds both a rank and a slot, if they fit.
        let last = self.rank(self.last_in(self.directory.last()));
        let bits = SLOT_BITS..SLOT_BITS + last.ilog2() + 1;
        if bits.end > u64::BITS {
            return self.sort(nodes);
        }
        let row = |node: &NodeId| self.location(node.slot());
        for node in &*nodes {
            self.directory.prefetch_place(row(node).page());
        }
        let key = |node| self.rank(row(node)) << SLOT_BITS | u64::from(node.slot().0);
        keys.clear();
        keys.extend(nodes.iter().map(key));
        for (node, key) in nodes.iter_mut().zip(radix::sorted(keys, bits)) {
            *node = self.node(Slot((*key % (1 << SLOT_BITS)) as u32));
        }
    }

    /// Sorts up to [`FEW`] nodes. A node's place is the count of those before it, which takes no branch.
    #[inline(always)]
    fn sort_few(&self, nodes: &mut [NodeId]) {
        let (mut rows, mut copies) = ([Location::from(0); FEW], [NodeId::DEAD; FEW]);
        let rows = &mut rows[..nodes.len()];
        for ((at, copy), &node) in rows.iter_mut().zip(&mut copies).zip(&*nodes) {
            (*at, *copy) = (self.location(node.slot()), node);
        }
        // The parts of one object mostly share a page, and then need nothing from the directory.
        if rows.iter().all(|at| at.page() == rows[0].page()) {
            let all = RowMask::from_iter(rows.iter().map(|at| at.row()));
            for (at, node) in rows.iter().zip(copies) {
                nodes[all.count_before(at.row())] = node;
            }
            return;
        }
        (rows.iter()).for_each(|at| self.directory.prefetch_place(at.page()));
        let mut ranks = [i64::MAX; FEW];
        for (rank, &at) in ranks.iter_mut().zip(&*rows) {
            *rank = self.rank(at).cast_signed();
        }
        for (rank, &node) in ranks.iter().zip(&copies).take(nodes.len()) {
            nodes[ranks.iter().filter(|&other| other < rank).count()] = node;
        }
    }

    /// A node's descendants, if it has any.
    #[inline]
    pub(crate) fn descendants(&self, root: Location) -> Option<Span> {
        let first = self.first_child(root)?;
        let last = self.subtree(root).last;
        Some(Span { first, last })
    }

    /// The descendants of a live slot, such as a hidden root's.
    pub(crate) fn all_under(&self, slot: Slot) -> Option<Span> {
        self.descendants(self.location(slot))
    }

    /// The nodes under a live slot, such as a hidden root's, in order.
    pub(crate) fn nodes_under(&self, slot: Slot) -> impl Iterator<Item = NodeId> + use<'_> {
        self.all_under(slot)
            .into_iter()
            .flat_map(|span| self.ids(span))
    }

    /// Every node in order, which puts the detached ones first.
    pub(crate) fn all_nodes(&self) -> impl Iterator<Item = NodeId> + use<'_> {
        self.nodes_under(DETACHED).chain(self.nodes_under(ATTACHED))
    }

    /// The nodes that are alive here but not in `other`, another state of the same scene, in order.
    pub(crate) fn nodes_missing_from(&self, other: &Self) -> impl Iterator<Item = NodeId> {
        self.all_nodes().filter(|&node| other.locate(node).is_err())
    }

    /// Which of two rows comes first.
    #[inline]
    pub(crate) fn compare(&self, a: Location, b: Location) -> Ordering {
        if a.page() == b.page() {
            return a.row().cmp(&b.row());
        }
        self.directory.compare(a.page(), b.page())
    }

    /// A number that sorts rows as [`Storage::compare`] does, until the next edit.
    #[inline]
    pub(crate) fn rank(&self, at: Location) -> u64 {
        self.directory.rank(at.page()) * ROWS as u64 + at.row() as u64
    }

    /// Whether a row lies in a span.
    #[inline]
    pub(crate) fn covers(&self, span: Span, at: Location) -> bool {
        if span.first.page() == span.last.page() {
            let rows = span.first.row()..=span.last.row();
            return at.page() == span.first.page() && rows.contains(&at.row());
        }
        self.compare(span.first, at).is_le() && self.compare(at, span.last).is_le()
    }

    /// Whether a span reaches into a page.
    pub(crate) fn reaches(&self, span: Span, page: PageId) -> bool {
        let is_in_order = |a, b| self.directory.compare(a, b).is_le();
        is_in_order(span.first.page(), page) && is_in_order(page, span.last.page())
    }

    /// The rows, live or not, that a span covers in any page that is in use.
    #[inline]
    pub(crate) fn covered_rows(&self, span: Span, page: PageId) -> RowMask {
        match self.reaches(span, page) {
            true => span.rows_in(page),
            false => RowMask::NONE,
        }
    }

    /// Whether a row is [`ATTACHED`] or lies under it.
    #[inline]
    pub(crate) fn is_attached(&self, at: Location) -> bool {
        self.compare(self.location(ATTACHED), at).is_le()
    }

    /// A function from any slot to its node's row, if it has a node that is attached. It skips the
    /// test of the order in a scene with nothing detached.
    #[inline]
    pub(crate) fn attached_rows(&self) -> impl Fn(Slot) -> Option<Location> + Clone {
        let has_detached = self.first_child(self.location(DETACHED)).is_some();
        #[inline(always)]
        move |slot| {
            let at = self.slots.live_value(slot)?;
            (!has_detached || self.is_attached(at)).then_some(at)
        }
    }

    /// A function from a page that is in use to those of its rows, live or not, that lie in the
    /// attached part of the order.
    #[inline]
    pub(crate) fn attached_in(&self) -> impl Fn(PageId) -> RowMask {
        let root = self.location(ATTACHED);
        let starts_first = root.page() == self.directory.first();
        move |page| {
            if page == root.page() {
                return RowMask::after(root.row());
            }
            match starts_first || self.directory.compare(root.page(), page).is_lt() {
                true => RowMask::ALL,
                false => RowMask::NONE,
            }
        }
    }

    /// The rows of all nodes, page by page, without the hidden roots.
    pub(crate) fn node_pages(&self) -> impl Iterator<Item = PageRows> {
        self.pages_of(self.everything()).map(|mut part| {
            if self[part.page].min_depth == 0 {
                part.rows -= rows_no_deeper(self.page(part.page).depths, 0);
            }
            part
        })
    }

    /// The live rows of a span, page by page.
    #[inline]
    pub(crate) fn pages_of(&self, span: Span) -> impl Iterator<Item = PageRows> + Clone + use<'_> {
        self.page_ids(span)
            .map(move |page| self.rows_of(span, page))
    }

    /// The pages of a span, in order.
    #[inline]
    pub(crate) fn page_ids(&self, span: Span) -> impl Iterator<Item = PageId> + Clone + use<'_> {
        iter::successors(Some(span.first.page()), move |&page| {
            self.next_page_of(span, page)
        })
    }

    /// As [`Storage::pages_of`], for a `visit` that writes. It must not change the hierarchy.
    #[inline]
    pub(crate) fn for_each_page(&mut self, span: Span, mut visit: impl FnMut(&mut Self, PageRows)) {
        let mut next = Some(span.first.page());
        while let Some(page) = next {
            next = self.next_page_of(span, page);
            visit(self, self.rows_of(span, page));
        }
    }

    /// The live rows of a span in one of its pages.
    #[inline]
    pub(crate) fn rows_of(&self, span: Span, page: PageId) -> PageRows {
        let rows = self[page].live & span.rows_in(page);
        PageRows { page, rows }
    }

    /// The page after `page`, unless `page` is the span's last.
    #[inline]
    pub(crate) fn next_page_of(&self, span: Span, page: PageId) -> Option<PageId> {
        if page == span.last.page() {
            return None;
        }
        self.directory.next(page)
    }

    /// The rows of a span, last first, so that descendants come before their ancestors.
    pub(crate) fn walk_backwards(&self, span: Span) -> impl Iterator<Item = Location> + use<'_> {
        iter::successors(Some(span.last), move |&at| self.previous_in(span, at))
    }

    /// The row before `at`, unless `at` is the span's first.
    #[inline]
    pub(crate) fn previous_in(&self, span: Span, at: Location) -> Option<Location> {
        (at != span.first).then(|| self.previous(at))
    }

    /// The rows of a span, in order.
    #[inline]
    pub(crate) fn walk(&self, span: Span) -> impl Iterator<Item = Location> + Clone + use<'_> {
        self.pages_of(span).flat_map(|PageRows { page, rows }| {
            rows.into_iter().map(move |row| Location::new(page, row))
        })
    }

    /// The nodes of a span, in order.
    #[inline]
    pub(crate) fn ids(&self, span: Span) -> impl Iterator<Item = NodeId> + Clone + use<'_> {
        self.pages_of(span).flat_map(|PageRows { page, rows }| {
            let ids = self.page(page).ids;
            rows.into_iter().map(|row| ids[row])
        })
    }

    pub(crate) fn count(&self, span: Span) -> usize {
        self.pages_of(span).map(|part| part.rows.len()).sum()
    }
}

/// A value for each row from a root down to the row that was visited last, each derived from its
/// parent's value.
///
/// Consecutive rows in depth-first order share most of their ancestors, so visiting them in that
/// order derives each value once. An edit of the hierarchy makes the path stale: clear it then.
#[derive(Debug)]
pub(crate) struct AncestorPath<T> {
    /// The rows of the path, from the root down.
    rows: Vec<Option<Location>>,
    /// The value of each row of the path.
    values: Vec<T>,
}

impl<T> Default for AncestorPath<T> {
    fn default() -> Self {
        Self {
            rows: Vec::new(),
            values: Vec::new(),
        }
    }
}

impl<T> AncestorPath<T> {
    /// The values from the root down to `at`, or none if `at` is a hidden root. `derive` is given
    /// the parent's value and a row, from the top down, for each row that was not on the path yet.
    #[inline]
    pub(crate) fn visit(
        &mut self,
        storage: &Storage,
        at: Location,
        mut derive: impl FnMut(Option<&T>, Location) -> T,
    ) -> &[T] {
        let mut known = storage.depth(at) as usize;
        self.rows.resize(known, None);
        for row in storage.self_and_ancestors(at) {
            if self.rows[known - 1].replace(row) == Some(row) {
                break;
            }
            known -= 1;
        }
        self.values.truncate(known);
        for &row in self.rows[known..].iter().flatten() {
            self.values.push(derive(self.values.last(), row));
        }
        &self.values
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.rows.clear();
        self.values.clear();
    }

    /// Frees memory that a path far longer than `depth` needed.
    #[inline]
    pub(crate) fn release_excess(&mut self, depth: usize) {
        release_excess(&mut self.rows, depth);
        release_excess(&mut self.values, depth);
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.rows) + heap_bytes(&self.values)
    }
}
