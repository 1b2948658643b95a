//! What a scene keeps outside the pages.

mod node_set;
mod node_map;
mod stable_ids;
mod layer_names;
mod shape;
mod geometries;
mod labels;
mod user_data;
mod components;
mod listeners;
mod skin;
mod skins;

pub use self::components::{AnyComponent, Component, Tick};
pub(crate) use self::components::{Components, DynComponent, Hook};
pub(crate) use self::geometries::Geometries;
pub(crate) use self::layer_names::LayerNames;
pub(crate) use self::listeners::Events;
pub use self::listeners::{Added, HierarchyChange, ListenerId, Removed};
pub use self::node_map::NodeMap;
pub(crate) use self::node_set::NodeSet;
pub(crate) use self::shape::Surface;
pub use self::shape::{AlphaMask, Shape, Triangles};
pub use self::skin::{Joint, Skin};
pub(crate) use self::skins::{Pose, PoseJob, Skins};
pub(crate) use self::stable_ids::StableIds;
pub(crate) use self::user_data::{NodeData, UserData};
