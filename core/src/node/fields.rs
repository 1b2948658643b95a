//! The fields that every node has, and access by id to those and to its components' fields.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use ultraviolet::Vec3;

use crate::storage::attributes::with_field_attributes;
use crate::{Error, Euler, Field, FieldKind, FieldType, FieldValue, NodeMut, NodeRef};

type Getter = dyn Fn(&NodeRef<'_>) -> FieldValue + Send + Sync;
type Setter = dyn Fn(&Field, &mut NodeMut<'_>, &FieldValue) -> Result<(), Error> + Send + Sync;

/// A field that every node has, with its accessors. It is to a node what a
/// [`Property`](crate::Property) is to a component.
struct OwnField {
    field: Field,
    get: Box<Getter>,
    set: Box<Setter>,
}

impl OwnField {
    fn new<T: FieldType>(
        id: &str,
        label: &str,
        get: fn(&NodeRef<'_>) -> T,
        set: fn(&mut NodeMut<'_>, T),
    ) -> Self {
        Self {
            field: Field::new::<T>(id, label),
            get: Box::new(move |node| get(node).into_value()),
            set: Box::new(move |field, node, value| {
                field.check_and_convert(value).map(|v| set(node, v))
            }),
        }
    }

    fn step(mut self, step: f64) -> Self {
        self.field.step = Some(step);
        self
    }

    fn range(mut self, range: RangeInclusive<f64>) -> Self {
        self.field.range = Some(range);
        self
    }

    fn find(id: &str) -> Option<&'static Self> {
        OWN_FIELDS.iter().find(|own| own.field.id() == id)
    }
}

/// Makes an array of [`OwnField`]s from the entries of the table of attributes that have a field.
macro_rules! attribute_fields {
    ($((
        $id:literal, $label:literal, $get:ident, $set:ident $(, $option:ident: $value:expr)*
    ))*) => {
        [$(
            OwnField::new($id, $label, |node| node.$get(), |node, value| _ = node.$set(value))
                $(.$option($value))*,
        )*]
    };
}

/// The fields of every node, in the order in which a panel shows them: the name, `visible` and
/// `enabled` (which head the table of attributes), the transform, and the rest of that table.
static OWN_FIELDS: LazyLock<Vec<OwnField>> = LazyLock::new(|| {
    let name = OwnField::new(
        "name",
        "Name",
        |node| node.name().to_owned(),
        |node, name| _ = node.set_name(name),
    );
    let [visible, enabled, other_attributes @ ..] = with_field_attributes!(attribute_fields);
    let transform = [
        OwnField::new(
            "position",
            "Position",
            |node| Position(node.precise_position()),
            |node, to| _ = node.move_to(to.0),
        )
        .step(0.1),
        OwnField::new("rotation", "Rotation", euler_degrees, set_euler_degrees).step(1.0),
        OwnField::new(
            "scale",
            "Scale",
            |node| node.scale(),
            |node, scale| _ = node.set_scale(scale),
        )
        .step(0.1),
        OwnField::new(
            "pivot",
            "Pivot",
            |node| node.pivot(),
            |node, pivot| _ = node.set_pivot(pivot),
        )
        .step(0.1),
    ];
    let first = [name, visible, enabled].into_iter();
    first.chain(transform).chain(other_attributes).collect()
});

/// The type of the `position` field. It is in f64, but refuses a value that overflows an f32.
struct Position([f64; 3]);

impl FieldType for Position {
    const KIND: FieldKind = FieldKind::Vector;

    fn into_value(self) -> FieldValue {
        self.0.into()
    }

    fn from_value(value: &FieldValue) -> Option<Self> {
        Vec3::from_value(value).and(FieldType::from_value(value).map(Self))
    }
}

/// A node's Euler angles in degrees, in the order of their axes: pitch (X), yaw (Y) and roll (Z).
fn euler_degrees(node: &NodeRef<'_>) -> Vec3 {
    let [yaw, pitch, roll] = node.rotation().to_euler().to_degrees();
    Vec3::new(pitch, yaw, roll)
}

fn set_euler_degrees(node: &mut NodeMut<'_>, about: Vec3) {
    node.set_rotation(Euler::from_degrees(about.y, about.x, about.z));
}

/// # Fields
///
/// These are made for panels, not for every frame: they allocate, and each builds the
/// [properties](crate::Component::properties) of the components that it looks at.
impl NodeRef<'_> {
    /// What a property panel can edit: the node's own fields, then each component's.
    ///
    /// These are its own, and a later release may add more:
    ///
    /// | [Kind](Field::kind) | Ids |
    /// |---|---|
    /// | Text | `name` |
    /// | Vector | `position`, `rotation`, `scale`, `pivot` |
    /// | Number | `opacity`, from 0 to 1 |
    /// | Integer | `render_order`, `sub_order` |
    /// | Mask | `layers`, `collision_layer`, `collision_mask` |
    /// | Choice | `authority`, `hit_mode` |
    /// | Bool | `visible`, `enabled`, `blended`, `clips`, `casts_shadow`, `receives_shadow`, `never_culled`, `pickable`, `collidable`, `trigger` |
    ///
    /// `position` is the [f64 one](Self::precise_position), and so an explicit matrix's translation
    /// while there is one. Like [`translate`](NodeMut::translate), a write to it keeps the rest of
    /// an explicit matrix, and the precision of an f64 position.
    ///
    /// `rotation` holds the [`Euler`] angles in degrees: pitch, yaw and roll, which are about X, Y
    /// and Z.
    pub fn fields(&self) -> Vec<Field> {
        let own = OWN_FIELDS.iter().map(|own| own.field.clone());
        let components = self.components().flat_map(|component| component.0.fields());
        own.chain(components).collect()
    }

    /// The value of the field with this [id](Field::id).
    ///
    /// # Errors
    /// [`Error::UnknownField`].
    pub fn field(&self, id: &str) -> Result<FieldValue, Error> {
        let own = OwnField::find(id).map(|own| (own.get)(self));
        let value = own.or_else(|| self.components().find_map(|c| c.0.field(id)));
        value.ok_or(Error::UnknownField)
    }
}

/// # Fields
impl NodeMut<'_> {
    /// Writes the field with this [id](Field::id), at the cost of its setter.
    ///
    /// Giving one of the node's own fields the value that it has does nothing. So a panel may write
    /// them all back, and lose neither a shear nor precision.
    ///
    /// # Errors
    /// [`Error::UnknownField`], [`Error::WrongFieldKind`] and [`Error::FieldOutOfRange`].
    pub fn set_field(
        &mut self,
        id: &str,
        value: impl Into<FieldValue>,
    ) -> Result<&mut Self, Error> {
        let value = value.into();
        if let Some(own) = OwnField::find(id) {
            if !(own.get)(&self.as_ref()).is_same(&value) {
                (own.set)(&own.field, self, &value)?;
            }
            return Ok(self);
        }
        let node = self.id();
        if self.scene.is_recording() {
            let owner = self
                .scene
                .tables
                .components
                .all(node.slot())
                .find(|c| c.field(id).is_some());
            owner
                .map(|c| c.kind())
                .into_iter()
                .for_each(|kind| self.scene.keep_component(node, kind));
        }
        let written = self
            .scene
            .tables
            .components
            .all_mut(node.slot())
            .find_map(|c| {
                let outcome = c.set_field(id, &value)?;
                Some(outcome.map(|()| c.kind()))
            });
        let kind = written.ok_or(Error::UnknownField)??;
        self.scene.changes.component_changed(node, kind);
        Ok(self)
    }
}
