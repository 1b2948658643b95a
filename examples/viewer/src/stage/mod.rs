//! What there is to look at: the city, or a glTF file.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Context, Result};
use pleach::gltf::{Document, Importer};
use pleach::{Aabb, NodeId, NodeRef, Scene, Sphere, Transform, Vec3};
use pleach_city::{City, Shapes};

use crate::{Camera, Paint};

const WALLS: [u32; 8] = [
    0xe9dfcc, 0xd9c3a0, 0xf1ede4, 0xc98a68, 0xb4c0c8, 0xe3cfae, 0x8fa6b5, 0xdedad2,
];
const LEAVES: [u32; 3] = [0x5e9444, 0x7aa845, 0x4a8248];
const BRIGHT: [u32; 6] = [0xd9483b, 0xf2c230, 0x3f7fd0, 0xf0f0ee, 0x3fa58c, 0x9a6fc4];

/// A scene, with its colours and its motion.
#[derive(Debug)]
pub struct Stage {
    /// The scene. It may be edited between frames.
    pub scene: Scene,
    /// Holds what is worth seeing.
    pub(crate) extent: Sphere,
    /// Where the camera starts.
    pub(crate) home: Camera,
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
            city: None,
            poses: Vec::new(),
        }
    }

    /// The boxes of a glTF file's default scene.
    pub fn open(path: &Path) -> Result<Self> {
        let mut scene = Scene::new();
        Importer::new(&Document::open(path)?).import(&mut scene, None)?;
        scene
            .update()
            .bounds()
            .context("its scene has no mesh to draw")?;
        Ok(Self::new(scene))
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

        let scene = &mut stage.scene;
        let slab = scene.add_geometry(Aabb::new([-4e4, -1.0, -4e4], [4e4, 0.0, 4e4]))?;
        let ground = scene.spawn(None)?;
        let mut ground = scene.node_mut(ground)?;
        ground
            .set_name("ground")
            .set_casts_shadow(false)
            .set_geometry(Some(slab))?;
        Ok(stage)
    }

    pub(crate) fn is_animated(&self) -> bool {
        self.city.is_some()
    }

    pub(crate) fn animate(&mut self, seconds: f32) -> Result<()> {
        self.poses.clear();
        self.poses
            .extend(self.city.iter().flat_map(|city| city.traffic(seconds)));
        Ok(self.scene.set_transform_batch(&self.poses)?)
    }

    /// Chooses the colour of a new node.
    pub(crate) fn painter(&self) -> impl Fn(NodeRef) -> Paint + use<> {
        let shapes = self.city.as_ref().map(City::shapes);
        move |node| match shapes {
            Some(shapes) => city_paint(shapes, node),
            None => Paint::plain(choose(&BRIGHT, node.stable_id())),
        }
    }
}

fn city_paint(shapes: Shapes, node: NodeRef) -> Paint {
    // Going by the parent gives a whole building, tree or car one colour.
    let one_of = |colours| choose(colours, node.parent());
    match node.geometry() {
        Some(shape) if shape == shapes.floor => Paint::with_windows(one_of(&WALLS)),
        Some(shape) if shape == shapes.roof => Paint::plain(0xb9b6b0),
        Some(shape) if shape == shapes.crown => Paint::plain(one_of(&LEAVES)),
        Some(shape) if shape == shapes.trunk => Paint::plain(0x6b4f38),
        Some(shape) if shape == shapes.body || shape == shapes.cabin => {
            Paint::plain(one_of(&BRIGHT))
        }
        Some(shape) if shape == shapes.wheel => Paint::plain(0x202020),
        _ => Paint::plain(0x74767a),
    }
}

fn choose(colours: &[u32], seed: impl Hash) -> u32 {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    colours[hasher.finish() as usize % colours.len()]
}
