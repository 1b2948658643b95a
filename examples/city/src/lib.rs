//! A seeded city of a million nodes, in metres.
//!
//! ```text
//! city > district > block   > building > floor, roof
//!                           > tree > trunk, crown
//!                           > walker > torso, head, arm, leg
//!                 > traffic > car > body, cabin, wheel
//! ```
//!
//! The caller moves the [cars](City::traffic). The walkers play clips, so `Scene::animate` moves them.

mod shapes;
mod walkers;

use std::f32::consts::FRAC_PI_2;

use pleach::{Error, GeometryId, NewNode, NodeId, Quat, Scene, Transform};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

pub use crate::shapes::Shapes;
use crate::walkers::{Clips, Walker};

const DISTRICTS_ACROSS: usize = 10;
const BLOCKS_ACROSS: usize = 5;
const LOTS_ACROSS: usize = 4;
const WALKERS_A_BLOCK: usize = 4;
/// Cars make up what a district's blocks leave of this.
const DISTRICT_NODES: usize = 10_000;

const LOT: f32 = 20.0;
const STREET: f32 = 24.0;
const AVENUE: f32 = 36.0;
const BLOCK: f32 = LOT * LOTS_ACROSS as f32;
const STOREY: f32 = 3.2;
/// From the middle of a block to the lane that runs round it.
const LANE: f32 = BLOCK / 2.0 + STREET * 0.35;

/// A city that has been built in a scene.
#[derive(Debug)]
pub struct City {
    shapes: Shapes,
    cars: Vec<(NodeId, Route)>,
    walkers: usize,
}

impl City {
    /// Spawns the city under a new root.
    pub fn build(scene: &mut Scene) -> Result<Self, Error> {
        let mut plan = Plan {
            shapes: Shapes::add_to(scene)?,
            random: Pcg32::seed_from_u64(1),
            nodes: vec![NewNode::new()],
            cars: Vec::new(),
            walkers: Vec::new(),
        };
        let spacing = (BLOCK + STREET) * BLOCKS_ACROSS as f32 + AVENUE;
        for position in grid(DISTRICTS_ACROSS, spacing) {
            plan.district(0, position);
        }
        let ids = scene.spawn_forest(None, &plan.nodes)?;
        let clips = Clips::new()?;
        for walker in &plan.walkers {
            clips.start(scene, walker, &ids)?;
        }
        scene.animate(0.0)?;
        let cars = plan.cars.into_iter();
        Ok(Self {
            shapes: plan.shapes,
            walkers: plan.walkers.len(),
            cars: cars.map(|(car, route)| (ids[car], route)).collect(),
        })
    }

    /// The geometries that it is made of.
    pub fn shapes(&self) -> Shapes {
        self.shapes
    }

    /// How many people walk round its blocks. Each has a player.
    pub fn walkers(&self) -> usize {
        self.walkers
    }

    /// The local transforms of the cars at a time. Each drives round a block.
    pub fn traffic(&self, seconds: f32) -> impl Iterator<Item = (NodeId, Transform)> {
        let cars = self.cars.iter();
        cars.map(move |(car, route)| (*car, route.pose(seconds)))
    }
}

#[derive(Debug)]
struct Route {
    block: [f32; 3],
    /// Metres along the lane at time zero.
    start: f32,
    speed: f32,
}

impl Route {
    fn pose(&self, seconds: f32) -> Transform {
        let sides = (self.start + self.speed * seconds) / (2.0 * LANE);
        let heading = sides.floor() * FRAC_PI_2;
        let (sin, cos) = heading.sin_cos();
        // Drive towards -Z along the +X side, then turn that with the car.
        let (x, z) = (LANE, LANE * (1.0 - 2.0 * sides.fract()));
        let position = [
            self.block[0] + x * cos + z * sin,
            0.0,
            self.block[2] + z * cos - x * sin,
        ];
        Transform::new(
            position,
            Quat::from_axis_angle([0.0, 1.0, 0.0], heading),
            [1.0; 3],
        )
    }
}

/// The middles of the cells of a square grid that is centred on the origin.
pub fn grid(across: usize, spacing: f32) -> impl Iterator<Item = [f32; 3]> {
    let offset = move |cell| (cell as f32 - (across - 1) as f32 / 2.0) * spacing;
    (0..across * across).map(move |cell| [offset(cell % across), 0.0, offset(cell / across)])
}

