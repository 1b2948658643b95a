//! What a scene keeps outside the pages.
//!
//! Every node has a [stable id](StableIds), and nodes share [geometries](Geometries) and
//! [layer names](LayerNames). All other data here belongs to single nodes, and most nodes have
//! none. Each kind lies in a [`SideTable`], and the list at the end of this file names them all.

mod node_set;
mod node_map;
mod stable_ids;
mod layer_names;
mod shape;
mod surface;
mod levels;
mod geometries;
mod side_table;
mod labels;
mod user_data;
mod components;
mod listeners;
mod skin;
mod skins;
mod morphs;
mod players;

pub use self::components::{AnyComponent, Component, Tick};
pub(crate) use self::components::{Components, DynComponent, Hook, ListId, Ticking};
pub(crate) use self::geometries::{DrawTables, Geometries};
use self::labels::{Names, Tags, Uuids};
pub(crate) use self::layer_names::LayerNames;
pub(crate) use self::levels::{
    GeometryLevels, LevelGroups, MAX_LEVELS, Membership, PlacedGroup, Switches,
};
pub use self::levels::{Level, LevelGroup};
pub use self::listeners::ListenerId;
pub(crate) use self::listeners::Listeners;
use self::morphs::MorphWeights;
pub use self::node_map::NodeMap;
pub(crate) use self::node_set::NodeSet;
pub(crate) use self::players::{Activity, BoundPlayer, Layouts, Players, TargetRow};
pub use self::shape::Shape;
pub(crate) use self::side_table::SideTable;
use self::side_table::side_tables;
pub use self::skin::{Joint, Skin};
pub(crate) use self::skin::{JointBounds, JointMasks};
pub(crate) use self::skins::{Mesh as SkinnedMesh, Palette, PaletteId, Skins};
pub(crate) use self::stable_ids::StableIds;
pub use self::surface::{
    AlphaMask, FeatureIds, Influence, Instances, Lines, MorphTargets, Points, Triangles,
    VertexWeights,
};
pub(crate) use self::surface::{Elements, Mesh, MorphReach, Run, Surface};
#[cfg(feature = "gltf")]
pub(crate) use self::surface::{MOST_WITHOUT_TREE, MorphOffset};
pub(crate) use self::user_data::UserData;
use self::user_data::UserDataTable;
use crate::NodeId;
use crate::base::panics::CaughtPanic;
use crate::base::validate::Validity;
use crate::storage::Storage;
use crate::types::Slot;

side_tables! {
    skins: Skins,
    morph_weights: MorphWeights,
    players: Players,
    level_groups: LevelGroups,
    names: Names,
    uuids: Uuids,
    tags: Tags,
    user_data: UserDataTable,
    components: Components,
    listeners: Listeners,
}
