//! What a component is, with and without its type.

use std::any::{Any, type_name};
use std::fmt;

use crate::error::Result;
use crate::{Context, Error, Field, FieldValue, NodeMap, Property};

/// A behaviour's work for one frame. It is given the seconds that [`Scene::tick`](crate::Scene::tick)
/// was. An error becomes a [diagnostic](crate::Diagnostic::TickFailed).
pub type Tick<C> = fn(&mut C, &mut Context<'_>, f32) -> std::result::Result<(), Error>;

/// A value that a node can hold one of. Every item has a default.
///
/// It is `Clone` so that a [snapshot](crate::Scene::snapshot) loses nothing. One that stands for
/// something outside the scene, such as a rigid body, makes that in `on_attach` and frees it in
/// `on_detach`. The two always come in pairs, except that dropping a scene runs no hook.
///
/// ```
/// use pleach::{Component, Quat, Scene, Tick};
///
/// #[derive(Clone)]
/// struct Spin(f32);
///
/// impl Component for Spin {
///     const TICK: Option<Tick<Self>> = Some(|spin, context, seconds| {
///         let turn = Quat::from_axis_angle([0.0, 1.0, 0.0], spin.0 * seconds);
///         let rotation = turn * context.node().rotation();
///         context.node_mut().set_rotation(rotation);
///         Ok(())
///     });
/// }
///
/// let mut scene = Scene::new();
/// let fan = scene.spawn(None)?;
/// scene.insert_component(fan, Spin(2.0))?;
/// scene.tick(0.25);
/// assert_eq!(scene.node(fan)?.rotation().to_euler().yaw, 0.5);
/// # Ok::<(), pleach::Error>(())
/// ```
#[expect(unused_variables, reason = "the names document the defaults")]
pub trait Component: Clone + Send + Sync + 'static {
    /// With a function here the component is a behaviour, which [`Scene::tick`](crate::Scene::tick)
    /// runs.
    const TICK: Option<Tick<Self>> = None;

    /// Its name in listings, and the start of its fields' ids. The default is its type's, with the
    /// path, which may differ between compilers. Where two of a node's have one name, an id reaches
    /// only the first with that field.
    fn name() -> &'static str {
        type_name::<Self>()
    }

    /// Runs when it has come to a node, by an insertion, a clone, a graft, a restore or a load.
    fn on_attach(&mut self, context: &mut Context<'_>) {}

    /// Runs when it leaves a node, by a removal, a replacement, a despawn, a graft or a restore.
    fn on_detach(&mut self, context: &mut Context<'_>) {}

    /// Whether a [clone](crate::Scene::clone_tree) of its node gets a copy of it.
    fn follows_clones(&self) -> bool {
        true
    }

    /// Replaces the handles that it holds, after a clone or a graft and before any `on_attach`.
    /// [`NodeMap::resolve`] and [`NodeMap::resolve_geometry`] give each one's replacement.
    fn remap(&mut self, map: &NodeMap) {}

    /// What a property panel can edit in it.
    fn properties() -> Vec<Property<Self>> {
        Vec::new()
    }
}

/// A component of any type, from [`NodeRef::components`](crate::NodeRef::components).
#[derive(Clone, Copy)]
pub struct AnyComponent<'a>(pub(crate) &'a dyn Erased);

impl<'a> AnyComponent<'a> {
    /// Its type's [name](Component::name).
    pub fn name(&self) -> &'static str {
        self.0.name()
    }

    /// The component, if it is a `C`.
    pub fn downcast_ref<C: Component>(&self) -> Option<&'a C> {
        (self.0 as &dyn Any).downcast_ref()
    }
}

impl fmt::Debug for AnyComponent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// An occasion for a component's code.
#[derive(Clone, Copy)]
pub(crate) enum Hook {
    Attach,
    Detach,
    Tick(f32),
}

/// [`Component`] without its type.
pub(crate) trait Erased: Any + Send + Sync {
    fn name(&self) -> &'static str;
    fn ticks(&self) -> bool;
    fn follows_clones(&self) -> bool;
    fn boxed_clone(&self) -> Box<dyn Erased>;
    fn remap(&mut self, map: &NodeMap);
    fn run(&mut self, hook: Hook, context: &mut Context<'_>);
    fn fields(&self) -> Vec<Field>;
    /// `None` if it has no such field, and likewise below.
    fn field(&self, id: &str) -> Option<FieldValue>;
    fn set_field(&mut self, id: &str, value: &FieldValue) -> Option<Result<()>>;
}

impl<C: Component> Erased for C {
    fn name(&self) -> &'static str {
        C::name()
    }

    fn ticks(&self) -> bool {
        C::TICK.is_some()
    }

    fn follows_clones(&self) -> bool {
        Component::follows_clones(self)
    }

    fn remap(&mut self, map: &NodeMap) {
        Component::remap(self, map);
    }

    fn boxed_clone(&self) -> Box<dyn Erased> {
        Box::new(self.clone())
    }

    fn run(&mut self, hook: Hook, context: &mut Context<'_>) {
        match hook {
            Hook::Attach => self.on_attach(context),
            Hook::Detach => self.on_detach(context),
            Hook::Tick(seconds) => {
                if let Some(Err(error)) = C::TICK.map(|tick| tick(self, context, seconds)) {
                    context.report_failed_tick(error);
                }
            }
        }
    }

    fn fields(&self) -> Vec<Field> {
        let properties = C::properties().into_iter();
        properties.map(|p| p.field.within(C::name())).collect()
    }

    fn field(&self, id: &str) -> Option<FieldValue> {
        Some(property::<C>(id)?.get(self))
    }

    fn set_field(&mut self, id: &str, value: &FieldValue) -> Option<Result<()>> {
        Some(property::<C>(id)?.set(self, value))
    }
}

fn property<C: Component>(id: &str) -> Option<Property<C>> {
    let own_id = id.strip_prefix(C::name())?.strip_prefix('.')?;
    C::properties().into_iter().find(|p| p.field.id() == own_id)
}
