/// What a node is, and what it collides with, as two sets of 32 groups.
///
/// These groups have nothing to do with [`Layers`](crate::Layers).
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
