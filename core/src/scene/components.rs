use std::any::{Any, TypeId};

use crate::hooks::{Erased, Hook};
use crate::storage::Flag;
use crate::{Cause, Component, Error, NodeId, NodeMap, Scene};

/// # Components
impl Scene {
    /// Gives a node a component, as its last, and runs that one's attach hook.
    ///
    /// If the node had one of that type, that one's detach hook runs first, and it is returned.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn insert_component<C: Component>(
        &mut self,
        node: NodeId,
        component: C,
    ) -> Result<Option<C>, Error> {
        self.storage.locate(node)?;
        let old = self.detach_component(node, Cause::Insert);
        let index = self.side.components.push(node.slot(), Box::new(component));
        self.run_hook(node, index, Hook::Attach, Cause::Insert);
        self.finish();
        Ok(old)
    }

    /// Runs the detach hook of a node's component of a type, and returns that component.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn remove_component<C: Component>(&mut self, node: NodeId) -> Result<Option<C>, Error> {
        self.storage.locate(node)?;
        let old = self.detach_component(node, Cause::Remove);
        self.finish();
        Ok(old)
    }

    /// Runs every [behaviour](Component::TICK), in depth-first order and on one node in the order
    /// of attachment. It skips those of nodes that are detached, or disabled in the tree when their
    /// turn comes.
    ///
    /// It takes time by the number of behaviours, whatever the number of nodes.
    pub fn tick(&mut self, seconds: f32) {
        if self.side.components.is_empty() {
            return;
        }
        let order = self.side.components.take_order(&self.storage);
        let is_detached =
            |node: &NodeId| !self.storage.is_attached(self.storage.location(node.slot()));
        for &node in &order[order.partition_point(is_detached)..] {
            let at = self.storage.location(node.slot());
            for index in 0..self.side.components.count(node.slot()) {
                if self.side.components.ticks(node.slot(), index)
                    && !self.storage.has_flag(at, Flag::DisabledInTree)
                {
                    self.run_hook(node, index, Hook::Tick(seconds), Cause::Tick);
                }
            }
        }
        self.side.components.keep_order(order);
        self.finish();
    }

    fn detach_component<C: Component>(&mut self, node: NodeId, cause: Cause) -> Option<C> {
        let components = &self.side.components;
        let index = components.position(node.slot(), TypeId::of::<C>())?;
        self.run_hook(node, index, Hook::Detach, cause);
        let old: Box<dyn Any> = self.side.components.remove(node.slot(), index);
        old.downcast().ok().map(|old| *old)
    }

    pub(super) fn remap_components(&mut self, node: NodeId, map: &NodeMap) {
        for index in 0..self.side.components.count(node.slot()) {
            self.holding_panics(|scene| {
                let place = scene.side.components.place(node.slot(), index);
                place.as_mut().expect("no hook is running").remap(map);
            });
        }
    }

    /// Runs the attach hooks of components that came with their node, first to last.
    pub(super) fn run_attach_hooks(&mut self, node: NodeId, cause: Cause) {
        for index in 0..self.side.components.count(node.slot()) {
            self.run_hook(node, index, Hook::Attach, cause);
        }
    }

    /// Runs the detach hooks of components that are to go with their node, last to first.
    pub(super) fn run_detach_hooks(&mut self, node: NodeId, cause: Cause) {
        for index in (0..self.side.components.count(node.slot())).rev() {
            self.run_hook(node, index, Hook::Detach, cause);
        }
    }

    /// Runs all detach hooks, descendants before ancestors.
    pub(super) fn run_all_detach_hooks(&mut self, cause: Cause) {
        for node in self.side.components.nodes(&self.storage).into_iter().rev() {
            self.run_detach_hooks(node, cause);
        }
    }

    /// Takes a component out for as long as its hook runs, so that the hook can have the scene.
    fn run_hook(&mut self, node: NodeId, index: usize, hook: Hook, cause: Cause) {
        let lent = self.side.components.place(node.slot(), index).take();
        let mut component: Box<dyn Erased> = lent.expect("hooks do not nest");
        self.call(node, cause, |context| component.run(hook, context));
        self.note_component_changed(node, (&*component as &dyn Any).type_id());
        *self.side.components.place(node.slot(), index) = Some(component);
    }
}
