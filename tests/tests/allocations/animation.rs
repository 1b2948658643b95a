//! What players, levels of detail and batches allocate.

use allocation_counter::measure;
use pleach::{
    AnimatedProperty, AnimationClip, Channel, DrawBuffer, Interpolation, Level, LevelGroup,
    RootJoint, Scene,
};
use pleach_tests::Camera;

use crate::{GROUPS, on_one_thread, populate};

#[test]
fn a_steady_frame_of_fading_clips_and_batches_allocates_nothing() {
    const JOINTS: usize = 20;
    on_one_thread(|| {
        let mut scene = Scene::new();
        let nodes = populate(&mut scene);
        let geometry = scene.geometries().next().unwrap();
        scene
            .set_geometry_levels(geometry, [0.1, 0.03].map(|size| Level::new(geometry, size)))
            .unwrap();
        let clips = [0.1, 0.2].map(|end| {
            let channel = |target, property: AnimatedProperty| {
                let values = [vec![0.0; property.width()], vec![end; property.width()]].concat();
                Channel::new(target, property, Interpolation::Linear, [0.0, 1.0], values).unwrap()
            };
            let moves =
                (0..JOINTS as u32).map(|target| channel(target, AnimatedProperty::Position));
            AnimationClip::new(
                "",
                moves.chain([channel(
                    0,
                    AnimatedProperty::MorphWeights { first: 0, count: 3 },
                )]),
            )
            .unwrap()
        });
        for &group in &nodes[..GROUPS] {
            let joints = Vec::from_iter(scene.node(group).unwrap().children().take(JOINTS));
            let levels = LevelGroup::new([Level::new(joints[0], 0.1), Level::new(joints[1], 0.0)]);
            scene
                .node_mut(group)
                .unwrap()
                .set_level_group(Some(levels))
                .unwrap();
            scene.node_mut(joints[2]).unwrap().set_blended(true);
            scene
                .insert_player(group, joints)
                .unwrap()
                .set_root_joint(Some(RootJoint::new(3)))
                .unwrap();
        }
        let (views, mut buffer) = (
            [Camera::new(1.0, 50.0).view().with_hysteresis(0.1)],
            DrawBuffer::new(),
        );
        let mut run_frame = |number: usize| {
            for &group in nodes[number % 5..GROUPS].iter().step_by(5) {
                let mut player = scene.player_mut(group).unwrap();
                player.cross_fade(&clips[number % 2], 0.3).unwrap();
            }
            scene.animate(0.1).unwrap();
            let frame = scene.update();
            assert!(frame.stats().nodes_changed > GROUPS);
            let drawn = frame.batches(&views, &mut buffer).slots().len();
            assert!(drawn > 1000 && frame.draw_list(&views[0], &mut buffer).len() == drawn);
        };
        (0..20).for_each(&mut run_frame);
        assert_eq!(measure(|| (20..40).for_each(&mut run_frame)).count_total, 0);
    });
}
