//! Undo steps. The reference model holds every kind of edit to them; these are the cases that it cannot make.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use pleach::{
    Aabb, Affine, AnimatedProperty, AnimationClip, Cause, Channel, Component, Context, Error,
    FeedCursor, Interpolation, Joint, Level, LevelGroup, NodeId, Scene, Skin, Transform, internals,
};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

fn step<T>(scene: &mut Scene, name: &str, edit: impl FnOnce(&mut Scene) -> T) -> T {
    scene.begin_undo_step(name).unwrap();
    let result = edit(scene);
    scene.end_undo_step().unwrap();
    result
}

fn roots(scene: &mut Scene, count: usize) -> Vec<NodeId> {
    (0..count).map(|_| scene.spawn(None).unwrap()).collect()
}

fn move_to(scene: &mut Scene, node: NodeId, x: f32) {
    scene.node_mut(node).unwrap().set_position([x, 0.0, 0.0]);
}

fn x_of(scene: &Scene, node: NodeId) -> f32 {
    scene.node(node).unwrap().position().x
}

fn cube() -> Aabb {
    Aabb::new([-1.0; 3], [1.0; 3])
}

#[test]
fn undoing_one_move_updates_and_reports_just_what_moved() {
    let (mut scene, mut cursor) = (Scene::new(), FeedCursor::new());
    let nodes = roots(&mut scene, 10_000);
    let child = scene.spawn(Some(nodes[77])).unwrap();
    step(&mut scene, "move", |scene| move_to(scene, nodes[77], 5.0));
    let _ = scene.update().upload(&mut cursor);
    assert!(
        scene.undo_memory_usage() < 256,
        "{}",
        scene.undo_memory_usage()
    );

    assert_eq!(scene.undo(), Ok(true));
    let frame = scene.update();
    assert_eq!(frame.stats().nodes_changed, 2);
    let (mut slots, mut matrices) = ([0; 2], [Affine::from_rows([[9.0; 4]; 3]); 2]);
    frame
        .upload(&mut cursor)
        .records()
        .pack(&mut slots, &mut matrices)
        .unwrap();
    assert_eq!(
        (slots, matrices),
        (
            [nodes[77], child].map(NodeId::gpu_slot),
            [Affine::IDENTITY; 2]
        )
    );
}

#[test]
fn a_drag_keeps_one_value_however_long_it_is() {
    let usage = |writes: u16| {
        let mut scene = Scene::new();
        let node = scene.spawn(None).unwrap();
        step(&mut scene, "drag", |scene| {
            for x in 1..=writes {
                move_to(scene, node, x.into());
                scene.update();
            }
        });
        scene.undo().unwrap();
        assert_eq!(x_of(&scene, node), 0.0);
        scene.redo().unwrap();
        assert_eq!(x_of(&scene, node), f32::from(writes));
        scene.undo_memory_usage()
    };
    assert_eq!(usage(1000), usage(1));
}

#[test]
fn an_empty_or_abandoned_step_leaves_the_others_alone() {
    let mut scene = Scene::new();
    let node = scene.spawn(None).unwrap();
    step(&mut scene, "one", |scene| move_to(scene, node, 1.0));
    step(&mut scene, "two", |scene| move_to(scene, node, 2.0));
    scene.undo().unwrap();

    step(&mut scene, "nothing", |_| {});
    scene.begin_undo_step("mistake").unwrap();
    scene.despawn(node).unwrap();
    assert_eq!(scene.current_undo_step(), Some("mistake"));
    scene.abandon_undo_step().unwrap();
    assert_eq!(x_of(&scene, node), 1.0);
    assert!(scene.undo_steps().eq(["one"]) && scene.redo_steps().eq(["two"]));

    step(&mut scene, "three", |scene| move_to(scene, node, 3.0));
    assert!(scene.undo_steps().eq(["three", "one"]));
    assert_eq!(scene.redo(), Ok(false));
}

#[test]
fn calls_out_of_turn_are_errors() {
    let mut scene = Scene::new();
    assert_eq!(
        [scene.end_undo_step(), scene.abandon_undo_step()],
        [Err(Error::NoUndoStep), Err(Error::NoUndoStep)]
    );
    scene.begin_undo_step("first").unwrap();
    assert_eq!(scene.begin_undo_step("second"), Err(Error::UndoStepOpen));
    assert_eq!(
        [scene.undo(), scene.redo()],
        [Err(Error::UndoStepOpen), Err(Error::UndoStepOpen)]
    );
    assert_eq!(scene.current_undo_step(), Some("first"));
}

