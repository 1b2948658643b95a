//! Runs callers' hooks and listeners safely: what they may do, and the edits that they defer.

use std::any::Any;
use std::collections::VecDeque;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Weak};

use crate::base::panics::CaughtPanic;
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
    /// [`Scene::restore`], and undoing or redoing a [step](Scene::undo). Those bring back what the hook wrote the
    /// first time.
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
/// A hook cannot update the scene, and [`Scene::frame`] gives `None` once any hook has moved a
/// node. So make queries in a deferred edit, or for all nodes at once after the call that ran the
/// hooks.
///
/// If a hook or a listener panics, the call that ran it still finishes, other hooks and deferred
/// edits included. Then the panic resumes.
pub struct Context<'a> {
    scene: &'a mut Scene,
    node: NodeId,
    cause: Cause,
}

impl<'a> Context<'a> {
    fn new(scene: &'a mut Scene, node: NodeId, cause: Cause) -> Self {
        Self { scene, node, cause }
    }

    pub(crate) fn report_failed_tick(&mut self, error: Error) {
        let failure = Diagnostic::TickFailed {
            node: self.node,
            error,
        };
        self.scene.changes.diagnose(failure);
    }

    /// Why it runs. After a clone, a graft, a restore or a load, the node already has whatever an
    /// attach hook wrote to it the first time.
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
    /// The component whose hook is running is the hook's `self`, and is missing from its node
    /// meanwhile, though a [search](Scene::find_all) for its type still finds that node. So take a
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
        self.scene.deferred.defer(self.node, Box::new(edit));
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

type Edit = Box<dyn FnOnce(&mut Scene) -> Result<(), Error> + Send + Sync>;

/// An edit that waits for the end of the outermost call.
struct Deferred {
    /// The node whose hook or listener deferred it, to name in a diagnostic if it fails.
    node: NodeId,
    edit: Edit,
}

/// What hooks and listeners leave for the end of the call that ran them: edits, and any panic.
#[derive(Default)]
pub(super) struct DeferredEdits {
    edits: VecDeque<Deferred>,
    /// Has a strong reference while an outer call is running the edits, so that the calls made by
    /// an edit do not run the queue recursively. A plain flag would stay set if an edit swapped the
    /// scene for another.
    runner: Weak<()>,
    /// A panic of a hook, a listener, an edit or the `Drop` of a caller's value.
    pub(super) panic: CaughtPanic,
}

impl DeferredEdits {
    fn defer(&mut self, node: NodeId, edit: Edit) {
        self.edits.push_back(Deferred { node, edit });
    }

    /// Whether an edit or a panic is waiting.
    #[inline]
    fn has_work(&self) -> bool {
        !self.edits.is_empty() | self.panic.is_some()
    }

    pub(super) fn len(&self) -> usize {
        self.edits.len()
    }

    /// Drops all but the first `len` edits.
    pub(super) fn truncate(&mut self, len: usize) {
        for edit in self.edits.drain(len..) {
            self.panic.discard(edit);
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.edits.capacity() * size_of::<Deferred>()
    }
}

impl Scene {
    /// Runs a hook or a listener of a live node, and catches any panic. A [`Context`] cannot change
    /// the hierarchy, so locations stay valid.
    pub(super) fn with_context(
        &mut self,
        node: NodeId,
        cause: Cause,
        hook: impl FnOnce(&mut Context<'_>),
    ) {
        self.catching_panics(|scene| hook(&mut Context::new(scene, node, cause)));
    }

    /// Runs a caller's code. A panic is kept for [`Scene::run_deferred`] to resume, so that no call
    /// is left half done.
    pub(super) fn catching_panics(&mut self, code: impl FnOnce(&mut Self)) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| code(self))) {
            self.deferred.panic.keep(payload);
        }
    }

    /// Fires the queued events, runs the deferred edits and resumes any panic. Every call that may
    /// have changed the hierarchy or run a hook ends with this.
    #[inline]
    pub(super) fn finish_edit(&mut self) {
        if self.changes.has_unfired_events() | self.deferred.has_work() {
            self.run_deferred();
        }
    }

    /// As [`Scene::finish_edit`], for a call on two scenes. A panic in either resumes only once
    /// both have finished.
    pub(super) fn finish_edit_with(&mut self, other: &mut Self) {
        self.catching_panics(|_| other.finish_edit());
        self.finish_edit();
    }

    /// The slow path of [`Scene::finish_edit`]. Within a deferred edit it only fires the events,
    /// and leaves the queue and any panic to the outermost call.
    #[cold]
    fn run_deferred(&mut self) {
        self.fire_hierarchy_events();
        if self.deferred.runner.strong_count() > 0 {
            return;
        }
        let running = (self.deferred.len() > 0).then(|| Arc::new(()));
        self.deferred.runner = running.as_ref().map(Arc::downgrade).unwrap_or_default();
        while let Some(Deferred { node, edit }) = self.deferred.edits.pop_front() {
            self.catching_panics(|scene| {
                if let Err(error) = edit(scene) {
                    let failure = Diagnostic::DeferredEditFailed { node, error };
                    scene.changes.diagnose(failure);
                }
            });
        }
        self.deferred.runner = Weak::new();
        self.deferred.panic.resume();
    }
}
