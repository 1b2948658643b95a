//! The calls that hold and run callers' code: components, events and propagations.

use std::any::{Any, TypeId};

use crate::base::lookahead;
use crate::storage::Flag;
use crate::tables::{DynComponent, Hook, ListId, SideTable, Ticking};
use crate::{Cause, Component, Error, NodeId, NodeMap, Scene};

/// # Components
impl Scene {
    /// Gives a node a component, as its last, and runs the component's attach hook.
    ///
    /// If the node had a component of that type, the old one's detach hook runs first, and the old
    /// one is returned.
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
        let index = self
            .tables
            .components
            .push(node.slot(), Box::new(component));
        if self.is_recording() {
            self.record_attachment(node, TypeId::of::<C>());
        }
        self.run_hook(node, index, Hook::Attach, Cause::Insert);
        self.finish_edit();
        Ok(old)
    }

    /// Runs the detach hook of a node's component of a type, and returns that component.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn remove_component<C: Component>(&mut self, node: NodeId) -> Result<Option<C>, Error> {
        self.storage.locate(node)?;
        let old = self.detach_component(node, Cause::Remove);
        self.finish_edit();
        Ok(old)
    }

    /// Runs every [behaviour](Component::TICK), in depth-first order and on one node in the order
    /// of attachment. It skips those of nodes that are detached, or disabled in the tree when their
    /// turn comes.
    ///
    /// It takes time by the number of behaviours, whatever the number of nodes.
    pub fn tick(&mut self, seconds: f32) {
        if self.tables.components.is_empty() {
            return;
        }
        let order = self.tables.components.take_tick_order(&self.storage);
        let is_detached =
            |own: &Ticking| !self.storage.is_attached(self.storage.location(own.node));
        // Detached nodes come first in depth-first order.
        for nodes in order[order.partition_point(is_detached)..].chunks(lookahead::TICK_NODES) {
            self.tables.components.prefetch(nodes);
            nodes.iter().for_each(|&node| self.tick_node(node, seconds));
        }
        self.tables.components.put_back_tick_order(order);
        self.finish_edit();
    }

    #[inline]
    fn tick_node(&mut self, Ticking { node: slot, list }: Ticking, seconds: f32) {
        let (node, at) = (self.storage.node(slot), self.storage.location(slot));
        let mut from = 0;
        while !self.storage.has_flag(at, Flag::DisabledInTree)
            && let Some(next) = self.tables.components.next_behaviour(list, from)
        {
            if self.is_recording() {
                self.catching_panics(|scene| scene.keep_component(node, next.kind));
            }
            self.run_listed_hook(node, list, next.index, Hook::Tick(seconds), Cause::Tick);
            if next.is_last {
                break;
            }
            from = next.index + 1;
        }
    }

    /// Runs the detach hook of a node's component of type `C`, if it has one, and removes it.
    fn detach_component<C: Component>(&mut self, node: NodeId, cause: Cause) -> Option<C> {
        let components = &self.tables.components;
        let index = components.position(node.slot(), TypeId::of::<C>())?;
        if self.is_recording() {
            self.record_detachment(node, index);
        }
        self.run_hook(node, index, Hook::Detach, cause);
        let old: Box<dyn Any> = self.tables.components.remove_at(node.slot(), index);
        old.downcast().ok().map(|old| *old)
    }

    /// Has each component of a copied node replace the handles that it holds.
    pub(super) fn remap_components(&mut self, node: NodeId, map: &NodeMap) {
        for index in 0..self.tables.components.count(node.slot()) {
            self.catching_panics(|scene| {
                let components = &mut scene.tables.components;
                let value = components.value_mut(components.list_of(node.slot()), index);
                value.as_mut().expect("no hook is running").remap(map);
            });
        }
    }

    /// Runs the attach hooks of components that came with their node, first to last.
    pub(super) fn run_attach_hooks(&mut self, node: NodeId, cause: Cause) {
        for index in 0..self.tables.components.count(node.slot()) {
            self.run_hook(node, index, Hook::Attach, cause);
        }
    }

    /// Runs the detach hooks of components that are to go with their node, last to first.
    pub(super) fn run_detach_hooks(&mut self, node: NodeId, cause: Cause) {
        for index in (0..self.tables.components.count(node.slot())).rev() {
            match self.is_recording() {
                true => self.detach_but_keep(node, index, cause),
                false => self.run_hook(node, index, Hook::Detach, cause),
            }
        }
    }

    /// Runs all detach hooks, descendants before ancestors.
    pub(super) fn run_all_detach_hooks(&mut self, cause: Cause) {
        for node in self
            .tables
            .components
            .nodes(&self.storage)
            .into_iter()
            .rev()
        {
            self.run_detach_hooks(node, cause);
        }
    }

    /// Runs a hook of a node's component at `index`. The component is taken out of the table
    /// meanwhile, so that the hook can borrow both it and the scene mutably.
    pub(super) fn run_hook(&mut self, node: NodeId, index: usize, hook: Hook, cause: Cause) {
        let list = self.tables.components.list_of(node.slot());
        self.run_listed_hook(node, list, index, hook, cause);
    }

    /// The same, given the node's list. A hook cannot remove a component, so that holds meanwhile.
    #[inline]
    fn run_listed_hook(
        &mut self,
        node: NodeId,
        list: ListId,
        index: usize,
        hook: Hook,
        cause: Cause,
    ) {
        let taken = self.tables.components.value_mut(list, index).take();
        let mut component: Box<dyn DynComponent> = taken.expect("hooks do not nest");
        self.with_context(node, cause, |context| component.run(hook, context));
        self.changes.component_changed(node, component.kind());
        *self.tables.components.value_mut(list, index) = Some(component);
    }
}

