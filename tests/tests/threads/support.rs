//! A scene that is large enough for every parallel call to share its work.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use pleach::{Aabb, Joint, NewNode, NodeId, Scene, Skin, Transform, View};

const NODES: usize = 200_000;
const JOINTS: usize = 50;

/// Roots along X in no order, so that a cull has to test every page. One in 200 is a skinned mesh.
pub(crate) fn large_scene() -> Scene {
    let mut scene = Scene::new();
    let cube = scene.add_geometry(Aabb::new([-0.1; 3], [0.1; 3])).ok();
    let node = |index: usize| {
        let position = [(index * 7919 % 1000) as f32, 0.0, 0.0].into();
        let transform = Transform {
            position,
            ..Transform::IDENTITY
        };
        NewNode::new().with_transform(transform).with_geometry(cube)
    };
    let ids = scene
        .spawn_forest(None, &Vec::from_iter((0..NODES).map(node)))
        .unwrap();
    for rig in ids.chunks(200) {
        let skin = Skin::new(rig[1..=JOINTS].iter().copied().map(Joint::new));
        scene
            .node_mut(rig[0])
            .unwrap()
            .set_skin(Some(skin))
            .unwrap();
    }
    scene
}

/// What a frame gave.
#[derive(Debug, PartialEq)]
pub(crate) struct Picture {
    bounds: Option<Aabb>,
    visible: Vec<NodeId>,
}

/// Makes every call that shares its work: an edit of all transforms, an update with skins, and a cull.
/// Returns the number of the update's tasks too.
pub(crate) fn run_frame(scene: &mut Scene) -> (Picture, usize) {
    scene.edit_transforms(|_, transform| transform.position.y += 1.0);
    let frame = scene.update();
    assert_eq!(frame.stats().nodes_changed, frame.scene().len());
    let mut visible = Vec::new();
    frame.cull(&View::from_planes([[-1.0, 0.0, 0.0, 499.5]]), &mut visible);
    assert!(visible.len() >= NODES / 2 && visible.len() < NODES * 3 / 5);
    let bounds = frame.bounds();
    (Picture { bounds, visible }, frame.stats().tasks)
}

/// Fails a test that has deadlocked, which would otherwise hang the whole run. No test passes by
/// this limit: each orders its threads with channels and locks.
pub(crate) fn unless_deadlocked(test: impl FnOnce() + Send + 'static) {
    let (done, is_done) = mpsc::channel::<()>();
    let thread = thread::spawn(move || {
        let _closes_the_channel = done;
        test();
    });
    let outcome = is_done.recv_timeout(Duration::from_secs(300));
    assert_eq!(
        outcome,
        Err(mpsc::RecvTimeoutError::Disconnected),
        "a deadlock"
    );
    thread.join().unwrap();
}
