//! What each reader of the feed has yet to see.
//!
//! Edits and updates leave [`Marks`] on rows, once for all readers. The first reader to come takes
//! them, and first copies them to the *backlog* of every other reader. Rows may have moved by the
//! time that those come, so a backlog holds slots. With one reader, no slot is ever looked at.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Changed;
use crate::base::bit_set::BitSet;
use crate::base::memory::heap_bytes;
use crate::storage::{Marks, PageRows, Storage};
use crate::types::Slot;

/// The changes that other readers have taken since one reader's last read.
#[derive(Clone, Debug, Default)]
struct Backlog {
    /// Whether the reader has to look at everything. The sets are then not kept up.
    is_everything: bool,
    /// By the index of a kind of change, the slots in which it has happened.
    changed: [BitSet; Changed::KINDS],
    presence: BitSet,
    geometries: BitSet,
}

impl Backlog {
    fn everything() -> Self {
        Self {
            is_everything: true,
            ..Self::default()
        }
    }

    fn add(&mut self, storage: &Storage, marks: &Marks) {
        if self.is_everything {
            return;
        }
        marks.for_each_page(|changed| {
            for (slots, rows) in self.changed.iter_mut().zip(changed.kinds) {
                if !rows.is_empty() {
                    let ids = storage.page(changed.page).ids;
                    slots.extend(rows.into_iter().map(|row| ids[row].slot().index()));
                }
            }
        });
        self.presence.insert_all(&marks.presence);
        self.geometries.insert_all(&marks.geometries);
    }

    #[inline]
    fn sets(&self) -> impl Iterator<Item = &BitSet> {
        self.changed
            .iter()
            .chain([&self.presence, &self.geometries])
    }

    /// Turns the slots back into marks on their present rows. There are none unless another reader has been
    /// there first, and inlining this would slow every read.
    #[inline(never)]
    fn drain(&mut self, storage: &Storage, marks: &mut Marks) {
        for (kind, slots) in self.changed.iter_mut().enumerate() {
            slots.drain(|index| {
                let slot = Slot(index as u32);
                if storage.is_alive(slot) {
                    marks.add(PageRows::only(storage.location(slot)), Changed::kind(kind));
                }
            });
        }
        self.presence.drain(|index| marks.presence.insert(index));
        self.geometries
            .drain(|index| marks.geometries.insert(index));
    }

    fn heap_bytes(&self) -> usize {
        self.sets().map(BitSet::heap_bytes).sum()
    }
}

/// The backlogs of one scene's readers. The scene and each [`Subscription`] share them. An entry is
/// `None` once its reader has gone.
#[derive(Clone, Debug, Default)]
pub(super) struct Backlogs(Arc<Mutex<Vec<Option<Backlog>>>>);

impl Backlogs {
    /// Whether the scene has any reader.
    #[inline]
    pub(super) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Adds a reader that has seen nothing.
    pub(super) fn subscribe(&self) -> Subscription {
        self.add(|_| Backlog::everything())
    }

    fn add(&self, backlog: impl FnOnce(&[Option<Backlog>]) -> Backlog) -> Subscription {
        let mut all = self.lock();
        let index = all.iter().position(Option::is_none).unwrap_or(all.len());
        if index == all.len() {
            all.reserve_exact(1);
            all.push(None);
        }
        all[index] = Some(backlog(&all));
        let backlogs = self.clone();
        Subscription { backlogs, index }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Option<Backlog>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let all = self.lock();
        heap_bytes(&all) + all.iter().flatten().map(Backlog::heap_bytes).sum::<usize>()
    }
}

/// One reader's place among a scene's [`Backlogs`].
#[derive(Debug)]
pub(super) struct Subscription {
    backlogs: Backlogs,
    index: usize,
}

/// What a reader has to look at.
pub(super) enum Unseen<'a> {
    /// Just what is marked.
    Marked(&'a mut Marks),
    /// Every slot and every row, whatever is marked.
    Everything(&'a mut Marks),
}

impl Subscription {
    #[inline]
    pub(super) fn is_to(&self, backlogs: &Backlogs) -> bool {
        Arc::ptr_eq(&self.backlogs.0, &backlogs.0)
    }

    /// Passes the scene's marks on to the other readers, and adds this reader's backlog to them. The
    /// caller then has to take all of them out.
    #[inline]
    pub(super) fn catch_up<'a>(
        &self,
        storage: &Storage,
        marks: &'a mut Option<Marks>,
    ) -> Unseen<'a> {
        let mut all = self.backlogs.lock();
        let marks = marks.get_or_insert_with(|| {
            // Nothing has been marked for a while, so every reader may have missed anything.
            all.iter_mut()
                .flatten()
                .for_each(|backlog| *backlog = Backlog::everything());
            Marks::starting_from(storage)
        });
        for (index, backlog) in all.iter_mut().enumerate() {
            if let Some(other) = backlog.as_mut().filter(|_| index != self.index) {
                other.add(storage, marks);
            }
        }
        let own = all[self.index]
            .as_mut()
            .expect("a subscription has a backlog");
        if !own.sets().all(BitSet::is_empty) {
            own.drain(storage, marks);
        }
        match std::mem::take(&mut own.is_everything) {
            true => Unseen::Everything(marks),
            false => Unseen::Marked(marks),
        }
    }
}

/// The copy has seen just what the original has.
impl Clone for Subscription {
    fn clone(&self) -> Self {
        self.backlogs.add(|all| {
            all[self.index]
                .clone()
                .expect("a subscription has a backlog")
        })
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.backlogs.lock()[self.index] = None;
    }
}
