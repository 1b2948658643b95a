use std::any::Any;
use std::fmt;

use crate::{Diagnostic, Error, NodeId, NodeMut, NodeRef, Scene};

/// The call that a hook or a listener runs for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// [`Scene::insert_component`], for the new component and for one that it replaces.
    Insert,
    /// [`Scene::remove_component`].
    Remove,
    /// A despawn, or [`Scene::clear`].
    Despawn,
    /// [`Scene::clone_tree`].
    Clone,
    /// [`Scene::graft`], in both scenes.
    Graft,
    /// [`Scene::restore`].
    Restore,
    /// A load or an import of a saved scene.
    Load,
    /// [`Scene::tick`].
    Tick,
    /// An event.
    Event,
}

/// What a hook or a listener may do: read the scene and write nodes at once, and anything else
/// through [`defer`](Self::defer).
///
/// It cannot update, and [`Scene::frame`] gives nothing once any hook has moved a node. So query
/// after the call that ran it, for all nodes at once, or in a deferred edit.
///
/// If one panics, the call that ran it still finishes, other hooks and deferred edits included.
/// Then the panic carries on.
pub struct Context<'a> {
    scene: &'a mut Scene,
    node: NodeId,
    cause: Cause,
}

impl<'a> Context<'a> {
    pub(crate) fn new(scene: &'a mut Scene, node: NodeId, cause: Cause) -> Self {
        Self { scene, node, cause }
    }

    pub(super) fn report_failed_tick(&mut self, error: Error) {
        let failure = Diagnostic::TickFailed {
            node: self.node,
            error,
        };
        self.scene.side.diagnostics.record(failure);
    }

    /// Why it runs. After a clone, a graft, a restore or a load, the node already has whatever an attach
    /// hook wrote to it the first time.
    #[inline]
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// The node whose hook or listener this is. It is alive, even in the detach hooks of a despawn.
    #[inline]
    pub fn id(&self) -> NodeId {
        self.node
    }

    /// Reads that node.
    #[inline]
    pub fn node(&self) -> NodeRef<'_> {
        NodeRef::new(self.scene, self.scene.storage.location(self.node.slot()))
    }

    /// Writes that node.
    #[inline]
    pub fn node_mut(&mut self) -> NodeMut<'_> {
        let at = self.scene.storage.location(self.node.slot());
        NodeMut::new(self.scene, at)
    }

    /// Writes any node.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    #[inline]
    pub fn other_mut(&mut self, node: NodeId) -> Result<NodeMut<'_>, Error> {
        self.scene.node_mut(node)
    }

    /// Reads the scene.
    ///
    /// The component whose hook is running is `self` there, and is missing from its node meanwhile,
    /// though a [search](Scene::find_all) for its type still finds that node. So take a
    /// [snapshot](Scene::snapshot), or save, in a deferred edit and not through this.
    #[inline]
    pub fn scene(&self) -> &Scene {
        self.scene
    }

    /// Asks for an edit once the call that ran this hook is otherwise done, and before it returns.
    ///
    /// Edits run in the order asked. An error becomes a [diagnostic](crate::Diagnostic).
    pub fn defer(
        &mut self,
        edit: impl FnOnce(&mut Scene) -> Result<(), Error> + Send + Sync + 'static,
    ) {
        self.scene.side.agenda.defer(self.node, Box::new(edit));
    }

    /// [Emits](Scene::emit) an event in its turn among the deferred edits, if `node` is alive then.
    pub fn emit(&mut self, node: NodeId, event: impl Any + Send + Sync) {
        self.defer(move |scene| {
            if scene.contains(node) {
                scene.emit(node, &event)?;
            }
            Ok(())
        });
    }
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.node).finish()
    }
}
