use std::fmt;

const NONE: u32 = u32::MAX;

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

macro_rules! index {
    ($($(#[$doc:meta])* $name:ident, $with:ident;)*) => {
        impl AssetRefs {
            /// No index at all.
            pub const NONE: Self = Self { $($name: NONE,)* };

            $(
                $(#[$doc])*
                #[inline]
                pub fn $name(&self) -> Option<u32> {
                    (self.$name != NONE).then_some(self.$name)
                }

                #[doc = concat!("These with another [`", stringify!($name), "`](Self::", stringify!($name), ").")]
                #[inline]
                pub fn $with(self, index: Option<u32>) -> Self {
                    let $name = index.unwrap_or(NONE);
                    Self { $name, ..self }
                }
            )*
        }

        impl fmt::Debug for AssetRefs {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct("AssetRefs")$(.field(stringify!($name), &self.$name()))*.finish()
            }
        }
    };
}

index! {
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
