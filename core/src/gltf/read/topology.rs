//! A primitive's `mode`: how its vertices, in the order in which they are drawn, make elements.

use super::schema::Primitive;
use crate::gltf::json::Uint;

/// The greatest index of each type.
const RESTARTS: [u32; 3] = [u8::MAX as u32, u16::MAX as u32, u32::MAX];

/// The variants are in the order of their numbers in a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Topology {
    Points,
    Lines,
    LineLoop,
    LineStrip,
    Triangles,
    TriangleStrip,
    TriangleFan,
}

impl Topology {
    /// `None` for a mode that glTF does not have.
    pub(super) fn of(primitive: &Primitive) -> Option<Self> {
        Some(match primitive.mode.map(Uint::get) {
            Some(0) => Self::Points,
            Some(1) => Self::Lines,
            Some(2) => Self::LineLoop,
            Some(3) => Self::LineStrip,
            Some(4) | None => Self::Triangles,
            Some(5) => Self::TriangleStrip,
            Some(6) => Self::TriangleFan,
            Some(_) => return None,
        })
    }

    /// How many corners each element has.
    pub(super) fn corners(self) -> usize {
        match self {
            Self::Points => 1,
            Self::Lines | Self::LineLoop | Self::LineStrip => 2,
            Self::Triangles | Self::TriangleStrip | Self::TriangleFan => 3,
        }
    }

    fn is_list(self) -> bool {
        matches!(self, Self::Points | Self::Lines | Self::Triangles)
    }

    /// How many elements it makes of so many vertices in a row.
    pub(super) fn element_count(self, drawn: usize) -> usize {
        match self {
            Self::LineLoop if drawn > 1 => drawn,
            _ if self.is_list() => drawn / self.corners(),
            _ => drawn.saturating_sub(self.corners() - 1),
        }
    }

    /// The elements, of `N` [corners](Self::corners) each, that it makes of the vertices in `order`.
    /// There are `vertex_count` vertices, but an element may name others.
    pub(super) fn assemble<const N: usize>(
        self,
        order: &[u32],
        vertex_count: usize,
    ) -> impl Iterator<Item = [u32; N]> {
        // A graphics API starts a new strip, loop or fan at the greatest index of a type.
        let restarts = move |vertex: &u32| {
            !self.is_list() && *vertex as usize >= vertex_count && RESTARTS.contains(vertex)
        };
        order.split(restarts).flat_map(move |run| {
            let position = move |element: usize, corner: usize| match self {
                Self::Points | Self::Lines | Self::Triangles => N * element + corner,
                Self::LineLoop | Self::LineStrip => (element + corner) % run.len(),
                // Every other triangle of a strip is turned over, so that all face one way.
                Self::TriangleStrip => element + [0, 1 + element % 2, 2 - element % 2][corner],
                Self::TriangleFan => [element + 1, element + 2, 0][corner],
            };
            (0..self.element_count(run.len()))
                .map(move |element| std::array::from_fn(|corner| run[position(element, corner)]))
        })
    }
}
