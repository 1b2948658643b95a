//! [`SharedList`], by which what is shared in a scene is shared in its save.

use hashbrown::HashMap;

use crate::gltf::json::Uint;

/// A list of the file, which has each value of the scene once, however many share it.
pub(super) struct SharedList<T> {
    pub(super) entries: Vec<T>,
    /// By the address of the value.
    indexes: HashMap<usize, Uint>,
}

impl<T> Default for SharedList<T> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            indexes: HashMap::new(),
        }
    }
}

impl<T> SharedList<T> {
    /// The index of the value at an address. `save` gives its entry, if it has none yet.
    pub(super) fn index_of(&mut self, address: usize, save: impl FnOnce() -> T) -> Uint {
        *self.indexes.entry(address).or_insert_with(|| {
            self.entries.push(save());
            Uint::from(self.entries.len() as u32 - 1)
        })
    }
}
