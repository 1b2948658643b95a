//! The accessors of a node's plain attributes.

use crate::storage::{ColumnAttribute, Flag, FlagAttribute, PageRows, attributes};
use crate::types::SourceNode;
use crate::{AssetRefs, Authority, Collision, Error, HitMode, Layers, NodeMut, NodeRef, Scene};

/// # Attributes
impl NodeRef<'_> {
    /// Whether it is itself visible, as it is at first.
    #[inline]
    pub fn is_visible(&self) -> bool {
        self.flag(attributes::VISIBLE)
    }

    /// Whether it and all its ancestors are visible. It takes constant time.
    #[inline]
    pub fn is_visible_in_tree(&self) -> bool {
        !self.storage().has_flag(self.at, Flag::HiddenInTree)
    }

    /// Whether it is itself enabled, as it is at first.
    #[inline]
    pub fn is_enabled(&self) -> bool {
        self.flag(attributes::ENABLED)
    }

    /// Whether it and all its ancestors are enabled. It takes constant time.
    #[inline]
    pub fn is_enabled_in_tree(&self) -> bool {
        !self.storage().has_flag(self.at, Flag::DisabledInTree)
    }

    /// The layers that it is on.
    #[inline]
    pub fn layers(&self) -> Layers {
        self.value(attributes::LAYERS)
    }

    /// Its opacity, which is 1 at first.
    #[inline]
    pub fn opacity(&self) -> f32 {
        self.value(attributes::OPACITY)
    }

    /// Whether it is drawn with blending, which at first it is not.
    #[inline]
    pub fn is_blended(&self) -> bool {
        self.flag(attributes::BLENDED)
    }

    /// The pass that it is drawn in, which is 0 at first.
    #[inline]
    pub fn render_order(&self) -> i32 {
        self.value(attributes::RENDER_ORDER)
    }

    /// Its rank among nodes that sort alike, which is 0 at first.
    #[inline]
    pub fn sub_order(&self) -> i32 {
        self.value(attributes::SUB_ORDER)
    }

    /// The key that its [batches](crate::Frame::batches) go by, if it has one in place of its geometry's.
    #[inline]
    pub fn batch_key(&self) -> Option<u32> {
        self.value(attributes::BATCH_KEY)
    }

    /// Whether its shape masks its descendants, which at first it does not.
    #[inline]
    pub fn clips(&self) -> bool {
        self.flag(attributes::CLIPS)
    }

    /// Whether it casts a shadow, as it does at first.
    #[inline]
    pub fn casts_shadow(&self) -> bool {
        self.flag(attributes::CASTS_SHADOW)
    }

    /// Whether shadows fall on it, as they do at first.
    #[inline]
    pub fn receives_shadow(&self) -> bool {
        self.flag(attributes::RECEIVES_SHADOW)
    }

    /// Its collision layer and mask.
    #[inline]
    pub fn collision(&self) -> Collision {
        Collision::new(self.collision_layer().bits(), self.collision_mask().bits())
    }

    /// Whether it collides at all, as it does at first.
    #[inline]
    pub fn is_collidable(&self) -> bool {
        self.flag(attributes::COLLIDABLE)
    }

    /// Whether it is a trigger, which senses overlaps and is not solid. At first it is not.
    #[inline]
    pub fn is_trigger(&self) -> bool {
        self.flag(attributes::TRIGGER)
    }

    /// Whether every view keeps it wherever it is. At first this is off.
    #[inline]
    pub fn is_never_culled(&self) -> bool {
        self.flag(attributes::NEVER_CULLED)
    }

    /// Whether the renderer has found it to be behind other things.
    #[inline]
    pub fn is_occluded(&self) -> bool {
        self.flag(attributes::OCCLUDED)
    }

    /// Whether a pick can hit it, as it can at first.
    #[inline]
    pub fn is_pickable(&self) -> bool {
        self.flag(attributes::PICKABLE)
    }

    /// What a pick tests it by.
    #[inline]
    pub fn hit_mode(&self) -> HitMode {
        self.value(attributes::HIT_MODE)
    }

    /// Its mesh, camera, light and skin in the file that it came from.
    #[inline]
    pub fn asset_refs(&self) -> AssetRefs {
        self.value(attributes::ASSET_REFS)
    }

    #[cfg_attr(not(feature = "gltf"), allow(dead_code))]
    pub(crate) fn source_node(&self) -> Option<SourceNode> {
        self.value(attributes::SOURCE_NODE)
    }

    #[inline]
    pub(crate) fn collision_layer(&self) -> Layers {
        self.value(attributes::COLLISION_LAYER)
    }

    #[inline]
    pub(crate) fn collision_mask(&self) -> Layers {
        self.value(attributes::COLLISION_MASK)
    }

    /// Reads a boolean attribute. Its flag is set in the rows whose value is not the default.
    #[inline(always)]
    pub(crate) fn flag(&self, attribute: FlagAttribute) -> bool {
        self.storage().has_flag(self.at, attribute.flag) != attribute.default
    }

    #[inline(always)]
    pub(crate) fn value<T: Copy + PartialEq>(&self, attribute: ColumnAttribute<T>) -> T {
        attribute.get(self.storage(), self.at)
    }
}

