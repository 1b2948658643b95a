//! A pick on the CPU must find what the GPU drew.

use std::collections::HashSet;

use pleach::{Aabb, NodeId};
use pleach_viewer::{Culling, Renderer, Size, Viewer};

use crate::yard::{Yard, difference, renderer};

/// The rasteriser snaps corners to a grid, so an edge may be this many pixels out.
const SNAP: f32 = 1.0 / 16.0;

pub(crate) fn middle_of(pixel: usize, size: Size) -> [f32; 2] {
    let width = size.width as usize;
    [pixel % width, pixel / width].map(|n| n as f32 + 0.5)
}

/// Checks every pixel, and returns the nodes seen.
fn assert_picks_agree(viewer: &mut Viewer, renderer: &mut Renderer) -> HashSet<NodeId> {
    // Small, since picks are slow in an unoptimised build.
    viewer.size = Size {
        width: 75,
        height: 50,
    };
    let ids = viewer.ids(renderer).unwrap();
    let (mut seen, mut on_edges) = (HashSet::new(), 0);
    for (index, id) in ids.pixels.iter().enumerate() {
        let drawn = id
            .slot()
            .map(|slot| viewer.stage.scene.find_by_gpu_slot(slot).unwrap());
        let [x, y] = middle_of(index, ids.size);
        let mut agrees = |point| {
            let pick = viewer.pick(point).unwrap();
            let distance = pick.map_or(0.0, |pick| (pick.point - viewer.camera.eye()).mag());
            pick.map(|pick| pick.node) == drawn
                && (distance - id.distance).abs() <= id.distance * 0.005
        };
        if !agrees([x, y]) {
            let steps = || (-4..=4_i8).map(|n| f32::from(n) * SNAP / 4.0);
            let mut around = steps().flat_map(|dx| steps().map(move |dy| [x + dx, y + dy]));
            assert!(around.any(agrees), "{drawn:?} was drawn at {x}, {y}");
            on_edges += 1;
        }
        seen.extend(drawn);
    }
    assert!(on_edges <= ids.pixels.len() / 500, "{on_edges} pixels");
    seen
}

#[test]
fn a_pick_agrees_with_every_pixel_drawn() {
    let (mut yard, mut renderer) = (Yard::new(6), renderer());
    for _ in 0..3 {
        let seen = assert_picks_agree(&mut yard.viewer, &mut renderer);
        let scene = &*yard.scene();
        let is_mirrored =
            |&&node: &&NodeId| scene.node(node).unwrap().world_matrix().determinant() < 0.0;
        let mirrored = seen.iter().filter(is_mirrored).count();
        assert!(
            mirrored >= 10 && seen.len() - mirrored >= 10,
            "{mirrored} of {}",
            seen.len()
        );
        yard.edit();
        yard.look_elsewhere();
    }
}

#[test]
fn a_pick_passes_through_what_is_not_drawn() {
    let (mut yard, mut renderer) = (Yard::new(7), renderer());
    // From inside, a box shows no face.
    let scene = yard.scene();
    let shape = scene
        .add_geometry(Aabb::new([-200.0; 3], [200.0; 3]))
        .unwrap();
    let room = scene.spawn(None).unwrap();
    scene
        .node_mut(room)
        .unwrap()
        .set_geometry(Some(shape))
        .unwrap();

    let viewer = &mut yard.viewer;
    viewer.culling = Culling::Frozen(viewer.camera);
    viewer.camera.orbit([0.4, 0.0]);
    viewer.camera.zoom(-6.0);
    let seen = assert_picks_agree(viewer, &mut renderer);
    assert!(seen.len() > 20 && !seen.contains(&room));
}

#[test]
fn the_picked_node_is_highlighted_until_it_is_despawned() {
    let (mut yard, mut renderer) = (Yard::new(8), renderer());
    let viewer = &mut yard.viewer;
    let plain = viewer.picture(&mut renderer).unwrap().pixels;
    let mut pixels = plain.len() / 2..;
    let (pixel, pick) = pixels
        .find_map(|pixel| Some((pixel, viewer.pick(middle_of(pixel, viewer.size)).unwrap()?)))
        .unwrap();
    viewer.selected = Some(pick.node);
    let marked = viewer.picture(&mut renderer).unwrap().pixels;
    assert_ne!(marked[pixel], plain[pixel]);
    assert!(difference(&marked, &plain) < plain.len() / 4);

    let scene = &mut viewer.stage.scene;
    let old = scene.node(pick.node).unwrap();
    let (matrix, shape) = (old.world_matrix(), old.geometry());
    scene.despawn(pick.node).unwrap();
    let heir = scene.spawn(None).unwrap();
    scene
        .node_mut(heir)
        .unwrap()
        .set_local_matrix(matrix)
        .set_geometry(shape)
        .unwrap();
    assert_eq!(heir.gpu_slot(), pick.node.gpu_slot());
    let stale = viewer.picture(&mut renderer).unwrap().pixels;
    viewer.selected = None;
    assert_eq!(
        difference(&stale, &viewer.picture(&mut renderer).unwrap().pixels),
        0
    );
}
