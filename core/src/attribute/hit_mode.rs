use std::fmt;

/// What a pick tests a node by, once the ray has met its box.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HitMode {
    /// The box, refined by the triangles and the alpha mask if the geometry has them.
    #[default]
    Automatic,
    /// The box alone, turned and stretched with the node.
    Bounds,
    /// The geometry's [triangles](crate::Triangles).
    Triangles,
    /// The geometry's [alpha mask](crate::AlphaMask), where the ray enters the box.
    AlphaMask,
    /// None: the renderer picks it from an id buffer.
    Gpu,
}

impl HitMode {
    pub(crate) const ALL: [Self; 5] = [
        Self::Automatic,
        Self::Bounds,
        Self::Triangles,
        Self::AlphaMask,
        Self::Gpu,
    ];
    pub(crate) const NAMES: [&str; 5] = ["automatic", "bounds", "triangles", "alpha mask", "gpu"];
}

impl fmt::Display for HitMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize])
    }
}
