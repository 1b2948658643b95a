//! The table of plain attributes: the values that a caller sets on a node and reads back.
//!
//! Each entry of the table at the end of this file declares one attribute, in these parts:
//!
//! - `NAME: type = default`: the constant that names it in code. A default is never stored.
//! - `flag` or `column`: where a page keeps it. A `bool` is a [`Flag`], which is set while the
//!   value differs from the default. Any other type goes in an [`OptionalColumn`].
//! - `accessors`: its getter on `NodeRef` and its setter on `NodeMut`, in `node/attributes.rs`.
//!   They are written by hand, so that each has its own documentation.
//! - `field`: its id and label in a property panel, with an optional `step` and `range`.
//! - `save`: its key in a saved node's `state`, or `Elsewhere` if it is saved in another way. Keys
//!   are written in the order of this table.
//! - `in_feed`: whether a write makes the change feed report the node.
//!
//! Moves, clones, grafts, snapshots and undo copy every flag and column, so they need no entry.

use pleach_simd::{Matrix, RowMask};

use super::columns::optional_columns;
use super::shift::Shift;
use super::{Flags, Header, Location, OptionalColumn, PageRows, Span, Storage};
use crate::{AssetRefs, Authority, Collision, HitMode, Layers};

/// A `bool` attribute, which takes one bit of each row.
#[derive(Clone, Copy)]
pub(crate) struct FlagAttribute {
    pub(crate) name: &'static str,
    /// Set in the rows whose value is not the default.
    pub(crate) flag: Flag,
    pub(crate) default: bool,
    /// Whether a write makes the change feed report the node.
    pub(crate) in_feed: bool,
}

/// An attribute with a column of its own, in the pages where some row has a value.
#[derive(Clone, Copy)]
pub(crate) struct ColumnAttribute<T> {
    pub(crate) name: &'static str,
    pub(crate) column: fn(&OptionalColumns) -> &OptionalColumn<T>,
    pub(crate) column_mut: fn(&mut OptionalColumns) -> &mut OptionalColumn<T>,
    pub(crate) default: T,
    /// Whether a write makes the change feed report the node.
    pub(crate) in_feed: bool,
}

impl<T: Copy + PartialEq> ColumnAttribute<T> {
    /// A row's value.
    #[inline(always)]
    pub(crate) fn get(self, storage: &Storage, at: Location) -> T {
        self.get_in(&storage[at.page()], at.row())
    }

    /// The value of a row of a page.
    #[inline]
    pub(crate) fn get_in(self, page: &Header, row: usize) -> T {
        let column = page.attribute_columns().map(self.column);
        *column.and_then(|all| all.get(row)).unwrap_or(&self.default)
    }

    /// Writes a row's value. The caller reports the change.
    #[inline(always)]
    pub(crate) fn set(self, storage: &mut Storage, at: Location, value: T) {
        let stored = (value != self.default).then_some(value);
        storage.set_optional(at, self.column_mut, stored);
        storage.pages[at.page()].may_have_attributes |= stored.is_some();
    }

    /// Writes one value in every row of a span, and tells `changed` of them.
    pub(crate) fn fill(
        self,
        storage: &mut Storage,
        span: Span,
        value: T,
        mut changed: impl FnMut(&mut Storage, PageRows),
    ) {
        storage.for_each_page(span, |storage, part| {
            changed(storage, part);
            for row in part.rows {
                self.set(storage, Location::new(part.page, row), value);
            }
        });
    }

    /// The rows of a page whose value is not the default.
    #[inline]
    pub(crate) fn rows_with_value(self, page: &Header) -> RowMask {
        let columns = page.attribute_columns();
        columns.map_or(RowMask::NONE, |columns| (self.column)(columns).present())
    }

    /// The rows of a page whose value passes `test`. They may include dead rows.
    #[inline(always)]
    pub(crate) fn rows_where(self, page: &Header, test: impl Fn(T) -> bool) -> RowMask {
        match page.attribute_columns() {
            Some(columns) => (self.column)(columns).passing(self.default, test),
            None if test(self.default) => RowMask::ALL,
            None => RowMask::NONE,
        }
    }
}

