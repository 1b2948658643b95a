//! Real models in the poses that the specification's formulas give them.
//!
//! `PLEACH_GLTF_CORPUS` names a folder with the models and their `poses.json`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

use pleach::gltf::{Importer, Note, Reader};
use pleach::{Playback, Repeat};
use serde::Deserialize;

/// World matrices and morph weights, by the index of the node.
#[derive(Deserialize)]
struct Pose {
    animation: usize,
    time: f64,
    nodes: BTreeMap<usize, [f32; 16]>,
    weights: BTreeMap<usize, Vec<f32>>,
}

#[test]
#[ignore = "needs PLEACH_GLTF_CORPUS"]
fn real_models_take_their_poses() {
    let folder = PathBuf::from(env::var_os("PLEACH_GLTF_CORPUS").expect("PLEACH_GLTF_CORPUS"));
    let models: BTreeMap<String, Vec<Pose>> =
        serde_json::from_slice(&fs::read(folder.join("poses.json")).unwrap()).unwrap();
    assert_eq!(models.len(), 16);
    for (name, poses) in models {
        let document = Reader::new().with_animations(true).open(folder.join(&name));
        let document = document.unwrap_or_else(|error| panic!("{name}: {error}"));
        for note in document.notes() {
            let is_loss = matches!(note, Note::DroppedChannel { cause, .. } if !cause.contains("/materials/"));
            assert!(!is_loss, "{name}: {note}");
        }
        for pose in poses {
            let (mut scene, imported) = Importer::new(&document).load().unwrap();
            let playback = Playback::new(&document.animations()[pose.animation]);
            let mut player = scene
                .insert_player(imported.roots()[0], imported.targets())
                .unwrap();
            player.play(playback.with_repeat(Repeat::Once)).unwrap();
            scene.animate(pose.time).unwrap();

            let node = |index| scene.node(imported.node(index).unwrap()).unwrap();
            let check = |index, found: &[f32], wanted: &[f32], tolerance: f32| {
                let is_near = |(a, b): (&f32, &f32)| (a - b).abs() <= tolerance;
                assert!(
                    found.len() == wanted.len() && found.iter().zip(wanted).all(is_near),
                    "{name}, animation {} at {}, node {index}: {found:?}, not {wanted:?}",
                    pose.animation,
                    pose.time
                );
            };
            for (&index, wanted) in &pose.nodes {
                let largest = wanted.iter().fold(0.0, |most, n| n.abs().max(most));
                check(
                    index,
                    &node(index).world_matrix().to_cols_array(),
                    wanted,
                    1e-3 * largest,
                );
            }
            for (&index, wanted) in &pose.weights {
                check(index, node(index).morph_weights(), wanted, 1e-4);
            }
        }
    }
}
