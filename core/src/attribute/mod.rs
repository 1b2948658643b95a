//! The value types of the optional columns.

mod asset_refs;
mod authority;
mod collision;
mod hit_mode;
mod layers;

pub use self::asset_refs::AssetRefs;
pub use self::authority::Authority;
pub use self::collision::Collision;
pub use self::hit_mode::HitMode;
pub(crate) use self::layers::LayerNames;
pub use self::layers::Layers;