/// Turns the table into a constant for each attribute, the page's flags and columns, and two macros
/// through which the property panel and the saved format list the attributes.
macro_rules! attributes {
    ($(
        $name:ident: $type:ty = $default:expr, {
            $(flag: $flag:ident,)?
            $(column: $column:ident,)?
            accessors: ($get:ident, $set:ident),
            field: $(Some($id:literal, $label:literal $(, $option:ident: $value:expr)*))? $(None)?,
            save: $(Key($key:literal))? $(Elsewhere)?,
            in_feed: $in_feed:literal,
        }
    )*) => {
        $($(
            pub(crate) const $name: FlagAttribute = FlagAttribute {
                name: stringify!($name),
                flag: Flag::$flag,
                default: $default,
                in_feed: $in_feed,
            };
        )?)*

        $($(
            pub(crate) const $name: ColumnAttribute<$type> = ColumnAttribute {
                name: stringify!($name),
                column: |columns| &columns.$column,
                column_mut: |columns| &mut columns.$column,
                default: $default,
                in_feed: $in_feed,
            };
        )?)*

        /// A one-bit property of a row. A new node has no flags but those that it inherits.
        ///
        /// The busiest inherited flags come first, so that a page's mask of each shares a cache line with that
        /// of the flag that it stands for.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Flag {
            /// The node or an ancestor is hidden.
            HiddenInTree,
            /// The node or an ancestor is disabled.
            DisabledInTree,
            /// The node or an ancestor is a clip.
            ClipInTree,
            /// The node has a skin. Posing writes its stored box, even in a scene that keeps no others.
            Skinned,
            $($($flag,)?)*
            /// The node or an ancestor is the root of a level of detail.
            LevelInTree,
            /// One such level is not the finest of its group.
            CoarseInTree,
            /// The node is the root of a level of detail.
            Level,
            /// That level is not the finest of its group.
            Coarse,
        }

        const _: () = assert!((Flag::Coarse as usize) < Flags::CAPACITY, "widen `Flags`");

        optional_columns! {
            /// A local matrix that overrides the transform and the pivot. The transform then holds
            /// the parts that come nearest to the matrix.
            matrix: Matrix,
            /// The point that the node turns and scales about.
            pivot: [f32; 3],
            /// A position in f64: see [`large_world`](super::large_world).
            precise: [f64; 3],

            $($($column: $type,)?)*
        }

        impl OptionalColumns {
            /// Whether the column of any attribute has a value.
            pub(super) fn has_attributes(&self) -> bool {
                false $($(|| !self.$column.present().is_empty())?)*
            }
        }

        /// Calls the macro `consumer` with the attributes that have a field.
        macro_rules! with_field_attributes {
            ($consumer:ident) => {
                $consumer! { $($(($id, $label, $get, $set $(, $option: $value)*))?)* }
            };
        }
        pub(crate) use with_field_attributes;

        /// Calls the macro `consumer` with the attributes that have a save key.
        #[cfg(feature = "gltf")]
        macro_rules! with_saved_attributes {
            ($consumer:ident) => {
                $consumer! { $($(($key, $name, $type, $get, $set))?)* }
            };
        }
        #[cfg(feature = "gltf")]
        pub(crate) use with_saved_attributes;
    };
}

