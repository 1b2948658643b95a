//! The accessors of a node's plain attributes.

use crate::storage::{Flag, OptionalColumn, OptionalColumns, PageRows};
use crate::{Authority, Collision, Diagnostic, Error, Layers, NodeMut, NodeRef, Scene};

/// # Render and collision state
impl NodeRef<'_> {
    /// Whether it is itself visible, as it is at first.
    #[inline]
    pub fn is_visible(&self) -> bool {
        !self.has(Flag::Hidden)
    }

    /// Whether it and all its ancestors are visible. It takes constant time.
    #[inline]
    pub fn is_visible_in_tree(&self) -> bool {
        !self.has(Flag::HiddenInTree)
    }

    /// Whether it is itself enabled, as it is at first.
    #[inline]
    pub fn is_enabled(&self) -> bool {
        !self.has(Flag::Disabled)
    }

    /// Whether it and all its ancestors are enabled. It takes constant time.
    #[inline]
    pub fn is_enabled_in_tree(&self) -> bool {
        !self.has(Flag::DisabledInTree)
    }

    /// The layers that it is on.
    #[inline]
    pub fn layers(&self) -> Layers {
        self.value(|all| &all.layers, Layers::DEFAULT)
    }

    /// Its opacity, which is 1 at first.
    #[inline]
    pub fn opacity(&self) -> f32 {
        self.value(|all| &all.opacity, 1.0)
    }

    /// Whether it is drawn with blending, which at first it is not.
    #[inline]
    pub fn is_blended(&self) -> bool {
        self.has(Flag::Blended)
    }

    /// The pass that it is drawn in, which is 0 at first.
    #[inline]
    pub fn render_order(&self) -> i32 {
        self.value(|all| &all.render_order, 0)
    }

    /// Its rank among nodes that sort alike, which is 0 at first.
    #[inline]
    pub fn sub_order(&self) -> i32 {
        self.value(|all| &all.sub_order, 0)
    }

    /// Whether its shape masks its descendants, which at first it does not.
    #[inline]
    pub fn clips(&self) -> bool {
        self.has(Flag::Clip)
    }

    /// Whether it casts a shadow, as it does at first.
    #[inline]
    pub fn casts_shadow(&self) -> bool {
        !self.has(Flag::CastsNoShadow)
    }

    /// Whether shadows fall on it, as they do at first.
    #[inline]
    pub fn receives_shadow(&self) -> bool {
        !self.has(Flag::ReceivesNoShadow)
    }

    /// Its collision layer and mask.
    #[inline]
    pub fn collision(&self) -> Collision {
        self.value(|all| &all.collision, Collision::DEFAULT)
    }

    /// Whether it collides at all, as it does at first.
    #[inline]
    pub fn is_collidable(&self) -> bool {
        !self.has(Flag::NotCollidable)
    }

    /// Whether it senses overlaps and is not solid, which at first it does not.
    #[inline]
    pub fn is_trigger(&self) -> bool {
        self.has(Flag::Trigger)
    }

    #[inline]
    pub(super) fn has(&self, flag: Flag) -> bool {
        self.storage().has_flag(self.at, flag)
    }

    #[inline]
    pub(super) fn value<T: Copy>(
        &self,
        column: fn(&OptionalColumns) -> &OptionalColumn<T>,
        default: T,
    ) -> T {
        self.storage().optional(self.at, column).unwrap_or(default)
    }
}

