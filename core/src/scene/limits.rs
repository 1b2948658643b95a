//! Checks that an edit stays within the scene's limits.

use crate::storage::Location;
use crate::{Error, Limit, Scene};

impl Scene {
    #[inline]
    pub(super) fn check_room(&self, additional: usize) -> Result<(), Error> {
        self.check_node_room(additional)?;
        self.identity.check_room(additional)
    }

    #[inline]
    pub(super) fn check_node_room(&self, additional: usize) -> Result<(), Error> {
        if additional > self.tuning.max_nodes - self.len() {
            return Err(Error::Limit(Limit::Nodes));
        }
        Ok(())
    }

    /// Checks that `parent` may have a child with `height` generations below it.
    #[inline]
    pub(super) fn check_depth(&self, parent: Location, height: usize) -> Result<(), Error> {
        // A row's depth counts the hidden root, so it is the depth that users see in its children.
        if self.storage.depth(parent) as usize + height > self.tuning.max_depth {
            return Err(Error::Limit(Limit::Depth));
        }
        Ok(())
    }

    /// Checks that `parent` may take a forest with nodes at these levels.
    pub(super) fn check_levels(
        &self,
        parent: Location,
        levels: impl Iterator<Item = u32>,
    ) -> Result<(), Error> {
        let check = |height: u32| self.check_depth(parent, height as usize);
        levels.max().map_or(Ok(()), check)
    }

    pub(super) fn check_geometry_room(&self, additional: usize) -> Result<(), Error> {
        if additional > self.tuning.max_geometries - self.geometry_count() {
            return Err(Error::Limit(Limit::Geometries));
        }
        Ok(())
    }
}
