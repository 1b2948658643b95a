use std::any::Any;

use crate::{Component, NodeId, Scene};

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