/// # Render and collision state
///
/// None of it needs an update to take effect.
impl NodeMut<'_> {
    /// Shows or hides it with its descendants, in time at most linear in their number.
    pub fn set_visible(&mut self, visible: bool) -> &mut Self {
        self.set_flag(Flag::Hidden, !visible)
    }

    /// Enables or disables it with its descendants, in time at most linear in their number. A
    /// disabled node is hidden, and its behaviours do not run.
    pub fn set_enabled(&mut self, enabled: bool) -> &mut Self {
        self.set_flag(Flag::Disabled, !enabled)
    }

    /// Puts it on these layers and no others. Its descendants keep theirs: for those too, use
    /// [`apply_layers`](Self::apply_layers).
    pub fn set_layers(&mut self, layers: impl Into<Layers>) -> &mut Self {
        self.set_value(|all| &mut all.layers, layers.into(), Layers::DEFAULT)
    }

    /// Puts it and its present descendants on these layers, in time linear in their number.
    pub fn apply_layers(&mut self, layers: impl Into<Layers>) -> &mut Self {
        let layers = Some(layers.into()).filter(|&layers| layers != Layers::DEFAULT);
        let subtree = self.scene.storage.subtree(self.at);
        let Scene {
            storage, stamps, ..
        } = self.changing();
        for PageRows { page, rows } in storage.pages_of(subtree) {
            stamps.touch_rows(storage.page(page), rows);
        }
        storage.fill_optional(subtree, |all| &mut all.layers, layers);
        self
    }

    /// Sets its opacity. It is not clamped or inherited, and does not make it blended.
    pub fn set_opacity(&mut self, opacity: f32) -> &mut Self {
        self.set_value(|all| &mut all.opacity, opacity, 1.0)
    }

    /// Sets whether it is drawn with blending: after opaque nodes, and from far to near.
    pub fn set_blended(&mut self, blended: bool) -> &mut Self {
        self.set_flag(Flag::Blended, blended)
    }

    /// Sets the pass that it is drawn in. A lower one comes first, whatever else is true of it.
    pub fn set_render_order(&mut self, order: i32) -> &mut Self {
        self.set_value(|all| &mut all.render_order, order, 0)
    }

    /// Sets its rank among nodes that are alike in pass, blending and distance. Lower comes first.
    pub fn set_sub_order(&mut self, order: i32) -> &mut Self {
        self.set_value(|all| &mut all.sub_order, order, 0)
    }

    /// Sets whether its shape masks its descendants, through the [stencil buffer](crate::ClipMask).
    /// It never masks itself.
    pub fn set_clips(&mut self, clips: bool) -> &mut Self {
        self.set_flag(Flag::Clip, clips)
    }

    /// Sets whether it casts a shadow.
    pub fn set_casts_shadow(&mut self, casts: bool) -> &mut Self {
        self.set_flag(Flag::CastsNoShadow, !casts)
    }

    /// Sets whether shadows fall on it.
    pub fn set_receives_shadow(&mut self, receives: bool) -> &mut Self {
        self.set_flag(Flag::ReceivesNoShadow, !receives)
    }

    /// Sets its collision layer and mask.
    pub fn set_collision(&mut self, collision: Collision) -> &mut Self {
        self.set_value(|all| &mut all.collision, collision, Collision::DEFAULT)
    }

    /// Sets whether it collides at all. Culling takes no notice.
    pub fn set_collidable(&mut self, collidable: bool) -> &mut Self {
        self.set_flag(Flag::NotCollidable, !collidable)
    }

    /// Sets whether it senses overlaps and is not solid. Culling takes no notice.
    pub fn set_trigger(&mut self, trigger: bool) -> &mut Self {
        self.set_flag(Flag::Trigger, trigger)
    }

    pub(super) fn set_flag(&mut self, flag: Flag, present: bool) -> &mut Self {
        let at = self.at;
        if self.as_ref().has(flag) != present {
            let Scene {
                storage, stamps, ..
            } = self.changing();
            storage.set_flag(at, flag, present, |page, rows| {
                stamps.touch_rows(page, rows)
            });
        }
        self
    }

    /// A default is not stored, so that it takes no memory.
    #[inline]
    pub(super) fn set_value<T: Copy + PartialEq>(
        &mut self,
        column: fn(&mut OptionalColumns) -> &mut OptionalColumn<T>,
        value: T,
        default: T,
    ) -> &mut Self {
        let (at, value) = (self.at, (value != default).then_some(value));
        let Scene {
            storage, stamps, ..
        } = self.changing();
        stamps.touch(storage.slot(at));
        storage.set_optional(at, column, value);
        self
    }
}

/// # Authority
impl NodeRef<'_> {
    /// The system that owns its transform.
    #[inline]
    pub fn authority(&self) -> Authority {
        let owner = self.storage().optional(self.at, |all| &all.authority);
        owner.unwrap_or_default()
    }
}

/// # Authority
impl NodeMut<'_> {
    /// Hands its transform to a system.
    pub fn set_authority(&mut self, owner: Authority) -> &mut Self {
        let (at, owner) = (self.at, Some(owner).filter(|&o| o != Authority::Manual));
        let scene = self.changing();
        scene.side.take_into_use();
        scene
            .storage
            .set_optional(at, |all| &mut all.authority, owner);
        self
    }

    /// Makes the writes that follow as a system, if that owns the transform.
    ///
    /// A plain write always lands, whoever the owner is. Both kinds of conflict are recorded as a
    /// [`Diagnostic`], once for each node and writer.
    ///
    /// # Errors
    /// [`Error::NotOwner`].
    pub fn write_as(&mut self, writer: Authority) -> Result<&mut Self, Error> {
        let (node, owner) = (self.id(), self.as_ref().authority());
        if owner != writer {
            let refusal = Diagnostic::WriteRefused {
                node,
                owner,
                writer,
            };
            let diagnostics = &mut self.scene.side.diagnostics;
            diagnostics.record_conflict(node, writer, refusal);
            return Err(Error::NotOwner { node, owner });
        }
        self.writer = writer;
        Ok(self)
    }
}
