//! Writing the transforms that players pose, which may be any rows of a page.

use pleach_simd::{Ahead, Local, RowMask, prefetch};

use super::{ATTACHED, Flag, Header, Location, PageRows, SharedStorage, Span, Storage, attributes};
use crate::Authority;
use crate::base::lookahead;
use crate::types::Slot;

impl Header {
    /// The rows whose transforms players may write. They may include dead rows.
    #[inline(always)]
    fn animated_rows(&self) -> RowMask {
        let admits = |owner| {
            matches!(
                owner,
                Authority::Manual | Authority::Animation | Authority::Blended
            )
        };
        attributes::AUTHORITY.rows_where(self, admits)
    }
}

impl Storage {
    /// Whether a node is attached, and it and its ancestors are enabled.
    pub(crate) fn is_running(&self, node: Slot) -> bool {
        let at = self.location(node);
        !self.has_flag(at, Flag::DisabledInTree) && self.is_attached(at)
    }
}

impl SharedStorage<'_> {
    /// As [`Storage::is_running`].
    #[inline(always)]
    pub(crate) fn is_running(&self, node: Slot) -> bool {
        let (at, first) = (self.slots.value(node), self.slots.value(ATTACHED));
        let is_disabled = self.headers[at.page().index()]
            .flags
            .contains(Flag::DisabledInTree)
            && self
                .flag_columns(at.page())
                .rows(Flag::DisabledInTree)
                .contains(at.row());
        let order = || self.directory.compare(first.page(), at.page());
        let is_attached = match first.page() == at.page() {
            true => first.row() < at.row(),
            false => first.page() == self.first_page || order().is_lt(),
        };
        is_attached && !is_disabled
    }

    #[inline(always)]
    pub(crate) fn prefetch_slot(&self, node: Slot) {
        self.slots.prefetch(node);
    }

    /// Starts to load what [`SharedStorage::pose_rows`] reads first. The rows may be out of date, and their page gone.
    #[inline(always)]
    pub(crate) fn prefetch_rows(&self, part: PageRows) {
        if let Some(header) = self.headers.get(part.page.index()) {
            prefetch(header);
            self.claims.prefetch(part.page);
            self.transforms_of(part).ends();
        }
    }

    /// The transforms of some such rows, to prefetch.
    #[inline(always)]
    pub(crate) fn transforms_of(&self, PageRows { page, rows }: PageRows) -> Ahead {
        let (true, Some(first), Some(last)) =
            (page.index() < self.headers.len(), rows.first(), rows.last())
        else {
            return Ahead::NONE;
        };
        let [first, last] = [first, last].map(|row| Location::new(page, row));
        self.ahead(Span { first, last }, page)
    }

    /// Calls `pose` with the target and the transform of each of some rows that no other system owns.
    /// `targets` has one for each row, and `pose` returns whether it changed a bit. Meanwhile it prefetches
    /// from `ahead`.
    ///
    /// If one of the rows has been posed already, it poses none, notes them as refused and returns false.
    #[inline(always)]
    pub(crate) fn pose_rows(
        &self,
        part: PageRows,
        targets: &[u32],
        ahead: &mut Ahead,
        pose: impl Fn(usize, &mut Local) -> bool,
    ) -> bool {
        let header = &self.headers[part.page.index()];
        let precise = header.optional.as_ref().filter(|_| self.is_large_world);
        let precise = precise.map_or(RowMask::NONE, |all| all.precise.present());
        let animated = header.animated_rows();
        // The loop is built twice, so that the usual page tests nothing for each row.
        let written = if ((part.rows - animated) | (part.rows & precise)).is_empty() {
            self.edit_targets(
                part,
                targets,
                ahead,
                #[inline(always)]
                |_, target, local| pose(target, local),
            )
        } else {
            // A row that is posed again has been checked against the position that it began the step with. To check
            // it against a pose in between would make the result depend on which player came first.
            let unchecked = (animated & precise) - self.claims.written_in(part.page);
            self.edit_targets(part, targets, ahead, |row, target, local| {
                if unchecked.contains(row) {
                    self.note_outdated_position(Location::new(part.page, row), local);
                }
                animated.contains(row) && pose(target, local)
            })
        };
        match written {
            Some(rows) => self.claims.note_written(part.page, rows),
            None => self.claims.note_refused(part),
        }
        written.is_some()
    }

    /// Calls `edit` with each row, its target and its transform, and returns the rows for which that is true. It is
    /// `None` if one of the rows has been claimed.
    #[inline(always)]
    fn edit_targets(
        &self,
        part: PageRows,
        targets: &[u32],
        ahead: &mut Ahead,
        edit: impl Fn(usize, usize, &mut Local) -> bool,
    ) -> Option<RowMask> {
        let (mut coming, mut written) = (*ahead, RowMask::NONE);
        for ((row, local), &target) in self.claim_rows(part)?.zip(targets) {
            coming.step(lookahead::SWEEP_LINES_PER_ROW);
            written.0 |= u64::from(edit(row, target as usize, local)) << row;
        }
        *ahead = coming;
        Some(written)
    }
}
