//! A mesh's colours and faces, and what is drawn of one that cannot be read.

use std::f32::consts::PI;

use pleach_viewer::Viewer;
use serde_json::{Value, json};

use crate::model::{Cover, Model, Ruler, SQUARE, named, pixel_at};
use crate::yard::renderer;

const QUARTERS: [[f32; 2]; 4] = [[-0.5, 0.5], [0.5, 0.5], [-0.5, -0.5], [0.5, -0.5]];

/// Eight pixels a side, all of sRGB 255, 188, 0.
const ORANGE_JPEG: &str = "data:image/jpeg;base64,\
    /9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB\
    AQEBAQEBAQEBAQEBAQEBAQEBAQH/2wBDAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB\
    AQEBAQEBAQEBAQEBAQEBAQEBAQH/wAARCAAIAAgDAREAAhEBAxEB/8QAFAABAAAAAAAAAAAAAAAAAAAACf/EABQQAQAA\
    AAAAAAAAAAAAAAAAAAD/xAAVAQEBAAAAAAAAAAAAAAAAAAAJCv/EABQRAQAAAAAAAAAAAAAAAAAAAAD/2gAMAwEAAhED\
    EQA/AHYRbmIf/9k=";

fn colours<const N: usize>(viewer: &mut Viewer, points: [[f32; 2]; N]) -> [[u8; 4]; N] {
    let picture = viewer.picture(&mut renderer()).unwrap();
    points.map(|point| picture.pixels[pixel_at(point)])
}

/// A square with this material and these four texels, in rows from the top.
fn textured(mut material: Value, texels: [[u8; 4]; 4]) -> Model {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 2, 2);
    encoder.set_color(png::ColorType::Rgba);
    encoder
        .write_header()
        .unwrap()
        .write_image_data(texels.as_flattened())
        .unwrap();

    let mut model = Model::new();
    let view = model.view(&file);
    model.add(
        "images",
        json!({"bufferView": view, "mimeType": "image/png"}),
    );
    model.add("samplers", json!({"magFilter": 9728}));
    model.add("textures", json!({"source": 0, "sampler": 0}));
    material["pbrMetallicRoughness"]["baseColorTexture"] = json!({"index": 0, "texCoord": 1});
    let mut square = model.square();
    square["material"] = model.add("materials", material).into();
    let uvs = model.shorts(&[[0, 1], [1, 1], [1, 0], [0, 0]].map(|uv| uv.map(|n| n * u16::MAX)));
    model.json["accessors"][uvs]["normalized"] = true.into();
    square["attributes"]["TEXCOORD_1"] = uvs.into();
    model.show(square, json!({"name": "square"}));
    model
}

/// The pixel in the middle of a square that has only a factor.
fn plain(factor: [f32; 3]) -> [u8; 4] {
    let mut model = Model::new();
    let mut square = model.square();
    let [red, green, blue] = factor;
    let material = json!({"pbrMetallicRoughness": {"baseColorFactor": [red, green, blue, 1]}});
    square["material"] = model.add("materials", material).into();
    model.show(square, json!({}));
    colours(&mut model.open(), [[0.0; 2]])[0]
}

#[track_caller]
fn assert_alike(drawn: [u8; 4], expected: [u8; 4]) {
    let is_alike = drawn.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 2);
    assert!(is_alike, "{drawn:?} is not {expected:?}");
}

#[test]
fn the_base_colour_is_the_factor_times_the_texel_times_the_vertex_colour() {
    let [red, green, blue, _] = plain([1.0, 0.0, 0.0]);
    assert!(red > 200 && green < 40 && blue < 40, "{red} {green} {blue}");

    // 188 is a half in sRGB.
    let texels = [
        [255, 0, 0, 255],
        [0, 255, 0, 255],
        [0, 0, 255, 255],
        [188, 188, 188, 0],
    ];
    let material = json!({"pbrMetallicRoughness": {"baseColorFactor": [0.5, 1, 1, 1]}});
    let mut model = textured(material, texels);
    let tint = model.floats(&[[1.0, 0.25, 1.0]; 4]);
    model.json["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"] = tint.into();
    let products = [
        [0.5, 0.0, 0.0],
        [0.0, 0.25, 0.0],
        [0.0, 0.0, 1.0],
        [0.25, 0.125, 0.5],
    ];
    for (drawn, product) in colours(&mut model.open(), QUARTERS)
        .into_iter()
        .zip(products)
    {
        assert_alike(drawn, plain(product));
    }
}

