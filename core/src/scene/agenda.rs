//! What waits until the call in progress is done.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::error::Result;
use crate::{Cause, Context, Diagnostic, NodeId, Scene};

type Edit = Box<dyn FnOnce(&mut Scene) -> Result<()> + Send + Sync>;

struct Deferred {
    asker: NodeId,
    edit: Edit,
}

#[derive(Default)]
pub(crate) struct Agenda {
    edits: VecDeque<Deferred>,
    /// Alive while a call further out is working through the edits, so that nothing recurses. A
    /// flag would stay set if one of them swapped the scene for another.
    runner: Weak<()>,
    /// The first panic of a caller's code. The lock only makes it `Sync`.
    panic: Option<Mutex<Box<dyn Any + Send>>>,
}

impl Agenda {
    pub(crate) fn defer(&mut self, asker: NodeId, edit: Edit) {
        self.edits.push_back(Deferred { asker, edit });
    }

    pub(crate) fn len(&self) -> usize {
        self.edits.len()
    }

    /// Drops the latest edits.
    pub(crate) fn truncate(&mut self, len: usize) {
        self.edits.truncate(len);
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.edits.capacity() * size_of::<Deferred>()
    }
}

impl Scene {
    /// Runs a hook or a listener of a live node. The hierarchy is the same afterwards.
    pub(crate) fn call(&mut self, node: NodeId, cause: Cause, hook: impl FnOnce(&mut Context<'_>)) {
        self.holding_panics(|scene| hook(&mut Context::new(scene, node, cause)));
    }

    /// Keeps a panic for [`Scene::run_agenda`], so that no call is left half done.
    pub(crate) fn holding_panics(&mut self, code: impl FnOnce(&mut Self)) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| code(self))) {
            self.side.agenda.panic.get_or_insert(Mutex::new(payload));
        }
    }

    /// Ends every call that may have changed the hierarchy or run a hook.
    #[inline]
    pub(crate) fn finish(&mut self) {
        if self.side.is_used() {
            self.run_agenda();
        }
    }

    /// Ends a call on two scenes. A panic in either waits for both.
    pub(crate) fn finish_with(&mut self, other: &mut Self) {
        self.holding_panics(|_| other.finish());
        self.finish();
    }

    #[cold]
    fn run_agenda(&mut self) {
        self.fire_hierarchy_events();
        if self.side.agenda.runner.strong_count() > 0 {
            return;
        }
        let running = (self.side.agenda.len() > 0).then(|| Arc::new(()));
        self.side.agenda.runner = running.as_ref().map(Arc::downgrade).unwrap_or_default();
        while let Some(Deferred { asker: node, edit }) = self.side.agenda.edits.pop_front() {
            self.holding_panics(|scene| {
                if let Err(error) = edit(scene) {
                    let failure = Diagnostic::DeferredEditFailed { node, error };
                    scene.side.diagnostics.record(failure);
                }
            });
        }
        self.side.agenda.runner = Weak::new();
        if let Some(payload) = self.side.agenda.panic.take() {
            panic::resume_unwind(payload.into_inner().unwrap_or_else(PoisonError::into_inner));
        }
    }
}
