//! A saved node's `state` object, which holds its plain attributes: the object's keys and defaults,
//! and how it is taken from a node, checked and restored.

use std::fmt::Display;

use super::error::Error;
use super::json::{Lossless, Uint, objects, serializable_objects};
use crate::{Authority, Collision, HitMode, Layers, NodeMut, NodeRef};

/// The name in a file of each variant, in the order of `Authority::ALL`. Unlike the names that
/// users see, these and [`HIT_MODES`] never change.
const AUTHORITIES: [&str; Authority::ALL.len()] = [
    "manual",
    "animation",
    "kinematic",
    "physics",
    "blended",
    "constraint",
    "network",
];
const HIT_MODES: [&str; HitMode::ALL.len()] = ["automatic", "bounds", "geometry", "pixel", "gpu"];

serializable_objects! {
    struct SavedState {
        "enabled" => is_enabled: bool = true,
        "authority" => authority: Option<String>,
        "layers" => layers: Uint = Uint::from(1),
        "opacity" => opacity: Lossless<f32> = Lossless(1.0),
        "blended" => is_blended: bool,
        "renderOrder" => render_order: i32,
        "subOrder" => sub_order: i32,
        "clip" => clips: bool,
        "castShadow" => casts_shadow: bool = true,
        "receiveShadow" => receives_shadow: bool = true,
        "neverCull" => is_never_culled: bool,
        "occluded" => is_occluded: bool,
        "pickable" => is_pickable: bool = true,
        "hitMode" => hit_mode: Option<String>,
        "collidable" => is_collidable: bool = true,
        "trigger" => is_trigger: bool,
        "collisionLayer" => collision_layer: Uint = Uint::from(1),
        "collisionMask" => collision_mask: Uint = Uint::from(u32::MAX),
    }
}

impl SavedState {
    pub(super) fn from_node(node: NodeRef<'_>) -> Self {
        // The first variant of each enum is its default, and is left out.
        let name = |names: &[&str], index: usize| (index > 0).then(|| names[index].to_owned());
        Self {
            is_enabled: node.is_enabled(),
            authority: name(&AUTHORITIES, node.authority() as usize),
            layers: node.layers().bits().into(),
            opacity: Lossless(node.opacity()),
            is_blended: node.is_blended(),
            render_order: node.render_order(),
            sub_order: node.sub_order(),
            clips: node.clips(),
            casts_shadow: node.casts_shadow(),
            receives_shadow: node.receives_shadow(),
            is_never_culled: node.is_never_culled(),
            is_occluded: node.is_occluded(),
            is_pickable: node.is_pickable(),
            hit_mode: name(&HIT_MODES, node.hit_mode() as usize),
            is_collidable: node.is_collidable(),
            is_trigger: node.is_trigger(),
            collision_layer: node.collision().layer.into(),
            collision_mask: node.collision().mask.into(),
        }
    }

    /// Refuses an unknown name of a variant. `place` is the path to the node's extension.
    pub(super) fn check(&self, place: impl Display) -> Result<(), Error> {
        let invalid =
            |key: &str, cause: &str| Err(Error::invalid(format_args!("{place}.{key}"), cause));
        let is_among = |name: &Option<String>, names: &[&str]| {
            name.as_deref().is_none_or(|name| names.contains(&name))
        };
        if !is_among(&self.authority, &AUTHORITIES) {
            return invalid("state.authority", "there is no such system");
        }
        if !is_among(&self.hit_mode, &HIT_MODES) {
            return invalid("state.hitMode", "there is no such mode");
        }
        Ok(())
    }

    /// Writes a [checked](Self::check) state to `node`. `map_layers` turns a mask of the file's
    /// layers into a mask of the scene's.
    pub(super) fn restore(&self, node: &mut NodeMut<'_>, map_layers: &impl Fn(Layers) -> Layers) {
        let index = |name: &Option<String>, names: &[&str]| {
            let index = names
                .iter()
                .position(|&known| Some(known) == name.as_deref());
            index.unwrap_or(0)
        };
        node.set_enabled(self.is_enabled)
            .set_authority(Authority::ALL[index(&self.authority, &AUTHORITIES)])
            .set_layers(map_layers(Layers::from_bits(self.layers.into())))
            .set_opacity(self.opacity.0)
            .set_blended(self.is_blended)
            .set_render_order(self.render_order)
            .set_sub_order(self.sub_order)
            .set_clips(self.clips)
            .set_casts_shadow(self.casts_shadow)
            .set_receives_shadow(self.receives_shadow)
            .set_never_culled(self.is_never_culled)
            .set_occluded(self.is_occluded)
            .set_pickable(self.is_pickable)
            .set_hit_mode(HitMode::ALL[index(&self.hit_mode, &HIT_MODES)])
            .set_collidable(self.is_collidable)
            .set_trigger(self.is_trigger)
            .set_collision(Collision::new(
                self.collision_layer.into(),
                self.collision_mask.into(),
            ));
    }
}
