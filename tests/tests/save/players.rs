//! The saved form of morph weights and players, which came with version 2. The fixture never changes.

use pleach::gltf::{Document, Format, Importer, Saver};
use pleach::{
    AnimatedProperty, AnimationClip, Channel, Error, Interpolation, NodeId, Playback, Repeat,
    RootJoint, Scene, Transform,
};

use crate::support::{load, one_node, save};

pub(crate) const FIXTURE: &str = include_str!("version-2-players.gltf");

fn nodes(scene: &Scene) -> [NodeId; 4] {
    ["walker", "hips", "face", "statue"].map(|name| scene.find(name).unwrap())
}

#[test]
fn the_fixture_has_its_players_and_plays_on() -> Result<(), Error> {
    let first = load(FIXTURE.as_bytes());
    for mut scene in [load(&save(&first)), first] {
        let [walker, hips, face, statue] = nodes(&scene);
        let player = scene.player(walker)?;
        let [walk, smile] = player.playbacks() else {
            panic!("{player:?}")
        };
        assert_eq!(player.targets(), [hips, NodeId::DEAD, face]);
        assert_eq!(
            player.root_joint(),
            Some(RootJoint::new(0).on_ground([0.0, 1.0, 0.0]).turning())
        );
        assert_eq!(
            player.root_motion(),
            Transform::new([0.5, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [1.0; 3])
        );
        assert_eq!(
            (walk.clip().name(), walk.time(), walk.repeat()),
            ("walk", 1.0, Repeat::PingPong)
        );
        assert_eq!((smile.layer(), smile.is_stopping()), (3, true));
        assert_eq!(scene.player(statue)?.playbacks()[0].clip(), walk.clip());
        assert_eq!(
            format!("{:?}", scene.node(face)?.morph_weights()),
            "[0.25, -0.0]"
        );

        // The walk is on its way back, and comes to 0.5 s. The smile fades to 0.375, and is masked by half.
        scene.animate(0.25)?;
        assert_eq!(scene.node(hips)?.position(), [0.0, 1.0, 0.0].into());
        assert_eq!(
            scene.player(walker)?.root_motion().position,
            [-2.0, 0.0, 0.0].into()
        );
        assert_eq!(scene.node(face)?.morph_weights(), [0.25, 4.5]);
        assert_eq!(scene.node(statue)?.position(), [7.0; 3].into());

        scene.player_mut(walker)?.stop(0.0)?;
        scene.player_mut(statue)?;
        scene.animate(0.25)?;
        assert_eq!(scene.node(hips)?.position(), [0.0, 9.0, 0.0].into());
        assert_eq!(scene.node(face)?.morph_weights(), [0.25, 3.0]);
        assert!(!scene.node(face)?.is_visible());
        assert_eq!(scene.node(statue)?.position(), [4.0, 2.0, 0.0].into());
    }
    Ok(())
}

#[test]
fn each_import_of_a_save_has_players_of_its_own() {
    let document = Document::from_slice(FIXTURE.as_bytes()).unwrap();
    let (mut scene, mut importer) = (Scene::new(), Importer::new(&document));
    for _ in 0..2 {
        let copy = importer.import(&mut scene, None).unwrap();
        let [walker, hips, face] = [0, 1, 2].map(|index| copy.node(index).unwrap());
        assert_eq!(
            scene.player(walker).unwrap().targets(),
            [hips, NodeId::DEAD, face]
        );
    }
}

#[test]
fn a_save_has_version_2_only_while_it_needs_that() -> Result<(), Error> {
    let (mut scene, node) = one_node();
    let plain = save(&scene);
    let has_version = |scene: &Scene, version: u32| {
        String::from_utf8(save(scene))
            .unwrap()
            .contains(&format!("\"version\":{version},"))
    };
    assert!(has_version(&scene, 1));
    scene.node_mut(node)?.set_morph_weights(&[0.0]);
    assert!(has_version(&scene, 2));
    scene.node_mut(node)?.set_morph_weights(&[]);
    scene.insert_player(node, [])?;
    assert!(has_version(&scene, 2));
    scene.remove_player(node)?;
    assert_eq!(save(&scene), plain);
    Ok(())
}

#[test]
fn what_a_crowd_shares_is_saved_once() -> Result<(), Error> {
    let rise = Channel::new(
        0,
        AnimatedProperty::Position,
        Interpolation::Step,
        [0.0],
        [0.123, 0.0, 0.0],
    )?;
    let playback = Playback::new(&AnimationClip::new("rise", [rise])?).with_mask([0.456]);
    let (mut scene, node) = one_node();
    scene.node_mut(node)?.set_scale([0.789, 1.0, 1.0]);
    scene.insert_player(node, [node])?.play(playback)?;
    scene.node_mut(node)?.set_scale([1.0; 3]);
    for _ in 0..3 {
        scene.clone_tree(node)?;
    }
    let mut file = Vec::new();
    let report = Saver::new().write(&load(&save(&scene)), Format::Gltf, &mut file);
    assert_eq!(report.unwrap().animation_clips, 1);
    let text = String::from_utf8(file).unwrap();
    let counts = ["0.123", "0.456", "0.789", "\"player\""].map(|part| text.matches(part).count());
    assert_eq!(counts, [1, 1, 1, 4]);
    Ok(())
}

#[test]
fn a_damaged_player_or_clip_is_refused_with_its_place_and_cause() {
    const PLAYER: &str = "PLEACH_scene.data.player: ";
    for (from, to, place, cause) in [
        (
            "[1, null, 2]",
            "[1, null, 1]",
            PLAYER,
            "nodes[1] does not exist, or is a target twice",
        ),
        ("[1, null, 2]", "[1, null, 4]", PLAYER, "nodes[4]"),
        ("[1, null, 2]", "[1, 2]", PLAYER, "no rest pose"),
        ("\"rest\": 1", "\"rest\": 2", PLAYER, "no rest pose"),
        ("\"clip\": 1", "\"clip\": 2", PLAYER, "does not exist"),
        ("\"clock\": 3", "\"clock\": \"NaN\"", PLAYER, "time"),
        ("\"speed\": 2", "\"speed\": \"Infinity\"", PLAYER, "time"),
        ("\"speed\": 2", "\"layer\": 4", PLAYER, "order"),
        ("\"layer\": 3", "\"layer\": 256", PLAYER, "255"),
        ("\"weight\": 0.5", "\"weight\": -1", PLAYER, "weight"),
        ("\"seconds\": 0.5", "\"seconds\": -1", PLAYER, "time"),
        ("\"mask\": 5", "\"mask\": 1", PLAYER, "weight"),
        ("\"mask\": 5", "\"mask\": 6", PLAYER, "arrays[6]"),
        ("\"once\"", "\"twice\"", PLAYER, "repeat"),
        ("\"target\": 0", "\"target\": 3", PLAYER, "target"),
        ("\"up\": [0, 1, 0]", "\"up\": [0, 0, 0]", PLAYER, "up"),
        ("\"paused\": true,", "", PLAYER, "still"),
        (
            "{\"values\": 1}",
            "{\"target\": 3, \"values\": 1}",
            PLAYER,
            "target",
        ),
        (
            "{\"values\": 1}",
            "{\"values\": 1}, {\"values\": 1}",
            "clips[0]: ",
            "two channels",
        ),
        ("[[0, 2]", "[[2, 0]", "clips[0]: ", "time of key 1"),
        ("\"step\"", "\"hop\"", "clips[0]: ", "interpolation"),
        (
            "\"count\": 1",
            "\"count\": 2",
            "clips[1]: ",
            "need 6 numbers",
        ),
        ("\"first\": 1", "\"first\": 65536", "clips[1]: ", "property"),
        ("\"times\": 3", "\"times\": 9", "clips[1]: ", "arrays[9]"),
    ] {
        assert_eq!(FIXTURE.matches(from).count(), 1, "{from}");
        let error = Document::from_slice(FIXTURE.replace(from, to).as_bytes()).unwrap_err();
        let message = error.to_string();
        let found = message.split_once(place).map(|(_, cause)| cause);
        assert!(
            found.is_some_and(|found| found.contains(cause)),
            "{to}: {message}"
        );
    }
}
