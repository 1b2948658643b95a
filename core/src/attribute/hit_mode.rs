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
    Geometry,
    /// The geometry's [alpha mask](crate::AlphaMask), where the ray enters the box.
    Pixel,
    /// None: the renderer picks it from an id buffer.
    Gpu,
}

impl HitMode {
    pub(crate) const ALL: [Self; 5] = [
        Self::Automatic,
        Self::Bounds,
        Self::Geometry,
        Self::Pixel,
        Self::Gpu,
    ];
    pub(crate) const NAMES: [&str; 5] = ["automatic", "bounds", "geometry", "pixel", "gpu"];
}
