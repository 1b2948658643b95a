//! A node's winding, motion, skin, morph weights and group of levels.

use crate::changes::Changes;
use crate::scene::Aspect;
use crate::storage::{Flag, PageRows};
use crate::update;
use crate::{Affine, Changed, Error, LevelGroup, NodeMut, NodeRef, Scene, Skin};

/// # Winding, motion, skins, morphs and levels
impl<'a> NodeRef<'a> {
    /// Whether it is drawn as its mirror image, so that its triangles wind the other way. With a
    /// skin, the first living joint that [moves a vertex](crate::Joint::with_bounds) decides, if
    /// there is one.
    ///
    /// It costs what a [world matrix](Self::world_matrix) does, and a step for each joint before
    /// that one.
    pub fn is_mirrored(&self) -> bool {
        match self.skin() {
            Some(skin) => skin.is_mirrored(self.storage(), self.at),
            None => self.world_matrix().mirrors(),
        }
    }

    /// Its world matrix at the last [end of a frame](Scene::end_frame).
    ///
    /// It is the present one if the node is new, was detached then, or has
    /// [teleported](NodeMut::teleport) since, or if motion is not [tracked](Scene::track_motion).
    /// After a change of the scene's origin it is still relative to the old one, as the last frame's
    /// camera is, even for a new node.
    ///
    /// It costs at most what the [present one](Self::world_matrix) does.
    #[inline]
    pub fn previous_world_matrix(&self) -> Affine {
        update::previous_world_matrix(self.storage(), self.at)
    }

    /// Its skin.
    #[inline]
    pub fn skin(&self) -> Option<&'a Skin> {
        self.is_skinned()
            .then(|| self.scene.tables.skins.get(self.slot()))?
    }

    /// Whether it has a skin, without the cache misses of looking that up.
    #[inline]
    pub(crate) fn is_skinned(&self) -> bool {
        self.storage().has_flag(self.at, Flag::Skinned)
    }

    /// How much of each morph target of its mesh is applied. At first it has no weights, and a target
    /// without one counts as zero.
    #[inline]
    pub fn morph_weights(&self) -> &'a [f32] {
        self.scene.tables.morph_weights.get(self.slot())
    }

    /// Its group of levels of detail.
    pub fn level_group(&self) -> Option<&'a LevelGroup> {
        let placed = self.scene.tables.level_groups.get(self.slot())?;
        Some(&placed.group)
    }
}

/// # Winding, motion, skins, morphs and levels
impl NodeMut<'_> {
    /// Makes the [feed](crate::Frame::feed) report it as changed, for a [record](crate::GpuRecord)
    /// of your own that holds more than the scene watches.
    pub fn mark_changed(&mut self) -> &mut Self {
        Changes::mark(
            &mut self.scene.storage,
            PageRows::only(self.at),
            Changed::ALL,
        );
        self
    }

    /// Gives it and its descendants no motion in this frame, wherever they are by its end. It
    /// takes time linear in their number.
    pub fn teleport(&mut self) -> &mut Self {
        let Scene {
            storage,
            changes,
            tables,
            ..
        } = &mut *self.scene;
        let subtree = storage.subtree(self.at);
        changes.teleported(storage, &tables.skins, subtree);
        self
    }

    /// Replaces its [morph weights](NodeRef::morph_weights). An upload reports that as
    /// [`Changed::MORPH_WEIGHTS`].
    ///
    /// Its box does not follow them, so its geometry's bounds have to hold every shape that it takes.
    pub fn set_morph_weights(&mut self, weights: &[f32]) -> &mut Self {
        let (node, part) = (self.slot(), PageRows::only(self.at));
        let scene = self.edit_data(Aspect::MorphWeights);
        Changes::mark(&mut scene.storage, part, Changed::MORPH_WEIGHTS);
        scene.tables.morph_weights.set(node, weights);
        self
    }

    /// Gives it a [group of levels](LevelGroup), or takes it away, in time linear in the levels' subtrees.
    ///
    /// The roots are mostly its children, but any node will do, itself included. A level can hold groups
    /// of its own. One whose root is despawned draws nothing. Without their group, as after a despawn of this
    /// node alone, all levels are drawn as any other nodes are.
    ///
    /// # Errors
    /// [`Error::DeadNode`] for a root, [`Error::SharedLevel`], [`Error::InvalidLevelSizes`], [`Error::Limit`] and
    /// [`Error::InvalidBounds`]. For a group without a sphere, whose finest root is neither this node nor its
    /// child, also [`Error::SingularParent`].
    pub fn set_level_group(&mut self, group: Option<LevelGroup>) -> Result<&mut Self, Error> {
        self.scene.replace_level_group(self.at, group)?;
        Ok(self)
    }

    /// Gives it a skin, or takes that away, in time linear in the joints.
    ///
    /// Its box, its winding and its place in a draw list then follow the joints, and its own
    /// transform counts for its children alone. It needs geometry to have a box at all. A joint
    /// that is despawned later leaves its vertices where they would be without a skin.
    ///
    /// Nodes whose skins have the same joints and inverse bind matrices share one palette. An update
    /// that poses one of them also takes a short step for each of the others.
    ///
    /// # Errors
    /// [`Error::DeadNode`] for a joint, and [`Error::InvalidBounds`] for a joint's box.
    pub fn set_skin(&mut self, skin: Option<Skin>) -> Result<&mut Self, Error> {
        if let Some(skin) = &skin {
            skin.check(&self.scene.storage)?;
        }
        Ok(self.replace_skin(skin))
    }

    /// The skin's joints may be dead.
    pub(crate) fn replace_skin(&mut self, skin: Option<Skin>) -> &mut Self {
        let (node, part) = (self.slot(), PageRows::only(self.at));
        let scene = self.edit_data(Aspect::Skin);
        Changes::mark(&mut scene.storage, part, Changed::STATE | Changed::PALETTE);
        scene.tables.skins.replace(&mut scene.storage, node, skin);
        self
    }
}
