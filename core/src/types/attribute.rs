//! The value types of nodes' attributes.

use std::fmt;
use std::ops::{
    BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Not, Sub, SubAssign,
};

/// A set of the 32 layers. A view or a filter takes the nodes that share one with it.
///
/// [`Scene::define_layer`](crate::Scene::define_layer) gives layers names. `a - b` is the layers of
/// `a` that are not in `b`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Layers(u32);

impl Layers {
    /// No layer.
    pub const NONE: Self = Self(0);
    /// The first layer, named "default", which a new node is on.
    pub const DEFAULT: Self = Self(1);
    /// Every layer.
    pub const ALL: Self = Self(u32::MAX);

    /// The layers whose bits are set.
    #[inline]
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// One bit for each layer.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.0
    }

    /// Whether it has no layer.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether it has every layer of `other`.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether the two have a layer in common.
    #[inline]
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl Default for Layers {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl From<u32> for Layers {
    #[inline]
    fn from(bits: u32) -> Self {
        Self(bits)
    }
}

impl From<Layers> for u32 {
    #[inline]
    fn from(layers: Layers) -> Self {
        layers.0
    }
}

/// Implements binary operators for [`Layers`], each with its assigning form.
macro_rules! operators {
    ($($trait:ident $method:ident, $assign_trait:ident $assign:ident, $bits:expr;)*) => {$(
        impl $trait for Layers {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self($bits(self.0, other.0))
            }
        }

        impl $assign_trait for Layers {
            #[inline]
            fn $assign(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    )*};
}

operators! {
    BitAnd bitand, BitAndAssign bitand_assign, u32::bitand;
    BitOr bitor, BitOrAssign bitor_assign, u32::bitor;
    BitXor bitxor, BitXorAssign bitxor_assign, u32::bitxor;
    Sub sub, SubAssign sub_assign, |a: u32, b: u32| a & !b;
}

impl Not for Layers {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl fmt::Debug for Layers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Layers({:#b})", self.0)
    }
}

/// What a node is, and what it collides with, as two sets of 32 groups.
///
/// These groups have nothing to do with [`Layers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Collision {
    /// The groups that it is in.
    pub layer: u32,
    /// The groups that it collides with.
    pub mask: u32,
}

impl Collision {
    /// In the first group, and colliding with all.
    pub const DEFAULT: Self = Self::new(1, u32::MAX);

    /// The pair of these sets.
    #[inline]
    pub const fn new(layer: u32, mask: u32) -> Self {
        Self { layer, mask }
    }

    /// Whether each one's layer meets the other's mask.
    #[inline]
    pub const fn interacts_with(self, other: Self) -> bool {
        (self.layer & other.mask != 0) & (other.layer & self.mask != 0)
    }
}

impl Default for Collision {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// A system that writes transforms. Each node's transform is owned by one.
///
/// See [`NodeMut::write_as`](crate::NodeMut::write_as).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Authority {
    /// The application's own code, which makes every plain write.
    #[default]
    Manual,
    /// An animation player.
    Animation,
    /// A controller that moves a body which physics does not.
    Kinematic,
    /// A physics simulation.
    Physics,
    /// A mix of animation and physics.
    Blended,
    /// A constraint, such as one that makes a camera follow.
    Constraint,
    /// Another machine.
    Network,
}

impl Authority {
    /// Every variant, indexed by discriminant.
    pub(crate) const ALL: [Self; 7] = [
        Self::Manual,
        Self::Animation,
        Self::Kinematic,
        Self::Physics,
        Self::Blended,
        Self::Constraint,
        Self::Network,
    ];
    /// The variants' names, in the same order as [`Self::ALL`].
    pub(super) const NAMES: [&str; 7] = [
        "manual",
        "animation",
        "kinematic",
        "physics",
        "blended",
        "constraint",
        "network",
    ];
}

impl fmt::Display for Authority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize])
    }
}

/// What a pick tests a node by, once the ray has met its box.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HitMode {
    /// The geometry's triangles, lines and points, or without any, the box. An alpha mask cuts holes
    /// in the triangles or the box.
    #[default]
    Automatic,
    /// The box alone, turned and stretched with the node. It is one box for all instances.
    Bounds,
    /// The geometry's [triangles](crate::Triangles), and not its lines or points.
    Triangles,
    /// The geometry's [alpha mask](crate::AlphaMask), where the ray enters the box, or that of an
    /// instance.
    AlphaMask,
    /// None: the renderer picks it from an id buffer.
    Gpu,
}

impl HitMode {
    /// Every variant, indexed by discriminant.
    pub(crate) const ALL: [Self; 5] = [
        Self::Automatic,
        Self::Bounds,
        Self::Triangles,
        Self::AlphaMask,
        Self::Gpu,
    ];
    /// The variants' names, in the same order as [`Self::ALL`].
    pub(super) const NAMES: [&str; 5] = ["automatic", "bounds", "triangles", "alpha mask", "gpu"];
}

impl fmt::Display for HitMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize])
    }
}

/// The node of a glTF file that a node is an import of. Clones keep it, so a save can give each what
/// only the file holds for that node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SourceNode {
    /// Tells one file from another.
    pub(crate) document: u32,
    pub(crate) index: u32,
}

/// What [`AssetRefs`] stores for an absent index.
const NO_INDEX: u32 = u32::MAX;

/// What a node draws, sees with or shines with, as indexes into the file that it came from.
///
/// The scene keeps and saves them, and never looks at them. `u32::MAX` stands for none.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct AssetRefs {
    file: u32,
    mesh: u32,
    camera: u32,
    light: u32,
    skin: u32,
}

/// Gives [`AssetRefs`] a getter and a `with_` method for each index, and its `Debug`.
macro_rules! asset_indexes {
    ($($(#[$doc:meta])* $name:ident, $with:ident;)*) => {
        impl AssetRefs {
            /// No index at all.
            pub const NONE: Self = Self { $($name: NO_INDEX,)* };

            $(
                $(#[$doc])*
                #[inline]
                pub fn $name(&self) -> Option<u32> {
                    (self.$name != NO_INDEX).then_some(self.$name)
                }

                #[doc = concat!(
                    "A copy with [`", stringify!($name), "`](Self::", stringify!($name), ") ",
                    "replaced."
                )]
                #[inline]
                pub fn $with(self, index: Option<u32>) -> Self {
                    let $name = index.unwrap_or(NO_INDEX);
                    Self { $name, ..self }
                }
            )*
        }

        impl fmt::Debug for AssetRefs {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct("AssetRefs")
                    $(.field(stringify!($name), &self.$name()))*
                    .finish()
            }
        }
    };
}

asset_indexes! {
    /// The caller's number for the file, where a scene draws on several.
    file, with_file;
    /// The mesh.
    mesh, with_mesh;
    /// The camera.
    camera, with_camera;
    /// The light.
    light, with_light;
    /// The skin.
    skin, with_skin;
}

impl Default for AssetRefs {
    fn default() -> Self {
        Self::NONE
    }
}
