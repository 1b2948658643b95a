//! What culling, picking, skinning and motion vectors read of a node.

use crate::storage::{Flag, PageRows};
use crate::{Affine, Error, HitMode, NodeMut, NodeRef, Scene, Skin};

/// # Culling, picking and skinning
impl<'a> NodeRef<'a> {
    /// Whether every view keeps it wherever it is, which at first they do not.
    #[inline]
    pub fn is_never_culled(&self) -> bool {
        self.has(Flag::NeverCull)
    }

    /// Whether the renderer has found it to be behind other things.
    #[inline]
    pub fn is_occluded(&self) -> bool {
        self.has(Flag::Occluded)
    }

    /// Whether a pick can hit it, as it can at first.
    #[inline]
    pub fn is_pickable(&self) -> bool {
        !self.has(Flag::NotPickable)
    }

    /// What a pick tests it by.
    #[inline]
    pub fn hit_mode(&self) -> HitMode {
        self.value(|all| &all.hit_mode, HitMode::Automatic)
    }

    /// Whether it is drawn as its mirror image, so that its triangles wind the other way. With a
    /// skin, its first joint decides. It costs what a [world matrix](Self::world_matrix) does.
    pub fn is_mirrored(&self) -> bool {
        let skinned = self
            .skin()
            .and_then(|skin| skin.current_palette(self.storage(), self.at).next());
        skinned.unwrap_or_else(|| self.world_matrix()).mirrors()
    }

    /// Its world matrix at the last [end of a frame](Scene::end_frame).
    ///
    /// It is the present one if the node is new or has [teleported](NodeMut::teleport) since, or
    /// if motion is not [tracked](Scene::track_motion). After a change of the scene's origin it is
    /// still relative to the old one, as the last frame's camera is, even for a new node.
    ///
    /// It costs at most what the [present one](Self::world_matrix) does.
    #[inline]
    pub fn previous_world_matrix(&self) -> Affine {
        let Some(motion) = &self.scene.motion else {
            return self.world_matrix();
        };
        let at_rest = || motion.at_rest(self.world_matrix(), self.storage());
        motion
            .previous(self.id())
            .map_or_else(at_rest, Affine::from_rows)
    }

    /// Its skin.
    #[inline]
    pub fn skin(&self) -> Option<&'a Skin> {
        self.storage().optional(self.at, |all| &all.skin_box)?;
        self.scene.side.skins.get(self.slot())
    }
}

/// # Culling, picking and skinning
impl NodeMut<'_> {
    /// Sets whether views keep it whatever its place, its size and its occlusion, as a sky needs.
    /// It still has to have geometry, be visible, and be on one of their layers.
    ///
    /// Unlike the other flags, this one calls for an update.
    pub fn set_never_culled(&mut self, never: bool) -> &mut Self {
        if self.as_ref().is_never_culled() != never {
            self.scene.storage.mark_bounds_dirty(self.at);
        }
        self.set_flag(Flag::NeverCull, never)
    }

    /// Records the result of an occlusion test. Views leave an occluded node out, but not its
    /// descendants, and [list it](crate::DrawList::occluded) for another test. The flag stays until
    /// it is written again or [cleared](Scene::clear_occlusion).
    pub fn set_occluded(&mut self, occluded: bool) -> &mut Self {
        self.set_flag(Flag::Occluded, occluded)
    }

    /// Sets whether a pick can hit it. Its descendants keep their own.
    pub fn set_pickable(&mut self, pickable: bool) -> &mut Self {
        self.set_flag(Flag::NotPickable, !pickable)
    }

    /// Sets what a pick tests it by.
    pub fn set_hit_mode(&mut self, mode: HitMode) -> &mut Self {
        self.set_value(|all| &mut all.hit_mode, mode, HitMode::Automatic)
    }

    /// Makes the [feed](crate::Frame::feed) report it as changed, for a [record](crate::GpuRecord)
    /// of your own that holds more than the scene watches.
    pub fn mark_changed(&mut self) -> &mut Self {
        let node = self.slot();
        self.scene.stamps.touch(node);
        self
    }

    /// Gives it and its descendants no motion in this frame, wherever they are by its end. It
    /// takes time linear in their number.
    pub fn teleport(&mut self) -> &mut Self {
        let Scene {
            storage,
            stamps,
            motion,
            ..
        } = &mut *self.scene;
        if let Some(motion) = motion {
            for PageRows { page, rows } in storage.pages_of(storage.subtree(self.at)) {
                let page = storage.page(page);
                stamps.touch_rows(page, rows);
                rows.into_iter()
                    .for_each(|row| motion.forget_past(page.ids[row].slot()));
            }
        }
        self
    }

    /// Gives it a skin, or takes that away, in time linear in the joints.
    ///
    /// Its box then follows the joints, and its own transform counts for its children alone. It
    /// needs geometry to have a box at all. A joint that is despawned later leaves its vertices
    /// where they would be without a skin.
    ///
    /// # Errors
    /// [`Error::DeadNode`] for a joint, and [`Error::InvalidBounds`] for a joint's box.
    pub fn set_skin(&mut self, skin: Option<Skin>) -> Result<&mut Self, Error> {
        if let Some(skin) = &skin {
            skin.check(&self.scene.storage)?;
        }
        let node = self.id();
        let scene = self.changing();
        scene.side.skins.replace(&mut scene.storage, node, skin);
        Ok(self)
    }
}
