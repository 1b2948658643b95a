//! Operations on flags, layers and the other plain attributes.

use pleach::{HitMode, NodeId, NodeRef};

use super::subject::Subject;
use crate::input::{Dice, Seed};
use crate::model::State;

pub(super) fn state_of(node: NodeRef) -> State {
    State {
        visible: node.is_visible(),
        enabled: node.is_enabled(),
        blended: node.is_blended(),
        clips: node.clips(),
        casts_shadow: node.casts_shadow(),
        receives_shadow: node.receives_shadow(),
        collidable: node.is_collidable(),
        trigger: node.is_trigger(),
        never_cull: node.is_never_culled(),
        occluded: node.is_occluded(),
        pickable: node.is_pickable(),
        hit_mode: node.hit_mode(),
        layers: node.layers().bits(),
        opacity_bits: node.opacity().to_bits(),
        render_order: node.render_order(),
        sub_order: node.sub_order(),
        batch_key: node.batch_key(),
        collision: node.collision(),
    }
}

/// Writes one field of the model's state, and calls its setter.
macro_rules! set {
    ($subject:ident, $id:ident, $field:ident, $setter:ident($value:expr)) => {
        set!(
            $subject,
            $id,
            $field,
            $setter($value),
            std::convert::identity
        )
    };
    ($subject:ident, $id:ident, $field:ident, $setter:ident($value:expr), $stored:path) => {{
        let value = $value;
        let expected = $subject
            .model
            .edit($id, |node| node.state.$field = $stored(value));
        $subject.write($id, expected, |node| _ = node.$setter(value));
    }};
}

impl Subject {
    /// Flips one of the two flags that descendants inherit.
    pub(super) fn toggle(&mut self, id: NodeId, visibility: bool) {
        let node = self.model.tree.nodes.get(&id);
        let old = node.map(|node| node.state).unwrap_or_default();
        if visibility {
            set!(self, id, visible, set_visible(!old.visible));
        } else {
            set!(self, id, enabled, set_enabled(!old.enabled));
        }
    }

    fn set_attribute(&mut self, id: NodeId, dice: &mut Dice) {
        let (on, order) = (dice.one_in(2), dice.choose(&[0, 1, -1, i32::MIN]));
        match dice.below(18) {
            0 => set!(self, id, visible, set_visible(on)),
            1 => set!(self, id, enabled, set_enabled(on)),
            2 => set!(self, id, blended, set_blended(on)),
            3 => set!(self, id, clips, set_clips(on)),
            4 => set!(self, id, casts_shadow, set_casts_shadow(on)),
            5 => set!(self, id, receives_shadow, set_receives_shadow(on)),
            6 => set!(self, id, collidable, set_collidable(on)),
            7 => set!(self, id, trigger, set_trigger(on)),
            8 => set!(
                self,
                id,
                opacity_bits,
                set_opacity(dice.opacity()),
                f32::to_bits
            ),
            9 => set!(self, id, render_order, set_render_order(order)),
            10 => set!(self, id, sub_order, set_sub_order(order)),
            11 => set!(self, id, collision, set_collision(dice.collision())),
            12 | 13 => set!(self, id, layers, set_layers(dice.mask())),
            14 => self.set_local_matrix(id, dice.calm().matrix()),
            _ => self.set_pivot(id, dice.calm().pivot()),
        }
    }

    /// Writes one of eight kinds of attribute that views and picks go by.
    pub(super) fn set_render_attribute(&mut self, id: NodeId, kind: usize, dice: &mut Dice) {
        use HitMode::{AlphaMask, Automatic, Bounds, Gpu, Triangles};
        let (on, order) = (!dice.one_in(4), dice.choose(&[0, 1, -1]));
        let mode = dice.choose(&[Automatic, Bounds, Triangles, AlphaMask, Gpu]);
        match kind {
            0 => set!(self, id, never_cull, set_never_culled(on)),
            1 => set!(self, id, occluded, set_occluded(on)),
            2 | 3 => set!(self, id, clips, set_clips(on)),
            4 => set!(self, id, blended, set_blended(on)),
            5 if on => set!(self, id, sub_order, set_sub_order(order)),
            5 => set!(self, id, render_order, set_render_order(order)),
            6 => set!(self, id, pickable, set_pickable(!on)),
            _ => set!(self, id, hit_mode, set_hit_mode(mode)),
        }
    }

    pub(super) fn never_cull(&mut self, id: NodeId) {
        set!(self, id, never_cull, set_never_culled(true));
    }

    /// Writes one of the attributes that decide a node's batch, or whether it is in one.
    pub(super) fn set_batch_attribute(&mut self, id: NodeId, dice: &mut Dice) {
        let (key, order) = (dice.batch_key(), dice.choose(&[1, -1]));
        match dice.below(8) {
            0 => set!(self, id, blended, set_blended(true)),
            1 => set!(self, id, render_order, set_render_order(order)),
            2 => set!(self, id, sub_order, set_sub_order(order)),
            3 => set!(self, id, batch_key, set_batch_key(None::<u32>)),
            4 => self.never_cull(id),
            _ => set!(self, id, batch_key, set_batch_key(Some(key))),
        }
    }

    /// Writes a few attributes each of many nodes, pivots and matrices among them. It uses no side
    /// table.
    pub(super) fn set_attributes(&mut self, count: u8, seed: Seed) {
        let mut dice = self.dice(seed);
        for id in self.batch(count / 8, seed, |id, _| id) {
            for _ in 0..=dice.below(4) {
                self.set_attribute(id, &mut dice);
            }
        }
        if dice.one_in(4) {
            self.set_visible_batch(count / 16, dice.seed());
        }
    }

    fn set_visible_batch(&mut self, count: u8, seed: Seed) {
        let writes = self.batch(count, seed, |id, dice| (id, !dice.one_in(3)));
        let expected = self.model.alive(writes.iter().map(|write| write.0));
        for &(id, visible) in writes.iter().filter(|_| expected.is_ok()) {
            self.model
                .edit(id, |node| node.state.visible = visible)
                .unwrap();
        }
        self.expect_same(|scene| scene.set_visible_batch(&writes), expected);
    }

    pub(super) fn apply_layers(&mut self, id: NodeId, seed: Seed) {
        let layers = self.dice(seed).mask();
        let expected = self.model.apply_layers(id, layers);
        self.write(id, expected, |node| _ = node.apply_layers(layers));
    }

    /// Mostly a few names of a few, so that two scenes share some under other bits.
    pub(super) fn define_layers(&mut self, seed: Seed) {
        let mut dice = self.dice(seed);
        let (count, choices) = if dice.one_in(8) { (56, 48) } else { (3, 8) };
        for _ in 0..count {
            let name = match dice.below(choices) {
                0 => String::new(),
                1 => "default".into(),
                number => format!("layer {number}"),
            };
            let expected = self.model.layer_names.define(&name);
            let layer = expected.clone().ok();
            self.expect_same(|scene| scene.define_layer(&name), expected);
            assert_eq!(self.scene.layer(&name), layer, "the layer {name:?}");
        }
    }
}