/// # Attributes
///
/// All but [`set_never_culled`](Self::set_never_culled) take effect without an update.
impl NodeMut<'_> {
    /// Shows or hides it with its descendants, in time at most linear in their number. For many
    /// scattered nodes, [`Scene::set_visible_batch`] is faster.
    pub fn set_visible(&mut self, visible: bool) -> &mut Self {
        self.set_flag(attributes::VISIBLE, visible)
    }

    /// Enables or disables it with its descendants, in time at most linear in their number. A
    /// disabled node is hidden, and its behaviours and its player do not run.
    pub fn set_enabled(&mut self, enabled: bool) -> &mut Self {
        self.set_flag(attributes::ENABLED, enabled)
    }

    /// Puts it on these layers and no others. Its descendants keep theirs: for those too, use
    /// [`apply_layers`](Self::apply_layers).
    pub fn set_layers(&mut self, layers: impl Into<Layers>) -> &mut Self {
        self.set_value(attributes::LAYERS, layers.into())
    }

    /// Puts it and its present descendants on these layers, in time linear in their number.
    pub fn apply_layers(&mut self, layers: impl Into<Layers>) -> &mut Self {
        let (attribute, layers) = (attributes::LAYERS, layers.into());
        if self.scene.is_recording() {
            let storage = &self.scene.storage;
            let changing = storage
                .walk(storage.subtree(self.at))
                .filter(|&at| attribute.get(storage, at) != layers);
            Vec::from_iter(changing)
                .into_iter()
                .for_each(|at| self.scene.keep_attribute(at, attribute));
        }
        let Scene {
            storage, changes, ..
        } = &mut *self.scene;
        let subtree = storage.subtree(self.at);
        let changed = changes.attribute_changed(attribute.in_feed);
        attribute.fill(storage, subtree, layers, changed);
        self
    }

    /// Sets its opacity. It is not clamped or inherited, and does not make it blended.
    pub fn set_opacity(&mut self, opacity: f32) -> &mut Self {
        self.set_value(attributes::OPACITY, opacity)
    }

    /// Sets whether it is drawn with blending: after opaque nodes, and from far to near.
    pub fn set_blended(&mut self, blended: bool) -> &mut Self {
        self.set_flag(attributes::BLENDED, blended)
    }

    /// Sets the pass that it is drawn in. A lower one comes first, whatever else is true of it.
    pub fn set_render_order(&mut self, order: i32) -> &mut Self {
        self.set_value(attributes::RENDER_ORDER, order)
    }

    /// Sets its rank among nodes that are alike in pass, blending and distance. Lower comes first.
    pub fn set_sub_order(&mut self, order: i32) -> &mut Self {
        self.set_value(attributes::SUB_ORDER, order)
    }

    /// Gives it a key of your own for [batches](crate::Frame::batches) to go by, such as its material, at
    /// every level of detail. With `None` it takes [its geometry's](Scene::set_geometry_batch_key).
    pub fn set_batch_key(&mut self, key: Option<u32>) -> &mut Self {
        self.set_value(attributes::BATCH_KEY, key)
    }

    /// Sets whether its shape masks its descendants, through the [stencil buffer](crate::ClipMask).
    /// It never masks itself. This takes time at most linear in their number.
    pub fn set_clips(&mut self, clips: bool) -> &mut Self {
        self.set_flag(attributes::CLIPS, clips)
    }

    /// Sets whether it casts a shadow.
    pub fn set_casts_shadow(&mut self, casts: bool) -> &mut Self {
        self.set_flag(attributes::CASTS_SHADOW, casts)
    }

    /// Sets whether shadows fall on it.
    pub fn set_receives_shadow(&mut self, receives: bool) -> &mut Self {
        self.set_flag(attributes::RECEIVES_SHADOW, receives)
    }

    /// Sets its collision layer and mask.
    pub fn set_collision(&mut self, collision: Collision) -> &mut Self {
        self.scene
            .keep_attribute(self.at, attributes::COLLISION_LAYER);
        // The two columns count as one change, which the second write reports.
        attributes::COLLISION_LAYER.set(&mut self.scene.storage, self.at, collision.layer.into());
        self.set_collision_mask(collision.mask.into())
    }

    /// Sets whether it collides at all. Culling takes no notice.
    pub fn set_collidable(&mut self, collidable: bool) -> &mut Self {
        self.set_flag(attributes::COLLIDABLE, collidable)
    }

    /// Sets whether it senses overlaps and is not solid. Culling takes no notice.
    pub fn set_trigger(&mut self, trigger: bool) -> &mut Self {
        self.set_flag(attributes::TRIGGER, trigger)
    }

    /// Sets whether views keep it whatever its place, its size and its occlusion, as a sky needs.
    /// It still has to have geometry, be visible, and be on one of their layers.
    ///
    /// Unlike the other flags, this one calls for an update.
    pub fn set_never_culled(&mut self, never: bool) -> &mut Self {
        self.set_flag(attributes::NEVER_CULLED, never)
    }

    /// Records the result of an occlusion test. Views leave an occluded node out, but not its
    /// descendants, and [list it](crate::DrawList::occluded) for another test. The flag stays until
    /// it is written again or [cleared](Scene::clear_occlusion).
    pub fn set_occluded(&mut self, occluded: bool) -> &mut Self {
        self.set_flag(attributes::OCCLUDED, occluded)
    }

    /// Sets whether a pick can hit it. Its descendants keep their own.
    pub fn set_pickable(&mut self, pickable: bool) -> &mut Self {
        self.set_flag(attributes::PICKABLE, pickable)
    }

    /// Sets what a pick tests it by.
    pub fn set_hit_mode(&mut self, mode: HitMode) -> &mut Self {
        self.set_value(attributes::HIT_MODE, mode)
    }

    /// Records its mesh, camera, light and skin in the file that it came from.
    pub fn set_asset_refs(&mut self, refs: AssetRefs) -> &mut Self {
        self.set_value(attributes::ASSET_REFS, refs)
    }

    #[cfg(feature = "gltf")]
    pub(crate) fn set_source_node(&mut self, node: SourceNode) -> &mut Self {
        self.set_value(attributes::SOURCE_NODE, Some(node))
    }

    pub(crate) fn set_collision_layer(&mut self, groups: Layers) -> &mut Self {
        self.set_value(attributes::COLLISION_LAYER, groups)
    }

    pub(crate) fn set_collision_mask(&mut self, groups: Layers) -> &mut Self {
        self.set_value(attributes::COLLISION_MASK, groups)
    }

    #[inline(always)]
    pub(crate) fn set_flag(&mut self, attribute: FlagAttribute, value: bool) -> &mut Self {
        self.scene
            .storage
            .prefetch_flag_write(self.at, attribute.flag);
        if self.as_ref().flag(attribute) != value {
            // Occlusion is the result of a test, and no edit.
            if attribute.flag != Flag::Occluded {
                self.scene.keep_flag(self.at, attribute);
            }
            let Scene {
                storage, changes, ..
            } = &mut *self.scene;
            match attribute.flag {
                Flag::Disabled if value => changes.enabled(),
                // The directory records which pages have a never-culled node, and only an update refreshes that.
                Flag::NeverCull => storage.mark_bounds_dirty(self.at),
                _ => {}
            }
            let is_set = value != attribute.default;
            let changed = changes.attribute_changed(attribute.in_feed);
            storage.set_flag(self.at, attribute.flag, is_set, changed);
        }
        self
    }

    #[inline(always)]
    pub(crate) fn set_value<T: Copy + PartialEq + Send + Sync + 'static>(
        &mut self,
        attribute: ColumnAttribute<T>,
        value: T,
    ) -> &mut Self {
        self.scene.keep_attribute(self.at, attribute);
        let Scene {
            storage, changes, ..
        } = &mut *self.scene;
        changes.attribute_changed(attribute.in_feed)(storage, PageRows::only(self.at));
        attribute.set(storage, self.at, value);
        self
    }
}

