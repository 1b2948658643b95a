//! What there is to look at: the city, or a glTF file.

mod cast;
mod model;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use pleach::{Aabb, NodeId, NodeRef, Scene, Sphere, Transform, Vec3};
use pleach_city::{City, Shapes};

use self::cast::Cast;
pub use self::cast::Casting;
use self::model::Model;
use crate::assets::Assets;
use crate::{Camera, Paint};

const WALLS: [u32; 8] = [
    0xe9dfcc, 0xd9c3a0, 0xf1ede4, 0xc98a68, 0xb4c0c8, 0xe3cfae, 0x8fa6b5, 0xdedad2,
];
const LEAVES: [u32; 3] = [0x5e9444, 0x7aa845, 0x4a8248];
const BRIGHT: [u32; 6] = [0xd9483b, 0xf2c230, 0x3f7fd0, 0xf0f0ee, 0x3fa58c, 0x9a6fc4];

/// What lies behind a scene, and between it and the eye.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Air {
    /// In linear light.
    pub(crate) sky: Vec3,
    /// Scales how far one sees.
    pub(crate) clarity: f32,
}

impl Air {
    const HAZY: Self = Self {
        sky: Vec3::new(0.66, 0.76, 0.88),
        clarity: 1.0,
    };
    /// It leaves a model's colours as they are, and a white one stands out against it.
    const CLEAR: Self = Self {
        sky: Vec3::new(0.3, 0.45, 0.7),
        clarity: 4.0,
    };
}

/// A scene, with its colours and its motion.
#[derive(Debug)]
pub struct Stage {
    /// The scene. It may be edited between frames.
    pub scene: Scene,
    /// Holds what is worth seeing.
    pub(crate) extent: Sphere,
    /// Where the camera starts.
    pub(crate) home: Camera,
    pub(crate) air: Air,
    pub(crate) assets: Arc<Assets>,
    notes: Vec<String>,
    ground: Option<NodeId>,
    cast: Cast,
    seconds: f64,
    city: Option<City>,
    poses: Vec<(NodeId, Transform)>,
}

impl Stage {
    /// Any scene, seen whole.
    pub fn new(mut scene: Scene) -> Self {
        let bounds = scene.update().bounds();
        let mut extent = bounds.map_or(Sphere::new([0.0; 3], 0.0), |aabb| aabb.enclosing_sphere());
        // A camera needs room to stand outside it, even if it is a point.
        extent.radius = extent
            .radius
            .max(extent.center.abs().component_max() * 1e-4);
        if extent.radius == 0.0 {
            extent.radius = 1.0;
        }
        let home = Camera::fitting(extent);
        Self {
            scene,
            extent,
            home,
            air: Air::HAZY,
            assets: Arc::default(),
            notes: Vec::new(),
            ground: None,
            cast: Cast::default(),
            seconds: 0.0,
            city: None,
            poses: Vec::new(),
        }
    }

    /// A glTF file's default scene, playing its animations. A mesh that cannot be read is drawn as
    /// its box, and a [note](Self::notes) says why.
    pub fn open(path: &Path, casting: Casting) -> Result<Self> {
        let mut model = Model::open(path)?;
        let floor = model.bounds.min.y;
        let cast = Cast::new(&mut model, casting)?;
        let mut stage = Self {
            air: Air::CLEAR,
            assets: Arc::new(model.assets),
            notes: model.notes,
            cast,
            ..Self::new(model.scene)
        };
        // The side that the sun shines on.
        stage.home.yaw = -0.8;
        if casting.copies.is_some() {
            // A crowd is flat, so its sphere is mostly empty. A large one is seen from among its rows.
            let one = Camera::fitting(model.bounds.enclosing_sphere()).distance;
            stage.home.distance = (stage.home.distance * 0.6).min(one * 3.0).max(one);
            stage.add_ground(stage.extent.center, floor, stage.extent.radius * 100.0)?;
        }
        Ok(stage)
    }

    /// The city of a million nodes, seen from above its roofs.
    pub fn city() -> Result<Self> {
        let mut scene = Scene::new();
        let city = Some(City::build(&mut scene)?);
        let home = Camera {
            target: Vec3::new(1668.0, 40.0, 1668.0),
            distance: 400.0,
            yaw: 0.35,
            pitch: -0.33,
        };
        let mut stage = Self {
            city,
            home,
            ..Self::new(scene)
        };
        stage.add_ground(Vec3::zero(), 0.0, 4e4)?;
        Ok(stage)
    }

    /// Adds a slab whose top is at `height`, and which goes on for `reach` from `middle`.
    fn add_ground(&mut self, middle: Vec3, height: f32, reach: f32) -> Result<()> {
        let slab = Aabb::new([-reach, -reach / 4e4, -reach], [reach, 0.0, reach]);
        let slab = self.scene.add_geometry(slab)?;
        let ground = self.scene.spawn(None)?;
        self.scene
            .node_mut(ground)?
            .set_name("ground")
            .set_position([middle.x, height, middle.z])
            .set_casts_shadow(false)
            .set_geometry(Some(slab))?;
        self.ground = Some(ground);
        Ok(())
    }

    /// Where the picture is rougher than the file, and why.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The buffers and images beside the file that have been read.
    pub fn files(&self) -> &[PathBuf] {
        &self.assets.files
    }

    pub(crate) fn is_animated(&self) -> bool {
        self.city.is_some() || self.cast.has_clips()
    }

    /// Moves the clips and the cars on by some seconds.
    pub fn advance(&mut self, seconds: f64) -> Result<()> {
        self.scene.animate(seconds)?;
        self.seconds += seconds;
        self.poses.clear();
        let traffic = self
            .city
            .iter()
            .flat_map(|city| city.traffic(self.seconds as f32));
        self.poses.extend(traffic);
        Ok(self.scene.set_transform_batch(&self.poses)?)
    }

    /// Has each copy of a file fade to the next of its animations.
    pub fn next_clip(&mut self) -> Result<()> {
        self.cast.next_clip(&mut self.scene)
    }

    /// Chooses the colour of a new node's box.
    pub(crate) fn painter(&self) -> impl Fn(NodeRef) -> Paint + use<> {
        let (shapes, ground) = (self.city.as_ref().map(City::shapes), self.ground);
        move |node| match shapes {
            Some(shapes) => city_paint(shapes, node),
            None if Some(node.id()) == ground => Paint::plain(0xb4b8b0),
            None => Paint::plain(choose(&BRIGHT, node.stable_id())),
        }
    }
}

fn city_paint(shapes: Shapes, node: NodeRef) -> Paint {
    // Going by the parent gives a whole building, tree, car or coat one colour.
    let one_of = |colours| choose(colours, node.parent());
    match node.geometry() {
        Some(shape) if shape == shapes.floor => Paint::with_windows(one_of(&WALLS)),
        Some(shape) if shape == shapes.roof => Paint::plain(0xb9b6b0),
        Some(shape) if shape == shapes.crown => Paint::plain(one_of(&LEAVES)),
        Some(shape) if shape == shapes.trunk => Paint::plain(0x6b4f38),
        Some(shape) if [shapes.body, shapes.cabin, shapes.torso, shapes.arm].contains(&shape) => {
            Paint::plain(one_of(&BRIGHT))
        }
        Some(shape) if shape == shapes.head => Paint::plain(0xc08f6a),
        Some(shape) if shape == shapes.wheel || shape == shapes.leg => Paint::plain(0x202020),
        _ => Paint::plain(0x74767a),
    }
}

fn choose(colours: &[u32], seed: impl Hash) -> u32 {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    colours[hasher.finish() as usize % colours.len()]
}