/// The city as a parent array. A node is named by its index in `nodes`.
struct Plan {
    shapes: Shapes,
    random: Pcg32,
    nodes: Vec<NewNode>,
    cars: Vec<(usize, Route)>,
    walkers: Vec<Walker>,
}

impl Plan {
    fn district(&mut self, city: usize, position: [f32; 3]) {
        let district = self.group(city, at(position));
        let blocks: Vec<_> = grid(BLOCKS_ACROSS, BLOCK + STREET).collect();
        for &block in &blocks {
            self.block(district, block);
        }
        let traffic = self.group(district, Transform::IDENTITY);
        let quota = DISTRICT_NODES * (district / DISTRICT_NODES + 1);
        for &block in blocks.iter().cycle() {
            if self.nodes.len() > quota {
                break;
            }
            self.car(traffic, block);
        }
    }

    fn block(&mut self, district: usize, position: [f32; 3]) {
        let block = self.group(district, at(position));
        for lot in grid(LOTS_ACROSS, LOT) {
            self.building(block, lot);
        }
        let kerb = BLOCK / 2.0 + 2.0;
        for along in [-LOT, 0.0, LOT] {
            for (x, z) in [(along, -kerb), (kerb, along), (along, kerb), (-kerb, along)] {
                let tree = self.group(block, at([x, 0.0, z]));
                self.part(tree, self.shapes.trunk, [0.0; 3]);
                self.part(tree, self.shapes.crown, [0.0, 3.0, 0.0]);
            }
        }
        for _ in 0..WALKERS_A_BLOCK {
            self.walker(block);
        }
    }

    fn walker(&mut self, block: usize) {
        let Shapes {
            torso,
            head,
            arm,
            leg,
            ..
        } = self.shapes;
        let body = self.group(block, Transform::IDENTITY);
        self.part(body, torso, [0.0, 0.9, 0.0]);
        self.part(body, head, [0.0, 1.53, 0.0]);
        let walker = Walker {
            body,
            arms: [-0.28, 0.28].map(|x| self.part(body, arm, [x, 1.48, 0.0])),
            legs: [-0.11, 0.11].map(|x| self.part(body, leg, [x, 0.9, 0.0])),
            start: self.random.random(),
            pace: self.random.random_range(0.8..1.2),
        };
        self.walkers.push(walker);
    }

    fn building(&mut self, block: usize, lot: [f32; 3]) {
        let [width, depth] = [(); 2].map(|()| self.random.random_range(0.55..0.9));
        let building = self.group(
            block,
            Transform::new(lot, Quat::IDENTITY, [width, 1.0, depth]),
        );
        let floors = self.random.random_range(4..=30u8);
        for floor in 0..=floors {
            let shape = if floor < floors {
                self.shapes.floor
            } else {
                self.shapes.roof
            };
            self.part(building, shape, [0.0, f32::from(floor) * STOREY, 0.0]);
        }
    }

    fn car(&mut self, traffic: usize, block: [f32; 3]) {
        let route = Route {
            block,
            start: self.random.random_range(0.0..8.0 * LANE),
            speed: self.random.random_range(8.0..14.0),
        };
        let car = self.group(traffic, route.pose(0.0));
        self.part(car, self.shapes.body, [0.0, 0.3, 0.0]);
        self.part(car, self.shapes.cabin, [0.0, 1.0, 0.3]);
        for (x, z) in [(-0.8, -1.4), (0.8, -1.4), (-0.8, 1.4), (0.8, 1.4)] {
            self.part(car, self.shapes.wheel, [x, 0.0, z]);
        }
        self.cars.push((car, route));
    }

    fn group(&mut self, parent: usize, transform: Transform) -> usize {
        self.nodes.push(
            NewNode::new()
                .with_parent(Some(parent))
                .with_transform(transform),
        );
        self.nodes.len() - 1
    }

    fn part(&mut self, parent: usize, shape: GeometryId, position: [f32; 3]) -> usize {
        let node = NewNode::new()
            .with_parent(Some(parent))
            .with_geometry(Some(shape));
        self.nodes.push(node.with_transform(at(position)));
        self.nodes.len() - 1
    }
}

fn at(position: [f32; 3]) -> Transform {
    Transform::new(position, Quat::IDENTITY, [1.0; 3])
}