/// # Events
impl Scene {
    /// Calls a node's [listeners](crate::NodeMut::on) for events of this type. Events do not
    /// bubble. It takes time linear in all that node's listeners.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn emit<E: Any>(&mut self, node: NodeId, event: &E) -> Result<(), Error> {
        self.storage.locate(node)?;
        if self.tables.listeners.has_any(node.slot()) {
            self.dispatch(node, event);
            self.finish_edit();
        }
        Ok(())
    }

    /// Calls a live node's listeners for the type of `event`. A listener that is added or removed
    /// during the dispatch is not called.
    fn dispatch(&mut self, node: NodeId, event: &dyn Any) {
        let mut pending = self.tables.listeners.pending(node.slot(), event.type_id());
        while let Some((id, mut callback)) = self.tables.listeners.take_next_callback(&mut pending)
        {
            self.with_context(node, Cause::Event, |context| callback(context, event));
            self.tables.listeners.put_back_callback(
                node.slot(),
                id,
                callback,
                &mut self.deferred.panic,
            );
        }
    }

    /// Dispatches the queued `Added` and `Removed` events of the nodes that are still alive.
    pub(super) fn fire_hierarchy_events(&mut self) {
        let changes = self.changes.take_unfired_events();
        for change in &changes {
            let (node, event) = change.event();
            if self.contains(node) {
                self.dispatch(node, event);
            }
        }
        self.changes.recycle_events(changes, &self.tables.listeners);
    }
}

/// # Propagation
impl Scene {
    /// Derives a value of type `W` for each node that has a component of type `L`, parents first.
    /// It replaces any propagation that derived a `W`. The next [`propagate`](Self::propagate)
    /// looks at every node.
    ///
    /// `compose` gets the parent's value and the node's component. The first is `None` at a root,
    /// and where the parent has no `L`.
    ///
    /// ```
    /// use pleach::{Component, Scene};
    ///
    /// #[derive(Clone)]
    /// struct Fade(f32);
    /// impl Component for Fade {}
    ///
    /// #[derive(Debug, PartialEq)]
    /// struct TotalFade(f32);
    ///
    /// let mut scene = Scene::new();
    /// scene.add_propagation(|above: Option<&TotalFade>, own: &Fade| {
    ///     TotalFade(above.map_or(1.0, |total| total.0) * own.0)
    /// });
    /// let panel = scene.spawn(None)?;
    /// let button = scene.spawn(Some(panel))?;
    /// scene.insert_component(panel, Fade(0.5))?;
    /// scene.insert_component(button, Fade(0.5))?;
    /// scene.propagate();
    /// assert_eq!(scene.node(button)?.derived(), Some(&TotalFade(0.25)));
    /// # Ok::<(), pleach::Error>(())
    /// ```
    pub fn add_propagation<L: Component, W: PartialEq + Send + Sync + 'static>(
        &mut self,
        compose: impl Fn(Option<&W>, &L) -> W + Send + Sync + 'static,
    ) {
        self.changes.edit_propagations(|all| all.add(compose));
    }

    /// Stops deriving values of a type and drops them, in time linear in their number. Returns
    /// whether any propagation did.
    pub fn remove_propagation<W: Any>(&mut self) -> bool {
        self.changes.edit_propagations(|all| all.remove::<W>())
    }

    /// Brings every propagation up to date.
    ///
    /// It visits the nodes whose component or parent has changed, and the children of those whose
    /// value then does. If a `compose` panics, the next call catches up.
    pub fn propagate(&mut self) {
        let (storage, components) = (&self.storage, &self.tables.components);
        self.changes
            .edit_propagations(|all| all.run(storage, components));
    }

    /// The nodes whose `W` the last [`propagate`](Self::propagate) made, changed or dropped,
    /// parents before children.
    pub fn derived_changes<W: Any>(&self) -> &[NodeId] {
        let derived = self.changes.propagations().get::<W>();
        derived.map_or(&[], |derived| &derived.changed)
    }
}