#[test]
fn a_texture_may_be_a_jpeg() {
    let mut model = textured(json!({}), [[0; 4]; 4]);
    model.json["images"][0] = json!({"uri": ORANGE_JPEG});
    assert_alike(
        colours(&mut model.open(), [[0.0; 2]])[0],
        plain([1.0, 0.5, 0.0]),
    );
}

#[test]
fn a_mask_cuts_holes_and_a_texture_transform_moves_them() {
    let texels = [255, 140, 110, 0].map(|alpha| [255, 255, 255, alpha]);
    let mut model = textured(json!({"alphaMode": "MASK"}), texels);
    let mut ruler = Ruler::new();
    assert_eq!(
        ruler.cover(&mut model.open(), "square"),
        Cover::rectangle([-10, 10], [0, 10])
    );
    model.json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]["extensions"] =
        json!({"KHR_texture_transform": {"offset": [0, 0.5]}});
    assert_eq!(
        ruler.cover(&mut model.open(), "square"),
        Cover::rectangle([-10, 10], [-10, 0])
    );
}

#[test]
fn blended_meshes_are_drawn_from_far_to_near() {
    let (red, blue) = ([1.0, 0.0, 0.0, 0.5], [0.0, 0.0, 1.0, 0.5]);
    // White is opaque and behind both. The near one has a half of the pixel, and the others a quarter each.
    for (depths, mixed) in [
        ([0.2, 0.1, 0.0], [0.75, 0.25, 0.5]),
        ([0.1, 0.2, 0.0], [0.5, 0.25, 0.75]),
    ] {
        let mut model = Model::new();
        for (colour, z) in [red, blue, [1.0; 4]].into_iter().zip(depths) {
            let mode = if colour[3] < 1.0 { "BLEND" } else { "OPAQUE" };
            let material =
                json!({"alphaMode": mode, "pbrMetallicRoughness": {"baseColorFactor": colour}});
            let mut square = model.square();
            square["material"] = model.add("materials", material).into();
            model.show(square, json!({"name": "pane", "translation": [0, 0, z]}));
        }
        let mut viewer = model.open();
        for pane in named(&viewer, "pane") {
            viewer
                .stage
                .scene
                .node_mut(pane)
                .unwrap()
                .set_casts_shadow(false);
        }
        assert_alike(colours(&mut viewer, [[0.0; 2]])[0], plain(mixed));
    }
}

#[test]
fn a_mirrored_mesh_shows_its_front_and_only_a_double_sided_one_its_back() {
    let mut model = Model::new();
    let mut square = model.square();
    square["attributes"]["NORMAL"] = model.floats(&[[0.0, 0.0, 1.0]; 4]).into();
    square["material"] = model.add("materials", json!({})).into();
    model.show(square, json!({"name": "plain", "translation": [-3, 0, 0]}));
    model.add(
        "nodes",
        json!({"name": "mirrored", "mesh": 0, "scale": [-1, 1, 1]}),
    );
    let back = json!({"name": "back", "mesh": 0, "scale": [1, 1, -1], "translation": [3, 0, 0]});
    model.add("nodes", back);

    let (mut viewer, mut ruler) = (model.open(), Ruler::new());
    let mut shown = |viewer: &mut Viewer| {
        ["plain", "mirrored", "back"].map(|name| ruler.cover(viewer, name).is_some())
    };
    assert_eq!(shown(&mut viewer), [true, true, false]);
    viewer.camera.yaw = PI;
    assert_eq!(shown(&mut viewer), [false, false, true]);

    // All three are lit as a face is that has no normals, and looks at the camera.
    model.json["materials"][0]["doubleSided"] = true.into();
    let white = plain([1.0; 3]);
    for drawn in colours(&mut model.open(), [[-3.0, 0.0], [0.0, 0.0], [3.0, 0.0]]) {
        assert_alike(drawn, white);
    }
}

