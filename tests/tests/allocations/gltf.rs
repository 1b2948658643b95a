//! The limit on the memory that a glTF file may take.

use allocation_counter::measure;
use pleach::gltf::{Error, Note, Reader};

const MIB: usize = 1 << 20;

/// A file with `count` copies of `part` in place of the `@` in `properties`.
fn repeating(properties: &str, part: &str, count: usize) -> String {
    let parts = format!("{part},").repeat(count);
    let properties = properties.replace('@', parts.trim_end_matches(','));
    format!(r#"{{"asset":{{"version":"2.0"}},{properties}}}"#)
}

/// Reads `file`, makes a scene of it and steps its players. Returns the limit if that refused it, and the
/// peak heap.
fn load(reader: Reader<'_>, file: &str) -> (Option<usize>, usize) {
    let reader = reader.with_triangles(true).with_joint_bounds(true);
    let (mut reader, mut refusal) = (reader.with_animations(true).with_levels(true), None);
    let peak = measure(|| match reader.read_slice(file.as_bytes()) {
        Ok(document) => document.into_scene().unwrap().0.animate(0.0).unwrap(),
        Err(Error::TooMuchMemory { limit, .. }) => refusal = Some(limit),
        Err(other) => panic!("{other}"),
    });
    (refusal, peak.bytes_max as usize)
}

const LIMIT: usize = 4 * MIB;

/// The highest peak of a file that grows by a quarter until [`LIMIT`] refuses it, so that one load
/// comes close to the limit.
fn peak_up_to_the_limit(properties: &str, part: &str) -> usize {
    peak_as_it_grows(|count| repeating(properties, part, count))
}

/// The same for the files that `file_of` makes of a count.
fn peak_as_it_grows(file_of: impl Fn(usize) -> String) -> usize {
    let (mut count, mut highest) = (100, 0);
    loop {
        let file = file_of(count);
        let (refusal, peak) = load(Reader::new().with_max_memory(LIMIT), &file);
        highest = highest.max(peak);
        if let Some(limit) = refusal {
            assert_eq!((limit, count > 100), (LIMIT, true), "{file:.300}");
            return highest;
        }
        count += count / 4;
    }
}

const EXTRAS: (&str, &str) = (r#""nodes":[{"extras":[@]}]"#, r#"{"":0}"#);
const PRIMITIVES: (&str, &str) = (r#""meshes":[{"primitives":[@]}]"#, "{}");
const NODES: (&str, &str) = (r#""nodes":[@]"#, "{}");

#[test]
fn millions_of_tiny_values_are_refused_within_the_default_limit() {
    for ((properties, part), bytes) in [
        (EXTRAS, 7_000_000),
        (EXTRAS, 30_000_000),
        (PRIMITIVES, 30_000_000),
        (NODES, 30_000_000),
    ] {
        let file = repeating(properties, part, bytes / (part.len() + 1));
        let limit = 128 * MIB + 32 * file.len();
        let (refusal, peak) = load(Reader::new(), &file);
        assert_eq!(refusal, Some(limit), "{properties}");
        assert!(peak <= limit, "{properties}: {peak} bytes");
    }
}

#[test]
fn whatever_a_file_repeats_it_loads_or_is_refused_within_the_callers_limit() {
    let saved = |rest: &str| format!(r#""extensions":{{"PLEACH_scene":{{"version":1,{rest}"#);
    // The mesh's 30 vertices are zeros, which take no room in the file.
    let with_mesh = |rest: &str| {
        format!(
            r#""accessors":[{{"type":"VEC3","componentType":5126,"count":30}},
                {{"type":"VEC4","componentType":5121,"count":30}}],{rest}"#
        )
    };
    let skinned = r#"{"primitives":[{"attributes":{"POSITION":0,"JOINTS_0":1,"WEIGHTS_0":1}}]}"#;
    let instanced =
        r#"{"mesh":0,"extensions":{"EXT_mesh_gpu_instancing":{"attributes":{"SCALE":0}}}}"#;
    let wide_map = r#"{"a":0,"b":0,"c":0,"d":0,"e":0,"f":0,"g":0,"h":0,"i":0,"j":0,"k":0,"l":0}"#;
    let strip = r#"{"attributes":{"POSITION":0},"mode":5}"#;
    let joints = ["0"; 100].join(",");
    for (properties, part) in [
        EXTRAS,
        (EXTRAS.0, "[0]"),
        (EXTRAS.0, r#""text""#),
        (EXTRAS.0, wide_map),
        PRIMITIVES,
        NODES,
        (NODES.0, r#"{"name":"a","extras":{"a":0}}"#),
        (NODES.0, r#"{"rotation":[0,0,0,2],"translation":[1e5,0,0]}"#),
        (NODES.0, r#"{"matrix":[1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1]}"#),
        (r#""scenes":[@]"#, "{}"),
        (r#""meshes":[@]"#, "{}"),
        (r#""buffers":[@]"#, "{}"),
        (r#""accessors":[@]"#, r#"{"count":0}"#),
        (r#""animations":[{"channels":[@]}]"#, "{}"),
        (r#""animations":[@]"#, "{}"),
        (&saved(r#""geometries":[@]}}"#), "{}"),
        (&saved(r#""bindings":[@]}}"#), "[{}]"),
        (&saved(r#""arrays":[@]}}"#), "[0]"),
        (&saved(r#""clips":[@]}}"#), "{}"),
        (
            &saved(r#""geometries":[@]}}"#),
            r#"{"levels":[{"content":0}]}"#,
        ),
        (
            &saved(r#""nextId":0}},"nodes":[@]"#),
            r#"{"extensions":{"PLEACH_scene":{"data":{"batchKey":1,"levelGroup":{}}}}}"#,
        ),
        (&saved(r#""restPoses":[@]}}"#), r#"[{"morphWeights":[1]}]"#),
        (
            &saved(r#""arrays":[[0],[1,1,1]],"clips":[@]}}"#),
            r#"{"channels":[{"values":1}]}"#,
        ),
        (
            &saved(r#""clips":[{}],"restPoses":[[{}]]}},"nodes":[@]"#),
            r#"{"extensions":{"PLEACH_scene":{"data":{"morphWeights":[1],
                "player":{"targets":[0],"playbacks":[{},{},{}]}}}}}"#,
        ),
        (
            &saved(r#""bindings":[[{}]]}},"nodes":[@]"#),
            r#"{"extensions":{"PLEACH_scene":{"data":{"skin":{"binding":0,"joints":[0]}}}}}"#,
        ),
        (
            &with_mesh(r#""nodes":[{"mesh":0}],"meshes":[{"primitives":[@]}]"#),
            strip,
        ),
        (
            &with_mesh(&format!(r#""nodes":[@],"meshes":[{skinned}]"#)),
            instanced,
        ),
        (
            &with_mesh(&format!(
                r#""nodes":[@],"meshes":[{skinned}],"skins":[{{"joints":[{joints}]}}]"#
            )),
            r#"{"mesh":0,"skin":0}"#,
        ),
    ] {
        let peak = peak_up_to_the_limit(properties, part);
        assert!(peak <= LIMIT, "{part} in {properties}: {peak} bytes");
    }
}

/// A file whose accessors hold `count` zeros each: positions, joints and weights.
fn with_zeros(count: usize, properties: &str) -> String {
    let accessors = [("VEC3", 5126), ("VEC4", 5121), ("VEC4", 5126)].map(|(shape, code)| {
        format!(r#"{{"type":"{shape}","componentType":{code},"count":{count}}}"#)
    });
    let accessors = accessors.join(",");
    format!(r#"{{"asset":{{"version":"2.0"}},"accessors":[{accessors}],{properties}}}"#)
}

const INSTANCING: &str = r#""extensions":{"EXT_mesh_gpu_instancing":{"attributes":{"SCALE":0}}}"#;

#[test]
fn the_trees_and_weights_of_large_meshes_count_against_the_limit() {
    let skin = r#""nodes":[{"mesh":0,"skin":0},{}],"skins":[{"joints":[1]}]"#;
    for mode in 0..7 {
        for (nodes, joints) in [
            (r#""nodes":[{"mesh":0}]"#, ""),
            (skin, r#","JOINTS_0":1,"WEIGHTS_0":2"#),
        ] {
            let primitive = format!(r#"{{"attributes":{{"POSITION":0{joints}}},"mode":{mode}}}"#);
            let large = format!(r#"{nodes},"meshes":[{{"primitives":[{primitive}]}}]"#);
            let peak = peak_as_it_grows(|count| with_zeros(count, &large));
            assert!(peak <= LIMIT, "{large}: {peak} bytes");

            // Each has a tree that is nearly empty.
            let mesh = format!(r#"{{"primitives":[{primitive}]}}"#);
            // The unused weights keep the meshes from sharing it.
            let own = |i| mesh.replace(r#""POSITION""#, &format!(r#""WEIGHTS_3":{i},"POSITION""#));
            let meshes = |count| Vec::from_iter((0..count).map(own)).join(",");
            let many = |count| format!(r#"{nodes},"meshes":[{}]"#, meshes(count));
            let peak = peak_as_it_grows(|count| with_zeros(51, &many(count)));
            assert!(peak <= LIMIT, "many of {mesh}: {peak} bytes");
        }
    }
    let mesh = r#"{"primitives":[{"attributes":{"POSITION":0},"mode":9}]}"#;
    let instanced = format!(r#""nodes":[{{"mesh":0,{INSTANCING}}}],"meshes":[{mesh}]"#);
    let peak = peak_as_it_grows(|count| with_zeros(count, &instanced));
    assert!(peak <= LIMIT, "instances: {peak} bytes");
}

#[test]
fn the_trees_and_weights_of_a_save_count_against_the_limit() {
    let matrix = "[0,0,0,0,0,0,0,0,0,0,0,0]";
    let set = format!(r#""instanceSets":[[{}]]"#, [matrix; 300].join(","));
    let few = format!(
        r#"{{"points":{{"vertices":[{}]}}}}"#,
        ["[0,0,0]"; 17].join(",")
    );
    for (properties, part) in [
        (
            r#""geometries":[{"triangles":{"vertices":[[0,0,0]],"corners":[@]}}]"#,
            "[0,0,0]",
        ),
        (
            r#""geometries":[{"lines":{"vertices":[[0,0,0]],"ends":[@]}}]"#,
            "[0,0]",
        ),
        (r#""geometries":[{"points":{"vertices":[@]}}]"#, "[0,0,0]"),
        (r#""geometries":[{"points":{"primitives":[@]}}]"#, "0"),
        (r#""geometries":[@]"#, &few),
        (
            r#""geometries":[@]"#,
            r#"{"triangles":{},"lines":{"weights":{}},"points":{"weights":{}}}"#,
        ),
        (r#""instanceSets":[@]"#, "[]"),
        (
            r#""instanceSets":[[@]],"geometries":[{"instances":{}}]"#,
            matrix,
        ),
        (&format!(r#"{set},"geometries":[@]"#), r#"{"instances":{}}"#),
    ] {
        let saved = format!(r#""extensions":{{"PLEACH_scene":{{"version":1,{properties}}}}}"#);
        let peak = peak_up_to_the_limit(&saved, part);
        assert!(peak <= LIMIT, "{part} in {properties}: {peak} bytes");
    }
    let peak = peak_as_it_grows(|count| {
        let [vertices, ones] = ["[0,0,0]", "1"].map(|part| vec![part; count].join(","));
        let weights = format!(r#"{{"counts":[{ones}],"joints":[{ones}],"values":[{ones}]}}"#);
        let points = format!(r#"{{"vertices":[{vertices}],"weights":{weights}}}"#);
        let saved = r#""extensions":{"PLEACH_scene":{"version":1,"geometries":[{"points":@}]}}"#;
        repeating(saved, &points, 1)
    });
    assert!(peak <= LIMIT, "weights: {peak} bytes");
    let peak = peak_as_it_grows(|count| {
        let [vectors, ones] = ["[1,1,1]", "1"].map(|part| vec![part; count].join(","));
        let targets = format!(
            r#"{{"targetCount":2,"counts":[{ones}],"targets":[{ones}],"offsets":[{vectors}]}}"#
        );
        let points = format!(r#"{{"vertices":[{vectors}],"morphTargets":{targets}}}"#);
        let saved = r#""extensions":{"PLEACH_scene":{"version":2,"geometries":[{"points":@}]}}"#;
        repeating(saved, &points, 1)
    });
    assert!(peak <= LIMIT, "morph targets: {peak} bytes");
}

#[test]
fn meshes_that_share_instances_go_without_trees_before_the_file_is_refused() {
    const MESHES: usize = 200;
    let nodes =
        Vec::from_iter((0..MESHES).map(|mesh| format!(r#"{{"mesh":{mesh},{INSTANCING}}}"#)));
    let meshes = [r#"{"primitives":[{"attributes":{"POSITION":0},"mode":9}]}"#; MESHES];
    let properties = format!(
        r#""nodes":[{}],"meshes":[{}]"#,
        nodes.join(","),
        meshes.join(",")
    );
    // A tree for each would take 5 MB.
    let file = with_zeros(2000, &properties);
    let (refusal, peak) = load(Reader::new().with_max_memory(LIMIT), &file);
    assert!(
        refusal.is_none() && peak <= LIMIT,
        "{refusal:?}, {peak} bytes"
    );

    let mut reader = Reader::new().with_triangles(true).with_max_memory(LIMIT);
    let document = reader.read_slice(file.as_bytes()).unwrap();
    let notes = document.notes().to_vec();
    let (scene, nodes) = document.into_scene().unwrap();
    for (index, id) in nodes.nodes() {
        let geometry = scene.node(id).unwrap().geometry().unwrap();
        let is_noted =
            |note: &Note| matches!(*note, Note::NoInstances { node, .. } if node == index);
        let lacks_instances = scene.geometry_instances(geometry).unwrap().is_none();
        assert_eq!(lacks_instances, notes.iter().any(is_noted));
    }
    assert!((1..MESHES - 20).contains(&notes.len()), "{}", notes.len());
}

#[test]
fn the_copies_of_saved_values_take_at_most_as_much_again() {
    let peak = peak_up_to_the_limit(
        r#""extensions":{"PLEACH_scene":{"version":1}},"nodes":[@]"#,
        r#"{"extensions":{"PLEACH_scene":{"data":{"metadata":{"a":0},"tags":["a"],
            "components":[{"type":"a","value":{"a":{"a":0}}}]}}}}"#,
    );
    assert!(peak <= 2 * LIMIT, "{peak} bytes");
}

#[test]
fn numbers_count_before_they_are_decoded() {
    let file = repeating(
        r#""nodes":[@],"meshes":[{"primitives":[{"attributes":{"POSITION":0}}]}],
        "accessors":[{"type":"VEC3","componentType":5126,"count":1000000}]"#,
        r#"{"mesh":0}"#,
        1,
    );
    let (refusal, peak) = load(Reader::new().with_max_memory(MIB), &file);
    assert!(
        refusal == Some(MIB) && peak < MIB,
        "{refusal:?}, {peak} bytes"
    );
}

#[test]
fn the_error_says_how_to_raise_the_limit() {
    let file = repeating(EXTRAS.0, EXTRAS.1, 400_000);
    let error = Reader::new()
        .read_slice(file.as_bytes())
        .unwrap_err()
        .to_string();
    assert!(
        error.starts_with("nodes[0].extras: ") && error.contains("with_max_memory"),
        "{error}"
    );
    assert_eq!(
        load(Reader::new().with_max_memory(512 * MIB), &file).0,
        None
    );
}

#[test]
fn channels_that_share_a_sampler_each_count_against_the_limit() {
    const KEYS: usize = 100;
    // Times of zero play as jumps, and the rotations are bytes of 127, which need normalising.
    let accessors = format!(
        r#""accessors":[{{"type":"SCALAR","componentType":5126,"count":{KEYS}}},
            {{"type":"VEC3","componentType":5126,"count":{KEYS}}},
            {{"type":"VEC4","componentType":5121,"count":{KEYS},"bufferView":0}}],
        "bufferViews":[{{"byteLength":400}}],"buffers":[{{"byteLength":400,"uri":"data:,{}"}}]"#,
        "%7f".repeat(4 * KEYS)
    );
    for (path, output) in [("scale", 1), ("rotation", 2)] {
        let samplers = format!(r#""samplers":[{{"input":0,"output":{output}}}]"#);
        let channel =
            |node| format!(r#"{{"sampler":0,"target":{{"node":{node},"path":"{path}"}}}}"#);
        let one_clip = peak_as_it_grows(|count| {
            let channels = Vec::from_iter((0..count).map(channel)).join(",");
            let animations = format!(r#""animations":[{{{samplers},"channels":[{channels}]}}]"#);
            repeating(
                &format!(r#""nodes":[@],{animations},{accessors}"#),
                "{}",
                count,
            )
        });
        let many_clips = peak_up_to_the_limit(
            &format!(r#""nodes":[{{}}],"animations":[@],{accessors}"#),
            &format!(r#"{{{samplers},"channels":[{}]}}"#, channel(0)),
        );
        for peak in [one_clip, many_clips] {
            assert!((LIMIT / 8..=LIMIT).contains(&peak), "{path}: {peak} bytes");
        }
    }
}

#[test]
fn the_weights_that_saved_players_will_write_count_against_the_limit() {
    const WEIGHTS: usize = 500;
    let node = |index| {
        let player = format!(r#"{{"targets":[{index}],"playbacks":[{{}}]}}"#);
        format!(r#"{{"extensions":{{"PLEACH_scene":{{"data":{{"player":{player}}}}}}}}}"#)
    };
    for (first, count) in [(0, WEIGHTS), (WEIGHTS - 1, 1)] {
        let peak = peak_as_it_grows(|nodes| {
            let nodes = Vec::from_iter((0..nodes).map(node)).join(",");
            let properties = format!(
                r#""nodes":[{nodes}],"extensions":{{"PLEACH_scene":{{"version":2,
                "arrays":[[0],[@]],"restPoses":[[{{}}]],"clips":[{{"channels":[
                {{"property":"morphWeights","first":{first},"count":{count},"values":1}}]}}]}}}}"#
            );
            repeating(&properties, "1", count)
        });
        assert!(peak <= LIMIT, "{count} from {first}: {peak} bytes");
    }
}

#[test]
fn nodes_go_without_morph_weights_before_the_file_is_refused() {
    let targets = ["{}"; 2000].join(",");
    let properties =
        format!(r#""nodes":[@],"meshes":[{{"primitives":[{{"targets":[{targets}]}}]}}]"#);
    let file = repeating(&properties, r#"{"mesh":0}"#, 2000);
    let (refusal, peak) = load(Reader::new().with_max_memory(LIMIT), &file);
    assert!(
        refusal.is_none() && peak <= LIMIT,
        "{refusal:?}, {peak} bytes"
    );

    let document = Reader::new()
        .with_max_memory(LIMIT)
        .read_slice(file.as_bytes())
        .unwrap();
    let [Note::NoMorphWeights { node, .. }] = *document.notes() else {
        panic!("{:?}", document.notes())
    };
    let (scene, nodes) = document.into_scene().unwrap();
    let count = |index| {
        scene
            .node(nodes.node(index).unwrap())
            .unwrap()
            .morph_weights()
            .len()
    };
    assert_eq!([node - 1, node].map(count), [2000, 0]);
}

#[test]
fn meshes_go_without_morph_targets_before_the_file_is_refused() {
    const VERTICES: usize = 300;
    let bytes = "%01".repeat(3 * VERTICES);
    let properties = format!(
        r#""nodes":[{{"mesh":0}}],"meshes":[{{"primitives":[{{"attributes":{{"POSITION":0}},"targets":[@]}}]}}],
        "accessors":[{{"type":"VEC3","componentType":5121,"count":{VERTICES},"bufferView":0,"min":[1,1,1],"max":[1,1,1]}}],
        "bufferViews":[{{"byteLength":900}}],"buffers":[{{"byteLength":900,"uri":"data:,{bytes}"}}]"#
    );
    for (targets, has_room) in [(10, true), (100, true), (300, false), (3000, false)] {
        let file = repeating(&properties, r#"{"POSITION":0}"#, targets);
        let (refusal, peak) = load(Reader::new().with_max_memory(LIMIT), &file);
        assert!(
            refusal.is_none() && peak <= LIMIT / 2,
            "{targets}: {refusal:?}, {peak} bytes"
        );
        let mut reader = Reader::new().with_triangles(true).with_max_memory(LIMIT);
        assert_eq!(
            reader
                .read_slice(file.as_bytes())
                .unwrap()
                .notes()
                .is_empty(),
            has_room
        );
    }
}

#[test]
fn groups_of_levels_count_against_the_limit() {
    let peak = peak_as_it_grows(|count| {
        let group = |i| {
            format!(
                r#"{{"extensions":{{"MSFT_lod":{{"ids":[{}]}}}}}},{{}}"#,
                2 * i + 1
            )
        };
        repeating(NODES.0, &Vec::from_iter((0..count).map(group)).join(","), 1)
    });
    assert!(peak <= LIMIT, "{peak} bytes");
}
