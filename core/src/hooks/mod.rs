//! Callers' code that a scene holds and runs: components, listeners and propagations.

mod component;
mod components;
mod context;
mod events;
mod propagation;

pub use self::component::{AnyComponent, Component, Tick};
pub(crate) use self::component::{Erased, Hook};
pub(crate) use self::components::Components;
pub use self::context::{Cause, Context};
pub(crate) use self::events::Events;
pub use self::events::{Added, HierarchyChange, ListenerId, Removed};
pub(crate) use self::propagation::Propagations;