#[test]
fn strips_fans_and_loops_are_unrolled() {
    let mut ruler = Ruler::new();
    let mut cover = |mode: u32, order: [usize; 4]| {
        let mut model = Model::new();
        // Off the borders between pixels, so that those of a line are not in doubt.
        let corners = order
            .map(|corner| SQUARE[corner])
            .map(|[x, y, z]| [x * 1.02, y * 1.02, z]);
        let primitive = json!({"attributes": {"POSITION": model.floats(&corners)}, "mode": mode});
        model.show(primitive, json!({"name": "shape"}));
        ruler.cover(&mut model.open(), "shape")
    };
    let whole = Cover::rectangle([-10, 10], [-10, 10]);
    assert_eq!([cover(5, [0, 1, 3, 2]), cover(6, [0, 1, 2, 3])], [whole; 2]);
    // Points, two sides, all four, and three. A side is 20 or 21 pixels.
    let counts = [0, 1, 2, 3].map(|mode| cover(mode, [0, 1, 2, 3]).unwrap().pixels);
    assert_eq!(
        (counts[0], counts.map(|pixels| pixels / 20)),
        (4, [0, 2, 4, 3])
    );
}

#[test]
fn each_instance_of_a_node_is_drawn() {
    let mut model = Model::new();
    let attributes = json!({"TRANSLATION": model.floats(&[[-3.0, 0.0, 0.0], [4.0, 0.0, 0.0]]),
        "SCALE": model.floats(&[[1.0; 3], [-2.0, 1.0, 1.0]])});
    let square = model.square();
    let extensions = json!({"EXT_mesh_gpu_instancing": {"attributes": attributes}});
    model.show(square, json!({"name": "pair", "extensions": extensions}));
    let cover = Ruler::new().cover(&mut model.open(), "pair").unwrap();
    assert_eq!((cover.left, cover.right, cover.pixels), (-40, 60, 1200));
}

#[test]
fn a_mesh_that_cannot_be_read_is_a_box_and_the_others_are_not() {
    let packed = json!({"componentType": 5126, "type": "VEC3", "count": 3, "min": [-1, -1, 0], "max": [1, 1, 0]});
    let normals = |view: usize, count: u64| json!({"bufferView": view, "componentType": 5126, "type": "VEC3", "count": count});
    let mut ruler = Ruler::new();
    for (attribute, accessor, cause) in [
        (
            "POSITION",
            packed,
            "the viewer does not decode KHR_draco_mesh_compression",
        ),
        (
            "NORMAL",
            normals(0, 4),
            "accessors[1] does not fit its buffer view",
        ),
        ("NORMAL", normals(0, 2), "accessors[1] has too few vertices"),
        ("NORMAL", normals(9, 3), "bufferViews[9] does not exist"),
        ("NORMAL", normals(0, 1 << 31), "the file needs over 2 GiB"),
    ] {
        let mut model = Model::new();
        model.json["extensionsUsed"] = json!(["KHR_draco_mesh_compression"]);
        let mut triangle = json!({"attributes": {"POSITION": model.floats(&SQUARE[..3])}});
        model.show(
            triangle.clone(),
            json!({"name": "sound", "translation": [3, 0, 0]}),
        );
        triangle["attributes"][attribute] = model.add("accessors", accessor).into();
        model.show(triangle, json!({"name": "faulty"}));

        let mut viewer = model.open();
        assert_eq!(
            viewer.stage.notes()[0],
            format!("meshes[1] is drawn as a box: {cause}")
        );
        assert_eq!(
            ruler.cover(&mut viewer, "faulty"),
            Cover::rectangle([-10, 10], [-10, 10])
        );
        let half = ruler.cover(&mut viewer, "sound").unwrap().pixels;
        assert!((190..=210).contains(&half), "{half}");
    }
}

#[test]
fn a_texture_that_cannot_be_read_leaves_the_factor() {
    let material = json!({"pbrMetallicRoughness": {"baseColorFactor": [0, 1, 0, 1]}});
    let (mut model, green) = (textured(material, [[0; 4]; 4]), plain([0.0, 1.0, 0.0]));
    for (image, cause) in [
        (json!({"uri": "gone.png"}), "cannot read \"gone.png\""),
        (
            json!({"bufferView": 1}),
            "images[0] is neither PNG nor JPEG",
        ),
        (
            json!({"uri": "data:image/png;base64,iVBORw0KGgo="}),
            "images[0]: ",
        ),
        (json!({"uri": "data:image/jpeg;base64,/9j/"}), "images[0]: "),
    ] {
        model.json["images"][0] = image;
        let mut viewer = model.open();
        let note = &viewer.stage.notes()[0];
        assert!(
            note.starts_with(&format!("a texture is left out: {cause}")),
            "{note}"
        );
        assert_alike(colours(&mut viewer, [[0.0; 2]])[0], green);
    }
}
