//! Gives a new node what the extension holds for it, but its skin and its components.

use super::format::{
    AUTHORITIES, HIT_MODES, SavedData, SavedNode, SavedState, SavedTransform, plain,
};
use crate::{Authority, Collision, HitMode, Layers, NodeMut, Transform, Value};

impl SavedNode {
    /// `translate` gives the meaning of the file's layers in the scene.
    pub(in crate::gltf) fn restore(
        &self,
        node: &mut NodeMut<'_>,
        translate: &impl Fn(Layers) -> Layers,
    ) {
        if let Some(transform) = &self.transform {
            transform.0.restore(node);
        }
        if let Some(data) = self.data() {
            data.restore(node);
        }
        // Last, so that no write above counts as one against the node's owner.
        if let Some(state) = &self.state {
            state.0.restore(node, translate);
        }
    }
}

impl SavedTransform {
    fn restore(&self, node: &mut NodeMut<'_>) {
        let parts = Transform {
            position: plain(self.position),
            rotation: plain(self.rotation),
            scale: plain(self.scale),
        };
        node.set_pivot(self.pivot.map(|n| n.0));
        node.restore_transform(
            parts,
            self.matrix.map(plain),
            self.precise.map(|p| p.map(|n| n.0)),
        );
    }
}

impl SavedData {
    fn restore(&self, node: &mut NodeMut<'_>) {
        node.set_uuid(self.uuid.as_deref());
        node.set_tags(self.tags.iter().map(String::as_str));
        if let Value::Map(entries) = &self.metadata.0 {
            for (key, value) in entries {
                node.set_metadata(key, value.clone());
            }
        }
        if self.has_null_extras && node.as_ref().extras().is_none() {
            node.set_extras(Some(Value::Null));
        }
    }
}

impl SavedState {
    fn restore(&self, node: &mut NodeMut<'_>, translate: &impl Fn(Layers) -> Layers) {
        let index = |name: &Option<String>, names: &[&str]| {
            let index = names
                .iter()
                .position(|&known| Some(known) == name.as_deref());
            index.unwrap_or(0)
        };
        node.set_enabled(self.is_enabled)
            .set_authority(Authority::ALL[index(&self.authority, &AUTHORITIES)])
            .set_layers(translate(Layers::from_bits(self.layers.into())))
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