// Types are written as full paths, because `with_field_attributes` and `with_saved_attributes`
// expand to them in other modules.
attributes! {
    // Saved as `KHR_node_visibility`, which other programs read too.
    VISIBLE: bool = true, {
        flag: Hidden,
        accessors: (is_visible, set_visible),
        field: Some("visible", "Visible"),
        save: Elsewhere,
        in_feed: true,
    }
    ENABLED: bool = true, {
        flag: Disabled,
        accessors: (is_enabled, set_enabled),
        field: Some("enabled", "Enabled"),
        save: Key("enabled"),
        in_feed: true,
    }
    AUTHORITY: crate::Authority = Authority::Manual, {
        column: authority,
        accessors: (authority, set_authority),
        field: Some("authority", "Authority"),
        save: Key("authority"),
        in_feed: false,
    }
    LAYERS: crate::Layers = Layers::DEFAULT, {
        column: layers,
        accessors: (layers, set_layers),
        field: Some("layers", "Layers"),
        save: Key("layers"),
        in_feed: true,
    }
    OPACITY: f32 = 1.0, {
        column: opacity,
        accessors: (opacity, set_opacity),
        field: Some("opacity", "Opacity", step: 0.01, range: 0.0..=1.0),
        save: Key("opacity"),
        in_feed: true,
    }
    BLENDED: bool = false, {
        flag: Blended,
        accessors: (is_blended, set_blended),
        field: Some("blended", "Blended"),
        save: Key("blended"),
        in_feed: true,
    }
    RENDER_ORDER: i32 = 0, {
        column: render_order,
        accessors: (render_order, set_render_order),
        field: Some("render_order", "Render order", step: 1.0),
        save: Key("renderOrder"),
        in_feed: true,
    }
    SUB_ORDER: i32 = 0, {
        column: sub_order,
        accessors: (sub_order, set_sub_order),
        field: Some("sub_order", "Sub-order", step: 1.0),
        save: Key("subOrder"),
        in_feed: true,
    }
    CLIPS: bool = false, {
        flag: Clip,
        accessors: (clips, set_clips),
        field: Some("clips", "Clips descendants"),
        save: Key("clip"),
        in_feed: true,
    }
    CASTS_SHADOW: bool = true, {
        flag: CastsNoShadow,
        accessors: (casts_shadow, set_casts_shadow),
        field: Some("casts_shadow", "Casts shadow"),
        save: Key("castShadow"),
        in_feed: true,
    }
    RECEIVES_SHADOW: bool = true, {
        flag: ReceivesNoShadow,
        accessors: (receives_shadow, set_receives_shadow),
        field: Some("receives_shadow", "Receives shadow"),
        save: Key("receiveShadow"),
        in_feed: true,
    }
    NEVER_CULLED: bool = false, {
        flag: NeverCull,
        accessors: (is_never_culled, set_never_culled),
        field: Some("never_culled", "Never culled"),
        save: Key("neverCull"),
        in_feed: true,
    }
    OCCLUDED: bool = false, {
        flag: Occluded,
        accessors: (is_occluded, set_occluded),
        field: None,
        save: Key("occluded"),
        in_feed: true,
    }
    PICKABLE: bool = true, {
        flag: NotPickable,
        accessors: (is_pickable, set_pickable),
        field: Some("pickable", "Pickable"),
        save: Key("pickable"),
        in_feed: true,
    }
    HIT_MODE: crate::HitMode = HitMode::Automatic, {
        column: hit_mode,
        accessors: (hit_mode, set_hit_mode),
        field: Some("hit_mode", "Hit mode"),
        save: Key("hitMode"),
        in_feed: true,
    }
    COLLIDABLE: bool = true, {
        flag: NotCollidable,
        accessors: (is_collidable, set_collidable),
        field: Some("collidable", "Collidable"),
        save: Key("collidable"),
        in_feed: true,
    }
    TRIGGER: bool = false, {
        flag: Trigger,
        accessors: (is_trigger, set_trigger),
        field: Some("trigger", "Trigger"),
        save: Key("trigger"),
        in_feed: true,
    }
    COLLISION_LAYER: crate::Layers = Layers::from_bits(Collision::DEFAULT.layer), {
        column: collision_layer,
        accessors: (collision_layer, set_collision_layer),
        field: Some("collision_layer", "Collision layer"),
        save: Key("collisionLayer"),
        in_feed: true,
    }
    COLLISION_MASK: crate::Layers = Layers::from_bits(Collision::DEFAULT.mask), {
        column: collision_mask,
        accessors: (collision_mask, set_collision_mask),
        field: Some("collision_mask", "Collision mask"),
        save: Key("collisionMask"),
        in_feed: true,
    }
    // Saved as `refs`, beside `state`, because most imported nodes have these and nothing else.
    ASSET_REFS: crate::AssetRefs = AssetRefs::NONE, {
        column: asset_refs,
        accessors: (asset_refs, set_asset_refs),
        field: None,
        save: Elsewhere,
        in_feed: true,
    }
    BATCH_KEY: Option<u32> = None, {
        column: batch_key,
        accessors: (batch_key, set_batch_key),
        field: None,
        save: Elsewhere,
        in_feed: true,
    }
    // Not saved: it means nothing without the document in memory.
    SOURCE_NODE: Option<crate::types::SourceNode> = None, {
        column: source_node,
        accessors: (source_node, set_source_node),
        field: None,
        save: Elsewhere,
        in_feed: false,
    }
}
