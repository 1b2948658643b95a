//! Neither culling nor the feed may change the picture.

use std::collections::HashSet;

use pleach::{Aabb, Scene, Sphere};
use pleach_viewer::{Camera, Culling, Picture, Size, Stage, Viewer};

use crate::yard::{Edit, SIZE, Yard, difference, renderer};

fn assert_busy(picture: &Picture) {
    let colours: HashSet<_> = picture.pixels.iter().collect();
    assert!(colours.len() > 500, "only {} colours", colours.len());
}

#[test]
fn the_picture_is_the_same_with_culling_on_and_off_after_moves_and_edits() {
    let (mut yard, mut renderer) = (Yard::new(1), renderer());
    for round in 0..8 {
        let viewer = &mut yard.viewer;
        let [(culled, some), (whole, all)] = [Culling::On, Culling::Off].map(|culling| {
            viewer.culling = culling;
            (viewer.picture(&mut renderer).unwrap(), viewer.drawn())
        });
        assert_busy(&whole);
        assert!(some < all * 3 / 4, "round {round} drew {some} of {all}");
        assert_eq!(
            difference(&culled.pixels, &whole.pixels),
            0,
            "round {round}"
        );
        yard.edit();
        yard.look_elsewhere();
    }
}

#[test]
fn buffers_kept_from_packed_uploads_draw_the_same_as_a_fresh_upload() {
    let (mut yard, mut kept) = (Yard::new(2), renderer());
    yard.viewer.camera = Camera::fitting(Sphere::new([0.0; 3], 25.0));
    yard.viewer.size = Size {
        width: 300,
        height: 300,
    };
    let mut last = yard.viewer.picture(&mut kept).unwrap();
    let mut check = |viewer: &mut Viewer, after: &str| {
        let (fed, sent) = (viewer.picture(&mut kept).unwrap(), viewer.sent());
        let fresh = viewer.picture(&mut renderer()).unwrap();
        assert_busy(&fresh);
        assert_eq!(difference(&fed.pixels, &fresh.pixels), 0, "after {after}");
        assert!(fed != last, "{after} does not show");
        last = fed;
        sent
    };
    let start = yard.scene().snapshot();
    // A few edits at a time: after many, a node that one edit missed is sent for another.
    for edit in Edit::ALL {
        for _ in 0..4 {
            yard.make(edit).unwrap();
            yard.scene().update();
        }
        let sent = check(&mut yard.viewer, &format!("{edit:?}"));
        assert!(
            sent < yard.scene().len() / 4 || edit == Edit::Resize,
            "{edit:?} sent {sent}"
        );
    }
    yard.scene().restore(&start).unwrap();
    check(&mut yard.viewer, "a restore");
}

#[test]
fn a_frame_sends_only_what_changed() {
    let (mut yard, mut renderer) = (Yard::new(3), renderer());
    let mut sent = |yard: &mut Yard| {
        yard.viewer.prepare(&mut renderer).unwrap();
        yard.viewer.sent()
    };
    let scene = yard.scene();
    let has_geometry = |&node: &_| scene.node(node).unwrap().has_geometry();
    let drawable = scene.nodes().filter(has_geometry).count();
    assert_eq!(sent(&mut yard), drawable);
    yard.look_elsewhere();
    assert_eq!(sent(&mut yard), 0);
    let leaf = yard.scene().nodes().last().unwrap();
    yard.scene().node_mut(leaf).unwrap().set_position([1.0; 3]);
    assert_eq!(sent(&mut yard), 1);
}

#[test]
fn a_frozen_frustum_keeps_its_nodes_while_the_camera_moves() {
    let (mut viewer, mut renderer) = (Yard::new(4).viewer, renderer());
    let mut shown = |viewer: &mut Viewer| -> HashSet<u32> {
        let ids = viewer.ids(&mut renderer).unwrap();
        ids.pixels.iter().filter_map(|id| id.slot()).collect()
    };
    let (frozen, mut kept) = (viewer.camera, Vec::new());
    viewer
        .stage
        .scene
        .update()
        .cull(&frozen.view(SIZE), &mut kept);
    let kept: HashSet<_> = kept.iter().map(|node| node.gpu_slot()).collect();

    viewer.camera.orbit([0.4, 0.0]);
    viewer.camera.zoom(-10.0);
    assert!(shown(&mut viewer).difference(&kept).count() > 50);
    viewer.culling = Culling::Frozen(frozen);
    let slots = shown(&mut viewer);
    assert!(slots.len() > 20 && slots.is_subset(&kept));
    assert_eq!(viewer.drawn(), kept.len());
}

#[test]
fn a_min_size_drops_far_boxes() {
    let (mut viewer, mut renderer) = (Yard::new(5).viewer, renderer());
    viewer.camera.zoom(-20.0);
    let [all, large] = [0.0, 1.5].map(|pixels| {
        viewer.min_size = pixels;
        viewer.prepare(&mut renderer).unwrap();
        viewer.drawn()
    });
    assert!(0 < large && large < all, "{large} of {all}");
}

#[test]
fn a_cube_looks_the_same_mirrored_and_at_any_scale() {
    let [plain, others @ ..] = [[1.0; 3], [-1.0, 1.0, 1.0], [1e-20; 3], [1e25; 3]].map(|scale| {
        let mut scene = Scene::new();
        let cube = scene.add_geometry(Aabb::new([-1.0; 3], [1.0; 3])).unwrap();
        let node = scene.spawn(None).unwrap();
        scene
            .node_mut(node)
            .unwrap()
            .set_scale(scale)
            .set_geometry(Some(cube))
            .unwrap();
        Viewer::new(Stage::new(scene), SIZE)
            .picture(&mut renderer())
            .unwrap()
            .pixels
    });
    assert!(plain.iter().filter(|&&pixel| pixel != plain[0]).count() > 2000);
    for other in others {
        // The rounding may differ.
        let channels = plain.as_flattened().iter().zip(other.as_flattened());
        assert!(channels.map(|(a, b)| a.abs_diff(*b)).max() <= Some(2));
    }
}

#[test]
fn an_empty_scene_is_all_sky() {
    let mut viewer = Viewer::new(Stage::new(Scene::new()), SIZE);
    let pixels = viewer.picture(&mut renderer()).unwrap().pixels;
    assert!(pixels.iter().all(|&pixel| pixel == pixels[0]));
}
