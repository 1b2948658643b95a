//! The nearest hit of each ray, from the tiles' grids and then from a grid of actors.

use rayon::prelude::*;

use super::actors::Actors;
use super::grid::{Grid, Segment};
use super::parts::Parts;
use super::tile::LoadedTile;
use crate::game::meshes::Meshes;
use crate::game::output::Hit;
use crate::game::script::Ray;

pub(super) fn cast(
    meshes: &Meshes,
    tiles: &[LoadedTile],
    actors: &Actors,
    actor_grid: &mut Grid,
    rays: &[Ray],
    hits: &mut [Option<Hit>],
) {
    // One thread fills the grid while the others start on the scenery, which does not need it.
    rayon::join(
        || actor_grid.fill(actors.all.iter().map(|actor| actor.bounds)),
        || {
            let rays = hits.par_iter_mut().zip(rays);
            rays.for_each_init(Vec::new, |crossed, (hit, ray)| {
                *hit = hit_scenery(meshes, tiles, ray, crossed);
            });
        },
    );
    hits.par_iter_mut().zip(rays).for_each(|(hit, ray)| {
        let length = hit.map_or(ray.length, |hit| hit.distance);
        let mut ray = Segment::new(ray.origin, ray.direction, length);
        actor_grid.walk(&mut ray, |index, ray| {
            let actor = &actors.all[index];
            if ray.entry(&actor.bounds).is_some() {
                for row in actor.rows.clone() {
                    *hit = hit_part(meshes, &actors.parts, row, ray).or(*hit);
                }
            }
        });
    });
}

/// A tile that a ray enters.
struct Crossing<'a> {
    distance: f32,
    tile: &'a LoadedTile,
}

fn hit_scenery<'a>(
    meshes: &Meshes,
    tiles: &'a [LoadedTile],
    ray: &Ray,
    crossed: &mut Vec<Crossing<'a>>,
) -> Option<Hit> {
    let mut ray = Segment::new(ray.origin, ray.direction, ray.length);
    crossed.clear();
    crossed.extend(tiles.iter().filter_map(|tile| {
        let distance = ray.entry(&tile.grid.bounds)?;
        Some(Crossing { distance, tile })
    }));
    crossed.sort_unstable_by(|a, b| a.distance.total_cmp(&b.distance));
    let mut hit = None;
    for Crossing { tile, .. } in crossed {
        tile.grid.walk(&mut ray, |row, ray| {
            hit = hit_part(meshes, &tile.parts, row, ray).or(hit);
        });
    }
    hit
}

/// Tests a part's box in its own space, or a skinned one's in the world. A hit ends the ray there.
#[inline]
fn hit_part(meshes: &Meshes, parts: &Parts, row: usize, ray: &mut Segment) -> Option<Hit> {
    let mut distance = ray.entry(&parts.boxes[row])?;
    let (look, world) = (parts.looks[row], &parts.worlds[row]);
    if !look.is_skinned {
        let to_local = world.matrix3.inverse();
        let origin = to_local * (ray.origin - world.translation);
        let local = Segment::new(origin, to_local * ray.direction, ray.length);
        distance = local.entry(&meshes[look.mesh].geometry.bounds())?;
    }
    ray.length = distance;
    let slot = parts.slot(row);
    Some(Hit { slot, distance })
}
