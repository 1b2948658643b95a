//! What a geometry is picked by: triangles, lines, points, an alpha mask, and instances of those.
//!
//! All of it is built once and then shared, trees included. So a clone, a graft or a snapshot
//! copies only pointers, and a pick builds nothing.

mod tally;
mod weights;
mod morph_targets;
mod feature_ids;
mod runs;
mod elements;
mod kinds;
mod instances;
mod mask;

pub(crate) use self::elements::Elements;
pub use self::feature_ids::FeatureIds;
pub use self::instances::Instances;
pub use self::kinds::{Lines, Points, Triangles};
pub use self::mask::AlphaMask;
#[cfg(feature = "gltf")]
pub(crate) use self::morph_targets::MorphOffset;
pub use self::morph_targets::MorphTargets;
pub(crate) use self::runs::{MorphReach, Run};
pub(super) use self::tally::Tally;
pub use self::weights::{Influence, VertexWeights};
use crate::base::box_tree::{BoxTree, Item, Layout, Workers};

/// A geometry's picking data.
#[derive(Clone, Debug, Default)]
pub(crate) struct Surface {
    pub(crate) mesh: Mesh,
    pub(crate) mask: Option<AlphaMask>,
    pub(crate) instances: Option<Instances>,
}

impl Surface {
    #[cfg(feature = "gltf")]
    pub(crate) fn is_empty(&self) -> bool {
        self.mesh.is_empty() && self.mask.is_none() && self.instances.is_none()
    }

    /// It counts what it shares with other surfaces too.
    pub(crate) fn heap_bytes(&self) -> usize {
        let mut tally = Tally::default();
        self.add_to(&mut tally);
        tally.bytes
    }

    pub(super) fn add_to(&self, tally: &mut Tally) {
        self.mesh.add_to(tally);
        self.mask.iter().for_each(|mask| mask.add_to(tally));
        self.instances.iter().for_each(|all| all.add_to(tally));
    }
}

/// The elements of one geometry, by kind.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mesh {
    pub(crate) triangles: Option<Triangles>,
    pub(crate) lines: Option<Lines>,
    pub(crate) points: Option<Points>,
}

impl Mesh {
    pub(crate) fn triangles(&self) -> Option<&Elements<3>> {
        self.triangles.as_ref().map(Triangles::elements)
    }

    pub(crate) fn segments(&self) -> Option<&Elements<2>> {
        self.lines.as_ref().map(Lines::elements)
    }

    pub(crate) fn points(&self) -> Option<&Elements<1>> {
        self.points.as_ref().map(Points::elements)
    }

    #[cfg(feature = "gltf")]
    pub(crate) fn is_empty(&self) -> bool {
        self.triangles.is_none() && self.lines.is_none() && self.points.is_none()
    }

    /// How many corners its elements have in all.
    #[cfg(feature = "gltf")]
    pub(crate) fn corner_count(&self) -> usize {
        3 * self.triangles().map_or(0, Elements::len)
            + 2 * self.segments().map_or(0, Elements::len)
            + self.points().map_or(0, Elements::len)
    }

    /// Whether any of its elements have morph targets.
    pub(crate) fn has_morph_targets(&self) -> bool {
        self.triangles().and_then(Elements::morph_targets).is_some()
            || self.segments().and_then(Elements::morph_targets).is_some()
            || self.points().and_then(Elements::morph_targets).is_some()
    }

    /// How many joints a skin needs to pose it, or `None` if it is empty or a part has no weights.
    pub(crate) fn joint_count(&self) -> Option<usize> {
        let parts = [
            self.triangles().map(Elements::vertex_weights),
            self.segments().map(Elements::vertex_weights),
            self.points().map(Elements::vertex_weights),
        ];
        let counts = parts.into_iter().flatten();
        counts
            .map(|weights| weights.map(VertexWeights::joint_count))
            .reduce(|a, b| Some(a?.max(b?)))?
    }

    fn add_to(&self, tally: &mut Tally) {
        self.triangles().iter().for_each(|all| all.add_to(tally));
        self.lines.iter().for_each(|all| all.add_to(tally));
        self.points.iter().for_each(|all| all.add_to(tally));
    }
}

/// Up to this many elements or instances get no tree, because testing them all is as quick.
pub(crate) const MOST_WITHOUT_TREE: usize = 16;

/// The entries of a list for its tree, unless it is too short to need one or too long for 32-bit
/// ids. `bounds` gives an entry's finite box, or `None` to leave the entry out.
fn items_of<T>(list: &[T], bounds: impl Fn(&T) -> Option<crate::Aabb>) -> Option<Vec<Item>> {
    if list.len() <= MOST_WITHOUT_TREE || u32::try_from(list.len()).is_err() {
        return None;
    }
    let mut items = Vec::with_capacity(list.len());
    items.extend(list.iter().zip(0..).filter_map(|(entry, id)| {
        let bounds = bounds(entry)?.to_bounds();
        Some(Item { bounds, id })
    }));
    Some(items)
}

/// The tree of items of about one size, as points and instances are. It is quicker to build than
/// that of [`BoxTree::by_area`].
fn tree_by_medians(items: Vec<Item>) -> BoxTree {
    // There is no scene yet to say which threads may be used.
    BoxTree::new(items, Layout::FULL, Workers::THIS_THREAD)
}