#[test]
fn the_limit_forgets_the_oldest_steps_and_frees_their_slots() {
    let mut scene = Scene::new();
    let nodes = roots(&mut scene, 4);
    for (name, &node) in ["a", "b", "c", "d"].iter().zip(&nodes) {
        step(&mut scene, name, |scene| scene.despawn(node).unwrap());
    }
    let each = scene.undo_memory_usage() / 4;
    scene.set_undo_memory_limit(2 * each);
    assert!(scene.undo_steps().eq(["d", "c"]));
    let mut slots = roots(&mut scene, 3)
        .into_iter()
        .map(NodeId::gpu_slot)
        .collect::<Vec<_>>();
    slots.sort_unstable();
    assert_eq!(slots, [0, 1, 4]);

    scene.set_undo_memory_limit(0);
    assert_eq!([scene.undo(), scene.undo()], [Ok(true), Ok(false)]);
    assert!(scene.contains(nodes[3]) && scene.redo_steps().eq(["d"]));
    scene.clear_undo_steps();
    assert_eq!(scene.undo_memory_usage(), 0);
    internals::validate(&scene).unwrap();
}

#[test]
fn all_of_a_nodes_data_is_undone_and_comes_back_with_it() {
    let mut scene = Scene::new();
    let (node, heard) = (scene.spawn(None).unwrap(), Arc::new(AtomicUsize::new(0)));
    let counter = Arc::clone(&heard);
    scene
        .node_mut(node)
        .unwrap()
        .on(move |_, &number: &usize| counter.store(number, Relaxed));
    let write = |scene: &mut Scene, text: &str| {
        let mut node = scene.node_mut(node).unwrap();
        node.set_uuid(Some(text))
            .set_metadata("key", text)
            .set_extras(Some(text.into()))
            .set_prefab_source(Some(text));
    };
    let assert_has = |scene: &Scene, text: &str| {
        let own = scene.node(node).unwrap();
        assert_eq!(
            (scene.find_by_uuid(text), own.prefab_source()),
            (Some(node), Some(text))
        );
        assert_eq!([own.metadata("key"), own.extras()], [Some(&text.into()); 2]);
    };
    write(&mut scene, "old");
    step(&mut scene, "write", |scene| write(scene, "new"));
    step(&mut scene, "delete", |scene| scene.despawn(node).unwrap());

    scene.undo().unwrap();
    assert_has(&scene, "new");
    scene.undo().unwrap();
    assert_has(&scene, "old");
    scene.emit(node, &7_usize).unwrap();
    assert_eq!(heard.load(Relaxed), 7);
}

