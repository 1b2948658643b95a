//! The calls that hold and run callers' code: components, events and propagations.

use std::any::{Any, TypeId};

use crate::base::memory::release_excess;
use crate::storage::Flag;
use crate::tables::{DynComponent, Hook};
use crate::{Cause, Component, Error, HierarchyChange, NodeId, NodeMap, Scene};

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
            self.catching_panics(|scene| {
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
        let mut component: Box<dyn DynComponent> = lent.expect("hooks do not nest");
        self.call(node, cause, |context| component.run(hook, context));
        self.note_component_changed(node, (&*component as &dyn Any).type_id());
        *self.side.components.place(node.slot(), index) = Some(component);
    }
}

/// # Events
impl Scene {
    /// Calls a node's [listeners](crate::NodeMut::on) for events of this type. Events do not bubble.
    /// It takes time linear in all that node's listeners.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn emit<E: Any>(&mut self, node: NodeId, event: &E) -> Result<(), Error> {
        self.storage.locate(node)?;
        if self.side.events.of(node.slot()).len() > 0 {
            self.dispatch(node, event);
            self.finish();
        }
        Ok(())
    }

    /// Whether the changes of the hierarchy are logged.
    pub fn tracks_hierarchy_changes(&self) -> bool {
        self.side.events.log.is_some()
    }

    /// Starts or stops logging the changes of the hierarchy. It is off at first, and stopping
    /// empties the log.
    pub fn track_hierarchy_changes(&mut self, track: bool) {
        let log = &mut self.side.events.log;
        *log = track.then(|| log.take().unwrap_or_default());
    }

    /// Replaces `changes` with those since the last drain, in order.
    ///
    /// A reparent is a removal and then an addition, of the one node that moved. Each spawned node
    /// is added, and each despawned one removed. A change of order among siblings is not logged.
    pub fn drain_hierarchy_changes(&mut self, changes: &mut Vec<HierarchyChange>) {
        changes.clear();
        if self.side.is_used()
            && let Some(log) = &mut self.side.events.log
        {
            changes.append(log);
            release_excess(log, changes.len() + self.storage.len() / 64);
        }
    }

    /// Calls a live node's listeners for the type of `event`, less those that they add or remove.
    fn dispatch(&mut self, node: NodeId, event: &dyn Any) {
        let mut audience = self.side.events.audience(node.slot(), event.type_id());
        while let Some((id, mut callback)) = self.side.events.lend(&mut audience) {
            self.call(node, Cause::Event, |context| callback(context, event));
            self.side.events.give_back(node.slot(), id, callback);
        }
    }

    pub(crate) fn fire_hierarchy_events(&mut self) {
        let changes = self.side.events.take_unfired();
        for change in &changes {
            let (node, event): (NodeId, &dyn Any) = match change {
                HierarchyChange::Added(event) => (event.node, event),
                HierarchyChange::Removed(event) => (event.node, event),
            };
            if self.contains(node) {
                self.dispatch(node, event);
            }
        }
        self.side.events.keep_room(changes);
    }
}

/// # Propagation
impl Scene {
    /// Derives a value of type `W` for each node that has a component of type `L`, parents first.
    /// It replaces any propagation that derived a `W`. The next [`propagate`](Self::propagate) looks at
    /// every node.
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
        self.side.propagations.add(compose);
    }

    /// Stops deriving values of a type and drops them, in time linear in their number. Returns
    /// whether any propagation did.
    pub fn remove_propagation<W: Any>(&mut self) -> bool {
        self.side.is_used() && self.side.propagations.remove::<W>()
    }

    /// Brings every propagation up to date.
    ///
    /// It visits the nodes whose component or parent has changed, and the children of those whose
    /// value then does. If a `compose` panics, the next call catches up.
    pub fn propagate(&mut self) {
        if self.side.is_used() {
            let side = &mut *self.side;
            side.propagations.run(&self.storage, &side.components);
        }
    }

    /// The nodes whose `W` the last [`propagate`](Self::propagate) made, changed or dropped, parents
    /// before children.
    pub fn derived_changes<W: Any>(&self) -> &[NodeId] {
        let derived = self.side.propagations.get::<W>();
        derived.map_or(&[], |derived| &derived.changed)
    }
}
