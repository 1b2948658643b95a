//! What happens in the game: the seeded level, and then the input of each frame.

use std::f32::consts::TAU;
use std::iter;

use glam::{DVec3, Vec3, Vec3A};
use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::animation::{Animation, Fade, Playback, Pose};
use super::assets::{Assets, CLIPS_A_RIG, Model, SceneryId};
use super::meshes::Variant;
use super::size::{ByKind, Kind, Size, TILES, TILES_A_SIDE};
use super::views::{VIEWS, Viewpoint};
use crate::Random;

pub(super) const FRAMES_A_SECOND: f32 = 60.0;

pub(super) const FRAMES_A_TILE: usize = 10;

/// A character starts a new clip this often, and spends the first fifth of that fading it in.
const FRAMES_A_CLIP: usize = 75;
const FRAMES_A_FADE: usize = FRAMES_A_CLIP / 5;

/// Rays have these lengths by turns, in metres.
const RAY_LENGTHS: [f32; 2] = [50.0, 300.0];

/// Bullets fly at this height, and rays start at it.
const EYE_HEIGHT: f32 = 1.6;

/// A ray starts this far ahead of its character, so that it cannot hit the character itself.
const RAY_CLEARANCE: f32 = 2.0;

/// A prop or a prefab, in its tile's space.
pub(super) struct Object {
    pub(super) model: SceneryId,
    pub(super) variant: Variant,
    pub(super) pose: Pose,
    pub(super) scale: Vec3,
}

pub(super) struct Tile {
    /// Which square of the world it fills.
    pub(super) square: usize,
    pub(super) center: Vec3A,
    pub(super) objects: Vec<Object>,
}

impl Tile {
    /// Half of its nodes are in prefabs and half are single props, in random order.
    fn generate(assets: &Assets, square: usize, random: &mut Random) -> Self {
        let nodes = assets.size.tile_nodes - 1;
        let (mut models, mut in_prefabs) = (Vec::new(), 0);
        loop {
            let prefab = random.random_range(1..assets.scenery.len());
            let size = assets.scenery[prefab].nodes.len();
            // Rounding to the nearest, so that even a small tile is right on average.
            if 2 * in_prefabs + size > nodes {
                break;
            }
            models.push(SceneryId(prefab));
            in_prefabs += size;
        }
        let prefabs = models.len();
        models.extend(iter::repeat_n(Assets::PROP, nodes - in_prefabs));

        let side = assets.size.side / TILES_A_SIDE as f32;
        let place = |(index, model)| {
            let variants = if index < prefabs { 1 } else { assets.props };
            let mirror = if random.random_ratio(1, 20) {
                -1.0
            } else {
                1.0
            };
            Object {
                model,
                variant: Variant::random(variants, random),
                pose: Pose::new(on_ground(side, random), random.random_range(0.0..TAU)),
                scale: Vec3::new(mirror, 1.0, 1.0) * random.random_range(0.8..1.2f32),
            }
        };
        let mut objects = Vec::from_iter(models.into_iter().enumerate().map(place));
        objects.shuffle(random);
        let middle = |index: usize| (index as f32 + 0.5) * side - assets.size.side / 2.0;
        let [x, z] = [square % TILES_A_SIDE, square / TILES_A_SIDE].map(middle);
        Self {
            square,
            center: Vec3A::new(x, 0.0, z),
            objects,
        }
    }
}

/// A random point of a square around the origin.
fn on_ground(side: f32, random: &mut Random) -> Vec3A {
    let [x, z]: [f32; 2] = random.random();
    Vec3A::new(x - 0.5, 0.0, z - 0.5) * side
}

/// An actor of the first frame. Those of one kind are numbered in the order in which they come.
pub(super) struct Spawn {
    pub(super) kind: Kind,
    pub(super) variant: Variant,
}

/// What there is before the first frame.
pub(super) struct Start {
    /// By square.
    pub(super) tiles: Vec<Tile>,
    pub(super) actors: Vec<Spawn>,
}

