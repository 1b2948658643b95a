//! The invariants of the index, for tests.

use hashbrown::HashSet;
use pleach_simd::Kernels;

use super::Index;
use super::handles::listable_rows;
use crate::base::box_tree::Item;
use crate::base::validate::{Validity, ensure};
use crate::storage::{Location, PageRows, Storage};
use crate::types::Slot;

impl Index {
    /// Checks that the masks agree with the settled tree. In an updated scene, it also checks that each node
    /// with a box is in just one of the trees, within every box above it.
    pub(crate) fn validate(&self, storage: &Storage) -> Validity {
        ensure!(self.trees.is_some() == storage.history.index.is_some());
        let (Some(trees), Some(masks)) = (&self.trees, &storage.history.index) else {
            return Ok(());
        };
        trees.settled.validate()?;
        let is_settled = |at: Location| masks.get(at.page()).settled.contains(at.row());
        let mut entries = Vec::new();
        for Item { bounds, id } in trees.settled.tree().items(Kernels::PORTABLE) {
            ensure!(
                storage.is_alive(Slot(id)) && is_settled(storage.location(Slot(id))),
                "slot {id}"
            );
            entries.push((storage.location(Slot(id)), bounds));
        }
        let nodes = || storage.walk(storage.everything());
        ensure!(nodes().filter(|&at| is_settled(at)).count() == entries.len());
        if !storage.is_clean() || !trees.are_current() {
            return Ok(());
        }
        for &(at, _) in entries.iter().filter(|_| !masks.is_behind) {
            let is_listable = listable_rows(storage)(at.page()).contains(at.row());
            let handle = Some(storage.id(at)).filter(|id| is_listable && id.0.generation() < 256);
            ensure!(trees.handles.get(storage.slot(at)) == handle, "{at:?}");
        }
        for Item { bounds, id } in trees.loose.tree.items(Kernels::PORTABLE) {
            let PageRows { page, rows } = trees.loose.clumps[id as usize];
            ensure!((rows - storage[page].live).is_empty(), "{page:?}");
            entries.extend(
                rows.into_iter()
                    .map(|row| (Location::new(page, row), bounds)),
            );
        }
        let mut seen = HashSet::new();
        for &(at, bounds) in &entries {
            ensure!(seen.insert(u32::from(at)), "{at:?} is there twice");
            let own = storage.stored_box(at);
            ensure!(
                own.is_some_and(|own| bounds.union(own) == bounds),
                "{at:?} has {own:?}"
            );
        }
        ensure!(nodes().filter_map(|at| storage.stored_box(at)).count() == entries.len());
        Ok(())
    }
}
