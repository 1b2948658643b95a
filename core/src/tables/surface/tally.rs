//! Adds up memory that geometries may share.

use std::sync::Arc;

use hashbrown::HashSet;

/// A sum of bytes in which each shared block counts once.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) bytes: usize,
    /// The addresses of the blocks that have been counted and have several owners.
    shared: HashSet<usize>,
}

impl Tally {
    /// Counts a block unless it has been counted already. Returns its contents if it was new, for
    /// the caller to count what they own.
    pub(super) fn add<'a, T: ?Sized>(&mut self, block: &'a Arc<T>) -> Option<&'a T> {
        const ARC_COUNTS: usize = 2 * size_of::<usize>();
        let is_new = Arc::strong_count(block) == 1 || self.shared.insert(Arc::as_ptr(block).addr());
        is_new.then(|| {
            self.bytes += ARC_COUNTS + size_of_val(&**block);
            &**block
        })
    }
}
