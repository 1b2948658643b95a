//! Frames that each stream one tile in and one out.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use rand::Rng;

use super::{Host, Materials, with_update};
use crate::meter::{self, heap_bytes};
use crate::subject::VALID;
use crate::{Contender, Pleach, Shape};

const TILE_NODES: usize = 5000;
const RESIDENT_TILES: usize = 8;

pub(crate) struct Streamed {
    pub(crate) median: Duration,
    pub(crate) worst: Duration,
    /// The scene's heap bytes before the first frame, at the most between frames, and at the end.
    pub(crate) bytes: [usize; 3],
}

/// Each frame spawns a tile under a random node, despawns the oldest tile, and updates.
pub(crate) fn stream(materials: &Materials, frames: usize) -> Result<Streamed> {
    let tile = Shape::Tree4.generate(TILE_NODES);
    let mut random = crate::seeded("stream");
    let mut resident = VecDeque::with_capacity(RESIDENT_TILES + 1);
    let mut times = Vec::with_capacity(frames);

    let mut host = Host::new(&materials.host, materials.backend);
    let mut anchor = || Some(host.nodes[random.random_range(0..host.nodes.len())]);
    for _ in 0..RESIDENT_TILES {
        resident.push_back(host.pleach.spawn_forest(anchor(), &tile)[0]);
    }
    host.pleach.update();

    let start = heap_bytes();
    let mut peak = start;
    for _ in 0..frames {
        let anchor = anchor();
        times.push(with_update(&mut host.pleach, |pleach: &mut Pleach| {
            resident.push_back(pleach.spawn_forest(anchor, &tile)[0]);
            let oldest = resident.pop_front().expect("a tile was just added");
            pleach.scene.despawn_tree(oldest).expect(VALID);
        }));
        peak = peak.max(heap_bytes());
    }
    let end = heap_bytes();
    host.check(RESIDENT_TILES * TILE_NODES)?;

    drop(host.pleach);
    let harness = heap_bytes();
    Ok(Streamed {
        median: meter::median(&mut times),
        worst: times.into_iter().max().unwrap_or_default(),
        bytes: [start, peak, end].map(|bytes| bytes.saturating_sub(harness)),
    })
}