/// The hook, its cause, and whether the resource was held then.
type HookCall = (&'static str, Cause, bool);

/// Holds a resource while it is attached, as a rigid body does.
#[derive(Clone)]
struct Body {
    is_held: bool,
    log: Arc<Mutex<Vec<HookCall>>>,
}

impl Component for Body {
    fn on_attach(&mut self, context: &mut Context) {
        self.log
            .lock()
            .unwrap()
            .push(("attach", context.cause(), self.is_held));
        self.is_held = true;
    }

    fn on_detach(&mut self, context: &mut Context) {
        self.log
            .lock()
            .unwrap()
            .push(("detach", context.cause(), self.is_held));
        self.is_held = false;
    }
}

#[test]
fn a_component_comes_back_as_it_was_before_its_detach_hook() {
    let (mut scene, log) = (Scene::new(), Arc::default());
    let node = scene.spawn(None).unwrap();
    scene
        .insert_component(
            node,
            Body {
                is_held: false,
                log: Arc::clone(&log),
            },
        )
        .unwrap();
    step(&mut scene, "delete", |scene| scene.despawn(node).unwrap());
    scene.undo().unwrap();
    scene.redo().unwrap();
    let calls = [
        ("attach", Cause::Insert, false),
        ("detach", Cause::Despawn, true),
        ("attach", Cause::Restore, true),
        ("detach", Cause::Restore, true),
    ];
    assert_eq!(*log.lock().unwrap(), calls);
}

#[test]
fn edits_outside_a_step_stay() {
    let mut scene = Scene::new();
    let [part, camera] = roots(&mut scene, 2)[..] else {
        unreachable!()
    };
    step(&mut scene, "drag", |scene| {
        move_to(scene, part, 1.0);
        scene.without_undo(|scene| move_to(scene, camera, 2.0));
    });
    scene.node_mut(part).unwrap().set_opacity(0.5);
    scene.undo().unwrap();
    assert_eq!(
        [
            x_of(&scene, part),
            x_of(&scene, camera),
            scene.node(part).unwrap().opacity()
        ],
        [0.0, 2.0, 0.5]
    );
}

#[test]
fn a_node_whose_parent_and_stable_id_have_gone_comes_back_as_a_new_root() {
    let mut scene = Scene::new();
    let parent = scene.spawn(None).unwrap();
    let child = scene.spawn(Some(parent)).unwrap();
    let id = scene.node(child).unwrap().stable_id();
    step(&mut scene, "delete", |scene| scene.despawn(child).unwrap());
    scene.despawn(parent).unwrap();
    let usurper = scene.spawn_with_stable_id(None, id).unwrap();

    scene.undo().unwrap();
    assert!(scene.roots().eq([usurper, child]));
    assert_eq!(scene.find_by_stable_id(id), Some(usurper));
    internals::validate(&scene).unwrap();
}

#[test]
fn a_joint_that_comes_back_moves_its_skins_and_plays_again() {
    let mut scene = Scene::new();
    let [rig, joint] = roots(&mut scene, 2)[..] else {
        unreachable!()
    };
    let geometry = scene.add_geometry(cube()).unwrap();
    let skin = Skin::new([Joint::new(joint)]);
    scene
        .node_mut(rig)
        .unwrap()
        .set_geometry(Some(geometry))
        .unwrap()
        .set_skin(Some(skin))
        .unwrap();
    let keys = [0.0, 0.0, 0.0, 8.0, 0.0, 0.0];
    let slide = Channel::new(
        0,
        AnimatedProperty::Position,
        Interpolation::Linear,
        [0.0, 8.0],
        keys,
    )
    .unwrap();
    scene
        .insert_player(rig, [joint])
        .unwrap()
        .play(&AnimationClip::new("", [slide]).unwrap())
        .unwrap();

    step(&mut scene, "delete", |scene| scene.despawn(joint).unwrap());
    let copy = scene.clone_tree(rig).unwrap().roots()[0];
    scene.animate(1.0).unwrap();
    scene.update();
    scene.undo().unwrap();
    scene.animate(2.0).unwrap();
    scene.update();
    for mesh in [rig, copy] {
        assert_eq!(
            scene
                .node(mesh)
                .unwrap()
                .own_world_bounds()
                .unwrap()
                .center()
                .x,
            3.0
        );
    }
}

/// One random edit, which may fail.
fn edit(scene: &mut Scene, nodes: &mut Vec<NodeId>, random: &mut Pcg32) -> Result<(), Error> {
    let [a, b, c] = [(); 3].map(|()| *nodes.choose(random).unwrap());
    let geometries = Vec::from_iter(scene.geometries());
    let [first, second] = [(); 2].map(|()| geometries.choose(random).copied());
    match random.random_range(0..15) {
        0 | 1 => nodes.push(scene.spawn(Some(a).filter(|&a| scene.contains(a)))?),
        2 => scene.despawn(a)?,
        3 => scene.despawn_tree(a)?,
        4 => scene.set_parent(a, Some(b))?,
        5 => scene.move_before(a, b)?,
        6 if scene.len() < 60 => nodes.extend(scene.clone_tree(a)?.iter().map(|(_, new)| new)),
        7 => {
            _ = scene
                .node_mut(a)?
                .set_geometry(first)?
                .set_visible(random.random())
                .set_transform(Transform::IDENTITY)
        }
        8 => _ = scene.add_geometry(cube())?,
        9 => _ = scene.remove_unused_geometries(),
        10 => {
            _ = scene
                .node_mut(a)?
                .set_skin(Some(Skin::new([b, c].map(Joint::new))))?
        }
        11 => {
            _ = scene.node_mut(a)?.set_level_group(Some(LevelGroup::new([
                Level::new(b, 0.5),
                Level::new(c, 0.0),
            ])))?
        }
        12 => {
            _ = scene.insert_component(
                a,
                Body {
                    is_held: false,
                    log: Arc::default(),
                },
            )?
        }
        13 => _ = scene.remove_component::<Body>(a)?,
        _ => first.map_or(Ok(()), |own| {
            scene.set_geometry_levels(own, second.map(|other| Level::new(other, 0.0)))
        })?,
    }
    Ok(())
}

#[test]
fn no_mix_of_steps_and_unrecorded_edits_breaks_the_scene() {
    let mut replayed = 0;
    for seed in 0..150 {
        let (mut scene, random) = (Scene::new(), &mut Pcg32::seed_from_u64(seed));
        let mut nodes = roots(&mut scene, 12);
        scene.set_undo_memory_limit(if seed % 2 == 0 { 4000 } else { usize::MAX });
        for _ in 0..120 {
            match random.random_range(0..10) {
                0..3 => step(&mut scene, "", |scene| {
                    (0..3).for_each(|_| _ = edit(scene, &mut nodes, random))
                }),
                3 | 4 => _ = edit(&mut scene, &mut nodes, random),
                5..8 => replayed += usize::from(scene.undo().unwrap()),
                8 => replayed += usize::from(scene.redo().unwrap()),
                _ => _ = scene.update(),
            }
            assert_eq!(internals::validate(&scene), Ok(()), "seed {seed}");
        }
    }
    assert!(replayed > 3000, "{replayed}");
}

#[test]
fn a_snapshot_holds_no_index() {
    let mut scene = Scene::new();
    for (index, node) in roots(&mut scene, 5000).into_iter().enumerate() {
        scene
            .node_mut(node)
            .unwrap()
            .set_name(index.to_string())
            .add_tag("part");
    }
    let plain = scene.snapshot();
    let node = scene.find("7").unwrap();
    assert_eq!(
        scene.find_by_stable_id(scene.node(node).unwrap().stable_id()),
        Some(node)
    );
    assert!(scene.find(pleach::Match::new().with_tag("part")).is_some());
    let indexed = scene.snapshot();

    let usages = [plain, indexed].map(|snapshot| {
        scene.restore(&snapshot).unwrap();
        scene.memory_usage()
    });
    assert!(usages[1] < usages[0] + 5000, "{usages:?}");
    assert_eq!(scene.find("7"), Some(node));
}