/// # Authority
impl NodeRef<'_> {
    /// The system that owns its transform.
    #[inline]
    pub fn authority(&self) -> Authority {
        self.value(attributes::AUTHORITY)
    }
}

/// # Authority
impl NodeMut<'_> {
    /// Hands its transform to a system. While a system owns any node, each write of a transform
    /// looks up its node's owner.
    pub fn set_authority(&mut self, owner: Authority) -> &mut Self {
        let old = self.as_ref().authority();
        self.scene.keep_authority(self.at);
        self.scene.changes.owner_changed(old, owner);
        self.set_value(attributes::AUTHORITY, owner)
    }

    /// Makes the writes that follow count as those of the system `writer`, which must own the
    /// transform.
    ///
    /// A plain write always lands, whoever the owner is. A refusal here, and a plain write to a
    /// transform that a system owns, are each recorded as a [`Diagnostic`](crate::Diagnostic), once
    /// for each node and writer.
    ///
    /// # Errors
    /// [`Error::NotOwner`].
    pub fn write_as(&mut self, writer: Authority) -> Result<&mut Self, Error> {
        let (node, owner) = (self.id(), self.as_ref().authority());
        if owner != writer {
            self.scene.changes.write_refused(node, owner, writer);
            return Err(Error::NotOwner { node, owner });
        }
        self.writer = writer;
        Ok(self)
    }
}
