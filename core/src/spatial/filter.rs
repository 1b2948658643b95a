//! Which nodes a search may return, by their attributes.

use pleach_simd::RowMask;

use super::planes::Planes;
use crate::storage::{ColumnAttribute, Flag, Flags, Header, Page, attributes};
use crate::{Collision, Layers, NodeId};

/// Which nodes a query may return.
///
/// The default takes every attached node that has geometry, is on some layer, and is visible and
/// enabled, as are its ancestors. [`View::filter`](crate::View::filter) gives one with a view's
/// layers and sections.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Filter {
    pub(crate) attributes: AttributeFilter,
    /// The section planes, which cut away what lies behind them.
    pub(super) sections: Planes,
    pub(crate) skips_back_faces: bool,
    /// It is finite, and not negative.
    pub(crate) tolerance: f32,
}

impl Filter {
    /// The default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes only nodes on one of these layers.
    pub fn with_layers(mut self, layers: impl Into<Layers>) -> Self {
        self.attributes.layers = layers.into();
        self
    }

    /// Takes hidden and disabled nodes too, and those of a [group's](crate::LevelGroup) coarser levels.
    pub fn include_hidden(mut self) -> Self {
        self.attributes.excluded -= Flags::NOT_SHOWN;
        self
    }

    /// Takes only nodes that are [collidable](crate::NodeRef::is_collidable).
    pub fn collidable_only(mut self) -> Self {
        self.attributes.excluded |= Flag::NotCollidable.into();
        self
    }

    /// Takes only collidable nodes that [interact](Collision::interacts_with) with `collision`.
    pub fn colliding_with(mut self, collision: Collision) -> Self {
        self.attributes.collision = Some(collision);
        self.collidable_only()
    }

    /// Leaves out [triggers](crate::NodeRef::is_trigger).
    pub fn exclude_triggers(mut self) -> Self {
        self.attributes.excluded |= Flag::Trigger.into();
        self
    }

    /// Leaves out a node and its descendants, such as the character that a ray starts in. This replaces
    /// any earlier subtree. A dead node leaves nothing out.
    pub fn with_excluded_subtree(mut self, root: NodeId) -> Self {
        self.attributes.excluded_subtree = Some(root);
        self
    }

    /// Cuts away all that lies where `normal · point + offset < 0`. Call it once for each plane.
    /// One that is degenerate or not finite cuts nothing.
    ///
    /// A ray passes through what is cut away, and meets a cut box at the cut. Other queries leave
    /// out the boxes that one plane cuts away whole.
    pub fn with_plane(mut self, plane: impl Into<[f32; 4]>) -> Self {
        self.sections.push(plane.into().map(f64::from));
        self
    }

    /// Makes picks pass through triangles from behind, as drawing with back-face culling does.
    pub fn skip_back_faces(mut self) -> Self {
        self.skips_back_faces = true;
        self
    }

    /// Makes picks hit the [lines](crate::Lines) and [points](crate::Points) that lie within a
    /// distance of the ray, in world units. Unless it is above zero, as it is not by default, they
    /// hit none. It widens no triangle and no box.
    pub fn with_tolerance(mut self, distance: f32) -> Self {
        self.tolerance = if distance > 0.0 {
            distance.min(f32::MAX)
        } else {
            0.0
        };
        self
    }
}

/// What a view or a filter asks of a node's attributes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct AttributeFilter {
    /// A node with any of these flags fails.
    pub(crate) excluded: Flags,
    /// A node must be on one of these layers.
    pub(crate) layers: Layers,
    /// If present, a node's collision groups must interact with these.
    pub(crate) collision: Option<Collision>,
    /// Whether occluded nodes are left out, unless they are never culled.
    pub(crate) skips_occluded: bool,
    /// Whether never-culled nodes are taken wherever they are.
    pub(crate) keeps_never_culled: bool,
    /// The root of a subtree that fails. [`AttributeFilter::rows`] does not test this: it becomes a hole in
    /// the [`Extent`](super::Extent) of a search.
    pub(crate) excluded_subtree: Option<NodeId>,
}

impl Default for AttributeFilter {
    fn default() -> Self {
        Self {
            excluded: Flags::NOT_SHOWN,
            layers: Layers::ALL,
            collision: None,
            skips_occluded: false,
            keeps_never_culled: false,
            excluded_subtree: None,
        }
    }
}

/// The flags that can decide whether a search takes a node.
const TESTED: Flags = Flags::NOT_SHOWN
    .with(Flag::CastsNoShadow)
    .with(Flag::NeverCull)
    .with(Flag::Occluded)
    .with(Flag::NotPickable)
    .with(Flag::NotCollidable)
    .with(Flag::Trigger);

impl AttributeFilter {
    /// The *ordinary* rows of a page: those with the default of every attribute that a filter can test. The
    /// result may include dead rows.
    #[inline]
    pub(super) fn ordinary_rows(page: Page<'_>) -> RowMask {
        let columns = [
            attributes::LAYERS,
            attributes::COLLISION_LAYER,
            attributes::COLLISION_MASK,
        ];
        let without = |rows, column: &ColumnAttribute<Layers>| rows - column.rows_with_value(&page);
        columns
            .iter()
            .fold(RowMask::ALL - page.flagged_any(TESTED), without)
    }

    /// Whether it passes every [ordinary](Self::ordinary_rows) row.
    #[inline]
    pub(super) fn takes_ordinary(&self) -> bool {
        self.excluded & TESTED == self.excluded && !self.plain_rows().is_empty()
    }

    pub(super) fn for_view() -> Self {
        Self {
            skips_occluded: true,
            keeps_never_culled: true,
            ..Self::default()
        }
    }

    /// The rows of a page that pass, occluded or not. The result may include dead rows.
    #[inline(always)]
    pub(crate) fn rows(&self, page: Page<'_>) -> RowMask {
        self.rows_by_value(&page) - page.flagged_any(self.excluded)
    }

    /// The rows that are left out for being occluded, if they pass every other test.
    #[inline]
    pub(super) fn occluded_rows(&self, page: Page<'_>) -> RowMask {
        if self.skips_occluded {
            return page.flagged(Flag::Occluded) - page.flagged(Flag::NeverCull);
        }
        RowMask::NONE
    }

    /// The rows that are taken without a test of their boxes, because they are never culled.
    pub(super) fn exempt_rows(&self, page: Page<'_>) -> RowMask {
        if self.keeps_never_culled {
            return page.flagged(Flag::NeverCull);
        }
        RowMask::NONE
    }

    /// The rows that pass in a page with no flag and no optional column: all or none.
    #[inline]
    pub(super) fn plain_rows(&self) -> RowMask {
        self.rows_by_value(&Header::EMPTY)
    }

    /// The rows whose layers and collision groups pass.
    #[inline]
    fn rows_by_value(&self, page: &Header) -> RowMask {
        let intersecting = |attribute: ColumnAttribute<Layers>, wanted: Layers| {
            attribute.rows_where(page, |own| own.intersects(wanted))
        };
        // This is `Collision::interacts_with`, a column at a time.
        let colliding = self.collision.map_or(RowMask::ALL, |other| {
            intersecting(attributes::COLLISION_LAYER, other.mask.into())
                & intersecting(attributes::COLLISION_MASK, other.layer.into())
        });
        intersecting(attributes::LAYERS, self.layers) & colliding
    }
}
