//! A CAD viewer: it streams assemblies far from the origin, keeps a buffer current, cuts a section
//! and picks a triangle.

use std::error::Error;
use std::thread;

use pleach::ultraviolet::projection::perspective_wgpu_dx;
use pleach::{
    Affine, Depth, FeedCursor, NewNode, NodeId, PickHit, Quat, Scene, Shape, Transform, Triangles,
    View,
};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// An `f32` has steps of half a unit here.
const SITE: f64 = 6_000_000.25;
const SPACING: f64 = 400.0;
/// An assembly is a block of so many plates each way, two units apart.
const SIDE: usize = 21;

/// Builds an assembly in a scene of its own, as a loader thread would.
fn assembly(index: usize) -> Result<Scene> {
    let mut scene = Scene::new();
    let corners = [[-0.5, -0.5, 0.0], [0.5, -0.5, 0.0], [0.0, 0.5, 0.0]];
    let plate = scene.add_geometry(Shape::from_points(corners))?;
    scene.set_geometry_triangles(plate, Some(Triangles::new(corners, [[0, 1, 2]])?))?;

    let root = scene.spawn(None)?;
    let place = [SITE + SPACING * index as f64, 0.0, 0.0];
    scene.node_mut(root)?.set_precise_position(place);
    let part = |number: usize| {
        let cell = [number, number / SIDE, number / SIDE / SIDE].map(|n| n % SIDE);
        let position = cell.map(|n| (2 * n) as f32 - (SIDE - 1) as f32);
        let transform = Transform::new(position, Quat::IDENTITY, [1.0; 3]);
        NewNode::new()
            .with_transform(transform)
            .with_geometry(Some(plate))
    };
    scene.spawn_forest(Some(root), &Vec::from_iter((0..SIDE.pow(3)).map(part)))?;
    Ok(scene)
}

#[derive(Default)]
struct Viewer {
    scene: Scene,
    shown: Option<NodeId>,
    cursor: FeedCursor,
    /// Stands for a GPU buffer.
    matrices: Vec<Affine>,
}

impl Viewer {
    /// Swaps one assembly for another, and moves the origin there.
    fn go_to(&mut self, index: usize) -> Result<()> {
        let loader = thread::spawn(move || assembly(index));
        let mut loaded = loader.join().expect("the loader does not panic")?;
        let root = self.scene.graft(None, &mut loaded)?.roots()[0];
        if let Some(old) = self.shown.replace(root) {
            self.scene.despawn_tree(old)?;
            self.scene.remove_unused_geometries();
        }
        let place = self.scene.node(root)?.precise_world_position();
        Ok(self.scene.set_origin(place)?)
    }

    /// Uploads what has changed, and returns how many matrices that was.
    fn upload(&mut self) -> Result<usize> {
        let slots = self.scene.gpu_slot_count() as usize;
        self.matrices.resize(slots, Affine::IDENTITY);
        let frame = self.scene.update();
        let feed = frame.feed(&mut self.cursor);
        for slots in feed.ranges(16) {
            let staging = &mut self.matrices[slots.start as usize..slots.end as usize];
            frame.write_records(slots, staging)?;
        }
        Ok(feed.slots().len())
    }

    /// Frames what is shown, cuts its near half away, and picks the middle of the picture.
    fn pick_in_section(&mut self) -> Result<PickHit> {
        let frame = self.scene.update();
        let sphere = frame.bounds().ok_or("it is empty")?.enclosing_sphere();
        let mut camera = Transform::IDENTITY;
        camera.position = sphere.center;
        camera.position.z += sphere.radius / f32::sin(0.4);

        let lens = *perspective_wgpu_dx(0.8, 4.0 / 3.0, 0.1, 1000.0).as_array();
        let view = View::from_camera(camera.to_matrix(), lens, Depth::ZeroToOne)
            .with_plane([0.0, 0.0, -1.0, -1.0]);
        let drawn = frame.cull(&view, &mut Vec::new()).emitted;
        println!("{drawn} of {} nodes are drawn", frame.scene().len());

        let ray = view.ray_at_pixel([400.0, 300.0], [800.0, 600.0]);
        let hit = frame.pick(&ray.ok_or("the camera is broken")?, &view.filter())?;
        Ok(hit.ok_or("nothing is under the pointer")?)
    }
}

/// Visits three assemblies, and in the last hides a picked plate to pick the one behind it.
fn tour() -> Result<(Viewer, PickHit)> {
    let mut viewer = Viewer::default();
    for index in 0..3 {
        viewer.go_to(index)?;
        println!("assembly {index}: {} uploads", viewer.upload()?);
    }
    let front = viewer.pick_in_section()?;
    viewer.scene.node_mut(front.node)?.set_visible(false);
    println!("hiding a plate: {} upload", viewer.upload()?);
    let behind = viewer.pick_in_section()?;
    Ok((viewer, behind))
}

fn main() -> Result<()> {
    println!("{:?}", tour()?.1);
    Ok(())
}

#[test]
fn the_second_plate_behind_the_cut_is_picked_where_it_was_uploaded() -> Result<()> {
    let (viewer, hit) = tour()?;
    let uploaded = viewer.matrices[hit.node.gpu_slot() as usize].translation();
    assert_eq!((uploaded.into(), hit.triangle), ([0.0, 0.0, -4.0], Some(0)));
    let scene = &viewer.scene;
    assert_eq!((scene.len(), scene.geometry_count()), (SIDE.pow(3) + 1, 1));
    Ok(())
}
