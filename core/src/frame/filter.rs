use pleach_simd::RowMask;

use crate::storage::{Flag, Flags, OptionalColumns, PageId, Storage};
use crate::{Collision, Layers};

/// Which nodes a query may return.
///
/// The default takes every attached node that has geometry, is on some layer, and is visible and
/// enabled, as are its ancestors.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Filter {
    pub(super) sieve: Sieve,
}

impl Filter {
    /// The default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes only nodes on one of these layers.
    pub fn layers(mut self, layers: impl Into<Layers>) -> Self {
        self.sieve.layers = layers.into();
        self
    }

    /// Takes hidden and disabled nodes too.
    pub fn include_hidden(mut self) -> Self {
        self.sieve.barred -= Flags::INHERITED;
        self
    }

    /// Takes only nodes that are [collidable](crate::NodeRef::is_collidable).
    pub fn collidable_only(mut self) -> Self {
        self.sieve.barred |= Flag::NotCollidable.into();
        self
    }

    /// Takes only collidable nodes that [interact](Collision::interacts_with) with `collision`.
    pub fn colliding_with(mut self, collision: Collision) -> Self {
        self.sieve.collision = Some(collision);
        self.collidable_only()
    }

    /// Leaves out [triggers](crate::NodeRef::is_trigger).
    pub fn exclude_triggers(mut self) -> Self {
        self.sieve.barred |= Flag::Trigger.into();
        self
    }
}

/// What a view or a filter asks of a node's attributes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sieve {
    pub(super) barred: Flags,
    pub(super) layers: Layers,
    collision: Option<Collision>,
}

impl Default for Sieve {
    fn default() -> Self {
        Self {
            barred: Flags::INHERITED,
            layers: Layers::ALL,
            collision: None,
        }
    }
}

impl Sieve {
    /// The rows of a page that pass, and perhaps dead ones.
    pub(super) fn rows(&self, storage: &Storage, page: PageId) -> RowMask {
        let page = storage.page(page);
        let valued = match &page.optional {
            Some(optional) => self.rows_by_value(optional),
            None => self.plain_rows(),
        };
        valued - page.flagged_any(self.barred)
    }

    /// The rows that pass in a page with no flag and no optional column: all or none.
    pub(super) fn plain_rows(&self) -> RowMask {
        let collides = |own: Collision| own.interacts_with(Collision::DEFAULT);
        if self.layers.intersects(Layers::DEFAULT) && self.collision.is_none_or(collides) {
            RowMask::ALL
        } else {
            RowMask::NONE
        }
    }

    fn rows_by_value(&self, columns: &OptionalColumns) -> RowMask {
        let on_layer = |layers: Layers| layers.intersects(self.layers);
        let colliding = self.collision.map_or(RowMask::ALL, |own| {
            let interacts = |other| own.interacts_with(other);
            columns.collision.passing(Collision::DEFAULT, interacts)
        });
        columns.layers.passing(Layers::DEFAULT, on_layer) & colliding
    }
}
