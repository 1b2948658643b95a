//! The game as a good engine programmer writes it for this one scene: arrays, glam and rayon.
//!
//! It keeps no tree. A model is baked into its joints and its *parts*, the nodes that have a mesh.
//! A tile is placed once, when it loads. One parallel pass takes each actor from its clips to the
//! GPU's buffers. Every ratio of the game is to this code: do not make it slower.

mod parts;
mod grid;
mod tile;
mod actors;
mod cull;
mod rays;

use super::Side;
use super::assets::Assets;
use super::output::{Output, Slot};
use super::script::{Input, Start};
use super::size::TILES;
use super::stopwatch::{Stage, Stopwatch};
use actors::Actors;
use cull::Culler;
use grid::Grid;
use parts::{BakedModel, Parts};
use tile::LoadedTile;

pub(super) use parts::Part;

pub(super) struct Plain {
    scenery: Vec<BakedModel>,
    /// By square. Each has a fixed range of slots, and the actors' slots come after them all.
    tiles: Vec<LoadedTile>,
    slots_a_tile: usize,
    actors: Actors,
    /// Of whole actors, made anew in each frame.
    actor_grid: Grid,
    culler: Culler,
    pub(super) output: Output,
}

impl Plain {
    pub(super) fn new(assets: &Assets, start: &Start) -> Self {
        let scenery = Vec::from_iter(assets.scenery.iter().map(BakedModel::new));
        let slots_a_tile = assets.size.tile_nodes;
        let mut output = Output::new(assets, assets.meshes.ids().collect());
        output.gpu.resize(TILES * slots_a_tile);
        let tiles = Vec::from_iter(start.tiles.iter().map(|tile| {
            let mut loaded = LoadedTile::new(Slot((tile.square * slots_a_tile) as u32));
            loaded.load(&assets.meshes, &scenery, tile, &mut output.gpu);
            loaded
        }));
        Self {
            scenery,
            tiles,
            slots_a_tile,
            actors: Actors::new(assets, &start.actors, &mut output.gpu),
            actor_grid: Grid::new(Actors::CELL_SIZE),
            culler: Culler::default(),
            output,
        }
    }

    /// The part that has a slot, for the check.
    pub(super) fn part(&self, slot: Slot) -> Part {
        self.parts_with(slot).get(slot)
    }

    /// The centre of its bounding sphere.
    pub(super) fn center(&self, slot: Slot) -> glam::Vec3A {
        self.parts_with(slot).center_of(slot)
    }

    fn parts_with(&self, slot: Slot) -> &Parts {
        let tile = self.tiles.get(slot.index() / self.slots_a_tile);
        tile.map_or(&self.actors.parts, |tile| &tile.parts)
    }
}

impl Side for Plain {
    fn play(&mut self, assets: &Assets, input: &Input, watch: &mut Stopwatch) {
        let Output { gpu, views, hits } = &mut self.output;
        let (meshes, tiles, actors) = (&assets.meshes, &mut self.tiles, &mut self.actors);
        watch.time(Stage::Churn, || {
            if let Some(tile) = &input.tile {
                tiles[tile.square].load(meshes, &self.scenery, tile, gpu);
            }
            actors.replace_bullets(meshes, &input.births, gpu);
        });
        watch.time(Stage::Update, || actors.update(assets, input, gpu));
        watch.time(Stage::Batches, || {
            self.culler.cull(&input.views, tiles, &actors.parts);
            self.culler.batch(meshes, views);
        });
        watch.time(Stage::Rays, || {
            let grid = &mut self.actor_grid;
            rays::cast(meshes, tiles, actors, grid, &input.rays, hits);
        });
    }

    fn drawn_slots(&self) -> Vec<Slot> {
        let tiles = self.tiles.iter().map(|tile| &tile.parts);
        let all = tiles.chain([&self.actors.parts]);
        all.flat_map(Parts::slots).collect()
    }
}
