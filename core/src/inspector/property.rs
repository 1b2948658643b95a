use std::fmt;
use std::ops::RangeInclusive;

use super::{Field, FieldType, FieldValue};
use crate::error::Result;

type Setter<C> = Box<dyn Fn(&Field, &mut C, &FieldValue) -> Result<()> + Send + Sync>;

/// A [`Field`] of a component of type `C`, with the way to read and write it.
///
/// ```
/// use pleach::{Component, Property};
///
/// #[derive(Clone)]
/// struct Lamp { watts: f32 }
///
/// impl Component for Lamp {
///     fn properties() -> Vec<Property<Self>> {
///         let watts = Property::new("watts", "Power", |c: &Self| c.watts, |c, w| c.watts = w);
///         vec![watts.with_range(0.0..=500.0).with_step(5.0)]
///     }
/// }
/// ```
#[must_use]
pub struct Property<C> {
    pub(crate) field: Field,
    get: Box<dyn Fn(&C) -> FieldValue + Send + Sync>,
    set: Setter<C>,
}

impl<C: 'static> Property<C> {
    /// A property whose `id` is unique within the component.
    pub fn new<T: FieldType>(
        id: &str,
        label: &str,
        get: impl Fn(&C) -> T + Send + Sync + 'static,
        set: impl Fn(&mut C, T) + Send + Sync + 'static,
    ) -> Self {
        Self {
            field: Field::new::<T>(id, label),
            get: Box::new(move |component| get(component).into_value()),
            set: Box::new(move |field, component, value| {
                field.admit(value).map(|value| set(component, value))
            }),
        }
    }

    /// Refuses numbers outside a range. A field of `f32`s also takes what its ends round to.
    pub fn with_range(mut self, range: RangeInclusive<f64>) -> Self {
        self.field.range = Some(range);
        self
    }

    /// Suggests how far one nudge should change it.
    pub fn with_step(mut self, step: f64) -> Self {
        self.field.step = Some(step);
        self
    }

    pub(crate) fn get(&self, component: &C) -> FieldValue {
        (self.get)(component)
    }

    pub(crate) fn set(&self, component: &mut C, value: &FieldValue) -> Result<()> {
        (self.set)(&self.field, component, value)
    }
}

impl<C> fmt::Debug for Property<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Property").field(&self.field).finish()
    }
}
