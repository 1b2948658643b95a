//! Levels of detail: other geometries for a geometry, and subtrees of which a view draws one.

mod geometry;
mod groups;

pub(crate) use self::geometry::GeometryLevels;
pub use self::groups::LevelGroup;
pub(crate) use self::groups::{LevelGroups, Membership, PlacedGroup};
use crate::{Error, Limit};

/// How many levels a geometry or a group can have.
pub(crate) const MAX_LEVELS: usize = Limit::Levels.max();

/// One level of detail: a geometry, or the root of a subtree.
///
/// In a list of levels the finest comes first, and a view draws the first whose minimum size the node
/// [reaches](crate::View::level_size). Below the last one's it draws nothing, so give that one zero to draw
/// at any distance.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Level<T> {
    /// What is drawn.
    pub content: T,
    /// As a share of the viewport's height.
    pub min_size: f32,
}

impl<T> Level<T> {
    /// Draws `content` down to a size.
    pub fn new(content: T, min_size: f32) -> Self {
        Self { content, min_size }
    }
}

/// The sizes at which a list of levels switches. Those after the last are zero.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Switches([f32; MAX_LEVELS]);

impl Switches {
    pub(crate) fn of<T>(levels: &[Level<T>]) -> Result<Self, Error> {
        if levels.len() > MAX_LEVELS {
            return Err(Error::Limit(Limit::Levels));
        }
        let (mut sizes, mut most) = ([0.0; MAX_LEVELS], f32::MAX);
        for (size, level) in sizes.iter_mut().zip(levels) {
            if !(0.0..=most).contains(&level.min_size) {
                return Err(Error::InvalidLevelSizes);
            }
            (*size, most) = (level.min_size, level.min_size);
        }
        Ok(Self(sizes))
    }

    /// The index of the level for the square of a size. It is the number of levels if none is drawn, and
    /// zero for a NaN.
    #[inline(always)]
    pub(crate) fn level_at(&self, squared_size: f32) -> u8 {
        let passed = self.0.map(|least| u32::from(squared_size < least * least));
        passed.iter().sum::<u32>() as u8
    }
}
