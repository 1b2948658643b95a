//! A node's components and listeners.

use std::any::{Any, TypeId};

use crate::base::panics::CaughtPanic;
use crate::{AnyComponent, Component, Context, ListenerId, NodeMut, NodeRef};

/// # Components and listeners
impl<'a> NodeRef<'a> {
    /// Its component of a type.
    pub fn component<C: Component>(&self) -> Option<&'a C> {
        self.scene.tables.components.get(self.slot())
    }

    /// Its components, in the order in which they were attached.
    pub fn components(&self) -> impl Iterator<Item = AnyComponent<'a>> + Clone + use<'a> {
        let all = self.scene.tables.components.all(self.slot());
        all.map(AnyComponent)
    }

    /// Its value of a type that a [propagation](crate::Scene::add_propagation) derives.
    ///
    /// Unlike other reads, it is as of the last [`Scene::propagate`](crate::Scene::propagate).
    pub fn derived<W: Any>(&self) -> Option<&'a W> {
        let derived = self.scene.changes.propagations().get()?;
        derived.values.get(&self.slot())
    }

    /// How many listeners it has for events of a type.
    pub fn listener_count<E: Any>(&self) -> usize {
        let all = self.scene.tables.listeners.of(self.slot());
        all.filter(|l| l.event == TypeId::of::<E>()).count()
    }

    /// How many listeners it has.
    pub fn total_listener_count(&self) -> usize {
        self.scene.tables.listeners.of(self.slot()).len()
    }
}

/// # Components and listeners
impl<'a> NodeMut<'a> {
    /// Its component of a type, to change. That runs no hook.
    pub fn component_mut<C: Component>(&mut self) -> Option<&mut C> {
        NodeMut::new(self.scene, self.at).into_component_mut()
    }

    /// As [`component_mut`](Self::component_mut), for as long as the scene is borrowed. So the
    /// `NodeMut` needs no variable: `let health =
    /// scene.node_mut(orc)?.into_component_mut::<Health>();`
    pub fn into_component_mut<C: Component>(self) -> Option<&'a mut C> {
        let node = self.id();
        self.as_ref().component::<C>()?;
        self.scene.keep_component(node, TypeId::of::<C>());
        self.scene
            .changes
            .component_changed(node, TypeId::of::<C>());
        self.scene.tables.components.get_mut(node.slot())
    }

    /// Calls `listener` with each event of type `E` on this node: [`Added`](crate::Added),
    /// [`Removed`](crate::Removed), or any that is [emitted](crate::Scene::emit).
    ///
    /// Listeners run in the order of their registration. One that is added during an event waits
    /// for the next, and one that is removed is skipped at once. A despawn drops the node's
    /// listeners without calling them.
    pub fn on<E: Any>(
        &mut self,
        listener: impl FnMut(&mut Context<'_>, &E) + Send + Sync + 'static,
    ) -> ListenerId {
        let node = self.slot();
        self.scene.tables.listeners.listen(node, false, listener)
    }

    /// As [`on`](Self::on), for the next event alone.
    pub fn once<E: Any>(
        &mut self,
        listener: impl FnOnce(&mut Context<'_>, &E) + Send + Sync + 'static,
    ) -> ListenerId {
        let (node, mut listener_once) = (self.slot(), Some(listener));
        self.scene
            .tables
            .listeners
            .listen(node, true, move |context, event| {
                if let Some(listener) = listener_once.take() {
                    listener(context, event);
                }
            })
    }

    /// Removes one of its listeners, and returns whether it had that one.
    pub fn off(&mut self, listener: ListenerId) -> bool {
        let node = self.slot();
        self.scene.tables.listeners.remove_one(node, listener)
    }

    /// Removes its listeners for events of a type.
    pub fn off_all<E: Any>(&mut self) -> &mut Self {
        self.remove_listeners(Some(TypeId::of::<E>()))
    }

    /// Removes all its listeners.
    pub fn clear_listeners(&mut self) -> &mut Self {
        self.remove_listeners(None)
    }

    fn remove_listeners(&mut self, event: Option<TypeId>) -> &mut Self {
        let (node, mut panic) = (self.slot(), CaughtPanic::default());
        self.scene
            .tables
            .listeners
            .remove_all(node, event, &mut panic);
        panic.resume();
        self
    }
}