impl Start {
    pub(super) fn generate(assets: &Assets) -> Self {
        let (size, random) = (&assets.size, &mut crate::seeded("game start"));
        let tiles = (0..TILES).map(|square| Tile::generate(assets, square, random));
        let tiles = tiles.collect();
        let all_of = |kind| iter::repeat_n(kind, size.actors[kind as usize]);
        let mut kinds = Vec::from_iter(all_of(Kind::Human).chain(all_of(Kind::Animal)));
        kinds.shuffle(random);
        kinds.extend(all_of(Kind::Vehicle).chain(all_of(Kind::Bullet)));
        let spawn = |kind| Spawn {
            kind,
            variant: Variant::random(size.variants, random),
        };
        let actors = kinds.into_iter().map(spawn).collect();
        Self { tiles, actors }
    }
}

/// A bullet that dies, and the one that takes its number.
pub(super) struct Birth {
    pub(super) bullet: usize,
    pub(super) variant: Variant,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Ray {
    pub(super) origin: Vec3A,
    /// Of length one.
    pub(super) direction: Vec3A,
    pub(super) length: f32,
}

/// All that the game's logic has decided for one frame.
pub(super) struct Input {
    /// A new tile, which replaces the one in its square.
    pub(super) tile: Option<Tile>,
    pub(super) births: Vec<Birth>,
    /// The pose of each actor's root.
    pub(super) poses: ByKind<Vec<Pose>>,
    /// What each character plays. The other kinds have none.
    pub(super) animations: ByKind<Vec<Animation>>,
    pub(super) views: [Viewpoint; VIEWS],
    pub(super) rays: Vec<Ray>,
}

/// An actor as the game's logic sees it.
struct Agent {
    position: Vec3A,
    yaw: f32,
    /// In metres a second.
    speed: f32,
    /// In radians a second.
    turn: f32,
    /// How far ahead of the others its clips are, in seconds.
    phase: f32,
}

impl Agent {
    fn generate(kind: Kind, size: &Size, random: &mut Random) -> Self {
        let (height, speed, turn) = match kind {
            Kind::Human | Kind::Animal => (0.0, 1.5, 0.5),
            Kind::Vehicle => (1.0, 15.0, 0.3),
            Kind::Bullet => (EYE_HEIGHT, 200.0, 0.0),
        };
        Self {
            position: on_ground(size.side, random).with_y(height),
            yaw: random.random_range(0.0..TAU),
            speed,
            turn: turn * random.random_range(-1.0..1.0f32),
            phase: random.random_range(0.0..100.0),
        }
    }

    /// Moves on by a frame, and turns about at the edge of the world.
    fn step(&mut self, size: &Size) -> Pose {
        let stride = Pose::new(self.position, self.yaw).forward() * self.speed / FRAMES_A_SECOND;
        self.position += stride;
        self.yaw += self.turn / FRAMES_A_SECOND;
        let is_outside = self.position.abs().max_element() > size.side / 2.0;
        if is_outside && stride.dot(self.position) > 0.0 {
            self.yaw += TAU / 2.0;
        }
        Pose::new(self.position, self.yaw)
    }

    /// Each number is a frame further on in the round of clips, so that the fades are spread evenly.
    fn animation(&self, model: &Model, number: usize, frame: usize) -> Animation {
        let playback = |turn: usize| {
            let clip = (number + turn) % CLIPS_A_RIG;
            let seconds = self.phase + frame as f32 / FRAMES_A_SECOND;
            let seconds = seconds % model.clips[clip].duration();
            Playback { clip, seconds }
        };
        let (turn, age) = (
            (frame + number) / FRAMES_A_CLIP,
            (frame + number) % FRAMES_A_CLIP,
        );
        Animation {
            playing: playback(turn + 1),
            fade: (age < FRAMES_A_FADE).then(|| Fade {
                from: playback(turn),
                weight: 1.0 - (age + 1) as f32 / (FRAMES_A_FADE + 1) as f32,
                seconds_left: (FRAMES_A_FADE - age) as f32 / FRAMES_A_SECOND,
                is_new: age == 0,
            }),
        }
    }
}

/// The game's logic. It is not timed.
pub(super) struct Script {
    frame: usize,
    agents: ByKind<Vec<Agent>>,
    random: Random,
}

impl Script {
    pub(super) fn new(size: &Size) -> Self {
        let mut random = crate::seeded("game script");
        let agents = Kind::ALL.map(|kind| {
            let agent = |_| Agent::generate(kind, size, &mut random);
            (0..size.actors[kind as usize]).map(agent).collect()
        });
        Self {
            frame: 0,
            agents,
            random,
        }
    }

