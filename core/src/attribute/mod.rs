//! The value types of nodes' attributes.

mod asset_refs;
mod authority;
mod collision;
mod hit_mode;
mod layers;
mod stable_id;

pub use self::asset_refs::AssetRefs;
pub use self::authority::Authority;
pub use self::collision::Collision;
pub use self::hit_mode::HitMode;
pub use self::layers::Layers;
pub use self::stable_id::{ParseStableIdError, StableId};
