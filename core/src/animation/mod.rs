//! Clips, and what it takes to turn the clips that a player plays into a pose.
//!
//! Nothing here knows of rows: a clip moves *targets*, which are numbers. `tables/players.rs` binds those
//! to nodes, and `scene/animate.rs` writes the poses.

mod channel;
mod pose;
mod packed;
mod clip;
mod playback;
mod root_motion;
mod player;
mod blend;
mod scalars;

pub(crate) use self::blend::Blender;
pub use self::channel::{AnimatedProperty, Channel, Interpolation};
pub use self::clip::AnimationClip;
#[cfg(feature = "gltf")]
pub(crate) use self::playback::Fade;
pub(crate) use self::playback::valid_duration;
pub use self::playback::{Playback, PlaybackMut, Repeat};
pub(crate) use self::player::RestPose;
pub use self::player::{Player, PlayerMut};
pub(crate) use self::pose::Pose;
pub use self::root_motion::RootJoint;
pub(crate) use self::scalars::{Scalar, ScalarBlender, ScalarValue};