    pub(super) fn next(&mut self, assets: &Assets) -> Input {
        let size = &assets.size;
        self.frame += 1;
        let tile = self.frame.is_multiple_of(FRAMES_A_TILE).then(|| {
            let square = self.random.random_range(0..TILES);
            Tile::generate(assets, square, &mut self.random)
        });
        let births = self.fire(size);
        let step_all = |agents: &mut Vec<Agent>| agents.iter_mut().map(|a| a.step(size)).collect();
        let poses = self.agents.each_mut().map(step_all);
        Input {
            tile,
            births,
            animations: Kind::ALL.map(|kind| self.animations(assets, kind)),
            views: self.views(size),
            rays: self.rays(size, &poses),
            poses,
        }
    }

    /// Replaces random bullets.
    fn fire(&mut self, size: &Size) -> Vec<Birth> {
        let (bullets, random) = (&mut self.agents[Kind::Bullet as usize], &mut self.random);
        let mut numbers = Vec::from_iter(0..bullets.len());
        let dying = numbers.partial_shuffle(random, size.births).0;
        let replace = |&bullet: &usize| {
            bullets[bullet] = Agent::generate(Kind::Bullet, size, random);
            let variant = Variant::random(size.variants, random);
            Birth { bullet, variant }
        };
        dying.iter().map(replace).collect()
    }

    fn animations(&self, assets: &Assets, kind: Kind) -> Vec<Animation> {
        let model = &assets.actors[kind as usize];
        if model.clips.is_empty() {
            return Vec::new();
        }
        let agents = self.agents[kind as usize].iter().enumerate();
        let play = |(number, agent): (_, &Agent)| agent.animation(model, number, self.frame);
        agents.map(play).collect()
    }

    /// The camera circles above the roofs, and looks across the middle of the world.
    fn views(&self, size: &Size) -> [Viewpoint; VIEWS] {
        let (side, seconds) = (f64::from(size.side), self.frame as f32 / FRAMES_A_SECOND);
        let (sin, cos) = f64::from(0.05 * seconds).sin_cos();
        let eye = DVec3::new(cos * side / 8.0, 15.0, sin * side / 8.0);
        Viewpoint::all(eye, DVec3::ZERO, 0.5 * side, 0.23 * side)
    }

    /// Level rays, each the way that a random character faces.
    fn rays(&mut self, size: &Size, poses: &ByKind<Vec<Pose>>) -> Vec<Ray> {
        let characters = [Kind::Human, Kind::Animal].map(|kind| &poses[kind as usize][..]);
        let characters = characters.concat();
        let shoot = |length| {
            let from = characters.choose(&mut self.random).expect("there are some");
            Ray {
                origin: from.position.with_y(EYE_HEIGHT) + from.forward() * RAY_CLEARANCE,
                direction: from.forward(),
                length,
            }
        };
        let lengths = RAY_LENGTHS.into_iter().cycle().take(size.rays);
        lengths.map(shoot).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether `part` of `whole` is within a fifth of this share.
    fn is_about(part: usize, whole: usize, share: f64) -> bool {
        (part as f64 / whole as f64 / share - 1.0).abs() < 0.2
    }

    #[test]
    fn the_scenery_has_its_documented_shares() {
        let assets = Assets::generate(Size::of(100_000));
        let tiles = Start::generate(&assets).tiles;
        let objects = Vec::from_iter(tiles.iter().flat_map(|tile| &tile.objects));
        let sizes = objects
            .iter()
            .map(|o| assets.scenery[o.model.0].nodes.len());
        let nodes = sizes.clone().sum::<usize>() + tiles.len();
        assert_eq!(nodes, TILES * assets.size.tile_nodes);
        assert!(is_about(sizes.filter(|&n| n == 1).count(), nodes, 0.5));
        let mirrored = objects.iter().filter(|object| object.scale.x < 0.0);
        assert!(is_about(mirrored.count(), objects.len(), 0.05));
    }

    #[test]
    fn every_tenth_frame_streams_a_tile_and_a_fifth_of_the_characters_fade() {
        let assets = Assets::generate(Size::of(100_000));
        let mut script = Script::new(&assets.size);
        for frame in 1..=20 {
            let input = script.next(&assets);
            assert_eq!(input.tile.is_some(), frame % 10 == 0);
            assert_eq!((input.births.len(), input.rays.len()), (50, 200));
            let fading = input.animations.iter().flatten().flat_map(|a| a.fade);
            assert!(is_about(fading.count(), 600, 0.2));
        }
    }
}
