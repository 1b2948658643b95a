//! Buffers and images, on their way into one file.

use std::fs;

use pleach::gltf::OmissionKind::File;
use pleach::gltf::{Error, Format, Importer, Saver};
use serde_json::{Value, json};

use super::model::{Model, Saved, data_uri, decode, png, push, reader, source};

/// The bytes that a buffer view, or the like, names in a save as text.
fn bytes_of(json: &Value, range: &Value) -> Vec<u8> {
    let number = |key: &str| range[key].as_u64().unwrap_or(0) as usize;
    let buffer = decode(&json["buffers"][number("buffer")]);
    buffer[number("byteOffset")..][..number("byteLength")].to_vec()
}

fn assert_has_all_bytes(saved: &Value) {
    for (index, buffer) in source()["buffers"].as_array().unwrap().iter().enumerate() {
        assert_eq!(
            bytes_of(saved, &saved["bufferViews"][index]),
            decode(buffer)
        );
    }
    let image = &saved["images"][0];
    let view = &saved["bufferViews"][image["bufferView"].as_u64().unwrap() as usize];
    assert_eq!(bytes_of(saved, view), png());
    assert_eq!(
        (image.get("uri"), &image["mimeType"]),
        (None, &json!("image/png"))
    );
}

#[test]
fn a_save_in_another_folder_is_whole_though_the_source_is_gone() {
    let (home, away) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let mut source = source();
    fs::write(
        home.path().join("the mesh.bin"),
        decode(&source["buffers"][0]),
    )
    .unwrap();
    fs::write(home.path().join("wood.jpg"), png()).unwrap();
    source["buffers"][0]["uri"] = json!("the%20mesh.bin");
    source["images"][0]["uri"] = json!("wood.jpg");
    let path = home.path().join("model.gltf");
    fs::write(&path, source.to_string()).unwrap();
    let document = reader().open(&path).unwrap();
    home.close().unwrap();

    let (scene, _) = Importer::new(&document).load().unwrap();
    for name in ["out.gltf", "out.glb"] {
        let path = away.path().join(name);
        let report = Saver::new()
            .with_assets(&document)
            .save(&scene, &path)
            .unwrap();
        assert_eq!(report.omissions, []);
        // By way of a second save, which has the binary form as its source too.
        let saved = reader().read_slice(&fs::read(path).unwrap()).unwrap();
        let (loaded, _) = Importer::new(&saved).load().unwrap();
        assert_has_all_bytes(&Saved::of(Saver::new().with_assets(&saved), &loaded).json);
    }
    assert_eq!(fs::read_dir(away.path()).unwrap().count(), 2);
}

#[test]
fn compressed_ranges_follow_their_bytes_and_the_fallback_stays_apart() {
    let mut source = source();
    let fallback =
        json!({"byteLength": 400, "extensions": {"EXT_meshopt_compression": {"fallback": true}}});
    push(&mut source["buffers"], fallback.clone());
    push(
        &mut source["buffers"],
        json!({"byteLength": 5, "uri": data_uri("", b"..xyz")}),
    );
    let range = json!({"buffer": 11, "byteOffset": 2, "byteLength": 3, "byteStride": 4, "count": 99, "mode": "ATTRIBUTES"});
    let view = json!({"buffer": 10, "byteOffset": 4, "byteLength": 396, "extensions": {"EXT_meshopt_compression": range}});
    push(&mut source["bufferViews"], view);
    let saved = Model::new(&source).save();
    let view = &saved.json["bufferViews"][10];
    assert_eq!(
        bytes_of(&saved.json, &view["extensions"]["EXT_meshopt_compression"]),
        b"xyz"
    );
    assert_eq!(
        (&view["buffer"], &view["byteOffset"]),
        (&json!(1), &json!(4))
    );
    assert_eq!(saved.json["buffers"][1], fallback);
    assert_has_all_bytes(&saved.json);
    assert_eq!(saved.omissions(), []);
}

