//! The test of nodes' attributes, a page at a time.

use pleach_simd::RowMask;

use crate::storage::{Flag, Flags, OptionalColumns, Page};
use crate::{Collision, Layers};

/// Which of the occluded nodes and the others a search takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Occlusion {
    Ignored,
    Unoccluded,
    Occluded,
}

/// What a view or a filter asks of a node's attributes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sieve {
    pub(crate) barred: Flags,
    pub(crate) layers: Layers,
    pub(crate) collision: Option<Collision>,
    pub(crate) occlusion: Occlusion,
    /// Whether never-cull nodes are taken wherever they are.
    pub(crate) keeps_never_culled: bool,
}

impl Default for Sieve {
    fn default() -> Self {
        Self {
            barred: Flags::INHERITED,
            layers: Layers::ALL,
            collision: None,
            occlusion: Occlusion::Ignored,
            keeps_never_culled: false,
        }
    }
}

impl Sieve {
    pub(super) fn for_view() -> Self {
        Self {
            occlusion: Occlusion::Unoccluded,
            keeps_never_culled: true,
            ..Self::default()
        }
    }

    /// The rows of a page that pass, and perhaps dead ones.
    pub(crate) fn rows(&self, page: Page<'_>) -> RowMask {
        let valued = match &page.optional {
            Some(optional) => self.rows_by_value(optional),
            None => self.rows_by_default(),
        };
        let occluded = page.flagged(Flag::Occluded) - page.flagged(Flag::NeverCull);
        let seen = match self.occlusion {
            Occlusion::Ignored => RowMask::ALL,
            Occlusion::Unoccluded => !occluded,
            Occlusion::Occluded => occluded,
        };
        (valued & seen) - page.flagged_any(self.barred)
    }

    /// The rows that need no test of their boxes.
    pub(crate) fn exempt_rows(&self, page: Page<'_>) -> RowMask {
        if self.keeps_never_culled {
            return page.flagged(Flag::NeverCull);
        }
        RowMask::NONE
    }

    /// The rows that pass in a page with no flag and no optional column: all or none.
    pub(crate) fn plain_rows(&self) -> RowMask {
        if self.occlusion == Occlusion::Occluded {
            return RowMask::NONE;
        }
        self.rows_by_default()
    }

    fn rows_by_default(&self) -> RowMask {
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
