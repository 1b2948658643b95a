//! The body of the `gltf` fuzz target.

use std::io;
use std::mem::replace;

use pleach::gltf::{Document, Error, Format, Imported, Importer, Reader, Saver};
use pleach::internals::validate;
use pleach::{DrawBuffer, Filter, NodeId, PickHit, Playback, Ray, Scene, StableId, Vec3};

use crate::Camera;
use crate::model::matrix::Bits;

/// What a file met on its way through [`exercise_gltf`].
#[derive(Clone, Copy, Debug, Default)]
pub struct GltfReach {
    /// Nodes whose transforms or morph weights the file's animations changed.
    pub animated: usize,
    /// Nodes that a view drew.
    pub drawn: usize,
}

/// Reads, imports, plays, draws, picks, saves and loads any bytes. `None` if they did not get that far.
///
/// # Panics
/// If a scene breaks its invariants, a refusal changes one, or a save does not load as it was.
pub fn exercise_gltf(file: &[u8]) -> Option<GltfReach> {
    // Every outside buffer counts up from zero, so that it can serve as indexes too.
    let resolver = |uri: &str, length: usize| match uri {
        "" => Err(io::ErrorKind::NotFound.into()),
        _ => Ok((0..=u8::MAX).take(length).collect()),
    };
    let reader = Reader::new().with_triangles(true).with_joint_bounds(true);
    let document = reader
        .with_animations(true)
        .with_levels(true)
        .with_assets(true)
        .with_resolver(resolver)
        .with_max_numbers(1 << 16)
        .read_slice(file)
        .ok()?;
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

    let (mut scene, imported) = importer.load().ok()?;
    let animated = play(&mut scene, &imported);
    settle(&mut scene);
    let format = [Format::Gltf, Format::Glb][file.len() % 2];
    let (mut first, mut second) = (Vec::new(), Vec::new());
    match Saver::new().write(&scene, format, &mut first) {
        Err(Error::Unsavable { .. }) => return None,
        written => _ = written.unwrap(),
    }
    let saved = Document::from_slice(&first).unwrap();
    let (mut loaded, _) = saved.into_scene().unwrap();
    settle(&mut loaded);
    assert_eq!(loaded.update().bounds(), scene.update().bounds());
    assert_eq!(picks(&mut loaded), picks(&mut scene));
    let drawn = draws(&mut scene);
    assert_eq!(draws(&mut loaded), drawn);
    Saver::new().write(&loaded, format, &mut second).unwrap();
    let [was, is] = [&first, &second].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(first == second, "{was}\nwas saved again as\n{is}");

    for (scene, file) in [(&mut scene, &mut first), (&mut loaded, &mut second)] {
        scene.animate(0.4).unwrap();
        Saver::new().write(scene, format, file).unwrap();
    }
    assert!(first == second, "a loaded scene has animated differently");
    save_with_assets(&mut scene, &document, format);
    let drawn = drawn.len();
    Some(GltfReach { animated, drawn })
}

/// Saves after a clone and a despawn. Faults of the source's assets are carried over, so the save need not
/// load, but one that does has the scene's nodes.
fn save_with_assets(scene: &mut Scene, document: &Document, format: Format) {
    let nodes = Vec::from_iter(scene.nodes());
    if let [first, .., last] = nodes[..] {
        _ = scene.clone_tree(first);
        scene.despawn(last).unwrap();
    }
    let mut file = Vec::new();
    match Saver::new()
        .with_assets(document)
        .write(scene, format, &mut file)
    {
        Err(Error::Invalid { .. } | Error::TooMuchMemory { .. }) => return,
        written => _ = written.unwrap(),
    }
    let mut reader = Reader::new().with_levels(true).with_max_numbers(1 << 16);
    if let Ok(saved) = reader.read_slice(&file) {
        assert!(saved.node_count() >= scene.len());
        if let Ok((mut loaded, _)) = saved.into_scene() {
            settle(&mut loaded);
        }
    }
}

/// Blends a file's first animations, and checks that they make no number NaN or infinite. Returns how
/// many nodes they have changed.
fn play(scene: &mut Scene, imported: &Imported) -> usize {
    let (Some(&root), clips @ [_, ..]) = (imported.roots().first(), imported.animations()) else {
        return 0;
    };
    let poses = |scene: &Scene| {
        let nodes = imported.targets().flat_map(|target| scene.node(target));
        Vec::from_iter(
            nodes.map(|node| [&node.transform().floats(), node.morph_weights()].concat()),
        )
    };
    let is_finite = |pose: &[f32]| pose.iter().all(|n| n.is_finite());
    let at_rest = poses(scene);
    let mut player = scene.insert_player(root, imported.targets()).unwrap();
    for clip in clips.iter().take(4) {
        player.blend(Playback::new(clip)).unwrap();
    }
    for seconds in [0.0, 0.3, clips[0].duration() / 2.0] {
        scene.animate(seconds).unwrap();
        for (pose, rest) in poses(scene).iter().zip(&at_rest) {
            assert!(
                is_finite(pose) || !is_finite(rest),
                "{rest:?} became {pose:?}"
            );
        }
    }
    poses(scene)
        .iter()
        .zip(&at_rest)
        .filter(|(pose, rest)| pose != rest)
        .count()
}

/// The nodes that a camera draws, each with its geometry's level. Its batches have to hold the same nodes.
fn draws(scene: &mut Scene) -> Vec<(StableId, u8)> {
    let camera = Camera {
        eye: [0.0, 0.0, 10.0],
        ..Camera::new(0.1, 1e4)
    };
    let (frame, views, mut buffer) = (scene.update(), [camera.view()], DrawBuffer::new());
    let mut batched = frame.batches(&views, &mut buffer).slots().to_vec();
    let list = frame.draw_list(&views[0], &mut buffer);
    let mut listed = Vec::from_iter(list.nodes().iter().map(|node| node.gpu_slot()));
    batched.sort_unstable();
    listed.sort_unstable();
    assert_eq!(batched, listed, "the slots of the batches");
    let stable_id = |node| frame.node(node).unwrap().stable_id();
    Vec::from_iter(list.iter().map(|draw| (stable_id(draw.id()), draw.level())))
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
                let features = Vec::from_iter(hit.features(frame.scene()));
                let node = frame.node(replace(&mut hit.node, NodeId::DEAD)).unwrap();
                format!("{}: {hit:?} {features:?}", node.stable_id())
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
