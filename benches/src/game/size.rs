//! How much of everything a game has.

/// The nodes that the figures below are for.
const FULL_NODES: f64 = 1e6;

/// Tiles along each side of the world.
pub(super) const TILES_A_SIDE: usize = 8;
pub(super) const TILES: usize = TILES_A_SIDE * TILES_A_SIDE;

pub(super) const MATERIALS: usize = 48;

/// A kind of actor: an object that moves in every frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// A character of 75 nodes.
    Human,
    /// A character of 22 nodes.
    Animal,
    Vehicle,
    Bullet,
}

/// One value for each [`Kind`], in the order of [`Kind::ALL`].
pub(super) type ByKind<T> = [T; Kind::ALL.len()];

impl Kind {
    pub(super) const ALL: [Self; 4] = [Self::Human, Self::Animal, Self::Vehicle, Self::Bullet];
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Size {
    /// The world's width and depth in metres. It grows so that things stay as dense.
    pub(super) side: f32,
    /// The nodes of each tile, with its root.
    pub(super) tile_nodes: usize,
    pub(super) meshes: usize,
    /// How many meshes there are to choose from for each drawn node of an actor.
    pub(super) variants: usize,
    pub(super) prefabs: usize,
    pub(super) actors: ByKind<usize>,
    /// The bullets that die in a frame, and as many are born.
    pub(super) births: usize,
    /// The rays of a frame.
    pub(super) rays: usize,
}

impl Size {
    /// The game of about this many nodes.
    pub(super) fn of(nodes: usize) -> Self {
        let share = nodes as f64 / FULL_NODES;
        let scaled = |full: usize| ((full as f64 * share).round() as usize).max(1);
        Self {
            side: 2000.0 * share.sqrt() as f32,
            tile_nodes: scaled(600_000 / TILES),
            // Even the smallest game has scenery of every material.
            meshes: scaled(3400).max(2 * MATERIALS),
            variants: scaled(16),
            prefabs: scaled(400).max(8),
            actors: Kind::ALL.map(|kind| match kind {
                Kind::Human => scaled(4000),
                Kind::Animal | Kind::Vehicle => scaled(2000),
                Kind::Bullet => scaled(20_000),
            }),
            births: scaled(500),
            rays: scaled(2000),
        }
    }
}
