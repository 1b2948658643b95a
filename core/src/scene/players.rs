//! Adding, reading and controlling players.

use std::sync::Arc;

use hashbrown::HashSet;

use super::Aspect;
use crate::animation::RestPose;
use crate::{Error, NodeId, Player, PlayerMut, Scene, Transform};

/// # Players
impl Scene {
    /// Gives a node a player, in place of any that it has. The player's clips move `targets`: a channel for
    /// target 3 moves the node at index 3. For a target without a node, give [`NodeId::DEAD`].
    ///
    /// The targets' transforms, morph weights and visibility at this moment are their *rest pose*, which
    /// shows wherever clips have less than the full weight.
    ///
    /// Put a player on the root of what it moves. A [clone](Self::clone_tree) of that tree then has a player
    /// of its own, which moves the cloned targets, and shares the clips and the rest pose. It takes time
    /// linear in the targets.
    ///
    /// # Errors
    /// [`Error::DeadNode`] and [`Error::DuplicateTarget`].
    pub fn insert_player(
        &mut self,
        node: NodeId,
        targets: impl IntoIterator<Item = NodeId>,
    ) -> Result<PlayerMut<'_>, Error> {
        let at = self.storage.locate(node)?;
        let targets = Box::<[NodeId]>::from_iter(targets);
        let (mut rest, mut seen) = (
            RestPose::with_room(targets.len()),
            HashSet::with_capacity(targets.len()),
        );
        for &target in &targets {
            if target == NodeId::DEAD {
                rest.push(Transform::IDENTITY, true, &[]);
                continue;
            }
            let node = self.node(target)?;
            if !seen.insert(target) {
                return Err(Error::DuplicateTarget(target));
            }
            rest.push(node.transform(), node.is_visible(), node.morph_weights());
        }
        self.keep_data(at, Aspect::Player);
        self.changes.edited();
        let player = Player::new(targets, Arc::new(rest));
        Ok(PlayerMut(self.tables.players.insert(node.slot(), player)))
    }

    /// A node's player.
    ///
    /// # Errors
    /// [`Error::DeadNode`] and [`Error::NoPlayer`].
    pub fn player(&self, node: NodeId) -> Result<&Player, Error> {
        self.storage.locate(node)?;
        self.tables
            .players
            .get(node.slot())
            .ok_or(Error::NoPlayer(node))
    }

    /// Controls a node's player. The next [`animate`](Self::animate) poses it, even if it is paused.
    ///
    /// # Errors
    /// [`Error::DeadNode`] and [`Error::NoPlayer`].
    pub fn player_mut(&mut self, node: NodeId) -> Result<PlayerMut<'_>, Error> {
        self.keep_player(node)?;
        let player = self
            .tables
            .players
            .wake(node.slot())
            .ok_or(Error::NoPlayer(node))?;
        self.changes.edited();
        Ok(PlayerMut(player))
    }

    /// Takes a node's player away. Its targets stay as they are.
    ///
    /// # Errors
    /// [`Error::DeadNode`] and [`Error::NoPlayer`].
    pub fn remove_player(&mut self, node: NodeId) -> Result<(), Error> {
        self.keep_player(node)?;
        self.tables
            .players
            .remove_player(node.slot())
            .ok_or(Error::NoPlayer(node))?;
        self.changes.edited();
        Ok(())
    }

    /// Checks that a node is alive, and keeps any player that it has for undo.
    #[inline]
    fn keep_player(&mut self, node: NodeId) -> Result<(), Error> {
        let at = self.storage.locate(node)?;
        if self.is_recording() && self.player(node).is_ok() {
            self.keep_data(at, Aspect::Player);
        }
        Ok(())
    }
}
