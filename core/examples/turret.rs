//! A game loop: a tank drives in a circle, and its turret shoots down drones.

use pleach::ultraviolet::projection::perspective_wgpu_dx;
use pleach::{
    Aabb, Component, Depth, Error, Euler, Filter, Match, NodeId, Quat, Ray, Scene, Tick, View,
};

const STEP: f32 = 1.0 / 60.0;
const DRONES: usize = 6;

/// Drives its node forward along a curve.
#[derive(Clone)]
struct Drive {
    speed: f32,
    turn: f32,
}

impl Component for Drive {
    const TICK: Option<Tick<Self>> = Some(|drive, context, seconds| {
        let turn = Quat::from_axis_angle([0.0, 1.0, 0.0], drive.turn * seconds);
        let heading = turn * context.node().rotation();
        let step = heading.rotate([0.0, 0.0, -drive.speed * seconds]);
        context.node_mut().set_rotation(heading).translate(step);
        Ok(())
    });
}

/// Swings its node toward a target in yaw, and the barrel in pitch.
#[derive(Clone)]
struct Turret {
    barrel: NodeId,
}

impl Component for Turret {
    const TICK: Option<Tick<Self>> = Some(|turret, context, seconds| {
        let (scene, node) = (context.scene(), context.node());
        let Some(target) = scene.find(Match::new().with_tag("drone")) else {
            return Ok(());
        };
        // Reads are current in a tick too, so this sees where the hull has just driven to.
        let Some(to_turret) = node.world_matrix().inverse() else {
            return Ok(());
        };
        let aim = to_turret.transform_point(scene.node(target)?.world_position());
        let yaw = f32::atan2(-aim.x, -aim.z).clamp(-3.0 * seconds, 3.0 * seconds);
        let pitch = f32::atan2(aim.y, aim.x.hypot(aim.z));

        let swung = node.rotation() * Quat::from(Euler::from_radians(yaw, 0.0, 0.0));
        context.node_mut().set_rotation(swung);
        let raised = Euler::from_radians(0.0, pitch, 0.0);
        context.other_mut(turret.barrel)?.set_rotation(raised);
        Ok(())
    });
}

/// Plays for ten seconds, and returns how many drones were shot.
fn play() -> Result<usize, Error> {
    let mut scene = Scene::new();
    let cube = Some(scene.add_geometry(Aabb::new([-1.0; 3], [1.0; 3]))?);
    let air = scene.define_layer("air")?;

    let tank = scene.spawn(None)?;
    let turret = scene.spawn(Some(tank))?;
    let barrel = scene.spawn(Some(turret))?;
    let camera = scene.spawn(Some(tank))?;
    scene.node_mut(tank)?.set_geometry(cube)?;
    scene.node_mut(turret)?.set_position([0.0, 1.5, 0.0]);
    let mut chase = scene.node_mut(camera)?;
    chase.set_position([0.0, 5.0, 14.0]).look_at([0.0; 3])?;
    let (speed, turn) = (4.0, 0.3);
    scene.insert_component(tank, Drive { speed, turn })?;
    scene.insert_component(turret, Turret { barrel })?;

    for index in 0..DRONES {
        let (drone, n) = (scene.spawn(None)?, index as f32);
        let mut node = scene.node_mut(drone)?;
        node.set_position([30.0 * n.cos(), 4.0 + 2.0 * n, 30.0 * n.sin()]);
        node.set_geometry(cube)?.set_layers(air).add_tag("drone");
        scene.insert_component(drone, Drive { speed, turn: -turn })?;
    }

    let lens = *perspective_wgpu_dx(1.0, 16.0 / 9.0, 0.1, 500.0).as_array();
    let (mut visible, mut shot) = (Vec::new(), 0);
    for number in 0..600 {
        scene.tick(STEP);

        let frame = scene.update();
        let view = View::from_camera(frame.node(camera)?.world_matrix(), lens, Depth::ZeroToOne);
        frame.cull(&view, &mut visible);

        let barrel = frame.node(barrel)?;
        let line_of_fire = Ray::new(barrel.world_position(), barrel.world_direction());
        if let Some(hit) = frame.pick(&line_of_fire, &Filter::new().with_layers(air))? {
            let (distance, seen) = (hit.distance, visible.len());
            println!("frame {number}: a hit at {distance:.1}, with {seen} in view");
            scene.despawn_tree(hit.node)?;
            shot += 1;
        }
    }
    Ok(shot)
}

fn main() -> Result<(), Error> {
    println!("{} of {DRONES} drones are down", play()?);
    Ok(())
}

#[test]
fn the_turret_shoots_every_drone() {
    assert_eq!(play(), Ok(DRONES));
}
