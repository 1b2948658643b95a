//! The body of the `gltf` fuzz target.

use std::io;
use std::mem::replace;

use pleach::gltf::{Document, Error, Format, Imported, Importer, Reader, Saver};
use pleach::internals::validate;
use pleach::{Filter, NodeId, PickHit, Playback, Ray, Scene, Transform, Vec3};

/// Reads, imports, plays, picks, saves and loads any bytes, and says whether they got that far.
///
/// # Panics
/// If a scene breaks its invariants, a refusal changes one, or a save does not load as it was.
pub fn exercise_gltf(file: &[u8]) -> bool {
    // Every outside buffer counts up from zero, so that it can serve as indexes too.
    let resolver = |uri: &str, length: usize| match uri {
        "" => Err(io::ErrorKind::NotFound.into()),
        _ => Ok((0..=u8::MAX).take(length).collect()),
    };
    let reader = Reader::new().with_triangles(true).with_joint_bounds(true);
    let Ok(document) = reader
        .with_animations(true)
        .with_levels(true)
        .with_resolver(resolver)
        .with_max_numbers(1 << 16)
        .read_slice(file)
    else {
        return false;
    };
    let mut importer = Importer::new(&document);
    let mut host = Scene::new();
    let parent = host.spawn(None).unwrap();
    for index in 0..=document.scene_count().min(2) {
        let state = |scene: &Scene| (scene.len(), scene.version(), scene.next_stable_id());
        let before = state(&host);
        if importer
            .import_scene(&mut host, Some(parent), index)
            .is_err()
        {
            assert_eq!(state(&host), before);
        }
    }
    settle(&mut host);

    let Ok((mut scene, imported)) = importer.load() else {
        return false;
    };
    play(&mut scene, &imported);
    settle(&mut scene);
    let format = [Format::Gltf, Format::Glb][file.len() % 2];
    let (mut first, mut second) = (Vec::new(), Vec::new());
    match Saver::new().write(&scene, format, &mut first) {
        Err(Error::Unsavable { .. }) => return false,
        written => _ = written.unwrap(),
    }
    let saved = Document::from_slice(&first).unwrap();
    let (mut loaded, _) = saved.into_scene().unwrap();
    settle(&mut loaded);
    assert_eq!(loaded.update().bounds(), scene.update().bounds());
    assert_eq!(picks(&mut loaded), picks(&mut scene));
    Saver::new().write(&loaded, format, &mut second).unwrap();
    let [was, is] = [&first, &second].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(first == second, "{was}\nwas saved again as\n{is}");

    for (scene, file) in [(&mut scene, &mut first), (&mut loaded, &mut second)] {
        scene.animate(0.4).unwrap();
        Saver::new().write(scene, format, file).unwrap();
    }
    assert!(first == second, "a loaded scene has animated differently");
    true
}

/// Blends a file's first animations, and checks that they make no number NaN or infinite.
fn play(scene: &mut Scene, imported: &Imported) {
    let (Some(&root), clips @ [_, ..]) = (imported.roots().first(), imported.animations()) else {
        return;
    };
    let finite_nodes = |scene: &Scene| {
        let nodes = imported.targets().flat_map(|target| scene.node(target));
        let finite = nodes.filter(|node| {
            let Transform {
                position,
                rotation,
                scale,
            } = node.transform();
            let parts = [
                position.as_slice(),
                &<[f32; 4]>::from(rotation),
                scale.as_slice(),
                node.morph_weights(),
            ];
            parts.concat().iter().all(|n| n.is_finite())
        });
        finite.count()
    };
    let before = finite_nodes(scene);
    let mut player = scene.add_player(root, imported.targets()).unwrap();
    for clip in clips.iter().take(4) {
        player.blend(Playback::new(clip)).unwrap();
    }
    for seconds in [0.0, 0.3, clips[0].duration() / 2.0] {
        scene.animate(seconds).unwrap();
        assert!(finite_nodes(scene) >= before);
    }
}

/// What rays through the middle of the scene hit, as text, in which NaNs are equal.
fn picks(scene: &mut Scene) -> Vec<String> {
    let (frame, mut hits, mut all) = (scene.update(), Vec::new(), Vec::new());
    let Some(bounds) = frame.bounds() else {
        return all;
    };
    let (size, middle) = (bounds.size().mag(), bounds.center());
    let filter = Filter::new().with_tolerance(size / 8.0);
    for direction in [Vec3::unit_x(), -Vec3::unit_z(), Vec3::new(0.6, 0.7, 0.4)] {
        let ray = Ray::new(middle - direction * size, direction);
        if frame.pick_all(&ray, &filter, &mut hits).is_ok() {
            // Handles are new after a load.
            let describe = |mut hit: PickHit| {
                let node = frame.node(replace(&mut hit.node, NodeId::DEAD)).unwrap();
                format!("{}: {hit:?}", node.stable_id())
            };
            all.extend(hits.drain(..).map(describe));
        }
    }
    all.sort();
    all
}

fn settle(scene: &mut Scene) {
    validate(scene).unwrap();
    scene.update();
    validate(scene).unwrap();
}