#[test]
fn files_that_cannot_be_fetched_keep_their_uris_and_are_reported() {
    let mut source = source();
    source["images"] = json!([{"uri": "gone.png"}, {"uri": "data:image/png;base64,!"}]);
    source["buffers"][8]["uri"] = json!("gone.bin");
    source["buffers"][9]["uri"] = json!(data_uri("", &[0; 4]));
    source["materials"][0]["extensions"] = json!({"ACME_paint": {"recipeUri": "red.txt"}});
    let saved = Model::new(&source).save();
    let places = [
        "ACME_paint",
        "buffers[8]",
        "buffers[9]",
        "images[0]",
        "images[1]",
    ];
    assert_eq!(saved.omissions(), places.map(|place| (File, place, 1)));
    assert_eq!(saved.json["images"], source["images"]);
    let buffer = saved.json["bufferViews"][8]["buffer"].as_u64().unwrap() as usize;
    assert_eq!(saved.json["buffers"][buffer], source["buffers"][8]);
    assert!(saved.report.to_string().contains("gone.png"));
}

#[test]
fn an_image_that_many_name_is_fetched_and_saved_once() {
    let mut source = source();
    source["images"] = vec![json!({"uri": "wood.png"}); 50].into();
    let mut fetches = 0;
    let resolver = |_: &str, _| {
        fetches += 1;
        Ok(vec![7; 10_000])
    };
    let reader = pleach::gltf::Reader::new().with_assets(true);
    let saved = Model::read(reader.with_resolver(resolver), &source).save();
    assert_eq!(fetches, 1);
    assert!(decode(&saved.json["buffers"][0]).len() < 11_000);
}

#[test]
fn assets_count_against_the_limit_on_memory() {
    let mut source = source();
    source["images"][0]["uri"] = json!("large.png");
    for has_assets in [false, true] {
        let reader = reader().with_assets(has_assets).with_max_memory(1 << 20);
        let mut reader = reader.with_resolver(|_: &str, _| Ok(vec![0; 2 << 20]));
        let read = reader.read_slice(source.to_string().as_bytes());
        assert_eq!(matches!(read, Err(Error::TooMuchMemory { .. })), has_assets);
    }
}

/// The pointer of each value within `json`.
fn pointers(json: &Value, at: &str) -> Vec<String> {
    let inner: Vec<(String, &Value)> = match json {
        Value::Array(all) => all
            .iter()
            .enumerate()
            .map(|(i, one)| (format!("{at}/{i}"), one))
            .collect(),
        Value::Object(all) => all
            .iter()
            .map(|(key, one)| (format!("{at}/{key}"), one))
            .collect(),
        _ => Vec::new(),
    };
    let with_inner = |(at, one): (String, &Value)| [pointers(one, &at), vec![at]].concat();
    inner.into_iter().flat_map(with_inner).collect()
}

#[test]
fn any_source_that_can_be_read_can_be_saved() {
    let (sound, mut saved) = (source(), 0);
    let oddities = [
        json!(null),
        json!(99),
        json!("1"),
        json!([]),
        json!({}),
        json!([[]]),
    ];
    for (pointer, odd) in pointers(&sound, "")
        .iter()
        .flat_map(|at| oddities.iter().map(move |odd| (at, odd)))
    {
        let mut source = sound.clone();
        *source.pointer_mut(pointer).unwrap() = odd.clone();
        let Ok(document) = reader().read_slice(source.to_string().as_bytes()) else {
            continue;
        };
        let (scene, _) = Importer::new(&document).load().unwrap();
        let mut file = Vec::new();
        Saver::new()
            .with_assets(&document)
            .write(&scene, Format::Glb, &mut file)
            .unwrap();
        let loaded = reader().read_slice(&file);
        assert!(loaded.is_ok(), "{pointer} = {odd}: {loaded:?}");
        saved += 1;
    }
    assert!(saved > 500, "{saved}");
}
